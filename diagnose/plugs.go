package diagnose

import (
	"fmt"
	"slices"

	"linktest/diagnose/internal/fabric"
)

// Plug is a switch port that a ticket should name: that of an accused host's port, or an end of an accused cable.
type Plug struct {
	Host, Port string // empty for the end of a cable between switches
	Switch     string
	SwitchPort int    // 0 if the topology has no ports
	SwitchGUID uint64 // 0 if it has no GUIDs
	Speed      string // of the cable as the switch sees it, such as "4xNDR"
}

func plugOf(m *fabric.Map, host, port string, a *fabric.Adapter) Plug {
	s := &m.Switches[a.Switch]
	return Plug{host, port, s.Name, a.SwitchPort, s.GUID, a.Speed}
}

// plugs looks up the culprits of all faults and warnings in the topology.
func (c *checker) plugs(findings []Finding) (plugs []Plug) {
	if c.topology == nil {
		return nil
	}
	accused, ports := map[string]bool{}, map[string]bool{}
	for _, f := range findings {
		if f.Severity == Note {
			continue
		}
		for _, host := range f.Hosts {
			accused[host] = true
		}
		for _, port := range f.Ports {
			ports[port] = true
		}
	}
	if len(accused) == 0 && len(ports) == 0 {
		return nil
	}
	byGUID, byHost := map[string]fabric.Adapter{}, map[string][]fabric.Adapter{}
	for _, a := range c.topology.Adapters {
		byGUID[fmt.Sprintf("0x%016x", a.GUID)] = a
		byHost[fabric.ShortName(a.Host)] = append(byHost[fabric.ShortName(a.Host)], a)
	}
	nodes := map[string]string{}
	for i := range c.Hosts {
		if accused[c.Hosts[i].Name] {
			nodes[c.Hosts[i].Name] = c.Hosts[i].Node
		}
	}
	for _, host := range c.describedHosts() {
		if !accused[host.Name] {
			continue
		}
		for i, port := range host.Ports {
			if a, found := byGUID[host.Details[i].GUID]; found && port.Adapter() {
				plugs = append(plugs, plugOf(c.topology, host.Name, port.Name, &a))
			}
		}
		// Slurm's topology knows a host's switch, but not which port leads there.
		listed := slices.Concat(byHost[fabric.ShortName(host.Name)], byHost[nodes[host.Name]])
		if !c.topology.Cabled && !c.topology.Racks && len(listed) > 0 {
			plugs = append(plugs, plugOf(c.topology, host.Name, "", &listed[0]))
		}
	}
	for _, cited := range c.citedPlugs {
		same := func(p Plug) bool { return p.Switch == cited.Switch && p.SwitchPort == cited.SwitchPort }
		if accused[cited.Host] && !slices.ContainsFunc(plugs, same) {
			plugs = append(plugs, cited)
		}
	}
	for _, s := range c.topology.Switches {
		for _, link := range s.Links {
			if ports[fmt.Sprint(s.Name, ":", link.Port)] {
				plugs = append(plugs,
					Plug{Switch: s.Name, SwitchPort: link.Port, SwitchGUID: s.GUID, Speed: link.Speed})
			}
		}
	}
	return plugs
}
