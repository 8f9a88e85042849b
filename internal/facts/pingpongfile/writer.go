package pingpongfile

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"linktest/internal/base/hdf5"
	"linktest/results"
)

// Attributes are the root attributes that a run does not determine.
type Attributes struct {
	PairMode string // "shuffle" if empty
	Rounds   int    // nr_tests; the number of the sweep's steps if 0
}

// Write stores a sweep, one row at a time, in a file that it makes or empties.
// A cell without a result has no samples and NaN times; a failed one also counts in "fail".
func Write(path string, run *results.Run, sweep int, a Attributes) (err error) {
	file, err := hdf5.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	failed, err := writeCells(file, run, sweep)
	if err != nil {
		return err
	}
	s, seconds := &run.Sweeps[sweep], 0.0
	if n := len(s.Steps); n > 0 && !math.IsNaN(s.Steps[0].Start) {
		seconds = s.Steps[n-1].Start + s.Steps[n-1].Duration - s.Steps[0].Start
	}
	for _, attribute := range []struct {
		name  string
		value any
	}{
		{"aborted", !run.Complete}, {"failed", failed}, {"iterations", int64(max(s.Messages, 0))},
		{"msgsize", s.MessageBytes},
		{"nr_tests", int64(cmp.Or(a.Rounds, len(s.Steps)))}, {"pairmode", cmp.Or(a.PairMode, "shuffle")},
		{"ppgroup", int64(s.Batch)}, {"ppmode", string(s.Kernel)}, {"timing", int64(seconds)},
		{"totalranks", int64(len(run.Ranks))}, {exactAttribute, true},
	} {
		if err := file.Set(attribute.name, attribute.value); err != nil {
			return err
		}
	}
	return writeRanks(file, run.Ranks)
}

func writeCells(file *hdf5.File, run *results.Run, sweep int) (failed bool, err error) {
	n := uint64(len(run.Ranks))
	data, err := hdf5.CreateArray[float32](file, "data", n, n, 3)
	if err != nil {
		return false, err
	}
	var fail *hdf5.Array[int64]
	var cells []results.Cell
	row, failures, nan := make([]float32, 3*n), make([]int64, n), float32(math.NaN())
	for from := range run.Ranks {
		if cells, err = run.Row(cells, sweep, from); err != nil {
			return false, err
		}
		for to := range n {
			row[3*to], row[3*to+1], row[3*to+2], failures[to] = 0, nan, nan, 0
		}
		clear(row[3*from:][:3])
		for _, c := range cells {
			if c.Status == results.OK {
				copy(row[3*c.To:], []float32{float32(max(c.Samples, 1)), float32(c.Mean), float32(c.StdDev)})
				continue
			}
			failures[c.To] = 1
			if fail == nil {
				if fail, err = hdf5.CreateArray[int64](file, "fail", n, n); err != nil {
					return false, err
				}
			}
		}
		if err = data.Write(from, row); err == nil && fail != nil {
			err = fail.Write(from, failures) // rows before the first failure read as zeros
		}
		if err != nil {
			return false, err
		}
	}
	return fail != nil, nil
}

func writeRanks(file *hdf5.File, ranks []results.Rank) error {
	array, err := hdf5.CreateArray[hdf5.Name](file, "rankdata", uint64(len(ranks)), 2)
	if err != nil {
		return err
	}
	names := make([]hdf5.Name, 2*len(ranks))
	for i, rank := range ranks {
		core := ""
		if rank.Core != results.Unknown {
			core = strconv.Itoa(rank.Core)
		}
		copy(names[2*i][:], fmt.Sprintf("%s%64s", rank.Host, ""))
		copy(names[2*i+1][:], fmt.Sprintf("%-64s", core))
	}
	return array.Write(0, names)
}
