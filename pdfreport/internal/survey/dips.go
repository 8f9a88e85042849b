package survey

import (
	"cmp"
	"math"
	"slices"

	"linktest/results"
)

// maxDips is how many of the links that dipped are kept; so many rows fit a page.
const maxDips = 16

// Dip is a link that was slower in some passes than in its usual one, or failed in some.
type Dip struct {
	From    int32
	Usual   float64        // the lower quartile of its passes, which holds even if most of them dipped
	Passes  []results.Cell // all of them
	Dipped  int            // how many were slow or failed
	Worst   results.Cell
	Slowest float64 // Worst over Usual; +Inf for a failure
}

// Passes returns how often a sweep was repeated.
func Passes(s *results.Sweep) int {
	passes := 0
	for i := range s.Steps {
		passes = max(passes, s.Steps[i].Pass+1)
	}
	return passes
}

// findDips returns a function that notes in a row the links with a pass more than factor times their usual one.
func findDips(factor float64) func(*Row, []results.Cell) {
	return func(row *Row, cells []results.Cell) {
		row.dips = row.dips[:0]
		var times []float64
		for start, end := 0, 0; start < len(cells); start = end {
			times = times[:0]
			for ; end < len(cells) && cells[end].To == cells[start].To; end++ {
				if Timed(&cells[end]) {
					times = append(times, cells[end].Mean)
				}
			}
			if len(times) == 0 {
				continue
			}
			slices.Sort(times)
			dip := Dip{From: row.From, Usual: times[len(times)/4], Passes: cells[start:end]}
			for i := range dip.Passes {
				if ratio := dip.Ratio(&dip.Passes[i]); ratio > factor {
					dip.Dipped++
					if ratio > dip.Slowest {
						dip.Worst, dip.Slowest = dip.Passes[i], ratio
					}
				}
			}
			if dip.Dipped > 0 {
				row.dips = append(row.dips, dip)
			}
		}
		slices.SortStableFunc(row.dips, worseDip)
		// The passes are about to be merged in place.
		for i := range row.dips[:min(len(row.dips), maxDips)] {
			row.dips[i].Passes = slices.Clone(row.dips[i].Passes)
		}
	}
}

// Ratio returns a pass's time over the usual one: +Inf if it failed, 0 if it has no time.
func (d *Dip) Ratio(pass *results.Cell) float64 {
	switch {
	case pass.Status == results.Failed:
		return math.Inf(1)
	case Timed(pass):
		return pass.Mean / d.Usual
	}
	return 0
}

func worseDip(a, b Dip) int {
	return cmp.Or(cmp.Compare(b.Slowest, a.Slowest), cmp.Compare(b.Dipped, a.Dipped))
}

func (s *Sweep) addDips(dips []Dip) {
	if len(dips) == 0 {
		return
	}
	s.Dipping += len(dips)
	s.Dips = append(s.Dips, dips[:min(len(dips), maxDips)]...)
	slices.SortStableFunc(s.Dips, worseDip)
	s.Dips = s.Dips[:min(len(s.Dips), maxDips)]
}
