package sionfile

import (
	"errors"
	"io/fs"

	"linktest/internal/base/class"
	"linktest/sionfile/internal/container"
	"linktest/sionfile/internal/payload"
)

// An error of [Open] or [Read] is that of the file system, or else one of these to errors.Is.
var (
	ErrNotResult = errors.New("not the result of a link test")
	ErrNewer     = errors.New("written by a newer release")
	ErrDamaged   = errors.New("too damaged to be read")
)

func classify(err error) error {
	var system *fs.PathError
	switch {
	case errors.Is(err, container.ErrForeign):
		return class.With(ErrNotResult, err)
	case errors.Is(err, payload.ErrNewer):
		return class.With(ErrNewer, err)
	case errors.As(err, &system):
		return err
	}
	return class.With(ErrDamaged, err)
}
