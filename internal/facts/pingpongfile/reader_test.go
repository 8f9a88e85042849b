package pingpongfile

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"linktest/internal/base/hdf5"
	"linktest/results"
	"linktest/tests/harness"
)

func needLibrary(t testing.TB) {
	t.Helper()
	if hdf5.Load() != nil {
		harness.Lack(t, "libhdf5")
	}
}

// The expected figures are those that h5dump prints.
func TestOddRankCount(t *testing.T) {
	needLibrary(t)
	run, closeFile, err := Open("testdata/n3-odd.h5")
	if err != nil {
		t.Fatal(err)
	}
	defer closeFile() //nolint:errcheck // only read
	if s := run.Sweeps[0]; !run.Complete || s.MessageBytes != 1024 || s.Messages != 25 || run.Ranks[2].Host != "node02" || run.Ranks[1].Core != 1 {
		t.Errorf("got %+v", run)
	}
	all, err := run.Summarize(0)
	if err != nil || all.Measured != 4 || all.Failed != 0 {
		t.Errorf("got %+v, %v", all, err)
	}
	row, err := run.Row(nil, 0, 0)
	if err != nil || len(row) != 1 {
		t.Fatalf("got %+v, %v", row, err)
	}
	if c := row[0]; c.To != 2 || c.Samples != 1 || math.Abs(c.Mean-4.805e-6) > 1e-11 || c.StdDev != 0 || !math.IsNaN(c.Min) {
		t.Errorf("got %+v", c)
	}
}

func FuzzOpen(f *testing.F) {
	needLibrary(f)
	original, err := os.ReadFile("testdata/n8.h5")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(original)
	f.Add(original[:len(original)-100])
	crashes := slices.Clone(original)
	crashes[943] ^= 4 // libhdf5 1.10.8 reads out of bounds
	f.Add(crashes)
	path := filepath.Join(f.TempDir(), "fuzz.h5")
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		run, closeFile, err := Open(path)
		if err != nil {
			return
		}
		defer closeFile() //nolint:errcheck // only read
		row, err := run.Row(nil, 0, 0)
		if err != nil || slices.ContainsFunc(row, func(c results.Cell) bool { return c.Status == results.OK && !(c.Mean > 0) }) {
			t.Errorf("got %+v, %v", row, err)
		}
	})
}
