package rank

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"linktest/internal/control"
	"linktest/internal/protocol"
	"linktest/kernels"
	"linktest/results"
	"linktest/worker/internal/stops"
)

func failed(f *kernels.Failure) protocol.Measured {
	return protocol.Measured{Status: results.Failed, Cause: f.Cause, Detail: f.Detail}
}

func stuck(what string) protocol.Measured {
	m := failed(&kernels.Failure{Cause: results.Timeout, Detail: "the library never returned from " + what})
	m.Stuck = true
	return m
}

// measure runs both cells of a pair, the leader's first, and returns the one that this rank starts.
func (r *rank) measure(job control.Job, order *protocol.Meet, partner protocol.Partner) protocol.Measured {
	defer r.renewBuffers(order.Lane)
	link := r.links[order.Lane]
	label := cmp.Or(partner.Label, order.Label)
	link.SetPath(label, order.Patience)
	m, failure := r.meet(job, link, partner, order.Test.Bytes, r.timeout)
	var cell results.Cell
	var mine outcome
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
			sent = sentSince(link, before)
			// A link that slows down sharply is still only slow.
			timed = failure == nil || failure.Cause == results.TooSlow && cell.Samples > 0
		default:
			mine.Damage, failure = link.Follow(order.Test)
			mine.Sent = sentSince(link, before)
		}
	}
	mine.Failure = failure
	carried := r.carried(link, label, failure != nil)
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
		result = protocol.Measured{Status: results.OK, Samples: cell.Samples, Mean: cell.Mean, StdDev: cell.StdDev, Min: cell.Min, Max: cell.Max}
	case failure != nil && job.Context.Err() == nil:
		result = failed(failure)
	}
	result.Carried = carried
	if order.Sweep >= 0 && result.Status == results.OK {
		r.file.add(order.Sweep, result.Cell(partner.Rank, order.Pass, order.Step))
	}
	return result
}

// allToAll returns the time that the rank spent exchanging a message with every other member.
func (r *rank) allToAll(job control.Job, order *protocol.AllToAll) protocol.Measured {
	defer r.renewBuffers(order.Lane)
	link := r.links[order.Lane]
	if order.Native {
		ctx, cancel := context.WithTimeout(job.Context, order.Limit)
		defer cancel()
		defer r.guard(ctx, job, link, "the all-to-all")()
		stopsBefore := stops.Count()
		elapsed, failure := link.AllToAll(order.Bytes)
		if stops.Count() != stopsBefore {
			failure = noControl("the process was stopped for a while")
		}
		if failure != nil {
			return failed(failure)
		}
		return protocol.Measured{Status: results.OK, Mean: elapsed.Seconds()}
	}
	link.SetPath(0, 0)
	own := slices.IndexFunc(order.Members, func(p protocol.Partner) bool { return p.Rank == r.number })
	schedule := kernels.Schedule{Ranks: len(order.Members)}
	total := protocol.Measured{Status: results.OK}
	for round := range schedule.Steps() {
		other := schedule.Partner(round, own)
		if other < 0 {
			continue
		}
		partner := order.Members[other]
		if other < own {
			partner.Address = ""
		}
		// No barrier separates the rounds, so the partner may be far behind.
		m, failure := r.meet(job, link, partner, order.Bytes, order.Limit)
		if failure == nil {
			elapsed, f := link.Exchange(order.Bytes)
			total.Mean, failure = total.Mean+elapsed.Seconds(), f
		}
		if _, failure = m.part(outcome{Failure: failure}); job.Context.Err() != nil {
			return protocol.Measured{}
		} else if failure != nil {
			return failed(&kernels.Failure{Cause: failure.Cause, Detail: fmt.Sprintf("with rank %d: %s", partner.Rank, failure.Detail)})
		}
	}
	return total
}
