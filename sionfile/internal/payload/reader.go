package payload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"linktest/results"
	"linktest/sionfile/internal/container"
)

// Recognize reports whether the first bytes of rank 0's stream are those of this payload.
func Recognize(start []byte) bool {
	return len(start) >= len(labelMagic) && string(start[:len(labelMagic)]) == labelMagic
}

// Survey is what a pass over the checksums of all frames finds.
type Survey struct {
	Lengths []int64 // of each stream, up to the end of its last intact frame
	Cells   int64   // in intact frames
	damaged map[int]bool
	first   error // the first damage
}

// NewSurvey finds the intact part of each stream.
func NewSurvey(file *container.Reader) (*Survey, error) {
	return survey(file, func(*cursor) error { return nil })
}

func survey(file *container.Reader, visitJournal func(*cursor) error) (*Survey, error) {
	s := &Survey{Lengths: make([]int64, file.Tasks()), damaged: map[int]bool{}}
	c := new(cursor)
	for rank := range s.Lengths {
		stream := file.Stream(rank)
		damage := func() {
			s.damaged[rank] = true
			if s.first == nil {
				s.first = container.Errorf(stream.Offset(s.Lengths[rank]), "data of rank %d are damaged", rank)
			}
		}
		for c.begin(rank, stream); c.next(stream.Length); {
			if !c.load() {
				continue
			}
			if c.position != s.Lengths[rank] {
				damage()
			}
			s.Lengths[rank], s.Cells = c.frameEnd(), s.Cells+int64(c.label.cells)
			if rank == 0 && c.label.sweep == journal {
				if err := visitJournal(c); err != nil {
					return nil, c.errorf("%w", err)
				}
			}
		}
		if c.err != nil {
			return nil, c.err
		}
		// Without a trailer, a torn frame at the end is where the writer stopped.
		if file.Damage == nil && s.Lengths[rank] != stream.Length {
			damage()
		}
	}
	return s, nil
}

// Reader gives access to a run in a container.
type Reader struct {
	Run      *results.Run
	Progress Progress

	file    *container.Reader
	survey  *Survey
	steps   []int32 // how many each sweep has
	cursors sync.Pool
}

// Read checks every frame and decodes the journal. What is damaged is left out, with a warning.
func Read(file *container.Reader) (*Reader, error) {
	mode, err := newDecMode()
	if err != nil {
		return nil, err
	}
	ranks := file.Tasks()
	state := replay{mode: mode, ranks: ranks, budget: journalAllowance + journalExpansion*file.Size}
	s, err := survey(file, func(c *cursor) error {
		if state.run == nil && c.position > 0 {
			return nil
		}
		data, err := c.decode()
		if err != nil {
			return err
		}
		return state.frame(data)
	})
	if err != nil {
		return nil, err
	}
	if state.run == nil || len(state.run.Ranks) != ranks {
		cause := cmp.Or(s.first, file.Damage, container.Errorf(file.Stream(0).Offset(0), "the journal is incomplete"))
		return nil, fmt.Errorf("%w; the description of the run is lost", cause)
	}
	r := &Reader{Run: state.run, Progress: state.progress, file: file, survey: s}
	r.cursors.New = func() any { return new(cursor) }
	r.finish()
	return r, nil
}

