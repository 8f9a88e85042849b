package pages

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/results"
)

// maxRetestMarks mark retests in a matrix.
const maxRetestMarks = 16

// slowestRetests returns the retests of the slowest pairs, the worst first.
func slowestRetests(s *results.Sweep) []results.Retest {
	var retests []results.Retest
	for _, r := range s.Retests {
		if r.Purpose == results.Slowest {
			retests = append(retests, r)
		}
	}
	slices.SortStableFunc(retests, func(a, b results.Retest) int { return cmp.Compare(b.First, a.First) })
	return retests
}

// markRetests circles the worst retested cells of a placed matrix, and returns how many of the retests that covers.
// Rings that are larger than their cells keep apart, so that a slow row stays in sight between them.
func (b *book) markRetests(m *chart.Matrix, retests []results.Retest) (marked int) {
	const apart = 16 // points; twice a small ring's width
	var centers []sheet.Point
	for _, r := range retests {
		cell := b.cell(m, int32(r.From), r.Cell.To)
		at := cell.Center()
		crowded := slices.ContainsFunc(centers, func(o sheet.Point) bool {
			return math.Hypot(o.X-at.X, o.Y-at.Y) < apart
		})
		if slices.Contains(centers, at) {
			marked++
		} else if !crowded && len(centers) < maxRetestMarks {
			chart.Ring(b.page, cell)
			centers = append(centers, at)
			marked++
		}
	}
	return marked
}

func retestKey(marked, all int) chart.Key {
	if marked == all {
		return chart.Key{Text: "retested", Draw: chart.Ring}
	}
	return chart.Key{Text: fmt.Sprintf("retested (%d of %s are marked)", marked, count(all)), Draw: chart.Ring}
}
