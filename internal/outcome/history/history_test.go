package history

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/results"
	"linktest/tests/nights"
)

func cluster(hosts int) nights.Cluster {
	return nights.Cluster{Hosts: hosts, Sizes: []int64{1 << 20}, Noise: 0.02}
}

// historyOf compares so many nights without writing them.
func historyOf(t *testing.T, c nights.Cluster, count int) *History {
	t.Helper()
	var observations []*observation
	for night := range count {
		run := c.Run(night)
		r, err := diagnose.Check(run, diagnose.Options{Sample: sampleFor(run)})
		if err != nil {
			t.Fatal(err)
		}
		observations = append(observations, newObservation(run, r, stampOf(run, fmt.Sprint(night))))
	}
	h := new(History)
	h.compare(observations)
	return h
}

func wantChanges(t *testing.T, h *History, want ...string) {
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
		"serial":  func(r *results.Run) { r.Settings.Serial = true },
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster(6)
			c.Slowdown = func(night, host int) float64 {
				return during(8, 99, 2)(night, host) * during(6, 8, 3, 1)(night, host)
			}
			c.Adjust = func(night int, run *results.Run) {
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

// A year of 1,000 hosts, as the series that its runs would give. Runs scatter by 1%, and one in fifty by far more.
func TestAYearOfNoiseHasNoStepAndALossOf5PercentShows(t *testing.T) {
	const hosts, runs, from = 1000, 365, 200
	random := rand.New(rand.NewPCG(1, 2))
	all := make([][]float64, hosts)
	for host := range all {
		for range runs {
			value := 0.01 * random.NormFloat64()
			if random.Float64() < 0.02 {
				value += 0.1 * random.ExpFloat64()
			}
			all[host] = append(all[host], value)
		}
	}
	scatter, found, exact := noiseOf(all...), 0, 0
	for host, values := range all {
		if starts := findSteps(values, scatter); len(starts) > 1 {
			t.Errorf("host %d has steps at %v", host, starts)
		}
		values = values[:from+12]
		for run := from; run < len(values); run++ {
			values[run] += math.Log(1.05)
		}
		if starts := findSteps(values, scatter); len(starts) == 2 {
			found++
			exact += len(slices.DeleteFunc(starts, func(at int) bool { return at != from }))
		}
	}
	t.Logf("within 12 runs, the loss shows for %d of %d hosts, and is dated to the run for %d", found, hosts, exact)
	if found < 0.95*hosts || exact < 0.9*hosts {
		t.Fail()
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
	if len(h.Fabric) != 2 || !strings.Contains(h.Fabric[0].Test, "fab0") || !strings.Contains(h.Fabric[1].Test, "data0") {
		t.Errorf("the tests are %+v", h.Fabric)
	}
}
