package coordinator

import (
	"slices"
	"time"

	"linktest/internal/base/units"
	"linktest/internal/run/protocol"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// loadOverhead is about the seconds that the stages of a load take besides its warm-up and window.
const loadOverhead = 0.05

// fitBudget tries one short step of each sweep, and shrinks the plan to the time that is left.
func (pl *planner) fitBudget() {
	paces := make([]plan.Pace, len(pl.plan.Sweeps))
	for sweep := range paces {
		paces[sweep] = pl.try(sweep)
	}
	if pl.profile.MayCover() && !pl.profile.Quick && !pl.plan.Fits(pl.clock.left(), paces) {
		pl.planCover()
	}
	pl.plan.Fit(pl.clock.left(), paces)
	for _, s := range pl.plan.Sweeps {
		if s.Pattern == results.Pairs && s.Messages != pl.profile.Messages {
			pl.incidents.note("to fit the budget, cells of %d bytes get %s after %d to warm up",
				s.Bytes, units.Count(s.Messages, "message"), s.Warmup)
		}
	}
}

// try keeps nothing of what it sees: a pair that fails here fails again in the sweep.
func (pl *planner) try(sweep int) plan.Pace {
	s := pl.plan.Sweeps[sweep]
	l := pl.roster.lanes[s.Lane]
	s.Messages, s.Warmup, s.Check = min(s.Messages, 8), min(s.Warmup, 2), false
	s.Cap = min(s.Cap, pl.profile.Budget/time.Duration(50*len(pl.plan.Sweeps)))
	pace := plan.Pace{Message: 1e-6, Overhead: 1e-3}
	if s.Bundled {
		pace.Overhead = loadOverhead
		return pace
	}
	for step := range pl.plan.Pass(sweep, 0, 0).Steps() {
		pairs := l.fitOf(step)
		var means []float64
		start := time.Now()
		m := protocol.Meet{Lane: s.Lane, Test: s.Test, Sweep: -1, Patience: deadPathPatience}
		failures := pl.meetings.attempt(m, pairs, func(r reply) { means = append(means, r.Mean) })
		if len(means) == 0 {
			break
		}
		slices.Sort(means)
		pace.Message = means[len(means)/2]
		if slowest := s.StepSeconds(plan.Pace{Message: means[len(means)-1]}); len(failures) == 0 {
			pace.Overhead = max(time.Since(start).Seconds()-slowest, pace.Overhead)
		}
		break
	}
	return pace
}
