package slurm

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/tests/harness"
)

// TestVerdicts plants each fault that the minicluster knows, on three leaves of three nodes.
func TestVerdicts(t *testing.T) {
	cluster := harness.NewCluster(t, 9, "MINICLUSTER_LEAF_SIZE=3")
	for _, c := range []struct{ name, fault, flags, want, words string }{
		{"healthy", "heal", "", "", "^Verdict: healthy"},
		{"slow node", "slow-node n05 60mbit", "", "host n05", "^fault .host.: n05: "},
		{"quick screen", "slow-node n08 60mbit", "--quick", "host n08", "^fault .host.: n08: "},
		{"slow pair", "slow-pair n02 n07 20mbit", "", "pair n02 n07", "in the direction from n02$"},
		{"slow uplink", "slow-uplink leaf2 80mbit", "", "uplink leaf2", "^fault .uplink.: The uplink of leaf2: "},
		{"cut pair", "cut-pair n01 n06", "--timeout=2s", "unreachable n01 n06", "between n01 and n06: a filter drops"},
	} {
		t.Run(c.name, wrap(cluster, func(t *testing.T, cluster *harness.Cluster) {
			cluster.Fault(strings.Fields(c.fault)...)
			defer cluster.Fault("heal")
			status := 3
			if c.want == "" {
				status = 0
			}
			run := "salloc -N9 linktest run --interface=data0 -s 256KiB -n 3 -w 1 --num-slowest=3 --no-report --check -o verdict.sion " + c.flags
			has(t, cluster.Run(strings.Fields(run)...).Want(t, status).Stdout, c.words)

			var r diagnose.Result
			if err := json.Unmarshal([]byte(cluster.Run("linktest", "check", "verdict.sion", "--json").Want(t, status).Stdout), &r); err != nil {
				t.Fatal(err)
			}
			var faults []string
			for _, f := range r.Findings {
				if f.Severity == diagnose.Fault {
					faults = append(faults, strings.Join(slices.Concat([]string{string(f.Kind)}, f.Hosts, f.Switches), " "))
					equal(t, "confirmed", f.Confirmed, f.Kind != diagnose.KindUnreachable)
				}
			}
			equal(t, "faults", strings.Join(faults, "; "), c.want)
		}))
	}
}
