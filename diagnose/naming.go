package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"linktest/diagnose/internal/fabric"
	"linktest/diagnose/internal/model"
	"linktest/results"
)

// subject is a part of the model in the words and fields of a finding.
type subject struct {
	id     string
	kind   Kind
	words  string // as in "the uplink of leaf2"
	others string // what it is compared with, as in "other nodes"
	remedy string

	hosts                     []int32
	switches, ports, adapters []string
	ranks                     []int
	alternatives              []string // that no data could tell apart from it
}

// title is the subject at the start of a sentence. Users' names keep their case.
func (x *subject) title() string {
	for _, word := range []string{"the ", "some ", "part ", "rank ", "rail "} {
		if strings.HasPrefix(x.words, word) {
			return strings.ToUpper(word[:1]) + x.words[1:]
		}
	}
	return x.words
}

const sharedSwitch = "a switch or uplink that it shares with "

// examples returns the first few connections.
func examples(connections [][2]int) [][2]int {
	const most = 64
	return slices.Clip(connections[:min(len(connections), most)])
}

// start returns an item on a culprit, without its summary.
func (s *sweepChecker) start(c *model.Culprit, x *subject) item {
	f := s.newItem(x.id, x.kind, "", x.remedy)
	f.Switches, f.Ports, f.Adapters, f.Alternatives = x.switches, x.ports, x.adapters, x.alternatives
	f.Pairs, f.Confidence = examples(c.Connections), figure(c.Confidence)
	f.rivals, f.samples = len(c.Alternatives), c.Samples
	f.retested = c.Status == model.Confirmed
	if c.Status == model.Suspected {
		f.doubt = "but too few retests show it"
	}
	s.name(&f, x.hosts...)
	f.Ranks = x.ranks
	if len(x.ranks) == 0 || c.Share < 1 || c.Kind == model.Pair || c.Kind == model.Bundle {
		f.Connections = c.Connections
	}
	for _, part := range c.Alternatives {
		other := s.subject(part, false)
		if other.kind == KindHost {
			other.words = "the host " + other.words
		}
		f.Alternatives = append(f.Alternatives, other.words)
	}
	if c.Kind == model.Port && !s.a.Layout.Knows(c.A) && len(c.Alike) == 0 {
		f.Alternatives = append(f.Alternatives, "its switch or uplink, if no other host of the run is on that switch")
	}
	if len(c.Alike) > 0 {
		f.Alternatives = append(f.Alternatives, sharedSwitch+fold(s.hostNames(c.Alike)))
	}
	return f
}

func (s *sweepChecker) subject(p model.Part, partial bool) *subject {
	var x *subject
	switch p.Kind {
	case model.Port, model.WholeHost, model.Core:
		x = s.hostSubject(p)
	case model.Pair:
		x = &subject{kind: KindPair, hosts: s.hostsOf([]int32{p.A, p.B}), others: "other pairs",
			id:     "pair:" + joinSorted(s.hostNames([]int32{p.A, p.B})),
			words:  "the link between " + s.endName(p.A) + " and " + s.endName(p.B),
			remedy: "Trace the route between the two, and check their routing and filter rules and the ports on it."}
	case model.Cable:
		x = s.cableSubject(s.a.Cables[p.A])
		if partial {
			x.words = "part of " + x.words
			x.remedy = "If the link is a LAG, one of its members is at fault. " + x.remedy
		}
	case model.Uplink, model.Bundle:
		x = s.uplinkSubject(p, partial)
	case model.Switch, model.Tier:
		x = s.switchSubject(p, partial)
	case model.Rail:
		x = railSubject(s.a.Ends[p.A].Device.Name)
	case model.CrossRail:
		x = &subject{id: "fabric:rails", kind: KindFabric, others: "within a rail",
			words:  "the links between rails",
			remedy: "Test rail by rail, with --rails."}
	case model.Fabric:
		x = s.pathsSubject()
	}
	if x.ranks == nil {
		x.ranks = s.ranksOf(s.a.EndsOf(p))
	}
	return x
}

func (s *sweepChecker) hostSubject(p model.Part) *subject {
	ends := s.a.EndsOf(p)
	host := s.a.Ends[ends[0]].Host
	name := s.Hosts[host].Name
	x := &subject{id: "host:" + name, kind: KindHost, words: name, others: "other nodes", hosts: []int32{host},
		remedy: "Check the adapter's link rate, width and error counters, its PCIe link and its cable; " +
			"then run the test again."}
	switch {
	case p.Kind == model.Core:
		x.words, x.others, x.ranks = fmt.Sprintf("rank %d on %s", p.A, name), "other ranks", []int{int(p.A)}
		x.remedy = "Look at what shares that rank's core, and at how far the core is from the adapter."
		if s.usesGPUs() {
			x.words += ", with " + s.gpuOf(int(p.A))
			x.remedy = "Check that GPU's NVLink and PCIe links (nvidia-smi nvlink -s), and its clocks."
		}
	case p.Kind == model.Port && s.oneOfSeveral(p.A):
		x.words, x.adapters = s.endName(p.A), []string{s.a.Ends[p.A].Device.Name}
	}
	return x
}

