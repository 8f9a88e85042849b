package history

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/internal/base/hostlist"
	"linktest/internal/facts/timeline"
	"linktest/results"
	"linktest/tests/nights"
)

// TestMain keeps the tests out of the user's cache.
func TestMain(m *testing.M) {
	if err := errors.Join(os.Unsetenv("XDG_CACHE_HOME"), os.Unsetenv("HOME")); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func cluster(hosts int) nights.Cluster {
	return nights.Cluster{Hosts: hosts, Sizes: []int64{1 << 20}, Noise: 0.02}
}

// historyOf compares so many nights without writing them.
func historyOf(t *testing.T, c nights.Cluster, count int) *timeline.History {
	t.Helper()
	var observations []*observation
	var seen tests
	for night := range count {
		run := c.Run(night)
		r, err := diagnose.Check(run, diagnose.Options{Sample: sampleFor(run)})
		if err != nil {
			t.Fatal(err)
		}
		o := newObservation(run, r, fmt.Sprint(night))
		seen.assign(o)
		observations = append(observations, o)
	}
	h := new(timeline.History)
	compare(h, observations)
	return h
}

func wantChanges(t *testing.T, h *timeline.History, want ...string) {
	t.Helper()
	var got []string
	for _, c := range h.Changes {
		text := fmt.Sprint(c.ID, " ", c.State, " ", filepath.Base(c.Since))
		if c.Repaired != nil {
			text += " " + filepath.Base(*c.Repaired)
		}
		got = append(got, text)
	}
	if !slices.Equal(got, want) {
		var text strings.Builder
		_ = h.Write(&text)
		t.Fatalf("got %q, want %q\n%s", got, want, &text)
	}
}

func during(first, end int, factor float64, hosts ...int) func(night, host int) float64 {
	return func(night, host int) float64 {
		if night >= first && night < end && (len(hosts) == 0 || slices.Contains(hosts, host)) {
			return factor
		}
		return 1
	}
}

func TestEachKindOfCourse(t *testing.T) {
	c := cluster(16)
	c.Absent = func(night, host int) bool { return night%7 == 3 && host >= 12 || host == 9 && night > 32 }
	c.Slowdown = func(night, host int) float64 {
		if host == 7 && night%9 == 4 {
			return 3
		}
		return during(20, 99, 1.07, 2)(night, host) * during(10, 14, 2, 5)(night, host) *
			during(30, 99, 4, 9)(night, host) * during(0, 25, 1.1, 13)(night, host)
	}
	h := historyOf(t, c, 42)
	wantChanges(t, h, "host:n0009 persists 30", "host:n0002 persists 20", "host:n0007 intermittent 4",
		"host:n0005 repaired 10 14", "host:n0013 improved 25")
	if got := *h.Changes[1].Slowdown; math.Abs(got-1.06) > 0.02 {
		t.Errorf("a loss of 7%% reads %v", got)
	}
	if when := h.Changes[0].When; !strings.Contains(when, "last tested in 32") {
		t.Errorf("a host that is gone: %s", when)
	}
}

func TestTheWholeFabricIsOneChange(t *testing.T) {
	c := cluster(12)
	c.Slowdown = during(15, 99, 1.08)
	wantChanges(t, historyOf(t, c, 30), "fabric:all persists 15")

	c.Slowdown = during(4, 99, 2)
	wantChanges(t, historyOf(t, c, 5), "fabric:all persists 4")

	// Those that stayed as they were have not got faster.
	c.Slowdown = during(15, 99, 1.08, 0, 1, 2, 3, 4, 5, 6, 7, 8)
	wantChanges(t, historyOf(t, c, 30), "fabric:all persists 15")

	c.Slowdown = func(night, _ int) float64 { return 1 + 0.001*float64(night) }
	h := historyOf(t, c, 120)
	if d := h.Fabric[0]; len(h.Changes) != 1 || h.Changes[0].ID != fabricID || math.Abs(d.Last/d.First-1.11) > 0.02 {
		t.Errorf("a drift of 11%% gives %+v and %s", h.Changes, h.Describe(&d))
	}
}

func TestOnlyLikeIsComparedWithLike(t *testing.T) {
	for name, change := range map[string]func(*results.Run){
		"mode":    func(r *results.Run) { r.Sweeps[0].Mode = "tcp" },
		"kernel":  func(r *results.Run) { r.Sweeps[0].Kernel = results.Bidirectional },
		"size":    func(r *results.Run) { r.Sweeps[0].MessageBytes *= 2 },
		"streams": func(r *results.Run) { r.Sweeps[0].Streams = 4 },
		"pattern": func(r *results.Run) { r.Sweeps[0].Pattern = results.Ring },
		"network": func(r *results.Run) { useDevice(r, "data0") },
		"serial":  func(r *results.Run) { r.Settings.Serial = true },
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster(6)
			c.Slowdown = func(night, host int) float64 {
				return during(8, 99, 2)(night, host) * during(6, 8, 3, 1)(night, host)
			}
			c.Adjust = func(night int, run *results.Run) {
				useDevice(run, "fab0")
				if night >= 8 {
					change(run)
				}
			}
			// The fabric has not got slower, and the host is not shown to be repaired.
			wantChanges(t, historyOf(t, c, 16), "host:n0001 persists 6")
		})
	}
}

