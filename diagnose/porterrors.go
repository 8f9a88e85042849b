package diagnose

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"linktest/diagnose/internal/fabric"
)

// PortErrors are the error counters of an InfiniBand subnet's ports at one moment.
type PortErrors struct{ e *fabric.PortErrors }

// ReadPortErrors reads the output of ibqueryerrors.
func ReadPortErrors(r io.Reader) (*PortErrors, error) {
	e, err := fabric.ReadPortErrors(r)
	if err != nil {
		return nil, err
	}
	return &PortErrors{e}, nil
}

// cableErrors is what the counters at both ends of a cable show, under names such as "leaf1:5/PortRcvErrors".
type cableErrors struct {
	rises     rises
	saturated []string
	unsure    bool // the errors may be older than the run
	fell      bool
}

// portChecker goes through the cables of the topology.
type portChecker struct {
	*checker
	before, after *fabric.PortErrors
	leaves        []int         // the switches of the run's ports
	distances     map[int][]int // from a switch to each of leaves, in cables
	found         []item
	reset         []string // cables whose counters fell
}

// portErrors words the cables whose ports counted errors between two outputs of ibqueryerrors.
func (c *checker) portErrors(before, after *PortErrors) []item {
	if after == nil {
		return nil
	}
	p := portChecker{checker: c, before: before.e, after: after.e, distances: map[int][]int{}}
	p.checkHostCables()
	for from, s := range c.topology.Switches {
		for _, link := range s.Links {
			if from < link.Peer {
				p.checkSwitchCable(from, link)
			}
		}
	}
	if len(p.reset) > 0 {
		it := runItem("input:errors", KindConfig, unclosed,
			"Error counters fell between the two outputs of ibqueryerrors, on "+list(p.reset),
			"See that the files are not swapped, and that nothing clears the counters between them.")
		it.doubt = "so they show nothing"
		p.found = append(p.found, it)
	}
	return p.found
}

// read returns the errors of the ports with these names.
func (p *portChecker) read(ends map[string]fabric.PortID) cableErrors {
	e := cableErrors{rises: rises{}}
	for name, port := range ends {
		change := p.after.Since(p.before, port)
		for counter, rise := range change.Rises {
			e.rises[name+"/"+counter] = rise
		}
		for _, counter := range change.Saturated {
			e.saturated = append(e.saturated, name+"/"+counter)
		}
		e.unsure, e.fell = e.unsure || change.Unsure, e.fell || change.Fell
	}
	slices.Sort(e.saturated)
	return e
}

// asItem words the errors of a cable. Its summary is empty if there is nothing to say.
func (p *portChecker) asItem(cable string, e cableErrors) item {
	seconds := 0.0
	if !p.Run.Started.IsZero() {
		seconds = max(p.Run.Written.Sub(p.Run.Started).Seconds(), 0)
	}
	it := e.rises.asItem(seconds)
	switch {
	case len(e.saturated) > 0 && it.Cause == "":
		it = saturated(cable, e.saturated)
	case it.Summary != "":
		it.Summary = cable + " " + it.Summary
	}
	if len(e.rises) > 0 {
		it.cite("Counters rose between the two outputs of ibqueryerrors: " + e.rises.String() + ".")
	}
	if e.unsure && it.doubt == "" {
		it.doubt = "perhaps before the run"
		it.cite("The first output missed some nodes, so these errors may be old.")
	}
	return it
}

// keep notes the item on a cable that the run used.
func (p *portChecker) keep(it item, cable string, e cableErrors) {
	if e.fell {
		p.reset = append(p.reset, cable)
	}
	if it.Summary != "" {
		p.found = append(p.found, it)
	}
}

func (p *portChecker) checkHostCables() {
	m := p.topology
	adapters := map[string][]int{}
	for i, a := range m.Adapters {
		adapters[fabric.ShortName(a.Host)] = append(adapters[fabric.ShortName(a.Host)], i)
	}
	for i, host := range p.Hosts {
		own := adapters[fabric.ShortName(host.Node)]
		if host.Node == "" || own == nil {
			own = adapters[fabric.ShortName(host.Name)]
		}
		used := p.usedPorts(int32(i))
		isUsed := func(a int) bool { return used.has(adapterName(&m.Adapters[a])) }
		certain := len(own) == 1
		if slices.ContainsFunc(own, isUsed) {
			own, certain = slices.DeleteFunc(slices.Clone(own), func(a int) bool { return !isUsed(a) }), true
		}
		for _, a := range own {
			p.leaves = append(p.leaves, m.Adapters[a].Switch)
			p.checkHostCable(int32(i), &m.Adapters[a], certain)
		}
	}
	slices.Sort(p.leaves)
	p.leaves = slices.Compact(p.leaves)
}

