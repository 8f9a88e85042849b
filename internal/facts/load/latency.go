package load

import (
	"cmp"
	"math"

	"linktest/internal/base/stats"
	"linktest/results"
)

// Probe is a cell alone and under load.
type Probe struct {
	From          int
	Alone, Loaded results.Cell
}

// Latency sets the probes under a load against the same alone.
type Latency struct {
	Alone, Loaded Trips // of the Probes
	Probes        []Probe
	Missing       int     // probes that have a time alone and none under load
	Load          float64 // the rate of all flows of the load, in the median step
}

// MeanFactor returns how many times as long the mean round trip takes under load.
func (l *Latency) MeanFactor() float64 { return l.Loaded.Mean() / l.Alone.Mean() }

// TailFactor is the same for the 99th percentile.
func (l *Latency) TailFactor() float64 { return l.Loaded.Tail() / l.Alone.Tail() }

// IsLoaded reports whether a sweep is one that UnderLoad reads.
func IsLoaded(s *results.Sweep) bool { return s.Pattern == results.Latency && s.Beside != "" }

// UnderLoad reads a sweep of latency beside a load, with that of latency alone and that of the load itself.
func UnderLoad(run *results.Run, sweep int) (*Latency, error) {
	s, l := &run.Sweeps[sweep], &Latency{Load: math.NaN()}
	alone := sibling(run, s, results.Latency, "")
	if alone == results.Unknown {
		return l, nil
	}
	loaded := map[[2]int]results.Cell{}
	errLoaded := EachTail(run, sweep, func(from int, c *results.Cell) { loaded[[2]int{from, int(c.To)}] = *c })
	errAlone := EachTail(run, alone, func(from int, c *results.Cell) {
		under, ok := loaded[[2]int{from, int(c.To)}]
		if !ok {
			l.Missing++
			return
		}
		l.Probes = append(l.Probes, Probe{from, *c, under})
		l.Alone.addAsEqual(c)
		l.Loaded.addAsEqual(&under)
	})
	return l, cmp.Or(errLoaded, errAlone, l.readLoad(run, sibling(run, s, results.Background, s.Beside)))
}

func (l *Latency) readLoad(run *results.Run, sweep int) error {
	if sweep == results.Unknown {
		return nil
	}
	all, err := steps(run, sweep)
	totals := make([]float64, len(all))
	for step, flows := range all {
		for i := range flows {
			totals[step] += flows[i].Rate
		}
	}
	l.Load = stats.Median(totals)
	return err
}