func TestOtherHostsAreNoChange(t *testing.T) {
	c := cluster(40)
	c.Sizes = []int64{8, 1 << 20}
	c.Slowdown = func(_, host int) float64 { return 1 + 0.08*float64(host/20) }
	c.Absent = func(night, host int) bool { return host < night-10 || host > night+10 }
	h := historyOf(t, c, 42)
	wantChanges(t, h)
	if len(h.Fabric) != len(c.Sizes) {
		t.Errorf("%d tests", len(h.Fabric))
	}
}

func TestFilesInAnyOrderWithDamageAndCopies(t *testing.T) {
	folder := t.TempDir()
	c := cluster(6)
	c.Slowdown = during(2, 99, 3, 4)
	if err := c.Write(folder, 5); err != nil {
		t.Fatal(err)
	}
	path := func(night int) string { return filepath.Join(folder, nights.Name(night)) }
	whole, _ := os.ReadFile(path(1))
	for name, data := range map[string][]byte{"z-copy.sion": whole, "cut.sion": whole[:len(whole)-200],
		"empty.sion": nil,
		"notes.txt":  nil} {
		if err := os.WriteFile(filepath.Join(folder, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	h, err := Read([]string{path(4), folder, path(0)}, "bits")
	if err != nil {
		t.Fatal(err)
	}
	wantChanges(t, h, "host:n0004 persists night-002.sion")
	var skipped []string
	for _, s := range h.Skipped {
		skipped = append(skipped, filepath.Base(s.File))
	}
	if len(h.Runs) != 5 || strings.Join(skipped, " ") != "cut.sion empty.sion z-copy.sion" {
		t.Errorf("%d runs, and passed over %v", len(h.Runs), h.Skipped)
	}
}

// In the first run n04 is slow on fab0. The second tested data0.
func TestARunOnAnotherNetworkShowsNoRepair(t *testing.T) {
	h, err := Read([]string{"testdata/two-networks"}, "bits")
	if err != nil {
		t.Fatal(err)
	}
	wantChanges(t, h, "host:n04 persists 1.sion")
	if len(h.Fabric) != 2 || !strings.HasPrefix(h.Fabric[1].Test, "tcp over data0") {
		t.Errorf("the tests are %+v", h.Fabric)
	}
}

func useDevice(run *results.Run, name string) {
	run.Sweeps[0].Devices = nil
	for _, r := range run.Ranks {
		run.Sweeps[0].Devices = append(run.Sweeps[0].Devices, results.Device{Name: name, Address: name + r.Node})
	}
}

func TestOnlyTheSameTestAtLeastAsSensitiveShowsARepair(t *testing.T) {
	// n0001 is slow in the first two nights, or in the first four. The last two nights are adjusted.
	for name, c := range map[string]struct {
		slowNights int
		adjust     func(late bool, run *results.Run)
	}{
		"a wider threshold": {4, func(late bool, run *results.Run) {
			if late {
				run.Settings.Limits.Threshold = 3
			}
		}},
		"no limit": {2, func(late bool, run *results.Run) {
			if !late {
				run.Settings.Limits.MinBandwidth = 8e9
			}
		}},
		"a lower limit": {2, func(late bool, run *results.Run) {
			run.Settings.Limits.MinBandwidth = map[bool]float64{false: 8e9, true: 1e9}[late]
		}},
		"another adapter of the host": {2, func(late bool, run *results.Run) {
			useDevice(run, "mlx5_0")
			if late {
				run.Sweeps[0].Devices[1].Name = "mlx5_1"
			}
		}},
		"no devices recorded": {2, func(late bool, run *results.Run) {
			if !late {
				useDevice(run, "mlx5_0")
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			fabric := cluster(6)
			fabric.Slowdown = during(0, c.slowNights, 2, 1)
			fabric.Adjust = func(night int, run *results.Run) { c.adjust(night >= 2, run) }
			wantChanges(t, historyOf(t, fabric, 4), "host:n0001 persists 0")
		})
	}
}

func TestARepairOnOneNetworkLeavesTheFaultOnTheOther(t *testing.T) {
	c := cluster(6)
	c.Slowdown = during(0, 2, 3, 1)
	c.Adjust = func(night int, run *results.Run) { useDevice(run, []string{"fab0", "data0", "data0", "fab0"}[night]) }
	wantChanges(t, historyOf(t, c, 3), "host:n0001 persists 0")
	wantChanges(t, historyOf(t, c, 4), "host:n0001 repaired 0 3")
}

func TestSomeHostsOfANetworkWithTwoNamesShowARepair(t *testing.T) {
	c := cluster(8)
	c.Slowdown = during(0, 1, 3, 1)
	c.Absent = func(night, host int) bool { return night == 1 && host >= 5 }
	c.Adjust = func(night int, run *results.Run) {
		useDevice(run, "ens1")
		if night == 0 {
			run.Sweeps[0].Devices[7].Name = "eth2"
		}
	}
	wantChanges(t, historyOf(t, c, 2), "host:n0001 repaired 0 1")
}

func TestHostsAreFollowedWhateverTheirDomain(t *testing.T) {
	c := cluster(6)
	c.Slowdown = during(0, 2, 3, 1)
	c.Adjust = func(night int, run *results.Run) {
		for i := range run.Ranks {
			run.Ranks[i].Host = "node1." + run.Ranks[i].Host + []string{"", ".example.org", ""}[night]
		}
	}
	wantChanges(t, historyOf(t, c, 2), "host:node1.n0001.example.org persists 0")
	h := historyOf(t, c, 3)
	if len(h.Changes) != 1 || h.Changes[0].Course != "XX." {
		t.Errorf("%+v", h.Changes)
	}
}

func TestTheHostsOfOneFindingAreEachFollowed(t *testing.T) {
	c := cluster(6)
	var observations []*observation
	var seen tests
	for night, slow := range [][]string{{"n0001", "n0002", "n0003"}, {"n0002", "n0003"}} {
		run, group := c.Run(night), hostlist.Fold(slow)
		r := &diagnose.Result{Verdict: diagnose.Faulty, Findings: []diagnose.Finding{{ID: "host:" + group,
			Kind: diagnose.KindHost, Severity: diagnose.Fault, Hosts: slow, Summary: group + ": slow"}}}
		if night == 1 {
			r.Hosts = []diagnose.Host{{Name: "n0001", Verdict: diagnose.Healthy}}
		}
		o := newObservation(run, r, fmt.Sprint(night))
		seen.assign(o)
		observations = append(observations, o)
	}
	h := new(timeline.History)
	compare(h, observations)
	wantChanges(t, h, "host:n[0002-0003] persists 0", "host:n0001 repaired 0 1")
	if got := h.Changes[1].Summary; got != "n0001, among n[0001-0003]: slow" {
		t.Errorf("the summary is %q", got)
	}
}

func TestStepsAndDriftsAreDatedToTheNight(t *testing.T) {
	const from, seeds = 12, 20
	drift := func(nights int) float64 { return math.Pow(1.03, float64(nights)) }
	for _, kind := range []struct {
		name   string
		loss   func(nights int) float64
		nights int
	}{
		{"a step of 8%", func(int) float64 { return 1.08 }, 4},
		{"a drift to 13%", drift, 4},
		{"a drift into a fault", drift, 10},
	} {
		exact := 0
		for seed := range uint64(seeds) {
			c := cluster(16)
			c.Seed = seed
			c.Slowdown = func(night, host int) float64 {
				return during(from, 99, kind.loss(night-from+1), 3)(night, host)
			}
			h := historyOf(t, c, from+kind.nights)
			if len(h.Changes) != 1 || h.Changes[0].ID != "host:n0003" || h.Changes[0].State != timeline.Persists {
				t.Fatalf("%s, seed %d: %+v", kind.name, seed, h.Changes)
			}
			got := h.Changes[0]
			if got.First == from {
				exact++
			}
			if math.Abs(float64(got.First-from)) > 1 || math.Abs(*got.Slowdown/kind.loss(kind.nights)-1) > 0.07 {
				t.Errorf("%s, seed %d: %s %s", kind.name, seed, got.Summary, got.When)
			}
		}
		t.Logf("%s: %d of %d are dated to the night", kind.name, exact, seeds)
		if exact < 0.8*seeds {
			t.Fail()
		}
	}
}

func TestOneSoundRunShowsARepairAfterALongFault(t *testing.T) {
	c := cluster(8)
	c.Slowdown = during(8, 16, 3, 2)
	h := historyOf(t, c, 17)
	wantChanges(t, h, "host:n0002 repaired 8 16")
	plot := h.Changes[0].Plot
	if ratio := *plot.Seconds[10] / plot.Peers[10].Median; math.Abs(ratio-3) > 0.2 {
		t.Errorf("it is drawn at %v times the time of its peers", ratio)
	}
}

func TestFocusRunsAreNoCourseOfTheFabric(t *testing.T) {
	c := cluster(6)
	c.Slowdown = during(8, 99, 2)
	c.Adjust = func(night int, run *results.Run) {
		if night >= 8 {
			run.Settings.Focus = "n0001"
		}
	}
	wantChanges(t, historyOf(t, c, 13))
}

func TestALostHostIsBackOnceItsNetworkIsTested(t *testing.T) {
	c := cluster(6)
	c.Absent = func(night, host int) bool { return night == 0 && host == 1 }
	c.Adjust = func(night int, run *results.Run) {
		useDevice(run, []string{"fab0", "data0", "fab0"}[night])
		if night == 0 {
			run.Job.Omitted = []results.OmittedNode{{Node: "n0001", Reason: "down", Fault: true}}
			run.Sweeps[0].MessageBytes *= 2
		}
	}
	wantChanges(t, historyOf(t, c, 2), "lost:n0001 persists 0")
	wantChanges(t, historyOf(t, c, 3), "lost:n0001 repaired 0 2")
}
