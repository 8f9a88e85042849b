package model

import (
	"slices"

	"linktest/results"
)

// failure is the symptom of carrying nothing. Its level is the share of the flows through a part that fail.
type failure struct{}

func (failure) combine(a, b float64) float64 { return max(a, b) }

func (failure) likelihood(f *flow, out, back float64) (all, alone float64) {
	// No flow fails without a cause: explaining one is worth more than any part's prior costs.
	const causeless = 1e-18
	chance := max(out, back, causeless)
	switch {
	case f.failed():
		return chance, 1
	case f.best() != nil && chance > causeless:
		return 1 - chance, 1
	}
	return 1, 1
}

func (failure) propose(s *search, part int32) []fault {
	const certain = 0.999
	var faults []fault
	for _, side := range s.sides(part, false) {
		failed, tried := 0, 0
		for _, v := range s.visits[part] {
			f := &s.flows[v.flow]
			if v.sure&side == 0 || !f.failed() && f.best() == nil {
				continue
			}
			// A flow whose failure is certain anyway says nothing of this part.
			if out, back := s.levels(f); max(out, back) < certain {
				failed += count(f.failed())
				tried++
			}
		}
		if failed == 0 {
			continue
		}
		f := fault{part: part, side: side, level: certain, share: 1}
		if failed < tried {
			f.level = float64(failed) / float64(tried)
			f.doubt = doubtOfShare(f.level, tried)
		}
		faults = append(faults, f)
	}
	return faults
}

func (failure) matters(*fault) bool { return true }

func (failure) describe(s *search, c *Culprit) {
	c.Status, c.Rate, c.Causes = Found, c.fault.level, map[results.Cause]int{}
	for _, i := range c.flows {
		t := s.flows[i].trouble
		if t == nil {
			continue
		}
		for cause, n := range t.causes {
			c.Causes[cause] += n
		}
		c.Steps = append(c.Steps, t.failures...)
	}
	// A flow or two that time out on a slow path are more of that fault.
	if len(c.flows) < confirmations && !slices.ContainsFunc(c.flows, func(i int32) bool { return !s.slow.isRaised(&s.flows[i]) }) {
		c.Status = Minor
	}
}
