package legacy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"linktest/results"
	"linktest/sionfile/internal/container"
)

// Recognize reports whether the first bytes of rank 0's stream are those of some LinkTest.
func Recognize(start []byte) bool {
	return bytes.HasPrefix(start, []byte(magic)) || bytes.HasPrefix(start, []byte(magic2))
}

type reader struct {
	file     *container.Reader
	ranks    int64
	order    binary.ByteOrder
	version  [3]int32
	settings runHeader
	run      *results.Run
	intact   []bool   // by rank
	stray    [2]int32 // the cell that alone contradicts the summary, else {0, 0}
	buffers  sync.Pool
}

type buffer struct {
	window container.Window
	data   []byte
}

// Read checks all that can be checked in a payload without checksums. It leaves
// out, with a warning, the ranks whose data cannot be what LinkTest wrote.
func Read(file *container.Reader) (*results.Run, error) {
	r := &reader{file: file, ranks: int64(file.Tasks()), intact: make([]bool, file.Tasks())}
	r.buffers.New = func() any { return new(buffer) }
	b := new(buffer)
	if err := r.readSettings(b); err != nil {
		return nil, err
	}
	if file.Damage != nil {
		r.warn(fmt.Errorf("%w; what is intact was read", file.Damage))
	}
	if err := r.readRanks(b); err != nil {
		return nil, err
	}
	return r.run, nil
}

func (r *reader) warn(err error) {
	r.run.Warnings = append(r.run.Warnings, err.Error())
	r.run.Complete, r.run.Stopped = false, "the file is damaged"
}

func (r *reader) read(b *buffer, rank int, position, length int64) ([]byte, error) {
	stream := r.file.Stream(rank)
	if position+length > stream.Length {
		return nil, container.Errorf(stream.Offset(stream.Length), "the data of rank %d end early", rank)
	}
	b.data = slices.Grow(b.data[:0], int(length))[:length]
	return b.data, b.window.Read(stream, b.data, position)
}

func (r *reader) readVersion(b *buffer) error {
	start, err := r.read(b, 0, 0, int64(len(magic2)+12))
	if err != nil {
		return err
	}
	numbers := start[len(magic):]
	if bytes.HasPrefix(start, []byte(magic2)) {
		numbers = start[len(magic2):]
	}
	// The major version is small, so it shows the byte order whatever the container declares.
	r.order = binary.LittleEndian
	if numbers[0] == 0 {
		r.order = binary.BigEndian
	}
	if _, err := binary.Decode(numbers, r.order, &r.version); err != nil {
		return err
	}
	if v := r.version; v[0] != 1 || bytes.HasPrefix(start, []byte(magic2)) {
		return container.Errorf(r.file.Stream(0).Offset(0),
			"this is a result of LinkTest %d.%d.%d, whose layout linktest does not know; it reads those of LinkTest 1.2", v[0], v[1], v[2])
	}
	return nil
}

// timesAt returns the position of a rank's row.
func (r *reader) timesAt(rank int) int64 {
	position := int64(rankHeaderBytes)
	if r.version[1] >= 4 {
		position += 8
	}
	if rank == 0 {
		position += runHeaderBytes
	}
	return position
}

func (r *reader) retestsAt(rank int) int64 {
	return r.timesAt(rank) + r.ranks*(12+8*int64(r.settings.AllToAll))
}

func (r *reader) readSettings(b *buffer) error {
	if err := r.readVersion(b); err != nil {
		return err
	}
	position := r.timesAt(0) - runHeaderBytes
	raw, err := r.read(b, 0, position, runHeaderBytes)
	if err != nil {
		return err
	}
	s := &r.settings
	if _, err := binary.Decode(raw, r.order, s); err != nil {
		return err
	}
	if s.Messages < 0 || s.MessageBytes < 0 || uint32(s.AllToAll) > 1 || s.RanksPerTask != 1 {
		return container.Errorf(r.file.Stream(0).Offset(position), "the settings are damaged, or put several ranks in a task")
	}
	r.run = &results.Run{
		Tool: "LinkTest", Version: fmt.Sprintf("%d.%dp%d", r.version[0], r.version[1], r.version[2]), Complete: true,
		Settings: results.Settings{
			Serial: s.Serial != 0, Retests: results.Unknown, Buffers: results.Unknown, Timeout: math.NaN(),
		},
		Ranks: make([]results.Rank, r.ranks),
		Sweeps: []results.Sweep{{
			Kernel: results.Semidirectional, MessageBytes: int64(s.MessageBytes), Messages: int(s.Messages),
			Warmup: results.Unknown, Batch: results.Unknown,
		}},
		Cells: r.cells,
	}
	if s.Mixed != 0 {
		r.run.Settings.Pairings = 1
	}
	return nil
}

