package survey

import (
	"fmt"

	"linktest/diagnose"
	"linktest/internal/base/stats"
)

// Change is a sweep set against a baseline, by host.
type Change struct {
	*diagnose.Comparison
	Grid *Grid // of the time now over the time then
	// by host: the median of its row, which one bad partner does not move; 0 if it has none
	Typical              []float64
	Pairs, Worse, Better int64
}

// Compare reads a comparison. A ratio counts as worse above threshold, and as
// better below its inverse. A block shows a cell that got worse if it has one, else its largest change.
func Compare(c *diagnose.Comparison, threshold float64) (*Change, error) {
	n := len(c.Hosts)
	change := &Change{Comparison: c, Grid: NewGrid(n), Typical: make([]float64, n)}
	least := NewGrid(n)
	var row, known []float64
	for from := range c.Hosts {
		var err error
		if row, err = c.Row(row[:0], from); err != nil {
			return nil, fmt.Errorf("comparing with the baseline: %w", err)
		}
		known = known[:0]
		for to, ratio := range row {
			if !Known(ratio) {
				continue
			}
			known = append(known, ratio)
			change.Grid.Raise(int32(from), int32(to), ratio)
			least.lower(int32(from), int32(to), ratio)
			change.Pairs++
			if ratio > threshold {
				change.Worse++
			} else if ratio*threshold < 1 {
				change.Better++
			}
		}
		if len(known) > 0 {
			change.Typical[from] = stats.Median(known)
		}
	}
	for i, most := range change.Grid.Values {
		if float64(most) <= threshold && most*least.Values[i] < 1 {
			change.Grid.Values[i] = least.Values[i]
		}
	}
	return change, nil
}
