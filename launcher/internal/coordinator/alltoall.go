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
func (co *collectives) allToAll(sweep int, after bool) {
	co.rejoiner.rejoin()
	record, interrupted := co.exchange(sweep, after)
	if interrupted {
		co.rejoiner.rejoin()
		if len(co.roster.fitMembers(sweep)) >= record.Ranks {
			record, _ = co.exchange(sweep, after)
		}
	}
	if record != nil {
		co.store.writer.AllToAll(sweep, *record)
		co.store.touch()
	}
}

// exchange returns nil if there is nothing to record. Interrupted says that the control
// connections or the loss of a rank made it fail, so that it says nothing of the fabric.
func (co *collectives) exchange(sweep int, after bool) (record *results.AllToAll, interrupted bool) {
	s := &co.plan.Sweeps[sweep]
	l := co.roster.lanes[s.Lane]
	if !co.profile.AllToAll || s.Pattern != results.Pairs || !co.clock.going() || l.abandoned != "" {
		return nil, false
	}
	members := co.roster.fitMembers(sweep)
	record = &results.AllToAll{After: after, MessageBytes: co.plan.AllToAllSize(sweep), Ranks: len(members)}
	var t timing
	switch {
	case co.plan.SpansHosts(sweep):
		t.failure = fmt.Sprintf("mode %s does not reach other hosts", l)
	case len(members) < 2:
		t.failure = "fewer than two ranks are left"
	case co.clock.overBudget():
		t.failure = "the budget was spent"
	case co.worldIsWhole(sweep):
		t = co.collective(protocol.Collective{Lane: s.Lane, Bytes: record.MessageBytes})
	default:
		t = co.exchangeInSteps(sweep, members, record.MessageBytes)
	}
	if !co.clock.going() && !co.incidents.faults {
		return nil, false
	}
	record.Min, record.Avg, record.Max = t.ranks.Times()
	record.Failure = t.failure
	return record, t.interrupted
}

// exchangeInSteps has each rank exchange with as many others at once as it can hold links, and adds the steps up.
func (co *collectives) exchangeInSteps(sweep int, members []int32, bytes int64) (t timing) {
	l := co.roster.laneOf(sweep)
	all := pattern.AllToAll{Seats: len(members), Width: min(l.links, plan.AllToAllWidth)}
	test := kernels.Test{Bytes: bytes, Cap: co.profile.CellTime}
	limit := co.collectiveLimit()
	seconds := map[int32]float64{}
	for step := range all.Steps() {
		// One link carries both directions.
		flows := slices.DeleteFunc(plan.FlowsOf(all, step, members), func(f plan.Flow) bool { return f.From > f.To })
		for i := range flows {
			flows[i].Sweep = sweep
		}
		s := co.meetings.connectFlows(test, flows, 4*limit, false)
		if s.firstFailure() == "" {
			s.run(protocol.Exchange, limit)
		}
		s.close()
		if failure := s.firstFailure(); failure != "" || s.interrupted {
			t.interrupted = s.interrupted || s.missed
			if s.interrupted {
				failure = ""
			}
			return co.failTiming(t, "the all-to-all", cmp.Or(failure, "a rank was lost or stopped"))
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
			return fmt.Sprintf("%s: %v: with rank %d: %s", s.roster.name(f.From), failure.Cause, f.To, failure.Detail)
		}
	}
	return ""
}