func (r *reader) readRanks(b *buffer) error {
	var (
		all, exchanges results.Summary
		steps          = make([]results.Summary, r.ranks-1)
		row            []results.Cell
		damaged        int
		first          error
		strays         int
		stray          [2]int32
	)
	for rank := range r.run.Ranks {
		r.run.Ranks[rank] = results.Rank{Core: results.Unknown, NUMA: results.Unknown, CoreGroup: results.Unknown}
		err := r.readHost(b, rank)
		if err == nil {
			row, err = r.readRow(b, row[:0], rank)
		}
		if err == nil && r.settings.AllToAll != 0 {
			err = r.readAllToAll(b, rank, &exchanges)
		}
		if err != nil {
			if damaged++; first == nil {
				first = err
			}
			continue
		}
		r.intact[rank] = true
		all.Add(row...)
		for _, c := range row {
			if c.Mean < r.settings.Min || c.Mean > r.settings.Max {
				strays, stray = strays+1, [2]int32{int32(rank), c.To}
			}
			if c.Step != results.Unknown {
				steps[c.Step].Add(c)
			}
		}
	}
	switch {
	case damaged == len(r.intact):
		return first
	case damaged > 0:
		r.warn(fmt.Errorf("%w and were left out (ranks with damage: %d)", first, damaged))
	case r.stray != [2]int32{}:
	case !agrees(&all, r.settings.Min, r.settings.Mean, r.settings.Max):
		if r.contradict(strays, stray); strays == 1 {
			return r.readRanks(b) // again, without that cell
		}
	case all.Untested(len(r.intact)) > 0 && r.run.Complete:
		r.run.Complete, r.run.Stopped = false, "some pairs have no time, and this layout cannot say why"
	}
	sweep := &r.run.Sweeps[0]
	if slices.ContainsFunc(steps, func(s results.Summary) bool { return s.Measured > 0 }) {
		for _, s := range steps {
			step := results.Step{Start: math.NaN(), Duration: math.NaN(), Measured: int(s.Measured)}
			step.Min, step.Avg, step.Max = s.Times()
			sweep.Steps = append(sweep.Steps, step)
		}
	}
	if s := &r.settings; s.AllToAll != 0 && damaged == 0 {
		if agrees(&exchanges, s.AllToAllMin, s.AllToAllMean, s.AllToAllMax) {
			sweep.AllToAll = []results.AllToAll{{
				MessageBytes: allToAllBytes, Ranks: int(r.ranks), Min: s.AllToAllMin, Avg: s.AllToAllMean, Max: s.AllToAllMax,
			}}
		} else {
			r.warn(container.Errorf(r.file.Stream(0).Offset(r.timesAt(0)-56), "the all-to-all times are damaged and were left out"))
		}
	}
	if err := r.readRetests(b); err != nil {
		r.warn(err)
	}
	return nil
}

// contradict deals with times that differ from their summary, of which some lie outside its range.
func (r *reader) contradict(strays int, stray [2]int32) {
	if from, to := int(stray[0]), int64(stray[1]); strays == 1 {
		r.stray = stray
		r.warn(container.Errorf(r.file.Stream(from).Offset(r.timesAt(from)+8*to),
			"the time from rank %d to %d contradicts the file's own summary and was left out", from, to))
		return
	}
	r.warn(container.Errorf(r.file.Stream(0).Offset(r.timesAt(0)-80),
		"the times do not add up to the file's own summary, so one of them may be wrong"))
}

// agrees compares times with their stored summary, if any, which was added up in another order.
func agrees(s *results.Summary, lowest, mean, highest float64) bool {
	if lowest == 0 && mean == 0 && highest == 0 {
		return true
	}
	a, b, c := s.Times()
	return a == lowest && c == highest && math.Abs(b-mean) <= 1e-10*b
}

