package sionfile_test

import (
	"path/filepath"
	"testing"

	"linktest/results"
	"linktest/tests/synthetic"
)

func BenchmarkRow(b *testing.B) {
	const ranks = 2048
	path := filepath.Join(b.TempDir(), "run.sion")
	if _, err := (synthetic.Plan{Ranks: ranks, Checkpoint: 500}).Write(path); err != nil {
		b.Fatal(err)
	}
	run := open(b, path)
	var row []results.Cell
	for from := 0; b.Loop(); from++ {
		var err error
		if row, err = run.Row(row, 0, from%ranks); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/(ranks-1), "ns/cell")
}
