package synthetic

import (
	"fmt"
	"slices"

	"linktest/internal/run/pattern"
	"linktest/results"
)

const (
	// PortRate is the nominal rate of every port of a Loaded run: 100 Gbit/s.
	PortRate = 12.5e9
	// LeafSize hosts share a switch.
	LeafSize = 4

	loadBytes  = 1 << 20
	roundTrips = 1000
)

// Loaded is a run in memory with one rank on each of n01, n02 and so on. Each method adds sweeps, without noise.
type Loaded struct {
	*results.Run
	rows map[[2]int][]results.Cell // by sweep and sender
}

// Rate gives the bytes per second of a flow, or 0 for one that fails.
type Rate func(from, to int) float64

// Trips gives the time of 98% of a cell's round trips, and that of the rest.
type Trips func(from, to int) (most, slowest float64)

// NewLoaded returns a complete run without sweeps.
func NewLoaded(hosts int) *Loaded {
	l := &Loaded{Run: &results.Run{Tool: "linktest", Complete: true}, rows: map[[2]int][]results.Cell{}}
	for i := range hosts {
		name := fmt.Sprintf("n%02d", i+1)
		l.Ranks = append(l.Ranks, results.Rank{Host: name, Place: fmt.Sprintf("spine.leaf%d.%s", i/LeafSize+1, name)})
	}
	l.Cells = func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
		row := slices.Values(l.rows[[2]int{sweep, from}])
		return append(dst, slices.SortedStableFunc(row, func(a, b results.Cell) int {
			return int(a.To - b.To)
		})...), nil
	}
	return l
}

func (l *Loaded) add(s results.Sweep, p pattern.Pattern, measure func(from, to int) results.Cell) *Loaded {
	s.Mode = "ibverbs"
	s.Devices = slices.Repeat([]results.Device{{Name: s.Rail, Rate: PortRate}}, len(l.Ranks))
	for step := range p.Steps() {
		s.Steps = append(s.Steps, results.Step{Start: float64(step), Duration: 1})
		for from := range l.Ranks {
			for _, to := range p.Receivers(step, from) {
				c, row := measure(from, to), [2]int{len(l.Sweeps), from}
				c.To, c.Step = int32(to), int32(step)
				l.rows[row] = append(l.rows[row], c)
			}
		}
	}
	l.Sweeps = append(l.Sweeps, s)
	return l
}

func (l *Loaded) addFlows(s results.Sweep, p pattern.Pattern, rate Rate) *Loaded {
	s.Kernel, s.MessageBytes, s.Messages = results.Unidirectional, loadBytes, 1
	if s.Pattern != results.Pairs {
		s.Window = 1
	}
	return l.add(s, p, func(from, to int) results.Cell {
		if rate(from, to) == 0 {
			return results.Cell{Status: results.Failed, Cause: results.Timeout}
		}
		seconds := loadBytes / rate(from, to)
		return results.Cell{Status: results.OK, Samples: 1, Mean: seconds, Min: seconds, Max: seconds}
	})
}

func (l *Loaded) addTrips(s results.Sweep, p pattern.Pattern, trips Trips) *Loaded {
	const slow = roundTrips / 50
	s.Kernel, s.MessageBytes, s.Messages, s.Tails = results.Semidirectional, 8, roundTrips, true
	return l.add(s, p, func(from, to int) results.Cell {
		most, slowest := trips(from, to)
		c := results.Cell{Status: results.OK, Samples: roundTrips, Min: most, Max: slowest,
			Tail: new(results.Histogram), Mean: (slow*slowest + (roundTrips-slow)*most) / roundTrips}
		for range roundTrips - slow {
			c.Tail.Add(most)
		}
		for range slow {
			c.Tail.Add(slowest)
		}
		return c
	})
}

// everyPair has each seat send to the one that is a step further than the last.
type everyPair int

func (n everyPair) Steps() int                     { return int(n) - 1 }
func (n everyPair) Receivers(step, seat int) []int { return []int{(seat + step + 1) % int(n)} }

// Pairs adds all pairs, with so many streams.
func (l *Loaded) Pairs(streams int, rate Rate) *Loaded {
	return l.addFlows(results.Sweep{Streams: streams}, everyPair(len(l.Ranks)), rate)
}

// Tails adds ping-pong of all pairs, with tails.
func (l *Loaded) Tails(trips Trips) *Loaded {
	return l.addTrips(results.Sweep{}, everyPair(len(l.Ranks)), trips)
}

// Ring adds one in the order of the ranks.
func (l *Loaded) Ring(rate Rate) *Loaded {
	return l.addFlows(results.Sweep{Pattern: results.Ring}, pattern.Ring{Seats: len(l.Ranks)}, rate)
}

// Incast adds one into each host.
func (l *Loaded) Incast(senders int, rate Rate) *Loaded {
	s := results.Sweep{Pattern: results.Incast, Senders: senders}
	return l.addFlows(s, pattern.Incast{Seats: len(l.Ranks), Senders: senders}, rate)
}

// Rails adds two rails, one by one and at once. The rates are those of each rail.
func (l *Loaded) Rails(alone, together Rate) *Loaded {
	p, rails := pattern.Rails{Seats: len(l.Ranks)}, []string{"mlx5_0:1", "mlx5_1:1"}
	for _, rail := range rails {
		l.addFlows(results.Sweep{Pattern: results.Rails, Rail: rail}, p, alone)
	}
	for _, rail := range rails {
		l.addFlows(results.Sweep{Pattern: results.Rails, Rail: rail, Beside: results.OtherRails}, p, together)
	}
	return l
}

// UnderLoad adds latency alone, latency under bulk load, and that load.
func (l *Loaded) UnderLoad(alone, loaded Trips, load Rate) *Loaded {
	probes := pattern.Probes{Seats: len(l.Ranks)}
	l.addTrips(results.Sweep{Pattern: results.Latency}, probes, alone)
	l.addTrips(results.Sweep{Pattern: results.Latency, Beside: results.BulkLoad}, probes, loaded)
	background := results.Sweep{Pattern: results.Background, Beside: results.BulkLoad}
	return l.addFlows(background, pattern.BulkLoad{Probes: probes}, load)
}

// Gbit returns a Rate of so many Gbit/s for all flows.
func Gbit(rate float64) Rate { return func(int, int) float64 { return rate * 1e9 / 8 } }

// Except returns a Rate that is so many Gbit/s where a condition holds.
func (r Rate) Except(gbit float64, holds func(from, to int) bool) Rate {
	return func(from, to int) float64 {
		if holds(from, to) {
			return Gbit(gbit)(from, to)
		}
		return r(from, to)
	}
}

// Micros returns Trips of so many microseconds for all cells.
func Micros(most, slowest float64) Trips {
	return func(int, int) (float64, float64) { return most * 1e-6, slowest * 1e-6 }
}

// Except returns Trips that are others where a condition holds.
func (t Trips) Except(others Trips, holds func(from, to int) bool) Trips {
	return func(from, to int) (float64, float64) {
		if holds(from, to) {
			return others(from, to)
		}
		return t(from, to)
	}
}

// Into holds for the flows that a rank receives.
func Into(rank int) func(from, to int) bool { return func(_, to int) bool { return to == rank } }

// OutOf holds for the flows that a rank sends.
func OutOf(rank int) func(from, to int) bool { return func(from, _ int) bool { return from == rank } }

// Touching holds for the flows that any of some ranks sends or receives.
func Touching(ranks ...int) func(from, to int) bool {
	return func(from, to int) bool { return slices.Contains(ranks, from) || slices.Contains(ranks, to) }
}
