package model

import (
	"cmp"
	"net/netip"

	"linktest/diagnose/internal/fabric"
	"linktest/internal/facts/hosts"
	"linktest/results"
)

// Site is the hosts of a run.
type Site struct {
	Run    *results.Run
	Hosts  []Host  // in order of their first rank
	HostOf []int32 // by rank
	Sample int     // replaces maxCells, unless it is 0
}

// Host is a machine with its ranks.
type Host struct {
	Name, Node string
	Ranks      []int
}

// NewSite groups the ranks of a run by host.
func NewSite(run *results.Run) *Site {
	set := hosts.Group(hosts.Names(run.Ranks))
	s := &Site{Run: run, HostOf: set.Of, Hosts: make([]Host, 0, len(set.Names))}
	for h, name := range set.Names {
		host := Host{Name: name, Ranks: set.Ranks[h]}
		for _, rank := range host.Ranks {
			host.Node = cmp.Or(host.Node, run.Ranks[rank].Node)
		}
		s.Hosts = append(s.Hosts, host)
	}
	return s
}

// End is one adapter of a host, with the ranks that used it in a sweep.
type End struct {
	Host   int32
	Device results.Device
	Ranks  []int

	Generation Generation
	UnderRate  bool         // its nominal rate is lower than its generation accounts for
	Limit      float64      // the most seconds that a message may take; 0 for any
	Subnet     netip.Prefix // of its address; not valid if unknown
}

// Ends splits the hosts by the devices of a sweep.
func (s *Site) Ends(sweep *results.Sweep) []End {
	ends := make([]End, 0, len(s.Hosts))
	for h, host := range s.Hosts {
		first := len(ends)
		for _, rank := range host.Ranks {
			var device results.Device
			if rank < len(sweep.Devices) {
				device = sweep.Devices[rank]
			}
			device.Name = cmp.Or(device.Name, sweep.Rail)
			e := first
			for e < len(ends) && ends[e].Device.Name != device.Name {
				e++
			}
			if e == len(ends) {
				ends = append(ends, End{Host: int32(h), Device: device})
			}
			ends[e].Ranks = append(ends[e].Ranks, rank)
		}
	}
	return ends
}

// Place finds ends in a map.
func (s *Site) Place(m *fabric.Map, ends []End) *fabric.Layout {
	guids := map[[2]string]string{} // by host and port
	for _, host := range s.Run.Hosts {
		for i := 0; host.Hardware != nil && i < min(len(host.Ports), len(host.Details)); i++ {
			guids[[2]string{host.Name, host.Ports[i].Name}] = host.Details[i].GUID
		}
	}
	named := make([]fabric.End, len(ends))
	for i, e := range ends {
		host := &s.Hosts[e.Host]
		named[i] = fabric.End{Node: host.Node, Host: host.Name, Device: e.Device.Name, Address: e.Device.Address,
			GUID: guids[[2]string{host.Name, e.Device.Name}]}
	}
	return m.Place(named)
}
