package container

import "fmt"

// A physical file of T tasks, with nothing between the fields:
//
//	0          4     "sion"
//	4          4     byte order of the container (bit 0 of the first), and of the payload (second)
//	8          2×i32 library version and patch level
//	16         i32   container format
//	20         i32   block size B
//	24         i32   T
//	28         2×i32 number of physical files, and the index of this one
//	36         2×i64 flags; the upper half of the first is the key-value mode
//	52         1024  the name of the file
//	1076       T×i64 global rank of each task
//	1076+8T    T×i64 capacity of each task's chunk
//	1076+16T   i32   M, the number of rounds; 0 until the file is closed
//	1080+16T   i64   offset of the trailer; likewise
//
// From the next multiple of B come M rounds of one chunk for each task. The
// trailer has T×i64 chunk counts and M×T×i64 bytes in use. In the first of
// several files, an i32 task count and a (file, position) pair of i32 for each task follow.
type fixedHeader struct {
	Magic          [4]byte
	Order          [4]byte
	Version, Patch int32
	Format         int32
	Block          int32
	Tasks          int32
	Files, Index   int32
	Flags          [2]int64
	Name           [1024]byte
}

const (
	// Magic is how every container begins.
	Magic = "sion"

	// MaxTasks is over twice the 1.8 million ranks of the largest link test on record.
	MaxTasks = 1 << 22

	fixedBytes = 1076
	plainData  = 50      // the key-value mode that means none
	maxStride  = 1 << 56 // holds MaxTasks chunks of 16 GiB, and keeps offsets far from overflow
)

func capacitiesAt(tasks int) int64 { return fixedBytes + 8*int64(tasks) }
func closingAt(tasks int) int64    { return fixedBytes + 16*int64(tasks) }

// DataStart returns the offset of the first chunk.
func DataStart(tasks int, block int64) int64 { return RoundUp(closingAt(tasks)+12, block) }

// RoundUp returns the smallest multiple of block that is at least n.
func RoundUp(n, block int64) int64 { return (n + block - 1) / block * block }

// Errorf describes what is wrong at an offset of a file.
func Errorf(offset int64, format string, args ...any) error {
	return fmt.Errorf("offset %d: %w", offset, fmt.Errorf(format, args...))
}

// Chunks is where the chunks of one task lie.
type Chunks struct {
	First    int64 // offset in the file
	Capacity int64
	Stride   int64
}

// locate returns where a position of the stream lies if all chunks before it
// are full, and how many bytes of its chunk are left.
func (c Chunks) locate(position int64) (offset, room int64) {
	round, within := position/c.Capacity, position%c.Capacity
	return c.First + round*c.Stride + within, c.Capacity - within
}
