package sionfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"linktest/results"
	"linktest/sionfile/internal/container"
	"linktest/sionfile/internal/payload"
)

// Block sizes. That of a parallel file is the file system's, within the bounds.
const (
	gatheredBlock    = 256
	minParallelBlock = 4 << 10  // a page
	maxParallelBlock = 16 << 20 // the largest block of GPFS
)

// Writer saves a run while it goes on. Only Checkpoint and Close compress or
// write; the other methods just buffer. A value that does not fit the run is
// dropped, and the next checkpoint reports it. A Writer is safe for concurrent use.
type Writer struct {
	mu       sync.Mutex
	path     string
	file     *os.File
	parallel bool
	layout   container.Layout
	appender appender
	streams  []stream

	sweeps     []results.Sweep // the rows of their lists that are not yet saved
	savedSteps []int
	samples    []results.HostSample
	states     []payload.StateChange
}

// Create makes a file that must not exist, and saves the run as it stands, less
// its cells. The run must have all its ranks and sweeps. In a parallel file,
// ranks other than 0 write their own cells: see [OpenRank].
func Create(path string, run *results.Run, parallel bool) (*Writer, error) {
	if err := checkShape(run); err != nil {
		return nil, named(path, err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	w := &Writer{path: path, file: file, parallel: parallel, sweeps: make([]results.Sweep, len(run.Sweeps))}
	if err := w.begin(run); err != nil {
		return nil, errors.Join(named(path, err), file.Close(), os.Remove(path))
	}
	return w, nil
}

func checkShape(run *results.Run) error {
	ranks := len(run.Ranks)
	switch {
	case ranks < 1 || ranks > container.MaxTasks:
		return fmt.Errorf("a result holds 1 to %d ranks, not %d", container.MaxTasks, ranks)
	case len(run.Sweeps) > payload.MaxSweeps:
		return fmt.Errorf("a result holds at most %d sweeps, not %d", payload.MaxSweeps, len(run.Sweeps))
	case run.Settings.Bisection && uint(run.Settings.Split) > uint(ranks):
		return fmt.Errorf("%d ranks cannot be split at %d", ranks, run.Settings.Split)
	}
	for i, sweep := range run.Sweeps {
		if n := len(sweep.Devices); n != 0 && n != ranks {
			return fmt.Errorf("sweep %d has %d devices for %d ranks", i, n, ranks)
		}
	}
	return nil
}

func (w *Writer) begin(run *results.Run) error {
	encoder, err := payload.NewEncoder(w.parallel) // any other file is compacted in the end
	if err != nil {
		return err
	}
	w.appender = appender{file: w.file, ranks: len(run.Ranks), encoder: encoder}
	for _, sweep := range run.Sweeps {
		w.savedSteps = append(w.savedSteps, len(sweep.Steps))
	}
	encoder.Begin(0, 0)
	encoder.Run(run)
	encoder.Progress(payload.Progress{Written: time.Now()})
	head, err := encoder.End()
	if err != nil {
		return err
	}
	if err := w.planLayout(run, int64(len(head))); err != nil {
		return err
	}
	w.streams = make([]stream, len(run.Ranks))
	for rank, chunks := range w.layout.Chunks() {
		w.streams[rank].chunks = chunks
	}
	if err := w.layout.WriteHeader(w.file); err != nil {
		return err
	}
	if err := w.appender.save(&w.streams[0]); err != nil {
		return err
	}
	return w.file.Sync()
}

func (w *Writer) planLayout(run *results.Run, headBytes int64) error {
	ranks := int64(len(run.Ranks))
	steps := ranks
	if rounds := int64(run.Settings.Rounds); rounds > 0 {
		steps = min(steps, rounds)
	}
	// Small chunks keep a sampled run of many ranks small; large ones take fewer reads.
	block, capacity := int64(gatheredBlock), min(container.RoundUp(32*steps, gatheredBlock), minParallelBlock)
	if w.parallel {
		info, err := w.file.Stat()
		if err != nil {
			return err
		}
		block = min(max(int64(info.Sys().(*syscall.Stat_t).Blksize), minParallelBlock), maxParallelBlock) //nolint:unconvert // narrower on arm64
		capacity = block
	}
	w.layout = container.Layout{Name: filepath.Base(w.path), Block: block, Capacities: make([]int64, ranks)}
	for rank := range w.layout.Capacities {
		w.layout.Capacities[rank] = capacity
	}
	// The journal grows with the hosts, and each chunk that it needs adds a round to the file.
	w.layout.Capacities[0] = container.RoundUp(headBytes+16<<10+ranks*min(capacity, minParallelBlock)/4, block)
	return nil
}

// Cell adds a cell that rank from started. An untested cell is not stored.
func (w *Writer) Cell(sweep, from int, c results.Cell) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasSweep(sweep) && w.hasRank(from) {
		if w.parallel && from != 0 {
			w.appender.refuse("a cell of a rank that writes its own", from)
			return
		}
		w.appender.buffer(&w.streams[from], sweep, from, c)
	}
}

// Step appends to the steps of a sweep.
func (w *Writer) Step(sweep int, s results.Step) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasSweep(sweep) {
		w.sweeps[sweep].Steps = append(w.sweeps[sweep].Steps, s)
	}
}

