package campaign

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/tabwriter"

	"linktest/diagnose"
	"linktest/tests/harness"
)

var (
	healthyRuns = flag.Int("healthy-runs", 4, "runs on the healthy cluster; `make campaign-healthy` has 300")
	healthyKeep = flag.String("healthy-keep", "", "folder that gets the result file of every healthy run")
)

const (
	healthyNodes = 8
	shapedRate   = "200mbit"
)

// healthyVariant is one way to test a cluster that has no fault.
type healthyVariant struct {
	name   string
	shaped bool // every node's link has the same limit; else the cores are the limit
	noisy  bool // another process takes a core in bursts
	flags  string
}

// healthyVariants take turns, so a short campaign has the first few.
func healthyVariants() []healthyVariant {
	ways := []struct{ name, flags string }{
		{"quick", "-s 128KiB -n 4 -w 1 --quick"},
		{"small", "-s 8 -n 20 -w 2"},
		{"budget", "-s 8,128KiB --budget 3s"},
		{"large", "-s 128KiB -n 4 -w 1"},
		{"one-sample", "-s 64KiB -n 1 -w 1"},
	}
	// The numbers of ways and of conditions have no common factor, so each way meets each condition.
	const conditions = 4
	var variants []healthyVariant
	for i := range len(ways) * conditions {
		way := ways[i%len(ways)]
		v := healthyVariant{name: way.name, flags: way.flags, noisy: i%2 == 1, shaped: i%conditions >= 2}
		if v.shaped {
			v.name += "-shaped"
		}
		if v.noisy {
			v.name += "-noisy"
		}
		variants = append(variants, v)
	}
	return variants
}

// withNoise runs its arguments beside a process that spins for 0.1 s in every 0.3 s, and ends with them.
const withNoise = `while kill -0 $$; do timeout 0.1 sh -c 'while :; do :; done'; sleep 0.2; done >/dev/null 2>&1 &
exec "$@"`

// run returns the verdict of one run, whose result it leaves in a file of the cluster.
func (v healthyVariant) run(t *testing.T, cluster *harness.Cluster, file string) diagnose.Result {
	command := strings.Fields(fmt.Sprintf("salloc -N%d linktest run --interface=data0 --no-report -o %s %s",
		healthyNodes, file, v.flags))
	if v.noisy {
		command = append([]string{"sh", "-c", withNoise, "sh"}, command...)
	}
	cluster.Run(command...).Want(t, 0)
	check := cluster.Run("linktest", "check", "--json", file)
	var result diagnose.Result
	if err := json.Unmarshal([]byte(check.Stdout), &result); err != nil {
		t.Fatalf("%s: %v\n%s", file, err, check.Stderr)
	}
	return result
}

func shapeLinks(cluster *harness.Cluster, shaped bool) {
	if !shaped {
		cluster.Fault("heal")
		return
	}
	for node := 1; node <= healthyNodes; node++ {
		cluster.Fault("slow-node", fmt.Sprintf("n%02d", node), shapedRate)
	}
}

func keepResult(t *testing.T, cluster *harness.Cluster, file string) {
	if *healthyKeep == "" {
		return
	}
	if err := os.MkdirAll(*healthyKeep, 0o755); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(cluster.Path(file))
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(*healthyKeep, file), data, 0o644); err != nil {
		t.Fatal(err)
	}
}

// TestHealthyClusterConfirmsNoFault runs linktest under real Slurm, over TCP, on nodes that are all alike.
func TestHealthyClusterConfirmsNoFault(t *testing.T) {
	cluster := harness.NewCluster(t, healthyNodes, "MINICLUSTER_LEAF_SIZE=3")
	variants := healthyVariants()
	verdicts := make([]map[diagnose.Verdict]int, min(len(variants), *healthyRuns))
	shaped := false
	for i := range verdicts {
		v := variants[i]
		verdicts[i] = map[diagnose.Verdict]int{}
		if v.shaped != shaped {
			shaped = v.shaped
			shapeLinks(cluster, shaped)
		}
		for run := i; run < *healthyRuns; run += len(variants) {
			file := fmt.Sprintf("%s-%03d.sion", v.name, run)
			result := v.run(t, cluster, file)
			keepResult(t, cluster, file)
			verdicts[i][result.Verdict]++
			for _, f := range result.Findings {
				if f.Severity == diagnose.Fault && f.Confirmed {
					t.Errorf("%s confirms a fault: %s\n%s", file, f.Summary, strings.Join(f.Evidence, "\n"))
				}
			}
		}
	}
	table := tabwriter.NewWriter(t.Output(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "variant\thealthy\tinconclusive\tfaulty")
	for i, count := range verdicts {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\n", variants[i].name,
			count[diagnose.Healthy], count[diagnose.Inconclusive], count[diagnose.Faulty])
	}
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
}
