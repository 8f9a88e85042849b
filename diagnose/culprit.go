package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"linktest/diagnose/internal/locate"
	"linktest/internal/units"
)

// culprit starts a finding on a suspect: its kind, names, remedy and alternatives.
// It also returns the subject of a sentence about it.
func (s *sweepChecker) culprit(x *locate.Suspect, severity Severity) (f Finding, subject string) {
	f = Finding{Severity: severity, Sweep: s.a.Sweep, Pairs: x.Examples, Confirmed: x.Status == locate.Confirmed}
	switch x.Shape {
	case locate.AnEnd, locate.ARank:
		subject = s.nameEnd(&f, x)
	case locate.APair:
		f.Kind, f.Remedy = KindPair, "Trace the route between the two, and check their routing and filter rules and the ports on the way."
		s.name(&f, s.hostsOf(x.Ends)...)
		subject = "The path between " + s.endName(x.Ends[0]) + " and " + s.endName(x.Ends[1])
		f.Evidence = slices.Concat(s.citeEnd(x.Ends[0]), s.citeEnd(x.Ends[1]))
	case locate.AnUplink:
		subject = s.nameUplink(&f, x)
	case locate.ASwitch:
		subject = s.nameSwitch(&f, x)
	case locate.ACable:
		f.Kind, f.Remedy = KindCable, "Read both ports' error counters, width and speed; reseat the cable, and replace it if that does not help."
		f.Ports, f.Switches = s.cable(x.Lane)
		subject = "The cable " + strings.Join(f.Ports, " - ")
		if speed := s.router.Lanes[x.Lane].Speed; speed != "" {
			f.Evidence = append(f.Evidence, "ibnetdiscover gives its link as "+speed+".")
		}
	case locate.AScatter:
		subject = s.nameScatter(&f, x)
	}
	for _, other := range x.Alike {
		if other.Shape == locate.ACable {
			ports, _ := s.cable(other.Lane)
			f.Alternatives = append(f.Alternatives, "the cable "+strings.Join(ports, " - "))
		} else {
			f.Alternatives = append(f.Alternatives, "the switch "+s.topology.Switches[other.Switch].Name)
		}
	}
	return f, subject
}

func (s *sweepChecker) hostsOf(ends []int32) []int32 {
	hosts := make([]int32, len(ends))
	for i, end := range ends {
		hosts[i] = s.a.Ends[end].Host
	}
	return hosts
}

func (s *sweepChecker) hostNames(ends []int32) []string {
	var names []string
	for _, h := range slices.Compact(slices.Sorted(slices.Values(s.hostsOf(ends)))) {
		names = append(names, s.Hosts[h].Name)
	}
	return names
}

// oneOfSeveral says whether the end's host has used other adapters too.
func (s *sweepChecker) oneOfSeveral(end int32) bool {
	e := &s.a.Ends[end]
	return e.Device.Name != "" && (s.sweep.Rail != "" || len(e.Ranks) < len(s.Hosts[e.Host].Ranks))
}

func (s *sweepChecker) endName(end int32) string {
	e := &s.a.Ends[end]
	if s.oneOfSeveral(end) {
		return e.Device.Name + " of " + s.Hosts[e.Host].Name
	}
	return s.Hosts[e.Host].Name
}

// citeEnd returns what the workers saw on an end's host and port.
func (s *sweepChecker) citeEnd(end int32) []string {
	e := &s.a.Ends[end]
	sentences := s.citeHost(e.Host)
	if s.underRate(end) {
		port := strings.TrimSpace(e.Device.Link + " " + units.Rate(e.Device.Rate))
		sentences = append(sentences, fmt.Sprintf("The port of %s runs at %s; most run at %s.", s.endName(end), port, units.Rate(s.rate)))
	}
	return sentences
}

func (s *sweepChecker) underRate(end int32) bool {
	rate := s.a.Ends[end].Device.Rate
	return rate > 0 && rate*(1+s.limits.Threshold) < s.rate
}

func (s *sweepChecker) nameEnd(f *Finding, x *locate.Suspect) string {
	end := x.Ends[0]
	e, layout := &s.a.Ends[end], s.a.Layout
	f.Kind, f.Evidence = KindHost, s.citeEnd(end)
	f.Remedy = "Check the adapter's link rate, width and error counters, its PCIe link and its cable; then run the test again."
	s.name(f, e.Host)
	if f.Ranks = e.Ranks; s.oneOfSeveral(end) {
		f.Adapters = []string{e.Device.Name}
	}
	if layout.Map != nil && layout.Map.Cabled && layout.Exact && layout.Adapter[end] >= 0 {
		adapter := &layout.Map.Adapters[layout.Adapter[end]]
		f.Evidence = append(f.Evidence, s.endName(end)+" is plugged into "+layout.Map.Port(adapter.Switch, adapter.SwitchPort)+".")
	}
	if x.Alone {
		// Nobody may drain a host for its switch.
		f.Confirmed = false
		f.Alternatives = append(f.Alternatives, "the switch "+list(s.groupNames(int(layout.Levels[0][end])))+" or its uplink, since no other host of the run is on it")
	}
	return s.endName(end)
}

