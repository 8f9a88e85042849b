package host

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"linktest/internal/protocol"
)

// Interfaces lists the addresses of the interfaces that are up and have a carrier.
func (h Host) Interfaces() []protocol.Interface {
	var list []protocol.Interface
	interfaces, _ := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagRunning == 0 {
			continue
		}
		dir := filepath.Join(h.Sys, "class/net", i.Name)
		entry := protocol.Interface{Name: i.Name, NUMA: int(number(dir, "device/numa_node"))}
		// A bond or a VLAN has no device of its own, but lies on some. A bridge's or veth's speed is made up.
		lower, _ := filepath.Glob(filepath.Join(dir, "lower_*", "device"))
		_, err := os.Stat(filepath.Join(dir, "device"))
		if entry.Physical = err == nil || len(lower) > 0; entry.Physical {
			entry.Rate = float64(max(number(dir, "speed"), 0)) * 1e6 / 8
		}
		addresses, _ := i.Addrs()
		for _, address := range addresses {
			if entry.Prefix, err = netip.ParsePrefix(address.String()); err == nil &&
				(entry.Prefix.Addr().Is4() || !entry.Prefix.Addr().IsLinkLocalUnicast()) {
				list = append(list, entry)
			}
		}
	}
	return list
}
