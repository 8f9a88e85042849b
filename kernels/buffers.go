package kernels

import (
	"bytes"
	"crypto/subtle"
	"encoding/binary"
	"fmt"

	"gonum.org/v1/gonum/mathext/prng"

	"linktest/cgo"
)

// pieceBytes is how much of a buffer passes through Go's memory at a time.
const pieceBytes = 64 << 10

// Buffers is a rank's message memory: first what it sends, which is the same
// on every rank and never changes, then the room to receive into.
type Buffers struct {
	memory    cgo.Memory
	to        int64 // where the second part starts
	want, got []byte
}

// NewBuffers fills the first `from` bytes of memory, with the output of MT19937
// if there is a seed and else with a fixed pattern, and touches the rest.
func NewBuffers(memory cgo.Memory, from int64, seed *uint32) (*Buffers, error) {
	b := &Buffers{memory: memory, to: from, want: make([]byte, pieceBytes), got: make([]byte, pieceBytes)}
	fill := testData()
	if seed != nil {
		fill = twister(*seed)
	}
	_, size := memory.Region()
	for at := int64(0); at < size; {
		piece := b.got[:min(pieceBytes, size-at)]
		if at < from {
			fill(b.want)
			piece = b.want[:min(pieceBytes, from-at)]
		}
		if err := memory.Write(at, piece); err != nil {
			return nil, err
		}
		at += int64(len(piece))
	}
	return b, nil
}

// Tainted reports whether a failed link may still write into the buffers. No cell can then be checked until Move.
func (l *Link) Tainted() bool { return l.loop.Tainted() }

// Move replaces tainted buffers by new ones of the same layout, between two meetings. The old ones must stay mapped.
func (l *Link) Move(buffers *Buffers) {
	l.buffers = buffers
	l.loop.Move(buffers.memory)
}

// testData numbers the 64-bit words, scrambled so that data in the wrong place show.
func testData() func([]byte) {
	var word uint64
	return func(piece []byte) {
		for ; len(piece) >= 8; piece = piece[8:] {
			word += 0x9e3779b97f4a7c15
			binary.LittleEndian.PutUint64(piece, word)
		}
	}
}

func twister(seed uint32) func([]byte) {
	source := prng.NewMT19937()
	source.Seed(uint64(seed))
	return func(piece []byte) {
		for ; len(piece) >= 4; piece = piece[4:] {
			binary.LittleEndian.PutUint32(piece, source.Uint32())
		}
	}
}

// eachPiece visits messages first to first+count-1 of a cell, with what the
// sender's buffer holds and the place where that arrives.
func (b *Buffers) eachPiece(t Test, first, count int, visit func(want []byte, at, offset int64) error) error {
	for message := first; message < first+count; message++ {
		from := int64(message%t.Buffers) * t.stride()
		to := b.to + int64(message%t.slots())*t.stride()
		for offset := int64(0); offset < t.Bytes; offset += pieceBytes {
			want := b.want[:min(pieceBytes, t.Bytes-offset)]
			if err := b.memory.Read(from+offset, want); err != nil {
				return err
			}
			if err := visit(want, to+offset, offset); err != nil {
				return err
			}
		}
	}
	return nil
}

// spoil makes every byte that the messages will arrive on wrong, so that one that never arrives shows.
func (b *Buffers) spoil(t Test, first, count int) error {
	ones := b.got[:min(pieceBytes, t.Bytes)]
	for i := range ones {
		ones[i] = 0xff
	}
	return b.eachPiece(t, first, count, func(want []byte, at, _ int64) error {
		subtle.XORBytes(want, want, ones)
		return b.memory.Write(at, want)
	})
}

// verify describes the first byte of the messages that is not what was sent, if there is one.
func (b *Buffers) verify(t Test, first, count int) (damage string, err error) {
	err = b.eachPiece(t, first, count, func(want []byte, at, offset int64) error {
		got := b.got[:len(want)]
		if err := b.memory.Read(at, got); err != nil || damage != "" || bytes.Equal(got, want) {
			return err
		}
		i := 0
		for got[i] == want[i] {
			i++
		}
		damage = fmt.Sprintf("byte %d of a message arrived as %#02x, not %#02x", offset+int64(i), got[i], want[i])
		return nil
	})
	return damage, err
}
