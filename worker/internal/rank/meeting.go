package rank

import (
	"context"
	"fmt"
	"time"

	"linktest/internal/base/awake"
	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/results"
	"linktest/worker/internal/partner"
	"linktest/worker/internal/stops"
)

// meeting is the time that two ranks have a link.
type meeting struct {
	link    pairLink
	channel *partner.Channel // nil if the partner did not turn up
	leader  bool
	timeout time.Duration
	heard   bool // a note has come
	theirs  *partner.Outcome
	over    context.Context // ends with the job, or when the partner has failed
	end     func()

	stops   uint // of this process, before the meeting
	stopped bool // either process was stopped, so the times are void; set by part
	late    bool // the offers took so long that one side may have waited on the fabric alone
}

// meet connects to a partner. Whatever it returns, part must follow.
func (r *rank) meet(job control.Job, link pairLink, other protocol.Partner, order *protocol.Meet) (*meeting, *kernels.Failure) {
	m := &meeting{link: link, leader: other.Address != "", timeout: r.timeout, stops: stops.Count()}
	over, cancel := context.WithCancel(job.Context)
	release := r.guard(over, job, link, func() any { return stuck(fmt.Sprintf("the exchange with rank %d", other.Rank)) })
	m.over, m.end = over, func() {
		release()
		cancel()
	}
	ctx, stop := awake.WithTimeout(over, m.timeout)
	conn, err := r.reach(ctx, job.Number, other.Rank, other.Address)
	stop()
	if err != nil {
		return m, noControl("the partner did not turn up: %v", err)
	}
	m.channel = partner.Open(conn, m.timeout, cancel)

	var theirs partner.Note
	var failure *kernels.Failure
	if !m.leader {
		theirs, failure = m.awaitNote(m.timeout)
		if failure != nil {
			return m, failure
		}
	}
	offer, eager, failure := link.Offer(job.Number, int(other.Rank), m.leader, order.Test.Bytes)
	if failure != nil {
		return m, failure
	}
	m.channel.Send(partner.Note{Offer: offer})
	if m.leader {
		offered := time.Now()
		theirs, failure = m.awaitNote(m.timeout)
		m.late = m.heard && time.Since(offered) > m.timeout/2
	}
	if failure == nil {
		failure = link.Connect(theirs.Offer)
	}
	if failure == nil && !eager {
		m.channel.Send(partner.Note{})
		_, failure = m.awaitNote(2 * m.timeout)
	}
	return m, failure
}

func noControl(format string, args ...any) *kernels.Failure {
	return &kernels.Failure{Cause: results.NoControl, Detail: fmt.Sprintf(format, args...)}
}

// awaitNote returns the partner's next note, which should not be its outcome yet.
func (m *meeting) awaitNote(patience time.Duration) (partner.Note, *kernels.Failure) {
	theirs, ok := m.next(patience)
	switch {
	case !m.heard:
		return theirs, noControl("the partner did not turn up: it sent no offer")
	case !ok || theirs.Outcome != nil:
		return theirs, &kernels.Failure{Detail: "the partner fell silent"}
	}
	return theirs, nil
}

func (m *meeting) next(patience time.Duration) (partner.Note, bool) {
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
		case n, ok := <-m.channel.Notes:
			m.heard = m.heard || ok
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
			return partner.Note{}, false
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
func (m *meeting) part(mine partner.Outcome) (*partner.Outcome, *kernels.Failure) {
	defer m.end()
	if m.channel == nil {
		return nil, mine.Failure
	}
	// When all went well the follower has the last word, so the leader knows that every note has arrived.
	patience := m.timeout
	switch {
	case mine.Failure != nil && mine.Failure.Cause == results.NoControl:
		patience = 0
	case mine.Failure != nil:
		patience = min(m.timeout/4, time.Second)
	case !m.leader:
		m.awaitOutcome(patience)
		patience = 0
	}
	mine.Stopped = stops.Count() != m.stops
	m.channel.Send(partner.Note{Outcome: &mine})
	m.awaitOutcome(patience)
	clean := mine.Failure == nil && m.theirs != nil && m.theirs.Failure == nil
	m.link.Disconnect(clean)
	m.channel.Close(clean && m.leader)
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
func explain(mine *kernels.Failure, theirs *partner.Outcome) *kernels.Failure {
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
