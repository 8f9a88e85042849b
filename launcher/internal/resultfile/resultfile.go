// Package resultfile opens a result of any kind that linktest reads.
package resultfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"linktest/internal/base/exit"
	"linktest/internal/base/hdf5"
	"linktest/internal/facts/pairfile"
	"linktest/internal/facts/pingpongfile"
	"linktest/results"
	"linktest/sionfile"
)

const sionMagic = "sion"

// IsCSV reports whether a file is named like a table of pairs.
func IsCSV(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".csv" || extension == ".tsv"
}

// Open reads a SION file of linktest or LinkTest 1.2, an HDF5 file of mympingpong or a CSV file of pairs,
// whatever its name. Errors that the file causes, now or in reading its cells, have exit status 2.
func Open(path string) (run *results.Run, closeFile func() error, err error) {
	run, closeFile, err = open(path)
	if errors.Is(err, hdf5.ErrNoLibrary) {
		return nil, nil, err
	}
	if err != nil {
		return nil, nil, exit.With(exit.Usage, err)
	}
	cells := run.Cells
	run.Cells = func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
		dst, err := cells(dst, sweep, from)
		if err != nil {
			err = exit.Usagef("%s: %w", path, err)
		}
		return dst, err
	}
	return run, closeFile, nil
}

func open(path string) (*results.Run, func() error, error) {
	magic, err := readMagic(path)
	if err != nil {
		return nil, nil, err
	}
	if magic == hdf5.Magic {
		return pingpongfile.Open(path)
	}
	if !strings.HasPrefix(magic, sionMagic) {
		run, err := pairfile.Read(path)
		if IsCSV(path) || !errors.Is(err, pairfile.ErrNoHeader) {
			return run, func() error { return nil }, err
		}
	}
	file, err := sionfile.Open(path)
	if err != nil {
		return nil, nil, err
	}
	return file.Run, file.Close, nil
}

func readMagic(path string) (string, error) {
	// Opening a pipe could wait for ever, and a result is not read in order.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", exit.Usagef("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	magic, err := io.ReadAll(io.LimitReader(file, int64(len(hdf5.Magic))))
	return string(magic), err
}
