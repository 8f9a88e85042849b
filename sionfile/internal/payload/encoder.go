package payload

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"

	"linktest/results"
)

// Encoder builds the next piece of one stream at a time. It holds about 1 MiB.
type Encoder struct {
	zstd     *zstd.Encoder
	tight    bool
	out      bytes.Buffer
	rank     int
	position int64
	err      error

	records []byte // of the journal, not yet in a frame
	scratch []byte
	sorter  sorter
	tile    tile
}

// NewEncoder returns an encoder that starts no goroutines. One that is not tight
// builds no Huffman codes, which take most of the time of a small frame.
func NewEncoder(tight bool) (*Encoder, error) {
	z, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(1<<17), zstd.WithLowerEncoderMem(true),
		zstd.WithAllLitEntropyCompression(tight), zstd.WithNoEntropyCompression(!tight))
	return &Encoder{zstd: z, tight: tight}, err
}

// Begin starts a piece that will lie at a position of a rank's stream.
func (e *Encoder) Begin(rank int, position int64) {
	e.out.Reset()
	e.rank, e.position, e.records, e.err = rank, position, e.records[:0], nil
}

// End returns the piece, which is valid until the next Begin.
func (e *Encoder) End() ([]byte, error) {
	e.flushJournal()
	return e.out.Bytes(), e.err
}

// Cells adds valid cells of a run of so many ranks, and reorders them.
func (e *Encoder) Cells(sweep, ranks int, cells []results.Cell) {
	e.flushJournal()
	e.sorter.order(cells, ranks)
	tails, frameCells := hasTails(cells), maxFrameCells
	if tails {
		frameCells = maxTailCells
	}
	for some := range slices.Chunk(cells, frameCells) {
		e.scratch = e.tile.pack(e.scratch, some)
		e.records = append(appendRecordHead(e.records, kindCells, len(e.scratch)), e.scratch...)

		// In a block of its own, a long plane gets a Huffman code of its own.
		var cuts []int
		if e.tight && len(some) >= 128 {
			sizes, total := planeSizes(e.scratch, len(some))
			at := len(e.records) - total
			for _, size := range sizes {
				at += size
				if size > 1 {
					cuts = append(cuts, at)
				}
			}
		}
		if tails {
			e.tails(some)
		}
		e.frame(sweep, len(some), cuts)
	}
}

func (e *Encoder) flushJournal() {
	if len(e.records) > 0 {
		e.frame(journal, 0, nil)
	}
}

// frame compresses e.records, and ends a block at each cut.
func (e *Encoder) frame(sweep, cells int, cuts []int) {
	data := e.records
	e.records = e.records[:0]
	if len(data) > maxFrameBytes {
		e.fail(fmt.Errorf("a record has %d bytes; the limit is %d", len(data), maxFrameBytes))
		return
	}
	start := e.out.Len()
	var head [labelBytes]byte
	e.out.Write(head[:])
	e.zstd.ResetContentSize(&e.out, int64(len(data)))
	done := 0
	for _, cut := range cuts {
		_, err := e.zstd.Write(data[done:cut])
		e.fail(err)
		e.fail(e.zstd.Flush())
		done = cut
	}
	_, err := e.zstd.Write(data[done:])
	e.fail(err)
	e.fail(e.zstd.Close())

	labelled := e.out.Bytes()[start:]
	copy(labelled, labelMagic)
	binary.LittleEndian.PutUint32(labelled[8:], uint32(len(labelled)-labelBytes))
	binary.LittleEndian.PutUint32(labelled[12:], uint32(sweep))
	binary.LittleEndian.PutUint32(labelled[16:], uint32(cells))
	binary.LittleEndian.PutUint32(labelled[20:], checksum(e.rank, e.position+int64(start), labelled))
}

func (e *Encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}
