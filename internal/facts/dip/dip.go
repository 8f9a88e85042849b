// Package dip defines what a dip is, for the verdict and the report alike: a pass of a
// soak in which a pair failed, or took longer than it usually does by more than the threshold.
package dip

import (
	"cmp"
	"slices"

	"linktest/results"
)

// MinPasses make a soak. With fewer, a pair has no usual time.
const MinPasses = 4

// A rank that shares its core may wait for it during a message: for one time slice of the
// scheduler, and for more while the kernel copies a large one.
const (
	timeSlice   = 4e-3
	waitPerByte = 10e-9
)

// CoreWait returns the seconds that sharing a core can add to a message of this size.
func CoreWait(bytes int64) float64 { return timeSlice + waitPerByte*float64(bytes) }

// Passes returns how often a sweep was repeated.
func Passes(s *results.Sweep) int {
	passes := 0
	for i := range s.Steps {
		passes = max(passes, s.Steps[i].Pass+1)
	}
	return passes
}

// IsSoak reports whether a sweep has dips to look for. Passes that try other pairings or
// other rings differ by design, and so do the shares of flows that compete for a port.
func IsSoak(run *results.Run, s *results.Sweep) bool {
	switch s.Pattern {
	case results.Pairs:
		return Passes(s) >= MinPasses && run.Settings.Pairings <= 1
	case results.Ring:
		shuffled := slices.ContainsFunc(s.Steps, func(step results.Step) bool { return step.Pairing > 0 })
		return Passes(s) >= MinPasses && !shuffled
	}
	return false
}

// Usual returns the pass at the lower quartile of a pair's times, which holds even if most
// passes dipped. It returns nil if no pass has a time.
func Usual(passes []results.Cell) *results.Cell {
	if len(passes) == 1 && Timed(&passes[0]) {
		return &passes[0]
	}
	var timed []*results.Cell
	for i := range passes {
		if Timed(&passes[i]) {
			timed = append(timed, &passes[i])
		}
	}
	if len(timed) == 0 {
		return nil
	}
	slices.SortFunc(timed, func(a, b *results.Cell) int { return cmp.Compare(a.Mean, b.Mean) })
	return timed[len(timed)/4]
}

// Timed reports whether a cell has a time, and not some source's way to say that it has none.
func Timed(c *results.Cell) bool { return c.Status == results.OK && c.Mean > 1e-15 && c.Mean < 1e9 }

// Rule tells the dips of one sweep.
type Rule struct {
	Ranks     []results.Rank
	Bytes     int64
	Threshold float64 // 0.15 is 15%
}

// Dipped reports whether a pass that rank from started is a dip.
func (r Rule) Dipped(from int, pass, usual *results.Cell) bool {
	if !Timed(pass) {
		return pass.Status == results.Failed
	}
	limit := usual.Mean * (1 + r.Threshold)
	if r.Ranks[from].Shared || r.Ranks[pass.To].Shared {
		limit += CoreWait(r.Bytes)
	}
	return pass.Mean > limit
}
