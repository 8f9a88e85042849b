package model

import (
	"math"
	"slices"
)

// slowOdds says how much likelier a flow's measurements are if a fault slows them, than if none does.
type slowOdds struct{ sweep, alone float64 }

func (o slowOdds) isSlow() bool { return o.sweep*o.alone > 1 }

// oddsOf returns how much likelier a measurement is through a slow part than through sound ones. The first
// takes any time beyond the threshold. The second is normal about the norm, but for a share that is disturbed.
func (s *Study) oddsOf(f *flow, m *measurement, passing *disturbance) float64 {
	// masked is the odds of a time that is as expected, where so much is allowed for that a fault could hide in it.
	const masked = 0.8
	// Real fabrics have more paths that are a little slow than a normal distribution does.
	const shoulderShare, shoulderWidth = 0.1, 2.5
	excess, threshold := max(f.excess(m), 0), math.Log1p(s.Threshold)
	slow := math.Erfc((threshold-excess)/s.Noise/math.Sqrt2) / 2
	sound := (1-shoulderShare)*normal(excess, s.Noise) + shoulderShare*normal(excess, shoulderWidth*s.Noise)
	floor := spuriouslyFast
	if excess < threshold && m.time > f.base*(1+s.Threshold) && m.slack+f.hopDelay+f.older+f.allowed > 0 {
		floor = masked
	}
	share := passing.share(f.slowdown(m))
	return max(slow/((1-share)*sound+share*slow), floor)
}

// observe works out the odds of every flow.
func (s *Study) observe() {
	// The odds of many retests are kept within what a float holds.
	const certainty = 1e100
	outlierCutoff := s.outlierCutoff()
	for i := range s.flows {
		f := &s.flows[i]
		f.odds = slowOdds{1, 1}
		if f.blamed {
			continue // nobody else is accused of it
		}
		if f.sweep.time > 0 {
			f.odds.sweep = s.oddsOf(f, &f.sweep, &s.inSweep)
		}
		// An upper bound clears, and never accuses. Nor does a cell that was picked for being slow, as some always are.
		if f.congested || f.extreme && f.excess(&f.sweep) < outlierCutoff {
			f.odds.sweep = min(f.odds.sweep, 1)
		}
		for j := range f.retests {
			f.odds.alone = min(max(f.odds.alone*s.oddsOf(f, &f.retests[j], &s.alone), 1/certainty), certainty)
		}
	}
}

// isSlow reports whether one measurement speaks for a fault.
func (s *Study) isSlow(f *flow, m *measurement) bool { return s.oddsOf(f, m, &disturbance{}) > 1 }

// disturbance is what passing load did to the measurements of sound flows. Its zero value is that of a quiet fabric.
type disturbance struct {
	trials    int
	slowdowns []float64 // of those that it slowed: the factors, sorted
	most      float64   // the share that it is taken to slow at most
}

// share returns how often it is a fair explanation of a slowdown, which is if it gives the square root of that.
func (d *disturbance) share(slowdown float64) float64 {
	// The prior weighs as much as this many measurements.
	const weight = 10
	milder, _ := slices.BinarySearch(d.slowdowns, math.Sqrt(slowdown))
	share := (weight*disturbed + float64(len(d.slowdowns)-milder)) / float64(weight+d.trials)
	return max(min(share, d.most), disturbed)
}

// fitDisturbance estimates how often something passing slows a measurement, from
// the flows that no part of an explanation accounts for. It reports whether that is notably often.
func (s *Study) fitDisturbance(x *search) bool {
	s.inSweep.most, s.alone.most = 0.9, 0.5
	note := func(d *disturbance, f *flow, m *measurement) {
		d.trials++
		if f.excess(m) > math.Log1p(s.Threshold) {
			d.slowdowns = append(d.slowdowns, f.slowdown(m))
		}
	}
	s.slowInSweep = x.count
	for i := range s.flows {
		f := &s.flows[i]
		if x.surelyTouches(f) {
			continue
		}
		s.slowInSweep += count(f.sweep.time > 0 && f.excess(&f.sweep) > s.cutoff)
		if len(f.retests) > 0 && s.isSlow(f, f.best()) {
			continue
		}
		if f.sweep.time > 0 && !f.congested && !f.extreme {
			note(&s.inSweep, f, &f.sweep)
		}
		for j := range f.retests {
			note(&s.alone, f, &f.retests[j])
		}
	}
	slices.Sort(s.inSweep.slowdowns)
	slices.Sort(s.alone.slowdowns)
	return max(s.inSweep.share(1), s.alone.share(1)) > 2*disturbed
}
