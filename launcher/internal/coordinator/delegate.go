package coordinator

import (
	"slices"

	"linktest/internal/run/control"
	"linktest/internal/run/deputy"
	"linktest/internal/run/protocol"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// calm is a time in which no rank of a lane needs watching: each has worked and has not failed since, or is out.
// Steps are then left to the deputies, and cost the launcher nothing for each rank.
type calm struct {
	out     []int32 // the ranks that are not fit
	dropped int     // how many had been when it began
	over    bool
}

// calm returns the calm that a lane is in, which may be the one before, or nil.
func (c *Coordinator) calm(l *lane, before *calm) *calm {
	if before != nil && !before.over && before.dropped == len(c.dropped) {
		return before
	}
	// With fewer ranks, each is a child of the launcher anyway.
	if len(l.ranks) <= control.Fanout || len(c.away) > 0 {
		return nil
	}
	now := &calm{dropped: len(c.dropped)}
	for rank, s := range l.ranks {
		switch {
		case !l.fit(int32(rank)):
			now.out = append(now.out, int32(rank))
		case !s.proven || s.misses > 0:
			return nil
		}
	}
	return now
}

// delegate gives an order through the deputies, whom it appoints the first time.
func (c *Coordinator) delegate(o protocol.Order, formula deputy.Formula) {
	if c.deputy == nil {
		roster := deputy.Roster{Hosts: c.plan.HostOfRank(), Addresses: make([]string, len(c.addresses))}
		for _, member := range c.registry.members() {
			roster.Addresses[member.Rank] = member.Address
		}
		for _, r := range c.run.Ranks {
			roster.Cores = append(roster.Cores, int32(r.Core))
		}
		c.deputy = deputy.New(roster)
		c.root.Appoint(new(deputy.Deputy), control.Encode(roster))
	}
	c.root.Delegate(control.Encode(o), control.Encode(formula))
}

// delegateStep is step for the pairs of a formula.
func (c *Coordinator) delegateStep(pass plan.Pass, step plan.Step, calm *calm) {
	t := c.beginStep(pass)
	take := func(r reply) { c.count(t, r) }
	formula := deputy.Formula{Round: step.Round, Out: calm.out,
		OwnCells: c.store.parallel, Tracing: c.wantsPaths(pass.Sweep)}
	failures := c.attemptByFormula(t, formula, take)
	var pairs []plan.Pair
	if len(failures) > 0 {
		calm.over = true
		out := func(rank int32) bool {
			_, found := slices.BinarySearch(calm.out, rank)
			return found
		}
		pairs = slices.DeleteFunc(step.Pairs(), func(p plan.Pair) bool { return out(p.A) || out(p.B) })
		c.settle(t.order, pairs, failures, take)
	}
	c.endStep(t, pairs)
}

// attemptByFormula is attempt. The cells that the deputies have summed up go into the tally, and not to take.
func (c *Coordinator) attemptByFormula(t *tally, formula deputy.Formula, take func(reply)) (failures []reply) {
	o, droppedBefore := protocol.Order{Meet: &t.order}, len(c.dropped)
	c.delegate(o, formula)
	c.deputy.Follow(formula)
	var digests []control.Digest
	replied := map[int32]bool{}
	await(c, o, c.meetingLimit(t.order), func(rank int32, measured protocol.Measured) reaction {
		partner, _ := c.deputy.Partner(rank)
		failures = reply{rank, partner, measured}.sort(take, failures)
		replied[rank] = true
		return carryOn
	}, func(d control.Digest) []control.Part {
		digests = append(digests, d)
		digest := deputy.Open(d)
		t.times.Merge(digest.Times)
		c.store.touch()
		for from, cell := range digest.Cells(t.order.Pass, t.order.Step) {
			c.store.writer.Cell(t.pass.Sweep, int(from), cell)
		}
		return digest.Others
	})
	for _, rank := range c.dropped[droppedBefore:] {
		partner, meets := c.deputy.Partner(rank)
		summed := slices.ContainsFunc(digests, func(d control.Digest) bool { return d.Covers(rank) })
		if meets && !summed && !replied[rank] && c.run.Ranks[rank].State == results.Lost {
			failures = append(failures, reply{rank, partner, protocol.Measured{Status: results.Failed}})
		}
	}
	return failures
}

// delegateRest has the ranks save their own cells.
func (c *Coordinator) delegateRest(rest protocol.Rest) {
	var formula deputy.Formula
	for rank, address := range c.addresses {
		if address == "" {
			formula.Out = append(formula.Out, int32(rank))
		}
	}
	o := protocol.Order{Rest: &rest}
	c.delegate(o, formula)
	await(c, o, c.restLimit(), c.checkSaved, func(d control.Digest) []control.Part { return deputy.Open(d).Others })
}
