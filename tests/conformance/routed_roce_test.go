package conformance

import (
	"maps"
	"slices"
	"testing"

	"linktest/results"
)

// routerScript puts a router between two new adapters. Soft-RoCE works only in the first
// network namespace, so both stay there, and each has its own way to the other's subnet.
const routerScript = `
	rdma link delete rxe0
	rdma link delete rxe1
	echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
	ip netns add router
	ip netns exec router sysctl -qw net.ipv4.ip_forward=1
	for side in 2 3; do
		ip link add roce$side type veth peer name port$side netns router
		ip -n router address add 198.18.$side.254/24 dev port$side
		ip -n router link set port$side up
		ip address add 198.18.$side.1/24 dev roce$side
		ip link set roce$side up
		ip route add 198.18.0.0/16 via 198.18.$side.254 dev roce$side metric $side
		rdma link add rxe$side type rxe netdev roce$side
	done`

// flowsAndProbes shows that a label fixes the five-tuple of a RoCE flow, and that its probes have the same.
// It takes the guest's adapters away, so it comes last.
func (x Target) flowsAndProbes(t *testing.T) {
	inShell(t, routerScript)
	// Each seed has a label, under which the pair connects anew for each size and retest.
	labels := map[uint32]bool{}
	runTwice := func() {
		for _, seed := range []string{"1", "2"} {
			run := x.finish(t, "--tasks=2", "-s", "8,5000", "-n", "2", "-w", "0", "--seed", seed)
			maps.Copy(labels, recordedLabels(t, run))
		}
	}
	var far []packet
	near := capture(t, "roce2", func() { far = capture(t, "roce3", runTwice) })

	flows, probes := map[tuple]bool{}, map[tuple]bool{}
	for _, p := range slices.Concat(near, far) {
		if p.payload > 0 {
			flows[p.flow] = true
		} else if p.hopLimit == 1 {
			probes[p.flow] = true
		}
	}
	t.Logf("labels %v have the flows %v", labels, flows)
	if len(labels) < 2 || len(flows) != 2*len(labels) {
		t.Errorf("%d labels have %d five-tuples, want one each way", len(labels), len(flows))
	}
	if !maps.Equal(flows, probes) {
		t.Errorf("the probes were %v", probes)
	}
}

// recordedLabels returns those of all cells and retests, each of which must have been traced through the router.
func recordedLabels(t *testing.T, run *results.Run) map[uint32]bool {
	labels := map[uint32]bool{}
	for index, sweep := range run.Sweeps {
		cells, err := run.Cells(nil, index, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, retest := range sweep.Retests {
			cells = append(cells, retest.Cell)
		}
		repeated := slices.ContainsFunc(sweep.Retests, func(r results.Retest) bool {
			return r.Cell.Label == cells[0].Label
		})
		if !repeated {
			t.Errorf("sweep %d: no retest took the path of the cell: %+v", index, sweep.Retests)
		}
		for _, cell := range cells {
			labels[cell.Label] = true
			traced := slices.ContainsFunc(sweep.Paths, func(p results.Path) bool {
				routers := slices.Concat(p.Out, p.Back)
				return p.Label == cell.Label && slices.Equal(routers, []string{"198.18.2.254", "198.18.3.254"})
			})
			if !traced {
				t.Errorf("sweep %d has no path for the label %d: %+v", index, cell.Label, sweep.Paths)
			}
		}
	}
	return labels
}
