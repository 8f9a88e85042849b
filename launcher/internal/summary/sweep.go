package summary

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"linktest/internal/base/units"
	"linktest/internal/facts/load"
	"linktest/results"
)

// slowestShown is how many of the slowest cells are listed even if they were not retested.
const slowestShown = 5

type pair struct {
	from, to int
	seconds  float64
}

// tally is what one pass over a sweep finds.
type tally struct {
	results.Summary
	slowest []pair // slowest first
	failed  []string
	causes  [256]int64
}

func (p printer) tally(sweep int) (*tally, error) {
	t := new(tally)
	var row []results.Cell
	floor := -1.0
	for from := range p.run.Ranks {
		var err error
		if row, err = p.run.Row(row, sweep, from); err != nil {
			return nil, err
		}
		t.Add(row...)
		for i := range row {
			switch c := &row[i]; {
			case c.Status == results.Failed:
				if t.causes[c.Cause]++; len(t.failed) < maxLines {
					t.failed = append(t.failed, p.pair(from, int(c.To))+": "+cause(c.Cause))
				}
			case c.Mean > floor:
				t.slowest = append(t.slowest, pair{from, int(c.To), c.Mean})
				slices.SortStableFunc(t.slowest, slowerFirst)
				if len(t.slowest) >= slowestShown {
					t.slowest, floor = t.slowest[:slowestShown], t.slowest[slowestShown-1].seconds
				}
			}
		}
	}
	return t, nil
}

func slowerFirst(a, b pair) int { return cmp.Compare(b.seconds, a.seconds) }

func cause(c results.Cause) string { return cmp.Or(c.String(), "cause unknown") }

func (p printer) pair(from, to int) string {
	return fmt.Sprintf("%s (%d) -> %s (%d)", orUnknown(p.run.Ranks[from].Host), from, orUnknown(p.run.Ranks[to].Host), to)
}

func timeAndRate(seconds, bytesPerSecond float64) string {
	return fmt.Sprintf("%s (%s)", units.Time(seconds), units.Rate(bytesPerSecond))
}

func (p printer) sweep(index int) error {
	s := &p.run.Sweeps[index]
	t, err := p.tally(index)
	if err != nil {
		return err
	}
	fmt.Fprintln(p.out)
	p.heading(index)
	if !p.brief {
		p.devices(s.Devices)
	}
	untested := t.Untested(len(p.run.Ranks))
	cells := fmt.Sprintf("%d measured, %d failed, %d untested", t.Measured, t.Failed, untested)
	if s.Pattern != results.Pairs {
		cells = fmt.Sprintf("%d measured, %d failed", t.Measured, t.Failed)
	} else if tested := t.Measured + t.Failed; untested > 0 {
		// Rounded down, so that 100% always means all.
		share := 100 * float64(tested) / float64(tested+untested)
		if share >= 1 {
			share = math.Floor(10*share) / 10
		}
		cells += fmt.Sprintf(" (coverage %.3g%% of all pairs)", share)
	}
	p.field("  Cells", "%s", cells)
	lowest, average, highest := t.Times()
	if t.Measured > 0 {
		p.field("  Minimum", "%s", timeAndRate(lowest, s.Bandwidth(lowest)))
		p.field("  Average", "%s", timeAndRate(average, s.Bandwidth(average)))
		p.field("  Maximum", "%s", timeAndRate(highest, s.Bandwidth(highest)))
		if p.run.Settings.Bisection && s.Pattern == results.Pairs {
			p.field("  Bisection", "%s", units.Rate(p.run.BisectionBandwidth(index, average)))
		}
	}
	if err := p.loads(index); err != nil {
		return err
	}
	p.pairings(s)
	p.allToAll(s, average)
	if !p.brief {
		p.slowest(s, t.slowest)
		p.failures(t)
	}
	return nil
}

func (p printer) heading(index int) {
	s := &p.run.Sweeps[index]
	words := []string{
		cmp.Or(s.Mode, "mode unknown"), string(s.Kernel),
		fmt.Sprintf("%s of %s", units.Count(s.Messages, "message"), units.Size(s.MessageBytes)),
		fmt.Sprint("warm-up ", s.Warmup),
	}
	if s.Messages == results.Unknown {
		words[2] = "messages of " + units.Size(s.MessageBytes)
	}
	if s.Warmup == results.Unknown {
		words[3] = "warm-up unknown"
	}
	if s.Window > 0 {
		words = []string{words[0], fmt.Sprintf("messages of %s for %s", units.Size(s.MessageBytes),
			units.BriefTime(s.Window))}
	}
	words = append(words, s.Choices()...)
	if s.Rail != "" {
		words = append(words, "rail "+s.Rail)
	}
	if s.Hosts > 0 {
		words = append(words, units.Count(s.Hosts, "host"))
	}
	if n := len(s.Steps); n > 0 && s.Steps[n-1].Pass > 0 {
		words = append(words, fmt.Sprint(s.Steps[n-1].Pass+1, " passes"))
	}
	p.field(fmt.Sprint("Sweep ", index), "%s", strings.Join(words, ", "))
}