// nameGroups puts groups into a finding, and returns words for them.
func (s *sweepChecker) nameGroups(f *Finding, groups []int) []string {
	var words []string
	for _, g := range groups {
		ends := s.a.Layout.Groups[g].Ends
		for _, end := range ends {
			f.Ranks = append(f.Ranks, s.a.Ends[end].Ranks...)
		}
		if s.a.Layout.Map == nil {
			words = append(words, "the switch that "+fold(s.hostNames(ends))+" seem to share")
		} else {
			f.Switches = append(f.Switches, s.groupNames(g)...)
			words = append(words, list(s.groupNames(g)))
		}
	}
	return words
}

func (s *sweepChecker) nameUplink(f *Finding, x *locate.Suspect) string {
	f.Kind, f.Remedy = KindUplink, "Check the rate, width and error counters of the ports that lead up from the switch, and their cables."
	words := s.nameGroups(f, x.Groups)
	layout := s.a.Layout
	switch {
	case layout.Map == nil || len(x.Groups) == 0:
		f.Remedy += " With --topology the switch is named."
	case x.Partial && s.router == nil && s.routesDoubt == "":
		f.Remedy += " With ibnetdiscover's output as --topology and dump_fts's as --routes the cable is named."
	}
	switch len(x.Groups) {
	case 0:
		for _, end := range x.Ends {
			f.Ranks = append(f.Ranks, s.a.Ends[end].Ranks...)
		}
		f.Evidence = append(f.Evidence, "Measured alone, these hosts are fine with each other.")
		return "The way from " + fold(s.hostNames(x.Ends)) + " to the other hosts"
	case 2:
		f.Ranks = f.Ranks[:0]
		for _, end := range layout.Groups[x.Groups[1]].Ends {
			f.Ranks = append(f.Ranks, s.a.Ends[end].Ranks...)
		}
		f.Alternatives = []string{"the uplink of " + words[0] + " alone", "that of " + words[1] + " alone", "the switch between them"}
		return "The way between " + words[0] + " and " + words[1]
	}
	if layout.Map != nil && layout.Map.Cabled {
		if from, links := layout.Uplinks(x.Groups[0]); len(links) == 1 {
			f.Ports = []string{layout.Map.Port(from[0], links[0].Port), layout.Map.Port(links[0].Peer, links[0].PeerPort)}
		}
	}
	if x.Partial {
		return "Part of the uplink of " + words[0]
	}
	return "The uplink of " + words[0]
}

func (s *sweepChecker) nameSwitch(f *Finding, x *locate.Suspect) string {
	f.Kind, f.Remedy = KindSwitch, "Check the switch's log, temperature, firmware and port counters; restart or replace it."
	if len(x.Groups) == 0 {
		f.Switches = []string{s.topology.Switches[x.Switch].Name}
		return "The switch " + f.Switches[0]
	}
	group, words := s.a.Layout.Groups[x.Groups[0]], s.nameGroups(f, x.Groups)[0]
	if f.Alternatives = []string{"the same fault on every link below it"}; group.Level == 0 {
		f.Alternatives[0] = "the same fault on each of " + fold(s.hostNames(group.Ends))
	}
	if s.a.Layout.Map == nil {
		return "T" + words[1:]
	}
	return "The switch " + words
}

// nameScatter words many pairs. If all cross the top of one group, something there is at fault.
func (s *sweepChecker) nameScatter(f *Finding, x *locate.Suspect) string {
	f.Kind, f.Remedy = KindPair, "Give ibnetdiscover's output as --topology and dump_fts's as --routes, to find what their routes have in common."
	if s.router != nil || s.routesDoubt != "" {
		f.Remedy = "Save the topology and the routes again right after a run, with adaptive routing off."
	}
	var examples []string
	for _, cell := range x.Examples {
		a, b := s.Hosts[s.HostOf[cell[0]]].Name, s.Hosts[s.HostOf[cell[1]]].Name
		if pair := min(a, b) + " with " + max(a, b); !slices.Contains(examples, pair) && len(examples) < maxListed {
			examples = append(examples, pair)
		}
	}
	f.Evidence = []string{"Among them: " + list(examples) + "."}
	if len(x.Groups) == 0 || x.Status == locate.Cleared {
		return "A set of pairs"
	}
	tops := s.groupNames(x.Groups[0])
	f.Kind = KindSwitch
	if len(tops) == 1 {
		f.Switches, f.Alternatives = tops, []string{"some of the cables that lead to it"}
	} else {
		f.Alternatives = []string{"any of " + list(tops) + ", or some of their cables"}
	}
	return "Some of the traffic across " + list(tops)
}

// cable returns the ports and switches at the two ends of a lane, the lower switch first.
func (s *sweepChecker) cable(id int32) (ports, switches []string) {
	lane, m := s.router.Lanes[id], s.topology
	if s.a.Layout.Level(lane.From) > s.a.Layout.Level(lane.To) {
		lane = s.router.Lanes[id^1]
	}
	return []string{m.Port(lane.From, lane.FromPort), m.Port(lane.To, lane.ToPort)}, []string{m.Switches[lane.From].Name, m.Switches[lane.To].Name}
}
