package rank

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"linktest/internal/base/awake"
	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/results"
	"linktest/worker/internal/host"
	"linktest/worker/internal/stops"
)

// flows is a rank's share of a step with several links, from its first stage to its last.
type flows struct {
	*kernels.Bundle
	ends     []protocol.End
	stops    uint              // of this process, before the step
	leaseEnd time.Time         // zero once it has passed
	counters map[string]uint64 // before the step; nil if they are not watched
}

// idlePause is the wait between two calls of a library that has nothing to send.
const idlePause = time.Millisecond

// flowStage does one stage of a step.
func (r *rank) flowStage(job control.Job, order *protocol.Flows, part protocol.FlowsPart) (reply protocol.Flowed) {
	if order.Stage == protocol.Connect {
		r.openFlows(order.Test, part)
	}
	f := r.flows
	if f == nil {
		return protocol.Flowed{Void: true}
	}
	defer r.guard(job.Context, job, f, func() any { return stuckInFlows() })()
	lapsed := order.Stage != protocol.Connect && f.leaseEnd.IsZero()
	switch order.Stage {
	case protocol.Connect:
		f.Connect(r.swapOffers(job, f, f.Offer(job.Number, order.Test.Bytes)))
		reply.Ends = f.failures()
	case protocol.Start:
		f.Start(order.Test)
		f.workFor(job.Context, order.Time)
	case protocol.Measure:
		reply = r.measureFlows(order.Time)
	case protocol.Finish:
		reply.Clean = f.Finish(order.Time)
	case protocol.Exchange:
		elapsed, failure := f.Exchange(order.Test.Bytes, order.Time)
		reply = protocol.Flowed{Ends: f.failures(), Seconds: elapsed.Seconds(), Clean: failure == nil}
	case protocol.Close:
		reply = r.closeFlows(order)
	}
	f.leaseEnd = time.Now().Add(order.Lease)
	reply.Void = reply.Void || lapsed || stops.Count() != f.stops
	return reply
}

func (r *rank) openFlows(t kernels.Test, part protocol.FlowsPart) {
	r.dropFlows(false)
	r.takeSeat(part.Ends[0].Lane)
	ends := make([]kernels.End, len(part.Ends))
	spare := r.seats.spare
	for i, e := range part.Ends {
		r.links[e.Lane].SetPath(e.Label, e.Patience)
		ends[i] = kernels.End{Link: r.links[e.Lane], Peer: int(e.Peer), Sends: e.Sends, Label: e.Label,
			Streams: t.Streams}
		if !r.seats.anyThread[e.Lane] {
			spare = nil
		}
	}
	r.flows = &flows{Bundle: kernels.NewBundle(ends, spare), ends: part.Ends, stops: stops.Count()}
	if part.Watch {
		r.flows.counters = host.LoadCounters(r.iface)
	}
}

func (f *flows) failures() []protocol.Ended {
	ended := make([]protocol.Ended, len(f.ends))
	for i := range ended {
		ended[i].Failure, ended[i].Suspect = f.Failure(i)
	}
	return ended
}

func (f *flows) workFor(ctx context.Context, duration time.Duration) {
	for start := time.Now(); time.Since(start) < duration && ctx.Err() == nil; {
		if !f.Work() {
			return
		}
	}
}

func (r *rank) measureFlows(window time.Duration) protocol.Flowed {
	f := r.flows
	before := make([]results.Packets, len(f.ends))
	for i := range before {
		before[i] = f.Packets(i)
	}
	elapsed, arrivals := f.Measure(window)
	ended := f.failures()
	for i, arrival := range arrivals {
		e := &ended[i]
		flow, labelled := f.Flow(i)
		e.Carried = r.carried(flow, labelled, f.ends[i].Label, false)
		e.Carried.Out = sentSince(before[i], f.Packets(i))
		e.Bytes, e.Silent = arrival.Bytes, arrival.Silent
		if e.Failure == nil {
			e.Suspect = arrival.Label
		}
	}
	return protocol.Flowed{Ends: ended, Seconds: elapsed.Seconds()}
}

func (r *rank) closeFlows(order *protocol.Flows) (reply protocol.Flowed) {
	damage, err := r.flows.Verify(order.Test)
	reply.Damage, reply.Void = damage, err != nil
	if before := r.flows.counters; before != nil {
		reply.Rises = map[string]uint64{}
		for name, value := range host.LoadCounters(r.iface) {
			if earlier, known := before[name]; known && value > earlier {
				reply.Rises[name] = value - earlier
			}
		}
	}
	r.dropFlows(order.Clean)
	return reply
}

// dropFlows ends the step that is under way, if there is one.
func (r *rank) dropFlows(clean bool) {
	if r.flows == nil {
		return
	}
	r.flows.Disconnect(clean)
	for _, e := range r.flows.ends {
		r.renewBuffers(e.Lane)
	}
	r.flows = nil
}

func stuckInFlows() protocol.Flowed {
	return protocol.Flowed{Stuck: neverReturned("a step with several links")}
}

// tendUntilOrdered keeps a step's flows going until the next order is there.
func (r *rank) tendUntilOrdered() {
	if r.flows == nil {
		return
	}
	var rounds atomic.Int64
	done := make(chan struct{})
	defer close(done)
	go r.answerIfHeld(&rounds, done)
	for len(r.node.Jobs) == 0 && !r.ended() && r.tendFlows() {
		rounds.Add(1)
		runtime.Gosched()
	}
}

// answerIfHeld answers the next stage if a library holds the main thread, which then ends no more rounds.
// Silence would have the rank named as lost, for what is most likely its peer's death.
func (r *rank) answerIfHeld(rounds *atomic.Int64, done <-chan struct{}) {
	limit := awake.NewTimer(r.libraryPatience())
	defer limit.Stop()
	for before := int64(-1); before != rounds.Load(); limit.Reset(r.libraryPatience()) {
		before = rounds.Load()
		select {
		case <-done:
			return
		case <-limit.C:
		}
	}
	select {
	case <-done:
	case job := <-r.node.Jobs:
		r.node.Reply(job, control.Encode(stuckInFlows()), true)
	}
}

// tendFlows does a few milliseconds of what a step needs between two stages, and reports whether it needs more.
// A rank that is cut off from the launcher must not load the fabric for good, under the others' measurements.
func (r *rank) tendFlows() bool {
	f := r.flows
	if f == nil || f.leaseEnd.IsZero() {
		return false
	}
	if time.Now().After(f.leaseEnd) {
		f.Finish(0)
		f.leaseEnd = time.Time{}
		return false
	}
	if f.Work() {
		return true
	}
	idle := f.Idler()
	if idle != nil {
		idle()
		time.Sleep(idlePause)
	}
	return idle != nil
}
