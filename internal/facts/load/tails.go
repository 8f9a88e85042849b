package load

import (
	"math"

	"linktest/results"
)

// Percentile is a point of a distribution that every output gives.
type Percentile struct {
	Key, Name string
	Share     float64
}

// The places of the Percentiles.
const (
	P50 = iota
	P99
	P999
)

// Percentiles are the median and the two tails.
var Percentiles = [...]Percentile{
	P50:  {"p50", "median", 0.5},
	P99:  {"p99", "99th percentile", 0.99},
	P999: {"p999", "99.9th percentile", 0.999},
}

// Resolves reports whether so many round trips have one beyond the percentile. Of fewer it is just the slowest.
func (p Percentile) Resolves(roundTrips int64) bool {
	return float64(roundTrips) >= math.Round(1/(1-p.Share))
}

// Trips is some round trips, each counted half.
type Trips struct {
	weighted results.Histogram
	sum      float64 // of the weighted times
	count    int64
}

func (t *Trips) add(c *results.Cell, weight int64) {
	t.weighted.MergeWeighted(c.Tail, uint64(weight))
	t.sum += c.Mean * float64(c.Tail.Count()) * float64(weight)
	t.count += c.Tail.Count()
}

// addAsEqual gives a cell the same weight as any other. One that is timed for a while, and
// not for a count, has the fewer round trips the slower it is, and would hardly show among fast ones.
func (t *Trips) addAsEqual(c *results.Cell) {
	const cellWeight = 1 << 27 // a thousand times the round trips of a probe, so that rounding does not matter
	t.add(c, max(cellWeight/max(c.Tail.Count(), 1), 1))
}

// Count returns the number of round trips.
func (t *Trips) Count() int64 { return t.count }

// Quantile is that of a results.Histogram.
func (t *Trips) Quantile(share float64) float64 { return t.weighted.Quantile(share) }

// Mean returns the average time.
func (t *Trips) Mean() float64 { return t.sum / float64(t.weighted.Count()) }

// Tail returns the 99th percentile.
func (t *Trips) Tail() float64 { return t.Quantile(Percentiles[P99].Share) }

// HostTails holds, for each of the Percentiles, the values that a host's cells have.
type HostTails struct {
	Cells [len(Percentiles)]results.Histogram
}

// Usual returns a percentile of the host's median cell, which a few bad partners do not move.
// It is NaN if no cell had enough round trips.
func (h *HostTails) Usual(percentile int) float64 { return h.Cells[percentile].Quantile(0.5) }

// Tails is the round trips of a sweep. Each counts half, as in a cell's mean.
type Tails struct {
	All   Trips
	Worst Flow        // the cell with the highest 99th percentile; untested if none has one
	Hosts []HostTails // of the cells between hosts
}

// TailsOf reads a sweep that has tails. With the number of each rank's host, it also fills in Hosts.
func TailsOf(run *results.Run, sweep int, hostOf []int32) (*Tails, error) {
	t := new(Tails)
	for _, host := range hostOf {
		for len(t.Hosts) <= int(host) {
			t.Hosts = append(t.Hosts, HostTails{})
		}
	}
	var worst float64
	err := EachTail(run, sweep, func(from int, c *results.Cell) {
		t.All.add(c, 1)
		if tail := c.Quantile(Percentiles[P99].Share); tail > worst {
			worst, t.Worst = tail, Flow{From: from, Cell: *c}
		}
		if hostOf == nil || hostOf[from] == hostOf[c.To] {
			return
		}
		for i, p := range Percentiles {
			if p.Resolves(c.Tail.Count()) {
				value := c.Quantile(p.Share)
				t.Hosts[hostOf[from]].Cells[i].Add(value)
				t.Hosts[hostOf[c.To]].Cells[i].Add(value)
			}
		}
	})
	return t, err
}

// EachTail visits the measured cells of a sweep that have a tail, with their passes merged.
func EachTail(run *results.Run, sweep int, visit func(from int, c *results.Cell)) error {
	var row []results.Cell
	for from := range run.Ranks {
		var err error
		if row, err = run.Row(row, sweep, from); err != nil {
			return err
		}
		for i := range row {
			if c := &row[i]; c.Status == results.OK && c.Tail.Count() > 0 {
				visit(from, c)
			}
		}
	}
	return nil
}
