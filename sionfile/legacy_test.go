package sionfile_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linktest/results"
	"linktest/sionfile"
	"linktest/sionfile/internal/container"
)

type linkTestFigures struct {
	Hosts        []string
	MessageBytes int64 `json:"message_bytes"`
	Messages     int
	AllToAll     bool
	Serial       bool
	Avg          float64     `json:"avg_s"`
	AllToAllMax  float64     `json:"alltoall_max_s"`
	Matrix       [][]float64 `json:"matrix_s"`
	Step         [][]int32
	Retests      []struct {
		From  int
		To    int32
		First float64 `json:"first_s"`
		Again float64 `json:"retest_s"`
	}
}

func wantLinkTest(t *testing.T, run *results.Run, figures string) {
	t.Helper()
	var want linkTestFigures
	check(t, json.Unmarshal(contents(t, strings.Replace(strings.TrimSuffix(figures, ".sion"), "-bigendian", "", 1)+".json"), &want))
	s := run.Sweeps[0]
	if !run.Complete || run.Version != "1.2p1" || len(run.Ranks) != len(want.Hosts) || run.Settings.Serial != want.Serial ||
		s.MessageBytes != want.MessageBytes || s.Messages != want.Messages || len(s.Retests) != len(want.Retests) {
		t.Fatalf("%s reads as %+v", figures, run)
	}
	if !run.Started.IsZero() || s.Mode != "" || s.Warmup != results.Unknown || run.Ranks[0].Core != results.Unknown {
		t.Errorf("%s: a value was made up in %+v", figures, run)
	}
	if want.AllToAll != (len(s.AllToAll) == 1) || want.AllToAll && math.Abs(s.AllToAll[0].Max-want.AllToAllMax) > 1e-9 {
		t.Errorf("%s: all-to-all %+v", figures, s.AllToAll)
	}
	for from, host := range want.Hosts {
		cells := row(t, run, 0, from)
		if run.Ranks[from].Host != host || len(cells) != len(want.Hosts)-1 {
			t.Errorf("%s: rank %d is %+v with %d cells", figures, from, run.Ranks[from], len(cells))
		}
		for _, c := range cells {
			if c.Mean != want.Matrix[from][c.To] || c.Step+1 != want.Step[from][c.To] || c.Samples != results.Unknown || !math.IsNaN(c.StdDev) {
				t.Errorf("%s: rank %d has %+v", figures, from, c)
			}
		}
	}
	for i, w := range want.Retests {
		if r := s.Retests[i]; r.From != w.From || r.Cell.To != w.To || r.First != w.First || r.Cell.Mean != w.Again {
			t.Errorf("%s: retest %+v, want %+v", figures, r, w)
		}
	}
	all, err := run.Summarize(0)
	if _, avg, _ := all.Times(); err != nil || math.Abs(avg-want.Avg) > 1e-12 {
		t.Errorf("%s: average %g, want %g; error %v", figures, avg, want.Avg, err)
	}
}

func TestReadsLinkTest12Exactly(t *testing.T) {
	paths, _ := filepath.Glob("testdata/linktest-1.2/*.sion")
	if len(paths) != 9 {
		t.Fatal(paths)
	}
	for _, path := range paths {
		wantLinkTest(t, open(t, path), path)
	}
}

func streams(t *testing.T, path string) (all [][]byte) {
	t.Helper()
	c, err := container.Open(path)
	check(t, err)
	defer c.Close()
	for rank := range c.Tasks() {
		all = append(all, make([]byte, c.Stream(rank).Length))
		check(t, new(container.Window).Read(c.Stream(rank), all[rank], 0))
	}
	return all
}

func pack(t *testing.T, path string, streams ...[]byte) string {
	t.Helper()
	file, err := os.Create(path)
	check(t, err)
	packer := container.NewPacker(file, "", len(streams))
	for _, stream := range streams {
		_, err := packer.Write(stream)
		check(t, errors.Join(err, packer.EndStream()))
	}
	check(t, errors.Join(packer.Finish(), file.Close()))
	return path
}

