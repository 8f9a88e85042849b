package cuda

/*
#include "gpu.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
	"unsafe"
)

// These follow nvbandwidth, run with -b 64.
const (
	copyBytes   = 64 << 20
	copiesTimed = 16
	copyTrials  = 3 // of which the median counts

	// copyPatience is what the copies of a trial take over one lane of the first PCIe, twice over.
	copyPatience = 10 * time.Second
)

var errCopiesHang = fmt.Errorf("copies between host and GPU did not end within %v", copyPatience)

// PCIAddress returns that of the GPU, or nothing.
func (m *memory) PCIAddress() string {
	device, _ := m.describe(m.ordinal)
	address, _, _ := strings.Cut(device.Address, " ")
	return address
}

// TimeCopies returns the bytes per second from pinned host memory to the GPU and back, and whether the data came back
// intact. Before it times them, it keeps the GPU's link busy for as long as underLoad runs, on another goroutine.
func (m *memory) TimeCopies(underLoad func()) (toGPU, fromGPU float64, intact bool, err error) {
	c := copies{m, &C.struct_lt_copies{bytes: copyBytes}}
	defer func() {
		if !errors.Is(err, errCopiesHang) { // freeing would wait for them
			C.lt_copies_close(m.c, c.state)
		}
	}()
	if err := m.check(C.lt_copies_open(m.c, c.state)); err != nil {
		return 0, 0, false, err
	}
	host := unsafe.Slice((*byte)(c.state.host), copyBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(host) // it cannot fail
	sent := crc32.ChecksumIEEE(host)
	if err := c.keepBusy(underLoad); err != nil {
		return 0, 0, false, err
	}
	if toGPU, err = c.medianRate(true); err != nil {
		return 0, 0, false, err
	}
	clear(host)
	if fromGPU, err = c.medianRate(false); err != nil {
		return 0, 0, false, err
	}
	return toGPU, fromGPU, crc32.ChecksumIEEE(host) == sent, nil
}

type copies struct {
	*memory
	state *C.struct_lt_copies
}

func (c copies) keepBusy(meanwhile func()) error {
	if _, err := c.rate(true); err != nil { // which wakes the link
		return err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		meanwhile()
	}()
	for {
		_, err := c.rate(true)
		if err != nil {
			<-done
			return err
		}
		select {
		case <-done:
			return nil
		default:
		}
	}
}

func (c copies) medianRate(toGPU bool) (_ float64, err error) {
	var rates [copyTrials]float64
	for i := range rates {
		if rates[i], err = c.rate(toGPU); err != nil {
			return 0, err
		}
	}
	slices.Sort(rates[:])
	return rates[copyTrials/2], nil
}

func (c copies) rate(toGPU bool) (float64, error) {
	const pollPeriod = 100 * time.Microsecond
	if err := c.check(C.lt_copies_start(c.c, c.state, C.bool(toGPU), copiesTimed)); err != nil {
		return 0, err
	}
	for start := time.Now(); time.Since(start) < copyPatience; time.Sleep(pollPeriod) {
		var milliseconds C.float
		if err := c.check(C.lt_copies_poll(c.c, c.state, &milliseconds)); err != nil {
			return 0, err
		}
		if milliseconds > 0 {
			return copiesTimed * copyBytes / float64(milliseconds) * 1e3, nil
		}
	}
	return 0, errCopiesHang
}
