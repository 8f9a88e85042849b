package coordinator

import (
	"cmp"
	"time"

	"linktest/internal/base/units"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// Until a sweep has a step, it is taken to be as fast as can be, so that a forecast errs on the short side.
const (
	bestLatency  = 1e-6
	bestOverhead = 1e-3
	bestRate     = 400e9 / 8 // where no port states its own
	longestRun   = 1e9       // seconds; more would overflow a time.Duration
)

// progress follows how far each sweep is, and what its steps cost.
type progress struct {
	env
	observer  Observer
	retesting func(Retesting) // may be nil

	steps            []int32         // by sweep
	spent            []time.Duration // by sweep
	slowest          []float64       // by sweep: the seconds for a message in its slowest cell
	planned, stepped int64
}

func newProgress(e env, observer Observer, retesting func(Retesting)) *progress {
	sweeps := len(e.plan.Sweeps)
	return &progress{env: e, observer: observer, retesting: retesting,
		steps: make([]int32, sweeps), spent: make([]time.Duration, sweeps), slowest: make([]float64, sweeps)}
}

// timeLeft estimates how long the sweeps will still take.
func (pg *progress) timeLeft() time.Duration {
	seconds := 0.0
	for sweep := range pg.plan.Sweeps {
		s := &pg.plan.Sweeps[sweep]
		if s.Follows || pg.roster.lanes[s.Lane].abandoned != "" {
			continue
		}
		steps, _ := pg.plan.Steps(sweep)
		left := max(steps*int64(pg.profile.Iterations)-int64(pg.steps[sweep]), 0)
		seconds += float64(left) * pg.stepSeconds(sweep)
	}
	left := time.Duration(min(seconds, longestRun) * float64(time.Second))
	left = max(left, pg.profile.Runtime-time.Since(pg.store.created))
	if pg.profile.Budget > 0 {
		left = min(left, max(pg.profile.Budget-pg.clock.elapsed(), 0))
	}
	return left
}

// stepSeconds is the mean of a sweep's steps so far, or else a guess from its lane.
func (pg *progress) stepSeconds(sweep int) float64 {
	if pg.steps[sweep] > 0 {
		return pg.spent[sweep].Seconds() / float64(pg.steps[sweep])
	}
	s := &pg.plan.Sweeps[sweep]
	rate := 0.0
	if !pg.roster.lanes[s.Lane].OneHost && pg.plan.Hosts() > 1 {
		for _, d := range pg.roster.lanes[s.Lane].devices {
			rate = max(rate, d.Rate)
		}
	}
	for other := range pg.plan.Sweeps {
		o := &pg.plan.Sweeps[other]
		if o.Lane == s.Lane && o.Bytes >= units.BulkBytes && o.Bytes >= s.Bytes && pg.slowest[other] > 0 {
			rate = float64(o.Bytes) / pg.slowest[other]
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

func (pg *progress) noteRetesting(r Retesting) {
	if pg.retesting != nil {
		pg.retesting(r)
	}
}

func (pg *progress) recordStep(pass plan.Pass, times results.Summary, start, took time.Duration) {
	step := results.Step{Pass: pass.Number, Pairing: pass.Pairing, Start: start.Seconds(), Duration: took.Seconds(),
		Measured: int(times.Measured), Failed: int(times.Failed)}
	step.Min, step.Avg, step.Max = times.Times()
	pg.store.writer.Step(pass.Sweep, step)
	pg.steps[pass.Sweep]++
	pg.spent[pass.Sweep] += took
	if times.Measured > 0 {
		pg.slowest[pass.Sweep] = max(pg.slowest[pass.Sweep], step.Max)
	}
	pg.observer.Step(pass.Sweep, step, pg.done())
}

// done estimates the share of the run that is over.
func (pg *progress) done() float64 {
	share := float64(pg.stepped) / float64(max(pg.planned, 1))
	if runtime := pg.profile.Runtime; runtime > 0 {
		share = min(share, time.Since(pg.store.created).Seconds()/runtime.Seconds())
	}
	if budget := pg.profile.Budget; budget > 0 {
		share = max(share, pg.clock.elapsed().Seconds()/budget.Seconds())
	}
	return min(share, 1)
}

// outOfTime reports whether a further step would overrun a sweep's share of the budget. The first always runs.
func (pg *progress) outOfTime(sweep int) bool {
	slice, steps := pg.plan.Sweeps[sweep].Slice, time.Duration(pg.steps[sweep])
	return slice > 0 && steps > 0 && (pg.spent[sweep]+pg.spent[sweep]/steps > slice || pg.clock.overBudget())
}
