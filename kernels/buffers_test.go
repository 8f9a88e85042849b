package kernels

import (
	"encoding/binary"
	"strings"
	"testing"

	"linktest/cgo"
)

func buffersFor(t *testing.T, test Test, seed *uint32) *Buffers {
	from, to := test.Footprint()
	memory, err := cgo.HostMemory(from + to)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(memory.Free)
	b, err := NewBuffers(memory, from, seed)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// The first value is that of the reference code for its default seed, and the
// 10,000th is the one that the C++ standard requires of mt19937.
func TestSeededBuffersHoldMT19937(t *testing.T) {
	seed, data := uint32(5489), make([]byte, 40000)
	if err := buffersFor(t, Test{Bytes: 40000, Buffers: 1, Messages: 1}, &seed).memory.Read(0, data); err != nil {
		t.Fatal(err)
	}
	if first, last := binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint32(data[39996:]); first != 3499211612 || last != 4123659995 {
		t.Errorf("got %d and %d", first, last)
	}
}

func TestVerifyNoticesMissingMisplacedAndDamagedMessages(t *testing.T) {
	test := Test{Bytes: 70001, Buffers: 3, Messages: 9, Check: true}
	b := buffersFor(t, test, nil)
	deliver := func(buffer int, flip int) {
		data := make([]byte, test.Bytes)
		_ = b.memory.Read(int64(buffer)*test.stride(), data)
		if flip >= 0 {
			data[flip] ^= 4
		}
		_ = b.memory.Write(b.to+test.stride(), data)
	}
	expect := func(want string) {
		t.Helper()
		if damage, err := b.verify(test, 4, 1); err != nil || !strings.HasPrefix(damage, want) || (damage == "") != (want == "") {
			t.Errorf("got %q, %v; want %q", damage, err, want)
		}
	}
	deliver(1, -1)
	expect("")
	if err := b.spoil(test, 4, 1); err != nil {
		t.Fatal(err)
	}
	expect("byte 0 ")
	deliver(2, -1)
	expect("byte ")
	deliver(1, 70000)
	expect("byte 70000 ")
}
