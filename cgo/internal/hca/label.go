package hca

import (
	"slices"
	"strings"

	"linktest/internal/facts/machine"
)

// labelDrivers are those whose RDMA driver makes the UDP source port from the flow label, by the kernel's
// rdma_flow_label_to_udp_sport. Soft-RoCE has no name here, since it has no device.
var labelDrivers = []string{"mlx5_core", "ice", "erdma", "mana", ""}

// FollowsFlowLabel reports whether a connection's flow label fixes its path, so that a retest
// can repeat it and UDP probes can trace it. A bond's members take new connections in turn.
func (p Port) FollowsFlowLabel(address Address) bool {
	driver, _, _ := strings.Cut(p.described.Driver, " ")
	gid, _ := machine.GIDAt(p.sys, p.Name(), address.GIDIndex)
	return gid.Type == "RoCE v2" && slices.Contains(labelDrivers, driver) && !machine.OnBond(p.sys, gid.Interface)
}
