package browser

import (
	"linktest/internal/base/stats"
	"linktest/pdfreport/internal/pages"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

// retest is all that was measured of a cell after its sweep.
type retest struct {
	Cell   [2]int32  // row and column
	Times  []float64 `json:",omitempty"`
	OneWay []float64 `json:",omitempty"`
	Failed []string  `json:",omitempty"` // the cause of each failure
	Alone  float64   `json:",omitempty"` // the median of Times
	First  float64   `json:",omitempty"` // the cell's time in the sweep
}

// retestsOf gathers the retests of a sweep by cell. Both cells of a connection have its times.
func retestsOf(r *pages.Report, s *results.Sweep) []*retest {
	all := []*retest{}
	byCell := map[[2]int32]*retest{}
	at := func(from, to int) *retest {
		cell := cellOf(r, from, to)
		if byCell[cell] == nil {
			byCell[cell] = &retest{Cell: cell}
			all = append(all, byCell[cell])
		}
		return byCell[cell]
	}
	for _, t := range s.Retests {
		switch it := at(t.From, int(t.Cell.To)); {
		case t.Cell.Status == results.Failed:
			it.Failed = append(it.Failed, t.Cell.Cause.String())
		case !survey.Timed(&t.Cell):
		case t.Purpose == results.OneWay:
			it.OneWay = append(it.OneWay, t.Cell.Mean)
		default:
			it.Times = append(it.Times, t.Cell.Mean)
			if survey.Known(t.First) {
				it.First = t.First
			}
			if !s.Kernel.Streams() {
				mirrored := at(int(t.Cell.To), t.From)
				mirrored.Times = append(mirrored.Times, t.Cell.Mean)
			}
		}
	}
	for _, it := range all {
		if len(it.Times) > 0 {
			it.Alone = stats.Median(it.Times)
		}
	}
	return all
}
