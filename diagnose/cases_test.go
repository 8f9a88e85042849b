package diagnose_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/results"
	"linktest/sionfile"
)

func savedCase(t *testing.T, name string) *results.Run {
	t.Helper()
	file, err := sionfile.Open("testdata/cases/" + name + ".sion")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file.Run
}

func checkCase(t *testing.T, run *results.Run, opt diagnose.Options) outcome {
	t.Helper()
	return (&lab{t: t, Run: run, opt: opt}).check()
}

// faults checks the IDs of the faults, each followed by its cause if it has one.
func (o outcome) faults(want ...string) outcome {
	o.t.Helper()
	var got []string
	for _, f := range o.Findings {
		switch {
		case f.Severity != diagnose.Fault:
		case f.Cause == "":
			got = append(got, f.ID)
		default:
			got = append(got, f.ID+" "+string(f.Cause))
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		o.t.Fatalf("got %q, want %q\n%s", got, want, o.text())
	}
	return o
}

// TestSavedCases judges results that were measured on the minicluster or made up, in the format of release 1.0.0.
func TestSavedCases(t *testing.T) {
	for name, verify := range map[string]func(outcome){
		"alone-on-its-leaf": func(o outcome) {
			o.faults("host:n06 rate").confirmed(false).says("the link between leaf1 and leaf2")
		},
		"slow-uplink":        func(o outcome) { o.faults("uplink:leaf1,leaf2 rate").says("the uplink of leaf2 alone") },
		"flapping-link":      func(o outcome) { o.faults("host:n07 flapping") },
		"failed-retests":     func(o outcome) { o.faults("host:n4") },
		"rail-at-half-speed": func(o outcome) { o.faults("rail:mlx5_4:1 rate") },
		"one-sample-cells":   func(o outcome) { o.is(healthy) },
		"trained-down":       func(o outcome) { o.faults("host:n01 rate", "host:n11 rate", "host:n12 rate") },
		"one-size":           func(o outcome) { o.is(faulty, "fault host n01").says("slower) at 64 KiB") },
		"latency-host":       func(o outcome) { o.is(faulty, "fault host n08").says("slower) at 8 B") },
		"latency-pair":       func(o outcome) { o.is(faulty, "fault pair n02 n06") },
		"one-rank": func(o outcome) {
			o.is(faulty, "fault host n12").confirmed(false).says("Rank 22", "its link is sound")
		},
		"one-gpu": func(o outcome) { o.is(faulty, "fault host n01").says("Rank 2 on n01, with its GPU") },
		"slow-from-mid-run": func(o outcome) {
			o.is(faulty, "fault host n03").confirmed(true).says("since 12:35:23 UTC")
		},
		"dead-cable-streams": func(o outcome) { o.faults("cable:leaf2:spine1,spine1:leaf2 down").hosts("hhhhhh") },
		"two-lossy-cables": func(o outcome) {
			o.faults("cable:leaf2:spine1,spine1:leaf2 loss", "cable:leaf4:spine3,spine3:leaf4 loss")
		},
		"starved-streams": func(o outcome) {
			o.faults("uplink:n[10-12] down").says("n01 and n08 carries no data, which may be streams")
		},
		"stalled-retests":        func(o outcome) { o.faults("cable:leaf3:spine3,spine3:leaf3 rate") },
		"stalls-on-shared-cores": func(o outcome) { o.is(inconclusive, "warning uplink leaf3") },
		"one-dip":                func(o outcome) { o.faults() },
		"rails-not-joined":       func(o outcome) { o.is(inconclusive, "warning fabric").says("not joined", "--rails") },
		"mtu":                    func(o outcome) { o.faults("host:n04 mtu") },
		"netmask":                func(o outcome) { o.is(faulty, "fault unreachable n04") },
		"slow-on-all-rails":      func(o outcome) { o.is(faulty, "fault host n3").says("on all 4 rails") },
		// Every pair was cut, and the run gave up after three steps.
		"nothing-works": func(o outcome) { o.faults("pair:many down") },
		// The file has no count of the packets that each flow sent again.
		"inbound-loss": func(o outcome) { o.faults() },
		// Its retests also show the link between the leaves at half the rate.
		"ticket-figures": func(o outcome) {
			o.faults("host:n06 rate", "lost:n03", "uplink:leaf1,leaf2 rate").
				says("n06: 63.2 Mbit/s, other nodes 251 Mbit/s (4.0 times slower)")
		},
	} {
		t.Run(name, func(t *testing.T) { verify(checkCase(t, savedCase(t, name), diagnose.Options{})) })
	}
}

// These ran on the routed lab, each with one bad cable and switches that do not let it be named.
func TestLossOnUnknownPaths(t *testing.T) {
	for name, verify := range map[string]func(outcome){
		"loss-in-a-burst":      func(o outcome) { o.faults("uplink:leaf4 loss") },
		"loss-in-a-slow-queue": func(o outcome) { o.faults("uplink:leaf1 rate") },
		"loss-that-times-out":  func(o outcome) { o.faults("uplink:leaf4 rate").says("failed on a slow path") },
		"loss-of-two-hosts":    func(o outcome) { o.faults().says("n02: loses") },
		"loss-on-one-path":     func(o outcome) { o.faults("cable:leaf4:spine2,spine2:leaf4") },
		"loss-never-retested":  func(o outcome) { o.faults().says("leaf4 had slow or lossy flows") },
		"loss-amid-collisions": func(o outcome) { o.faults().says("no part explains that") },
	} {
		t.Run(name, func(t *testing.T) {
			o := checkCase(t, savedCase(t, name), diagnose.Options{})
			if verify(o); o.Verdict == healthy {
				t.Error("it is called healthy")
			}
		})
	}
}

func TestABaselineNeverExcuses(t *testing.T) {
	checkCase(t, savedCase(t, "not-repaired"), diagnose.Options{Baseline: savedCase(t, "not-repaired-before")}).
		is(faulty, "fault host n04").says("It is unchanged")
}

func TestTheSheetAndTheVerdictTellOneStory(t *testing.T) {
	for name, c := range map[string]struct {
		limits  results.Limits
		verdict diagnose.Verdict
		outcome string
	}{
		"latency-host":       {results.Limits{MaxLatency: 2e-6}, faulty, "fail n08"},
		"one-gpu":            {results.Limits{MinBandwidth: 40e9}, faulty, "fail n01"},
		"stopped-with-limit": {results.Limits{}, inconclusive, "open"},
	} {
		o := checkCase(t, savedCase(t, name), diagnose.Options{Limits: c.limits})
		line := o.Criteria[0]
		if got := strings.Join(append([]string{line.Outcome}, line.Hosts...), " "); got != c.outcome ||
			o.Verdict != c.verdict {
			t.Errorf("%s: the sheet says %s, and the verdict is %s", name, got, o.Verdict)
		}
	}
}

// A class excuses what its bandwidth accounts for, whatever the size of the messages.
func TestAClassExcusesNoMoreThanItsBandwidth(t *testing.T) {
	for _, c := range []struct {
		bytes   int64
		factor  float64
		healthy bool
	}{{8, 1.5, true}, {8, 8, false}, {8 << 10, 8, false}, {1 << 20, 3.5, true}} {
		l := newLab(t, 8, 1).slow(c.factor, rank(3))
		l.Sweeps[0].MessageBytes = c.bytes
		l.Declared.Classes = []results.NodeClass{{Name: "old", Hosts: []string{"n04"}, Bandwidth: 3e9}}
		if o := l.test(); (o.Verdict == healthy) != c.healthy {
			t.Errorf("%v times slower with %d B: %s", c.factor, c.bytes, o.text())
		}
	}
}

func TestMostPortsSlow(t *testing.T) {
	const verdicts = "fffffffffffffffhhhhh"
	run := savedCase(t, "most-ports-slow")
	checkCase(t, run, diagnose.Options{}).hosts(verdicts).says("runs at 4X SDR")
	run.Sweeps[0].Devices = nil
	checkCase(t, run, diagnose.Options{}).hosts(verdicts)
}

func TestAnotherProcessOnTheCoresIsNoRegression(t *testing.T) {
	checkCase(t, savedCase(t, "cpu-hog-after"), diagnose.Options{Baseline: savedCase(t, "cpu-hog-before")}).faults()
}

func TestUplinkOfHostsThatTheTopologyLacks(t *testing.T) {
	file, err := os.Open("testdata/cases/partial-topology.conf")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	topology, err := diagnose.ReadTopology(file)
	if err != nil {
		t.Fatal(err)
	}
	checkCase(t, savedCase(t, "partial-topology"), diagnose.Options{Topology: topology}).faults("uplink:n[25-32]")
}
