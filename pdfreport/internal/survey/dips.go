package survey

import (
	"cmp"
	"math"
	"slices"

	"linktest/internal/facts/dip"
	"linktest/results"
)

// maxDips is how many of the links that dipped are kept; so many rows fit a page.
const maxDips = 16

// Dip is a link that was slower in some passes than in its usual one, or failed in some.
type Dip struct {
	From    int32
	Usual   float64        // seconds for a message
	Passes  []results.Cell // all of them
	Dipped  int            // how many were slow or failed
	Worst   results.Cell
	Slowest float64 // Worst over Usual; +Inf for a failure
}

// findDips returns a function that notes in a row the links with a pass that dipped.
func findDips(rule dip.Rule) func(*Row, []results.Cell) {
	return func(row *Row, cells []results.Cell) {
		row.dips = row.dips[:0]
		for start, end := 0, 0; start < len(cells); start = end {
			for end < len(cells) && cells[end].To == cells[start].To {
				end++
			}
			if d := dipsOf(rule, row.From, cells[start:end]); d.Dipped > 0 {
				row.dips = append(row.dips, d)
			}
		}
		slices.SortStableFunc(row.dips, worseDip)
		// The passes are about to be merged in place.
		for i := range row.dips[:min(len(row.dips), maxDips)] {
			row.dips[i].Passes = slices.Clone(row.dips[i].Passes)
		}
	}
}

func dipsOf(rule dip.Rule, from int32, passes []results.Cell) Dip {
	usual := dip.Usual(passes)
	if usual == nil {
		return Dip{}
	}
	d := Dip{From: from, Usual: usual.Mean, Passes: passes}
	for i := range passes {
		if !rule.Dipped(int(from), &passes[i], usual) {
			continue
		}
		d.Dipped++
		if ratio := d.Ratio(&passes[i]); ratio > d.Slowest {
			d.Worst, d.Slowest = passes[i], ratio
		}
	}
	return d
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
