package coordinator

import (
	"net/netip"
	"syscall"
	"testing"

	"linktest/kernels"
	"linktest/launcher/internal/plan"
	"linktest/launcher/internal/profile"
	"linktest/results"
)

func tracerOf(ranks int) *tracer {
	ro, _ := rosterOf(ranks)
	return newTracer(env{profile: profile.Default(), roster: ro, plan: &plan.Plan{Sweeps: []plan.Sweep{{}}}})
}

// routedCell is a measured one whose flow crossed a router.
func routedCell(from, to int32, label uint32) reply {
	end := func(rank int32) netip.AddrPort {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, byte(rank), 1}), 1)
	}
	r := reply{from, to, well(from)}
	r.Carried.Routed, r.Carried.Label = true, label
	r.Carried.Flow = &kernels.Flow{Protocol: syscall.IPPROTO_TCP, Source: end(from), Destination: end(to)}
	return r
}

func TestAFlowIsTracedOnceWhicheverRankLeads(t *testing.T) {
	tr := tracerOf(4)
	tr.wantPath(0, routedCell(2, 1, 7), false)
	tr.wantPath(0, routedCell(1, 2, 7), false)
	tr.wantPath(0, reply{0, 3, well(0)}, false) // within a subnet
	waiting := tr.sweeps[0].waiting
	if len(waiting) != 1 || waiting[0].low != 1 || waiting[0].Flow != *routedCell(1, 2, 7).Carried.Flow {
		t.Errorf("to be traced: %+v", waiting)
	}
}

func TestPastTheFirstStepsOnlyFailuresAndRetestsAreTraced(t *testing.T) {
	const ranks, sound = 4, tracedSteps * 4 / 2
	tr := tracerOf(ranks)
	for label := range uint32(2 * sound) {
		tr.wantPath(0, routedCell(0, 1, label), false)
	}
	failed := routedCell(2, 3, 1)
	failed.Status = results.Failed
	tr.wantPath(0, failed, false)
	tr.wantPath(0, routedCell(0, 3, 1), true)
	if got := len(tr.sweeps[0].waiting); got != sound+2 {
		t.Errorf("%d flows are to be traced, want %d", got, sound+2)
	}
}
