package sionfile_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"linktest/results"
	"linktest/sionfile"
	"linktest/sionfile/internal/container"
	"linktest/tests/synthetic"
)

func wantEventful(t *testing.T, path string, want *results.Run) {
	t.Helper()
	got := *open(t, path)
	for sweep := range want.Sweeps {
		for from := range want.Ranks {
			cells := row(t, &got, sweep, from)
			if len(cells) != 6 {
				t.Fatalf("sweep %d, rank %d: %d cells", sweep, from, len(cells))
			}
			for i, c := range cells {
				to := i / 2
				if to >= from {
					to++
				}
				if w := eventfulCell(sweep, from, to, i%2); !near(c, w) || c.Step != w.Step {
					t.Errorf("sweep %d, rank %d: got %+v, want %+v", sweep, from, c, w)
				}
			}
		}
	}
	if time.Since(got.Written) > time.Hour || !got.Started.Equal(want.Started) {
		t.Errorf("started %v, written %v", got.Started, got.Written)
	}
	got.Cells, got.Started, got.Written, got.Warnings = nil, want.Started, want.Written, nil
	if g, w := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", *want); g != w {
		t.Errorf("got  %s\nwant %s", g, w)
	}
}

func TestRunReadsBackBeforeAndAfterClose(t *testing.T) {
	run := eventful()
	run.Settings.Title = "not UTF-8: \xff"
	w, path := create(t, run, false)
	if fresh := open(t, path); fresh.Complete || len(fresh.Ranks) != 4 || measured(t, fresh) != 0 {
		t.Errorf("a new file reads as %+v", fresh)
	}
	play(t, w, run, w.Cell)
	check(t, w.Checkpoint())
	run.Stopped = "the run is still going, was killed, or ran out of disk"
	wantEventful(t, path, run)

	check(t, w.Close(false, "interrupted"))
	run.Stopped = "interrupted"
	wantEventful(t, path, run)
	if warnings := open(t, path).Warnings; len(warnings) > 0 {
		t.Error(warnings)
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
	if _, err := sionfile.Create(path, run, false); !errors.Is(err, fs.ErrExist) {
		t.Errorf("creating it again gave %v", err)
	}
}

func TestRanksWriteTheirOwnBlocks(t *testing.T) {
	run := eventful()
	w, path := create(t, run, true)
	ranks := make([]*sionfile.RankWriter, len(run.Ranks))
	for rank := 1; rank < len(ranks); rank++ {
		var err error
		ranks[rank], err = sionfile.OpenRank(path, rank)
		check(t, err)
	}
	play(t, w, run, func(sweep, from int, c results.Cell) {
		if from == 0 {
			w.Cell(sweep, from, c)
			return
		}
		ranks[from].Cell(sweep, c)
		check(t, ranks[from].Checkpoint())
	})
	check(t, errors.Join(ranks[1].Close(), ranks[2].Close()))

	// Rank 3 dies half-way through a frame.
	c, err := container.Open(path)
	check(t, err)
	defer c.Close()
	if offset := c.Stream(3).Offset(0); offset%4096 != 0 {
		t.Errorf("rank 3 begins at %d", offset)
	}
	before := len(contents(t, path))
	ranks[3].Cell(0, synthetic.Cell(3, 0, 9))
	check(t, ranks[3].Checkpoint())
	check(t, os.Truncate(path, int64(before+30)))

	check(t, w.Close(true, ""))
	ranks[3].Cell(0, synthetic.Cell(3, 1, 9))
	if err := ranks[3].Close(); err == nil || !strings.Contains(err.Error(), "closed the file") {
		t.Errorf("writing after the end gave %v", err)
	}
	run.Complete = true
	wantEventful(t, path, run)
}

func TestOpenRankRefuses(t *testing.T) {
	for _, c := range []struct {
		parallel bool
		rank     int
	}{{false, 1}, {true, 0}, {true, 4}} {
		w, path := create(t, eventful(), c.parallel)
		if _, err := sionfile.OpenRank(path, c.rank); err == nil {
			t.Errorf("%+v was accepted", c)
		}
		check(t, w.Close(true, ""))
	}
}

func TestEveryStreamIsPlainZstd(t *testing.T) {
	c, err := container.Open("testdata/format-1.sion")
	check(t, err)
	defer c.Close()
	decoder, err := zstd.NewReader(nil)
	check(t, err)
	defer decoder.Close()
	for rank := range c.Tasks() {
		stream := make([]byte, c.Stream(rank).Length)
		check(t, new(container.Window).Read(c.Stream(rank), stream, 0))
		var header zstd.Header
		check(t, header.Decode(stream[24:]))
		records, err := decoder.DecodeAll(stream, nil)
		if err != nil || !header.HasCheckSum || len(records) == 0 || (rank == 0) != bytes.Contains(records, []byte("leaf0")) {
			t.Errorf("rank %d: %d bytes of records, checksum %t, error %v", rank, len(records), header.HasCheckSum, err)
		}
	}
}

// Rows are dense or sparse, longer than a frame, and arrive in any order, with times from picoseconds to hours.
func TestAnyCellsReadBackInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	scale := func(octaves float64) float64 { return math.Exp2(octaves * (2*random.Float64() - 1)) }
	for _, size := range []struct{ ranks, cells int }{{2, 1}, {2, 40000}, {300, 257}, {300, 900}, {70000, 300}} {
		w, path := create(t, synthetic.Plan{Ranks: size.ranks, Rounds: 1}.Run(), false)
		var want []results.Cell
		for i, pass := range random.Perm(size.cells) {
			c := results.Cell{To: 1 + random.Int32N(int32(size.ranks-1)), Pass: int32(3 * pass), Status: results.OK, Samples: 1 + random.Int32N(1<<random.IntN(31))}
			c.Mean = 1e-4 * scale(26)
			c.StdDev, c.Min, c.Max = c.Mean*scale(20), c.Mean/(1+scale(20)), c.Mean*(1+scale(20))
			switch random.IntN(12) {
			case 0:
				c.StdDev, c.Min, c.Max = 0, c.Mean, c.Mean
			case 1:
				c.Samples, c.StdDev, c.Min, c.Max = results.Unknown, math.NaN(), math.NaN(), math.NaN()
			case 2:
				c = results.Cell{To: c.To, Pass: c.Pass, Status: results.Failed, Cause: results.Timeout}
			case 3:
				c.Status, c.Cause, c.Min = results.Failed, results.Corrupt, 0
			}
			w.Cell(0, 0, c)
			if want = append(want, c); i == size.cells/10 {
				check(t, w.Checkpoint())
			}
		}
		slices.SortFunc(want, func(a, b results.Cell) int { return int(a.To-b.To)<<32 + int(a.Pass-b.Pass) })
		check(t, w.Checkpoint())
		unclosed := open(t, path)
		check(t, w.Close(true, ""))
		for _, run := range []*results.Run{unclosed, open(t, path)} {
			got, err := run.Cells(make([]results.Cell, 2), 0, 0)
			check(t, err)
			if !slices.EqualFunc(got[2:], want, near) {
				t.Errorf("%+v, complete %t: the cells differ", size, run.Complete)
			}
		}
	}
}

