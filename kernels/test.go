package kernels

import (
	"time"

	"linktest/results"
)

// Test is the exchange of one cell.
type Test struct {
	Kernel   results.Kernel
	Bytes    int64
	Messages int
	Warmup   int
	Buffers  int           // in rotation
	Check    bool          // verify every message that arrives
	Cap      time.Duration // after which the cell stops and keeps what it has

	FixedBatch int // if above 0, the messages in one sample
}

// checkedBytes bounds the messages that wait to be verified, each in a buffer of its own.
const checkedBytes = 256 << 20

// Batch returns the number of messages in one sample.
func (t Test) Batch() int {
	if t.FixedBatch > 0 {
		return t.FixedBatch
	}
	size := max(t.Bytes, 1)
	// Reading the clock takes some 30 ns, under 1% of 16 round trips on any link.
	batch := min(max(64<<10/size, 1), 16)
	switch t.Kernel {
	case results.Bidirectional:
		// When one side runs ahead, short and long exchanges alternate.
		batch += batch % 2
	case results.Unidirectional, results.Read:
		// The acknowledgement costs one round trip, which must be lost among the
		// messages. Batches come out equal, so that no short one is left at the end.
		batches := max(int64(t.Messages)/min(max(16<<20/size, 64), 4096), 1)
		batch = (int64(t.Messages) + batches - 1) / batches
	case results.Semidirectional:
	}
	if t.Check {
		batch = min(batch, max(checkedBytes/t.stride(), int64(t.Buffers)))
	}
	return int(min(batch, int64(t.Messages)))
}

// stride is the distance between buffers: whole cache lines, or whole pages for large ones.
func (t Test) stride() int64 {
	unit := int64(64)
	if t.Bytes >= 4096 {
		unit = 4096
	}
	return (max(t.Bytes, 1) + unit - 1) / unit * unit
}

// slots is the number of receive buffers.
func (t Test) slots() int {
	if t.Check {
		return max(t.Buffers, t.Batch())
	}
	return t.Buffers
}

// Footprint returns the bytes that the test sends from and receives into.
func (t Test) Footprint() (from, to int64) {
	return t.stride() * int64(t.Buffers), t.stride() * int64(t.slots())
}
