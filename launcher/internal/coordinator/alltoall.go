package coordinator

import (
	"cmp"
	"fmt"
	"slices"

	"linktest/internal/run/pattern"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// allToAll times the exchange that comes before or after a sweep of pairs, if the run has them.
// One that an outage broke off is tried once more.
func (c *Coordinator) allToAll(sweep int, after bool) {
	c.rejoin()
	record, interrupted := c.exchange(sweep, after)
	if interrupted {
		c.rejoin()
		if len(c.fitMembers(sweep)) >= record.Ranks {
			record, _ = c.exchange(sweep, after)
		}
	}
	if record != nil {
		c.store.writer.AllToAll(sweep, *record)
		c.store.touch()
	}
}

func (c *Coordinator) fitMembers(sweep int) []int32 {
	l := c.lanes[c.plan.Sweeps[sweep].Lane]
	return slices.DeleteFunc(c.plan.Members(sweep), func(rank int32) bool { return !l.fit(rank) })
}

// exchange returns nil if there is nothing to record. Interrupted says that the control
// connections or the loss of a rank made it fail, so that it says nothing of the fabric.
func (c *Coordinator) exchange(sweep int, after bool) (record *results.AllToAll, interrupted bool) {
	s := &c.plan.Sweeps[sweep]
	l := c.lanes[s.Lane]
	if !c.Profile.AllToAll || s.Pattern != results.Pairs || !c.going() || l.abandoned != "" {
		return nil, false
	}
	members := c.fitMembers(sweep)
	record = &results.AllToAll{After: after, MessageBytes: c.plan.AllToAllSize(sweep), Ranks: len(members)}
	var t timing
	switch {
	case c.plan.SpansHosts(sweep):
		t.failure = fmt.Sprintf("mode %s does not reach other hosts", l)
	case len(members) < 2:
		t.failure = "fewer than two ranks are left"
	case c.overBudget():
		t.failure = "the budget was spent"
	case c.worldIsWhole(sweep):
		t = c.collective(protocol.Collective{Lane: s.Lane, Bytes: record.MessageBytes})
	default:
		t = c.exchangeInSteps(sweep, members, record.MessageBytes)
	}
	if !c.going() && !c.faults {
		return nil, false
	}
	record.Min, record.Avg, record.Max = t.ranks.Times()
	record.Failure = t.failure
	return record, t.interrupted
}

// exchangeInSteps has each rank exchange with as many others at once as it can hold links, and adds the steps up.
func (c *Coordinator) exchangeInSteps(sweep int, members []int32, bytes int64) (t timing) {
	l := c.lanes[c.plan.Sweeps[sweep].Lane]
	all := pattern.AllToAll{Seats: len(members), Width: min(l.links, plan.AllToAllWidth)}
	test := kernels.Test{Bytes: bytes, Cap: c.Profile.CellTime}
	limit := c.collectiveLimit()
	seconds := map[int32]float64{}
	for step := range all.Steps() {
		// One link carries both directions.
		flows := slices.DeleteFunc(plan.FlowsOf(all, step, members), func(f plan.Flow) bool { return f.From > f.To })
		for i := range flows {
			flows[i].Sweep = sweep
		}
		s := c.connectFlows(test, flows, 4*limit, false)
		if s.firstFailure() == "" {
			s.run(protocol.Exchange, limit)
		}
		s.close()
		if failure := s.firstFailure(); failure != "" || s.interrupted {
			t.interrupted = s.interrupted || s.missed
			if s.interrupted {
				failure = ""
			}
			return c.failTiming(t, "the all-to-all", cmp.Or(failure, "a rank was lost or stopped"))
		}
		for rank, spent := range s.seconds {
			seconds[rank] += spent
		}
	}
	for _, spent := range seconds {
		t.ranks.Add(results.Cell{Status: results.OK, Mean: spent})
	}
	return t
}

// firstFailure describes the first flow that has failed, if one has.
func (s *stagedStep) firstFailure() string {
	for _, f := range s.flows {
		if failure, _ := f.failure(); failure != nil {
			return fmt.Sprintf("%s: %v: with rank %d: %s", s.c.name(f.From), failure.Cause, f.To, failure.Detail)
		}
	}
	return ""
}
