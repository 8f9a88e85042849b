package kernels

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"linktest/kernels/internal/loop"
	"linktest/results"
)

// End is a rank's end of a flow.
type End struct {
	Link    *Link // over whose endpoint it runs
	Peer    int
	Sends   bool // true at exactly one end
	Label   uint32
	Streams int // 0 stands for one
}

// Bundle holds the links of several flows at once: one link for each stream. The ends that lead to
// one peer must follow each other. Methods are for the thread that opened the endpoints, except Abort.
type Bundle struct {
	ends    []*bundleEnd
	streams []*stream
	timeout time.Duration
	spare   []int32 // CPUs
	aborted atomic.Bool

	pump    *loop.Pump // nil while nothing is being sent
	reading loop.Reading
	test    Test
}

type bundleEnd struct {
	End
	streams []*stream
	failure *Failure // the first
	suspect uint32   // the label of the stream that failed
}

type stream struct {
	*Link
	end    *bundleEnd
	number int // in the pump; -1 if it is not in it
	set    int // of the receive buffers
}

// connectPause is the wait between two looks at links that are being connected.
const connectPause = 100 * time.Microsecond

// NewBundle returns a bundle that is not connected yet. It takes a thread on each of the spare CPUs that it has work
// for, which needs transports that allow any thread. No Link of the ends may be used until Disconnect.
func NewBundle(ends []End, spare []int32) *Bundle {
	b := &Bundle{spare: spare}
	taken := map[*Link]int{}
	for _, end := range ends {
		e := &bundleEnd{End: end}
		b.ends, b.timeout = append(b.ends, e), end.Link.timeout
		for i := range max(end.Streams, 1) {
			link := end.Link.further(taken[end.Link])
			taken[end.Link]++
			if link == nil {
				e.fail(end.Label, &Failure{Cause: results.Broken, Detail: "the endpoint was not set up for so many links"})
				break
			}
			link.SetPath(streamLabel(end.Label, i), end.Link.patience)
			e.streams = append(e.streams, &stream{Link: link, end: e, number: -1})
		}
		b.streams = append(b.streams, e.streams...)
	}
	return b
}

// TokenBytes returns the size of the token memory of an endpoint that is to have so many links in a bundle.
func TokenBytes(links int) int64 { return loop.TokenBytes(links) }

// further returns the endpoint's other link of this number, or nil if there is no room for it.
func (l *Link) further(number int) *Link {
	for len(*l.others) <= number {
		next, fits := l.loop.Further(len(*l.others))
		if !fits {
			return nil
		}
		*l.others = append(*l.others, &Link{loop: next, timeout: l.timeout})
	}
	other := (*l.others)[number]
	other.buffers = l.buffers
	return other
}

// streamLabel gives each stream of a flow a path of its own. The first has the flow's.
func streamLabel(label uint32, stream int) uint32 {
	const spread = 0x9e3779b1 // odd, so that no two streams get the same
	if label == 0 {
		return 0
	}
	return label + uint32(stream)*spread
}

func (e *bundleEnd) fail(label uint32, f *Failure) {
	if e.failure == nil && f != nil {
		e.failure, e.suspect = f, label
	}
}

// Fail gives an end up, for a reason that lies outside the bundle.
func (b *Bundle) Fail(end int, f *Failure) { b.ends[end].fail(b.ends[end].Label, f) }

// Failure returns why an end has failed, if it has, and the label of the stream that did.
func (b *Bundle) Failure(end int) (*Failure, uint32) { return b.ends[end].failure, b.ends[end].suspect }

func (b *Bundle) firstFailure() *Failure {
	for _, e := range b.ends {
		if e.failure != nil {
			return e.failure
		}
	}
	return nil
}

// Offer makes the links, and returns for each end what its peer passes to Connect. Both give the same id.
func (b *Bundle) Offer(id uint64, largest int64) [][][]byte {
	offers := make([][][]byte, len(b.ends))
	for i, e := range b.ends {
		for _, s := range e.streams {
			offer, _, failure := s.Offer(id, e.Peer, e.Sends, largest)
			e.fail(s.label, failure)
			offers[i] = append(offers[i], offer)
		}
		if e.failure != nil {
			offers[i] = nil
		}
	}
	return offers
}

// Connect takes the peers' offers, by end. All links connect at the same time, since peers wait for each other.
// Nothing may be sent until every peer has connected too.
func (b *Bundle) Connect(offers [][][]byte) {
	waiting := map[*stream][]byte{}
	for i, e := range b.ends {
		if len(offers[i]) != len(e.streams) {
			b.Fail(i, &Failure{Cause: results.NoCause, Detail: "the peer could not make its links"})
			continue
		}
		for k, s := range e.streams {
			waiting[s] = offers[i][k]
		}
	}
	for stall := b.newStall(); len(waiting) > 0; {
		before := len(waiting)
		gaveUp := stall.check(uint64(before))
		for s, offer := range waiting {
			again, err := false, error(nil)
			if s.end.failure == nil {
				again, err = s.loop.TryConnect(offer)
			}
			if again {
				err = gaveUp
			}
			s.end.fail(s.label, s.connectFailure(err))
			if !again || err != nil {
				delete(waiting, s)
			}
		}
		if len(waiting) == before {
			time.Sleep(connectPause)
		}
	}
}

