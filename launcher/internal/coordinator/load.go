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

// loader measures the sweeps in which ranks hold several links at once.
type loader struct {
	env
	absences *absences
	meetings *meetings
	progress *progress
	stepper  *stepper
	rejoiner *rejoiner
	tracer   *tracer
	prober   *prober
	rests    *rests
}

// walkFlows runs the steps of a pass that is not one of pairs. One that a rank
// is away for waits until the end of the pass, and then runs with whoever is there.
func (lo *loader) walkFlows(pass plan.Pass) {
	sweep := &lo.plan.Sweeps[pass.Sweep]
	if sweep.Follows {
		return
	}
	l := lo.roster.lanes[sweep.Lane]
	if len(l.walked) == 0 && sweep.Bundled {
		l.walked = append(l.walked, walked{Pass: pass, first: l.position}) // lets the reviver try ranks that are set aside
	}
	var waiting []int
	for _, step := range pass.StepNumbers() {
		lo.rejoiner.rejoin()
		switch {
		case !lo.progress.mayStep(pass.Sweep):
			return
		case lo.absences.awaitsRank(pass, step):
			waiting = append(waiting, step)
		default:
			lo.flowStep(pass, step)
		}
	}
	for _, step := range waiting {
		lo.rejoiner.linger()
		if lo.progress.mayStep(pass.Sweep) {
			lo.flowStep(pass, step)
		}
	}
}

// load is a step of flows that has run.
type load struct {
	*stagedStep
	probes      []reply // the pairs that were timed beside the flows
	start, took time.Duration
}

// flowStep measures a step of a pass that is not one of pairs, and records it.
func (lo *loader) flowStep(pass plan.Pass, step int) {
	sweeps := lo.plan.Sweeps[pass.Sweep:][:1+lo.plan.Sweeps[pass.Sweep].Followers]
	lo.progress.stepped += int64(len(sweeps))
	for _, s := range sweeps {
		lo.roster.lanes[s.Lane].position++
	}
	for try := 1; lo.clock.going(); try++ {
		flows, probes := lo.splitProbes(pass.Flows(step, lo.roster.fitIn))
		if !sweeps[len(sweeps)-1].Bundled {
			lo.stepper.step(pass, probes) // latency without a load
		}
		if len(flows) == 0 {
			return
		}
		ran := lo.runLoad(pass, flows, probes)
		if !ran.interrupted && (!ran.missed || try == loadTries) {
			lo.recordLoad(pass, ran)
			return
		}
		if try == loadTries {
			lo.incidents.leaveUnfinished("a step of " + sweeps[0].Setting() + " was broken off again and again")
			return
		}
		lo.rejoiner.linger()
	}
}

// splitProbes takes the pairs that time their latency out of a step's flows.
func (lo *loader) splitProbes(all []plan.Flow) (flows []plan.Flow, probes []plan.Pair) {
	for _, f := range all {
		switch {
		case lo.plan.Sweeps[f.Sweep].Bundled:
			flows = append(flows, f)
		case f.From < f.To:
			probes = append(probes, plan.Pair{A: f.From, B: f.To})
		}
	}
	return flows, probes
}

func (lo *loader) runLoad(pass plan.Pass, flows []plan.Flow, probes []plan.Pair) load {
	sweep, probe := &lo.plan.Sweeps[flows[0].Sweep], &lo.plan.Sweeps[pass.Sweep]
	ran := load{start: lo.clock.elapsed()}
	// Between two stages lie the slowest rank's window, or the probes with their time-outs.
	lease := sweep.Cap + 8*sweep.Window + 6*lo.profile.Timeout + 2*silence(lo.profile)
	ran.stagedStep = lo.meetings.connectFlows(sweep.Test, flows, lease, sweep.Pattern == results.Incast)
	ran.run(protocol.Start, sweep.WarmupTime())
	if len(probes) > 0 && !ran.interrupted {
		// A probe that fails here has been measured alone as well, where a failure counts.
		m := protocol.Meet{Lane: probe.Lane, Test: probe.Test, Sweep: -1, Label: lo.meetings.sweepLabel()}
		for _, f := range lo.meetings.attempt(m, probes, func(r reply) { ran.probes = append(ran.probes, r) }) {
			lo.incidents.disturbed = true
			if f.Stuck {
				lo.roster.giveUpOn(f.from, f.Detail)
			}
		}
	}
	ran.run(protocol.Measure, sweep.Window)
	ran.run(protocol.Finish, 2*(sweep.Cap+lo.profile.Timeout))
	ran.close()
	ran.took = lo.clock.elapsed() - ran.start
	return ran
}

