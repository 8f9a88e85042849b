package coordinator

import (
	"cmp"
	"slices"
	"time"

	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// meetings has pairs of ranks measure their cells.
type meetings struct {
	env

	labels      map[int32]uint32 // by leader, while retests run together: each one's own
	freshLabels uint32           // that have been given out
}

// reply is the cell that rank from started.
type reply struct {
	from, to int32
	protocol.Measured
}

// sort passes a measured cell to take, and adds a failed one to failures.
func (r reply) sort(take func(reply), failures []reply) []reply {
	switch r.Status {
	case results.OK:
		take(r)
	case results.Failed:
		return append(failures, r)
	case results.Untested:
	}
	return failures
}

// meetingLimit is the launcher's deadline for a meeting. The ranks' own end it long before.
func (me *meetings) meetingLimit(m protocol.Meet) time.Duration {
	_, checked := m.Test.Footprint()
	return 10*m.Test.Cap + 16*me.profile.Timeout + time.Duration(checked)*200*time.Nanosecond + 10*time.Second
}

// meet runs pairs at the same time, and passes each cell that has a result to take:
// a measured one as it comes, a failed one once it is known why.
func (me *meetings) meet(m protocol.Meet, pairs []plan.Pair, take func(reply)) {
	patience := func(p plan.Pair) time.Duration { return me.roster.lanes[m.Lane].patience(p, m.Test.Bytes) }
	failures := me.attemptWith(m, pairs, patience, take)
	again := missedRanks(failures)
	for _, f := range failures {
		// A stall of two seconds may be a collision. Only a pair that cannot even connect fails so soon.
		hasty := m.Patience == 0 && patience(ordered(f.from, f.to)) == doubtPatience && doubtPatience < me.profile.Timeout
		if hasty && f.Cause == results.Timeout && !f.Stuck {
			again[f.from], again[f.to] = true, true
		}
	}
	failures = me.retry(m, pairs, again, failures, take)
	for _, f := range failures {
		switch {
		case me.roster.ranks[f.from].State == results.Lost || me.roster.ranks[f.to].State == results.Lost:
			f.Cause = results.RankLost
		case !me.clock.going() && (f.Cause == results.NoControl || !me.roster.alive(f.from, f.to)):
			continue // a consequence of stopping
		}
		if m.OneWay && !slices.Contains(pairs, plan.Pair{A: f.from, B: f.to}) {
			continue
		}
		take(f)
		if f.Cause != results.RankLost {
			me.incidents.explain("%s to %s failed: %v: %s", me.roster.name(f.from), me.roster.name(f.to), f.Cause, f.Detail)
		}
		me.incidents.noteFailure(f.Cause)
	}
	for _, f := range failures {
		if f.Stuck {
			me.roster.giveUpOn(f.from, f.Detail)
		}
	}
}

// attempt gives the order once, and returns the failures, among them the cells of ranks that were lost.
func (me *meetings) attempt(m protocol.Meet, pairs []plan.Pair, take func(reply)) []reply {
	return me.attemptWith(m, pairs, func(plan.Pair) time.Duration { return 0 }, take)
}

// attemptWith gives each pair a patience of its own, unless the order has one.
func (me *meetings) attemptWith(m protocol.Meet, pairs []plan.Pair, patience func(plan.Pair) time.Duration,
	take func(reply)) (failures []reply) {
	parts := make([]control.Part, 0, 2*len(pairs))
	partner := make(map[int32]int32, 2*len(pairs))
	for _, p := range pairs {
		partner[p.A], partner[p.B] = p.B, p.A
		follower := protocol.Partner{Rank: p.A, Label: me.labels[p.A], Patience: patience(p)}
		leader := follower
		leader.Rank, leader.Address = p.B, me.roster.addresses[p.B]
		parts = append(parts,
			control.Part{Rank: p.A, Body: control.Encode(leader)},
			control.Part{Rank: p.B, Body: control.Encode(follower)})
	}
	slices.SortFunc(parts, func(a, b control.Part) int { return cmp.Compare(a.Rank, b.Rank) })
	limit := me.meetingLimit(m)
	order(me.dispatcher, protocol.Order{Meet: &m}, parts, limit, func(rank int32, measured protocol.Measured) reaction {
		failures = reply{rank, partner[rank], measured}.sort(take, failures)
		delete(partner, rank)
		return carryOn
	})
	for _, part := range parts {
		if to, silent := partner[part.Rank]; silent && me.roster.ranks[part.Rank].State == results.Lost {
			failures = append(failures, reply{part.Rank, to, protocol.Measured{Status: results.Failed}})
		}
	}
	return failures
}

// retry gives the pairs of some ranks a second try, with the whole time-out, and returns the failures that remain.
func (me *meetings) retry(m protocol.Meet, pairs []plan.Pair, ranks map[int32]bool, failures []reply,
	take func(reply)) []reply {
	if len(ranks) == 0 || !me.clock.going() {
		return failures
	}
	again := slices.DeleteFunc(slices.Clone(pairs), func(p plan.Pair) bool {
		return !ranks[p.A] || !me.roster.alive(p.A, p.B)
	})
	if len(again) == 0 {
		return failures
	}
	failures = slices.DeleteFunc(failures, func(f reply) bool { return ranks[f.from] && me.roster.alive(f.from, f.to) })
	second := me.attempt(m, again, take)
	missed := missedRanks(second)
	for i, f := range second {
		if missed[f.from] {
			second[i].Cause = results.NoControl
		}
	}
	return append(failures, second...)
}

// missedRanks returns both ranks of each pair that control trouble broke. Partners miss each other when one is
// stopped, or its order is held up by a frozen ancestor in the control tree. The one that did not notice has waited
// in vain on the fabric, which is no sign of a fault. Wrong data and a library that hangs are.
func missedRanks(failures []reply) map[int32]bool {
	missed := map[int32]bool{}
	for _, f := range failures {
		if f.Cause == results.NoControl {
			missed[f.from], missed[f.to] = true, true
		}
	}
	for _, f := range failures {
		if f.Stuck || f.Cause == results.Corrupt {
			delete(missed, f.from)
			delete(missed, f.to)
		}
	}
	return missed
}

// sweepLabel is shared by all pairs, so that it takes no room in the file. A pair takes
// the same path in every pass and at every size, and another under another seed.
func (me *meetings) sweepLabel() uint32 { return uint32(1 + me.profile.Seed%(firstFreshLabel-1)) }

const firstFreshLabel = 1 << 31

// freshLabel returns one that no flow of the run has had.
func (me *meetings) freshLabel() uint32 {
	me.freshLabels++
	return firstFreshLabel | (me.sweepLabel() + me.freshLabels)
}

// retestOrder is for the leader's cell alone, on the path of a label, or on a new one if that is 0.
func (me *meetings) retestOrder(sweep int, label uint32) protocol.Meet {
	s := &me.plan.Sweeps[sweep]
	m := protocol.Meet{Lane: s.Lane, Test: s.Test, Sweep: -1, OneWay: true, Label: label}
	if label == 0 {
		m.Label = me.freshLabel()
	}
	if me.roster.lanes[s.Lane].deadPaths { // locating a dead cable takes dozens of failed retests
		m.Patience = deadPathPatience
	}
	return m
}
