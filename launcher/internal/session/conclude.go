package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"linktest/diagnose"
	"linktest/internal/base/exit"
	"linktest/launcher/internal/coordinator"
	"linktest/launcher/internal/drain"
	"linktest/launcher/internal/summary"
	"linktest/pdfreport"
	"linktest/results"
	"linktest/sionfile"
	"linktest/views"
)

// conclude works from the file alone, so it says what `inspect`, `report` and `check` will say later.
func (s *Session) conclude(outcome coordinator.Outcome) error {
	file, err := sionfile.Open(s.outputs.stored())
	if err != nil {
		return exit.With(exit.Failure, fmt.Errorf("reading the result back: %w", err))
	}
	defer file.Close()
	run, p := file.Run, s.Profile
	for _, warning := range run.Warnings {
		s.progress.Note("warning: %s", warning)
	}
	result, err := diagnose.Check(run, s.Judge)
	if err != nil {
		return err
	}
	s.Result = result
	// Scripts that were written for LinkTest, which is started by srun, expect its lists of pairs.
	summarize := summary.WriteBrief
	if p.Verbose || s.progress.lines != nil {
		summarize = summary.Write
	}
	troubles := []error{summarize(os.Stdout, run), s.progress.lines.finish(run)}
	fmt.Println()
	troubles = append(troubles, s.write(run, result)...)
	if result.Verdict == diagnose.Faulty && !p.Check && !outcome.Faults {
		s.progress.Note("the verdict below is not the exit status; --check makes it so")
	}
	troubles = append(troubles, drain.AsAsked(context.Background(), p, run, result, drain.Source{File: s.outputs.result}, os.Stdout))
	if p.Verbose || s.outputs.result == "" { // without a file, the evidence is nowhere else
		troubles = append(troubles, views.Write(os.Stdout, run, result))
	} else {
		troubles = append(troubles, views.WriteBrief(os.Stdout, run, result, s.outputs.result))
	}

	status := exit.OK
	switch {
	case p.Check || outcome.Faults:
		status = views.Status(result)
	case !outcome.Complete:
		status = exit.NoAnswer
	}
	switch err := errors.Join(troubles...); {
	case err != nil && status == exit.Fault:
		return exit.With(status, err)
	case err != nil:
		return exit.With(exit.Failure, err)
	case status != exit.OK:
		return status
	}
	return nil
}

// write makes every output that it can, and says where each is.
func (s *Session) write(run *results.Run, result *diagnose.Result) (troubles []error) {
	o := &s.outputs
	source := ""
	if o.result != "" {
		fmt.Println("Result:", o.result)
		source = filepath.Base(o.result)
	}
	for _, output := range []struct {
		what, name string
		keep       bool // an existing one; monitoring expects its files to be replaced
		write      func(string) error
	}{
		{"Report", o.report, true, func(name string) error {
			warn := func(message string) { fmt.Fprintln(os.Stderr, "linktest: warning:", message) }
			return pdfreport.Write(name, run, pdfreport.Options{Source: source, Verdict: result, Warn: warn})
		}},
		{"Summary", o.markdown, true, func(name string) error { return views.WriteMarkdown(name, run, result) }},
		{"Metrics", o.prometheus, false, func(name string) error { return views.WritePrometheus(name, run, result) }},
		{"JUnit", o.junit, false, func(name string) error { return views.WriteJUnit(name, run, result) }},
	} {
		if output.name == "" {
			continue
		}
		var err error
		if output.keep {
			err = o.makeWay(output.name)
		}
		if err == nil {
			err = output.write(output.name)
		}
		troubles = append(troubles, err)
		if err == nil {
			fmt.Printf("%s: %s\n", output.what, output.name)
		}
	}
	if s.Also != nil {
		troubles = append(troubles, s.Also(run, o.claim))
	}
	return troubles
}
