package load

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"linktest/internal/facts/dip"
	"linktest/results"
)

// Flow is one pass of a cell.
type Flow struct {
	From int
	results.Cell
	Rate float64 // 0 if it failed
}

// OK reports whether the flow has a rate.
func (f *Flow) OK() bool { return dip.Timed(&f.Cell) }

// steps returns the flows of each step that has any, in order. The patterns here have a few flows for
// each rank, so unlike all pairs they fit in memory.
func steps(run *results.Run, sweep int) ([][]Flow, error) {
	byStep := map[int32][]Flow{}
	var cells []results.Cell
	for from := range run.Ranks {
		var err error
		cells, err = run.Cells(cells[:0], sweep, from)
		if err != nil {
			return nil, err
		}
		for _, c := range cells {
			flow := Flow{From: from, Cell: c}
			if flow.OK() {
				flow.Rate = run.Sweeps[sweep].Bandwidth(c.Mean)
			} else if c.Status != results.Failed {
				continue
			}
			byStep[c.Step] = append(byStep[c.Step], flow)
		}
	}
	var all [][]Flow
	for _, step := range slices.Sorted(maps.Keys(byStep)) {
		all = append(all, byStep[step])
	}
	return all, nil
}

// Rates returns those of the flows that have one.
func Rates(flows []Flow) []float64 {
	var rates []float64
	for i := range flows {
		if flows[i].OK() {
			rates = append(rates, flows[i].Rate)
		}
	}
	return rates
}

// Slowest returns a flow that failed, or else the one with the lowest rate. There must be a flow.
func Slowest(flows []Flow) Flow {
	return slices.MinFunc(flows, func(a, b Flow) int { return cmp.Compare(a.Rate, b.Rate) })
}

// PortRate returns the nominal rate of the port that a rank used.
func PortRate(s *results.Sweep, rank int) float64 {
	if rank < len(s.Devices) && s.Devices[rank].Rate > 0 {
		return s.Devices[rank].Rate
	}
	return math.NaN()
}

// sibling returns the sweep of the same mode and rail that has this pattern and load, or results.Unknown.
func sibling(run *results.Run, of *results.Sweep, pattern results.Pattern, beside results.Load) int {
	return slices.IndexFunc(run.Sweeps, func(s results.Sweep) bool {
		samePorts := s.Mode == of.Mode && s.Rail == of.Rail && s.Hosts == of.Hosts
		return samePorts && s.Pattern == pattern && s.Beside == beside
	})
}
