package container

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

// ErrUnclosed is the damage of a file whose writer has not finished.
var ErrUnclosed = errors.New("the file was not closed")

// ErrForeign is the error for data that are no container at all.
var ErrForeign = errors.New("not a SION file")

// Reader is an open container. It is safe for concurrent use.
type Reader struct {
	Size int64 // of all physical files

	// Damage says why the lengths of some streams are not known. Such a stream
	// reaches as far as its chunks lie in the file, so its payload must tell where it ends.
	Damage error

	parts []*part
	ranks []place // nil if there is one part
}

type place struct{ part, task int32 }

// source is what a part is read from.
type source interface {
	io.ReaderAt
	io.Seeker
	io.Closer
}

// borrowed is a source that is the caller's to close.
type borrowed struct{ *io.SectionReader }

func (borrowed) Close() error { return nil }

// part is one physical file.
type part struct {
	file    source
	size    int64
	header  fixedHeader
	order   binary.ByteOrder
	firsts  []int64 // offset of each task's first chunk, then of the second round
	lengths []int64
	ragged  map[int][]int64 // for a task that left a chunk partly filled, the stream's length after each chunk
	end     int64           // of the trailer
	damage  error
}

// Open reads the header and trailer of a container, and of the further files that it is split over.
func Open(path string) (*Reader, error) {
	first, err := openPart(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{Size: first.size, Damage: first.damage, parts: []*part{first}}
	if first.header.Files > 1 {
		if err := r.openOthers(path); err != nil {
			return nil, errors.Join(err, r.Close())
		}
	}
	return r, nil
}

// Read is Open for a container of one file and of this size.
func Read(r io.ReaderAt, size int64) (*Reader, error) {
	p := &part{file: borrowed{io.NewSectionReader(r, 0, size)}}
	if err := p.read(); err != nil {
		return nil, err
	}
	if p.header.Files > 1 {
		return nil, Errorf(28, "the result is split over %d files, and can be opened only by name", p.header.Files)
	}
	return &Reader{Size: p.size, Damage: p.damage, parts: []*part{p}}, nil
}

// Close releases the files.
func (r *Reader) Close() error {
	var err error
	for _, p := range r.parts {
		err = errors.Join(err, p.file.Close())
	}
	return err
}

// Tasks returns the number of streams.
func (r *Reader) Tasks() int {
	if r.ranks != nil {
		return len(r.ranks)
	}
	return len(r.parts[0].lengths)
}

func (r *Reader) openOthers(path string) error {
	first := r.parts[0]
	if h := &first.header; h.Index != 0 {
		return Errorf(32, "this is part %d of a result in %d files; name the one without a number at its end", h.Index, h.Files)
	}
	if first.damage != nil {
		return fmt.Errorf("%w, so the table of ranks in its %d parts is lost", first.damage, first.header.Files)
	}
	tasks := len(first.lengths)
	for index := int32(1); index < first.header.Files; index++ {
		name := fmt.Sprintf("%s.%06d", path, index)
		p, err := openPart(name)
		if err != nil {
			return Errorf(28, "the result is split over %d files: %s: %w", first.header.Files, name, err)
		}
		r.parts, r.Size, tasks = append(r.parts, p), r.Size+p.size, tasks+len(p.lengths)
		if p.header.Index != index || p.header.Files != first.header.Files || tasks > MaxTasks {
			return fmt.Errorf("%s: %w", name, Errorf(24, "it is not part %d of this result", index))
		}
		if p.damage != nil && r.Damage == nil {
			r.Damage = fmt.Errorf("%s: %w", name, p.damage)
		}
	}
	table := make([]int32, 1+2*tasks)
	err := binary.Read(io.NewSectionReader(first.file, first.end, first.size), first.order, table)
	if err != nil || int(table[0]) != tasks {
		return Errorf(first.end, "the table of ranks is cut short, or is not one of %d ranks", tasks)
	}
	seen := make(map[place]bool, tasks)
	for rank := range tasks {
		at := place{table[1+2*rank], table[2+2*rank]}
		if uint(at.part) >= uint(len(r.parts)) || uint(at.task) >= uint(len(r.parts[at.part].lengths)) || seen[at] {
			return Errorf(first.end+4+8*int64(rank), "the place of rank %d is damaged", rank)
		}
		seen[at], r.ranks = true, append(r.ranks, at)
	}
	return nil
}

func readFixedHeader(file io.ReaderAt) (h fixedHeader, order binary.ByteOrder, err error) {
	var raw [fixedBytes]byte
	n, err := file.ReadAt(raw[:], 0)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return h, nil, err
	case string(raw[:4]) != Magic:
		return h, nil, Errorf(0, "%w", ErrForeign)
	case n < len(raw):
		return h, nil, Errorf(int64(n), "the file ends within its header")
	}
	order = binary.LittleEndian
	if raw[4]&1 != 0 {
		order = binary.BigEndian
	}
	_, err = binary.Decode(raw[:], order, &h)
	switch {
	case h.Format < 3 || h.Format > 5:
		err = Errorf(16, "SION format %d is not supported, only 3 to 5", h.Format)
	case h.Block < 1:
		err = Errorf(20, "the block size is %d", h.Block)
	case h.Tasks < 1 || h.Tasks > MaxTasks:
		err = Errorf(24, "the file claims %d tasks; the limit is %d", h.Tasks, MaxTasks)
	case h.Files < 1:
		err = Errorf(28, "the file claims to be one of %d", h.Files)
	case h.Format == 5 && h.Flags[0]>>32 != 0 && h.Flags[0]>>32 != plainData:
		err = Errorf(36, "key-value mode %d is not supported; no link test writes it", h.Flags[0]>>32)
	}
	return h, order, err
}

