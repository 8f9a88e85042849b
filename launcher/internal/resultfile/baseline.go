package resultfile

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"linktest/diagnose"
	"linktest/internal/facts/alike"
	"linktest/internal/facts/hosts"
	"linktest/results"
	"linktest/sionfile"
)

// A baseline is packed if it has no more than this of the run's hosts, as all pairs of 700 ranks in one sweep have.
// A larger one would double the size of every result.
const (
	maxBaselineCells = 500_000
	maxBaselineBytes = 8 << 20
)

var errTooLarge = errors.New("the baseline is too large to pack")

// RecordBaseline stores in a run the cells of a baseline that lie between the run's hosts, or else what
// is needed to find its file again. A baseline that has none of the run's hosts or
// sweeps is not stored: a check would refuse it.
func RecordBaseline(run, baseline *results.Run, path string) error {
	common := commonRanks(run, baseline)
	sweeps := likeSweeps(run, baseline)
	if len(common) == 0 || len(sweeps) == 0 {
		return nil
	}
	run.Inputs.Baseline.Path = path
	packed, err := packBaseline(baseline, sweeps, common)
	if err == nil {
		run.Inputs.Baseline.Packed = packed
		return nil
	}
	sum, sumErr := Digest(path)
	run.Inputs.BaselineSHA256 = sum
	if errors.Is(err, errTooLarge) {
		return sumErr
	}
	return errors.Join(err, sumErr)
}

// likeSweeps returns the sweeps of the baseline that may be compared with one of the run's.
func likeSweeps(run, baseline *results.Run) []int {
	var like []int
	for i := range baseline.Sweeps {
		if alike.Find(run, &baseline.Sweeps[i]) >= 0 {
			like = append(like, i)
		}
	}
	return like
}

// commonRanks returns the ranks of the baseline whose hosts are the run's.
func commonRanks(run, baseline *results.Run) map[int]bool {
	now, before := hosts.Group(hosts.Names(run.Ranks)), hosts.Group(hosts.Names(baseline.Ranks))
	common := map[int]bool{}
	for _, host := range hosts.Match(now.Names, before.Names) {
		if host < 0 {
			continue
		}
		for _, rank := range before.Ranks[host] {
			common[rank] = true
		}
	}
	return common
}

// packBaseline returns a result file with the cells of some sweeps and ranks, and without inputs of its own.
func packBaseline(baseline *results.Run, sweeps []int, ranks map[int]bool) ([]byte, error) {
	folder, err := os.MkdirTemp("", "linktest-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	head := *baseline
	head.Inputs = results.Inputs{}
	path := filepath.Join(folder, "baseline.sion")
	w, err := sionfile.Create(path, &head, false)
	if err != nil {
		return nil, err
	}
	copyErr := copyCells(w, baseline, sweeps, ranks)
	if err := errors.Join(copyErr, w.Close(baseline.Complete, baseline.Stopped)); err != nil {
		return nil, err
	}
	packed, err := os.ReadFile(path)
	if len(packed) > maxBaselineBytes {
		return nil, errTooLarge
	}
	return packed, err
}

func copyCells(w *sionfile.Writer, run *results.Run, sweeps []int, ranks map[int]bool) (err error) {
	var cells []results.Cell
	copied := 0
	for _, sweep := range sweeps {
		for from := range ranks {
			if cells, err = run.Cells(cells[:0], sweep, from); err != nil {
				return err
			}
			for _, c := range cells {
				if ranks[int(c.To)] {
					w.Cell(sweep, from, c)
					copied++
				}
			}
			if copied > maxBaselineCells {
				return errTooLarge
			}
		}
	}
	return nil
}

// Digest returns the SHA-256 of a regular file.
func Digest(path string) ([]byte, error) {
	if _, err := readMagic(path); err != nil { // which refuses a pipe or a device
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return nil, err
	}
	return hash.Sum(nil), nil
}

// UseBaseline opens the baseline that a run recorded, if any, for the options. It is good until done is called, which
// is never nil. One that was not packed is looked for where it was, and beside the result at resultPath; in both
// places also under the names that a later run would have moved it to.
func UseBaseline(run *results.Run, resultPath string, opt *diagnose.Options) (done func(), err error) {
	if run.Inputs.Baseline.Path == "" {
		return func() {}, nil
	}
	baseline, closeFile, err := openStored(run, resultPath)
	if err != nil {
		return func() {}, err
	}
	done = func() { _ = closeFile() } // it was only read
	if len(run.Sweeps) > 0 && !alike.Compare(run, baseline) {
		return done, fmt.Errorf("the run's baseline %s has no sweep like the run's (%s)",
			run.Inputs.Baseline.Path, alike.TestOf(&run.Sweeps[0]).WithNetwork())
	}
	opt.Baseline = baseline
	return done, nil
}

func openStored(run *results.Run, resultPath string) (*results.Run, func() error, error) {
	stored := run.Inputs.Baseline
	if stored.Packed != nil {
		return openPacked(stored.Packed)
	}
	name := filepath.Base(stored.Path)
	stem := strings.TrimSuffix(name, filepath.Ext(name))
	for _, folder := range []string{filepath.Dir(stored.Path), filepath.Dir(resultPath)} {
		entries, _ := os.ReadDir(folder) // one that is gone has none
		for _, entry := range entries {
			if entry.Name() != name && !strings.HasPrefix(entry.Name(), stem+".") {
				continue
			}
			path := filepath.Join(folder, entry.Name())
			if sum, err := Digest(path); err == nil && bytes.Equal(sum, run.Inputs.BaselineSHA256) {
				return Open(path)
			}
		}
	}
	return nil, nil, fmt.Errorf("the run's baseline %s is gone or has changed; its SHA-256 was %x",
		stored.Path, run.Inputs.BaselineSHA256)
}

func openPacked(packed []byte) (*results.Run, func() error, error) {
	file, err := os.CreateTemp("", "linktest-baseline-")
	if err != nil {
		return nil, nil, fmt.Errorf("cannot unpack the run's baseline: %w", err)
	}
	defer os.Remove(file.Name()) // the reader keeps it open
	_, err = file.Write(packed)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, nil, fmt.Errorf("cannot unpack the run's baseline: %w", err)
	}
	opened, err := sionfile.Open(file.Name())
	if err != nil {
		return nil, nil, fmt.Errorf("the baseline that the run stored: %w", err)
	}
	return opened.Run, opened.Close, nil
}
