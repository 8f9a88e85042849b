package laws

import (
	"slices"
	"testing"

	"linktest/diagnose"
	"linktest/tests/plain"
)

var bestFirst = []diagnose.Verdict{diagnose.Healthy, diagnose.Inconclusive, diagnose.Faulty}

// Making a part slower never moves the verdict towards healthy.
func TestLaw1SlowerIsNeverHealthier(t *testing.T) {
	const leastFactor = 1.05
	overAll(t, func(s *subject) {
		before := s.check()
		for _, part := range s.partsToSlow(before) {
			factor := s.between(leastFactor, mostFactor)
			slower := s.clone()
			slower.slow(part, func() float64 { return factor })
			after := slower.check()
			if slices.Index(bestFirst, after.Verdict) < slices.Index(bestFirst, before.Verdict) {
				s.Errorf("before:\n%swith %s %.2f times slower:\n%s", s.text(before), part, factor, s.text(after))
			}
		}
	})
}

// partsToSlow returns a host, a pair and a part that is at fault already, as far as most hosts stay sound.
func (s *subject) partsToSlow(r *diagnose.Result) []plain.Part {
	var parts []plain.Part
	a, b := s.anyHost(r), s.anyHost(r)
	if staysMinority(r, 1) {
		parts = append(parts, a)
		if a != b {
			parts = append(parts, plain.NewPart(diagnose.KindPair, a.Name, b.Name))
		}
	}
	culprits := s.culprits(r)
	if len(culprits) > 0 && staysMinority(r, 0) {
		parts = append(parts, culprits[s.rng.IntN(len(culprits))])
	}
	return parts
}

// culprits returns the planted parts, or the hosts that the verdict on a file accuses.
func (s *subject) culprits(r *diagnose.Result) []plain.Part {
	if s.trial == nil {
		return slices.DeleteFunc(plain.Accused(r.Findings), func(p plain.Part) bool {
			return p.Kind != diagnose.KindHost
		})
	}
	var parts []plain.Part
	for _, f := range s.trial.Faults {
		parts = append(parts, f.Part)
	}
	return parts
}
