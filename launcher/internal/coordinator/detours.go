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
func (su *starter) findDetours() {
	index := slices.IndexFunc(su.roster.lanes, func(l *lane) bool { return l.Name == "tcp" })
	if index < 0 || su.plan.Hosts() == 1 || !su.clock.going() {
		return
	}
	devices := su.roster.lanes[index].devices
	var o protocol.Routes
	for i := range routeSamples {
		address, err := netip.ParseAddr(devices[i*len(devices)/routeSamples].Address)
		if err == nil {
			o.Peers = append(o.Peers, address)
		}
	}
	var leaving []string
	parts := su.roster.everyone(func(int32) any { return nil })
	order(su.dispatcher, protocol.Order{Routes: &o}, parts, time.Minute+su.profile.Timeout,
		func(rank int32, d protocol.Detour) reaction {
			devices[rank].LeavesBy, devices[rank].MayArriveBy = d.LeavesBy, d.MayArriveBy
			if d.LeavesBy != "" {
				leaving = append(leaving, su.roster.ranks[rank].Host)
			}
			return carryOn
		})
	for _, d := range devices {
		if d.LeavesBy != "" {
			su.incidents.note("warning: on %s the traffic of %s leaves by %s",
				hostlist.Fold(hostlist.Sorted(leaving)), d.Name, d.LeavesBy)
			return
		}
	}
}
