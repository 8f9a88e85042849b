package sionfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"linktest/internal/base/class"
	"linktest/results"
	"linktest/sionfile/internal/container"
	"linktest/sionfile/internal/legacy"
	"linktest/sionfile/internal/payload"
)

// File is an open result.
type File struct {
	Run       *results.Run // its cells can be read until Close
	container *container.Reader
}

// Open reads a result of linktest or LinkTest 1.2, whether it is closed, was left
// open or is still being written. Of a damaged file it returns what is intact,
// as an incomplete run with warnings, or else an error that gives the offset.
func Open(path string) (*File, error) {
	c, err := container.Open(path)
	if err != nil {
		return nil, named(path, classify(err))
	}
	run, err := readPayload(c)
	if err != nil {
		return nil, errors.Join(named(path, classify(err)), c.Close())
	}
	return &File{run, c}, nil
}

// Read is [Open] for a result of so many bytes that is not in a file.
// The run's cells are read from r when they are asked for.
func Read(r io.ReaderAt, size int64) (*results.Run, error) {
	c, err := container.Read(r, size)
	if err != nil {
		return nil, classify(err)
	}
	run, err := readPayload(c)
	return run, classify(err)
}

// Close releases the file.
func (f *File) Close() error { return f.container.Close() }

func readPayload(c *container.Reader) (*results.Run, error) {
	stream := c.Stream(0)
	start := make([]byte, min(stream.Length, 32))
	if err := new(container.Window).Read(stream, start, 0); err != nil {
		return nil, err
	}
	switch {
	case payload.Recognize(start):
		r, err := payload.Read(c)
		if err != nil {
			return nil, err
		}
		return r.Run, nil
	case legacy.Recognize(start):
		return legacy.Read(c)
	case c.Damage != nil:
		return nil, fmt.Errorf("%w, and no result of a link test can be found in it", c.Damage)
	}
	err := container.Errorf(stream.Offset(0), "this SION file is damaged, or is not the result of a link test")
	return nil, class.With(container.ErrForeign, err)
}

// named makes an error name its file, once.
func named(path string, err error) error {
	var known *fs.PathError
	if err == nil || errors.As(err, &known) && known.Path == path {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}