func (s *sweepChecker) gpuOf(rank int) string {
	var device results.Device
	if rank < len(s.sweep.Devices) {
		device = s.sweep.Devices[rank]
	}
	switch {
	case s.sweep.Mode == "cuda" && device.Name != "":
		return "the GPU " + device.Name
	case device.GPU != "":
		return "the GPU " + device.GPU
	}
	return "its GPU"
}

// cableSubject names the lower switch first.
func (s *sweepChecker) cableSubject(c fabric.Cable) *subject {
	layout := s.a.Layout
	if layout.Level(c.Switches[0]) > layout.Level(c.Switches[1]) {
		slices.Reverse(c.Switches[:])
		slices.Reverse(c.Ports[:])
	}
	x := &subject{kind: KindCable, others: "its neighbours",
		remedy: "Read both ports' error counters, width and speed; reseat the cable, " +
			"and replace it if that does not help."}
	var ends []string
	for i, port := range c.Ports {
		name := layout.Map.Switches[c.Switches[i]].Name
		x.switches = append(x.switches, name)
		if port == "" {
			ends = append(ends, name)
		} else {
			ends, x.ports = append(ends, port), append(x.ports, port)
		}
	}
	x.id, x.words = "cable:"+joinSorted(x.ports), "the cable "+strings.Join(ends, " - ")
	if slices.Equal(x.ports, x.switches) {
		x.words = "the cable between the routers " + list(x.switches)
		x.remedy += " If several cables join the two, it is one of them."
	}
	return x
}

// groupWords names a group by its switches, or else by its hosts. It also returns the switches, and a name for IDs.
func (s *sweepChecker) groupWords(group int32) (words string, switches []string, id string) {
	g := &s.a.Layout.Groups[group]
	if len(g.Switches) == 0 {
		hosts := fold(s.hostNames(g.Ends))
		return "the switch that " + hosts + " seem to share" + s.inRack(g.Ends), nil, hosts
	}
	switches = s.groupNames(int(group))
	return list(switches), switches, joinSorted(switches)
}

func (s *sweepChecker) uplinkSubject(p model.Part, partial bool) *subject {
	layout := s.a.Layout
	x := &subject{kind: KindUplink, others: "other links",
		remedy: "Check the rate, width and error counters of the ports that lead up from the switch, and their cables."}
	// Of two sets of hosts that only the times show, the larger is the rest of the cluster.
	if p.Kind == model.Bundle && layout.Map == nil && len(layout.Groups[p.A].Ends) != len(layout.Groups[p.B].Ends) {
		if len(layout.Groups[p.B].Ends) < len(layout.Groups[p.A].Ends) {
			p.A, p.B = p.B, p.A
		}
		other, _, _ := s.groupWords(p.B)
		p.Kind, x.alternatives = model.Uplink, []string{"the uplink of " + other}
	}
	words, switches, id := s.groupWords(p.A)
	x.id, x.words, x.switches = "uplink:"+id, "the uplink of "+words, switches
	if p.Kind == model.Bundle {
		otherWords, otherSwitches, otherID := s.groupWords(p.B)
		x.id = "uplink:" + joinSorted([]string{id, otherID})
		x.words, x.switches = "the link between "+words+" and "+otherWords, slices.Concat(switches, otherSwitches)
		if s.a.JoinsAll(p) {
			x.alternatives = []string{"the uplink of " + words + " alone", "the uplink of " + otherWords + " alone",
				"the switch between them"}
			if parent := layout.Groups[p.A].Parent; parent >= 0 && layout.Map != nil {
				x.alternatives[2] = "the switch " + list(s.groupNames(parent))
			}
		}
	}
	switch {
	case len(x.switches) == 0:
		x.remedy += " With --topology the switch is named."
	case partial:
		x.remedy += " " + s.howToNameCables()
	}
	if partial {
		x.words = "part of " + x.words
	}
	return x
}

func (s *sweepChecker) howToNameCables() string {
	switch {
	case s.a.TracesDoubt.Why != "":
		return "No cable is named, since " + s.a.TracesDoubt.Why + "."
	case len(s.sweep.Paths) > 0:
		return "No cable is named, since what is wrong does not follow the traced paths."
	case s.routesDoubt != "" || s.a.RoutesDoubt != "":
		return "To name the cable, save ibnetdiscover's and dump_fts's output right after a run, " +
			"on a service level without adaptive routing and outside the subnet manager's hbf_sl_mask."
	}
	return "With ibnetdiscover's output as --topology and dump_fts's as --routes the cable is named."
}

