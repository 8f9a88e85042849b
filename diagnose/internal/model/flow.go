package model

import (
	"math"
	"slices"

	"linktest/results"
)

// flow is all that was measured between two ranks over one path. Both cells of a pair are
// one flow, unless the kernel streams: they ran in the same step, and so met the same trouble.
type flow struct {
	flowKey
	sweep   measurement // its time is 0 if the sweep has none
	retests []measurement
	streams [2][]measurement // one-way retests, out and back
	trouble *trouble         // or nil

	passes    int32 // in a soak
	extreme   bool  // kept for being among its row's fastest or slowest, so not part of a fair sample
	congested bool  // others may have been in its way, so its time in the sweep is only an upper bound
	repeats   int   // retests that it led to, or came from, and that are flows of their own
	class     int32
	starter   int32   // the rank that started the slower of its two cells
	slower    float32 // that cell's time, or 0

	ways   [2][]crossing // out and back
	queued [2]bool       // the way feeds a slower link, whose queue overflows
	blamed bool          // it crosses a part that is held to be slow, or was slow and may have

	// Seconds for a message if all parts are sound.
	base     float64 // between the hosts that set the norm, at this distance
	older    float64 // to be added, since one of its ports is known to be slower
	hopDelay float64 // that may be added by hops and fibre which the topology does not show

	allowed float64 // the logarithm of the factor by which parts that do not matter slow it
	odds    slowOdds
}

type flowKey struct {
	from, to int32 // ranks
	label    uint32
}

// trouble is what went wrong with a flow, apart from being slow.
type trouble struct {
	causes   map[results.Cause]int // failed cells
	failures []int32               // their steps
	dips     []int32               // steps
	dipped   float64               // seconds for a message in the worst of those
}

func (f *flow) troubled() *trouble {
	if f.trouble == nil {
		f.trouble = &trouble{causes: map[results.Cause]int{}}
	}
	return f.trouble
}

func (f *flow) ranks() [2]int { return [2]int{int(f.from), int(f.to)} }

func (f *flow) failed() bool { return f.trouble != nil && len(f.trouble.causes) > 0 }

// best returns the fastest measurement, or nil. Disturbances only add time, so that is the nearest to the path's own.
func (f *flow) best() *measurement {
	var best *measurement
	if f.sweep.time > 0 {
		best = &f.sweep
	}
	for i := range f.retests {
		if best == nil || f.retests[i].time < best.time {
			best = &f.retests[i]
		}
	}
	return best
}

// informative reports whether the flow can accuse a part, and not only clear one.
func (f *flow) informative() bool { return len(f.retests) > 0 || f.sweep.time > 0 && !f.congested }

// tries returns how often the flow was asked for again.
func (f *flow) tries() int { return len(f.retests) + f.repeats }

func (f *flow) measured() bool { return f.sweep.time > 0 || len(f.retests) > 0 }

// crosses reports whether either way has a crossing that passes a test.
func (f *flow) crosses(is func(crossing) bool) bool {
	return slices.ContainsFunc(f.ways[0], is) || slices.ContainsFunc(f.ways[1], is)
}

func (f *flow) expected() float64 { return f.base + f.older }

// measurement is a cell, in seconds for a message.
type measurement struct {
	time    float64 // what the model goes by
	slack   float64 // of that, what may be due to the ranks' cores or to chance
	mean    float64
	fastest float64 // sample, or NaN
	scatter float32 // the samples' deviation over their mean, or NaN
	resent  float32
	samples int32
	retest  int32 // index into the sweep's retests
	turn    int32 // its place in time: a cell's step or results.Unknown, and a retest's place among the retests
	shared  bool  // a rank did not have its core to itself
}

// measure reduces a cell to one time. On a shared core that is the fastest sample, which waited
// least. Else it is the mean without the slowest sample, so that one stall does not make a cell slow.
// A sample holds a message on each stream, and counts for as many.
func measure(c *results.Cell, streams int, shared bool) measurement {
	m := measurement{time: c.Mean, mean: c.Mean, fastest: math.NaN(), scatter: float32(math.NaN()),
		resent: c.Resent, samples: c.Samples * int32(max(streams, 1)), turn: c.Step, shared: shared}
	if c.Samples <= 0 {
		m.samples = EnoughSamples // other tools do not say, and take many
	}
	if c.Samples < 2 || !(c.Min > 0 && c.Min <= c.Mean && c.Mean <= c.Max && c.StdDev >= 0) {
		return m
	}
	n := float64(c.Samples)
	m.fastest, m.scatter = c.Min, float32(c.StdDev/c.Mean)
	if shared {
		m.time = c.Min
		return m
	}
	m.time = max((n*c.Mean-c.Max)/(n-1), c.Min)
	return m
}

// join combines the two cells of a pair. If they disagree, the slower one was disturbed.
func join(a, b measurement, threshold float64) measurement {
	if b.time < a.time {
		a, b = b, a
	}
	if b.time < a.time*(1+threshold) {
		a.time, a.samples = (a.time+b.time)/2, a.samples+b.samples
	}
	a.resent = (a.resent + b.resent) / 2
	return a
}

// figure returns the time that a finding quotes. That is the mean, unless
// the wait for a core or one stalled sample has made a good part of it.
func (m *measurement) figure() float64 {
	const goodPart = 1.1
	switch {
	case m.shared && m.fastest > 0:
		return m.fastest
	case m.mean > goodPart*m.time:
		return m.time
	}
	return m.mean
}

// residual returns the logarithm of a time over a prediction. It is 0 as long as
// the measurement's slack and the flow's unknown hops can account for the difference.
func (f *flow) residual(m *measurement, predicted float64) float64 {
	if m.time > predicted {
		return math.Log(max(m.time-m.slack-f.hopDelay, predicted) / predicted)
	}
	return math.Log(m.time / predicted)
}

// excess returns the logarithm of the factor by which a measurement is slower than all that is known accounts for.
func (f *flow) excess(m *measurement) float64 { return f.residual(m, f.expected()) - f.allowed }

// slowdown returns a measurement's time over the expected one.
func (f *flow) slowdown(m *measurement) float64 { return m.time / f.expected() }

// timesThrough returns how often the way out crosses a part that the flow visits. It is 1 if only the way back does.
func (f *flow) timesThrough(part int32) (times int) {
	for _, c := range f.ways[0] {
		times += count(c.part == part)
	}
	return max(times, 1)
}
