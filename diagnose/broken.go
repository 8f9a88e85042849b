package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/units"
	"linktest/results"
)

// wholly is the share of failed flows from which a part is said to carry nothing.
const wholly = 0.95

// failures words the culprits for failed cells.
func (s *sweepChecker) failures() (items []item) {
	railsApart, onPaths := false, false
	var partly []*model.Culprit // hosts that reached some others, and whose switch is not known
	for _, c := range s.failedParts() {
		switch {
		case c.OnSlowPath:
			it := s.newItem("pair:failed", KindUnreachable,
				"The connection of "+s.pairNames(c.Connections)+" failed on a slow path",
				"Repair what is slow, and run the test again.")
			it.Pairs, it.doubt = c.Connections, "which may be a fault of its own"
			items = append(items, it)
		case c.Kind == model.CrossRail && c.Rate > wholly:
			railsApart = true
		case c.Kind == model.Port && (c.Affected < c.Flows || c.Since != nil) && !s.a.Layout.Knows(c.A):
			partly = append(partly, c)
		default:
			items = append(items, s.failure(c, ""))
			onPaths = onPaths || items[len(items)-1].ID == s.pathsSubject().id
		}
	}
	switch {
	case len(partly) == 0:
	case onPaths:
		// Where paths fail all over the fabric, some hosts just have more than their share of them.
		for _, c := range partly {
			items[0].doubted = append(items[0].doubted, s.a.Ends[c.A].Host)
		}
	case len(partly) == 1:
		items = append(items, s.failure(partly[0], ""))
	default:
		items = append(items, s.partlyCutOff(partly))
	}
	for _, c := range s.a.Within.Failed {
		if c.Kind != model.CrossRail && !railsApart {
			items = append(items, s.failure(c, " within the host"))
		}
	}
	if railsApart {
		it := s.newItem("fabric:rails", KindFabric,
			"The rails are not joined: each adapter reaches only those of the same name",
			"Test rail by rail, with --rails. If the rails should be joined, check the links and routes between them.")
		it.doubt = "which may be by design"
		items = append(items, it)
	}
	return items
}

// nothingWorks reports whether no connection between hosts worked, or none since the first one failed.
func (s *sweepChecker) nothingWorks() bool { return s.study() != s.a.Between || s.a.Between.AllDied() }

// failedParts returns the culprits, or the whole fabric if nothing works.
// The smallest set of switches and hosts that covers all failures would accuse some of them by chance.
func (s *sweepChecker) failedParts() []*model.Culprit {
	failed := s.a.Between.Failed
	if len(failed) < 2 || !s.nothingWorks() {
		return failed
	}
	all := &model.Culprit{Part: model.Part{Kind: model.Fabric}, Side: model.Both, Status: model.Found, Share: 1,
		Rate: 1, Confidence: 1, Causes: map[results.Cause]int{}}
	for _, c := range failed {
		if c.Kind == model.CrossRail {
			return failed
		}
		all.Affected, all.Flows = all.Affected+c.Affected, all.Flows+c.Affected
		all.Steps = append(all.Steps, c.Steps...)
		all.Connections = append(all.Connections, c.Connections...)
		for cause, cells := range c.Causes {
			all.Causes[cause] += cells
		}
	}
	return []*model.Culprit{all}
}

// partlyCutOff accuses none of several hosts that each reached some others: they may share a dead uplink.
func (s *sweepChecker) partlyCutOff(culprits []*model.Culprit) item {
	var ends []int32
	var pairs [][2]int
	for _, c := range culprits {
		ends, pairs = append(ends, c.A), append(pairs, c.Connections[0])
	}
	hosts := fold(s.hostNames(ends))
	it := s.newItem("uplink:"+hosts, KindUnreachable,
		"The link from "+hosts+" to the other hosts carries no data, on all or some paths",
		"Check the uplink of the switch that they share, and their routes and netmasks. "+
			"With --topology the switch is named.")
	it.Ranks, it.Pairs, it.doubted = s.ranksOf(ends), pairs, s.hostsOf(ends)
	it.Evidence = []string{"Each of these hosts reached some others, so its own port may be sound."}
	it.Alternatives = []string{"the same wrong setting on each of " + hosts}
	return it
}

// explainByDeadCables makes the dead paths of a switch evidence for its dead cable, which another sweep names.
// A flow of several streams fails on an uplink of which a single cable is dead.
func (c *checker) explainByDeadCables() {
	isDeadCable := func(it *item) bool { return it.Kind == KindUnreachable && strings.HasPrefix(it.ID, "cable:") }
	cables := slices.DeleteFunc(slices.Clone(c.items), func(it *item) bool { return !isDeadCable(it) })
	c.items = slices.DeleteFunc(c.items, func(it *item) bool {
		i := slices.IndexFunc(cables, func(cable *item) bool {
			return cable.Sweep != it.Sweep && slices.ContainsFunc(it.Switches, func(name string) bool {
				return slices.Contains(cable.Switches, name)
			})
		})
		explained := i >= 0 && it.Kind == KindUnreachable && !isDeadCable(it)
		if explained {
			cables[i].cite("Also: " + it.Summary + ".")
		}
		return explained
	})
}

func (s *sweepChecker) failure(c *model.Culprit, where string) item {
	x := s.subject(c.Part, c.Share < 1)
	wholeRail := c.Kind == model.Fabric && s.sweep.Rail != "" && s.nothingWorks()
	if wholeRail {
		x = railSubject(s.sweep.Rail)
	}
	f := s.start(c, x)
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
		switch {
		case c.Affected < c.Flows:
		case !s.nothingWorks():
			f.Summary = "Hosts can exchange data only with those on their own switch"
		case wholeRail:
			f.Summary = x.title() + " carries no data"
		default:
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
		s.explainFailure(&f.Finding, c.Connections, x.title())
	}
	f.Summary += s.since(c.Since)
	if s.sweep.Streams > 1 && f.Cause == "" && c.Causes[results.Timeout] == cells && c.Rate < wholly {
		f.doubt, f.Remedy = "which may be streams that starved each other", "Test with one stream, or a longer --timeout."
	}
	return f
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

// explainByDeadHosts makes a failed pair evidence for the one of its hosts that another sweep shows to be cut off.
func (c *checker) explainByDeadHosts() {
	c.items = slices.DeleteFunc(c.items, func(it *item) bool {
		if it.Kind != KindUnreachable || !strings.HasPrefix(it.ID, "pair:") {
			return false
		}
		return slices.ContainsFunc(it.Hosts, func(name string) bool {
			host := c.byID["host:"+name]
			explains := host != nil && host.Kind == KindUnreachable && host.Sweep != it.Sweep &&
				model.SameLane(&c.Run.Sweeps[host.Sweep], &c.Run.Sweeps[it.Sweep])
			if explains {
				host.cite("Also: " + it.Summary + ".")
			}
			return explains
		})
	})
}