func openPart(path string) (*part, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	p := &part{file: file}
	if err := p.read(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return p, nil
}

func (p *part) read() (err error) {
	if p.header, p.order, err = readFixedHeader(p.file); err != nil {
		return err
	}
	// Before the size, so that a file that is closed meanwhile does not seem cut short.
	tasks, block := int(p.header.Tasks), int64(p.header.Block)
	var closing [12]byte
	if _, err := p.file.ReadAt(closing[:], closingAt(tasks)); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if p.size, err = p.file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	if p.size < closingAt(tasks) {
		return Errorf(p.size, "the file ends within the header of its %d tasks", tasks)
	}
	p.firsts, p.lengths = make([]int64, tasks+1), make([]int64, tasks)
	p.firsts[0] = DataStart(tasks, block)
	table := p.table(capacitiesAt(tasks))
	for task := range tasks {
		capacity := table.next()
		if p.header.Format == 3 && capacity > 0 && capacity < maxStride {
			capacity = RoundUp(capacity, block)
		}
		if capacity < 0 || capacity > maxStride-p.firsts[task] {
			return Errorf(table.offset-8, "the chunk of task %d claims %d bytes", task, capacity)
		}
		p.firsts[task+1] = p.firsts[task] + capacity
	}
	if table.err != nil {
		return table.err
	}
	rounds, trailer := int64(int32(p.order.Uint32(closing[:]))), int64(p.order.Uint64(closing[4:]))
	p.damage = p.readTrailer(rounds, trailer)
	if p.damage != nil {
		p.guessLengths(rounds)
	}
	return nil
}

func (p *part) chunks(task int) Chunks {
	return Chunks{p.firsts[task], p.firsts[task+1] - p.firsts[task], p.firsts[len(p.lengths)] - p.firsts[0]}
}

func (p *part) readTrailer(rounds, trailer int64) error {
	tasks, stride := int64(len(p.lengths)), p.chunks(0).Stride
	switch {
	case rounds == 0 && trailer == 0:
		return Errorf(closingAt(int(tasks)), "%w", ErrUnclosed)
	case rounds < 1 || stride > math.MaxInt64/2/rounds || trailer != p.firsts[0]+rounds*stride:
		return Errorf(closingAt(int(tasks)), "the header is damaged: %d rounds of chunks do not end at %d", rounds, trailer)
	}
	p.end = trailer + 8*tasks*(1+rounds)
	if p.end > p.size {
		return Errorf(p.size, "the file is cut short; it should have %d bytes", p.end)
	}
	table := p.table(trailer)
	counts := make([]int64, tasks)
	for task := range counts {
		counts[task] = table.next()
		if counts[task] < 0 || counts[task] > rounds {
			return Errorf(table.offset-8, "the trailer is damaged: task %d claims %d chunks", task, counts[task])
		}
	}
	p.ragged = map[int][]int64{}
	for round := range rounds {
		for task, count := range counts {
			used := table.next()
			if round >= count {
				continue
			}
			if used < 0 || used > p.chunks(task).Capacity {
				return Errorf(table.offset-8, "the trailer is damaged: a chunk of task %d claims %d bytes", task, used)
			}
			p.addChunk(task, round, used)
		}
	}
	return table.err
}

func (p *part) addChunk(task int, round, used int64) {
	before, capacity := p.lengths[task], p.chunks(task).Capacity
	p.lengths[task] += used
	if before == round*capacity {
		return
	}
	ends := p.ragged[task]
	for int64(len(ends)) < round {
		ends = append(ends, min(before, int64(len(ends)+1)*capacity))
	}
	p.ragged[task] = append(ends, p.lengths[task])
}

func (p *part) guessLengths(rounds int64) {
	p.ragged = nil
	for task := range p.lengths {
		p.lengths[task] = 0
		if c := p.chunks(task); c.Capacity > 0 && c.First < p.size {
			full, rest := (p.size-c.First)/c.Stride, (p.size-c.First)%c.Stride
			if rounds > 0 && full >= rounds {
				full, rest = rounds, 0
			}
			p.lengths[task] = full*c.Capacity + min(rest, c.Capacity)
		}
	}
}

// tableReader yields consecutive numbers, and zeros after an error.
type tableReader struct {
	in     *bufio.Reader
	order  binary.ByteOrder
	offset int64
	word   [8]byte
	err    error
}

func (p *part) table(offset int64) *tableReader {
	return &tableReader{in: bufio.NewReaderSize(io.NewSectionReader(p.file, offset, p.size), 1<<16), order: p.order, offset: offset}
}

func (t *tableReader) next() int64 {
	if t.err != nil {
		return 0
	}
	if _, err := io.ReadFull(t.in, t.word[:]); err != nil {
		t.err = Errorf(t.offset, "%w", err)
		return 0
	}
	t.offset += 8
	return int64(t.order.Uint64(t.word[:]))
}
