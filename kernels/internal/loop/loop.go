// Package loop is the Go face of the timed loops in loop.c.
package loop

/*
#cgo CFLAGS: -I${SRCDIR}/../../../cgo/internal/contract -Wall -Wextra -Wno-unused-parameter -Werror
#include <stdlib.h>
#include "loop.h"
*/
import "C"

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"sync/atomic"
	"time"
	"unsafe"

	"linktest/cgo"
	"linktest/results"
)

// MaxSamples is the number of batches that one leg can time.
const MaxSamples = C.LT_MAX_SAMPLES

// The ways in which a wait ends badly, besides an error of the transport.
var (
	ErrTimeout = errors.New("no progress")
	ErrAborted = errors.New("aborted")
	ErrOverdue = errors.New("past the time cap")
	ErrGarbled = errors.New("a control word arrived damaged")

	ErrUnanswered = errors.New("nothing was acknowledged")
)

// Loop drives one endpoint. Only Abort may be called from another thread.
type Loop struct{ c *C.struct_lt_loop }

// Rotation is a set of buffers that are used in turn.
type Rotation struct {
	Base   unsafe.Pointer
	Stride int64
	Count  int
}

// NoteBytes is the size of a Note.
const NoteBytes = C.LT_NOTE_BYTES

// Note is a small message of the loop's own.
type Note [NoteBytes]byte

// The token region starts with the first loop's tokens, so far apart that no prefetcher takes one
// with the other. A pair of notes for each further loop follows.
const (
	firstTokensApart = 128
	furtherTokensAt  = 2 * firstTokensApart
)

// TokenBytes returns the size of the token region of an endpoint that has so many further loops.
func TokenBytes(further int) int64 { return furtherTokensAt + int64(further)*2*NoteBytes }

// New returns a loop that lives as long as the process. Shared says that other ranks wait for this core.
func New(endpoint *cgo.Endpoint, shared bool, timeout time.Duration) Loop {
	return newLoop(C.struct_lt_loop{endpoint: (*C.struct_lt_endpoint)(endpoint.C), shared: truth(shared),
		timeout: C.int64_t(timeout)}, 0, firstTokensApart)
}

// Further returns the loop of this number, from 0, for another link of the same endpoint.
// It is false if the token region has no room for it.
func (l Loop) Further(number int) (Loop, bool) {
	if TokenBytes(number+1) > int64(l.c.endpoint.token.bytes) {
		return Loop{}, false
	}
	at := TokenBytes(number)
	return newLoop(C.struct_lt_loop{endpoint: l.c.endpoint, shared: l.c.shared, timeout: l.c.timeout},
		at, at+NoteBytes), true
}

func newLoop(settings C.struct_lt_loop, tokenOut, tokenIn int64) Loop {
	c := (*C.struct_lt_loop)(C.malloc(C.sizeof_struct_lt_loop))
	*c = settings
	tokens := unsafe.Pointer(c.endpoint.token.base)
	c.token_out = (*C.uint32_t)(unsafe.Add(tokens, tokenOut))
	c.token_in = (*C.uint32_t)(unsafe.Add(tokens, tokenIn))
	return Loop{c}
}

// Shared reports whether other ranks wait for this core.
func (l Loop) Shared() bool { return l.c.shared != 0 }

func truth(b bool) C.int {
	if b {
		return 1
	}
	return 0
}

func (l Loop) err(outcome C.enum_lt_outcome) error {
	switch outcome {
	case C.LT_DONE:
		return nil
	case C.LT_TIMED_OUT:
		return ErrTimeout
	case C.LT_ABORTED:
		return ErrAborted
	case C.LT_OVERDUE:
		return ErrOverdue
	case C.LT_GARBLED:
		return ErrGarbled
	}
	text := C.GoString(&l.c.endpoint.error[0])
	if l.c.link != nil && l.c.link.unanswered != 0 {
		return fmt.Errorf("%w: %s", ErrUnanswered, text)
	}
	return errors.New(text)
}

// Abort makes every wait fail, until it is called with false.
func (l Loop) Abort(on bool) { atomic.StoreInt32((*int32)(&l.c.abort), int32(truth(on))) }

// Meeting is a struct lt_meeting.
type Meeting struct {
	ID       uint64
	Peer     int
	Leader   bool
	Largest  int64
	Label    uint32
	Patience time.Duration
}

// Offer makes a link and returns what the peer needs in order to connect to it.
func (l Loop) Offer(m Meeting) ([]byte, error) {
	meeting := C.struct_lt_meeting{id: C.uint64_t(m.ID), peer: C.int(m.Peer), leader: truth(m.Leader),
		largest: C.size_t(max(m.Largest, NoteBytes)), label: C.uint32_t(m.Label),
		patience_ms: C.uint(m.Patience.Milliseconds())}
	if err := l.err(C.lt_offer(l.c, meeting)); err != nil {
		return nil, err
	}
	return bytes.Clone(unsafe.Slice((*byte)(unsafe.Pointer(&l.c.blob)), l.c.blob_bytes)), nil
}

// Connect completes the link with the peer's offer.
func (l Loop) Connect(blob []byte) error {
	return l.err(C.lt_connect(l.c, unsafe.Pointer(unsafe.SliceData(blob)), C.size_t(len(blob))))
}

