package laws

import (
	"slices"
	"testing"

	"linktest/diagnose"
	"linktest/results"
	"linktest/tests/plain"
)

// If the slow measurements are just those that cross one part, that part is named, however their times differ.
func TestLaw3OnePartIsNamed(t *testing.T) {
	scenarios := []string{"host", "pair", "cable", "uplink", "leaf", "spine"}
	uneven := func(s *plain.Setting) { s.Noise, s.Uneven, s.Knowledge = 0, true, plain.Routes }
	overSimulated(t, scenarios, uneven, func(s *subject) {
		r := s.check()
		answer, err := plain.AnswerOf(r)
		must(s.T, err)
		for _, m := range s.trial.Judge(answer) {
			if m.Rule == plain.NotNamed {
				s.Errorf("%s\n%s", m, s.text(r))
			}
		}
	})
	overFiles(t, func(s *subject) {
		// With fewer, one host has half of the pairs or more.
		const leastHosts = 5
		before := s.check()
		// On a shared core a long time may be a wait, and so is not a slow measurement.
		shared := slices.ContainsFunc(s.run.Ranks, func(r results.Rank) bool { return r.Shared })
		if before.Verdict != diagnose.Healthy || len(before.Hosts) < leastHosts || shared {
			s.Skip("it is not healthy, has too few hosts, or shares cores")
		}
		host, spread := s.anyHost(before), s.spread()
		s.slow(host, func() float64 { return spread * s.plainFactor() })
		if after := s.check(); !slices.Contains(plain.Accused(after.Findings), host) {
			s.Errorf("%s was slowed and is not named:\n%s", host, s.text(after))
		}
	})
}

// spread is the widest ratio of two times of a sweep. A host that is slowed by more is slower than every other pair.
func (s *subject) spread() float64 {
	widest := 1.0
	for sweep := range s.cells {
		if ratio := s.quantile(sweep, 1) / s.quantile(sweep, 0); ratio > widest {
			widest = ratio
		}
	}
	return widest
}