func (r *reader) damage(rank int, position int64) error {
	return container.Errorf(r.file.Stream(rank).Offset(position), "data of rank %d are damaged", rank)
}

func (r *reader) readHost(b *buffer, rank int) error {
	raw, err := r.read(b, rank, 0, rankHeaderBytes)
	if err != nil {
		return err
	}
	var h rankHeader
	if _, err := binary.Decode(raw, r.order, &h); err != nil {
		return err
	}
	length := r.retestsAt(rank)
	if rank == 0 {
		length += 24 * r.ranks
	}
	if string(h.Magic[:]) != magic || h.Version != r.version || r.file.Damage == nil && r.file.Stream(rank).Length != length {
		return r.damage(rank, 0)
	}
	host, _, _ := bytes.Cut(h.Host[:], []byte{0})
	r.run.Ranks[rank].Host = string(host)
	return nil
}

func (r *reader) float(raw []byte, index int64) float64 {
	return math.Float64frombits(r.order.Uint64(raw[8*index:]))
}

func isTime(seconds float64) bool { return seconds >= 0 && seconds <= 1<<32 }

func cell(to, step int32, seconds float64) results.Cell {
	nan := math.NaN()
	return results.Cell{To: to, Step: step, Samples: results.Unknown, Status: results.OK, Mean: seconds, StdDev: nan, Min: nan, Max: nan}
}

func (r *reader) readRow(b *buffer, dst []results.Cell, from int) ([]results.Cell, error) {
	raw, err := r.read(b, from, r.timesAt(from), 12*r.ranks)
	if err != nil {
		return dst, err
	}
	for to := range r.ranks {
		seconds, step := r.float(raw, to), r.order.Uint32(raw[8*r.ranks+4*to:])
		if int64(step) >= r.ranks {
			step = 0
		}
		switch {
		case to == int64(from) || r.stray == [2]int32{int32(from), int32(to)}:
		case !isTime(seconds):
			return dst, r.damage(from, r.timesAt(from)+8*to)
		case seconds > 0:
			dst = append(dst, cell(int32(to), int32(step)-1, seconds))
		}
	}
	return dst, nil
}

func (r *reader) readAllToAll(b *buffer, rank int, all *results.Summary) error {
	raw, err := r.read(b, rank, r.timesAt(rank)+12*r.ranks, 8*r.ranks)
	for step := int64(1); err == nil && step < r.ranks; step++ {
		all.Add(cell(0, 0, r.float(raw, step)))
	}
	return err
}

func (r *reader) readRetests(b *buffer) error {
	position, n := r.retestsAt(0), r.ranks
	raw, err := r.read(b, 0, position, 24*n)
	if err != nil {
		return fmt.Errorf("%w, so the retests are missing", err)
	}
	lookup := new(buffer)
	var retests []results.Retest
	for i := range n {
		again, first := r.float(raw, i), r.float(raw, n+i)
		from, to := int64(r.order.Uint32(raw[16*n+4*i:])), int64(r.order.Uint32(raw[20*n+4*i:]))
		if from == to && first == 0 {
			break
		}
		valid := from < n && to < n && from != to && isTime(again)
		if valid && !r.intact[from] {
			continue
		}
		if valid {
			stored, err := r.read(lookup, int(from), r.timesAt(int(from))+8*to, 8)
			valid = err == nil && r.float(stored, 0) == first
		}
		if !valid {
			return container.Errorf(r.file.Stream(0).Offset(position+8*i), "the retests are damaged and were left out")
		}
		retests = append(retests, results.Retest{From: int(from), First: first, Cell: cell(int32(to), results.Unknown, again)})
	}
	r.run.Sweeps[0].Retests = retests
	return nil
}

func (r *reader) cells(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
	switch {
	case sweep != 0 || uint(from) >= uint(r.ranks):
		return dst, errors.New("the run has no such row")
	case !r.intact[from]:
		return dst, nil
	}
	b := r.buffers.Get().(*buffer)
	defer r.buffers.Put(b)
	return r.readRow(b, dst, from)
}
