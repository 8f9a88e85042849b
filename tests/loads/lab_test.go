package loads

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/internal/base/stats"
	"linktest/results"
	"linktest/tests/harness"
)

var (
	repeats = flag.Int("repeats", 1, "how often to take each figure; more than once also runs the longer trials")
	keep    = flag.String("keep", "", "folder for copies of the result files")
)

const mbit = 1e6 / 8 // bytes per second

// The shares of a shaped rate that are left for TCP's payload. Shapers count the Ethernet header.
const (
	jumboPayload    = 8948.0 / 9014
	standardPayload = 1448.0 / 1514
)

// lab is a cluster with a routed fabric of two leaves.
type lab struct {
	*harness.Cluster
	t     *testing.T
	nodes int
}

func node(number int) string { return fmt.Sprintf("n%02d", number) }

// newLab gives all hosts a congestion control that fills queues, whatever the machine's own is.
func newLab(t *testing.T, nodes, spines int, rate string) lab {
	l := lab{harness.NewCluster(t, nodes), t, nodes}
	l.Routed("up", "2", fmt.Sprint(spines), rate)
	l.onAll("sysctl -qw net.ipv4.tcp_congestion_control=reno")
	return l
}

// trial runs a subtest, and heals the lab after it.
func (l lab) trial(name string, run func(lab)) {
	l.t.Run(name, func(t *testing.T) {
		defer l.Routed("heal")
		defer l.Fault("heal")
		run(lab{l.For(t), t, l.nodes})
	})
}

// on runs a script as root on a node. In it, N is the node's number.
func (l lab) on(number int, script string) {
	l.Fault("run-on", node(number), "sh", "-ec", fmt.Sprintf("N=%d; %s", number, script))
}

func (l lab) onAll(script string) {
	for number := 1; number <= l.nodes; number++ {
		l.on(number, script)
	}
}

// measure runs linktest on some nodes, which must end well.
func (l lab) measure(nodes string, flags ...string) *results.Run {
	l.t.Helper()
	name := l.file()
	l.User().Run(slices.Concat([]string{"salloc", "-Q", "-w", nodes, "linktest", "run", "--no-report", "--retests=0",
		"--timeout=20s", "-o", name}, flags)...).Want(l.t, 0)
	if *keep != "" {
		harness.Run(l.t, l.Dir, "cp", "--backup=numbered", name, *keep).Want(l.t, 0)
	}
	return harness.Result(l.t, l.Path(name))
}

func (l lab) file() string { return strings.ReplaceAll(filepath.Base(l.t.Name()), "_", "-") + ".sion" }

// wantFaults checks the ids of the faults in the verdict on the last run.
func (l lab) wantFaults(want ...string) {
	l.t.Helper()
	var verdict diagnose.Result
	if err := json.Unmarshal([]byte(l.Run("linktest", "check", "--json", l.file()).Stdout), &verdict); err != nil {
		l.t.Fatal(err)
	}
	var got []string
	for _, f := range verdict.Findings {
		if f.Severity == diagnose.Fault {
			got = append(got, f.ID)
		}
	}
	if !slices.Equal(got, want) {
		l.t.Errorf("the faults are %q, want %q\n%s", got, want, l.Run("linktest", "check", l.file()).Stdout)
	}
}

// figure collects readings of one quantity.
type figure []float64

func (f figure) median() float64 { return stats.Median(slices.Clone(f)) }

// within logs a figure, and fails the test if its median is further from the truth than a share of that.
func (l lab) within(what string, got figure, truth, share float64) {
	l.t.Helper()
	if len(got) == 0 {
		l.t.Fatalf("%s: nothing was measured", what)
	}
	off := got.median()/truth - 1
	l.t.Logf("%s: %.4g (%d readings, %.4g to %.4g) against %.4g: %+.1f%%",
		what, got.median(), len(got), slices.Min(got), slices.Max(got), truth, 100*off)
	if !(math.Abs(off) <= share) {
		l.t.Errorf("%s is off by more than %.0f%%", what, 100*share)
	}
}

// flow is a measured cell with its sender and its rate in Mbit/s.
type flow struct {
	results.Cell
	from int
	rate float64
}

// flows returns a sweep's cells, none of which may have failed.
func (l lab) flows(run *results.Run, sweep int) (flows []flow) {
	l.t.Helper()
	for from := range run.Ranks {
		cells, err := run.Cells(nil, sweep, from)
		if err != nil {
			l.t.Fatal(err)
		}
		for _, cell := range cells {
			if cell.Status != results.OK {
				l.t.Fatalf("sweep %d, from %d: %+v", sweep, from, cell)
			}
			flows = append(flows, flow{cell, from, run.Sweeps[sweep].Bandwidth(cell.Mean) / mbit})
		}
	}
	return flows
}

func TestFourSpines(t *testing.T) {
	t.Parallel()
	l := newLab(t, 4, cables, "400mbit")
	l.trial("streams", streams)
	l.trial("incast", incast)
	l.trial("rails", rails)
}

func TestOneSpine(t *testing.T) {
	t.Parallel()
	l := newLab(t, 4, 1, "400mbit")
	l.trial("ring", ring)
	l.trial("latency under load", latencyUnderLoad)
}