func TestEightBytesACell(t *testing.T) {
	for name, plan := range map[string]synthetic.Plan{
		"natural order":    {Ranks: 1000, Checkpoint: 5},
		"shuffled pairing": {Ranks: 1000, Checkpoint: 100, Pairings: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "run.sion")
			cells, err := plan.Write(path)
			check(t, err)
			if size := float64(len(contents(t, path))) / float64(cells); size > 8 {
				t.Errorf("%.2f bytes a cell", size)
			}
			run := open(t, path)
			var readers sync.WaitGroup
			for first := range 2 {
				readers.Go(func() {
					for from := first; from < plan.Ranks; from += 2 {
						got, err := run.Cells(nil, 0, from)
						if err != nil || len(got) != plan.Ranks-1 || slices.ContainsFunc(got, func(c results.Cell) bool {
							return !near(c, synthetic.Cell(from, int(c.To), 0))
						}) {
							t.Errorf("row %d is wrong; error %v", from, err)
						}
					}
				})
			}
			readers.Wait()
		})
	}
}

func TestSampledRunCostsWhatItMeasured(t *testing.T) {
	const ranks = 1 << 16
	path := filepath.Join(t.TempDir(), "run.sion")
	cells, err := synthetic.Plan{Ranks: ranks, Rounds: 4}.Write(path)
	check(t, err)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run := open(t, path)
	runtime.ReadMemStats(&after)
	size, memory := len(contents(t, path)), after.TotalAlloc-before.TotalAlloc
	if got := measured(t, run); got != cells || size > 200*ranks || memory > 1000*ranks {
		t.Errorf("%d of %d cells; %d bytes of file and %d allocated for each rank", got, cells, size/ranks, memory/ranks)
	}
}

