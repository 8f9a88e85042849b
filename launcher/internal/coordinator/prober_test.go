package coordinator

import (
	"net/netip"
	"syscall"
	"testing"

	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/results"
)

// Ranks 0 and 1 play a RoCE flow within one subnet, on a path that passes messages of 1 KiB at most.
func TestOtherTransportsAreProbedWithMessages(t *testing.T) {
	sim := simulate(6)
	end := netip.MustParseAddrPort("10.0.0.1:4791")
	sim.measure = func(rank, partner int32, order *protocol.Meet) protocol.Measured {
		m := well(rank)
		if rank+partner == 1 && order.Test.Bytes > 1024 {
			m = protocol.Measured{Status: results.Failed, Cause: results.Broken}
			m.Carried.Flow = &kernels.Flow{Protocol: syscall.IPPROTO_UDP, Source: end, Destination: end}
		} else if order.OneWay && rank > partner {
			return protocol.Measured{}
		}
		m.Carried.Label = order.Label
		return m
	}
	run, _ := sim.run(t)
	row, err := run.Row(nil, 0, 0)
	want := results.Probe{From: 0, To: 1, Label: row[0].Label, PassedMessage: 1024, FailedMessage: 2048}
	if probes := run.Sweeps[0].Probes; err != nil || want.Label == 0 || len(probes) != 1 || probes[0] != want {
		t.Errorf("got %+v, want %+v; %v", probes, want, err)
	}
}
