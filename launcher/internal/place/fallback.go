package place

import (
	"fmt"
	"maps"
	"slices"

	"linktest/internal/base/hostlist"
	"linktest/internal/facts/inventory"
	"linktest/results"
)

// Fallback is for a run that chose its interface itself. If that is the management network, it says
// so, and marks in the hosts' descriptions the interfaces of most hosts that might have been meant.
func Fallback(ranks []Rank, networks []Network) (notes []string) {
	hosts := oneRankOfEachHost(ranks)
	for i := range ranks {
		if networks[i].Problem == "" && networks[i].Name != managementPort(&ranks[i]).Name {
			return nil
		}
	}
	tested := slices.IndexFunc(networks, func(n Network) bool { return n.Problem == "" })
	if len(hosts) == 1 || tested < 0 {
		return nil
	}
	notes = []string{fmt.Sprintf("testing %s, the management network, for want of another that most hosts can use",
		networks[tested].Name)}
	passedOver := map[string][]*results.PortDetail{}
	names, reasons := map[string][]string{}, map[string]string{}
	for _, r := range hosts {
		for i, port := range r.Described.Ports {
			if mightBeMeant(r, &port) && r.Described.Details[i].Untested == "" {
				passedOver[port.Name] = append(passedOver[port.Name], &r.Described.Details[i])
				names[port.Name] = append(names[port.Name], r.Host)
				reasons[port.Name] = whyPassedOver(&port, &r.Described.Details[i])
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(passedOver)) {
		if 2*len(passedOver[name]) <= len(hosts) {
			continue
		}
		for _, detail := range passedOver[name] {
			detail.Untested = inventory.PassedOver + reasons[name]
		}
		notes = append(notes, fmt.Sprintf("%s on %s is not tested: %s",
			name, hostlist.Fold(hostlist.Sorted(names[name])), reasons[name]))
	}
	return notes
}

// mightBeMeant reports whether an interface is a network of its own,
// and not known to be slower than the management one.
func mightBeMeant(r *Rank, port *results.Port) bool {
	management := managementPort(r)
	below := slices.ContainsFunc(r.Described.Ports, func(other results.Port) bool {
		return slices.Contains(other.Lower, port.Name)
	})
	// In a container a veth stands for hardware.
	network := port.Physical && port.Type != "usb" && !port.Adapter() || port.Type == "veth" && !management.Physical
	return network && !below && port.Name != management.Name && (!port.Up || port.Rate >= management.Rate)
}

func whyPassedOver(port *results.Port, detail *results.PortDetail) string {
	switch {
	case !port.Up:
		return fmt.Sprintf("it is down (%s)", port.State)
	case len(detail.Addresses) == 0:
		return "it has no IP address"
	case detail.Addresses[0].Addr().IsLinkLocalUnicast():
		return "it has only a link-local address, which is used if --interface names it"
	}
	return "its address is the same on all hosts, or they share no subnet; --interface can name it"
}
