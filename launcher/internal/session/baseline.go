package session

import (
	"linktest/internal/facts/alike"
	"linktest/launcher/internal/history"
	"linktest/results"
)

// baselineFor settles the baseline once the run's hosts and sweeps are known.
// One that does not fit must not cost the run.
func (s *Session) baselineFor(run *results.Run) *results.Run {
	switch path := s.Profile.Baseline; {
	case history.IsFolder(path):
		s.Judge.Baseline = history.Norm(path, run, s.progress.Note)
	case s.Judge.Baseline != nil && !alike.Compare(run, s.Judge.Baseline):
		s.progress.Note("warning: the baseline %s has no sweep like the run's (%s), so nothing is compared with it",
			path, alike.TestOf(&run.Sweeps[0]).WithNetwork())
		s.Judge.Baseline = nil
	}
	return s.Judge.Baseline
}
