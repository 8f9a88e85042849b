package pingpongfile

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"linktest/internal/base/hdf5"
	"linktest/results"
)

// exactAttribute marks a file of linktest's, in which a deviation is that of the
// samples alone. mympingpong puts a 0 before the samples of every cell.
const exactAttribute = "exact_stdev"

// Open reads a file. Its cells can be read until it is closed.
func Open(path string) (run *results.Run, closeFile func() error, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	file, err := hdf5.Open(path, "totalranks", "msgsize", "iterations", "aborted", "failed", exactAttribute, "data", "rankdata", "fail")
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	if run, err = read(file, info.Size()); err != nil {
		return nil, nil, errors.Join(fmt.Errorf("%s is damaged, or is not a result of mympingpong: %w", path, err), file.Close())
	}
	return run, file.Close, nil
}

func read(file *hdf5.File, size int64) (*results.Run, error) {
	var ranks, messageBytes, messages, aborted int64
	for _, a := range []struct {
		name  string
		value *int64
	}{{"totalranks", &ranks}, {"msgsize", &messageBytes}, {"iterations", &messages}, {"aborted", &aborted}} {
		var err error
		if *a.value, err = file.Int(a.name); err != nil {
			return nil, err
		}
		if *a.value < 0 {
			return nil, fmt.Errorf("attribute %q is %d", a.name, *a.value)
		}
	}
	data, err := hdf5.OpenArray[float32](file, "data", 3)
	if err != nil {
		return nil, err
	}
	// No filter that somebody may have applied shrinks a matrix more than a thousandfold.
	if n := uint64(ranks); n == 0 || data.Shape[0] != n || data.Shape[1] != n || data.Shape[2] != 3 || 12*float64(n)*float64(n) > 1024*float64(size) {
		return nil, fmt.Errorf("its %d bytes do not hold data of shape %v for %d ranks", size, data.Shape, ranks)
	}
	_, unmarked := file.Int(exactAttribute)
	m := matrix{data: data, exact: unmarked == nil}
	if failed, _ := file.Int("failed"); m.exact && failed != 0 {
		if m.fail, err = hdf5.OpenArray[int64](file, "fail", 2); err != nil {
			return nil, err
		}
		if !slices.Equal(m.fail.Shape, data.Shape[:2]) {
			return nil, fmt.Errorf("fail has the shape %v for %d ranks", m.fail.Shape, ranks)
		}
	}
	run := &results.Run{
		Tool: "mympingpong", Complete: aborted == 0, Cells: m.cells,
		Settings: results.Settings{Buffers: results.Unknown, Timeout: math.NaN()},
		Sweeps: []results.Sweep{{
			Mode: "mpi", Kernel: results.Semidirectional, MessageBytes: messageBytes, Messages: int(messages),
			Warmup: results.Unknown, Batch: results.Unknown,
		}},
	}
	if m.exact {
		run.Tool, run.Sweeps[0].Mode = "linktest", ""
	}
	if !run.Complete {
		run.Stopped = "it was aborted"
	}
	if run.Ranks, err = readRanks(file, int(ranks)); err != nil {
		return nil, err
	}
	_, err = run.Summarize(0) // so that damage is found now, and not half-way through a report
	return run, err
}

func readRanks(file *hdf5.File, count int) ([]results.Rank, error) {
	array, err := hdf5.OpenArray[hdf5.Name](file, "rankdata", 2)
	if err != nil {
		return nil, err
	}
	if array.Shape[0] != uint64(count) || array.Shape[1] != 2 {
		return nil, fmt.Errorf("rankdata has the shape %v for %d ranks", array.Shape, count)
	}
	names := make([]hdf5.Name, 2*count)
	if err := array.Read(0, names); err != nil {
		return nil, err
	}
	text := func(i int) string { return strings.TrimRight(string(names[i][:]), " \x00") }
	ranks := make([]results.Rank, count)
	for i := range ranks {
		ranks[i] = results.Rank{Host: text(2 * i), Core: results.Unknown, NUMA: results.Unknown, CoreGroup: results.Unknown}
		if core, err := strconv.Atoi(text(2*i + 1)); err == nil {
			ranks[i].Core = core
		}
	}
	return ranks, nil
}

type matrix struct {
	data  *hdf5.Array[float32]
	exact bool
	fail  *hdf5.Array[int64] // of linktest's files only: mympingpong counts rests there
}

func (m matrix) cells(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
	if sweep != 0 {
		return dst, fmt.Errorf("the run has no sweep %d", sweep)
	}
	row := make([]float32, 3*m.data.Shape[1])
	if err := m.data.Read(from, row); err != nil {
		return dst, err
	}
	failures := make([]int64, m.data.Shape[1])
	if m.fail != nil {
		if err := m.fail.Read(from, failures); err != nil {
			return dst, err
		}
	}
	for to := range failures {
		count, mean, deviation := float64(row[3*to]), float64(row[3*to+1]), float64(row[3*to+2])
		c := results.Cell{
			To: int32(to), Step: results.Unknown, Samples: int32(count), Status: results.OK,
			Mean: mean, StdDev: deviation, Min: math.NaN(), Max: math.NaN(),
		}
		switch {
		case failures[to] != 0 && to != from:
			c = results.Cell{To: c.To, Step: results.Unknown, Status: results.Failed}
		case count == 0 && !(mean > 0), mean == -1: // -1 is what a rank's rest leaves in column N-2
			continue
		case to == from || count < 1 || count != float64(c.Samples) || !(mean > 0 && mean <= math.MaxFloat32) || deviation < 0:
			return dst, fmt.Errorf("data[%d][%d] is %v, which is no measurement", from, to, row[3*to:3*to+3])
		case !m.exact:
			c.StdDev = withoutZero(count, mean, deviation)
		case math.IsNaN(deviation):
			c.Samples = results.Unknown
		}
		dst = append(dst, c)
	}
	return dst, nil
}

// withoutZero returns the deviation, with n-1 degrees of freedom, of n samples,
// given their mean and the population deviation of those samples and a 0.
func withoutZero(n, mean, deviation float64) float64 {
	if n == 1 {
		return 0
	}
	return math.Sqrt(max(0, (n+1)*deviation*deviation-n*mean*mean/(n+1)) / (n - 1))
}
