package sionfile

import (
	"errors"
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
	encoder, err := payload.NewEncoder(true)
	if err != nil {
		return err
	}
	target, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer target.Cleanup() //nolint:errcheck // leaves at worst a hidden file
	packer := container.NewPacker(target, filepath.Base(path), len(run.Ranks))
	var row []results.Cell
	for rank := range run.Ranks {
		encoder.Begin(rank, 0)
		if rank == 0 {
			encoder.Run(run)
			encoder.Progress(reader.Progress)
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
	if err := packer.Finish(); err != nil {
		return err
	}
	return target.CloseAtomicallyReplace()
}
