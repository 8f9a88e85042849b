package diagnose

import (
	"linktest/diagnose/internal/model"
	"linktest/results"
)

// totalFailure returns the whole fabric as one culprit if no connection between hosts worked, and else nil.
// The smallest set of switches and hosts that covers all failures would accuse some of them by chance.
func (s *sweepChecker) totalFailure() *model.Culprit {
	failed := s.a.Between.Failed
	if len(failed) < 2 || s.hostsCompared() > 0 {
		return nil
	}
	all := &model.Culprit{Part: model.Part{Kind: model.Fabric}, Side: model.Both, Status: model.Found, Share: 1,
		Rate: 1, Confidence: 1, Causes: map[results.Cause]int{}}
	for _, c := range failed {
		if c.Kind == model.CrossRail {
			return nil
		}
		all.Affected += c.Affected
		all.Examples = append(all.Examples, c.Examples...)
		for cause, cells := range c.Causes {
			all.Causes[cause] += cells
		}
	}
	all.Flows = all.Affected
	return all
}
