package rank

import (
	"cmp"

	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/results"
	"linktest/worker/internal/partner"
)

func failed(f *kernels.Failure) protocol.Measured {
	return protocol.Measured{Status: results.Failed, Cause: f.Cause, Detail: f.Detail}
}

func neverReturned(what string) string { return "the library never returned from " + what }

func stuck(what string) protocol.Measured {
	m := failed(&kernels.Failure{Cause: results.Timeout, Detail: neverReturned(what)})
	m.Stuck = true
	return m
}

// pairLink is a kernels.Link, or several streams that act as one.
type pairLink interface {
	Offer(id uint64, other int, leader bool, largest int64) (offer []byte, eager bool, _ *kernels.Failure)
	Connect(offer []byte) *kernels.Failure
	Lead(kernels.Test) (cell results.Cell, damage string, _ *kernels.Failure)
	Follow(kernels.Test) (damage string, _ *kernels.Failure)
	Disconnect(clean bool)
	Abort(on bool)
	Idler() func()
	Packets() results.Packets
	Flow() (kernels.Flow, bool)
}

func (r *rank) linkFor(order *protocol.Meet, other protocol.Partner, label uint32) pairLink {
	link := r.laneLink(order, other)
	link.SetPath(label, cmp.Or(order.Patience, other.Patience))
	if order.Test.Streams < 2 {
		return link
	}
	var spare []int32
	if r.seats.anyThread[order.Lane] {
		spare = r.seats.spare
	}
	return link.Streams(order.Test, int(r.number), int(other.Rank), spare)
}

// measure runs both cells of a pair, the leader's first, and returns the one that this rank starts.
func (r *rank) measure(job control.Job, order *protocol.Meet, other protocol.Partner) protocol.Measured {
	defer r.renewBuffers(order.Lane)
	label := cmp.Or(other.Label, order.Label)
	link := r.linkFor(order, other, label)
	m, failure := r.meet(job, link, other, order)
	var cell results.Cell
	var mine partner.Outcome
	var damage string
	var sent results.Packets
	timed := false
	turns := []bool{m.leader, !m.leader}
	if order.OneWay {
		turns = turns[:1]
	}
	for _, lead := range turns {
		before := link.Packets()
		switch {
		case failure != nil:
		case lead:
			cell, damage, failure = link.Lead(order.Test)
			sent = sentSince(before, link.Packets())
			// A link that slows down sharply is still only slow.
			timed = failure == nil || failure.Cause == results.TooSlow && cell.Samples > 0
		default:
			mine.Damage, failure = link.Follow(order.Test)
			mine.Sent = sentSince(before, link.Packets())
		}
	}
	mine.Failure = failure
	flow, labelled := link.Flow()
	carried := r.carried(flow, labelled, label, failure != nil)
	carried.Out = sent
	theirs, failure := m.part(mine)
	if theirs != nil {
		carried.Back = theirs.Sent
		damage = cmp.Or(damage, theirs.Damage)
	} else if order.Test.Check && timed {
		timed, failure = false, noControl("the partner did not say whether the data were right")
	}

	var result protocol.Measured
	switch {
	case damage != "":
		result = failed(&kernels.Failure{Cause: results.Corrupt, Detail: damage})
	case timed && !m.stopped:
		result = protocol.Measured{Status: results.OK, Samples: cell.Samples, Mean: cell.Mean, StdDev: cell.StdDev,
			Min: cell.Min, Max: cell.Max, Tail: cell.Tail}
	case failure != nil && job.Context.Err() == nil:
		result = failed(failure)
	}
	result.Carried = carried
	if order.Sweep >= 0 && result.Status == results.OK {
		r.file.add(order.Sweep, result.Cell(other.Rank, order.Pass, order.Step))
	}
	return result
}
