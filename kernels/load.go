package kernels

import (
	"slices"
	"time"

	"linktest/kernels/internal/loop"
	"linktest/results"
)

const (
	// A stream may run so far ahead of its receiver. That covers 400 Gbit/s over a round trip of 1 ms.
	mostBytesAhead    = 64 << 20
	mostMessagesAhead = 4096

	// It may always be so far ahead, however slow it is.
	leastBytesAhead    = 256 << 10
	leastMessagesAhead = 2

	// loadHorizon is the longest queue that a load can fill, over a transport whose streams must run out.
	loadHorizon = 250 * time.Millisecond

	// wholeMessages is how many messages a stream must get on average before its rate is read, over a transport that
	// tells only of whole ones.
	wholeMessages = 32
)

func creditRule(t Test, horizon time.Duration) loop.CreditRule {
	size := max(t.Bytes, 1)
	return loop.CreditRule{
		Least:   int(min(max(leastBytesAhead/size, leastMessagesAhead), mostMessagesAhead/wholeMessages)),
		Most:    int(min(max(mostBytesAhead/size, leastMessagesAhead), mostMessagesAhead)),
		Horizon: horizon,
	}
}

// Start makes every sound flow stream the test's messages, without end, for as long as Work is called.
func (b *Bundle) Start(t Test) {
	rule := creditRule(t, loadHorizon)
	if b.abandons() {
		rule.Least = rule.Most
	}
	for _, buffers := range b.checkedBuffers(t) {
		if err := buffers.spoil(t.unchecked(), 0, t.Buffers); err != nil {
			b.failAll(&Failure{Cause: results.Broken, Detail: err.Error()})
		}
	}
	b.startPump(t.unchecked(), rule, true, func(s *stream) loop.Role { return roleOf(s.end.Sends) })
}

func roleOf(sends bool) loop.Role {
	if sends {
		return loop.Sender
	}
	return loop.Receiver
}

func (b *Bundle) failAll(f *Failure) {
	for end := range b.ends {
		b.Fail(end, f)
	}
}

func (b *Bundle) abandons() bool {
	for _, e := range b.ends {
		if !e.Link.loop.Abandons() {
			return false
		}
	}
	return true
}

// checkedBuffers returns the buffers that receive, if the test verifies them.
func (b *Bundle) checkedBuffers(t Test) (sets []*Buffers) {
	for _, e := range b.ends {
		if t.Check && !e.Sends && !slices.Contains(sets, e.Link.buffers) {
			sets = append(sets, e.Link.buffers)
		}
	}
	return sets
}

// Work keeps the flows going for a few milliseconds, and reports whether any is left.
func (b *Bundle) Work() bool {
	if b.pump == nil || b.reading.Running == 0 {
		return false
	}
	b.work(never)
	return true
}

// Arrival is what came of a flow in a window.
type Arrival struct {
	Bytes  int64  // an empty message counts as one; 0 at the end that sends
	Silent bool   // some stream brought nothing
	Label  uint32 // of that stream
}

// Measure keeps the flows going for a window, and returns its length and what arrived at each end. Where the
// transport tells only of whole messages, the window grows until it holds enough of them or reaches the test's cap.
func (b *Bundle) Measure(window time.Duration) (time.Duration, []Arrival) {
	b.Work()
	start, before := b.reading.Elapsed, b.received()
	enough := wholeMessages * int64(len(before)) * max(b.test.Bytes, 1)
	for !b.aborted.Load() && b.Work() {
		elapsed := b.reading.Elapsed - start
		if elapsed < window {
			continue
		}
		if b.reading.Partial || elapsed >= b.test.Cap || sum(b.received())-sum(before) >= enough {
			break
		}
	}
	after := b.received()
	arrivals := make([]Arrival, len(b.ends))
	for i, e := range b.ends {
		for _, s := range e.streams {
			bytes, receives := after[s]
			arrivals[i].Bytes += bytes - before[s]
			if receives && bytes == before[s] {
				arrivals[i].Silent, arrivals[i].Label = true, s.label
			}
		}
	}
	return b.reading.Elapsed - start, arrivals
}

// received returns the bytes that each receiving stream has.
func (b *Bundle) received() map[*stream]int64 {
	bytes := map[*stream]int64{}
	for _, s := range b.streams {
		if s.number >= 0 && !s.end.Sends {
			bytes[s] = b.pump.Bytes(s.number)
		}
	}
	return bytes
}

func sum(bytes map[*stream]int64) (total int64) {
	for _, n := range bytes {
		total += n
	}
	return total
}

// Finish ends the flows, within limit. It reports whether the links may be disconnected as clean, once
// every peer has said the same.
func (b *Bundle) Finish(limit time.Duration) (clean bool) {
	if b.pump == nil {
		return b.firstFailure() == nil
	}
	if !b.abandons() {
		b.pump.Finish()
		b.runOut(b.reading.Elapsed + limit)
	}
	b.pump.Halt()
	b.reading.Running = 0
	return b.abandons() || b.firstFailure() == nil
}

// Verify follows Finish. It describes the first wrong byte of the last messages that arrived, if the test checks them.
func (b *Bundle) Verify(t Test) (damage string, err error) {
	for _, buffers := range b.checkedBuffers(t) {
		// Only the streams of the first thread write into the first set of buffers.
		var most int64
		for s, bytes := range b.received() {
			if s.buffers == buffers && s.set == 0 {
				most = max(most, bytes/max(t.Bytes, 1))
			}
		}
		damage, err = buffers.verify(t.unchecked(), 0, int(min(most, int64(t.Buffers))))
		if damage != "" || err != nil {
			break
		}
	}
	return damage, err
}
