package main

import (
	"math"
	"slices"

	"linktest/results"
)

const (
	// Between two ranks of one host.
	memoryDelay = 200e-9
	memoryRate  = 8e9

	// messageGap is the least time between two messages of a stream.
	messageGap = 150e-9

	// lossCost makes 1% of packets lost cost a tenth of the rate. A short path recovers quickly.
	lossCost = 10

	// Other jobs hold this share of the cables at any time, with one or two flows, for so many ticks.
	trafficShare = 0.05
	burstTicks   = 4
)

// flow is one measurement between two ranks.
type flow struct {
	sweep    *sweep
	from, to int // ranks
	kernel   results.Kernel
	samples  int
	label    uint32
	step     int    // results.Unknown for a retest
	tick     uint64 // the time: each step and each retest has its own
}

// transit is what a message meets, before noise.
type transit struct {
	alone   float64 // seconds on an empty fabric
	crowded float64 // seconds while all other flows on its path are sending
	loss    float64 // share of its packets
	cause   results.Cause
}

// exchange is what a flow's kernel meets.
type exchange struct {
	transit
	lossOut, lossBack float64
}

// exchange works out a flow as if one fault, or none, were mended. It leaves what the flow met in m.met and m.crossed.
func (m *machine) exchange(f *flow, mended *fault) exchange {
	m.met, m.crossed = m.met[:0], m.crossed[:0]
	a, b := f.sweep.onto[f.from], f.sweep.onto[f.to]
	if m.adapters[a].host == m.adapters[b].host {
		seconds := memoryDelay + f.sweep.size/memoryRate
		return exchange{transit: transit{alone: seconds, crowded: seconds}}
	}
	out := m.send(f, a, b, f.sweep.size, mended)
	if f.kernel == results.Unidirectional {
		// The acknowledgement costs no time to speak of, but it must arrive.
		met, crossed := len(m.met), len(m.crossed)
		back := m.send(f, b, a, tiny, mended)
		if back.cause == results.NoCause {
			m.met, m.crossed = m.met[:met], m.crossed[:crossed]
		}
		out.cause = max(out.cause, back.cause)
		return exchange{transit: out, lossOut: out.loss}
	}
	back := m.send(f, b, a, f.sweep.size, mended)
	both := transit{loss: (out.loss + back.loss) / 2, cause: max(out.cause, back.cause)}
	if f.kernel == results.Bidirectional {
		both.alone, both.crowded = max(out.alone, back.alone)/2, max(out.crowded, back.crowded)/2
	} else {
		both.alone, both.crowded = (out.alone+back.alone)/2, (out.crowded+back.crowded)/2
	}
	return exchange{both, out.loss, back.loss}
}

// send averages a message between two adapters over the paths that its flow takes.
func (m *machine) send(f *flow, from, to int, size float64, mended *fault) transit {
	var sum transit
	paths := m.pathCount()
	for path := range paths {
		m.path = m.route(m.path, from, to, f.label, path)
		if len(m.path) == 0 {
			return transit{cause: results.Unreachable}
		}
		m.crossed = append(m.crossed, m.path...)
		t := m.follow(f, from, to, size, mended)
		sum.alone += t.alone / float64(paths)
		sum.crowded += t.crowded / float64(paths)
		sum.loss += t.loss / float64(paths)
		sum.cause = max(sum.cause, t.cause)
	}
	return sum
}

// follow takes a message along m.path. Delays add up, and the slowest wire sets the rate.
func (m *machine) follow(f *flow, from, to int, size float64, mended *fault) transit {
	var t transit
	var delay float64
	gap, alone, crowded := messageGap, math.Inf(1), math.Inf(1)
	for _, w := range m.path {
		rate := w.rate
		delay += w.delay
		for _, bad := range w.faults {
			if bad == mended || bad.strikes != nil && !bad.strikes(from, to, f.step) {
				continue
			}
			if !slices.Contains(m.met, bad) {
				m.met = append(m.met, bad)
			}
			if bad.rate > 0 {
				rate = min(rate, bad.rate)
			}
			if size > bad.passes {
				t.cause = max(t.cause, bad.failure)
			}
			delay += bad.delay
			gap += bad.delay
			t.loss += bad.loss
		}
		alone = min(alone, rate)
		crowded = min(crowded, rate/m.flowsOn(w, f))
	}
	bytes := size * (1 + lossCost*t.loss)
	if f.kernel == results.Unidirectional {
		// A stream pays for one round trip, however many messages it has.
		delay *= 2 / float64(max(f.samples, streamLength))
		t.alone, t.crowded = delay+max(gap, bytes/alone), delay+max(gap, bytes/crowded)
	} else {
		t.alone, t.crowded = delay+bytes/alone, delay+bytes/crowded
	}
	return t
}

// streamLength is the least number of messages that the unidirectional kernel sends for one acknowledgement.
const streamLength = 16

// flowsOn counts the flows that share a wire with f, itself included.
func (m *machine) flowsOn(w *wire, f *flow) float64 {
	flows := 1.0
	if f.step != results.Unknown || m.together {
		flows = max(1, w.load)
	}
	if m.traffic && w.betweenSwitches() {
		d := roll(m.seed, w.id, f.tick/burstTicks)
		if d.chance(trafficShare) {
			flows += d.between(1, 2)
		}
	}
	return flows
}

// loadWires counts the flows of a step on each wire.
func (m *machine) loadWires(flows []flow) {
	for _, w := range m.wires {
		w.load = 0
	}
	for _, f := range flows {
		a, b := f.sweep.onto[f.from], f.sweep.onto[f.to]
		if m.adapters[a].host == m.adapters[b].host {
			continue
		}
		for path := range m.pathCount() {
			m.path = m.route(m.path, a, b, f.label, path)
			for _, w := range m.path {
				w.load += 1 / float64(m.pathCount())
			}
		}
	}
}
