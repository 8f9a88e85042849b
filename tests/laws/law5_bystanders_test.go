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
		s.slow(host, func() float64 { return factor })
		after := s.check()
		for _, part := range plain.Accused(after.Findings) {
			isHostOrPair := part.Kind == diagnose.KindHost || part.Kind == diagnose.KindPair
			if isHostOrPair && part != host && !suspected(before, part) {
				s.Errorf("%s is accused since %s was slowed:\n%s", part, host, s.text(after))
			}
		}
	})
}

// explainedByOthers says that every slowed cell through a part crosses another of the accused too.
func (s *subject) explainedByOthers(part plain.Part, accused []plain.Part) bool {
	for _, flow := range s.trial.Flows {
		if !s.crosses(flow, part) || len(s.trial.Slowing(flow)) == 0 {
			continue
		}
		explains := func(other plain.Part) bool { return other != part && s.crosses(flow, other) }
		if !slices.ContainsFunc(accused, explains) {
			return false
		}
	}
	return true
}

// suspected says that a finding, however mild or unsure, has one of a part's hosts.
func suspected(r *diagnose.Result, part plain.Part) bool {
	return slices.ContainsFunc(r.Findings, func(f diagnose.Finding) bool {
		return slices.ContainsFunc(part.Names(), func(host string) bool { return slices.Contains(f.Hosts, host) })
	})
}
