package diagnose

import (
	"fmt"
	"net/netip"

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

// setSubnets gives the ends their subnets, if the sweep's flows were routed.
func (s *sweepChecker) setSubnets(ends []model.End) {
	if len(s.sweep.Paths) == 0 {
		return
	}
	subnets := map[string]netip.Prefix{}
	for _, host := range s.Run.Hosts {
		for _, detail := range host.Details {
			for _, prefix := range detail.Addresses {
				subnets[prefix.Addr().String()] = prefix.Masked()
			}
		}
	}
	for e := range ends {
		ends[e].Subnet = subnets[ends[e].Device.Address]
	}
}