// recordLoad stores a step in each of the sweeps that ran together.
func (lo *loader) recordLoad(pass plan.Pass, ran load) {
	cells := map[int][]reply{}
	alone := lo.tryAlone(ran.flows)
	loaded := false
	for _, f := range ran.flows {
		if r, known := lo.outcomeOf(f, ran, alone[f]); known {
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
				lo.store.writer.Rise(pass.Sweep, results.Rise{Step: int(lo.progress.sweeps[pass.Sweep].steps), Rank: int(rank),
					Counter: name, Count: ran.rises[rank][name]})
			}
		}
	}
	for _, sweep := range slices.Sorted(maps.Keys(cells)) {
		pass.Sweep = sweep
		lo.recordCells(pass, cells[sweep], ran)
	}
	lo.rests.pause(ran.took)
}

func (lo *loader) recordCells(pass plan.Pass, cells []reply, ran load) {
	var times results.Summary
	l := lo.roster.laneOf(pass.Sweep)
	for _, r := range cells {
		cell := r.Cell(r.to, int32(pass.Number), lo.progress.sweeps[pass.Sweep].steps)
		times.Add(cell)
		lo.store.launcherCell(pass.Sweep, r.from, cell)
		lo.tracer.wantPath(pass.Sweep, r, false)
		lo.prober.wantProbe(pass.Sweep, r)
		if r.Status == results.OK && lo.roster.crosses(l, pass.Sweep, r.from, r.to) {
			l.worked(r.from)
			l.worked(r.to)
		}
	}
	if len(cells) > 0 {
		lo.progress.recordStep(pass, times, ran.start, ran.took)
	}
}

// outcomeOf returns a flow's cell, given how it fared alone if it was tried so. Known is false if it has none.
func (lo *loader) outcomeOf(f *stagedFlow, ran load, alone *reply) (r reply, known bool) {
	r = reply{from: f.From, to: f.To}
	failure, _ := f.failure()
	switch {
	case ran.damage[f.To] != "":
		r.Measured = protocol.Measured{Status: results.Failed, Cause: results.Corrupt}
		lo.incidents.explain("data for %s, from %s or another sender of the step, arrived wrong: %s",
			lo.roster.name(f.To), lo.roster.name(f.From), ran.damage[f.To])
		lo.incidents.noteFailure(results.Corrupt)
	case alone != nil && alone.Status == results.Failed:
		r = *alone
		if r.Cause == results.NoControl {
			lo.incidents.leaveUnfinished("some pairs could not meet on the management network")
		}
	case failure != nil:
		if alone != nil {
			why := fmt.Sprintf("%s to %s works alone, but not under load: %s",
				lo.roster.name(f.From), lo.roster.name(f.To), failure.Detail)
			lo.incidents.explain("%s", why)
			lo.incidents.leaveUnfinished(why)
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
func (lo *loader) tryAlone(flows []*stagedFlow) map[*stagedFlow]*reply {
	outcomes := map[*stagedFlow]*reply{}
	left := slices.DeleteFunc(slices.Clone(flows), func(f *stagedFlow) bool {
		failure, _ := f.failure()
		return failure == nil && !f.receiver.Silent
	})
	for len(left) > 0 && lo.clock.going() {
		first := left[0]
		l := lo.roster.laneOf(first.Sweep)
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
		lo.meetings.meet(lo.loneOrder(first), pairs, func(r reply) {
			if f := bySender[r.from]; f != nil {
				outcomes[f] = &r
			}
			if r.Status == results.Failed {
				failed = append(failed, r)
			}
		})
		lo.roster.judge(l, failed)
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
func (lo *loader) loneOrder(f *stagedFlow) protocol.Meet {
	m := lo.meetings.retestOrder(f.Sweep, f.suspect())
	m.OneWay = false
	m.Patience = cmp.Or(m.Patience, doubtPatience) // it has had its time-out under the load
	m.Test.Streams, m.Test.Messages, m.Test.Warmup, m.Test.Check = 0, 1, 0, false
	return m
}
