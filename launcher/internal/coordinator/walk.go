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
	for sweep, s := range wa.plan.Sweeps {
		l := wa.roster.laneOf(sweep)
		if !s.Follows && l.abandoned == "" && l.open > 1 && !wa.progress.outOfTime(sweep) {
			return iteration < wa.profile.Iterations || time.Since(wa.store.created) < wa.profile.Runtime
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

// walk runs the steps of a pass with the ranks that can take part.
func (wa *walker) walk(pass plan.Pass) {
	if wa.resumed.HasPass(pass.Sweep, pass.Number) {
		return
	}
	if wa.plan.Sweeps[pass.Sweep].Pattern != results.Pairs {
		wa.loader.walkFlows(pass)
		return
	}
	l := wa.roster.laneOf(pass.Sweep)
	l.walked = append(l.walked, walked{Pass: pass, first: l.position})
	defer wa.tracer.trace(pass.Sweep)
	for step := range pass.Steps() {
		if !wa.clock.going() || l.abandoned != "" || wa.progress.outOfTime(pass.Sweep) {
			return
		}
		l.position++
		l.walked[len(l.walked)-1].steps++
		wa.progress.stepped++
		wa.rejoiner.rejoin()
		pairs := wa.lacking(pass, step)
		wa.stepper.owe(pass, pairs, nil)
		if fit := l.fitOf(pairs); len(fit) > 0 {
			wa.stepper.step(pass, fit)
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
