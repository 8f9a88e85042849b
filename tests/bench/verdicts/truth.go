package main

import (
	"math"
	"slices"

	"linktest/diagnose"
	"linktest/results"
)

const (
	// askedSize is the slowdown from which a fault must be named.
	askedSize = 1.3
	// askedLoss is the share of packets lost one way that counts like askedSize, whatever the times.
	askedLoss = 0.01
	// witnesses is how many pairs must show a fault that is not a pair's own.
	witnesses = 3
)

// fault is something that was planted.
type fault struct {
	harm
	culprit
	evidence
}

// harm is what a fault does to the wires that it is on.
type harm struct {
	planted float64 // the slowdown that it is meant to cause; +Inf for a failure
	rate    float64 // bytes per second at most; 0 for no limit
	delay   float64
	loss    float64
	failure results.Cause
	passes  float64                       // bytes of the largest message that does not fail
	strikes func(from, to, step int) bool // which messages between adapters it harms; nil for all
}

// evidence is what a fault did to the measurements, found by working out each once more without it.
type evidence struct {
	slowdowns map[[2]int]float64 // by pair of hosts: the largest in the sweeps, without collisions and noise
	alone     float64            // the largest in a measurement that had the fabric to itself
	hits      int                // cells that it slowed by the threshold
	onHits    map[*wire]int      // by cable: how many of those crossed it
}

// witness notes what the faults did to a measurement.
func (m *machine) witness(f *flow, e *exchange, c *results.Cell) {
	inSweep := f.step != results.Unknown
	if len(m.met) == 0 {
		if inSweep && e.cause == results.NoCause {
			m.worstCrowd = max(m.worstCrowd, c.Mean/e.alone)
			for _, w := range m.crossed {
				w.cleared = true
			}
		}
		return
	}
	a, b := m.adapters[f.sweep.onto[f.from]].host, m.adapters[f.sweep.onto[f.to]].host
	pair := [2]int{min(a, b), max(a, b)}
	met := slices.Clone(m.met)
	for _, bad := range met {
		slowdown := slowdownBetween(e.transit, m.exchange(f, bad).transit)
		if !inSweep || m.quiet() {
			bad.alone = max(bad.alone, slowdown)
		}
		// What another fault slows too is explained by that one.
		explained := slices.ContainsFunc(met, func(other *fault) bool {
			return other != bad && other.planted > 1+m.threshold
		})
		if !inSweep || explained {
			continue
		}
		bad.slowdowns[pair] = max(bad.slowdowns[pair], slowdown)
		if bad.cable != nil && slowdown >= 1+m.threshold {
			bad.countHit(m.crossed)
		}
	}
}

func slowdownBetween(with, without transit) float64 {
	switch {
	case without.cause != results.NoCause:
		return 1
	case with.cause != results.NoCause:
		return math.Inf(1)
	case with.loss-without.loss >= askedLoss/2: // a ping-pong may cross it one way only
		return max(askedSize, with.alone/without.alone)
	}
	return with.alone / without.alone
}

func (e *evidence) countHit(crossed []*wire) {
	e.hits++
	for i, w := range crossed {
		counted := slices.Contains(crossed[:i], w) || slices.Contains(crossed[:i], w.back)
		if w.betweenSwitches() && !counted {
			e.onHits[w]++
			e.onHits[w.back]++
		}
	}
}

// size is the slowdown that enough pairs show, and at most what was planted.
func (f *fault) size() float64 {
	if f.reported {
		return f.planted
	}
	var shown []float64
	for _, slowdown := range f.slowdowns {
		shown = append(shown, slowdown)
	}
	slices.Sort(shown)
	needed := witnesses
	if f.part == diagnose.KindPair {
		needed = 1
	}
	if len(shown) < needed {
		return 1
	}
	return min(f.planted, shown[len(shown)-needed])
}

// asked says whether the check must find a fault. In a disturbed sweep nothing points to
// a pair, or to a cable whose pairs are not known, unless it stands out from the disturbances.
func (m *machine) asked(f *fault) bool {
	needle := f.part == diagnose.KindPair || f.part == diagnose.KindCable && !m.pathsKnown()
	if needle && !m.quiet() {
		return f.size() >= askedSize*m.worstCrowd
	}
	return f.size() >= askedSize
}

func (m *machine) pathsKnown() bool {
	return m.traced() || m.knowledge == withRoutes && m.routing == static && m.statedTables == nil
}

// distinct says whether the data can tell a fault from every other part. It never looks at the check's answer.
func (m *machine) distinct(f *fault) bool {
	switch f.part {
	case diagnose.KindHost:
		return f.reported || m.hasSoundNeighbour(f.adapter)
	case diagnose.KindSwitch:
		// Without a name it is a set of hosts that are slow alike.
		return len(f.switches) > 0
	case diagnose.KindUplink:
		// That of a host alone on its leaf carries just what the host's own cable does.
		return len(f.leaves) != 1 || len(m.boxes[f.leaves[0]].adapters) > 1
	case diagnose.KindCable:
		return f.reported || m.pathsKnown() && !f.hasTwin()
	}
	return true
}

// hasSoundNeighbour says whether another host shows that an adapter's leaf is not to blame.
func (m *machine) hasSoundNeighbour(adapter int) bool {
	own := m.adapters[adapter]
	return slices.ContainsFunc(m.boxes[own.leaf].adapters, func(i int) bool {
		other := m.adapters[i]
		faulty := slices.ContainsFunc(m.faults, func(f *fault) bool {
			return f.part == diagnose.KindHost && f.hosts[0] == m.names[other.host]
		})
		return other.host != own.host && !faulty
	})
}

// hasTwin says whether another cable carries all the cells that the faulty one slowed, and no sound cell.
func (f *fault) hasTwin() bool {
	for w, hits := range f.onHits {
		own := w == f.cable || w == f.cable.back
		if !own && hits == f.hits && !w.cleared && !w.back.cleared {
			return true
		}
	}
	return false
}
