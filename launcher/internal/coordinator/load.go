package coordinator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"linktest/internal/run/protocol"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// loadTries is how often a step is run that losses or the management network keep breaking off.
const loadTries = 3

// walkFlows runs the steps of a pass that is not one of pairs. One that a rank
// is away for waits until the end of the pass, and then runs with whoever is there.
func (c *Coordinator) walkFlows(pass plan.Pass) {
	sweep := &c.plan.Sweeps[pass.Sweep]
	if sweep.Follows {
		return
	}
	l := c.lanes[sweep.Lane]
	if len(l.walked) == 0 && sweep.Bundled {
		l.walked = append(l.walked, walked{Pass: pass, first: l.position}) // lets probe try ranks that are set aside
	}
	defer c.trace(pass.Sweep)
	due := func() bool { return c.going() && l.abandoned == "" && !c.outOfTime(pass.Sweep) }
	var waiting []int
	for _, step := range pass.StepNumbers() {
		c.rejoin()
		switch {
		case !due():
			return
		case c.awaitsRank(pass, step):
			waiting = append(waiting, step)
		default:
			c.flowStep(pass, step)
		}
	}
	for _, step := range waiting {
		c.linger()
		if due() {
			c.flowStep(pass, step)
		}
	}
}

func (c *Coordinator) fitIn(lane int, rank int32) bool { return c.lanes[lane].fit(rank) }

func (c *Coordinator) awaitsRank(pass plan.Pass, step int) bool {
	if len(c.away) == 0 {
		return false
	}
	fitOrAway := func(lane int, rank int32) bool { return c.away[rank] != nil || c.fitIn(lane, rank) }
	return slices.ContainsFunc(pass.Flows(step, fitOrAway), func(f plan.Flow) bool {
		return c.away[f.From] != nil || c.away[f.To] != nil
	})
}

// load is a step of flows that has run.
type load struct {
	*stagedStep
	probes      []reply // the pairs that were timed beside the flows
	start, took time.Duration
}

// flowStep measures a step of a pass that is not one of pairs, and records it.
func (c *Coordinator) flowStep(pass plan.Pass, step int) {
	sweeps := c.plan.Sweeps[pass.Sweep:][:1+c.plan.Sweeps[pass.Sweep].Followers]
	c.stepped += int64(len(sweeps))
	for _, s := range sweeps {
		c.lanes[s.Lane].position++
	}
	for try := 1; c.going(); try++ {
		flows, probes := c.splitProbes(pass.Flows(step, c.fitIn))
		if !sweeps[len(sweeps)-1].Bundled && len(probes) > 0 {
			c.step(pass, probes) // latency without a load
		}
		if len(flows) == 0 {
			return
		}
		ran := c.runLoad(pass, flows, probes)
		if !ran.interrupted && (!ran.missed || try == loadTries) {
			c.recordLoad(pass, ran)
			return
		}
		if try == loadTries {
			c.unfinished = cmp.Or(c.unfinished, "a step of "+sweeps[0].Setting()+" was broken off again and again")
			return
		}
		c.linger()
	}
}

// splitProbes takes the pairs that time their latency out of a step's flows.
func (c *Coordinator) splitProbes(all []plan.Flow) (flows []plan.Flow, probes []plan.Pair) {
	for _, f := range all {
		switch {
		case c.plan.Sweeps[f.Sweep].Bundled:
			flows = append(flows, f)
		case f.From < f.To:
			probes = append(probes, plan.Pair{A: f.From, B: f.To})
		}
	}
	return flows, probes
}

func (c *Coordinator) runLoad(pass plan.Pass, flows []plan.Flow, probes []plan.Pair) load {
	sweep, probe := &c.plan.Sweeps[flows[0].Sweep], &c.plan.Sweeps[pass.Sweep]
	ran := load{start: c.elapsed()}
	// Between two stages lie the slowest rank's window, or the probes with their time-outs.
	lease := sweep.Cap + 8*sweep.Window + 6*c.Profile.Timeout + 2*c.silence()
	ran.stagedStep = c.connectFlows(sweep.Test, flows, lease, sweep.Pattern == results.Incast)
	ran.run(protocol.Start, sweep.WarmupTime())
	if len(probes) > 0 && !ran.interrupted {
		// A probe that fails here has been measured alone as well, where a failure counts.
		m := protocol.Meet{Lane: probe.Lane, Test: probe.Test, Sweep: -1, Label: c.sweepLabel()}
		for _, f := range c.attempt(m, probes, func(r reply) { ran.probes = append(ran.probes, r) }) {
			c.disturbed = true
			if f.Stuck {
				c.giveUpOn(f.from, f.Detail)
			}
		}
	}
	ran.run(protocol.Measure, sweep.Window)
	ran.run(protocol.Finish, 2*(sweep.Cap+c.Profile.Timeout))
	ran.close()
	ran.took = c.elapsed() - ran.start
	return ran
}

