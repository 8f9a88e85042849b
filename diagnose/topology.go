package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"linktest/diagnose/internal/model"
)

// groupNames returns the switches at the top of a group, or a name for an inferred one.
func (s *sweepChecker) groupNames(group int) []string {
	layout := s.a.Layout
	if len(layout.Groups[group].Switches) == 0 {
		return []string{fmt.Sprintf("group%d", group+1)}
	}
	var names []string
	for _, i := range layout.Groups[group].Switches {
		names = append(names, layout.Map.Switches[i].Name)
	}
	return names
}

// withSwitches adds the sweep's switches to those of others. Sweeps on other rails have their own.
func (s *sweepChecker) withSwitches(all []Switch) []Switch {
	layout := s.a.Layout
	if len(all) > 0 && (layout.Map == nil || all[0].Inferred) {
		return all
	}
	drawn := map[string]bool{}
	for _, sw := range all {
		drawn[sw.Name] = true
	}
	for g, group := range layout.Groups {
		for i, name := range s.groupNames(g) {
			sw := Switch{Name: name, Level: group.Level, Inferred: len(group.Switches) == 0}
			if group.Level == 0 {
				sw.Hosts = s.hostNames(group.Ends)
			}
			if sw.Inferred && group.Parent >= 0 {
				sw.Parents = s.groupNames(group.Parent)
			} else if !sw.Inferred {
				sw.Parents = layout.Parents(group.Switches[i])
			}
			if !drawn[name] {
				all = append(all, sw)
			}
		}
	}
	return all
}

// setSubnets gives the ends their subnets, if the sweep's flows were traced or cannot be.
func (s *sweepChecker) setSubnets(ends []model.End) {
	// Several ends of one host may have subnets of their own without any router.
	neverTraced := (s.adaptive || s.sweep.Streams > 1) && len(ends) == len(s.Hosts)
	if len(s.sweep.Paths) == 0 && !neverTraced {
		return
	}
	for e := range ends {
		ends[e].Subnet = s.prefix(ends[e].Ranks[0]).Masked()
	}
}

// prefix returns the address that a rank used, with its mask. It is not valid if either is unknown.
func (s *sweepChecker) prefix(rank int) netip.Prefix {
	host := s.described(s.Hosts[s.HostOf[rank]].Name)
	if host == nil || rank >= len(s.sweep.Devices) {
		return netip.Prefix{}
	}
	for _, detail := range host.Details {
		for _, prefix := range detail.Addresses {
			if prefix.Addr().String() == s.sweep.Devices[rank].Address {
				return prefix
			}
		}
	}
	return netip.Prefix{}
}

// inRack names the Slurm block that holds all of some ends, if there is one.
func (s *sweepChecker) inRack(ends []int32) string {
	if s.topology == nil || !s.topology.Racks {
		return ""
	}
	racks := s.Place(s.topology, s.a.Ends)
	if slices.ContainsFunc(ends, func(end int32) bool { return !racks.SameLeaf(end, ends[0]) }) {
		return ""
	}
	return " in the rack " + s.topology.Switches[racks.Groups[racks.Leaf(ends[0])].Switches[0]].Name
}

// doubtedUplinks returns an item for each uplink that no retest accuses, and whose cables are not all cleared.
func (s *sweepChecker) doubtedUplinks() (items []item) {
	doubt := func(uplinks []model.Part, summary, doubt, remedy string) {
		for _, part := range uplinks {
			x := s.subject(part, false)
			it := s.newItem(x.id, x.kind, x.title()+summary, remedy)
			it.Switches, it.doubt = x.switches, doubt
			items = append(items, it)
		}
	}
	doubt(s.a.Between.Narrow(), " is slower under load than the others", "as a slow cable would make it",
		"Check the rates of the ports that lead up from the switch. If it is built so, declare --oversubscription.")
	doubt(s.a.Between.Unsampled(), " had slow or lossy flows", "and too few paths were retested to rule a bad cable out",
		retestRemedy)
	return items
}
