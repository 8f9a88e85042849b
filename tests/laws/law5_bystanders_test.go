package laws

import (
	"slices"
	"testing"

	"linktest/diagnose"
	"linktest/tests/plain"
)

// Nobody is accused whose slow measurements another finding explains.
func TestLaw5NoBystanderIsAccused(t *testing.T) {
	overSimulated(t, plain.Scenarios, func(*plain.Setting) {}, func(s *subject) {
		r := s.check()
		accused := plain.Accused(r.Findings)
		for _, part := range accused {
			if !s.trial.Planted(part) && s.explainedByOthers(part, accused) {
				s.Errorf("%s is accused of what other findings explain:\n%s", part, s.text(r))
			}
		}
	})
	overFiles(t, func(s *subject) {
		before := s.check()
		if !staysMinority(before, 1) {
			s.Skip("too few hosts would be sound")
		}
		host, factor := s.anyHost(before), s.plainFactor()
		slower := s.clone()
		slower.slow(host, func() float64 { return factor })
		after := slower.check()
		for _, part := range plain.Accused(after.Findings) {
			isHostOrPair := part.Kind == diagnose.KindHost || part.Kind == diagnose.KindPair
			isNew := part != host && !slices.Contains(plain.Accused(before.Findings), part)
			if isHostOrPair && isNew && !s.slowByItself(part, before.Threshold) {
				s.Errorf("%s is accused since %s was slowed:\n%s", part, host, s.text(after))
			}
		}
	})
}

// explainedByOthers says that every slowed cell through a part crosses another of the accused too.
func (s *subject) explainedByOthers(part plain.Part, accused []plain.Part) bool {
	explained := false
	for _, flow := range s.trial.Flows {
		if !s.crosses(flow, part) || len(s.trial.Slowing(flow)) == 0 {
			continue
		}
		explains := func(other plain.Part) bool { return other != part && s.crosses(flow, other) }
		if !slices.ContainsFunc(accused, explains) {
			return false
		}
		explained = true
	}
	return explained
}

// slowByItself says that a quarter of the measurements through a part, in some sweep, are slower than good pairs.
func (s *subject) slowByItself(part plain.Part, threshold float64) bool {
	for sweep := range s.cells {
		limit := (1 + threshold) * s.quantile(sweep, goodShare)
		through, slow := 0, 0
		for _, m := range s.measurements() {
			if m.sweep != sweep || !s.crosses(m.flow, part) {
				continue
			}
			through++
			if m.Mean > limit {
				slow++
			}
		}
		if slow > 0 && 4*slow >= through {
			return true
		}
	}
	return false
}
