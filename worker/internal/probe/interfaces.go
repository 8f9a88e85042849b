package probe

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Interfaces are a host's addresses.
type Interfaces []address

type address struct {
	net.Interface
	prefix netip.Prefix
}

// ReadInterfaces lists the addresses of this host's interfaces that have a carrier.
func ReadInterfaces() Interfaces {
	var list Interfaces
	interfaces, _ := net.Interfaces()
	for _, i := range interfaces {
		addresses, _ := i.Addrs()
		for _, a := range addresses {
			prefix, err := netip.ParsePrefix(a.String())
			if err == nil && i.Flags&net.FlagRunning != 0 {
				list = append(list, address{i, prefix})
			}
		}
	}
	return list
}

// holder returns the interface that has an address.
func (list Interfaces) holder(own netip.Addr) address {
	for _, a := range list {
		if a.prefix.Addr() == own {
			return a
		}
	}
	return address{}
}

// isUp reports whether the interface of an address still has a carrier.
func (list Interfaces) isUp(own netip.Addr) bool {
	now, err := net.InterfaceByIndex(list.holder(own).Index)
	return err == nil && now.Flags&net.FlagRunning != 0
}

// Routed reports whether a peer lies outside the subnet of one of this host's addresses.
func (list Interfaces) Routed(own, peer netip.Addr) bool {
	return peer != own && !list.holder(own).prefix.Contains(peer)
}

// Bindable reports whether a socket on this address may be tied to its interface. A tied socket
// hears only what arrives there, so it must not be if another interface draws its packets.
func (list Interfaces) Bindable(own netip.Addr) bool {
	return list.holder(own).leadsOut() && list.Rival(own) == ""
}

// leadsOut is false for loopback or a dummy, on which a host that takes part in routing keeps its address.
func (a address) leadsOut() bool {
	return a.Name != "" && a.Flags&net.FlagLoopback == 0 && !a.prefix.IsSingleIP()
}

// Rival returns another interface in the same subnet that answers ARP requests for an address, as
// Linux does by default. Other hosts then send to whichever of the two they heard first.
func (list Interfaces) Rival(own netip.Addr) string {
	holder := list.holder(own)
	for _, a := range list {
		sibling := a.Index != holder.Index && a.Flags&net.FlagLoopback == 0 && a.prefix.Contains(own)
		if own.Is4() && sibling && !setOn(a.Name, "arp_ignore") && !setOn(a.Name, "arp_filter") {
			return a.Name
		}
	}
	return ""
}

// setOn reports whether an IPv4 setting is other than 0 for an interface, or for all.
func setOn(iface, setting string) bool {
	return slices.ContainsFunc([]string{"all", iface}, func(scope string) bool {
		text, err := os.ReadFile(filepath.Join("/proc/sys/net/ipv4/conf", scope, setting))
		return err == nil && strings.TrimSpace(string(text)) != "0"
	})
}
