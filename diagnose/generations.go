package diagnose

import (
	"fmt"
	"strings"

	"linktest/diagnose/internal/fabric"
	"linktest/diagnose/internal/model"
)

const (
	// Ports at a lower rate may be an older generation if minHosts have them, and they are no more than
	// two doublings behind. Fewer are faulty ports, and a link that fails to train falls further back.
	generationFactor = 4

	splitCable = "which is a split cable or two lost lanes"

	// Prefixes of the names of generations, by where they are known from.
	declaredAs = "class "
	ratedAs    = "ports at "
)

// nominalPort is what a port says of itself.
type nominalPort struct {
	rate  float64 // bytes per second, or 0
	link  string  // such as "4X HDR"
	model string  // of its adapter, or empty

	lower lowerRate
}

// lowerRate is why a port's rate is below the fastest, as far as the run shows.
type lowerRate int

const (
	notLower     lowerRate = iota // or it is in a declared class
	trainedDown                   // it could do what its peers do
	anotherModel                  // at its own full width
	maybeOlder                    // at full width, and the adapters' models are not known
	maybeSplit                    // at half the width, which is also what a split cable gives
)

// lanes returns the width of a port's link, or 0.
func (p nominalPort) lanes() (lanes int) {
	_, _ = fmt.Sscanf(strings.ToUpper(p.link), "%dX", &lanes) // Ethernet ports state none
	return lanes
}

// setGenerations says which ends may be slower than the fastest: those that the site declared, and those whose ports
// need not have trained down.
func (s *sweepChecker) setGenerations(ends []model.End) {
	s.readPorts(ends)
	hostsAt := map[float64]map[int32]bool{}
	for e, port := range s.ports {
		if hostsAt[port.rate] == nil {
			hostsAt[port.rate] = map[int32]bool{}
		}
		hostsAt[port.rate][ends[e].Host] = true
	}
	classes := s.declaredGenerations()
	for e := range ends {
		end, port := &ends[e], &s.ports[e]
		class, isDeclared := classes[s.Hosts[end.Host].Name]
		end.Generation = class
		if isDeclared || !s.isUnderRate(int32(e)) {
			continue
		}
		port.lower = port.against(s.topPort, len(hostsAt[port.rate]))
		end.UnderRate = port.lower == trainedDown
		if !end.UnderRate {
			end.Generation = model.Generation{Name: ratedAs + s.bandwidth(port.rate),
				Factor: s.topPort.rate / port.rate}
		}
	}
}

// against says why a port, whose rate so many hosts have, may be slower than the fastest.
func (p nominalPort) against(top nominalPort, hosts int) lowerRate {
	const splitLanes, fullLanes = 2, 4
	narrow, modelsKnown := p.lanes() > 0 && p.lanes() < fullLanes, p.model != "" && top.model != ""
	switch {
	case p.lanes() == splitLanes && hosts > 1:
		return maybeSplit
	case narrow:
		return trainedDown
	case modelsKnown && p.model != top.model && p.rate*generationFactor >= top.rate:
		return anotherModel
	case !modelsKnown && hosts >= minHosts && p.rate*generationFactor >= top.rate:
		return maybeOlder
	}
	return trainedDown
}

// readPorts takes each end's rate from the run, or else from ibnetdiscover.
func (s *sweepChecker) readPorts(ends []model.End) {
	var layout *fabric.Layout
	if s.cabled() {
		layout = s.Place(s.topology, ends)
	}
	models := map[[2]string]string{} // by host and port
	for _, host := range s.Run.Hosts {
		for i := 0; host.Hardware != nil && i < len(host.Ports); i++ {
			// Cards of different rates can have the same chip.
			models[[2]string{host.Name, host.Ports[i].Name}] = host.Ports[i].Model + host.Ports[i].Board
		}
	}
	s.ports = make([]nominalPort, len(ends))
	for e, end := range ends {
		port := nominalPort{rate: end.Device.Rate, link: end.Device.Link}
		if !(port.rate > 0) && layout != nil && layout.Exact && layout.Adapter[e] >= 0 {
			adapter := &s.topology.Adapters[layout.Adapter[e]]
			port = nominalPort{rate: adapter.Rate, link: adapter.Speed}
		}
		if port.rate > 0 {
			port.model = models[[2]string{s.Hosts[end.Host].Name, end.Device.Name}]
			s.ports[e] = port
		}
		if port.rate > s.topPort.rate {
			s.topPort = port
		}
	}
}