func TestLinkTest12InTwoFiles(t *testing.T) {
	const source = "testdata/linktest-1.2/n4-alltoall.sion"
	all, path := streams(t, source), filepath.Join(t.TempDir(), "split.sion")
	for index, name := range []string{path, path + ".000001"} {
		data := contents(t, pack(t, name, all[index], all[index+2]))
		data[28], data[32] = 2, byte(index)
		if index == 0 {
			data, _ = binary.Append(data, binary.LittleEndian, []int32{4, 0, 0, 1, 0, 0, 1, 1, 1})
		}
		check(t, os.WriteFile(name, data, 0o600))
	}
	wantLinkTest(t, open(t, path), source)
}

func TestLinkTest2IsNamedAndRefused(t *testing.T) {
	for magic, patch := range map[string]int32{"LKTST": 16, "LinkTest": 17} {
		stream, _ := binary.Append([]byte(magic), binary.LittleEndian, []int32{2, 1, patch, 0, 0, 0})
		_, err := sionfile.Open(pack(t, filepath.Join(t.TempDir(), "two.sion"), stream, nil))
		if want := fmt.Sprint("LinkTest 2.1.", patch); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func writeLinkTest12(t *testing.T, run *results.Run, sweep int) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "old.sion"))
	check(t, err)
	check(t, errors.Join(sionfile.WriteLinkTest12(file, run, sweep), file.Close()))
	return file.Name()
}

func TestWritesTheBytesOfLinkTest12(t *testing.T) {
	const source = "testdata/linktest-1.2/n16-parallel.sion"
	got, want := streams(t, writeLinkTest12(t, open(t, source), 0)), streams(t, source)
	const mean = 289 + 40 + 16 // whose last bits depend on the order of adding
	got[0][mean] = want[0][mean]
	if !slices.EqualFunc(got, want, bytes.Equal) {
		t.Error("the streams differ")
	}
}

func TestLinkTest12WithFailedPairsIsIncomplete(t *testing.T) {
	source := open(t, "testdata/format-1.sion")
	source.Sweeps[1].MessageBytes = 1024
	run := open(t, writeLinkTest12(t, source, 1))
	if run.Complete || measured(t, run) != 9 || len(run.Warnings) > 0 {
		t.Errorf("%d cells in %+v", measured(t, run), run)
	}
}

func TestDamagedLinkTest12GivesNoWrongTimeSilently(t *testing.T) {
	original, path := contents(t, "testdata/linktest-1.2/n4-alltoall.sion"), filepath.Join(t.TempDir(), "old.sion")
	whole := open(t, "testdata/linktest-1.2/n4-alltoall.sion")
	for at := 4096; at < 6200; at++ {
		flipped := slices.Clone(original)
		flipped[at] ^= 1 << (at % 7)
		for _, data := range [][]byte{flipped, original[:at]} {
			check(t, os.WriteFile(path, data, 0o600))
			file, err := sionfile.Open(path)
			if err != nil {
				continue
			}
			for from := range whole.Ranks {
				if len(file.Run.Warnings) == 0 && !slices.EqualFunc(row(t, file.Run, 0, from), row(t, whole, 0, from), func(a, b results.Cell) bool {
					return math.Abs(a.Mean-b.Mean) < 1e-7*b.Mean
				}) {
					t.Fatalf("damage at %d of %d bytes changed row %d", at, len(data), from)
				}
			}
			check(t, file.Close())
		}
	}
	huge := slices.Clone(original)
	huge[4096+409+8+7] ^= 1 // the exponent of cell (0, 1)
	if got, err := readAll(t, path, huge); err != nil || len(got.cells) != 11 || !strings.Contains(got.warnings[0], "offset 4513: the time from rank 0 to 1") {
		t.Errorf("a wild time gave %v, %v", got, err)
	}
	if got, err := readAll(t, path, original[:5200]); err != nil || len(got.cells) != 6 || got.complete {
		t.Errorf("two whole ranks gave %v, %v", got, err)
	}
}
