package coordinator

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"linktest/results"
	"linktest/sionfile"
)

func storeOf(t *testing.T, parallel bool) *store {
	s := &store{parallel: parallel}
	record := &results.Run{Tool: "linktest", Ranks: make([]results.Rank, 3),
		Sweeps: []results.Sweep{{Mode: "tcp", Kernel: results.Semidirectional, Messages: 1}}}
	if err := s.create(filepath.Join(t.TempDir(), "r.sion"), record); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestCellsAreSavedBeforeALongStep(t *testing.T) {
	s := storeOf(t, false)
	if s.due(time.Hour) {
		t.Error("nothing is due to be saved")
	}
	s.cell(0, 1, results.Cell{To: 2, Status: results.OK, Samples: 1, Mean: 1, Min: 1, Max: 1})
	if !s.due(savePeriod + time.Second) {
		t.Error("a cell would wait for the end of a long step")
	}
	s.save()
	file, err := sionfile.Open(s.path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if sum, err := file.Run.Summarize(0); err != nil || sum.Measured != 1 || s.due(time.Hour) {
		t.Errorf("the open file has %+v, %v", sum, err)
	}
}

func TestRanksThatSaveTheirOwnCellsAreHandedTheFailedOnes(t *testing.T) {
	s := storeOf(t, true)
	s.cell(0, 1, results.Cell{To: 0, Status: results.OK})
	s.cell(0, 1, results.Cell{To: 2, Status: results.Failed})
	s.cell(0, 0, results.Cell{To: 2, Status: results.Failed}) // rank 0's stream is the launcher's
	if len(s.handed) != 1 || len(s.handed[1]) != 1 || s.handed[1][0].Cell.To != 2 {
		t.Errorf("handed over: %+v", s.handed)
	}
}

func TestTheFirstErrorInSavingStopsTheRunAndIsReported(t *testing.T) {
	s, stops, full := storeOf(t, false), 0, errors.New("no space")
	s.fail = func() { stops++ }
	s.check(full)
	s.check(errors.New("a consequence"))
	if err := s.close(""); stops != 1 || !errors.Is(err, full) {
		t.Errorf("%d stops, and %v", stops, err)
	}
}
