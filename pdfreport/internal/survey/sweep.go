package survey

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"linktest/diagnose"
	"linktest/internal/facts/dip"
	"linktest/results"
)

// MaxFailures is how many failed cells of a sweep are kept for a table.
const MaxFailures = 100

// Interval is a range of times. An end that is zero is open.
type Interval struct{ Low, High float64 }

func (i Interval) high() float64 { return cmp.Or(i.High, math.Inf(1)) }

// Options say what to keep of a sweep.
type Options struct {
	Threshold float64  // the factor by which a time must have grown to matter
	Detail    bool     // more than the matrix of times
	Replace   bool     // a retest's time replaces the first where it is smaller
	Clip      Interval // times outside it are moved to its ends
	Mask      Interval // unless zero, the times within it are also kept apart
}

// Link is a cell and the rank that started it.
type Link struct {
	From int32
	results.Cell
}

// Sweep is what a report draws of a sweep.
type Sweep struct {
	*results.Sweep
	Index   int
	Summary results.Summary // of the true times

	Times             *Grid // as plotted: replaced, then clipped
	Clipped, Replaced bool  // whether a time really changed
	Slowest           Link  // before clipping; its status is Untested if nothing was measured
	Failures          []Link
	Causes            map[results.Cause]int64
	Dips              []Dip // the worst, of a sweep that was repeated
	Dipping           int   // how many links dipped
	DipFactor         float64

	// With Options.Detail:
	Tally       *Tally
	Deviation   *Grid // in seconds, of the cells with several samples
	Samples     *Grid
	ByHost      *Hosts // nil unless there are several hosts and one has several ranks
	Masked      *Grid  // nil without a mask
	MaskedTally *Tally

	toTally [2][]float32 // reused from row to row
}

// Known reports whether a number of seconds is a measurement, and not a source's way to say that it has none.
func Known(seconds float64) bool { return seconds > 1e-15 && seconds < 1e9 }

// Timed reports whether a cell has a time to plot.
func Timed(c *results.Cell) bool { return c.Status == results.OK && Known(c.Mean) }

// Deviates reports whether a cell has a standard deviation to plot.
func Deviates(c *results.Cell) bool { return c.Samples > 1 && c.StdDev >= 0 && c.StdDev < 1e9 }

// Threshold returns the factor by which a time must have grown to matter: the verdict's if there is
// one, else the run's.
func Threshold(run *results.Run, verdict *diagnose.Result) float64 {
	if verdict != nil && verdict.Threshold > 0 {
		return 1 + verdict.Threshold
	}
	return 1 + cmp.Or(run.Settings.Limits.Threshold, 0.15)
}

// Replacer returns a function that puts into a row the retests that were faster, and reports whether there were any.
func Replacer(s *results.Sweep) func(*Row) bool {
	retests := map[int32][]results.Cell{}
	for _, r := range s.Retests {
		if r.Purpose == results.Slowest && Timed(&r.Cell) {
			retests[int32(r.From)] = append(retests[int32(r.From)], r.Cell)
		}
	}
	return func(row *Row) (replaced bool) {
		for _, retest := range retests[row.From] {
			i, found := slices.BinarySearchFunc(row.Cells, retest.To, func(c results.Cell, to int32) int {
				return cmp.Compare(c.To, to)
			})
			if found && Timed(&row.Cells[i]) && retest.Mean < row.Cells[i].Mean {
				row.Cells[i].Mean, replaced = retest.Mean, true
			}
		}
		return replaced
	}
}

// Passes returns how often the sweep was repeated.
func (s *Sweep) Passes() int { return dip.Passes(s.Sweep) }

// Read surveys one sweep.
func Read(run *results.Run, index int, layout *Layout, opt Options) (*Sweep, error) {
	n := len(run.Ranks)
	s := &Sweep{Sweep: &run.Sweeps[index], Index: index, Times: NewGrid(n), Causes: map[results.Cause]int64{}}
	if opt.Detail {
		s.Tally, s.Deviation, s.Samples = new(Tally), NewGrid(n), NewGrid(n)
		if hosts := len(layout.Hosts); hosts > 1 && hosts < n {
			s.ByHost = newHosts(hosts)
		}
		if opt.Mask != (Interval{}) {
			s.Masked, s.MaskedTally = NewGrid(n), new(Tally)
		}
	}
	var inspect func(*Row, []results.Cell)
	if dip.IsSoak(run, s.Sweep) {
		s.DipFactor = opt.Threshold
		inspect = findDips(dip.Rule{Ranks: run.Ranks, Bytes: s.MessageBytes, Threshold: opt.Threshold - 1})
	}
	replace := Replacer(s.Sweep)
	err := eachRow(run, index, slices.Concat(layout.Members...), inspect, func(row *Row) {
		s.Summary.Add(row.Cells...)
		if opt.Replace && replace(row) {
			s.Replaced = true
		}
		s.addRow(row, layout, &opt)
		s.addDips(row.dips)
	})
	if err != nil {
		return nil, fmt.Errorf("sweep %d: %w", index, err)
	}
	if s.ByHost != nil {
		s.ByHost.flush()
	}
	return s, nil
}

func (s *Sweep) addRow(row *Row, layout *Layout, opt *Options) {
	y, host := layout.Position[row.From], layout.HostOf[row.From]
	low, high, maskHigh := opt.Clip.Low, opt.Clip.high(), opt.Mask.high()
	all, masked := s.toTally[0][:0], s.toTally[1][:0]
	for i := range row.Cells {
		c := &row.Cells[i]
		x := layout.Position[c.To]
		if c.Status == results.Failed {
			s.addFailure(Link{row.From, *c}, layout)
		}
		if !Timed(c) {
			continue
		}
		if c.Mean > s.Slowest.Mean {
			s.Slowest = Link{row.From, *c}
		}
		plotted := c.Mean
		if plotted < low || plotted > high {
			plotted, s.Clipped = min(max(plotted, low), high), true
		}
		s.Times.Raise(y, x, plotted)
		if !opt.Detail {
			continue
		}
		all = append(all, float32(plotted))
		if c.Samples > 0 {
			s.Samples.lower(y, x, float64(c.Samples))
		}
		if Deviates(c) {
			s.Deviation.Raise(y, x, c.StdDev)
		}
		if s.ByHost != nil {
			s.ByHost.add(host, layout.HostOf[c.To], c.Mean)
		}
		if s.Masked != nil && c.Mean >= opt.Mask.Low && c.Mean <= maskHigh {
			s.Masked.Raise(y, x, c.Mean)
			masked = append(masked, float32(c.Mean))
		}
	}
	if opt.Detail {
		s.Tally.add(all)
	}
	if s.Masked != nil {
		s.MaskedTally.add(masked)
	}
	s.toTally = [2][]float32{all, masked}
}

func (s *Sweep) addFailure(link Link, layout *Layout) {
	s.Causes[link.Cause]++
	if len(s.Failures) < MaxFailures {
		s.Failures = append(s.Failures, link)
	}
	for _, g := range [...]*Grid{s.Times, s.Deviation, s.Samples} {
		if g != nil {
			g.Fail(layout.Position[link.From], layout.Position[link.To])
		}
	}
	if s.ByHost != nil {
		s.ByHost.fail(layout.HostOf[link.From], layout.HostOf[link.To])
	}
}
