package conformance

import (
	"fmt"
	"slices"
	"testing"

	"linktest/results"
	"linktest/tests/harness"
)

// placementOnSoftRoCE runs in the guest, with the adapters rxe0 and rxe1.
func placementOnSoftRoCE(t *testing.T, verbs Target) {
	few := []string{"--tasks=2", "-s", "5000", "-n", "3", "-w", "0", "--check-buffers", "--num-slowest=0"}
	t.Run("a GPU for each rail", func(t *testing.T) {
		x := verbs
		x.Env = []string{"LD_LIBRARY_PATH=" + harness.DoubleGPU(t), "CUDA_DOUBLE_MAPPED=1"}
		run := x.finish(t, append(few, "--rails", "--use-gpu-memory", "--gpu-map=rxe0=1,rxe1=ffff:00:00.0")...)
		var got []string
		for _, sweep := range run.Sweeps {
			got = append(got, sweep.Rail, sweep.Devices[0].GPU, sweep.Devices[1].GPU)
		}
		if fmt.Sprint(got) != "[rxe0:1 ffff:01:00.0 ffff:01:00.0 rxe1:1 ffff:00:00.0 ffff:00:00.0]" {
			t.Errorf("got %v", got)
		}
	})
	t.Run("the port behind a VLAN on a bond", func(t *testing.T) {
		inShell(t, `ip link add member0 type veth peer member1; ip link add bond7 type bond; ip link set member0 master bond7
			ip link add link bond7 name bond7.5 type vlan id 5; ip address add 198.51.100.1/24 dev bond7.5
			for link in member1 bond7 bond7.5; do ip link set $link up; done; rdma link add rxe2 type rxe netdev bond7`)
		defer inShell(t, "rdma link delete rxe2; ip link delete bond7; ip link delete member0")
		host := verbs.finish(t, append(few, "--exclude-device=rxe0,rxe2")...).Hosts[0]
		var got []string
		for i, port := range host.Ports {
			if port.Adapter() {
				got = append(got, fmt.Sprintf("%s %v %q", port.Name, port.Interfaces, host.Details[i].Untested))
			}
		}
		const excluded = `"excluded by --exclude-device"`
		want := []string{"rxe0:1 [roce0] " + excluded, `rxe1:1 [roce1] ""`, "rxe2:1 [bond7.5] " + excluded}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if !slices.ContainsFunc(host.Ports, func(p results.Port) bool {
			return p.Type == "vlan" &&
				fmt.Sprint(p.Lower) == "[bond7]"
		}) {
			t.Errorf("no VLAN on the bond among %+v", host.Ports)
		}
	})
}
