package history

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/launcher/internal/resultfile"
	"linktest/results"
	"linktest/tests/nights"
)

// judgedBy gives the verdict on a run with a folder as its baseline, and what Norm said.
func judgedBy(t *testing.T, folder string, run *results.Run) (*diagnose.Result, *results.Run, string) {
	t.Helper()
	var notes strings.Builder
	baseline := Norm(folder, run, func(format string, args ...any) { fmt.Fprintf(&notes, format+"\n", args...) })
	r, err := diagnose.Check(run, diagnose.Options{Baseline: baseline})
	if err != nil {
		t.Fatal(err)
	}
	return r, baseline, notes.String()
}

func TestTheNormIsThatOfTheRecentHealthyLikeRuns(t *testing.T) {
	folder := t.TempDir()
	c := cluster(8)
	// Long ago all was faster, one night was odd, then came faulty nights and unlike ones.
	c.Slowdown = func(night, host int) float64 {
		return during(0, 4, 0.5)(night, host) * during(7, 8, 3)(night, host) * during(9, 12, 5, 1)(night, host) *
			during(9, 16, 2)(night, host) * during(17, 18, 1.3)(night, host)
	}
	c.Adjust = func(night int, run *results.Run) {
		if night >= 12 && night < 16 {
			run.Sweeps[0].Streams = 8
		}
	}
	if err := c.Write(folder, 16); err != nil {
		t.Fatal(err)
	}
	r, _, notes := judgedBy(t, folder, c.Run(16))
	if len(r.Findings) > 0 || !strings.Contains(notes, "5 healthy runs") ||
		!strings.Contains(notes, "01-05 to 2025-01-09") {
		t.Errorf("%+v\n%s", r.Findings, notes)
	}
	r, _, _ = judgedBy(t, folder, c.Run(17))
	if len(r.Findings) != 1 || r.Findings[0].ID != "regression:all" || math.Abs(*r.Findings[0].Slowdown-1.3) > 0.05 {
		t.Errorf("%+v", r.Findings)
	}
}

func TestALossOfTheWholeFabricDoesNotBecomeTheNorm(t *testing.T) {
	folder := t.TempDir()
	c := cluster(6)
	c.Slowdown = during(2, 99, 1.5)
	for night := range 9 {
		run := c.Run(night)
		r, baseline, notes := judgedBy(t, folder, run)
		if (r.Verdict == diagnose.Faulty) != (night >= 2) || (baseline == nil) != (night == 0) {
			t.Fatalf("night %d is %s: %s\n%s", night, r.Verdict, r.Reason, notes)
		}
		if baseline != nil {
			if err := resultfile.RecordBaseline(run, baseline, folder); err != nil {
				t.Fatal(err)
			}
		}
		if err := nights.Save(filepath.Join(folder, nights.Name(night)), run); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheNormHasHostsThatOnlyOlderRunsHave(t *testing.T) {
	folder := t.TempDir()
	c := cluster(9)
	c.Absent = func(night, host int) bool { return night < 8 && (host == 8 || (night < 1) != (host < 4)) }
	if err := c.Write(folder, 8); err != nil {
		t.Fatal(err)
	}
	r, baseline, notes := judgedBy(t, folder, c.Run(8))
	if len(baseline.Ranks) != 8 || r.Verdict != diagnose.Healthy || !strings.Contains(notes, "6 healthy runs") {
		t.Errorf("%d hosts, %s\n%s", len(baseline.Ranks), r.Reason, notes)
	}
}

func TestTheNormOfALargeRunFitsItsResult(t *testing.T) {
	folder := t.TempDir()
	c := cluster(750)
	c.Slowdown = during(1, 2, 1.3)
	if err := c.Write(folder, 1); err != nil {
		t.Fatal(err)
	}
	run := c.Run(1)
	r, baseline, _ := judgedBy(t, folder, run)
	err := resultfile.RecordBaseline(run, baseline, folder)
	if err != nil || run.Inputs.Baseline.Packed == nil || len(r.Findings) != 1 || r.Findings[0].ID != "regression:all" {
		t.Errorf("%v; %d bytes were packed; %s", err, len(run.Inputs.Baseline.Packed), r.Reason)
	}
}

func TestTheRetestsOfOneFastNightAreNoNorm(t *testing.T) {
	folder := t.TempDir()
	c := cluster(6)
	c.Slowdown = during(2, 3, 0.6)
	c.Adjust = func(night int, run *results.Run) {
		if night != 2 {
			return
		}
		const fast = 60e-6
		for from := range c.Hosts {
			for range 3 {
				cell := results.Cell{To: int32((from + 1) % c.Hosts), Step: results.Unknown, Status: results.OK,
					Samples: 50, Mean: fast, Min: fast, Max: fast}
				retest := results.Retest{From: from, First: fast, Cell: cell}
				run.Sweeps[0].Retests = append(run.Sweeps[0].Retests, retest)
			}
		}
	}
	if err := c.Write(folder, 5); err != nil {
		t.Fatal(err)
	}
	r, baseline, notes := judgedBy(t, folder, c.Run(5))
	if r.Verdict != diagnose.Healthy || len(baseline.Sweeps[0].Retests) > 0 || !strings.Contains(notes, "5 healthy") {
		t.Errorf("%s\n%s", r.Reason, notes)
	}
}

func TestFocusRunsAndOtherNetworksAreNoNorm(t *testing.T) {
	for name, change := range map[string]func(*results.Run){
		"focus":   func(r *results.Run) { r.Settings.Focus = "n0001" },
		"network": func(r *results.Run) { useDevice(r, "data0") },
	} {
		folder := t.TempDir()
		c := cluster(6)
		c.Slowdown = during(2, 99, 2)
		c.Adjust = func(night int, run *results.Run) {
			useDevice(run, "fab0")
			if night >= 2 && night < 7 {
				change(run)
			}
		}
		if err := c.Write(folder, 7); err != nil {
			t.Fatal(err)
		}
		r, _, notes := judgedBy(t, folder, c.Run(7))
		if r.Verdict != diagnose.Faulty || !strings.Contains(notes, "2 healthy runs") {
			t.Errorf("%s: %s\n%s", name, r.Reason, notes)
		}
	}
}
