package rank

import (
	"cmp"
	"sync"
	"time"

	"linktest/internal/facts/machine"
	"linktest/internal/run/protocol"
	"linktest/results"
	"linktest/sionfile"
)

func (r *rank) rest(order *protocol.Rest, part protocol.RestPart) (reply protocol.Rested) {
	// The launcher writes rank 0's stream, which also holds the records of the whole run.
	if order.File != "" && r.number != 0 {
		r.file.open(order.File, int(r.number))
		for _, handed := range part.Cells {
			r.file.add(handed.Sweep, handed.Cell)
		}
		if err := r.file.save(); err != nil {
			reply.Problem = err.Error()
		}
	}
	if part.Watch != nil {
		reply.Host = machine.This().Read(r.iface, *part.Watch)
	}
	reply.CPU = protocol.CPUSeconds()
	return reply
}

// ownFile is the rank's part of a parallel result file. Until opened it ignores cells.
type ownFile struct {
	mu      sync.Mutex
	writer  *sionfile.RankWriter
	err     error
	overdue *time.Timer // saves when a step takes so long that no rest comes
}

func (f *ownFile) open(path string, rank int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.writer == nil && f.err == nil {
		f.writer, f.err = sionfile.OpenRank(path, rank)
	}
}

func (f *ownFile) add(sweep int, cell results.Cell) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.writer == nil {
		return
	}
	if f.writer.Cell(sweep, cell); f.overdue == nil {
		f.overdue = time.AfterFunc(4*time.Second, func() { _ = f.save() }) // the next rest reports the error
	}
}

func (f *ownFile) save() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.overdue != nil {
		f.overdue.Stop()
		f.overdue, f.err = nil, cmp.Or(f.err, f.writer.Checkpoint())
	}
	return f.err
}

func (f *ownFile) close() {
	_ = f.save() // something is left only if the launcher is gone, and then nobody can be told
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.writer != nil {
		_ = f.writer.Close()
		f.writer = nil
	}
}
