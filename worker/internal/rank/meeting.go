package rank

import (
	"context"
	"fmt"
	"net"
	"time"

	"linktest/internal/base/awake"
	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/results"
	"linktest/worker/internal/stops"
)

// note is what two partners tell each other on the management network: an
// offer, then for some transports that they have connected, and last an outcome.
type note struct {
	Offer   []byte   `cbor:"1,keyasint,omitempty"`
	Outcome *outcome `cbor:"2,keyasint,omitempty"`
}

type outcome struct {
	Failure *kernels.Failure `cbor:"1,keyasint,omitempty"`
	Damage  string           `cbor:"2,keyasint,omitempty"` // in the partner's cell
	Sent    results.Packets  `cbor:"3,keyasint,omitzero"`  // likewise
	Stopped bool             `cbor:"9,keyasint,omitempty"` // the process was stopped during the meeting
}

// meeting is the time that two ranks have a link. Its control connection lets
// each side learn at once that the other has failed or died, on any transport.
type meeting struct {
	link    pairLink
	conn    *control.Conn
	leader  bool
	timeout time.Duration
	notes   chan note // closed after the partner's outcome, or when the connection ends
	theirs  *outcome
	over    context.Context // ends with the job, or when the partner has failed
	end     func()

	stops   uint // of this process, before the meeting
	stopped bool // either process was stopped, so the times are void; set by part
	late    bool // the offers took so long that one side may have waited on the fabric alone
}

// meet connects to a partner, for whom it waits no longer than patience. Whatever
// it returns, part must follow.
func (r *rank) meet(job control.Job, link pairLink, partner protocol.Partner, largest int64, patience time.Duration) (*meeting, *kernels.Failure) {
	m := &meeting{link: link, leader: partner.Address != "", timeout: r.timeout, notes: make(chan note, 3)}
	m.stops = stops.Count()
	over, cancel := context.WithCancel(job.Context)
	release := r.guard(over, job, link, stuck(fmt.Sprintf("the exchange with rank %d", partner.Rank)))
	m.over, m.end = over, func() {
		release()
		cancel()
	}

	ctx, stop := awake.WithTimeout(over, patience)
	defer stop()
	var err error
	m.conn, err = r.reach(ctx, job.Number, partner)
	if err != nil {
		return m, noControl("the partner did not turn up: %v", err)
	}
	go m.listen(cancel)

	offer, eager, failure := link.Offer(job.Number, int(partner.Rank), m.leader, largest)
	if failure != nil {
		return m, failure
	}
	offered := time.Now()
	theirs, failure := m.swap(note{Offer: offer}, patience)
	m.late = time.Since(offered) > patience/2
	if failure == nil {
		failure = link.Connect(theirs.Offer)
	}
	if failure == nil && !eager {
		_, failure = m.swap(note{}, 2*r.timeout)
	}
	return m, failure
}

// reach returns the control connection to a partner in an order. The rank that has the other's address calls.
func (r *rank) reach(ctx context.Context, order uint64, partner protocol.Partner) (*control.Conn, error) {
	if partner.Address == "" {
		return r.inbox.await(ctx, control.Hello{Purpose: control.Meet, From: partner.Rank, To: r.number, Order: order})
	}
	hello := control.Hello{Purpose: control.Meet, From: r.number, To: partner.Rank, Order: order}
	return r.network.Persist(ctx, partner.Address, hello)
}

func noControl(format string, args ...any) *kernels.Failure {
	return &kernels.Failure{Cause: results.NoControl, Detail: fmt.Sprintf(format, args...)}
}

func (m *meeting) listen(abort func()) {
	defer close(m.notes)
	for range cap(m.notes) {
		var n note
		if m.conn.Receive(&n) != nil {
			break
		}
		m.notes <- n
		if n.Outcome != nil {
			if n.Outcome.Failure == nil {
				return
			}
			break
		}
	}
	abort()
}

// swap sends a note and returns the partner's.
func (m *meeting) swap(mine note, patience time.Duration) (note, *kernels.Failure) {
	_ = m.conn.Send(mine) // a broken connection shows in the reply
	theirs, ok := m.next(patience)
	if !ok || theirs.Outcome != nil {
		return theirs, &kernels.Failure{Detail: "the partner fell silent"}
	}
	return theirs, nil
}

func (m *meeting) next(patience time.Duration) (note, bool) {
	limit := awake.NewTimer(patience)
	defer limit.Stop()
	var ticks <-chan time.Time
	idle := m.link.Idler()
	if idle != nil {
		ticker := time.NewTicker(time.Millisecond)
		defer ticker.Stop()
		ticks = ticker.C
	}
	for over := m.over.Done(); ; {
		select {
		case n, ok := <-m.notes:
			if n.Outcome != nil {
				m.theirs = n.Outcome
			}
			return n, ok
		case <-ticks:
			idle()
		case <-over:
			over = nil
			limit.Reset(min(patience, 200*time.Millisecond))
		case <-limit.C:
			return note{}, false
		}
	}
}

func (m *meeting) awaitOutcome(patience time.Duration) {
	for ok := true; ok && m.theirs == nil; {
		_, ok = m.next(patience)
	}
}

// part ends the meeting. It returns the partner's outcome, which is nil if none
// came, and the best explanation of the rank's own failure, if it had one.
func (m *meeting) part(mine outcome) (*outcome, *kernels.Failure) {
	defer m.end()
	if m.conn == nil {
		return nil, mine.Failure
	}
	// When all went well the follower has the last word, and the leader resets the
	// connection, which keeps a port from lying in TIME_WAIT after every pair.
	patience := m.timeout
	if mine.Failure != nil {
		patience = min(m.timeout/4, time.Second)
	} else if !m.leader {
		m.awaitOutcome(patience)
		patience = 0
	}
	mine.Stopped = stops.Count() != m.stops
	_ = m.conn.Send(note{Outcome: &mine})
	m.awaitOutcome(patience)
	clean := mine.Failure == nil && m.theirs != nil && m.theirs.Failure == nil
	m.link.Disconnect(clean)
	if tcp, ok := m.conn.Conn.(*net.TCPConn); ok && clean && m.leader {
		_ = tcp.SetLinger(0)
	}
	_ = m.conn.Close()
	m.stopped = mine.Stopped || m.theirs != nil && m.theirs.Stopped
	switch {
	case m.stopped:
		return m.theirs, noControl("a process of the pair was stopped for a while")
	case m.late && mine.Failure != nil:
		return m.theirs, noControl("the partner's offer came late or never")
	}
	return m.theirs, explain(mine.Failure, m.theirs)
}

// explain prefers the partner's account of a failure where the rank only saw its consequences.
func explain(mine *kernels.Failure, theirs *outcome) *kernels.Failure {
	switch {
	case mine == nil || mine.Cause != results.NoCause && mine.Cause != results.Broken:
		return mine
	case theirs != nil && theirs.Failure != nil && theirs.Failure.Cause != results.NoCause:
		return theirs.Failure
	case mine.Cause == results.NoCause:
		return noControl("the partner stopped answering")
	}
	return mine
}