func TestStrayValuesAreReportedAndHarmNothing(t *testing.T) {
	w, path := create(t, eventful(), false)
	for name, stray := range map[string]func(){
		"sweep":    func() { w.Step(3, results.Step{}) },
		"rank":     func() { w.State(-1, results.Lost, "") },
		"partner":  func() { w.Cell(0, 0, synthetic.Cell(0, 4, 0)) },
		"diagonal": func() { w.Cell(0, 1, synthetic.Cell(1, 1, 0)) },
		"time":     func() { w.Cell(0, 0, results.Cell{To: 1, Status: results.OK, Mean: math.NaN()}) },
	} {
		stray()
		if w.Checkpoint() == nil {
			t.Errorf("a stray %s went unreported", name)
		}
	}
	w.Cell(0, 0, results.Cell{To: 2})
	w.Cell(0, 0, synthetic.Cell(0, 1, 0))
	check(t, w.Close(true, ""))
	if run := open(t, path); !run.Complete || len(row(t, run, 0, 0)) != 1 || row(t, run, 0, 0)[0].Step != results.Unknown {
		t.Errorf("got %+v", row(t, run, 0, 0))
	}
}

// A limit on the size of files stands in for a full disk: a write stops part of the way.
func TestFullDiskLosesNothingThatWasSaved(t *testing.T) {
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	w, path := create(t, synthetic.Plan{Ranks: 4}.Run(), false)
	add := func(first, last int) {
		for pass := first; pass < last; pass++ {
			w.Cell(0, 3, synthetic.Cell(3, 0, pass))
		}
	}
	onFullDisk := func(save func() error) {
		t.Helper()
		check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(len(contents(t, path)) + 50), Max: limit.Max}))
		err := save()
		check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
		if !errors.Is(err, syscall.EFBIG) || !strings.Contains(err.Error(), path) {
			t.Fatalf("got %v", err)
		}
	}
	wantCells := func(count int) {
		t.Helper()
		if run := open(t, path); run.Complete || len(row(t, run, 0, 3)) != count || len(run.Warnings) != 1 {
			t.Fatalf("%d cells, want %d; warnings %q", len(row(t, run, 0, 3)), count, run.Warnings)
		}
	}
	add(0, 3)
	check(t, w.Checkpoint())
	add(3, 100)
	onFullDisk(w.Checkpoint)
	wantCells(3)
	check(t, w.Checkpoint())
	wantCells(100)
	onFullDisk(func() error { return w.Close(true, "") })
	wantCells(100)
}

func TestFileStaysWholeIfItCannotBeCompacted(t *testing.T) {
	run := eventful()
	w, path := create(t, run, false)
	play(t, w, run, w.Cell)
	check(t, os.Rename(path, path+".moved"))
	check(t, w.Close(true, ""))
	run.Complete = true
	wantEventful(t, path+".moved", run)
}

func TestRankWriterIsSmall(t *testing.T) {
	const ranks = 1 << 17
	run := &results.Run{Ranks: make([]results.Rank, ranks), Sweeps: make([]results.Sweep, 1)}
	w, path := create(t, run, true)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	rank, err := sionfile.OpenRank(path, 1)
	check(t, err)
	for to := range 500 {
		rank.Cell(0, synthetic.Cell(1, ranks-1-to, 0))
	}
	check(t, rank.Close())
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 2<<20 {
		t.Errorf("%d bytes were allocated", allocated)
	}
	check(t, w.Close(true, ""))
	if cells := row(t, open(t, path), 0, 1); len(cells) != 500 {
		t.Errorf("%d cells", len(cells))
	}
}
