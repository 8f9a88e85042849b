package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"linktest/internal/run/protocol"
	"linktest/results"
)

// collectives times the operations in which all ranks take part.
type collectives struct {
	env
	meetings *meetings
	rejoiner *rejoiner
}

// timing is the outcome of an operation in which all ranks take part.
type timing struct {
	ranks       results.Summary // of their times; empty after a failure
	failure     string
	interrupted bool // by the control connections or the loss of a rank
}

func (co *collectives) failTiming(t timing, what, failure string) timing {
	co.incidents.disturbed = true
	co.incidents.faults = co.incidents.faults || !t.interrupted
	if co.clock.going() || co.incidents.faults {
		co.incidents.explain("%s failed: %s", what, failure)
	}
	return timing{failure: failure, interrupted: t.interrupted}
}

// worldIsWhole reports whether the library's own operations can run. They need
// all ranks, and would hang on a link that is known to be broken.
func (co *collectives) worldIsWhole(sweep int) bool {
	l := co.roster.laneOf(sweep)
	allFit := len(co.roster.fitMembers(sweep)) == len(co.roster.addresses)
	return l.World != nil && allFit && !co.incidents.faults && !co.incidents.disturbed
}

func (co *collectives) collectiveLimit() time.Duration {
	const perRank = 100 * time.Millisecond
	return 2*co.profile.Timeout + 4*co.profile.CellTime + time.Duration(len(co.roster.addresses))*perRank
}

// collective times an operation of the library's own.
func (co *collectives) collective(o protocol.Collective) (t timing) {
	what, remedy := "the all-to-all", "; run without --all-to-all to find the pair"
	if o.Reduces > 0 {
		what, remedy = "the all-reduce", "; run with --pattern pairs to find the pair"
	}
	o.Limit = co.collectiveLimit()
	parts := co.roster.everyone(func(int32) any { return nil })
	order(co.dispatcher, protocol.Order{Collective: &o}, parts, o.Limit, func(rank int32, m protocol.Measured) reaction {
		t.ranks.Add(results.Cell{Status: m.Status, Mean: m.Mean})
		if m.Status != results.Failed {
			return carryOn
		}
		// Only the first failure tells: cancelling breaks the other ranks off.
		if t.failure == "" {
			t.failure = fmt.Sprintf("%s: %v: %s", co.roster.name(rank), m.Cause, m.Detail)
			t.interrupted = m.Cause == results.NoControl
		}
		if m.Stuck {
			co.incidents.faults = true
			co.clock.stop(errors.New(m.Detail + remedy))
		}
		return giveUp
	})
	if t.ranks.Measured == int64(len(parts)) {
		return t
	}
	t.interrupted = t.interrupted || t.ranks.Failed == 0 || co.roster.lanes[o.Lane].open < len(parts)
	return co.failTiming(t, what, cmp.Or(t.failure, "a rank was lost, or it did not finish in "+o.Limit.String()))
}

// allReduce times the library's own all-reduce after a sweep of rings, in a mode that has one.
// A first one tells how many fit in the sweep's window.
func (co *collectives) allReduce(sweep int) {
	const integerBytes, mostBytes = 4, 1 << 30
	s := &co.plan.Sweeps[sweep]
	if s.Pattern != results.Ring || co.roster.lanes[s.Lane].World == nil || !co.clock.going() {
		return
	}
	o := protocol.Collective{Lane: s.Lane, Bytes: min(max(s.Bytes/integerBytes, 1)*integerBytes, mostBytes), Reduces: 1}
	var t timing
	switch {
	case co.clock.overBudget():
		t.failure = "the budget was spent"
	case !co.worldIsWhole(sweep):
		t.failure = "it needs every rank, and a rank or a link has failed"
	default:
		t = co.collective(o)
	}
	if _, _, slowest := t.ranks.Times(); t.failure == "" {
		o.Reduces = int(max(min(s.Window.Seconds()/slowest, float64(s.Messages)), 1))
		t = co.collective(o)
	}
	record := results.AllReduce{MessageBytes: o.Bytes, Ranks: len(co.roster.addresses), Repeats: o.Reduces, Failure: t.failure}
	record.Min, record.Avg, record.Max = t.ranks.Times()
	co.store.writer.AllReduce(sweep, record)
	co.store.touch()
}
