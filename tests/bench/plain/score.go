package main

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"linktest/diagnose"
	"linktest/tests/plain"
	"linktest/views"
)

type scorer struct {
	out        io.Writer
	seed, runs uint64
	only       regexp.Regexp
	misses     bool
	peer       string
}

// outcome is one run with our verdict.
type outcome struct {
	*plain.Trial
	seed     uint64
	result   *diagnose.Result
	mistakes []plain.Mistake
}

func try(scenario string, seed uint64) (*outcome, error) {
	trial, err := plain.Simulate(plain.Draw(scenario, seed))
	if err != nil {
		return nil, err
	}
	result, err := diagnose.Check(trial.Run, trial.Options)
	if err != nil {
		return nil, err
	}
	answer, err := plain.AnswerOf(result)
	return &outcome{trial, seed, result, trial.Judge(answer)}, err
}

func (o *outcome) explain(w io.Writer) error {
	fmt.Fprintf(w, "=== %s, seed %d: %s\n", o.Scenario, o.seed, o.Trial)
	for _, m := range o.mistakes {
		fmt.Fprintln(w, "WRONG:", m)
	}
	return views.Write(w, o.Run, o.result)
}

func (s *scorer) rows() ([]string, error) {
	unwanted := func(name string) bool { return !s.only.MatchString(name) }
	rows := slices.DeleteFunc(slices.Clone(plain.Scenarios), unwanted)
	if len(rows) == 0 {
		return nil, fmt.Errorf("no row matches %q; there are %s", &s.only, strings.Join(plain.Scenarios, ", "))
	}
	return rows, nil
}

// The columns of the score besides the rules. All count runs.
const (
	runs         = "runs"
	right        = "right"
	inconclusive = "inconclusive"
	peerRight    = "peer right"
	peerBetter   = "peer better"
)

// score prints a line for each row, and fails if a verdict is wrong.
func (s *scorer) score() error {
	rows, err := s.rows()
	if err != nil {
		return err
	}
	counts := map[[2]string]int{} // by row and column
	const total = "all"
	for _, row := range rows {
		for seed := s.seed; seed < s.seed+s.runs; seed++ {
			columns, err := s.scoreRun(row, seed)
			if err != nil {
				return fmt.Errorf("%s, seed %d: %w", row, seed, err)
			}
			for _, column := range columns {
				counts[[2]string{row, column}]++
				counts[[2]string{total, column}]++
			}
		}
	}
	if err := s.print(append(rows, total), counts); err != nil {
		return err
	}
	if wrong := counts[[2]string{total, runs}] - counts[[2]string{total, right}]; wrong > 0 {
		return fmt.Errorf("wrong verdicts: %d; -misses prints them", wrong)
	}
	return nil
}

// scoreRun returns the columns that a run counts in.
func (s *scorer) scoreRun(scenario string, seed uint64) ([]string, error) {
	o, err := try(scenario, seed)
	if err != nil {
		return nil, err
	}
	columns := []string{runs}
	for _, m := range o.mistakes {
		if !slices.Contains(columns, string(m.Rule)) {
			columns = append(columns, string(m.Rule))
		}
	}
	if o.result.Verdict == diagnose.Inconclusive {
		columns = append(columns, inconclusive)
	}
	if len(o.mistakes) == 0 {
		columns = append(columns, right)
	} else if s.misses {
		err = o.explain(s.out)
	}
	if err != nil || s.peer == "" {
		return columns, err
	}
	more, err := s.scorePeer(o)
	return append(columns, more...), err
}

func (s *scorer) print(rows []string, counts map[[2]string]int) error {
	const padding = 2
	columns := []string{runs, right, string(plain.NotNamed), string(plain.SoundAccused), string(plain.CalledHealthy),
		string(plain.Overstated), inconclusive}
	if s.peer != "" {
		columns = append(columns, peerRight, peerBetter)
	}
	table := tabwriter.NewWriter(s.out, 0, 0, padding, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "planted\t%s\t\n", strings.Join(columns, "\t"))
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t", row)
		for _, column := range columns {
			fmt.Fprintf(table, "%d\t", counts[[2]string{row, column}])
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

// save writes the first run of the first row, and prints its verdict.
func (s *scorer) save(path string) error {
	rows, err := s.rows()
	if err != nil {
		return err
	}
	o, err := try(rows[0], s.seed)
	if err != nil {
		return err
	}
	args, err := o.Save(path)
	if err != nil {
		return err
	}
	fmt.Fprintln(s.out, "linktest check", strings.Join(args, " "))
	return o.explain(s.out)
}