// TryConnect is one attempt of Connect, which reports whether another is due.
func (l Loop) TryConnect(blob []byte) (again bool, err error) {
	status := C.lt_try_connect(l.c, unsafe.Pointer(unsafe.SliceData(blob)), C.size_t(len(blob)))
	if status == C.LT_ERROR {
		return false, l.err(C.LT_BROKEN)
	}
	return status == C.LT_AGAIN, nil
}

// Flow is a struct lt_flow.
type Flow struct {
	Protocol            uint8
	Labelled, Listens   bool
	Source, Destination netip.AddrPort
}

// Flow returns what the transport states of the link, if there is one.
func (l Loop) Flow() Flow {
	if l.c.link == nil || l.c.link.flow.protocol == 0 {
		return Flow{}
	}
	end := func(address *[16]C.uint8_t, port C.uint16_t) netip.AddrPort {
		return netip.AddrPortFrom(netip.AddrFrom16(*(*[16]byte)(unsafe.Pointer(address))).Unmap(), uint16(port))
	}
	f := &l.c.link.flow
	return Flow{Protocol: uint8(f.protocol), Labelled: f.labelled != 0, Listens: f.listens != 0,
		Source: end(&f.source, f.source_port), Destination: end(&f.destination, f.destination_port)}
}

// Packets returns what this side has sent on the link.
func (l Loop) Packets() results.Packets {
	p := C.lt_count_packets(l.c)
	return results.Packets{Sent: int64(p.sent), Resent: int64(p.resent)}
}

// Eager reports whether messages may be sent before the peer has connected.
func (l Loop) Eager() bool { return l.c.endpoint.eager != 0 }

// Abandons reports whether a link may be disconnected with messages under way, at no cost.
func (l Loop) Abandons() bool { return l.c.endpoint.abandons != 0 }

// Tainted reports whether a message of a failed link may yet land in the buffers.
func (l Loop) Tainted() bool { return l.c.endpoint.tainted != 0 }

// Disconnect frees the link, if there is one.
func (l Loop) Disconnect(clean bool) { C.lt_disconnect(l.c, truth(clean)) }

// NeedsIdling reports whether Idle must be called while the rank waits for its partner.
func (l Loop) NeedsIdling() bool { return l.c.endpoint.ops.idle != nil }

// Idle lets the transport's library make progress.
func (l Loop) Idle() { C.lt_idle(l.c) }

// Begin sets up a cell, with both rotations at their first buffer.
func (l Loop) Begin(kernel results.Kernel, size int64, batch int, from, to Rotation) {
	switch kernel {
	case results.Semidirectional:
		l.c.kernel = C.LT_SEMIDIRECTIONAL
	case results.Bidirectional:
		l.c.kernel = C.LT_BIDIRECTIONAL
	case results.Unidirectional:
		l.c.kernel = C.LT_UNIDIRECTIONAL
	case results.Read:
		l.c.kernel = C.LT_READ
	}
	rotation := func(r Rotation) C.struct_lt_rotation {
		return C.struct_lt_rotation{base: (*C.char)(r.Base), stride: C.size_t(r.Stride), count: C.uint32_t(r.Count)}
	}
	l.c.bytes, l.c.batch, l.c.from, l.c.to = C.size_t(size), C.uint32_t(batch), rotation(from), rotation(to)
	l.c.overdue = math.MaxInt64
}

// Lead runs a leg of at most MaxSamples batches, and gives up after limit even
// if data still move. It returns the clock, in nanoseconds, before the first
// batch and after each; the next call overwrites that.
func (l Loop) Lead(messages int, patience, limit time.Duration) ([]int64, error) {
	l.c.overdue = C.lt_now() + C.int64_t(limit)
	err := l.err(C.lt_lead(l.c, C.uint32_t(messages), C.int64_t(patience)))
	batches := (messages + int(l.c.batch) - 1) / int(l.c.batch)
	return unsafe.Slice((*int64)(&l.c.stamps[0]), batches+1), err
}

// Follow answers one leg and returns its number of messages.
func (l Loop) Follow(patience time.Duration) (int, error) {
	var messages C.uint32_t
	err := l.err(C.lt_follow(l.c, &messages, C.int64_t(patience)))
	return int(messages), err
}

// Exchange times one message in each direction.
func (l Loop) Exchange() (time.Duration, error) { return l.timed(C.lt_exchange(l.c)) }

// Collective is an operation of the library's own.
type Collective uint32

// The collectives.
const (
	AllToAll  Collective = C.LT_ALL_TO_ALL
	AllReduce Collective = C.LT_ALL_REDUCE
)

// Collective times so many.
func (l Loop) Collective(kind Collective, repeats int) (time.Duration, error) {
	if l.c.endpoint.ops.collective == nil {
		return 0, errors.New("the transport has no operations over all ranks")
	}
	return l.timed(C.lt_collective(l.c, uint32(kind), C.uint32_t(repeats)))
}

// Tell sends a note.
func (l Loop) Tell(note Note) error { return l.err(C.lt_tell(l.c, unsafe.Pointer(&note[0]))) }

// Hear receives one, which may take patience longer than the time-out.
func (l Loop) Hear(patience time.Duration) (note Note, err error) {
	err = l.err(C.lt_hear(l.c, unsafe.Pointer(&note[0]), C.int64_t(patience)))
	return note, err
}

func (l Loop) timed(outcome C.enum_lt_outcome) (time.Duration, error) {
	return time.Duration(l.c.stamps[1] - l.c.stamps[0]), l.err(outcome)
}
