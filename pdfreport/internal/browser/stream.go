package browser

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"sync"
)

// stream packs whole numbers: each as a varint of its difference from the one before, and all of them with zlib.
type stream struct {
	packed   *bytes.Buffer
	zlib     *zlib.Writer
	previous int32
	varints  []byte
}

// compressors are reused, since each takes a megabyte and a run may have thousands of streams.
var compressors = sync.Pool{New: func() any {
	w, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	return w
}}

func newStream() *stream {
	s := &stream{packed: new(bytes.Buffer), zlib: compressors.Get().(*zlib.Writer)}
	s.zlib.Reset(s.packed)
	return s
}

func (s *stream) add(numbers []int32) {
	s.varints = s.varints[:0]
	for _, n := range numbers {
		s.varints, s.previous = binary.AppendVarint(s.varints, int64(n-s.previous)), n
	}
	_, _ = s.zlib.Write(s.varints) // a buffer takes anything
}

// bytes ends the stream.
func (s *stream) bytes() []byte {
	_ = s.zlib.Close()
	compressors.Put(s.zlib)
	return s.packed.Bytes()
}

func pack(numbers []int32) []byte {
	s := newStream()
	s.add(numbers)
	return s.bytes()
}
