package payload

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/zstd"

	"linktest/sionfile/internal/container"
)

// cursor walks over the frames of streams, for one goroutine.
type cursor struct {
	window container.Window
	zstd   *zstd.Decoder
	tile   tile
	sorter sorter

	stream   container.Stream
	rank     int
	position int64 // of the current frame's label
	label    label
	raw      []byte // the label, and after load the frame too
	decoded  []byte
	err      error // of reading the file; damage is not an error
}

func (c *cursor) begin(rank int, stream container.Stream) {
	c.rank, c.stream, c.position, c.label, c.err = rank, stream, -labelBytes, label{}, nil
}

func (c *cursor) frameEnd() int64 { return c.position + labelBytes + c.label.length }

// next moves to the following frame, if a label stands there and its frame ends by end.
func (c *cursor) next(end int64) bool {
	c.position = c.frameEnd()
	if c.err != nil || c.position+labelBytes > end {
		return false
	}
	c.raw = slices.Grow(c.raw[:0], labelBytes)[:labelBytes]
	if c.err = c.window.Read(c.stream, c.raw, c.position); c.err != nil {
		return false
	}
	word := func(at int) uint32 { return binary.LittleEndian.Uint32(c.raw[at:]) }
	c.label = label{length: int64(word(8)), sweep: int(int32(word(12))), cells: int(word(16))}
	return string(c.raw[:8]) == labelMagic && c.label.length <= maxFrameBytes+1<<16 && c.frameEnd() <= end
}

// load reads the current frame and reports whether it is intact.
func (c *cursor) load() bool {
	c.raw = slices.Grow(c.raw, int(c.label.length))[:labelBytes+c.label.length]
	c.err = c.window.Read(c.stream, c.raw[labelBytes:], c.position+labelBytes)
	return c.err == nil && checksum(c.rank, c.position, c.raw) == binary.LittleEndian.Uint32(c.raw[20:])
}

// decode returns the records of the loaded frame.
func (c *cursor) decode() (data []byte, err error) {
	if c.zstd == nil {
		if c.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxFrameBytes),
			zstd.WithDecoderLowmem(false), zstd.IgnoreChecksum(true)); err != nil { // the label's covers more
			return nil, err
		}
	}
	c.decoded, err = c.zstd.DecodeAll(c.raw[labelBytes:], c.decoded[:0])
	return c.decoded, err
}

func (c *cursor) errorf(format string, args ...any) error {
	return container.Errorf(c.stream.Offset(c.position), format, args...)
}
