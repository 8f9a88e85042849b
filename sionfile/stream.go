package sionfile

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"linktest/results"
	"linktest/sionfile/internal/container"
	"linktest/sionfile/internal/payload"
)

// stream is the growing data of one rank.
type stream struct {
	chunks  container.Chunks
	length  int64
	pending []pendingCell
}

type pendingCell struct {
	sweep int
	results.Cell
}

// appender adds frames to the streams of a file.
type appender struct {
	file    io.WriterAt
	ranks   int
	encoder *payload.Encoder
	cells   int64 // saved so far
	refused error // the first thing since the last checkpoint that does not belong to the run
	row     []results.Cell
}

func (a *appender) refuse(what string, value any) {
	if a.refused == nil {
		a.refused = fmt.Errorf("%s does not fit the run, and was not saved: %+v", what, value)
	}
}

func (a *appender) takeRefusal() (err error) {
	err, a.refused = a.refused, nil
	return err
}

func (a *appender) buffer(s *stream, sweep, from int, c results.Cell) {
	switch {
	case c.Status == results.Untested:
	case uint(sweep) < payload.MaxSweeps && payload.Valid(&c, from, a.ranks):
		s.pending = append(s.pending, pendingCell{sweep, c})
	default:
		a.refuse(fmt.Sprintf("a cell of rank %d", from), c)
	}
}

// saveCells writes a rank's pending cells. After an error they are still pending.
func (a *appender) saveCells(s *stream, rank int) error {
	if len(s.pending) == 0 {
		return nil
	}
	bySweep := func(a, b pendingCell) int { return cmp.Compare(a.sweep, b.sweep) }
	if !slices.IsSortedFunc(s.pending, bySweep) {
		slices.SortStableFunc(s.pending, bySweep)
	}
	a.encoder.Begin(rank, s.length)
	for i, c := range s.pending {
		a.row = append(a.row, c.Cell)
		if i+1 == len(s.pending) || s.pending[i+1].sweep != c.sweep {
			a.encoder.Cells(c.sweep, a.ranks, a.row)
			a.row = a.row[:0]
		}
	}
	if err := a.save(s); err != nil {
		return err
	}
	a.cells, s.pending = a.cells+int64(len(s.pending)), s.pending[:0]
	return nil
}

// save appends what the encoder holds. After an error the stream ends where it did before.
func (a *appender) save(s *stream) error {
	piece, err := a.encoder.End()
	if err != nil {
		return err
	}
	if err := s.chunks.Write(a.file, piece, s.length); err != nil {
		return err
	}
	s.length += int64(len(piece))
	return nil
}
