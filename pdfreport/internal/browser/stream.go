package browser

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
)

// stream packs whole numbers: each as a varint of its difference from the one before, and all of them with zlib.
type stream struct {
	packed   bytes.Buffer
	zlib     *zlib.Writer
	previous int32
	varints  []byte
}

func newStream() *stream {
	s := new(stream)
	s.zlib, _ = zlib.NewWriterLevel(&s.packed, zlib.BestSpeed) // the level is valid
	return s
}

func (s *stream) add(numbers []int32) {
	s.varints = s.varints[:0]
	for _, n := range numbers {
		s.varints, s.previous = binary.AppendVarint(s.varints, int64(n-s.previous)), n
	}
	_, _ = s.zlib.Write(s.varints) // a buffer takes anything
}

func (s *stream) bytes() []byte {
	_ = s.zlib.Close()
	return s.packed.Bytes()
}

func pack(numbers []int32) []byte {
	s := newStream()
	s.add(numbers)
	return s.bytes()
}
