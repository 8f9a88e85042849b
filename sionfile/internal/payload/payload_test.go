package payload

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linktest/results"
	"linktest/sionfile/internal/container"
)

func twoRanks() *results.Run {
	return &results.Run{Ranks: []results.Rank{{Host: "a"}, {Host: "b"}}, Sweeps: []results.Sweep{{
		Devices: make([]results.Device, 2), Steps: []results.Step{{Avg: 1}}, Retests: []results.Retest{{From: 1}},
	}}, Samples: []results.HostSample{{Counters: map[string]uint64{"x": 1}}}}
}

// read returns the run in a file of two ranks whose first stream is what encode makes, with true checksums.
func read(t testing.TB, path string, encode func(*Encoder)) (*results.Run, []results.Cell, error) {
	t.Helper()
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	e, _ := NewEncoder(false)
	encode(e)
	stream, encodeErr := e.End()
	packer := container.NewPacker(file, "", 2)
	_, err = packer.Write(stream)
	if err := errors.Join(encodeErr, err, packer.EndStream(), packer.EndStream(), packer.Finish(), file.Close()); err != nil {
		t.Fatal(err)
	}
	c, err := container.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	r, err := Read(c)
	if err != nil {
		return nil, nil, err
	}
	cells, err := r.Run.Row(nil, 0, 0)
	return r.Run, cells, err
}

func oneCell() []byte {
	return new(tile).pack(nil, []results.Cell{{To: 1, Status: results.OK, Samples: 1, Mean: 1, Min: 1, Max: 1,
		Label: 1}})
}

func TestWhatALaterReleaseAddsIsSkipped(t *testing.T) {
	run, cells, err := read(t, filepath.Join(t.TempDir(), "x"), func(e *Encoder) {
		e.Run(twoRanks())
		e.record(99, "a new kind of record")
		addTable(e, kindSteps, 0, 1, []struct{ Avg, NewField float64 }{{2, 3}})
		e.record(kindProgress, map[string]any{"Closed": true, "Complete": true, "Cells": 1, "NewField": 1})
		e.flushJournal()
		body := append(oneCell(), "more planes"...)
		e.record(98, "a new kind beside the cells")
		e.records = append(appendRecordHead(e.records, kindCells, len(body)), body...)
		e.frame(0, 1, nil)
	})
	if err != nil || !run.Complete || run.Sweeps[0].Steps[1].Avg != 2 || len(cells) != 1 || cells[0].Mean != 1 {
		t.Errorf("got %+v, %+v, %v", run, cells, err)
	}
}

func TestRefusalsBehindTrueChecksums(t *testing.T) {
	afterRun := func(encode func(*Encoder)) func(*Encoder) {
		return func(e *Encoder) {
			e.Run(twoRanks())
			encode(e)
		}
	}
	for want, encode := range map[string]func(*Encoder){
		"has format 2":    func(e *Encoder) { e.record(kindRun, head{Format: 2}) },
		"a newer release": afterRun(func(e *Encoder) { e.records = append(e.records, byte(kindSteps), 2, 0) }),
		"names a rank":    afterRun(func(e *Encoder) { e.Hosts(nil, []StateChange{{Rank: 2}}) }),
		"malformed":       afterRun(func(e *Encoder) { e.Cells(0, 3, []results.Cell{{To: 2, Status: results.OK}}) }),
		"unfolds to more": afterRun(func(e *Encoder) {
			for range 1000 {
				e.record(kindAllToAll, table{Rows: maxTableRows})
			}
		}),
		"claims more cells": afterRun(func(e *Encoder) {
			e.flushJournal()
			e.record(kindCells, 0)
			e.frame(0, 1<<30, nil)
		}),
	} {
		_, _, err := read(t, filepath.Join(t.TempDir(), "x"), encode)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "offset") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzRecords reaches the decoders that the checksums shield from a fuzzer of whole files.
func FuzzRecords(f *testing.F) {
	e, _ := NewEncoder(false)
	run := twoRanks()
	e.record(kindRun, head{Format: Version, Sweeps: make([]sweepHead, 2)})
	addTable(e, kindRanks, 0, 0, run.Ranks)
	addTable(e, kindDevices, 0, 0, run.Sweeps[0].Devices)
	e.record(kindDevices, table{Sweep: 1, SameAs: new(0)})
	e.Sweep(0, 0, &run.Sweeps[0])
	e.Hosts(run.Samples, []StateChange{{Rank: 1, State: results.Lost}})
	e.Progress(Progress{Closed: true, Cells: 1})
	f.Add(e.records, append(appendRecordHead(nil, kindCells, len(oneCell())), oneCell()...), uint16(1))
	path := filepath.Join(f.TempDir(), "fuzz.sion")
	f.Fuzz(func(t *testing.T, journalRecords, cellRecords []byte, count uint16) {
		run, cells, err := read(t, path, func(e *Encoder) {
			e.records = append(e.records, journalRecords...)
			e.flushJournal()
			e.records = append(e.records, cellRecords...)
			e.frame(0, int(count), nil)
		})
		if err == nil && (len(run.Ranks) != 2 || len(cells) > 1 || len(cells) == 1 && cells[0].To != 1) {
			t.Errorf("got %+v with the cells %+v", run, cells)
		}
	})
}
