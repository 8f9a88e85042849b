package container

import (
	"io"
	"slices"
)

// Stream is the data of one task.
type Stream struct {
	Length int64
	part   *part
	chunks Chunks
	ends   []int64
}

// Stream returns the data of the task with a global rank.
func (r *Reader) Stream(rank int) Stream {
	p, task := r.parts[0], rank
	if r.ranks != nil {
		p, task = r.parts[r.ranks[rank].part], int(r.ranks[rank].task)
	}
	return Stream{p.lengths[task], p, p.chunks(task), p.ragged[task]}
}

// Offset returns where in its file a position of the stream lies.
func (s Stream) Offset(position int64) int64 {
	if s.Length == 0 {
		return s.chunks.First
	}
	offset, _ := s.locate(min(position, s.Length-1))
	return offset
}

func (s Stream) locate(position int64) (offset, room int64) {
	if s.ends == nil {
		return s.chunks.locate(position)
	}
	round, _ := slices.BinarySearch(s.ends, position+1)
	within := position
	if round > 0 {
		within -= s.ends[round-1]
	}
	return s.chunks.First + int64(round)*s.chunks.Stride + within, s.ends[round] - position
}

// Window reads streams through a buffer, so that small reads near each other
// share a system call. Its zero value is ready for one goroutine.
type Window struct {
	part   *part
	offset int64
	filled int64
	buffer [4096]byte
}

// Read fills p from a position of a stream.
func (w *Window) Read(s Stream, p []byte, position int64) error {
	if position+int64(len(p)) > s.Length {
		return Errorf(s.Offset(s.Length), "%w", io.ErrUnexpectedEOF)
	}
	for len(p) > 0 {
		offset, room := s.locate(position)
		n := min(room, int64(len(p)))
		if err := w.readPart(s.part, p[:n], offset); err != nil {
			return Errorf(offset, "%w", err)
		}
		p, position = p[n:], position+n
	}
	return nil
}

func (w *Window) readPart(from *part, p []byte, offset int64) error {
	if w.part != from || offset < w.offset || offset+int64(len(p)) > w.offset+w.filled {
		if len(p) >= len(w.buffer) {
			_, err := from.file.ReadAt(p, offset)
			return err
		}
		n, err := from.file.ReadAt(w.buffer[:min(int64(len(w.buffer)), from.size-offset)], offset)
		w.part, w.offset, w.filled = from, offset, int64(n)
		if n < len(p) {
			return err
		}
	}
	copy(p, w.buffer[offset-w.offset:])
	return nil
}
