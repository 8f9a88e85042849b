package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"linktest/diagnose/internal/locate"
	"linktest/internal/units"
	"linktest/results"
)

// reportFailures words the suspects for failed cells.
func (s *sweepChecker) reportFailures() {
	for _, x := range s.a.Failures {
		f, subject := s.culprit(x, Fault)
		var causes []string
		cells := 0
		for _, cause := range slices.Sorted(maps.Keys(x.Causes)) {
			cells += x.Causes[cause]
			causes = append(causes, fmt.Sprintf("%d with %q", x.Causes[cause], cmp.Or(cause.String(), "cause unknown")))
		}
		evidence := []string{fmt.Sprintf("At least %s failed: %s.", units.Count(cells, "cell"), list(causes))}
		if x.Shape == locate.APair && x.Ends[0] == x.Ends[1] {
			subject = "The path between ranks of " + s.endName(x.Ends[0])
		}
		if when := s.when(x.Steps); when != "" {
			evidence = append(evidence, when)
		}
		f.Evidence = append(evidence, f.Evidence...)
		switch {
		case x.Causes[results.Corrupt] > 0:
			f.Kind, f.Summary = KindCorruption, subject+" corrupts data"
			f.Remedy = "Keep jobs off the hosts; check their memory, adapters and firmware, and the cables on the way."
		case x.Causes[results.RankLost] > 0:
			f.Kind, f.Summary = KindLost, subject+" lost a rank for a while"
			f.Remedy = "Read the hosts' logs for what stopped the process."
		case x.Causes[results.TooSlow] == cells:
			f.Summary = subject + " is too slow to be measured"
		case x.Shape == locate.AnEnd:
			f.Kind, f.Summary = KindUnreachable, subject+" cannot exchange data with other hosts"
			f.Remedy = "Check that its port is up, and its cable, address and filter rules."
		default:
			f.Kind, f.Summary = KindUnreachable, subject+" carries no data"
		}
		if x.Shape == locate.AScatter {
			f.Evidence[0] = fmt.Sprintf("At least %s failed, with nothing known in common: %s.", units.Count(x.Slow, "pair"), list(causes))
			f.Remedy = "Check that the test used the right interface, and the subnet manager, routes and filter rules."
		}
		s.add(f)
	}
}
