package model

import "math"

// slowOdds says how much likelier a flow's measurements are if a fault slows them, than if none does.
type slowOdds struct{ sweep, alone float64 }

func (o slowOdds) isSlow() bool { return o.sweep*o.alone > 1 }

// oddsOf returns how much likelier a measurement is through a slow part than through sound ones. The first
// takes any time beyond the threshold. The second is normal about the norm, but for a share that is disturbed.
func (s *Study) oddsOf(f *flow, m *measurement, disturbedShare float64) float64 {
	// masked is the odds of a time that is as expected, where so much is allowed for that a fault could hide in it.
	const masked = 0.8
	// Real fabrics have more paths that are a little slow than a normal distribution does.
	const shoulderShare, shoulderWidth = 0.1, 2.5
	excess, threshold := max(f.excess(m), 0), math.Log1p(s.Threshold)
	slow := math.Erfc((threshold-excess)/s.Noise/math.Sqrt2) / 2
	sound := (1-shoulderShare)*normal(excess, s.Noise) + shoulderShare*normal(excess, shoulderWidth*s.Noise)
	floor := spuriouslyFast
	if excess < threshold && m.time > f.base*(1+s.Threshold) && m.slack+f.reach+f.older+f.allowed > 0 {
		floor = masked
	}
	return max(slow/((1-disturbedShare)*sound+disturbedShare*slow), floor)
}

// observe works out the odds of every flow.
func (s *Study) observe() {
	// The odds of many retests are kept within what a float holds.
	const certainty = 1e100
	outlierBar := s.outlierBar()
	for i := range s.flows {
		f := &s.flows[i]
		f.odds = slowOdds{1, 1}
		if f.blamed {
			continue // nobody else is accused of it
		}
		if f.sweep.time > 0 {
			f.odds.sweep = s.oddsOf(f, &f.sweep, s.disturbedInSweep)
		}
		// An upper bound clears, and never accuses. Nor does a cell that was picked for being slow, as some always are.
		if f.congested || f.extreme && f.excess(&f.sweep) < outlierBar {
			f.odds.sweep = min(f.odds.sweep, 1)
		}
		for j := range f.retests {
			f.odds.alone = min(max(f.odds.alone*s.oddsOf(f, &f.retests[j], s.disturbedAlone), 1/certainty), certainty)
		}
	}
}

// isSlow reports whether one measurement speaks for a fault.
func (s *Study) isSlow(f *flow, m *measurement) bool { return s.oddsOf(f, m, disturbed) > 1 }

// fitDisturbance estimates how often something passing slows a measurement, from
// the flows that no part of an explanation accounts for. It reports whether that is notably often.
func (s *Study) fitDisturbance(x *search) bool {
	// The prior weighs as much as this many measurements.
	const weight = 10
	inSweep, alone := [2]float64{weight * disturbed, weight}, [2]float64{weight * disturbed, weight}
	note := func(tally *[2]float64, f *flow, m *measurement) {
		tally[0] += float64(count(f.excess(m) > math.Log1p(s.Threshold)))
		tally[1]++
	}
	for i := range s.flows {
		f := &s.flows[i]
		out, back := x.levels(f)
		stayedSlow := len(f.retests) > 0 && s.isSlow(f, f.best())
		if stayedSlow || max(out, back) > 0 {
			continue
		}
		if f.sweep.time > 0 && !f.congested && !f.extreme {
			note(&inSweep, f, &f.sweep)
		}
		for j := range f.retests {
			note(&alone, f, &f.retests[j])
		}
	}
	s.disturbedInSweep = min(max(inSweep[0]/inSweep[1], disturbed), 0.9)
	s.disturbedAlone = min(max(alone[0]/alone[1], disturbed), 0.5)
	s.needed = int(math.Round(confirmations * math.Log(disturbed) / math.Log(s.disturbedAlone)))
	return max(s.disturbedInSweep, s.disturbedAlone) > 2*disturbed
}
