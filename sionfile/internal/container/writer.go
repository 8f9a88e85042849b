package container

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

// Layout describes a container of one little-endian file whose tasks fill each chunk before they begin the next.
type Layout struct {
	Name       string
	Block      int64
	Capacities []int64 // of each task's chunks; at least 1
}

// Chunks returns the place of every task.
func (l Layout) Chunks() []Chunks {
	var stride int64
	for _, capacity := range l.Capacities {
		stride += capacity
	}
	all := make([]Chunks, len(l.Capacities))
	offset := DataStart(len(all), l.Block)
	for task, capacity := range l.Capacities {
		all[task] = Chunks{offset, capacity, stride}
		offset += capacity
	}
	return all
}

// WriteHeader writes the header of a container that is not yet closed.
func (l Layout) WriteHeader(file io.WriterAt) error {
	h := fixedHeader{
		Magic: [4]byte([]byte(Magic)), Version: 1007, Patch: 6, Format: 5, // as SIONlib 1.7.6
		Block: int32(l.Block), Tasks: int32(len(l.Capacities)), Files: 1, Flags: [2]int64{plainData << 32},
	}
	copy(h.Name[:len(h.Name)-1], l.Name)
	fixed, err := binary.Append(nil, binary.LittleEndian, &h)
	if err != nil {
		return err
	}
	w := newTableWriter(file, 0)
	w.put(fixed)
	for task := range l.Capacities {
		w.putNumber(int64(task))
	}
	for _, capacity := range l.Capacities {
		w.putNumber(capacity)
	}
	w.put(make([]byte, 12))
	return w.out.Flush()
}

// WriteTrailer closes a container whose streams have the given lengths.
func (l Layout) WriteTrailer(file io.WriterAt, lengths []int64) error {
	count := func(task int) int64 { return max(1, (lengths[task]+l.Capacities[task]-1)/l.Capacities[task]) }
	var rounds, stride int64
	for task, capacity := range l.Capacities {
		rounds, stride = max(rounds, count(task)), stride+capacity
	}
	trailer := DataStart(len(lengths), l.Block) + rounds*stride
	w := newTableWriter(file, trailer)
	for task := range lengths {
		w.putNumber(count(task))
	}
	for round := range rounds {
		for task, capacity := range l.Capacities {
			w.putNumber(min(capacity, max(0, lengths[task]-round*capacity)))
		}
	}
	if err := w.out.Flush(); err != nil {
		return err
	}
	closing := binary.LittleEndian.AppendUint32(nil, uint32(rounds))
	_, err := file.WriteAt(binary.LittleEndian.AppendUint64(closing, uint64(trailer)), closingAt(len(lengths)))
	return err
}

// tableWriter leaves errors to the final Flush, which repeats the first.
type tableWriter struct{ out *bufio.Writer }

func newTableWriter(file io.WriterAt, offset int64) tableWriter {
	return tableWriter{bufio.NewWriterSize(io.NewOffsetWriter(file, offset), 1<<16)}
}

func (w tableWriter) put(p []byte) { _, _ = w.out.Write(p) }

func (w tableWriter) putNumber(n int64) {
	w.put(binary.LittleEndian.AppendUint64(w.out.AvailableBuffer(), uint64(n)))
}

// Write stores p at a position of the task's stream.
func (c Chunks) Write(file io.WriterAt, p []byte, position int64) error {
	for len(p) > 0 {
		offset, room := c.locate(position)
		n := min(room, int64(len(p)))
		if _, err := file.WriteAt(p[:n], offset); err != nil {
			return err
		}
		p, position = p[n:], position+n
	}
	return nil
}

// Packer writes a container of one round, in which the streams lie back to back.
type Packer struct {
	file    io.WriterAt
	out     *bufio.Writer
	layout  Layout
	lengths []int64
	length  int64
}

// NewPacker begins the stream of task 0.
func NewPacker(file io.WriterAt, name string, tasks int) *Packer {
	return &Packer{file: file, out: newTableWriter(file, DataStart(tasks, 1)).out, layout: Layout{Name: name, Block: 1}}
}

// Write adds to the current stream.
func (p *Packer) Write(data []byte) (int, error) {
	p.length += int64(len(data))
	return p.out.Write(data)
}

// EndStream must be called once for every task.
func (p *Packer) EndStream() error {
	length := p.length
	p.lengths, p.layout.Capacities, p.length = append(p.lengths, length), append(p.layout.Capacities, max(length, 1)), 0
	if length == 0 {
		return p.out.WriteByte(0)
	}
	return nil
}

// Finish writes header and trailer.
func (p *Packer) Finish() error {
	if err := p.out.Flush(); err != nil {
		return err
	}
	if err := p.layout.WriteHeader(p.file); err != nil {
		return err
	}
	return p.layout.WriteTrailer(p.file, p.lengths)
}

// Seat is one task's view of a container that another process made.
type Seat struct {
	Chunks
	Tasks int
	Block int64
}

// FindSeat locates a task other than 0 without reading the whole header. The
// container must come from a Layout in which all those tasks have one capacity.
func FindSeat(file io.ReaderAt, task int) (Seat, error) {
	h, order, err := readFixedHeader(file)
	if err != nil {
		return Seat{}, err
	}
	seat := Seat{Tasks: int(h.Tasks), Block: int64(h.Block)}
	if task < 1 || task >= seat.Tasks {
		return seat, errors.New("the file has no such rank")
	}
	var capacity [2]int64
	if err := binary.Read(io.NewSectionReader(file, capacitiesAt(seat.Tasks), 16), order, &capacity); err != nil {
		return seat, err
	}
	if min(capacity[0], capacity[1]) < 1 {
		return seat, Errorf(capacitiesAt(seat.Tasks), "a chunk has no capacity")
	}
	seat.Chunks = Chunks{
		First:    DataStart(seat.Tasks, seat.Block) + capacity[0] + int64(task-1)*capacity[1],
		Capacity: capacity[1],
		Stride:   capacity[0] + int64(seat.Tasks-1)*capacity[1],
	}
	return seat, nil
}

// Closed reports whether the container has its trailer.
func (s Seat) Closed(file io.ReaderAt) (bool, error) {
	var closing [12]byte
	_, err := file.ReadAt(closing[:], closingAt(s.Tasks))
	return closing != [12]byte{}, err
}
