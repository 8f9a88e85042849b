package sionfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"linktest/results"
	"linktest/sionfile/internal/container"
	"linktest/sionfile/internal/payload"
)

// compact replaces a closed file by one without holes, in which each row is
// sorted and compressed as a whole. It holds one row at a time.
func compact(path string) error {
	source, err := container.Open(path)
	if err != nil {
		return err
	}
	defer source.Close()
	reader, err := payload.Read(source)
	if err != nil {
		return err
	}
	run := reader.Run
	if len(run.Warnings) > 0 {
		return errors.New("a copy would hide the damage")
	}
	target, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer target.Cleanup() //nolint:errcheck // leaves at worst a hidden file
	if err := pack(target, filepath.Base(path), run, reader.Progress); err != nil {
		return err
	}
	return target.CloseAtomicallyReplace()
}

// Write writes a whole run, from any source, as a result of linktest. It goes
// through a temporary file, since the header gives the lengths of all that follows.
func Write(w io.Writer, run *results.Run) error {
	if err := checkShape(run); err != nil {
		return err
	}
	progress := payload.Progress{Written: run.Written, Closed: true, Complete: run.Complete, Stopped: run.Stopped}
	for sweep := range run.Sweeps {
		for rank := range run.Ranks {
			row, err := run.Cells(nil, sweep, rank)
			if err != nil {
				return err
			}
			progress.Cells += int64(len(row))
		}
	}
	file, err := os.CreateTemp("", "linktest-*.sion")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := pack(file, "linktest.sion", run, progress); err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return err
}

// pack writes a run with the streams back to back.
func pack(target io.WriterAt, name string, run *results.Run, progress payload.Progress) error {
	encoder, err := payload.NewEncoder(true)
	if err != nil {
		return err
	}
	packer := container.NewPacker(target, name, len(run.Ranks))
	var row []results.Cell
	for rank := range run.Ranks {
		encoder.Begin(rank, 0)
		if rank == 0 {
			encoder.Run(run)
			encoder.Progress(progress)
		}
		for sweep := range run.Sweeps {
			if row, err = run.Cells(row[:0], sweep, rank); err != nil {
				return err
			}
			encoder.Cells(sweep, len(run.Ranks), row)
		}
		piece, err := encoder.End()
		if err != nil {
			return err
		}
		if _, err := packer.Write(piece); err != nil {
			return err
		}
		if err := packer.EndStream(); err != nil {
			return err
		}
	}
	return packer.Finish()
}
