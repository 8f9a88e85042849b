package results

import "math"

// Summary condenses the cells of a sweep. Its zero value is empty.
type Summary struct {
	Measured int64
	Failed   int64
	min, max float64
	sum      float64
}

// Add counts a row of cells.
func (s *Summary) Add(cells ...Cell) {
	for i := range cells {
		switch c := &cells[i]; c.Status {
		case OK:
			if s.Measured == 0 || c.Mean < s.min {
				s.min = c.Mean
			}
			if c.Mean > s.max {
				s.max = c.Mean
			}
			s.sum += c.Mean
			s.Measured++
		case Failed:
			s.Failed++
		case Untested:
		}
	}
}

// Times returns the minimum, average and maximum of the measured cells' means,
// or NaNs if there are none.
func (s *Summary) Times() (lowest, average, highest float64) {
	if s.Measured == 0 {
		return math.NaN(), math.NaN(), math.NaN()
	}
	return s.min, s.sum / float64(s.Measured), s.max
}

// Untested returns how many cells off the diagonal of a matrix of so many ranks have no result.
func (s *Summary) Untested(ranks int) int64 {
	return int64(ranks)*int64(ranks-1) - s.Measured - s.Failed
}

// Summarize reads a sweep and condenses it.
func (r *Run) Summarize(sweep int) (Summary, error) {
	var s Summary
	var row []Cell
	for from := range r.Ranks {
		var err error
		if row, err = r.Row(row, sweep, from); err != nil {
			return s, err
		}
		s.Add(row...)
	}
	return s, nil
}

// BisectionBandwidth returns the bytes per second between the two sides of a
// bisection whose cells take the given time on average.
func (r *Run) BisectionBandwidth(sweep int, seconds float64) float64 {
	side := min(r.Settings.Split, len(r.Ranks)-r.Settings.Split)
	return float64(side) * r.Sweeps[sweep].Bandwidth(seconds)
}

// PairingBandwidths returns the aggregate bandwidth of each shuffled pairing of
// a sweep: pairs per step × size / mean time. It is NaN where nothing was measured.
func (s *Sweep) PairingBandwidths() []float64 {
	type total struct{ steps, cells, seconds float64 }
	var totals []total
	for _, step := range s.Steps {
		// A pairing has at least one step, which bounds what a damaged file can ask for.
		if step.Pairing < 0 || step.Pairing >= len(s.Steps) {
			continue
		}
		for len(totals) <= step.Pairing {
			totals = append(totals, total{})
		}
		if t := &totals[step.Pairing]; step.Measured > 0 {
			t.steps++
			t.cells += float64(step.Measured)
			t.seconds += step.Avg * float64(step.Measured)
		}
	}
	bandwidths := make([]float64, len(totals))
	for i, t := range totals {
		bandwidths[i] = t.cells / 2 / t.steps * s.Bandwidth(t.seconds/t.cells)
	}
	return bandwidths
}
