package sionfile

import (
	"errors"
	"fmt"
	"os"

	"linktest/results"
	"linktest/sionfile/internal/container"
	"linktest/sionfile/internal/payload"
)

// RankWriter writes the cells of one rank into its own blocks of a parallel
// file. Its cost does not depend on the number of ranks. It is for one goroutine.
type RankWriter struct {
	file     *os.File
	rank     int
	seat     container.Seat
	appender appender
	stream   stream
}

// OpenRank opens, for a rank other than 0, a file that [Create] made as parallel.
func OpenRank(path string, rank int) (*RankWriter, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	w := &RankWriter{file: file, rank: rank}
	if err := w.begin(); err != nil {
		return nil, errors.Join(w.named(err), file.Close())
	}
	return w, nil
}

func (w *RankWriter) begin() (err error) {
	if w.seat, err = container.FindSeat(w.file, w.rank); err != nil {
		return err
	}
	if err := w.checkOpen(); err != nil {
		return err
	}
	if w.seat.Block < minParallelBlock {
		return errors.New("the file was not made for ranks to write to")
	}
	w.stream.chunks = w.seat.Chunks
	w.appender = appender{file: w.file, ranks: w.seat.Tasks}
	w.appender.encoder, err = payload.NewEncoder(true)
	return err
}

// checkOpen keeps a rank that was given up for lost from writing over the trailer.
func (w *RankWriter) checkOpen() error {
	closed, err := w.seat.Closed(w.file)
	if closed {
		return errors.New("the run has ended and closed the file")
	}
	return err
}

// Cell buffers a cell that this rank started, as [Writer.Cell] does.
func (w *RankWriter) Cell(sweep int, c results.Cell) { w.appender.buffer(&w.stream, sweep, w.rank, c) }

// Checkpoint writes what is buffered, as [Writer.Checkpoint] does.
func (w *RankWriter) Checkpoint() error {
	if len(w.stream.pending) == 0 {
		return w.named(w.appender.takeRefusal())
	}
	if err := w.checkOpen(); err != nil {
		return w.named(err)
	}
	if err := w.appender.saveCells(&w.stream, w.rank); err != nil {
		return w.named(err)
	}
	return w.named(errors.Join(w.file.Sync(), w.appender.takeRefusal()))
}

// Close saves the rest. It must return before [Writer.Close] is called.
func (w *RankWriter) Close() error { return errors.Join(w.Checkpoint(), w.file.Close()) }

func (w *RankWriter) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("rank %d: %w", w.rank, named(w.file.Name(), err))
}