// loads prints the figures of a sweep's pattern, streams or tails, if it has any.
func (p printer) loads(index int) error {
	lines, err := load.Lines(p.run, index, units.Style(p.run.Settings.Units))
	for _, line := range lines {
		p.field("  "+line.Label, "%s", line.Text)
	}
	return err
}

func (p printer) pairings(s *results.Sweep) {
	rates := slices.DeleteFunc(s.PairingBandwidths(), math.IsNaN)
	if len(rates) < 2 || s.Pattern != results.Pairs {
		return
	}
	slices.Sort(rates)
	n := len(rates)
	p.field("  Pairings", "aggregate bandwidth over %d: min %s, median %s, max %s",
		n, units.Rate(rates[0]), units.Rate((rates[(n-1)/2]+rates[n/2])/2), units.Rate(rates[n-1]))
}

func (p printer) allToAll(s *results.Sweep, pairSeconds float64) {
	var lines []string
	for _, a := range s.AllToAll {
		when := "before, "
		switch {
		case a.After:
			when = "after, "
		case p.run.Tool == "LinkTest":
			when = "in each step, "
		}
		line := when + units.Size(a.MessageBytes) + ": "
		if a.Failure != "" {
			lines = append(lines, line+"failed: "+a.Failure)
			continue
		}
		line += fmt.Sprintf("min %s, avg %s, max %s", units.Time(a.Min), timeAndRate(a.Avg, a.Bandwidth(a.Avg)), units.Time(a.Max))
		if a.MessageBytes == s.MessageBytes && pairSeconds > 0 {
			line += fmt.Sprintf(", speed-up %.2f", pairSeconds*float64(a.Ranks)*float64(a.Ranks-1)/a.Avg)
		}
		lines = append(lines, line)
	}
	p.list("  All-to-all", lines, int64(len(lines)))
}

func outcome(s *results.Sweep, c results.Cell) string {
	switch c.Status {
	case results.OK:
		return timeAndRate(c.Mean, s.Bandwidth(c.Mean))
	case results.Failed:
		return "failed: " + cause(c.Cause)
	default:
		return c.Status.String()
	}
}

// slowest lists the slowest cells together with those retested for being slow, then the other retests.
func (p printer) slowest(s *results.Sweep, pairs []pair) {
	again := map[[2]int]results.Cell{}
	var others []string
	for _, r := range s.Retests {
		from, to := r.From, int(r.Cell.To)
		if r.Purpose != results.Slowest || math.IsNaN(r.First) {
			others = append(others, fmt.Sprintf("%s: %s, %s", p.pair(from, to), outcome(s, r.Cell), r.Purpose))
			continue
		}
		_, listed := again[[2]int{from, to}]
		if !listed && !slices.ContainsFunc(pairs[:min(len(pairs), slowestShown)], func(q pair) bool { return q.from == from && q.to == to }) {
			pairs = append(pairs, pair{from, to, r.First})
		}
		again[[2]int{from, to}] = r.Cell
	}
	slices.SortStableFunc(pairs, slowerFirst)
	shown := pairs[:min(len(pairs), maxLines)]
	width := 0
	for _, q := range shown {
		width = max(width, len(p.pair(q.from, q.to)))
	}
	var lines []string
	for _, q := range shown {
		line := fmt.Sprintf("%-*s  %s", width, p.pair(q.from, q.to), timeAndRate(q.seconds, s.Bandwidth(q.seconds)))
		if c, ok := again[[2]int{q.from, q.to}]; ok {
			line += ", retest " + outcome(s, c)
		}
		lines = append(lines, line)
	}
	p.list("  Slowest", lines, int64(len(pairs)))
	p.list("  Retests", others, int64(len(others)))
}

func (p printer) failures(t *tally) {
	p.list("  Failed", t.failed, t.Failed)
	if t.Failed <= maxLines {
		return
	}
	var causes []string
	for c, n := range t.causes {
		if n > 0 {
			causes = append(causes, fmt.Sprint(cause(results.Cause(c)), " ", n))
		}
	}
	p.field("  By cause", "%s", strings.Join(causes, ", "))
}
