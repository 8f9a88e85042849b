package coordinator

import (
	"cmp"
	"slices"
	"time"

	"linktest/internal/control"
	"linktest/internal/protocol"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// reply is the cell that rank from started.
type reply struct {
	from, to int32
	protocol.Measured
}

// meet runs pairs at the same time, and passes each cell that has a result to take:
// a measured one as it comes, a failed one once it is known why.
func (c *Coordinator) meet(m protocol.Meet, pairs []plan.Pair, take func(reply)) {
	failures := c.attempt(m, pairs, take)
	failures = c.retryMissed(m, pairs, failures, take)
	for _, f := range failures {
		switch {
		case c.run.Ranks[f.from].State == results.Lost || c.run.Ranks[f.to].State == results.Lost:
			f.Cause = results.RankLost
		case !c.going() && (f.Cause == results.NoControl || !c.alive(f.from, f.to)):
			continue // a consequence of stopping
		}
		if m.OneWay && !slices.Contains(pairs, plan.Pair{A: f.from, B: f.to}) {
			continue
		}
		if take(f); f.Cause != results.RankLost {
			c.explain("%s to %s failed: %v: %s", c.name(f.from), c.name(f.to), f.Cause, f.Detail)
		}
		c.noteFailure(f.Cause)
	}
	for _, f := range failures {
		if f.Stuck {
			c.giveUpOn(f.from, f.Detail)
		}
	}
}

func (c *Coordinator) alive(a, b int32) bool { return c.addresses[a] != "" && c.addresses[b] != "" }

// attempt gives the order once, and returns the failures, among them the cells of ranks that were lost.
func (c *Coordinator) attempt(m protocol.Meet, pairs []plan.Pair, take func(reply)) (failures []reply) {
	parts := make([]control.Part, 0, 2*len(pairs))
	partner := make(map[int32]int32, 2*len(pairs))
	for _, p := range pairs {
		partner[p.A], partner[p.B] = p.B, p.A
		parts = append(parts,
			control.Part{Rank: p.A, Body: control.Encode(protocol.Partner{Rank: p.B, Address: c.addresses[p.B], Label: c.labels[p.A]})},
			control.Part{Rank: p.B, Body: control.Encode(protocol.Partner{Rank: p.A, Label: c.labels[p.A]})})
	}
	slices.SortFunc(parts, func(a, b control.Part) int { return cmp.Compare(a.Rank, b.Rank) })
	// The ranks' own deadlines end a step long before this one does.
	_, checked := m.Test.Footprint()
	limit := 10*m.Test.Cap + 16*c.Profile.Timeout + time.Duration(checked)*200*time.Nanosecond + 10*time.Second
	order(c, protocol.Order{Meet: &m}, parts, limit, func(rank int32, measured protocol.Measured) reaction {
		switch r := (reply{rank, partner[rank], measured}); r.Status {
		case results.OK:
			take(r)
		case results.Failed:
			failures = append(failures, r)
		case results.Untested:
		}
		delete(partner, rank)
		return carryOn
	})
	for _, part := range parts {
		if to, silent := partner[part.Rank]; silent && c.run.Ranks[part.Rank].State == results.Lost {
			failures = append(failures, reply{part.Rank, to, protocol.Measured{Status: results.Failed}})
		}
	}
	return failures
}

// step measures the pairs as a step of a pass, and records it.
func (c *Coordinator) step(pass plan.Pass, pairs []plan.Pair) {
	sweep, index := &c.plan.Sweeps[pass.Sweep], c.steps[pass.Sweep]
	l := c.lanes[sweep.Lane]
	var sum results.Summary
	var failed []reply
	var failedCells []failedCell
	start := c.elapsed()
	m := protocol.Meet{Lane: sweep.Lane, Test: sweep.Test, Sweep: pass.Sweep, Pass: int32(pass.Number), Step: index,
		Label: c.sweepLabel()}
	c.meet(m, pairs, func(r reply) {
		c.wantPath(pass.Sweep, r, false)
		c.wantProbe(pass.Sweep, r)
		cell := r.Cell(r.to, int32(pass.Number), index)
		sum.Add(cell)
		if r.Status == results.OK {
			c.store.cell(pass.Sweep, r.from, cell)
			// A host whose cable is pulled still reaches itself.
			if c.crosses(l, pass.Sweep, r.from, r.to) {
				l.worked(r.from)
			}
		} else {
			failed, failedCells = append(failed, r), append(failedCells, failedCell{r.from, cell})
		}
	})
	took := c.elapsed() - start
	c.storeFailed(pass, pairs, failedCells)
	if sum.Measured+sum.Failed == 0 {
		return
	}
	c.judge(l, failed)
	c.recordStep(pass, sum, start, took)
	c.pause(took)
}

func (c *Coordinator) recordStep(pass plan.Pass, sum results.Summary, start, took time.Duration) {
	step := results.Step{Pass: pass.Number, Pairing: pass.Pairing, Start: start.Seconds(), Duration: took.Seconds(),
		Measured: int(sum.Measured), Failed: int(sum.Failed)}
	step.Min, step.Avg, step.Max = sum.Times()
	c.store.writer.Step(pass.Sweep, step)
	c.steps[pass.Sweep]++
	c.spent[pass.Sweep] += took
	if sum.Measured > 0 {
		c.slowest[pass.Sweep] = max(c.slowest[pass.Sweep], step.Max)
	}
	c.Observer.Step(pass.Sweep, step, c.done())
}

// done estimates the share of the run that is over.
func (c *Coordinator) done() float64 {
	share := float64(c.stepped) / float64(max(c.planned, 1))
	if runtime := c.Profile.Runtime; runtime > 0 {
		share = min(share, time.Since(c.store.created).Seconds()/runtime.Seconds())
	}
	if budget := c.Profile.Budget; budget > 0 {
		share = max(share, c.elapsed().Seconds()/budget.Seconds())
	}
	return min(share, 1)
}

// walk runs the steps of a pass with the ranks that can take part.
func (c *Coordinator) walk(pass plan.Pass) {
	if c.plan.Sweeps[pass.Sweep].Pattern != results.Pairs {
		c.walkFlows(pass)
		return
	}
	l := c.lanes[c.plan.Sweeps[pass.Sweep].Lane]
	l.walked = append(l.walked, walked{Pass: pass, first: l.position})
	defer c.trace(pass.Sweep)
	var fit []plan.Pair
	for pairs := range pass.Steps() {
		if !c.going() || l.abandoned != "" || c.outOfTime(pass.Sweep) {
			return
		}
		l.position++
		l.walked[len(l.walked)-1].steps++
		c.stepped++
		c.rejoin()
		c.owe(pass, pairs, nil)
		if fit = slices.DeleteFunc(append(fit[:0], pairs...), func(p plan.Pair) bool { return !l.fit(p.A) || !l.fit(p.B) }); len(fit) > 0 {
			c.step(pass, fit)
		}
	}
}
