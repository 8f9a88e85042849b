package sionfile_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linktest/results"
	"linktest/sionfile"
)

// reading is all that a file says, as text.
type reading struct {
	complete bool
	warnings []string
	run      string
	cells    []string
}

// readAll also checks what every user of a run relies on.
func readAll(t testing.TB, path string, data []byte) (r reading, err error) {
	t.Helper()
	check(t, os.WriteFile(path, data, 0o600))
	file, err := sionfile.Open(path)
	if err != nil {
		return r, err
	}
	defer file.Close()
	run := *file.Run
	for sweep, s := range run.Sweeps {
		for from := range run.Ranks {
			cells, err := run.Cells(nil, sweep, from)
			if err != nil {
				return r, err
			}
			for _, c := range cells {
				if int(c.To) >= len(run.Ranks) || c.To < 0 || int(c.To) == from || int(c.Step) >= len(s.Steps) || c.Step < results.Unknown {
					t.Fatalf("rank %d has the cell %+v", from, c)
				}
				c.Step = 0 // may be lost with the steps
				r.cells = append(r.cells, fmt.Sprint(sweep, from, c))
			}
		}
	}
	run.Cells = nil
	r.complete, r.warnings, r.run = run.Complete, run.Warnings, fmt.Sprint(run)
	return r, nil
}

func TestDamageIsNeverSilent(t *testing.T) {
	t.Parallel()
	closed, unclosed := eventfulFiles(t)
	path := filepath.Join(t.TempDir(), "damaged.sion")
	for _, original := range [][]byte{closed, unclosed} {
		whole, err := readAll(t, path, original)
		check(t, err)
		salvaged := 0
		try := func(what string, at int, data []byte) {
			got, err := readAll(t, path, data)
			switch {
			case err != nil:
				if !strings.Contains(err.Error(), "offset ") {
					t.Fatalf("%s at %d: no offset in %q", what, at, err)
				}
			case len(got.warnings) == 0:
				if got.run != whole.run || !slices.Equal(got.cells, whole.cells) {
					t.Fatalf("%s at %d changed the run without a warning", what, at)
				}
			case got.complete:
				t.Fatalf("%s at %d: complete, with the warnings %q", what, at, got.warnings)
			case slices.ContainsFunc(got.cells, func(c string) bool { return !slices.Contains(whole.cells, c) }):
				t.Fatalf("%s at %d gave a wrong cell", what, at)
			case len(got.cells) > 0 && len(got.cells) < len(whole.cells):
				salvaged++
			}
		}
		for at := range original {
			if !whole.complete && (at%7 != 0 || original[at] == 0) {
				continue
			}
			flipped := slices.Clone(original)
			flipped[at] ^= 1 << (at % 8)
			try("a flip", at, flipped)
			if at%5 == 0 {
				try("a cut", at, original[:at])
			}
		}
		if salvaged < 100 {
			t.Errorf("only %d damaged files gave the rest of their cells", salvaged)
		}
	}
}

func TestOneBadFrameCostsOnlyItsCells(t *testing.T) {
	data, _ := eventfulFiles(t)
	label := []byte("\x5c\x2a\x4d\x18")
	at := bytes.LastIndex(data[:bytes.LastIndex(data, label)], label) // rank 3, sweep 1
	data[at+40] ^= 1
	got, err := readAll(t, filepath.Join(t.TempDir(), "damaged.sion"), data)
	check(t, err)
	if want := fmt.Sprintf("offset %d: data of rank 3", at); len(got.cells) != 72-6 || !strings.HasPrefix(got.warnings[0], want) {
		t.Errorf("%d cells, warnings %q", len(got.cells), got.warnings)
	}
}

func TestFileThatChangesWhileOpen(t *testing.T) {
	data, _ := eventfulFiles(t)
	path := filepath.Join(t.TempDir(), "run.sion")
	check(t, os.WriteFile(path, data, 0o600))
	run := open(t, path)
	check(t, os.WriteFile(path, make([]byte, len(data)), 0o600))
	if cells, err := run.Cells(nil, 0, 2); err == nil {
		t.Errorf("got %v", cells)
	}
}

func FuzzOpen(f *testing.F) {
	closed, _ := eventfulFiles(f)
	f.Add(closed)
	f.Add(contents(f, "testdata/linktest-1.2/n4-alltoall-bigendian.sion"))
	f.Add(contents(f, "internal/container/testdata/par-b1.sion"))
	path := filepath.Join(f.TempDir(), "fuzz.sion")
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := readAll(t, path, data); err == nil && got.complete && len(got.warnings) > 0 {
			t.Errorf("complete, with the warnings %q", got.warnings)
		}
	})
}
