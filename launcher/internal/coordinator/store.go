package coordinator

import (
	"cmp"
	"fmt"
	"time"

	"linktest/internal/run/protocol"
	"linktest/results"
	"linktest/sionfile"
)

const (
	// savePeriod is how long results wait for a pause between steps.
	savePeriod = 2 * time.Second
	// overduePeriod is when they are saved even in the middle of a step. With a
	// second on their way up the tree, that keeps a crash from costing more than five.
	overduePeriod = 3 * time.Second
)

// store is the result file while it grows.
type store struct {
	writer   *sionfile.Writer // nil until the file is created
	path     string
	parallel bool
	created  time.Time
	unsaved  time.Time                      // since when something has been waiting; zero if nothing is
	handed   map[int32][]protocol.SweepCell // for ranks to write into their own streams
	err      error
	fail     func()
}

func (s *store) create(path string, record *results.Run) error {
	writer, err := sionfile.Create(path, record, s.parallel)
	if err != nil {
		return fmt.Errorf("cannot write the result: %w", err)
	}
	s.writer, s.path, s.created = writer, path, time.Now()
	return nil
}

func (s *store) touch() {
	if s.unsaved.IsZero() {
		s.unsaved = time.Now()
	}
}

func (s *store) cell(sweep int, from int32, cell results.Cell) {
	switch s.touch(); {
	case !s.parallel || from == 0:
		s.writer.Cell(sweep, int(from), cell)
	case cell.Status == results.Failed:
		s.launcherCell(sweep, from, cell)
	}
}

// launcherCell stores a cell that its rank does not know of.
func (s *store) launcherCell(sweep int, from int32, cell results.Cell) {
	s.touch()
	if !s.parallel || from == 0 {
		s.writer.Cell(sweep, int(from), cell)
		return
	}
	if s.handed == nil {
		s.handed = map[int32][]protocol.SweepCell{}
	}
	s.handed[from] = append(s.handed[from], protocol.SweepCell{Sweep: sweep, Cell: cell})
}

func (s *store) retest(sweep int, r results.Retest) {
	s.writer.Retest(sweep, r)
	s.touch()
}

// due reports whether to save before a step that may take so long.
func (s *store) due(step time.Duration) bool {
	return !s.unsaved.IsZero() && time.Since(s.unsaved)+step > savePeriod
}

func (s *store) overdue() <-chan time.Time {
	if s.unsaved.IsZero() {
		return nil
	}
	return time.After(overduePeriod - time.Since(s.unsaved))
}

func (s *store) save() {
	s.unsaved = time.Time{}
	s.check(s.writer.Checkpoint())
}

// check stops the run at the first error: measuring on would be for nothing.
func (s *store) check(err error) {
	if err != nil && s.err == nil {
		s.err = err
		s.fail()
	}
}

func (s *store) close(stopped string) error {
	if s.err != nil {
		stopped = cmp.Or(stopped, s.err.Error())
	}
	if err := cmp.Or(s.err, s.writer.Close(stopped == "", stopped)); err != nil {
		return fmt.Errorf("cannot write the result: %w", err)
	}
	return nil
}
