package payload

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"

	"linktest/sionfile/internal/container"
)

// ErrNewer is the error for data that this release does not know.
var ErrNewer = errors.New("needs a newer release of linktest")

// A stream is a sequence of zstd frames, each behind a label that zstd skips:
//
//	0   u32  0x184D2A5C, one of zstd's marks of a skippable frame
//	4   u32  16, the length of the rest
//	8   u32  length of the frame
//	12  i32  the sweep whose cells the frame holds, or -1 for the journal
//	16  u32  number of cells
//	20  u32  CRC-32C of rank (u32), the label's position in the stream (u64), bytes 0 to 19 and the frame
//
// A frame holds records: kind, version and length as unsigned varints, then the body.
const (
	labelMagic = "\x5c\x2a\x4d\x18\x10\x00\x00\x00"
	labelBytes = 24
	journal    = -1

	// Version rises only if an older reader would misread a file.
	Version = 1
)

// The limits of a file.
const (
	MaxSweeps     = 1 << 16  // 40 sizes × 9 transports × 8 rails are 2,880
	maxFrameBytes = 64 << 20 // decoded; the largest record holds the topology, a few MB for 100,000 hosts
	maxFrameCells = 1 << 15  // keeps a frame's columns in the processor's cache
	maxTableRows  = 1 << 13

	// A file may unfold to so many bytes of journal, and a stream to so many cells of one sweep.
	// Measured times hardly compress, so real files stay far below.
	journalAllowance = 16 << 20
	journalExpansion = 256
	rowAllowance     = container.MaxTasks
)

type kind uint64

const (
	kindRun kind = iota + 1
	kindRanks
	kindDevices
	kindSteps
	kindRetests
	kindAllToAll
	kindSamples
	kindStates
	kindProgress
	kindCells
	kindPaths
	kindProbes
	kindTails
	kindRises
	kindAllReduce
	kindGPUTests

	recordVersion = 1
)

var errMalformed = errors.New("a record is malformed")

type label struct {
	length int64
	sweep  int
	cells  int
}

// checksum ties a frame to its place, so that a damaged container cannot give one rank another's cells.
func checksum(rank int, position int64, labelled []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	var place [12]byte
	binary.LittleEndian.PutUint32(place[:], uint32(rank))
	binary.LittleEndian.PutUint64(place[4:], uint64(position))
	sum := crc32.Update(crc32.Checksum(place[:], table), table, labelled[:labelBytes-4])
	return crc32.Update(sum, table, labelled[labelBytes:])
}

type record struct {
	kind kind
	body []byte
}

func appendRecordHead(dst []byte, k kind, length int) []byte {
	return binary.AppendUvarint(append(binary.AppendUvarint(dst, uint64(k)), recordVersion), uint64(length))
}

// records yields the records of a frame, less those of kinds that this release does not know.
func records(frame []byte) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		for len(frame) > 0 {
			var head [3]uint64
			for i := range head {
				var n int
				head[i], n = binary.Uvarint(frame)
				if n <= 0 || i == 2 && head[i] > uint64(len(frame)-n) {
					yield(record{}, errMalformed)
					return
				}
				frame = frame[n:]
			}
			r := record{kind(head[0]), frame[:head[2]]}
			frame = frame[head[2]:]
			switch {
			case r.kind < kindRun || r.kind > kindGPUTests && r.kind != kindHardware && r.kind != kindHosts:
			case head[1] != recordVersion:
				yield(r, fmt.Errorf("a record %w", ErrNewer))
				return
			case !yield(r, nil):
				return
			}
		}
	}
}
