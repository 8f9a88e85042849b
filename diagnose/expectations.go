package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"linktest/diagnose/internal/fabric"
	"linktest/diagnose/internal/model"
)

const (
	// Ports at a lower rate are an older generation if so many hosts have them, and they are no more than
	// two doublings behind. Fewer are faulty ports, and a link that fails to train falls further back.
	generationHosts  = 3
	generationFactor = 4

	// Prefixes of the names of generations, by where they are known from.
	declaredAs = "class "
	ratedAs    = "ports at "
	asBefore   = "baseline "
)

// nominalPort is what a port says of itself.
type nominalPort struct {
	rate float64 // bytes per second, or 0
	link string  // such as "4X HDR"
}

// setGenerations says which ends may be slower than the fastest, by the best knowledge
// there is: what the site declared, then the ports' nominal rates, then the baseline.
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
		end, port := &ends[e], s.ports[e]
		class, declared := classes[s.Hosts[end.Host].Name]
		older := s.isUnderRate(int32(e)) && len(hostsAt[port.rate]) >= generationHosts &&
			port.rate*generationFactor >= s.topRate
		slowdown := s.slowdownBefore(end)
		switch {
		case declared:
			end.Generation = class
		case older:
			end.Generation = model.Generation{Name: ratedAs + s.bandwidth(port.rate), Factor: s.topRate / port.rate}
		case slowdown > 1+s.limits.Threshold/2:
			end.Generation = model.Generation{Name: fmt.Sprint(asBefore, e), Factor: slowdown}
		default:
			end.UnderRate = s.isUnderRate(int32(e))
		}
	}
}

// readPorts takes each end's rate from the run, or else from ibnetdiscover.
func (s *sweepChecker) readPorts(ends []model.End) {
	var layout *fabric.Layout
	if s.cabled() {
		layout = s.Place(s.topology, ends)
	}
	for e := range ends {
		port := nominalPort{ends[e].Device.Rate, ends[e].Device.Link}
		if !(port.rate > 0) && layout != nil && layout.Exact && layout.Adapter[e] >= 0 {
			adapter := &s.topology.Adapters[layout.Adapter[e]]
			port = nominalPort{adapter.Rate, adapter.Speed}
		}
		if !(port.rate > 0) {
			port = nominalPort{}
		}
		s.ports, s.topRate = append(s.ports, port), max(s.topRate, port.rate)
	}
}

func (s *sweepChecker) isUnderRate(end int32) bool {
	rate := s.ports[end].rate
	return rate > 0 && rate*(1+s.limits.Threshold) < s.topRate
}

// declaredGenerations returns the generation of each host that is in a class.
func (c *checker) declaredGenerations() map[string]model.Generation {
	// Hosts in no class may be faster than any.
	fastest, classed := 0.0, 0
	for _, class := range c.declared.Classes {
		fastest, classed = max(fastest, class.Bandwidth), classed+len(class.Hosts)
	}
	if classed < len(c.Hosts) {
		fastest *= generationFactor
	}
	generations := map[string]model.Generation{}
	for _, class := range c.declared.Classes {
		g := model.Generation{Name: declaredAs + class.Name}
		if class.Bandwidth < fastest {
			// The fastest class may do better than was declared; checkClasses holds each to its own figure.
			g.Factor = generationFactor * fastest / class.Bandwidth
		}
		for _, host := range class.Hosts {
			generations[host] = g
		}
	}
	return generations
}

// reportGenerations cites why hosts that are slower than others are not at fault, and
// words the ports whose lower rate neither that nor a fault accounts for.
func (s *sweepChecker) reportGenerations() {
	members := map[string][]int32{}
	for e, standing := range s.a.Between.Standing {
		end, name := int32(e), s.a.Ends[e].Generation.Name
		switch {
		case strings.HasPrefix(name, asBefore) && standing.Expected > s.a.Between.FastestTime()*(1+s.limits.Threshold):
			members[asBefore] = append(members[asBefore], end)
		case strings.HasPrefix(name, ratedAs):
			members[name] = append(members[name], end)
		case s.a.Ends[e].UnderRate && standing.Sound:
			s.reportPortRate(end, standing)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		hosts := s.hostNames(members[name])
		f := Finding{ID: "fabric:" + strings.TrimSpace(name), Kind: KindFabric, Severity: Note, Sweep: s.a.Sweep,
			Summary: fmt.Sprintf("%s have %s and others at %s, so each is held to its own kind", fold(hosts), name,
				s.bandwidth(s.topRate)),
			Remedy: "If they are of an older generation, declare them as a class in the profile. If not, " +
				"check their ports."}
		if name == asBefore {
			f.Summary = "Slower than other nodes, but just as slow in the baseline: " + fold(hosts)
		}
		if len(hosts) < generationHosts {
			f.Kind, f.Severity = KindConfig, Warning
			s.name(&f, s.hostsOf(members[name])...)
		}
		s.add(f)
	}
}

// reportPortRate words a port with a lower rate, on which the times alone would not have put the blame.
func (s *sweepChecker) reportPortRate(end int32, standing model.Standing) {
	x := s.subject(model.Part{Kind: model.Port, A: end}, false)
	f := Finding{ID: x.id, Kind: x.kind, Severity: Warning, Cause: CauseRate, Sweep: s.a.Sweep, Adapters: x.adapters,
		Summary:  "The port of " + x.words + " has a lower rate than others, though this test does not feel it",
		Evidence: s.citePort(end), Remedy: "Check the port's cable and settings, and test with large messages."}
	if standing.Slowdown > 1+s.limits.Threshold && s.sweep.MessageBytes >= model.BulkBytes {
		f.Severity, f.Remedy = Fault, x.remedy
		f.Summary = x.words + ": " + s.against(s.sweep.MessageBytes, standing.Mean, standing.Expected, x.others)
		f.setTimes(standing.Mean, standing.Expected)
	}
	s.name(&f, x.hosts...)
	s.add(f)
}

// reportCableSpeeds names each cable that came up slower than its neighbours: those that
// join either of its switches to the same level, or to a switch with the same cables.
func (s *sweepChecker) reportCableSpeeds() {
	for _, slow := range s.a.Layout.UnderRate(1 + s.limits.Threshold) {
		s.reportCableSpeed(s.cableSubject(slow.Cable), slow.Link, slow.Neighbour)
	}
}

func (s *sweepChecker) reportCableSpeed(x *subject, link, neighbour fabric.Link) {
	summary := fmt.Sprintf("%s came up at %s (%s), its neighbours at %s (%s)", x.title(),
		link.Speed, s.bandwidth(link.Rate), neighbour.Speed, s.bandwidth(neighbour.Rate))
	if f := s.finding(x.id); f != nil && f.Severity == Fault {
		if !slices.Contains(f.Evidence, summary+".") && f.Summary != summary {
			f.Evidence = append(f.Evidence, summary+".")
		}
		return
	}
	s.add(Finding{ID: x.id, Kind: KindCable, Severity: Fault, Cause: CauseRate, Sweep: s.a.Sweep, Summary: summary,
		Ports: x.ports, Switches: x.switches, Remedy: x.remedy, Slowdown: figure(neighbour.Rate / link.Rate),
		Evidence: []string{"That is how ibnetdiscover gives their links."}})
}
