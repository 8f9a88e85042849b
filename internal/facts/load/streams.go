package load

import (
	"math"

	"linktest/internal/facts/dip"
	"linktest/results"
)

// Fill is how much of its port a rank's flows to other hosts took.
type Fill struct {
	Rank       int
	Best, Mean float64
	PortRate   float64 // both ways together, if the kernel sends both ways at once
}

// Fills reads a sweep of pairs, and returns the ranks that sent to another host.
func Fills(run *results.Run, sweep int) ([]Fill, error) {
	s := &run.Sweeps[sweep]
	var fills []Fill
	var row []results.Cell
	for from := range run.Ranks {
		var err error
		if row, err = run.Row(row, sweep, from); err != nil {
			return nil, err
		}
		fill, flows := Fill{Rank: from, PortRate: PortRate(s, from)}, 0
		if s.Kernel == results.Bidirectional {
			fill.PortRate *= 2
		}
		for i := range row {
			if c := &row[i]; dip.Timed(c) && run.Ranks[c.To].Host != run.Ranks[from].Host {
				fill.Best = math.Max(fill.Best, s.Bandwidth(c.Mean))
				fill.Mean += s.Bandwidth(c.Mean)
				flows++
			}
		}
		if flows > 0 {
			fill.Mean /= float64(flows)
			fills = append(fills, fill)
		}
	}
	return fills, nil
}

// HasStreams reports whether a sweep is one of pairs with several streams.
func HasStreams(s *results.Sweep) bool { return s.Pattern == results.Pairs && s.Streams > 1 }
