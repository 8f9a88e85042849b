package place

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"linktest/cgo"
	"linktest/internal/base/hostlist"
	"linktest/internal/facts/machine"
	"linktest/launcher/internal/profile"
	"linktest/results"
)

// mode is a transport, with the ports that it is to use on each host.
type mode struct {
	cgo.Transport
	index  int      // in the ranks' inventories
	offers []*offer // by host
}

func (pl *placer) mode(name string) *mode {
	transport, _ := cgo.Find(name)
	m := &mode{Transport: transport, index: slices.Index(Surveyed(pl.Modes), name)}
	for _, ranks := range pl.hosts {
		o := &offer{Host: pl.ranks[ranks[0]].Described, iface: pl.networks[ranks[0]].Name,
			libraryChooses: m.World != nil}
		offered := map[string]bool{}
		for _, rank := range ranks {
			for _, device := range pl.ranks[rank].Modes[m.index].Devices {
				offered[device.Name] = true
			}
		}
		o.libraryChooses = o.libraryChooses || offered[""]
		for i, port := range o.Ports {
			if port.Adapter() && port.Up && (offered[port.Name] || o.libraryChooses) {
				o.kept = append(o.kept, i)
			}
		}
		m.offers = append(m.offers, o)
	}
	narrow(m.offers, pl.Profile)
	return m
}

// usable returns those of a rank's devices that were not left out.
func (m *mode) usable(host int, devices []cgo.Device, excluded []string) (usable []*cgo.Device) {
	o := m.offers[host]
	for i := range devices {
		if o.leftOut[portIndex(o.Host, devices[i].Name)] == "" && !machine.Named(excluded, devices[i].Name) {
			usable = append(usable, &devices[i])
		}
	}
	return usable
}

// whyNone explains that a host has no port to test.
func (o *offer) whyNone() string {
	var states []string
	for _, index := range slices.Sorted(maps.Keys(o.leftOut)) {
		states = append(states, fmt.Sprintf("%s is %s", o.Ports[index].Name, o.leftOut[index]))
	}
	for _, port := range o.Ports {
		if port.Adapter() && !port.Up {
			states = append(states, fmt.Sprintf("%s is %s", port.Name, port.State))
		}
	}
	return "it has no active port on the fabric under test: " + cmp.Or(strings.Join(states, "; "), "all are excluded")
}

// auto returns the mode with the highest rate among those for which every host has a fabric adapter.
// Of equals it takes the one closest to the hardware.
func (pl *placer) auto() *mode {
	best, bestRate := pl.mode("tcp"), 0.0
	type passed struct {
		name    string
		rate    float64
		lacking []string
	}
	var passedOver []passed
	for _, name := range Surveyed(pl.Modes) {
		m := pl.mode(name)
		if !profile.HasAdapters(m.Transport) {
			continue
		}
		rate, lacking := pl.rate(m)
		switch {
		case len(lacking) > 0:
			passedOver = append(passedOver, passed{name, rate, lacking})
		case rate > bestRate && rate >= pl.interfaceRate(m):
			best, bestRate = m, rate
		}
	}
	for _, p := range passedOver {
		if p.rate > bestRate {
			pl.note("mode auto passes over %s, which %s cannot use; --mode %s would count that as a fault",
				p.name, hostlist.Fold(hostlist.Sorted(p.lacking)), p.name)
		}
	}
	return best
}

// rate returns the highest sum of rates that a host has in a mode, and the hosts that have no fabric adapter for it.
// A few whose port is merely down are not among those: they are at fault, and the others' fabric is still to be tested.
func (pl *placer) rate(m *mode) (rate float64, lacking []string) {
	var down []string
	inUse := map[string]bool{}
	for _, o := range m.offers {
		for _, port := range o.keptPorts() {
			inUse[port.Name] = true
		}
	}
	for host, ranks := range pl.hosts {
		least := math.Inf(1)
		for _, rank := range ranks {
			least = min(least, pl.rankRate(m, host, rank))
		}
		o := m.offers[host]
		switch {
		case least > 0:
			rate = max(rate, least)
		case slices.ContainsFunc(o.Ports, func(port results.Port) bool { return !port.Up && inUse[port.Name] }):
			down = append(down, o.Name)
		default:
			lacking = append(lacking, o.Name)
		}
	}
	if 2*len(down) >= len(pl.hosts) {
		lacking = append(lacking, down...)
	}
	return rate, lacking
}

func (pl *placer) rankRate(m *mode, host, rank int) (sum float64) {
	surveyed := pl.ranks[rank].Modes[m.index]
	counted := map[string]bool{}
	for _, device := range m.usable(host, surveyed.Devices, pl.Excluded) {
		shared := device.Name
		if port := portNamed(m.offers[host].Host, device.Name); port != nil {
			shared = wire(port)
		}
		if device.Fabric && surveyed.Problem == "" && !counted[shared] {
			counted[shared] = true
			sum += cmp.Or(device.Rate, machine.AssumedRate)
		}
	}
	return sum
}

// interfaceRate returns the rate that mode tcp has on every host, unless it runs over the same ports as m.
func (pl *placer) interfaceRate(m *mode) float64 {
	rate := pl.networks[0].Rate
	for host, ranks := range pl.hosts {
		network := pl.networks[ranks[0]]
		for _, port := range m.offers[host].keptPorts() {
			if slices.Contains(port.Interfaces, network.Name) {
				return 0
			}
		}
		if network.Problem == "" {
			rate = min(rate, network.Rate)
		}
	}
	return rate
}
