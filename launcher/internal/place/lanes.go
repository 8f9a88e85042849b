package place

import (
	"fmt"
	"slices"

	"linktest/cgo"
	"linktest/internal/facts/machine"
	"linktest/launcher/internal/profile"
	"linktest/results"
)

// Lane is one transport, or under --rails one adapter of it. Every rank has one endpoint in it.
type Lane struct {
	cgo.Transport
	Rail string

	// These are by rank.
	Devices  []*cgo.Device // nil where Problems says why
	Problems []string
	Cores    []Core
	GPUs     []int // among those that the rank sees

	ports []*results.Port // that the rank's data go through, or most likely do; nil if there is none
	mode  *mode
}

// Surveyed returns the modes that the ranks must be asked about.
func Surveyed(modes []string) []string {
	if !slices.Contains(modes, profile.Auto) {
		return modes
	}
	var names []string
	for _, t := range cgo.Transports() {
		if t.Devices != nil || t.Name == "tcp" || slices.Contains(modes, t.Name) {
			names = append(names, t.Name)
		}
	}
	return names
}

// placer holds what every choice depends on.
type placer struct {
	*profile.Profile
	ranks    []Rank
	networks []Network
	hosts    [][]int // the ranks of each
	notes    []string
}

// Lanes turns the modes into lanes, and gives each rank its adapter, core and GPU in each. The ranks' inventories
// answer Surveyed(p.Modes). It returns notes for the user, and marks the untested ports in the hosts' descriptions.
func Lanes(ranks []Rank, networks []Network, p *profile.Profile) (lanes []Lane, notes []string, err error) {
	pl := &placer{Profile: p, ranks: ranks, networks: networks}
	hostIndex := map[*results.Host]int{}
	for i, r := range ranks {
		if _, known := hostIndex[r.Described]; !known {
			hostIndex[r.Described] = len(pl.hosts)
			pl.hosts = append(pl.hosts, nil)
		}
		pl.hosts[hostIndex[r.Described]] = append(pl.hosts[hostIndex[r.Described]], i)
	}
	if err := pl.checkNames(); err != nil {
		return nil, nil, err
	}
	for _, name := range p.Modes {
		if name != profile.Auto {
			lanes = append(lanes, pl.lanesOf(pl.mode(name))...)
			continue
		}
		if best := pl.auto(); !slices.Contains(p.Modes, best.Name) {
			lanes = append(lanes, pl.lanesOf(best)...)
		}
	}
	var chosen []string
	for _, l := range lanes {
		chosen = append(chosen, l.Name)
	}
	if err := p.CheckModes(chosen); err != nil {
		return nil, nil, err
	}
	for i := range lanes {
		if err := pl.chooseGPUs(&lanes[i]); err != nil {
			return nil, nil, err
		}
	}
	pl.chooseCores(lanes)
	pl.markUntested(lanes)
	return lanes, pl.notes, nil
}

// checkNames catches a misspelt adapter, which would otherwise change nothing.
func (pl *placer) checkNames() error {
	exists := func(name string) bool {
		return slices.ContainsFunc(pl.hosts, func(ranks []int) bool {
			return slices.ContainsFunc(pl.ranks[ranks[0]].Described.Ports, func(port results.Port) bool {
				return machine.Named([]string{name}, port.Name)
			})
		})
	}
	for _, name := range pl.Excluded {
		if !exists(name) {
			pl.note("--exclude-device %s: no host has it; 'linktest inventory' lists the ports", name)
		}
	}
	for _, pair := range pl.GPUMap {
		if !exists(pair.Adapter) {
			return fmt.Errorf("--gpu-map: no host has the adapter %s; 'linktest inventory' lists the ports",
				pair.Adapter)
		}
		seen := slices.ContainsFunc(pl.ranks, func(r Rank) bool {
			return len(r.GPUs) == 0 || gpuNumber(&r, pair.GPU) >= 0
		})
		if !seen {
			return unseenGPU(&pl.ranks[0], pair.Adapter, pair.GPU)
		}
	}
	return nil
}

func (pl *placer) note(format string, args ...any) {
	pl.notes = append(pl.notes, fmt.Sprintf(format, args...))
}

func (pl *placer) newLane(m *mode, rail string) Lane {
	n := len(pl.ranks)
	return Lane{Transport: m.Transport, Rail: rail, mode: m,
		Devices: make([]*cgo.Device, n), Problems: make([]string, n), GPUs: make([]int, n),
		ports: make([]*results.Port, n)}
}

func (pl *placer) lanesOf(m *mode) []Lane {
	if pl.Rails && profile.HasAdapters(m.Transport) {
		if rails := pl.railLanes(m); len(rails) > 0 {
			return rails
		}
	}
	if len(pl.Excluded) > 0 && m.offers[0].libraryChooses {
		pl.note("in mode %s the library chooses the adapter, and --exclude-device does not bind it; "+
			"name the others with --device", m.Name)
	}
	lane := pl.newLane(m, "")
	for host, ranks := range pl.hosts {
		likely := pl.shareOut(ranks, m.offers[host].keptPorts())
		for local, rank := range ranks {
			pl.seat(&lane, host, rank, local, likely[local])
		}
	}
	return []Lane{lane}
}

// seat gives a rank its device in a lane that is no rail. Port is the rank's share of its host's, if there are any.
func (pl *placer) seat(l *Lane, host, rank, local int, port *results.Port) {
	r, network := &pl.ranks[rank], pl.networks[rank]
	surveyed := r.Modes[l.mode.index]
	devices := l.mode.usable(host, surveyed.Devices, pl.Excluded)
	switch {
	case surveyed.Problem != "":
		l.Problems[rank] = surveyed.Problem
	case l.Name == "tcp" && network.Problem != "":
		l.Problems[rank] = network.Problem
	case l.Name == "tcp":
		l.Devices[rank] = &cgo.Device{Name: network.Name, Address: network.Prefix.Addr().String(), Rate: network.Rate,
			NUMA: network.NUMA}
		l.ports[rank] = portNamed(r.Described, network.Name)
	case len(surveyed.Devices) == 0:
		l.Devices[rank], l.ports[rank] = &cgo.Device{NUMA: results.Unknown}, port
	case len(devices) == 0:
		l.Problems[rank] = l.mode.offers[host].whyNone()
	default:
		own := slices.IndexFunc(devices, func(d *cgo.Device) bool { return port != nil && d.Name == port.Name })
		if own < 0 {
			own = local % len(devices)
		}
		l.Devices[rank], l.ports[rank] = devices[own], portNamed(r.Described, devices[own].Name)
		if l.mode.offers[host].libraryChooses {
			l.ports[rank] = port
		}
	}
	if l.ports[rank] == nil && !l.OneHost {
		l.ports[rank] = portNamed(r.Described, network.Name)
	}
}

func portIndex(h *results.Host, name string) int {
	for i := range h.Ports {
		if h.Ports[i].Name == name {
			return i
		}
	}
	return -1
}

func portNamed(h *results.Host, name string) *results.Port {
	if i := portIndex(h, name); i >= 0 {
		return &h.Ports[i]
	}
	return nil
}
