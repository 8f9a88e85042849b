package model

import "math"

// boundParts finds for each part and direction how slow its fastest flows are.
func (s *Study) boundParts() {
	slowdowns, residuals := make([]float64, len(s.flows)), make([]float64, len(s.flows))
	for i := range s.flows {
		f := &s.flows[i]
		if m := f.best(); m != nil {
			slowdowns[i], residuals[i] = math.Log(m.time/f.base), f.residual(m, f.expected())
		}
	}
	s.bounds = make([][2]bound, len(s.parts))
	var values []float64
	for p, visits := range s.visits {
		for d, side := range directions {
			b := bound{slowdown: math.NaN(), excess: math.NaN(), older: math.Inf(1)}
			values = values[:0]
			for _, v := range visits {
				if f := &s.flows[v.flow]; v.sure&side&s.timedWays() != 0 && f.measured() {
					values, b.older = append(values, slowdowns[v.flow]), min(b.older, f.older)
				}
			}
			if len(values) > 0 {
				b.slowdown = lowestMode(values, s.Noise)
			}
			values = values[:0]
			for _, v := range visits {
				f := &s.flows[v.flow]
				if b.slowdown > 0 && v.sure&side&s.timedWays() != 0 && f.measured() &&
					s.wouldShow(f, b.older, residuals[v.flow]) {
					values = append(values, residuals[v.flow])
				}
			}
			if len(values) > 0 {
				b.excess = lowestMode(values, s.Noise)
			}
			s.bounds[p][d] = b
		}
	}
}

// bound is what the fastest flows through a part show, as logarithms. Each is NaN if no flow does.
type bound struct {
	slowdown float64 // over the best hosts' time: no fault of the part can be larger
	excess   float64 // over their own expected time, beyond all that is allowed for
	older    float64 // the least of its flows', in seconds
}

// wouldShow reports whether a flow can clear a part: an older partner or a wait for a core might hide its fault.
func (s *Study) wouldShow(f *flow, older, residual float64) bool {
	m := f.best()
	hidden := residual < s.bar/2 && m.time > f.expected()*(1+s.Threshold) && m.slack > 0
	return !hidden && f.older <= older+f.base*s.Threshold/2
}

// timedWays returns the ways of a flow that carry its messages.
func (a *Analysis) timedWays() Side {
	if a.sweep.Kernel.Streams() {
		return wayOut
	}
	return Both
}
