package resultfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linktest/results"
	"linktest/sionfile"
)

func hosts(n int) *results.Run {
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
	head := hosts(ranks)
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
	small, large := hosts(3), hosts(ranks)
	must(t, RecordBaseline(small, baseline, path))
	must(t, RecordBaseline(large, baseline, path))
	unlike := hosts(3)
	unlike.Sweeps[0].Mode = "ucp"
	must(t, RecordBaseline(unlike, baseline, path))
	if unlike.Inputs.Baseline.Path != "" {
		t.Error("a baseline of another mode was stored")
	}
	must(t, closeFile())

	elsewhere := t.TempDir()
	firstRow := func(run *results.Run) ([]results.Cell, error) {
		opened, closeFile, err := OpenBaseline(run, filepath.Join(elsewhere, "run.sion"))
		if err != nil {
			return nil, err
		}
		defer func() { must(t, closeFile()) }()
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
