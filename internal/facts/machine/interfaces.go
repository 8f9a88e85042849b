package machine

import (
	"net/netip"
	"path"
	"slices"
	"strings"

	"linktest/results"
)

const netClass = "class/net"

// Link is what the kernel's routing socket says of a network interface.
type Link struct {
	Name      string
	Kind      string // "device", "loopback", or that of a virtual interface
	Enabled   bool
	Carrier   bool
	MTU       int
	MAC       string
	Firmware  string
	Lower     []string
	Addresses []netip.Prefix
	DCB       *DCB // nil if it is not known
}

// interfaces leaves out the virtual ones without an address, of which a host that runs containers has hundreds.
// In a container, which has no hardware, a veth is a port like any other.
func (r Root) interfaces() []Port {
	var all []Port
	for _, link := range r.Links() {
		all = append(all, r.describeLink(link))
	}
	slices.SortFunc(all, func(a, b Port) int { return CompareNames(a.Name, b.Name) })
	byName := map[string]*Port{}
	for i := range all {
		byName[all[i].Name] = &all[i]
	}
	for i := range all {
		all[i].inherit(byName)
	}
	container := !slices.ContainsFunc(all, func(p Port) bool { return p.Physical })
	var kept []Port
	for _, port := range all {
		if !port.Physical || !port.Up {
			port.Rate = 0 // a bridge's or veth's speed is made up
		}
		if port.Physical || slices.ContainsFunc(port.Addresses, configured) || container && port.Type == "veth" {
			kept = append(kept, port)
		}
	}
	return kept
}

func (r Root) describeLink(link Link) Port {
	entry := path.Join(netClass, link.Name)
	port := Port{Port: onHardware(r.Sys, entry)}
	port.Name, port.Type, port.LinkLayer = link.Name, link.Kind, Ethernet
	port.MTU, port.Firmware, port.Lower, port.GUID = link.MTU, link.Firmware, link.Lower, link.MAC
	port.Rate = float64(max(number(r.Sys, entry, "speed"), 0)) * 1e6 / 8
	switch {
	case strings.Contains(target(r.Sys, entry), "/usb"): // mostly the way to the board's management controller
		port.Type, port.Model, port.PCIe = "usb", "", nil
	case port.Physical && len(link.Lower) == 0:
		port.Type = "nic"
	}
	if portGUID, _ := IPoIB(r.Sys, link.Name); portGUID != "" {
		port.LinkLayer, port.GUID = InfiniBand, portGUID
	}
	switch {
	case !link.Enabled:
		port.State = "switched off"
	case !link.Carrier:
		port.State = "no carrier"
	default:
		port.Up = true
	}
	for _, address := range link.Addresses {
		if configured(address) || !slices.ContainsFunc(link.Addresses, configured) {
			port.Addresses = append(port.Addresses, address)
		}
	}
	return port
}

// configured is false for the link-local address that IPv6 gives every interface.
func configured(address netip.Prefix) bool {
	return address.Addr().Is4() || !address.Addr().IsLinkLocalUnicast()
}

// inherit gives a bond or VLAN the place of the hardware below it, and forgets members that are none.
// The kernel allows no loops among interfaces.
func (p *Port) inherit(byName map[string]*Port) {
	var lower []string
	for _, name := range p.Lower {
		below := byName[name]
		if below == nil {
			continue
		}
		below.inherit(byName)
		if !below.Physical && p.Type == "bridge" {
			continue
		}
		lower = append(lower, name)
		p.Physical = p.Physical || below.Physical
		if p.NUMA == results.Unknown {
			p.NUMA = below.NUMA
		}
	}
	slices.SortFunc(lower, CompareNames)
	p.Lower = lower
}
