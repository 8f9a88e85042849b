package kernels

import (
	"errors"
	"fmt"
	"syscall"
	"time"
	"unsafe"

	"linktest/cgo"
	"linktest/kernels/internal/loop"
	"linktest/results"
)

// Link connects a rank to one partner after another over one endpoint. All
// methods but Abort must be called from the thread that opened the endpoint.
type Link struct {
	loop    loop.Loop
	buffers *Buffers
	timeout time.Duration

	label    uint32
	patience time.Duration

	others *[]*Link // of the same endpoint, for bundles; a pointer keeps Link comparable, as it was released
}

// Failure is an error with the cause that a cell records for it. An aborted
// operation has NoCause: the reason lies elsewhere.
type Failure struct {
	Cause  results.Cause
	Detail string
}

func (f *Failure) Error() string { return f.Detail }

// NewLink returns a link whose waits end after timeout without progress.
// Shared says that other ranks wait for this core.
func NewLink(endpoint *cgo.Endpoint, buffers *Buffers, shared bool, timeout time.Duration) *Link {
	return &Link{loop: loop.New(endpoint, shared, timeout), buffers: buffers, timeout: timeout, others: new([]*Link)}
}

func (l *Link) failure(err error, stalled, refused results.Cause) *Failure {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, loop.ErrAborted):
		return &Failure{Cause: results.NoCause, Detail: err.Error()}
	case errors.Is(err, loop.ErrTimeout):
		return &Failure{Cause: stalled, Detail: fmt.Sprintf("%v for %v", err, l.timeout)}
	case errors.Is(err, loop.ErrUnanswered):
		return &Failure{Cause: stalled, Detail: err.Error()}
	case errors.Is(err, loop.ErrOverdue):
		return &Failure{Cause: results.TooSlow, Detail: "data move, but too slowly to time a message; raise --max-cell-time or lower the size"}
	case errors.Is(err, loop.ErrGarbled):
		return &Failure{Cause: results.Corrupt, Detail: err.Error()}
	}
	return &Failure{Cause: refused, Detail: err.Error()}
}

func (l *Link) exchangeFailure(err error) *Failure {
	return l.failure(err, results.Timeout, results.Broken)
}

// Offer starts a meeting and returns what the partner passes to Connect. Both give
// the same id and largest message size; exactly one is the leader. If eager, messages
// may follow Connect at once; else only when the partner has connected too.
func (l *Link) Offer(id uint64, partner int, leader bool, largest int64) (offer []byte, eager bool, _ *Failure) {
	offer, err := l.loop.Offer(loop.Meeting{ID: id, Peer: partner, Leader: leader, Largest: largest,
		Label: l.label, Patience: l.patience})
	return offer, l.loop.Eager(), l.exchangeFailure(err)
}

// Connect takes the partner's offer.
func (l *Link) Connect(offer []byte) *Failure {
	return l.connectFailure(l.loop.Connect(offer))
}

func (l *Link) connectFailure(err error) *Failure {
	flow := l.loop.Flow()
	if !errors.Is(err, loop.ErrTimeout) || flow.Protocol != syscall.IPPROTO_TCP {
		return l.failure(err, results.Unreachable, results.Unreachable)
	}
	from, to := flow.Source, flow.Destination
	if flow.Listens {
		from, to = to, from
	}
	return &Failure{Cause: results.Unreachable, Detail: fmt.Sprintf(
		"no connection from %v to %v port %d within %v; a firewall drops it, or the path is dead",
		from.Addr(), to.Addr(), to.Port(), l.timeout)}
}

// Disconnect ends the meeting. Clean says that both sides completed every message.
func (l *Link) Disconnect(clean bool) { l.loop.Disconnect(clean) }

// Abort makes every wait fail until it is called with false.
func (l *Link) Abort(on bool) { l.loop.Abort(on) }

// Idler returns what to call now and then while waiting for the partner by other
// means, or nil if the transport needs no such calls.
func (l *Link) Idler() func() {
	if l.loop.NeedsIdling() {
		return l.loop.Idle
	}
	return nil
}

func (l *Link) begin(t Test) { l.beginInSet(t, 0) }

func (l *Link) beginInSet(t Test, set int) {
	base, _ := l.buffers.memory.Region()
	to := l.buffers.to + int64(set)*t.stride()*int64(t.slots())
	l.loop.Begin(t.Kernel, t.Bytes, t.Batch(),
		loop.Rotation{Base: base, Stride: t.stride(), Count: t.Buffers},
		loop.Rotation{Base: unsafe.Add(base, to), Stride: t.stride(), Count: t.slots()})
}

// Exchange times one message in each direction. Both sides call it.
func (l *Link) Exchange(bytes int64) (time.Duration, *Failure) {
	l.begin(Test{Bytes: bytes, Messages: 1, Buffers: 1})
	elapsed, err := l.loop.Exchange()
	return elapsed, l.exchangeFailure(err)
}

// AllToAll times the library's own all-to-all, which only a transport with a World
// has. Every rank calls it, with room for all partners' messages. It may block for good.
func (l *Link) AllToAll(bytes int64) (time.Duration, *Failure) {
	return l.collective(loop.AllToAll, bytes, 1)
}

// AllReduce returns the time of one of so many all-reduces of the library's own, as AllToAll does.
func (l *Link) AllReduce(bytes int64, repeats int) (time.Duration, *Failure) {
	return l.collective(loop.AllReduce, bytes, repeats)
}

func (l *Link) collective(kind loop.Collective, bytes int64, repeats int) (time.Duration, *Failure) {
	l.begin(Test{Bytes: bytes, Messages: 1, Buffers: 1})
	elapsed, err := l.loop.Collective(kind, repeats)
	return elapsed / time.Duration(repeats), l.exchangeFailure(err)
}