// Disconnect frees the links. Clean says that every peer has completed all its messages too.
func (b *Bundle) Disconnect(clean bool) {
	b.stopPump()
	for _, s := range b.streams {
		s.Disconnect(clean)
	}
}

// Abort makes every wait fail until it is called with false.
func (b *Bundle) Abort(on bool) {
	b.aborted.Store(on)
	for _, s := range b.streams {
		s.Abort(on)
	}
}

// Idler is as for a Link.
func (b *Bundle) Idler() func() {
	var links []*Link
	for _, e := range b.ends {
		if e.Link.loop.NeedsIdling() && !slices.Contains(links, e.Link) {
			links = append(links, e.Link)
		}
	}
	if len(links) == 0 {
		return nil
	}
	return func() {
		for _, l := range links {
			l.loop.Idle()
		}
	}
}

// Packets returns what this side has sent on an end's streams.
func (b *Bundle) Packets(end int) (sum results.Packets) {
	for _, s := range b.ends[end].streams {
		p := s.Packets()
		sum.Sent += p.Sent
		sum.Resent += p.Resent
	}
	return sum
}

// Flow is as for a Link, of an end's first stream.
func (b *Bundle) Flow(end int) (Flow, bool) {
	if len(b.ends[end].streams) == 0 {
		return Flow{}, false
	}
	return b.ends[end].streams[0].Flow()
}

// startPump sets the streams of all sound ends to work, each in the role that it is given.
func (b *Bundle) startPump(t Test, rule loop.CreditRule, helped bool, role func(*stream) loop.Role) {
	b.stopPump()
	sound := slices.DeleteFunc(slices.Clone(b.streams), func(s *stream) bool { return s.end.failure != nil })
	threads := 1
	if helped {
		threads = max(min(1+len(b.spare), t.receiveSets(), len(sound)), 1)
	}
	shared := len(sound) > 0 && sound[0].loop.Shared()
	b.pump, b.reading, b.test = loop.NewPump(len(sound), rule, shared), loop.Reading{Running: len(sound)}, t
	for i, s := range sound {
		s.set = i % threads
		s.beginInSet(t, s.set)
		s.number = b.pump.Add(s.loop, role(s))
	}
	b.pump.Share(b.spare[:threads-1])
}

func (b *Bundle) stopPump() {
	if b.pump == nil {
		return
	}
	b.pump.Free()
	b.pump = nil
	for _, s := range b.streams {
		s.number = -1
	}
}

// slice is how long the pump works before Go looks at the clock, and at what else there is to do.
const slice = 5 * time.Millisecond

// work runs the pump for a slice, or until so many bytes have arrived in all.
func (b *Bundle) work(bytes int64) {
	failed := b.reading.Failed
	b.reading = b.pump.Run(slice, bytes)
	if b.reading.Failed == failed {
		return
	}
	for _, s := range b.streams {
		if s.number >= 0 {
			s.end.fail(s.label, s.exchangeFailure(b.pump.Err(s.number)))
		}
	}
}

// runOut works until no stream is running. Those that still are when nothing has
// moved for the time-out fail, and so do those that are after limit.
func (b *Bundle) runOut(limit time.Duration) {
	for stall := b.newStall(); b.reading.Running > 0; {
		b.work(never)
		err := stall.check(b.reading.Moved)
		if b.reading.Elapsed > limit {
			err = cmp.Or(err, loop.ErrOverdue)
		}
		if err != nil {
			b.failRunning(err)
			return
		}
	}
}

// never is a number of bytes that is not reached.
const never = 1<<63 - 1

func (b *Bundle) failRunning(err error) {
	for _, s := range b.streams {
		if s.number >= 0 && b.pump.Running(s.number) {
			s.end.fail(s.label, s.exchangeFailure(err))
		}
	}
}

// stall tells when to give a wait up.
type stall struct {
	bundle   *Bundle
	progress uint64
	looked   time.Time
	idle     time.Duration
}

func (b *Bundle) newStall() *stall { return &stall{bundle: b, looked: time.Now()} }

// check takes a number that changes with any progress.
func (s *stall) check(progress uint64) error {
	now := time.Now()
	// Time in which this process did not run is not the peer's fault.
	s.idle += min(now.Sub(s.looked), s.bundle.timeout/4)
	if progress != s.progress {
		s.idle = 0
	}
	s.looked, s.progress = now, progress
	switch {
	case s.bundle.aborted.Load():
		return loop.ErrAborted
	case s.idle > s.bundle.timeout:
		return loop.ErrTimeout
	}
	return nil
}

// Exchange times one message in each direction on all links at once. It does so when every peer has completed
// an untimed exchange, and gives up after limit. All peers call it. Any failure is one of the whole exchange.
func (b *Bundle) Exchange(bytes int64, limit time.Duration) (time.Duration, *Failure) {
	const barrier = 0
	for _, size := range []int64{bytes, barrier, bytes} {
		if failure := b.firstFailure(); failure != nil {
			return 0, failure
		}
		b.startPump(Test{Bytes: size, Messages: 1, Buffers: 1}, loop.CreditRule{}, false,
			func(*stream) loop.Role { return loop.Swapper })
		b.runOut(limit)
	}
	return b.reading.Elapsed, b.firstFailure()
}
