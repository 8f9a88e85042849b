package coordinator

import (
	"net/netip"
	"slices"
	"time"

	"linktest/internal/base/hostlist"
	"linktest/internal/run/protocol"
)

// routeSamples is for how many partners, spread over the ranks, each rank looks up its route.
const routeSamples = 8

// findDetours records, and warns, where the traffic of mode tcp may use another interface than the one that is named.
func (c *Coordinator) findDetours() {
	index := slices.IndexFunc(c.lanes, func(l *lane) bool { return l.Name == "tcp" })
	if index < 0 || c.plan.Hosts() == 1 || !c.going() {
		return
	}
	devices := c.lanes[index].devices
	var o protocol.Routes
	for i := range routeSamples {
		address, err := netip.ParseAddr(devices[i*len(devices)/routeSamples].Address)
		if err == nil {
			o.Peers = append(o.Peers, address)
		}
	}
	var leaving []string
	order(c, protocol.Order{Routes: &o}, c.everyone(func(int32) any { return nil }), time.Minute+c.Profile.Timeout,
		func(rank int32, d protocol.Detour) reaction {
			devices[rank].LeavesBy, devices[rank].MayArriveBy = d.LeavesBy, d.MayArriveBy
			if d.LeavesBy != "" {
				leaving = append(leaving, c.run.Ranks[rank].Host)
			}
			return carryOn
		})
	for _, d := range devices {
		if d.LeavesBy != "" {
			c.Observer.Note("warning: on %s the traffic of %s leaves by %s",
				hostlist.Fold(hostlist.Sorted(leaving)), d.Name, d.LeavesBy)
			return
		}
	}
}
