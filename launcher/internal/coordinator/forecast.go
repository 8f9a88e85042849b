package coordinator

import (
	"cmp"
	"time"

	"linktest/internal/base/units"
	"linktest/launcher/internal/plan"
)

// Until a sweep has a step, it is taken to be as fast as can be, so that a forecast errs on the short side.
const (
	bestLatency  = 1e-6
	bestOverhead = 1e-3
	bestRate     = 400e9 / 8 // where no port states its own
	longestRun   = 1e9       // seconds; more would overflow a time.Duration
)

// TimeLeft estimates how long the sweeps will still take, without the retests. Call it from an Observer.
func (c *Coordinator) TimeLeft() time.Duration {
	seconds := 0.0
	for sweep := range c.plan.Sweeps {
		s := &c.plan.Sweeps[sweep]
		if s.Follows || c.lanes[s.Lane].abandoned != "" {
			continue
		}
		steps, _ := c.plan.Steps(sweep)
		left := max(steps*int64(c.Profile.Iterations)-int64(c.steps[sweep]), 0)
		seconds += float64(left) * c.stepSeconds(sweep)
	}
	left := time.Duration(min(seconds, longestRun) * float64(time.Second))
	left = max(left, c.Profile.Runtime-time.Since(c.store.created))
	if c.Profile.Budget > 0 {
		left = min(left, max(c.Profile.Budget-c.elapsed(), 0))
	}
	return left
}

// stepSeconds is the mean of a sweep's steps so far, or else a guess from its lane.
func (c *Coordinator) stepSeconds(sweep int) float64 {
	if c.steps[sweep] > 0 {
		return c.spent[sweep].Seconds() / float64(c.steps[sweep])
	}
	s := &c.plan.Sweeps[sweep]
	rate := 0.0
	if !c.lanes[s.Lane].OneHost && c.plan.Hosts() > 1 {
		for _, d := range c.lanes[s.Lane].devices {
			rate = max(rate, d.Rate)
		}
	}
	for other := range c.plan.Sweeps {
		o := &c.plan.Sweeps[other]
		if o.Lane == s.Lane && o.Bytes >= units.BulkBytes && o.Bytes >= s.Bytes && c.slowest[other] > 0 {
			rate = float64(o.Bytes) / c.slowest[other]
		}
	}
	message := bestLatency + float64(s.Bytes)/cmp.Or(rate, bestRate)
	return s.StepSeconds(plan.Pace{Message: message, Overhead: bestOverhead})
}

// Retesting is how far the retests of a sweep are. The next round depends on what this one shows.
type Retesting struct {
	Sweep, Round int // Round counts from 1
	Done, Of     int // turns of the round
}

func (c *Coordinator) noteRetesting(r Retesting) {
	if c.Retesting != nil {
		c.Retesting(r)
	}
}
