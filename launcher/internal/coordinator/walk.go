package coordinator

import (
	"slices"
	"time"

	"linktest/launcher/internal/plan"
	"linktest/launcher/internal/resume"
	"linktest/results"
)

// walker takes the run through the passes of its sweeps.
type walker struct {
	env
	resumed     *resume.Whole // nil in a first sitting
	progress    *progress
	stepper     *stepper
	loader      *loader
	collectives *collectives
	rejoiner    *rejoiner
	reviver     *reviver
	tracer      *tracer
	lookout     *lookout
}

// continues reports whether to run an iteration, which may depend on ranks that are away.
func (wa *walker) continues(iteration int) bool {
	wa.rejoiner.rejoin()
	if !wa.another(iteration) {
		wa.rejoiner.linger()
	}
	return wa.clock.going() && wa.another(iteration)
}

// another reports whether an iteration is due, and has anything to measure.
func (wa *walker) another(iteration int) bool {
	if iteration >= wa.profile.Iterations && time.Since(wa.store.created) >= wa.profile.Runtime {
		return false
	}
	for sweep, s := range wa.plan.Sweeps {
		if !s.Follows && wa.roster.laneOf(sweep).open > 1 && wa.progress.mayStep(sweep) {
			return true
		}
	}
	return false
}

func (wa *walker) iterate(iteration int) {
	for sweep := range wa.plan.Sweeps {
		if iteration == 0 {
			wa.collectives.allToAll(sweep, false)
		}
		for pairing := 0; pairing < wa.plan.Pairings(sweep) && wa.clock.going(); pairing++ {
			wa.walk(wa.plan.Pass(sweep, iteration, pairing))
		}
	}
	for index := range wa.roster.lanes {
		wa.reviver.revive(index)
	}
}

// walk runs the steps of a pass with the ranks that can take part, and traces their flows.
func (wa *walker) walk(pass plan.Pass) {
	switch {
	case wa.resumed.HasPass(pass.Sweep, pass.Number):
		return
	case wa.plan.Sweeps[pass.Sweep].Pattern == results.Pairs:
		wa.walkPairs(pass)
	default:
		wa.loader.walkFlows(pass)
	}
	if wa.tracer.mostTime() > 0 {
		wa.progress.report(Tracing, pass.Sweep)
	}
	wa.tracer.trace(pass.Sweep)
	wa.lookout.lookIfDue()
}

// walkPairs leaves the pairs that are known to be dead until last, where they keep no others waiting.
func (wa *walker) walkPairs(pass plan.Pass) {
	l, bytes := wa.roster.laneOf(pass.Sweep), wa.plan.Sweeps[pass.Sweep].Bytes
	l.walked = append(l.walked, walked{Pass: pass, first: l.position})
	var dead []plan.Pair
	for step := range pass.Steps() {
		if !wa.progress.mayStep(pass.Sweep) {
			return
		}
		l.position++
		l.walked[len(l.walked)-1].steps++
		wa.progress.stepped++
		wa.rejoiner.rejoin()
		pairs := wa.lacking(pass, step)
		wa.stepper.owe(pass, pairs, nil)
		var live []plan.Pair
		for _, p := range l.fitOf(pairs) {
			if l.isDead(p, bytes) {
				dead = append(dead, p)
			} else {
				live = append(live, p)
			}
		}
		wa.stepper.step(pass, live)
		wa.lookout.lookIfDue()
	}
	for _, pairs := range wa.plan.Pack(dead) {
		if wa.progress.mayStep(pass.Sweep) {
			wa.stepper.owe(pass, pairs, nil)
			wa.stepper.step(pass, l.fitOf(pairs))
		}
	}
}

// lacking leaves out the pairs of a step that an earlier sitting has measured.
func (wa *walker) lacking(pass plan.Pass, pairs []plan.Pair) []plan.Pair {
	if wa.resumed == nil {
		return pairs
	}
	return slices.DeleteFunc(pairs, func(p plan.Pair) bool {
		return wa.resumed.HasPair(pass.Sweep, pass.Number, p.A, p.B)
	})
}