// Retest appends to the retests of a sweep.
func (w *Writer) Retest(sweep int, r results.Retest) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasSweep(sweep) && w.hasRank(r.From) && w.hasRank(int(r.Cell.To)) {
		w.sweeps[sweep].Retests = append(w.sweeps[sweep].Retests, r)
	}
}

// Path appends to the traced paths of a sweep.
func (w *Writer) Path(sweep int, p results.Path) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasSweep(sweep) && w.hasRank(p.From) && w.hasRank(p.To) {
		w.sweeps[sweep].Paths = append(w.sweeps[sweep].Paths, p)
	}
}

// Probe appends to the probes of a sweep's failed flows.
func (w *Writer) Probe(sweep int, p results.Probe) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasSweep(sweep) && w.hasRank(p.From) && w.hasRank(p.To) {
		w.sweeps[sweep].Probes = append(w.sweeps[sweep].Probes, p)
	}
}

// AllToAll appends to the all-to-all exchanges of a sweep.
func (w *Writer) AllToAll(sweep int, a results.AllToAll) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasSweep(sweep) {
		w.sweeps[sweep].AllToAll = append(w.sweeps[sweep].AllToAll, a)
	}
}

// Sample adds a sample of a host. Its counters must not change afterwards.
func (w *Writer) Sample(s results.HostSample) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasRank(s.Rank) {
		w.samples = append(w.samples, s)
	}
}

// State sets the state of a rank. The last call counts.
func (w *Writer) State(rank int, s results.State, reason string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasRank(rank) {
		w.states = append(w.states, payload.StateChange{Rank: rank, State: s, Reason: reason})
	}
}

func (w *Writer) hasSweep(sweep int) bool { return w.has("a sweep", sweep, len(w.sweeps)) }
func (w *Writer) hasRank(rank int) bool   { return w.has("a rank", rank, len(w.streams)) }

func (w *Writer) has(what string, index, count int) bool {
	if uint(index) >= uint(count) {
		w.appender.refuse(what, index)
		return false
	}
	return true
}

// Checkpoint writes what is buffered and waits until it is on the disk or the
// file server. If that fails, the file still reads, and the next call tries again.
func (w *Writer) Checkpoint() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.checkpoint(); err != nil {
		return named(w.path, err)
	}
	return named(w.path, errors.Join(w.file.Sync(), w.appender.takeRefusal()))
}

func (w *Writer) checkpoint() error {
	// The journal goes first, so that a saved cell never lacks its step.
	encoder := w.appender.encoder
	encoder.Begin(0, w.streams[0].length)
	for i := range w.sweeps {
		encoder.Sweep(i, w.savedSteps[i], &w.sweeps[i])
	}
	encoder.Hosts(w.samples, w.states)
	encoder.Progress(payload.Progress{Written: time.Now()})
	if err := w.appender.save(&w.streams[0]); err != nil {
		return err
	}
	for i := range w.sweeps {
		w.savedSteps[i] += len(w.sweeps[i].Steps)
	}
	clear(w.sweeps)
	w.samples, w.states = nil, nil
	for rank := range w.streams {
		if err := w.appender.saveCells(&w.streams[rank], rank); err != nil {
			return err
		}
	}
	return nil
}

// Close saves the rest and says whether the run reached the end of its plan, or
// else why it stopped. The ranks of a parallel file must have closed or died.
// Any other file is then replaced by a compact copy, if there is room for one.
func (w *Writer) Close(complete bool, stopped string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := errors.Join(w.finish(complete, stopped), w.file.Close()); err != nil {
		return named(w.path, err)
	}
	w.streams, w.layout = nil, container.Layout{}
	if !w.parallel {
		_ = compact(w.path) // the file is whole without it
	}
	return named(w.path, w.appender.takeRefusal())
}

func (w *Writer) finish(complete bool, stopped string) error {
	if w.streams == nil {
		return os.ErrClosed
	}
	if err := w.checkpoint(); err != nil {
		return err
	}
	found := &payload.Survey{Lengths: make([]int64, len(w.streams)), Cells: w.appender.cells}
	for rank := range w.streams {
		found.Lengths[rank] = w.streams[rank].length
	}
	if w.parallel {
		// Opening the file anew makes NFS show what the other hosts wrote.
		written, err := container.Open(w.path)
		if err != nil {
			return err
		}
		defer written.Close()
		if found, err = payload.NewSurvey(written); err != nil {
			return err
		}
	}
	w.appender.encoder.Begin(0, w.streams[0].length)
	w.appender.encoder.Progress(payload.Progress{Written: time.Now(), Closed: true, Complete: complete, Stopped: stopped, Cells: found.Cells})
	if err := w.appender.save(&w.streams[0]); err != nil {
		return err
	}
	found.Lengths[0] = w.streams[0].length
	if err := w.layout.WriteTrailer(w.file, found.Lengths); err != nil {
		return err
	}
	return w.file.Sync()
}
