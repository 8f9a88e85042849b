package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"linktest/internal/run/protocol"
	"linktest/results"
)

// timing is the outcome of an operation in which all ranks take part.
type timing struct {
	ranks       results.Summary // of their times; empty after a failure
	failure     string
	interrupted bool // by the control connections or the loss of a rank
}

func (c *Coordinator) failTiming(t timing, what, failure string) timing {
	c.disturbed = true
	c.faults = c.faults || !t.interrupted
	if c.going() || c.faults {
		c.explain("%s failed: %s", what, failure)
	}
	return timing{failure: failure, interrupted: t.interrupted}
}

// worldIsWhole reports whether the library's own operations can run. They need
// all ranks, and would hang on a link that is known to be broken.
func (c *Coordinator) worldIsWhole(sweep int) bool {
	l := c.lanes[c.plan.Sweeps[sweep].Lane]
	return l.World != nil && len(c.fitMembers(sweep)) == len(c.addresses) && !c.faults && !c.disturbed
}

func (c *Coordinator) collectiveLimit() time.Duration {
	const perRank = 100 * time.Millisecond
	return 2*c.Profile.Timeout + 4*c.Profile.CellTime + time.Duration(len(c.addresses))*perRank
}

// collective times an operation of the library's own.
func (c *Coordinator) collective(o protocol.Collective) (t timing) {
	what, remedy := "the all-to-all", "; run without --all-to-all to find the pair"
	if o.Reduces > 0 {
		what, remedy = "the all-reduce", "; run with --pattern pairs to find the pair"
	}
	o.Limit = c.collectiveLimit()
	parts := c.everyone(func(int32) any { return nil })
	order(c, protocol.Order{Collective: &o}, parts, o.Limit, func(rank int32, m protocol.Measured) reaction {
		t.ranks.Add(results.Cell{Status: m.Status, Mean: m.Mean})
		if m.Status != results.Failed {
			return carryOn
		}
		// Only the first failure tells: cancelling breaks the other ranks off.
		if t.failure == "" {
			t.failure = fmt.Sprintf("%s: %v: %s", c.name(rank), m.Cause, m.Detail)
			t.interrupted = m.Cause == results.NoControl
		}
		if m.Stuck {
			c.faults = true
			c.stop(errors.New(m.Detail + remedy))
		}
		return giveUp
	})
	if t.ranks.Measured == int64(len(parts)) {
		return t
	}
	t.interrupted = t.interrupted || t.ranks.Failed == 0 || c.lanes[o.Lane].open < len(parts)
	return c.failTiming(t, what, cmp.Or(t.failure, "a rank was lost, or it did not finish in "+o.Limit.String()))
}

// allReduce times the library's own all-reduce after a sweep of rings, in a mode that has one.
// A first one tells how many fit in the sweep's window.
func (c *Coordinator) allReduce(sweep int) {
	const integerBytes, mostBytes = 4, 1 << 30
	s := &c.plan.Sweeps[sweep]
	if s.Pattern != results.Ring || c.lanes[s.Lane].World == nil || !c.going() {
		return
	}
	o := protocol.Collective{Lane: s.Lane, Bytes: min(max(s.Bytes/integerBytes, 1)*integerBytes, mostBytes), Reduces: 1}
	var t timing
	switch {
	case c.overBudget():
		t.failure = "the budget was spent"
	case !c.worldIsWhole(sweep):
		t.failure = "it needs every rank, and a rank or a link has failed"
	default:
		t = c.collective(o)
	}
	if _, _, slowest := t.ranks.Times(); t.failure == "" {
		o.Reduces = int(max(min(s.Window.Seconds()/slowest, float64(s.Messages)), 1))
		t = c.collective(o)
	}
	record := results.AllReduce{MessageBytes: o.Bytes, Ranks: len(c.addresses), Repeats: o.Reduces, Failure: t.failure}
	record.Min, record.Avg, record.Max = t.ranks.Times()
	c.store.writer.AllReduce(sweep, record)
	c.store.touch()
}