func adapterName(a *fabric.Adapter) string { return fmt.Sprintf("%s:%d", a.Device, a.Port) }

// checkHostCable is told whether the run certainly used the adapter.
func (p *portChecker) checkHostCable(host int32, a *fabric.Adapter, certain bool) {
	name, switchPort := p.Hosts[host].Name, p.topology.Port(a.Switch, a.SwitchPort)
	e := p.read(map[string]fabric.PortID{
		adapterName(a): {GUID: a.GUID, Port: a.Port},
		switchPort:     {GUID: p.topology.Switches[a.Switch].GUID, Port: a.SwitchPort},
	})
	it := p.asItem(name+": the cable to "+switchPort, e)
	it.ID, it.Ports = "host:"+name, []string{switchPort}
	if !certain {
		it.doubt = mayBeUnused
	}
	p.name(&it, host)
	p.keep(it, switchPort, e)
}

func (p *portChecker) checkSwitchCable(from int, link fabric.Link) {
	m := p.topology
	cable := m.Cable(from, link)
	ends, ports := cable.Switches, cable.Ports
	e := p.read(map[string]fabric.PortID{
		ports[0]: {GUID: m.Switches[from].GUID, Port: link.Port},
		ports[1]: {GUID: m.Switches[link.Peer].GUID, Port: link.PeerPort},
	})
	if !e.fell && p.asItem("", e).Summary == "" {
		return
	}
	if ports[1] < ports[0] {
		slices.Reverse(ports[:])
		slices.Reverse(ends[:])
	}
	f := p.asItem("The cable between "+ports[0]+" and "+ports[1], e)
	f.ID, f.Kind, f.Ports = "cable:"+strings.Join(ports[:], ","), KindCable, ports[:]
	f.Switches = []string{m.Switches[ends[0]].Name, m.Switches[ends[1]].Name}
	switch {
	case p.between(ends):
		p.keep(f, ports[0], e)
		// It is evidence on a slow uplink of the lower switch too.
		if uplink := p.uplinkWith(ends); uplink != nil && f.isFault() {
			f.ID = uplink.ID
			p.found = append(p.found, f)
		}
	case f.Cause != "" && len(e.saturated) == 0:
		f.closed, f.Summary = remark, f.Summary+", but lies outside this run's paths"
		p.found = append(p.found, f)
	}
}

// uplinkWith returns the fault of an uplink that has the cable between two switches, if there is one.
func (p *portChecker) uplinkWith(ends [2]int) *item {
	for _, it := range p.items {
		for side, end := range ends {
			isLower := slices.Min(p.toLeaves(end)) <= slices.Min(p.toLeaves(ends[1-side]))
			if it.Kind == KindUplink && isLower && slices.Contains(it.Switches, p.topology.Switches[end].Name) &&
				gravity(it) >= gravity(&item{}) {
				return it
			}
		}
	}
	return nil
}

// between says whether a cable lies between hosts of the run: some are nearer to one end, and some to the other.
func (p *portChecker) between(ends [2]int) bool {
	first, second := p.toLeaves(ends[0]), p.toLeaves(ends[1])
	var nearFirst, nearSecond bool
	for i := range p.leaves {
		nearFirst, nearSecond = nearFirst || first[i] < second[i], nearSecond || second[i] < first[i]
	}
	return nearFirst && nearSecond
}

// toLeaves returns the distances from a switch to the run's leaves.
func (p *portChecker) toLeaves(from int) []int {
	if known, ok := p.distances[from]; ok {
		return known
	}
	distance := p.topology.Distances(from)
	for _, leaf := range p.leaves {
		p.distances[from] = append(p.distances[from], distance[leaf])
	}
	return p.distances[from]
}