func (s *sweepChecker) isUnderRate(end int32) bool {
	rate := s.ports[end].rate
	return rate > 0 && rate*(1+s.limits.Threshold) < s.topPort.rate
}

// declaredGenerations returns the generation of each host that is in a class.
func (s *sweepChecker) declaredGenerations() map[string]model.Generation {
	// Hosts in no class may be faster than any.
	fastest, classed := 0.0, 0
	for _, class := range s.declared.Classes {
		fastest, classed = max(fastest, class.Bandwidth), classed+len(class.Hosts)
	}
	if classed < len(s.Hosts) {
		fastest *= generationFactor
	}
	generations := map[string]model.Generation{}
	for _, class := range s.declared.Classes {
		g := model.Generation{Name: declaredAs + class.Name}
		if class.Bandwidth < fastest {
			// The fastest class may do better than was declared; each is held to its own figure as a limit.
			g.Factor = generationFactor * fastest / class.Bandwidth
			g.Wire = float64(s.sweep.MessageBytes) / (class.Bandwidth * bothWays(s.sweep)) * (1 + s.limits.Threshold)
		}
		for _, host := range class.Hosts {
			generations[host] = g
		}
	}
	return generations
}

// slowPorts returns an item for each port that trained down, and one for each set of others at a lower rate.
func (s *sweepChecker) slowPorts() (items []item) {
	members := map[nominalPort][]int32{}
	var kinds []nominalPort
	for e, port := range s.ports {
		switch {
		case port.lower == notLower || !model.OnNetwork(s.sweep):
		case port.lower == trainedDown:
			items = append(items, s.trainedDownPort(int32(e)))
		case members[port] == nil:
			kinds = append(kinds, port)
			fallthrough
		default:
			members[port] = append(members[port], int32(e))
		}
	}
	for _, port := range kinds {
		name := ratedAs + s.bandwidth(port.rate)
		it := s.newItem("fabric:"+name, KindFabric, fmt.Sprintf("%s have %s and others at %s",
			fold(s.hostNames(members[port])), name, s.bandwidth(s.topPort.rate)),
			"If they are meant to, declare them as a class in the profile. "+
				"If not, check their cables and switch ports.")
		it.doubted = s.hostsOf(members[port])
		switch port.lower {
		case maybeSplit:
			it.doubt = splitCable
		case maybeOlder:
			it.doubt = "which is an older adapter or a link that trained down"
		default:
			it.closed, it.Remedy = declared, "None is needed."
			it.Summary += "; their adapters are of another model, so each is held to its own kind"
		}
		items = append(items, it)
	}
	return items
}

func (s *sweepChecker) trainedDownPort(end int32) item {
	x := s.subject(model.Part{Kind: model.Port, A: end}, false)
	it := s.newItem(x.id, x.kind, "The port of "+x.words+" has trained to a lower rate than its peers",
		"Reseat or replace the cable, and check the speed and width that the switch port is set to.")
	it.Cause, it.Adapters, it.Evidence = CauseRate, x.adapters, s.citePort(end)
	s.name(&it, x.hosts...)
	return it
}

// slowCables names each cable that came up slower than its neighbours: those that
// join either of its switches to the same level, or to a switch with the same cables.
func (s *sweepChecker) slowCables() (items []item) {
	for _, slow := range s.a.Layout.UnderRate(1 + s.limits.Threshold) {
		x, link, neighbour := s.cableSubject(slow.Cable), slow.Link, slow.Neighbour
		it := runItem(x.id, KindCable, unclosed, fmt.Sprintf("%s came up at %s (%s), its neighbours at %s (%s)",
			x.title(), link.Speed, s.bandwidth(link.Rate), neighbour.Speed, s.bandwidth(neighbour.Rate)), x.remedy)
		it.Cause, it.Ports, it.Switches, it.Slowdown = CauseRate, x.ports, x.switches, figure(neighbour.Rate/link.Rate)
		it.cite("That is how ibnetdiscover gives their links.")
		items = append(items, it)
	}
	return items
}