func (r *Reader) finish() {
	run, p := r.Run, r.Progress
	run.Cells, run.Written, run.Complete, run.Stopped = r.cells, p.Written, p.Complete, p.Stopped
	slices.SortStableFunc(run.Samples, func(a, b results.HostSample) int { return cmp.Compare(a.At, b.At) })
	for i := range run.Sweeps {
		sweep := &run.Sweeps[i]
		sweep.Rises = slices.DeleteFunc(sweep.Rises, func(r results.Rise) bool {
			return uint(r.Step) >= uint(len(sweep.Steps))
		})
		if len(sweep.Devices) != len(run.Ranks) {
			sweep.Devices = nil
		}
		r.steps = append(r.steps, int32(len(sweep.Steps)))
	}

	stopped := "the file is damaged"
	warn := func(format string, args ...any) { run.Warnings = append(run.Warnings, fmt.Sprintf(format, args...)) }
	switch damage := r.file.Damage; {
	case errors.Is(damage, container.ErrUnclosed):
		stopped = "the run is still going, was killed, or ran out of disk"
		warn("the file was not closed: %s; it holds what was saved up to the last checkpoint", stopped)
	case damage != nil:
		warn("%v; what is intact was read", damage)
	case r.survey.first == nil && (!p.Closed || p.Cells != r.survey.Cells):
		warn("%v", container.Errorf(r.file.Size, "the trailer does not account for all that the run saved; what is intact was read"))
	}
	if r.survey.first != nil {
		warn("%v and were left out (ranks with damage: %d)", r.survey.first, len(r.survey.damaged))
	}
	if len(run.Warnings) > 0 {
		run.Complete, run.Stopped = false, cmp.Or(run.Stopped, stopped)
	}
}

func (r *Reader) cells(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
	if uint(sweep) >= uint(len(r.steps)) || uint(from) >= uint(len(r.survey.Lengths)) {
		return dst, fmt.Errorf("the run has no row %d in sweep %d", from, sweep)
	}
	c := r.cursors.Get().(*cursor)
	defer r.cursors.Put(c)
	start, end, sorted := len(dst), r.survey.Lengths[from], true
	tailBytes := journalAllowance + journalExpansion*end
	for c.begin(from, r.file.Stream(from)); c.next(end); {
		if c.label.sweep != sweep {
			continue
		}
		if !c.load() {
			if r.survey.damaged[from] {
				continue
			}
			break
		}
		n := c.label.cells
		if n < 1 || n > maxFrameCells || int64(len(dst)-start+n) > r.rowLimit(from) {
			return dst[:start], c.errorf("rank %d claims more cells than its data can hold", from)
		}
		dst = slices.Grow(dst, n)[:len(dst)+n]
		frameSorted, err := r.unpack(c, dst[len(dst)-n:], &tailBytes)
		if err != nil {
			return dst[:start], c.errorf("cells of rank %d: %w", from, err)
		}
		sorted = frameSorted && len(dst)-n == start
	}
	if c.err != nil {
		return dst[:start], c.err
	}
	if c.position != end {
		return dst[:start], c.errorf("the file has changed since it was opened")
	}
	if !sorted {
		c.sorter.order(dst[start:], len(r.survey.Lengths))
	}
	return dst, nil
}

// rowLimit returns how many cells a rank may have in one sweep. Cells that are all alike take next to no
// room, but each is a step of the run, and the journal holds the times of every step.
func (r *Reader) rowLimit(from int) int64 {
	return min(stepAllowance+r.file.Size, rowAllowance) + r.survey.Lengths[from]
}

// stepAllowance is the number of steps that a file of any size may have.
const stepAllowance = 1 << 16

// unpack fills cells from the loaded frame, and reports whether they are in order.
// It takes the size of their histograms off the bytes that the row may still unfold to.
func (r *Reader) unpack(c *cursor, cells []results.Cell, tailBytes *int64) (sorted bool, err error) {
	data, err := c.decode()
	if err != nil {
		return false, err
	}
	filled := false
	for rec, err := range records(data) {
		switch {
		case err != nil:
		case rec.kind == kindCells && !filled:
			limits := bounds{int32(c.rank), int32(len(r.survey.Lengths)), r.steps[c.label.sweep]}
			sorted, err = c.tile.unpack(cells, rec.body, limits)
			filled = true
		case rec.kind == kindTails && filled:
			*tailBytes -= int64(len(rec.body))
			if *tailBytes < 0 {
				return false, errors.New("the histograms unfold to more than the data can hold")
			}
			err = unpackTails(cells, rec.body)
		}
		if err != nil {
			return false, err
		}
	}
	if !filled {
		return false, errMalformed
	}
	return sorted, nil
}
