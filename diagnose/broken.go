package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/units"
	"linktest/results"
)

// wholly is the share of failed flows from which a part is said to carry nothing.
const wholly = 0.95

// reportFailures words the culprits for failed cells.
func (s *sweepChecker) reportFailures() {
	railsApart := false
	var partly []*model.Culprit // hosts that reach some others, and whose switch is not known
	failed := s.a.Between.Failed
	if all := s.totalFailure(); all != nil {
		failed = []*model.Culprit{all}
	}
	for _, c := range failed {
		switch {
		case c.Status == model.Minor:
			s.citeFailures(c)
		case c.Kind == model.CrossRail && c.Rate > wholly:
			railsApart = true
		case c.Kind == model.Port && c.Affected < c.Flows && !s.a.Layout.Knows(c.A):
			partly = append(partly, c)
		default:
			s.reportFailure(c, "")
		}
	}
	// Where paths fail all over the fabric, some hosts just have more than their share of them.
	if s.finding(s.pathsSubject().id) == nil {
		s.reportPartlyCutOff(partly)
	}
	for _, c := range partly {
		s.doubted[s.a.Ends[c.A].Host] = true
	}
	for _, c := range s.a.Within.Failed {
		if c.Kind != model.CrossRail && !railsApart {
			s.reportFailure(c, " within the host")
		}
	}
	if railsApart {
		s.add(Finding{ID: "fabric:rails", Kind: KindFabric, Severity: Note, Sweep: s.a.Sweep,
			Summary: "The rails are not joined: each adapter reaches only those of the same name",
			Remedy: "Test rail by rail, with --rails. If the rails should be joined, " +
				"check the links and routes between them."})
	}
}

// citeFailures words a few failures that a slow part accounts for.
// They are no fault of their own, and no health either.
func (s *sweepChecker) citeFailures(c *model.Culprit) {
	s.addDoubt(Finding{ID: "pair:failed", Kind: KindUnreachable, Severity: Warning, Sweep: s.a.Sweep, Pairs: c.Examples,
		Summary: "The connection of " + s.pairNames(c.Examples) + " failed on a slow path",
		Remedy:  "Repair what is slow, and run the test again."}, "which may be a fault of its own")
}

// reportPartlyCutOff accuses none of several hosts that each reach some others: they may share a dead uplink.
func (s *sweepChecker) reportPartlyCutOff(culprits []*model.Culprit) {
	if len(culprits) < 2 {
		for _, c := range culprits {
			s.reportFailure(c, "")
		}
		return
	}
	f := Finding{Kind: KindUnreachable, Severity: Fault, Sweep: s.a.Sweep,
		Remedy: "Check the uplink of the switch that they share, and their routes and netmasks. " +
			"With --topology the switch is named."}
	var ends []int32
	for _, c := range culprits {
		ends, f.Pairs = append(ends, c.A), append(f.Pairs, c.Examples[0])
	}
	hosts := fold(s.hostNames(ends))
	f.ID, f.Ranks = "uplink:"+hosts, s.ranksOf(ends)
	f.Summary = "The link from " + hosts + " to the other hosts carries no data, on all or some paths"
	f.Evidence = []string{"Each of these hosts still reaches some others, so its own port works."}
	f.Alternatives = []string{"the same wrong setting on each of " + hosts}
	s.add(f)
}

func (s *sweepChecker) reportFailure(c *model.Culprit, where string) {
	f, x := s.start(c, Fault)
	if c.Kind == model.Core {
		f.ID = "host:" + f.Hosts[0]
	}
	var causes []string
	cells := 0
	for _, cause := range slices.Sorted(maps.Keys(c.Causes)) {
		cells += c.Causes[cause]
		causes = append(causes, fmt.Sprintf("%d with %q", c.Causes[cause], cmp.Or(cause.String(), "cause unknown")))
	}
	failed := fmt.Sprintf("%d of %s through it failed, in %s: %s.",
		c.Affected, units.Count(c.Flows, "connection"), units.Count(cells, "measurement"), list(causes))
	f.Evidence = slices.Concat([]string{failed}, s.when(c.Steps), s.cite(c))
	switch {
	case c.Causes[results.Corrupt] > 0:
		f.Kind, f.Summary = KindCorruption, x.title()+" corrupts data"
		f.Remedy = "Keep jobs off the hosts; check their memory, adapters and firmware, and the cables on the path."
	case c.Causes[results.TooSlow] == cells:
		f.Summary, f.Cause = x.title()+" is too slow to be measured", CauseRate
	case c.Kind == model.Fabric:
		f.Kind, f.Summary = KindUnreachable, percent(c.Rate)+" of the pairs of hosts cannot exchange data"
		if c.Affected == c.Flows {
			f.Summary = "Everything failed: no two hosts could exchange data"
		}
		f.Evidence = append(f.Evidence, s.citeSetAside()...)
		f.Remedy = "Check that the test used the right interface, and the subnet manager, routes and filter rules."
	case c.IsEndpoint() && where == "":
		f.Kind, f.Summary = KindUnreachable, x.title()+" cannot exchange data with other hosts"
		if c.Rate < wholly {
			f.Summary = fmt.Sprintf("%s failed in %d of %s", x.title(), c.Affected, units.Count(c.Flows, "connection"))
		}
		f.Remedy = "Check that its port is up, and its cable, address and filter rules."
	case c.Rate < wholly && c.Kind != model.Pair:
		f.Kind, f.Summary = KindUnreachable, x.title()+" carries no data on "+percent(c.Rate)+" of its paths"
	default:
		f.Kind, f.Summary = KindUnreachable, x.title()+" carries no data"
	}
	f.Summary += where
	if f.Kind == KindUnreachable {
		s.explainFailure(&f, x.title())
	}
	s.add(f)
}

// citeSetAside returns a sentence on the hosts that the run gave up on, if there are any.
func (c *checker) citeSetAside() []string {
	var hosts []string
	for rank := range c.Run.Ranks {
		if c.Run.Ranks[rank].State == results.SetAside {
			hosts = append(hosts, c.Hosts[c.HostOf[rank]].Name)
		}
	}
	if len(hosts) == 0 {
		return nil
	}
	return []string{"Cut off from most other hosts: " + fold(hosts) + "."}
}
