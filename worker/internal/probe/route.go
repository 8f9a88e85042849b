package probe

import (
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// route returns the interface by which the host's routes lead from one of its addresses
// to a peer, or "" if none does, and the first router, or "" if they lead through none.
func (list Interfaces) route(own, peer netip.Addr) (via, gateway string) {
	if peer.Is6() && peer.IsLinkLocalUnicast() {
		return list.holder(own).Name, ""
	}
	routes, err := netlink.RouteGetWithOptions(peer.AsSlice(), &netlink.RouteGetOptions{SrcAddr: own.AsSlice()})
	if err != nil || len(routes) == 0 {
		return "", ""
	}
	i, err := net.InterfaceByIndex(routes[0].LinkIndex)
	if err != nil {
		return "", ""
	}
	if routes[0].Gw != nil {
		gateway = routes[0].Gw.String()
	}
	return i.Name, gateway
}

// Detour returns an interface other than that of the host's address by which connections to some peer leave, or "".
func (list Interfaces) Detour(own netip.Addr, peers []netip.Addr) string {
	holder := list.holder(own)
	if !holder.leadsOut() || list.Bindable(own) && mayBind(holder.Name) {
		return ""
	}
	for _, peer := range peers {
		via, _ := list.route(own, peer)
		if list.holder(peer).Name == "" && via != "" && via != holder.Name {
			return via
		}
	}
	return ""
}

// mayBind is false for an ordinary user before Linux 5.7.
func mayBind(iface string) bool {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return unix.BindToDevice(fd, iface) == nil
}

// neighbour returns the hardware address that has lately answered for a peer in the same subnet, or "".
func (list Interfaces) neighbour(own, peer netip.Addr) string {
	neighbours, _ := netlink.NeighList(list.holder(own).Index, netlink.FAMILY_ALL)
	for _, n := range neighbours {
		if n.IP.Equal(peer.AsSlice()) && n.State&netlink.NUD_REACHABLE != 0 {
			return n.HardwareAddr.String()
		}
	}
	return ""
}
