package export

import (
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"
	"strings"

	"linktest/internal/base/exit"
	"linktest/internal/base/keep"
	"linktest/internal/facts/pingpongfile"
	"linktest/results"
	"linktest/sionfile"
)

// AllSweeps selects every sweep of a run.
const AllSweeps = -1

// maxMatrixRanks bounds the formats that spend bytes on every pair; a matrix of float64 then has 8 GiB.
const maxMatrixRanks = 1 << 15

// selection is a run and some of its sweeps.
type selection struct {
	*results.Run
	sweeps []int
}

type format struct {
	matrix bool // has room for all N² cells
	single bool // holds one sweep
	result bool // is what some link test writes
	write  func(*os.File, selection) error
}

func formatOf(path string) (format, error) {
	stream := func(write func(io.Writer, selection) error) func(*os.File, selection) error {
		return func(file *os.File, s selection) error { return write(file, s) }
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv":
		return format{write: stream(writeCSV)}, nil
	case ".json":
		return format{write: stream(writeJSON)}, nil
	case ".npz":
		return format{matrix: true, write: stream(writeNPZ)}, nil
	case ".npy":
		return format{matrix: true, single: true, write: stream(writeNPY)}, nil
	case ".h5", ".hdf5":
		return format{matrix: true, single: true, result: true, write: func(file *os.File, s selection) error {
			return pingpongfile.Write(file.Name(), s.Run, s.sweeps[0], pingpongfile.Attributes{})
		}}, nil
	case ".sion":
		return format{matrix: true, single: true, result: true, write: func(file *os.File, s selection) error {
			return sionfile.WriteLinkTest12(file, s.Run, s.sweeps[0])
		}}, nil
	}
	return format{}, exit.Usagef("cannot tell a format from the name %q; end it in .csv, .json, .npy, .npz, "+
		".h5 or .sion", path)
}

func choose(run *results.Run, sweep int) (selection, error) {
	s := selection{Run: run}
	for i := range run.Sweeps {
		if sweep == i || sweep == AllSweeps {
			s.sweeps = append(s.sweeps, i)
		}
	}
	if len(s.sweeps) == 0 {
		return s, exit.Usagef("the run has no such sweep: it has %d, counted from 0", len(run.Sweeps))
	}
	return s, nil
}

// File writes one sweep or AllSweeps in the format that the extension of path
// names. The file appears whole or not at all. It replaces what was there,
// unless that may be a result: File then returns the name that it is kept under.
func File(path string, run *results.Run, sweep int) (kept string, err error) {
	f, err := formatOf(path)
	if err != nil {
		return "", err
	}
	s, err := choose(run, sweep)
	switch {
	case err != nil:
		return "", err
	case f.single && len(s.sweeps) > 1:
		return "", exit.Usagef("a %s file holds one sweep; choose one with --sweep 0 to %d", filepath.Ext(path),
			len(s.sweeps)-1)
	case f.result && run.Sweeps[s.sweeps[0]].Pattern != results.Pairs:
		return "", exit.Usagef("a %s file holds pairs, and the pattern %s would pass for them; export it to .csv, "+
			".json or .npz", filepath.Ext(path), run.Sweeps[s.sweeps[0]].Pattern)
	case f.matrix && len(run.Ranks) > maxMatrixRanks:
		return "", exit.Usagef("a %s file holds every pair, so it is limited to %d ranks; "+
			"export these %d to .csv or .json", filepath.Ext(path), maxMatrixRanks, len(run.Ranks))
	}
	write := func(file *os.File) error { return f.write(file, s) }
	if f.result {
		return keep.ReplaceResult(path, write)
	}
	return "", keep.Replace(path, write)
}

// CSV writes one sweep or AllSweeps as File does for a name that ends in .csv.
func CSV(w io.Writer, run *results.Run, sweep int) error {
	s, err := choose(run, sweep)
	if err != nil {
		return err
	}
	return writeCSV(w, s)
}

// row is the cells that one rank started in one sweep.
type row struct {
	sweep, from int
	cells       []results.Cell
}

// rows yields the selected rows in order. Times that were not measured are NaN.
// In a sweep that has gaps, each row has a cell for every rank, its own included.
func (s selection) rows(gaps func(sweep int) bool) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		var stored, full []results.Cell
		nan := math.NaN()
		for _, sweep := range s.sweeps {
			for from := range s.Ranks {
				var err error
				stored, err = s.Row(stored, sweep, from)
				for i := range stored {
					if c := &stored[i]; c.Status != results.OK && c.Samples <= 0 {
						c.Mean, c.StdDev, c.Min, c.Max = nan, nan, nan, nan
					}
				}
				cells := stored
				if gaps(sweep) {
					full = full[:0]
					for to := range s.Ranks {
						full = append(full, results.Cell{To: int32(to), Step: results.Unknown, Mean: nan, StdDev: nan,
							Min: nan, Max: nan})
					}
					for _, c := range stored {
						full[c.To] = c
					}
					cells = full
				}
				if !yield(row{sweep, from, cells}, err) {
					return
				}
			}
		}
	}
}

// listsUntested reports whether a list of cells has lines for untested ones.
// A sampled run, and any pattern but pairs, leaves out nearly all on purpose.
func (s selection) listsUntested(sweep int) bool {
	return s.Sweeps[sweep].Pattern == results.Pairs && s.Settings.Rounds <= 0 && len(s.Ranks) <= maxMatrixRanks
}
