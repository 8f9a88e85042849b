package sionfile_test

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"linktest/results"
	"linktest/sionfile"
)

// What is all alike compresses to next to nothing, so a few kB can claim hundreds of MB.
func TestMemoryFollowsTheSizeOfTheFile(t *testing.T) {
	const claimed, mostBytes = 1 << 19, 64 << 20
	for refusal, add := range map[string]func(w *sionfile.Writer, i int32){
		"claims more cells": func(w *sionfile.Writer, i int32) {
			w.Cell(0, 0, results.Cell{To: 1, Pass: i, Status: results.OK, Samples: 1, Mean: 1, Min: 1, Max: 1})
		},
		"the journal unfolds": func(w *sionfile.Writer, _ int32) { w.Step(0, results.Step{}) },
	} {
		path := filepath.Join(t.TempDir(), "r.sion")
		w, err := sionfile.Create(path, &results.Run{Ranks: make([]results.Rank, 2), Sweeps: make([]results.Sweep, 1)},
			false)
		if err != nil {
			t.Fatal(err)
		}
		for i := range int32(claimed) {
			add(w, i)
		}
		if err := w.Close(true, ""); err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		file, err := sionfile.Open(path)
		if err == nil {
			_, err = file.Run.Summarize(0)
			_ = file.Close()
		}
		runtime.ReadMemStats(&after)
		used := after.TotalAlloc - before.TotalAlloc
		if err == nil || !strings.Contains(err.Error(), refusal) || used > mostBytes {
			t.Errorf("%d bytes were allocated, with the error %v; want %q", used, err, refusal)
		}
	}
}