func (s *sweepChecker) switchSubject(p model.Part, partial bool) *subject {
	var words, id string
	var names []string
	if p.Kind == model.Tier {
		words, names, id = s.groupWords(p.A)
	} else {
		id = s.a.Layout.Map.Switches[p.A].Name
		words, names = id, []string{id}
	}
	if partial || len(names) == 0 {
		x := s.pathsSubject()
		x.words += " across " + words
		for _, name := range names {
			x.alternatives = append(x.alternatives, "the switch "+name+", or one of its cables")
		}
		return x
	}
	x := &subject{id: "switch:" + id, kind: KindSwitch, switches: names,
		words: "the switch " + names[0], others: "other links",
		remedy:       "Check the switch's log, temperature, firmware and port counters; restart or replace it.",
		alternatives: []string{"the same fault on every link below it"}}
	if len(names) > 1 {
		x.words = "the switches " + list(names)
	}
	for g, group := range s.a.Layout.Groups {
		isTier := p.Kind == model.Tier && int32(g) == p.A
		isOnlySwitch := p.Kind == model.Switch && slices.Equal(group.Switches, []int{int(p.A)})
		if isTier || isOnlySwitch {
			x.alternatives[0] = "the same fault on each of " + fold(s.hostNames(group.Ends))
		}
	}
	return x
}

// pathsSubject stands for paths that have nothing known in common. It names no part.
func (s *sweepChecker) pathsSubject() *subject {
	return &subject{id: "pair:many", kind: KindPair, words: "some paths", others: "others", ranks: []int{},
		remedy: "Look at the cables between the switches, not at the hosts. " + s.howToNameCables()}
}

func (s *sweepChecker) hostsOf(ends []int32) []int32 {
	hosts := make([]int32, len(ends))
	for i, end := range ends {
		hosts[i] = s.a.Ends[end].Host
	}
	return sortedSet(hosts)
}

func (s *sweepChecker) hostNames(ends []int32) []string { return s.namesOf(s.hostsOf(ends)) }

func (s *sweepChecker) ranksOf(ends []int32) []int {
	var ranks []int
	for _, end := range ends {
		ranks = append(ranks, s.a.Ends[end].Ranks...)
	}
	return ranks
}

// oneOfSeveral says whether the end's host has used other adapters too.
func (s *sweepChecker) oneOfSeveral(end int32) bool {
	e := &s.a.Ends[end]
	return e.Device.Name != "" && model.OnNetwork(s.sweep) &&
		(s.sweep.Rail != "" || len(e.Ranks) < len(s.Hosts[e.Host].Ranks))
}

func (s *sweepChecker) endName(end int32) string {
	e := &s.a.Ends[end]
	if s.oneOfSeveral(end) {
		return e.Device.Name + " of " + s.Hosts[e.Host].Name
	}
	return s.Hosts[e.Host].Name
}

// pairNames words the first few pairs of ranks by their hosts.
func (s *sweepChecker) pairNames(pairs [][2]int) string {
	var names []string
	for _, ranks := range pairs {
		hosts := []string{s.Hosts[s.HostOf[ranks[0]]].Name, s.Hosts[s.HostOf[ranks[1]]].Name}
		name := strings.Join(sortedSet(hosts), " with ")
		if !slices.Contains(names, name) && len(names) < maxListed {
			names = append(names, name)
		}
	}
	return list(names)
}

// cite returns what else is known of a culprit: counters, load, nominal rates and where it is plugged in.
func (s *sweepChecker) cite(c *model.Culprit) []string {
	var sentences []string
	switch {
	case c.Kind == model.Cable && s.a.Cables[c.A].Speed != "":
		sentences = append(sentences, "ibnetdiscover gives its link as "+s.a.Cables[c.A].Speed+".")
	case c.Kind == model.Pair || c.IsEndpoint() && c.Kind != model.Rail:
		ends := s.a.EndsOf(c.Part)
		for _, host := range s.hostsOf(ends) {
			sentences = append(sentences, s.citeHost(host)...)
		}
		for _, end := range ends {
			sentences = append(sentences, s.citePort(end)...)
		}
	case c.Share < 1 || c.Kind == model.Fabric:
		sentences = append(sentences, "Among them: "+s.pairNames(examples(c.Connections))+".")
	}
	return sentences
}

func (s *sweepChecker) citePort(end int32) []string {
	var sentences []string
	if s.isUnderRate(end) {
		port := s.ports[end]
		sentences = append(sentences, fmt.Sprintf("The port of %s runs at %s; the fastest run at %s.",
			s.endName(end), strings.TrimSpace(port.link+" "+s.bandwidth(port.rate)), s.bandwidth(s.topPort.rate)))
	}
	layout := s.a.Layout
	if layout.Map != nil && layout.Map.Cabled && layout.Exact && layout.Adapter[end] >= 0 {
		adapter := &layout.Map.Adapters[layout.Adapter[end]]
		sentences = append(sentences, s.endName(end)+" is plugged into "+
			layout.Map.Port(adapter.Switch, adapter.SwitchPort)+".")
		e := &s.a.Ends[end]
		s.citedPlugs = append(s.citedPlugs, plugOf(layout.Map, s.Hosts[e.Host].Name, e.Device.Name, adapter))
	}
	return sentences
}
