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
func (c *Coordinator) meetingLimit(m protocol.Meet) time.Duration {
	_, checked := m.Test.Footprint()
	return 10*m.Test.Cap + 16*c.Profile.Timeout + time.Duration(checked)*200*time.Nanosecond + 10*time.Second
}

// meet runs pairs at the same time, and passes each cell that has a result to take:
// a measured one as it comes, a failed one once it is known why.
func (c *Coordinator) meet(m protocol.Meet, pairs []plan.Pair, take func(reply)) {
	c.settle(m, pairs, c.attempt(m, pairs, take), take)
}

// settle ends a meeting of pairs whose first attempt had these failures.
func (c *Coordinator) settle(m protocol.Meet, pairs []plan.Pair, failures []reply, take func(reply)) {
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
		take(f)
		if f.Cause != results.RankLost {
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
			control.Part{Rank: p.A, Body: control.Encode(protocol.Partner{Rank: p.B, Address: c.addresses[p.B],
				Label: c.labels[p.A]})},
			control.Part{Rank: p.B, Body: control.Encode(protocol.Partner{Rank: p.A, Label: c.labels[p.A]})})
	}
	slices.SortFunc(parts, func(a, b control.Part) int { return cmp.Compare(a.Rank, b.Rank) })
	order(c, protocol.Order{Meet: &m}, parts, c.meetingLimit(m), func(rank int32, measured protocol.Measured) reaction {
		failures = reply{rank, partner[rank], measured}.sort(take, failures)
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

// tally gathers the cells of a step under way.
type tally struct {
	pass   plan.Pass
	order  protocol.Meet
	start  time.Duration
	times  results.Summary
	failed []reply
}

func (c *Coordinator) beginStep(pass plan.Pass) *tally {
	sweep := &c.plan.Sweeps[pass.Sweep]
	return &tally{pass: pass, start: c.elapsed(), order: protocol.Meet{Lane: sweep.Lane, Test: sweep.Test,
		Sweep: pass.Sweep, Pass: int32(pass.Number), Step: c.steps[pass.Sweep], Label: c.sweepLabel()}}
}

// count takes a cell of a step.
func (c *Coordinator) count(t *tally, r reply) {
	sweep, l := t.pass.Sweep, c.laneOf(t.pass)
	c.wantPath(sweep, r, false)
	c.wantProbe(sweep, r)
	if r.Status != results.OK {
		t.failed = append(t.failed, r)
		return
	}
	t.times.Add(r.Cell(r.to, 0, 0))
	c.store.cell(sweep, r.from, r.Cell(r.to, t.order.Pass, t.order.Step))
	// A host whose cable is pulled still reaches itself.
	if c.crosses(l, sweep, r.from, r.to) {
		l.worked(r.from)
	}
}

// endStep records a step. It needs the pairs only if cells have failed.
func (c *Coordinator) endStep(t *tally, pairs []plan.Pair) {
	took := c.elapsed() - t.start
	var failedCells []failedCell
	for _, r := range t.failed {
		failedCells = append(failedCells, failedCell{r.from, r.Cell(r.to, t.order.Pass, t.order.Step)})
	}
	c.storeFailed(t.pass, pairs, failedCells)
	if t.times.Measured == 0 && len(t.failed) == 0 {
		return
	}
	c.judge(c.laneOf(t.pass), t.failed)
	c.recordStep(t.pass, t.times, len(t.failed), t.start, took)
	c.pause(took)
}

// step measures the pairs as a step of a pass, and records it.
func (c *Coordinator) step(pass plan.Pass, pairs []plan.Pair) {
	t := c.beginStep(pass)
	c.meet(t.order, pairs, func(r reply) { c.count(t, r) })
	c.endStep(t, pairs)
}

func (c *Coordinator) recordStep(pass plan.Pass, times results.Summary, failed int, start, took time.Duration) {
	step := results.Step{Pass: pass.Number, Pairing: pass.Pairing, Start: start.Seconds(), Duration: took.Seconds(),
		Measured: int(times.Measured), Failed: failed}
	step.Min, step.Avg, step.Max = times.Times()
	c.store.writer.Step(pass.Sweep, step)
	c.steps[pass.Sweep]++
	c.spent[pass.Sweep] += took
	if times.Measured > 0 {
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
	if c.resumed.HasPass(pass.Sweep, pass.Number) {
		return
	}
	if c.plan.Sweeps[pass.Sweep].Pattern != results.Pairs {
		c.walkFlows(pass)
		return
	}
	l := c.lanes[c.plan.Sweeps[pass.Sweep].Lane]
	l.walked = append(l.walked, walked{Pass: pass, first: l.position})
	defer c.trace(pass.Sweep)
	for step := range pass.Steps() {
		if !c.going() || l.abandoned != "" || c.outOfTime(pass.Sweep) {
			return
		}
		l.position++
		l.walked[len(l.walked)-1].steps++
		c.stepped++
		c.rejoin()
		pairs := c.lacking(pass, step)
		c.owe(pass, pairs, nil)
		if fit := l.fitOf(pairs); len(fit) > 0 {
			c.step(pass, fit)
		}
	}
}
