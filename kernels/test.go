package kernels

import (
	"time"

	"linktest/kernels/internal/loop"
	"linktest/results"
)

// Test is the exchange of one cell.
type Test struct {
	Kernel   results.Kernel `cbor:"1,keyasint,omitempty"`
	Bytes    int64          `cbor:"2,keyasint,omitempty"`
	Messages int            `cbor:"3,keyasint,omitempty"`
	Warmup   int            `cbor:"4,keyasint,omitempty"`
	Buffers  int            `cbor:"5,keyasint,omitempty"` // in rotation
	Check    bool           `cbor:"6,keyasint,omitempty"` // verify every message that arrives
	Cap      time.Duration  `cbor:"7,keyasint,omitempty"` // after which the cell stops and keeps what it has

	FixedBatch int `cbor:"8,keyasint,omitempty"` // if above 0, the messages in one sample

	Tails   bool `cbor:"9,keyasint,omitempty"`  // each round trip is a sample, and the cell gets their histogram
	Streams int  `cbor:"10,keyasint,omitempty"` // if above 1, the links that share a flow; Messages and Warmup count for each
	Bundled bool `cbor:"11,keyasint,omitempty"` // it runs in a Bundle even with one stream
}

// checkedBytes bounds the messages that wait to be verified, each in a buffer of its own.
const checkedBytes = 256 << 20

// Batch returns the number of messages in one sample.
func (t Test) Batch() int {
	if t.Tails {
		return 1
	}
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
	slots := t.slots()
	if t.Streams > 1 {
		slots = t.checkOfStream().slots()
	}
	if t.Streams > 1 || t.Bundled {
		slots = max(slots, t.Buffers*t.receiveSets())
	}
	return t.stride() * int64(t.Buffers), t.stride() * int64(slots)
}

// Links returns the number of links that a pair needs for the test.
func (t Test) Links() int {
	if t.Streams > 1 && t.Kernel == results.Bidirectional {
		return 2 * t.Streams
	}
	return max(t.Streams, 1)
}

// setBytes bounds the memory that is spent on keeping threads apart.
const setBytes = 256 << 20

// receiveSets is the number of threads that can each have receive buffers of their own.
// Cores that write into the same ones would slow each other.
func (t Test) receiveSets() int {
	return int(min(max(setBytes/(t.stride()*int64(t.Buffers)), 1), loop.MaxThreads))
}

func (t Test) unchecked() Test {
	t.Check = false
	return t
}

// checkOfStream is one stream's share of verifying a cell. Its batches are short, so that
// it needs no more buffers however the number of messages changes.
func (t Test) checkOfStream() Test {
	const batch = 2
	t.Messages = (t.Messages + t.Links() - 1) / t.Links()
	t.Warmup, t.FixedBatch, t.Streams = 0, batch, 0
	return t
}
