package campaign

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"linktest/diagnose"
	"linktest/results"
	"linktest/sionfile"
	"linktest/tests/harness"
)

var (
	durations    = flag.Bool("durations", false, "time the profiles on a broken cluster, as `make bench-verdict` does")
	durationKeep = flag.String("duration-keep", "", "folder that gets the result and the output of each timed run")
)

const (
	timedNodes         = 8
	slowNode, deadNode = "n03", "n06"
	usualRate          = "100mbit"
	slowRate           = "40mbit"
)

// timedRun is a run from the start of its command to its exit.
type timedRun struct {
	took    time.Duration
	verdict diagnose.Result
	run     *results.Run
}

// timedCluster has links of the usual rate.
type timedCluster struct {
	*harness.Cluster
	t *testing.T
}

func newTimedCluster(t *testing.T) timedCluster {
	c := harness.NewCluster(t, timedNodes)
	for node := 1; node <= timedNodes; node++ {
		c.Fault("slow-node", fmt.Sprintf("n%02d", node), usualRate)
	}
	return timedCluster{c, t}
}

// breakTwoNodes slows one, and silently drops all data of another.
func (c timedCluster) breakTwoNodes() {
	c.Fault("slow-node", slowNode, slowRate)
	c.RunOn(deadNode, "nft", `add table ip cut; add chain ip cut in { type filter hook input priority 0; }; `+
		`add rule ip cut in iifname "data0" drop`).Want(c.t, 0)
}

func (c timedCluster) time(name, profile string, flags ...string) (r timedRun) {
	if profile == "soak.toml" {
		flags = append(flags, "--min-runtime=0s") // one iteration
	}
	command := c.Command(slices.Concat([]string{"salloc", fmt.Sprint("-N", timedNodes), "linktest", "run",
		filepath.Join(harness.Root(), "etc", profile), "--interface=data0", "-o", name + ".sion"}, flags)...)
	start := time.Now()
	output, _ := command.CombinedOutput() // the verdict is read below
	r.took = time.Since(start)
	check := c.Run("linktest", "check", "--json", name+".sion")
	if err := json.Unmarshal([]byte(check.Stdout), &r.verdict); err != nil {
		c.t.Fatalf("%v\n%s\n%s", err, check.Stderr, output)
	}
	file, err := sionfile.Open(c.Path(name + ".sion"))
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { _ = file.Close() })
	r.run = file.Run
	if *durationKeep != "" {
		kept := filepath.Join(*durationKeep, filepath.Base(c.t.Name())+"-"+name)
		harness.Run(c.t, c.Dir, "cp", name+".sion", kept+".sion").Want(c.t, 0)
		if err := os.WriteFile(kept+".out", output, 0o644); err != nil {
			c.t.Fatal(err)
		}
	}
	return r
}

// accused lists the hosts that the faults name, and marks those that retests confirmed.
func (r timedRun) accused() string {
	var hosts []string
	for _, f := range r.verdict.Findings {
		for _, host := range f.Hosts {
			if f.Severity == diagnose.Fault && f.Confirmed {
				hosts = append(hosts, host+" confirmed")
			} else if f.Severity == diagnose.Fault {
				hosts = append(hosts, host)
			}
		}
	}
	slices.Sort(hosts)
	return strings.Join(slices.Compact(hosts), ", ")
}

// slowCells returns the time that the slow link's own cells needed: by how much
// the steps without a failure took longer than the mean step of their sweep in a healthy run.
func (r timedRun) slowCells(healthy timedRun) time.Duration {
	seconds := 0.0
	for sweep, s := range r.run.Sweeps {
		usual, steps := 0.0, healthy.run.Sweeps[sweep].Steps
		for _, step := range steps {
			usual += step.Duration / float64(len(steps))
		}
		measuredWithAnother := s.Pattern == results.Background
		for _, step := range s.Steps {
			if step.Failed == 0 && !measuredWithAnother {
				seconds += max(step.Duration-usual, 0)
			}
		}
	}
	return time.Duration(seconds * float64(time.Second))
}

// TestDurations prints times, and fails only for a wrong verdict.
func TestDurations(t *testing.T) {
	if !*durations {
		t.Skip("`make bench-verdict` runs this")
	}
	harness.CommandLimit = 30 * time.Minute
	for name, flags := range map[string][]string{"quick": {"--quick"}, "budget": {"--budget", "90s"}} {
		t.Run("acceptance-"+name, func(t *testing.T) {
			c := newTimedCluster(t)
			c.breakTwoNodes()
			broken := c.time("broken", "acceptance.toml", flags...)
			t.Logf("%.0f s; faults: %s", broken.took.Seconds(), broken.accused())
			if broken.accused() != slowNode+" confirmed, "+deadNode {
				t.Error("just the two nodes must be named, and the slow one confirmed")
			}
		})
	}
	profiles, _ := filepath.Glob(filepath.Join(harness.Root(), "etc", "*.toml"))
	for _, path := range profiles {
		profile := filepath.Base(path)
		if profile == "gpu.toml" || profile == "rails.toml" {
			continue // they need GPUs or RDMA adapters
		}
		t.Run(profile, func(t *testing.T) {
			t.Parallel()
			c := newTimedCluster(t)
			healthy := c.time("healthy", profile)
			c.breakTwoNodes()
			broken := c.time("broken", profile)
			t.Logf("healthy %.0f s (%s); broken %.0f s, of which the slow link's cells %.0f s; faults: %s",
				healthy.took.Seconds(), healthy.verdict.Verdict, broken.took.Seconds(),
				broken.slowCells(healthy).Seconds(), broken.accused())
			// Small messages do not show the slow link.
			right := []string{deadNode, slowNode + ", " + deadNode, slowNode + " confirmed, " + deadNode}
			if healthy.verdict.Verdict == diagnose.Faulty || !slices.Contains(right, broken.accused()) {
				t.Errorf("healthy: %s\nbroken: %s", healthy.verdict.Reason, broken.verdict.Reason)
			}
		})
	}
}
