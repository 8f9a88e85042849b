package coordinator

import (
	"slices"
	"time"

	"linktest/internal/run/protocol"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// loadOverhead is about the seconds that the stages of a load take besides its warm-up and window.
const loadOverhead = 0.05

// fitBudget tries one short step of each sweep, and shrinks the plan to the time that is left.
func (c *Coordinator) fitBudget() {
	paces := make([]plan.Pace, len(c.plan.Sweeps))
	for sweep := range paces {
		paces[sweep] = c.try(sweep)
	}
	if c.Profile.MayCover() && !c.Profile.Quick && !c.plan.Fits(c.Profile.Budget-c.elapsed(), paces) {
		c.planCover()
	}
	c.plan.Fit(max(c.Profile.Budget-c.elapsed(), 0), paces)
	for _, s := range c.plan.Sweeps {
		if s.Pattern == results.Pairs && s.Messages != c.Profile.Messages {
			c.Observer.Note("to fit the budget, cells of %d bytes get %d messages after %d to warm up", s.Bytes, s.Messages, s.Warmup)
		}
	}
}

// try keeps nothing of what it sees: a pair that fails here fails again in the sweep.
func (c *Coordinator) try(sweep int) plan.Pace {
	s := c.plan.Sweeps[sweep]
	l := c.lanes[s.Lane]
	s.Messages, s.Warmup, s.Check = min(s.Messages, 8), min(s.Warmup, 2), false
	s.Cap = min(s.Cap, c.Profile.Budget/time.Duration(50*len(c.plan.Sweeps)))
	pace := plan.Pace{Message: 1e-6, Overhead: 1e-3}
	if s.Bundled {
		pace.Overhead = loadOverhead
		return pace
	}
	for step := range c.plan.Pass(sweep, 0, 0).Steps() {
		pairs := l.fitOf(step)
		var means []float64
		start := time.Now()
		failures := c.attempt(protocol.Meet{Lane: s.Lane, Test: s.Test, Sweep: -1}, pairs, func(r reply) { means = append(means, r.Mean) })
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

// outOfTime reports whether a further step would overrun a sweep's share of the budget. The first always runs.
func (c *Coordinator) outOfTime(sweep int) bool {
	slice, steps := c.plan.Sweeps[sweep].Slice, time.Duration(c.steps[sweep])
	return slice > 0 && steps > 0 && (c.spent[sweep]+c.spent[sweep]/steps > slice || c.overBudget())
}

func (c *Coordinator) overBudget() bool { return c.overBudgetIn(0) }

// overBudgetIn leaves a twentieth of the budget for the verdict and the report.
func (c *Coordinator) overBudgetIn(wait time.Duration) bool {
	return c.Profile.Budget > 0 && c.elapsed()+wait > c.Profile.Budget/20*19
}
