package resultfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/results"
	"linktest/sionfile"
)

func runOn(n int) *results.Run {
	run := &results.Run{Sweeps: []results.Sweep{{Mode: "tcp"}}}
	for i := range n {
		run.Ranks = append(run.Ranks, results.Rank{Host: fmt.Sprint("n", i)})
	}
	return run
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBaselineIsPackedOrFoundAgain(t *testing.T) {
	const ranks = 710 // whose pairs are more than maxBaselineCells
	path := filepath.Join(t.TempDir(), "good.sion")
	head := runOn(ranks)
	head.Inputs.Baseline.Path = "/an/older/one"
	w, err := sionfile.Create(path, head, false)
	must(t, err)
	for from := range ranks {
		for to := range int32(ranks) {
			if int(to) != from {
				w.Cell(0, from, results.Cell{To: to, Status: results.OK, Samples: 1, Mean: float64(to + 1)})
			}
		}
	}
	must(t, w.Close(true, ""))
	baseline, closeFile, err := Open(path)
	must(t, err)
	small, large := runOn(3), runOn(ranks)
	must(t, RecordBaseline(small, baseline, path))
	must(t, RecordBaseline(large, baseline, path))
	unlike := runOn(3)
	unlike.Sweeps[0].Mode = "ucp"
	must(t, RecordBaseline(unlike, baseline, path))
	if unlike.Inputs.Baseline.Path != "" {
		t.Error("a baseline of another mode was stored")
	}
	must(t, closeFile())

	elsewhere := t.TempDir()
	firstRow := func(run *results.Run) ([]results.Cell, error) {
		var options diagnose.Options
		done, err := UseBaseline(run, filepath.Join(elsewhere, "run.sion"), &options)
		defer done()
		if err != nil {
			return nil, err
		}
		opened := options.Baseline
		if run == small && opened.Inputs.Baseline.Path != "" {
			t.Error("the packed baseline has a baseline")
		}
		return opened.Row(nil, 0, 0)
	}
	kept := strings.TrimSuffix(path, "sion") + "20260102-030405.sion"
	for _, place := range []string{path, kept, filepath.Join(elsewhere, "good.sion")} {
		must(t, os.Rename(path, place))
		if row, err := firstRow(large); err != nil || len(row) != ranks-1 {
			t.Errorf("at %s: %d cells, %v", place, len(row), err)
		}
		path = place
	}
	must(t, os.WriteFile(path, []byte("another"), 0o600))
	if _, err := firstRow(large); err == nil || !strings.Contains(err.Error(), "gone or has changed") {
		t.Errorf("a changed baseline gives %v", err)
	}
	if row, err := firstRow(small); err != nil || len(row) != 2 || row[1].Mean != 3 {
		t.Errorf("the packed baseline gives %+v, %v", row, err)
	}
}

func TestOnlyTheRunsOwnHostsAreCommon(t *testing.T) {
	run := &results.Run{Ranks: []results.Rank{{Host: "node1.n03"}, {Host: "n05"}}}
	baseline := &results.Run{Ranks: []results.Rank{{Host: "node1.n04"}, {Host: "node1.n03"}, {Host: "n05.example.org"}}}
	if got := fmt.Sprint(commonRanks(run, baseline)); got != "map[1:true 2:true]" {
		t.Errorf("the common ranks are %s", got)
	}
}

func TestAStoredBaselineOfAnotherNetworkCountsAsMissing(t *testing.T) {
	run, baseline := runOn(1), runOn(1)
	baseline.Sweeps[0].Devices = []results.Device{{Name: "fab0"}}
	baseline.Cells = func(dst []results.Cell, _, _ int) ([]results.Cell, error) { return dst, nil }
	must(t, RecordBaseline(run, baseline, "fab0.sion"))
	run.Sweeps[0].Devices = []results.Device{{Name: "data0"}}
	if _, err := UseBaseline(run, "run.sion", new(diagnose.Options)); err == nil || !strings.Contains(err.Error(), "tcp over data0") {
		t.Errorf("got %v", err)
	}
}
