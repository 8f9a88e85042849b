package routed

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"linktest/diagnose"
	"linktest/results"
	"linktest/tests/harness"
)

func TestMain(m *testing.M) {
	harness.CommandLimit = 5 * time.Minute // a hundred ranks share the machine's cores
	m.Run()
}

// trial is a test that has a cluster to itself, and leaves it as it found it.
type trial struct {
	name string
	run  func(*testing.T, *harness.Cluster)
}

// onLabs shares trials out over so many clusters. They mostly wait, so they are not bound by -parallel.
func onLabs(t *testing.T, labs int, newLab func(*testing.T) *harness.Cluster, trials []trial) {
	harness.NeedCluster(t)
	var next atomic.Int32
	var group sync.WaitGroup
	for range min(labs, len(trials)) {
		group.Go(func() {
			t.Run("lab", func(t *testing.T) {
				c := newLab(t).User()
				for i := int(next.Add(1)) - 1; i < len(trials); i = int(next.Add(1)) - 1 {
					t.Run(trials[i].name, func(t *testing.T) { trials[i].run(t, c.For(t)) })
				}
			})
		})
	}
	group.Wait()
}

// judged is a run with its verdict.
type judged struct {
	harness.Outcome
	diagnose.Result
	path string
}

var runs atomic.Int32

// measure runs linktest on the whole cluster, and reads the verdict from its file.
func measure(t *testing.T, c *harness.Cluster, nodes int, flags ...string) judged {
	t.Helper()
	j := judged{path: c.Path(fmt.Sprint(runs.Add(1), ".sion"))}
	j.Outcome = c.Run(slices.Concat([]string{"salloc", "-Q", fmt.Sprint("-N", nodes), "linktest", "run",
		"-s", "256KiB", "-n", "4", "-w", "1", "--check", "--no-report", "-o", j.path}, flags)...)
	check := c.Run("linktest", "check", "--json", j.path)
	if json.Unmarshal([]byte(check.Stdout), &j.Result) != nil || check.Status != j.Status {
		t.Fatalf("the run ended with %d and the check with %d:\n%s%s%s",
			j.Status, check.Status, j.Stderr, j.Stdout, check.Stderr)
	}
	return j
}

// faults lists them as "ID cause", in order of ID.
func (j judged) faults() string {
	var faults []string
	for _, f := range j.Findings {
		if f.Severity == diagnose.Fault {
			faults = append(faults, f.ID+" "+string(f.Cause))
		}
	}
	slices.Sort(faults)
	return strings.Join(faults, "; ")
}

// want checks the faults, and that the run's output or their evidence matches some patterns.
func (j judged) want(t *testing.T, faults string, patterns ...string) {
	t.Helper()
	if got := j.faults(); got != faults {
		t.Errorf("got the faults %q, want %q:\n%s%s", got, faults, j.Stderr, j.Stdout)
	}
	text := j.Stderr + j.Stdout
	for _, f := range j.Findings {
		text += strings.Join(f.Evidence, "\n") + "\n"
	}
	has(t, text, patterns...)
}

func has(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("no match for %s in\n%s", pattern, text)
		}
	}
}

// wantAllPairs checks that every pair was measured over an interface.
func (j judged) wantAllPairs(t *testing.T, iface string) *results.Run {
	t.Helper()
	run := harness.Result(t, j.path)
	harness.WantSurvivors(t, run)
	for _, device := range run.Sweeps[0].Devices {
		if device.Name != iface {
			t.Errorf("a rank used %s, not %s", device.Name, iface)
		}
	}
	return run
}