// recordLoad stores a step in each of the sweeps that ran together.
func (c *Coordinator) recordLoad(pass plan.Pass, ran load) {
	cells := map[int][]reply{}
	alone := c.tryAlone(ran.flows)
	loaded := false
	for _, f := range ran.flows {
		if r, known := c.outcomeOf(f, ran, alone[f]); known {
			cells[f.Sweep] = append(cells[f.Sweep], r)
			loaded = loaded || f.receiver.Bytes > 0
		}
	}
	if loaded {
		cells[pass.Sweep] = append(cells[pass.Sweep], ran.probes...)
	}
	for _, rank := range slices.Sorted(maps.Keys(ran.rises)) {
		for _, name := range slices.Sorted(maps.Keys(ran.rises[rank])) {
			if len(cells[pass.Sweep]) > 0 {
				c.store.writer.Rise(pass.Sweep, results.Rise{Step: int(c.steps[pass.Sweep]), Rank: int(rank),
					Counter: name, Count: ran.rises[rank][name]})
			}
		}
	}
	for _, sweep := range slices.Sorted(maps.Keys(cells)) {
		pass.Sweep = sweep
		c.recordCells(pass, cells[sweep], ran)
	}
	c.pause(ran.took)
}

func (c *Coordinator) recordCells(pass plan.Pass, cells []reply, ran load) {
	var times results.Summary
	l := c.laneOf(pass)
	for _, r := range cells {
		cell := r.Cell(r.to, int32(pass.Number), c.steps[pass.Sweep])
		if r.Status == results.OK {
			times.Add(cell)
		}
		c.store.launcherCell(pass.Sweep, r.from, cell)
		c.wantPath(pass.Sweep, r, false)
		c.wantProbe(pass.Sweep, r)
		if r.Status == results.OK && c.crosses(l, pass.Sweep, r.from, r.to) {
			l.worked(r.from)
			l.worked(r.to)
		}
	}
	if len(cells) > 0 {
		c.recordStep(pass, times, len(cells)-int(times.Measured), ran.start, ran.took)
	}
}

// outcomeOf returns a flow's cell, given how it fared alone if it was tried so. Known is false if it has none.
func (c *Coordinator) outcomeOf(f *stagedFlow, ran load, alone *reply) (r reply, known bool) {
	r = reply{from: f.From, to: f.To}
	failure, _ := f.failure()
	switch {
	case ran.damage[f.To] != "":
		r.Measured = protocol.Measured{Status: results.Failed, Cause: results.Corrupt}
		c.explain("data for %s, from %s or another sender of the step, arrived wrong: %s",
			c.name(f.To), c.name(f.From), ran.damage[f.To])
		c.noteFailure(results.Corrupt)
	case alone != nil && alone.Status == results.Failed:
		r = *alone
		if r.Cause == results.NoControl {
			c.unfinished = cmp.Or(c.unfinished, "some pairs could not meet on the management network")
		}
	case failure != nil:
		if alone != nil {
			why := fmt.Sprintf("%s to %s works alone, but not under load: %s",
				c.name(f.From), c.name(f.To), failure.Detail)
			c.explain("%s", why)
			c.unfinished = cmp.Or(c.unfinished, why)
		}
		return r, false
	case f.receiver.Silent && alone == nil:
		return r, false
	default:
		// A flow that the others have starved is given one byte, since no time can stand for none.
		messages := float64(max(f.receiver.Bytes, 1)) / float64(max(ran.test.Bytes, 1))
		seconds := min(ran.seconds[f.To]/messages, longestMean)
		r.Measured = protocol.Measured{Status: results.OK, Samples: 1, Mean: seconds, Min: seconds, Max: seconds,
			Carried: f.sender.Carried}
	}
	return r, true
}

// longestMean is the most seconds that a result file holds for a message.
const longestMean = 1 << 32

// tryAlone measures each flow that failed or brought nothing as a plain pair, on the same path and without the load.
// Congestion can do both to a sound path, so only a failure here counts.
func (c *Coordinator) tryAlone(flows []*stagedFlow) map[*stagedFlow]*reply {
	outcomes := map[*stagedFlow]*reply{}
	left := slices.DeleteFunc(slices.Clone(flows), func(f *stagedFlow) bool {
		failure, _ := f.failure()
		return failure == nil && !f.receiver.Silent
	})
	for len(left) > 0 && c.going() {
		first := left[0]
		l := c.lanes[c.plan.Sweeps[first.Sweep].Lane]
		bySender, busy := map[int32]*stagedFlow{}, map[int32]bool{}
		var pairs []plan.Pair
		left = slices.DeleteFunc(left, func(f *stagedFlow) bool {
			if f.Sweep != first.Sweep || f.suspect() != first.suspect() || busy[f.From] || busy[f.To] {
				return false
			}
			if l.fit(f.From) && l.fit(f.To) && l.abandoned == "" {
				pairs = append(pairs, plan.Pair{A: f.From, B: f.To})
				bySender[f.From], busy[f.From], busy[f.To] = f, true, true
			}
			return true
		})
		if len(pairs) == 0 {
			continue
		}
		var failed []reply
		c.meet(c.loneOrder(first), pairs, func(r reply) {
			if f := bySender[r.from]; f != nil {
				outcomes[f] = &r
			}
			if r.Status == results.Failed {
				failed = append(failed, r)
			}
		})
		c.judge(l, failed)
	}
	return outcomes
}

// suspect returns the label of the stream that failed or was silent.
func (f *stagedFlow) suspect() uint32 {
	if failure, label := f.failure(); failure != nil {
		return label
	}
	return f.receiver.Suspect
}

// loneOrder is one message each way, on one stream.
func (c *Coordinator) loneOrder(f *stagedFlow) protocol.Meet {
	m := c.retestOrder(f.Sweep, f.suspect())
	m.OneWay = false
	m.Test.Streams, m.Test.Messages, m.Test.Warmup, m.Test.Check = 0, 1, 0, false
	return m
}
