package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"linktest/internal/control"
	"linktest/internal/protocol"
	"linktest/results"
)

// allToAll times the exchange that comes before or after a sweep, if the run has them.
// One that an outage broke off is tried once more.
func (c *Coordinator) allToAll(sweep int, after bool) {
	c.rejoin()
	record, interrupted := c.exchange(sweep, after)
	if interrupted {
		c.rejoin()
		if c.fitMembers(sweep) >= record.Ranks {
			record, _ = c.exchange(sweep, after)
		}
	}
	if record != nil {
		c.store.writer.AllToAll(sweep, *record)
		c.store.touch()
	}
}

func (c *Coordinator) fitMembers(sweep int) (count int) {
	for _, rank := range c.plan.Members(sweep) {
		if c.lanes[c.plan.Sweeps[sweep].Lane].fit(rank) {
			count++
		}
	}
	return count
}

// exchange returns nil if there is nothing to record. Interrupted says that the control
// connections or the loss of a rank made it fail, so that it says nothing of the fabric.
func (c *Coordinator) exchange(sweep int, after bool) (record *results.AllToAll, interrupted bool) {
	s := &c.plan.Sweeps[sweep]
	l := c.lanes[s.Lane]
	if !c.Profile.AllToAll || !c.going() || l.abandoned != "" {
		return nil, false
	}
	o := protocol.AllToAll{Lane: s.Lane, Bytes: c.plan.AllToAllSize(sweep)}
	var parts []control.Part
	for _, rank := range c.plan.Members(sweep) {
		if l.fit(rank) {
			o.Members = append(o.Members, protocol.Partner{Rank: rank, Address: c.addresses[rank]})
			parts = append(parts, control.Part{Rank: rank})
		}
	}
	record = &results.AllToAll{After: after, MessageBytes: o.Bytes, Ranks: len(parts)}
	o.Limit = 2*c.Profile.Timeout + 4*c.Profile.CellTime + time.Duration(len(parts))*100*time.Millisecond
	// The library's own needs the whole world, and would hang on a link that is known to be broken.
	if o.Native = l.World != nil && len(parts) == len(c.addresses) && !c.faults && !c.disturbed; o.Native {
		o.Members = nil
	}
	var sum results.Summary
	switch {
	case c.plan.SpansHosts(sweep):
		record.Failure = fmt.Sprintf("mode %s does not reach other hosts", l)
	case len(parts) < 2:
		record.Failure = "fewer than two ranks are left"
	case c.overBudget():
		record.Failure = "the budget was spent"
	default:
		order(c, protocol.Order{AllToAll: &o}, parts, o.Limit, func(rank int32, m protocol.Measured) reaction {
			sum.Add(results.Cell{Status: m.Status, Mean: m.Mean})
			if m.Status != results.Failed {
				return carryOn
			}
			record.Failure = cmp.Or(record.Failure, fmt.Sprintf("%s: %v: %s", c.name(rank), m.Cause, m.Detail))
			// Only the first failure tells: cancelling breaks the other ranks' meetings off.
			interrupted = interrupted || m.Cause == results.NoControl && sum.Failed == 1
			if m.Stuck && !o.Native {
				c.faults = true
				c.giveUpOn(rank, m.Detail)
			} else if m.Stuck {
				c.faults = true
				c.stop(errors.New(m.Detail + "; run without --all-to-all to find the pair"))
			}
			return giveUp
		})
		if !c.going() && !c.faults {
			return nil, false
		}
		interrupted = interrupted || c.fitMembers(sweep) < len(parts)
		c.faults = c.faults || sum.Failed > 0 && !interrupted
		if sum.Measured < int64(len(parts)) {
			c.disturbed = true
			record.Failure = cmp.Or(record.Failure, "a rank was lost, or it did not finish in "+o.Limit.String())
			c.explain("the all-to-all failed: %s", record.Failure)
			sum = results.Summary{}
		}
	}
	record.Min, record.Avg, record.Max = sum.Times()
	return record, interrupted && record.Failure != ""
}
