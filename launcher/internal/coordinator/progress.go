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
)

// sweepShare of a run's progress is that of its sweeps, if it has retests.
const sweepShare = 0.9

// Phase is what a run is doing.
type Phase int

// The phases.
const (
	Measuring Phase = iota
	Tracing
	Retesting
)

// Status is where a run stands.
type Status struct {
	Phase Phase
	Sweep int
	Done  float64 // the share of the run

	Sweeps  time.Duration // that they are expected to take yet
	Retests time.Duration // that they and the traces may take at most

	// Deadline is when the job's time limit stops the sweeps; zero without one.
	Deadline time.Time
}

// pace is what the steps of a sweep have cost and shown.
type pace struct {
	steps int32

	// These leave out the steps with a failure, which wait for a time-out that later ones will not.
	soundSteps int
	spent      time.Duration

	// Seconds for a message; 0 until a cell has been measured.
	usual   float64 // in the step with the lowest average
	slowest float64 // in the slowest cell
}

func (p *pace) add(step results.Step, took time.Duration) {
	p.steps++
	if step.Failed == 0 {
		p.soundSteps++
		p.spent += took
	}
	if step.Measured > 0 {
		p.usual = min(cmp.Or(p.usual, step.Avg), step.Avg)
		p.slowest = max(p.slowest, step.Max)
	}
}

func (p *pace) meanStep() time.Duration { return p.spent / time.Duration(max(p.soundSteps, 1)) }

// progress follows how far each sweep is, and foresees the rest.
type progress struct {
	env
	observer Observer
	tracer   *tracer
	deadline time.Time // as in Status

	sweeps           []pace
	planned, stepped int64         // steps
	suspended        time.Duration // until the last step
	retestBound      time.Duration // 0 until the retests begin
}

func newProgress(e env, observer Observer, tr *tracer) *progress {
	pg := &progress{env: e, observer: observer, tracer: tr, sweeps: make([]pace, len(e.plan.Sweeps))}
	if limit, limited := e.clock.ctx.Deadline(); limited {
		pg.deadline = limit.Add(-e.plan.RetestsBeforeLimit(time.Until(limit)))
	}
	return pg
}

func (pg *progress) recordStep(pass plan.Pass, times results.Summary, start, took time.Duration) {
	step := results.Step{Pass: pass.Number, Pairing: pass.Pairing, Start: start.Seconds(), Duration: took.Seconds(),
		Measured: int(times.Measured), Failed: int(times.Failed)}
	step.Min, step.Avg, step.Max = times.Times()
	pg.store.writer.Step(pass.Sweep, step)
	suspended := time.Duration(pg.clock.suspended.Load())
	pg.sweeps[pass.Sweep].add(step, max(took-(suspended-pg.suspended), 0))
	pg.suspended = suspended
	pg.observer.Step(pass.Sweep, step)
	pg.report(Measuring, pass.Sweep)
}

// beginRetests starts the time that retests and traces have.
func (pg *progress) beginRetests() {
	pg.clock.beginRetests(pg.mostRetestTime())
	pg.retestBound = max(pg.clock.left(), 1)
}

func (pg *progress) mostRetestTime() time.Duration {
	seconds := 0.0
	for sweep := range pg.sweeps {
		steps, _ := pg.plan.Steps(sweep)
		seconds += float64(steps) * pg.stepSeconds(sweep)
	}
	return pg.plan.RetestBound(units.Duration(seconds))
}

func (pg *progress) report(phase Phase, sweep int) {
	s := Status{Phase: phase, Sweep: sweep, Deadline: pg.deadline}
	if pg.retestBound > 0 {
		s.Retests = pg.clock.left()
		s.Done = 1 - (1-sweepShare)*s.Retests.Seconds()/pg.retestBound.Seconds()
		pg.observer.Progress(s)
		return
	}
	s.Sweeps, s.Done, s.Retests = pg.sweepsLeft(), pg.sweepsDone(), pg.tracer.mostTime()
	if pg.profile.Retests > 0 {
		s.Done *= sweepShare
		s.Retests += pg.mostRetestTime()
	}
	if budget := pg.profile.Budget; budget > 0 {
		s.Retests = min(s.Retests, max(budget-pg.clock.elapsed()-s.Sweeps, 0))
	}
	pg.observer.Progress(s)
}

// sweepsLeft estimates how long the sweeps will still take.
func (pg *progress) sweepsLeft() time.Duration {
	seconds := 0.0
	for sweep, s := range pg.plan.Sweeps {
		if s.Follows || pg.roster.laneOf(sweep).abandoned != "" {
			continue
		}
		steps, _ := pg.plan.Steps(sweep)
		left := max(steps*int64(pg.profile.Iterations)-int64(pg.sweeps[sweep].steps), 0)
		seconds += float64(left) * pg.stepSeconds(sweep)
	}
	left := max(units.Duration(seconds), pg.profile.Runtime-time.Since(pg.store.created))
	if pg.profile.Budget > 0 {
		left = min(left, pg.clock.left())
	}
	return left
}

// stepSeconds is the mean of a sweep's steps so far, or else that of its trial, or a guess from its lane.
func (pg *progress) stepSeconds(sweep int) float64 {
	if p := &pg.sweeps[sweep]; p.soundSteps > 0 {
		return p.meanStep().Seconds()
	}
	s, l := &pg.plan.Sweeps[sweep], pg.roster.laneOf(sweep)
	if s.Tried.Message > 0 {
		return s.StepSeconds(s.Tried)
	}
	rate := 0.0
	if !l.OneHost && pg.plan.Hosts() > 1 {
		for _, d := range l.devices {
			rate = max(rate, d.Rate)
		}
	}
	for other, o := range pg.plan.Sweeps {
		slowest := pg.sweeps[other].slowest
		if o.Lane == s.Lane && o.Bytes >= max(units.BulkBytes, s.Bytes) && slowest > 0 {
			rate = float64(o.Bytes) / slowest
		}
	}
	message := bestLatency + float64(s.Bytes)/cmp.Or(rate, bestRate)
	return s.StepSeconds(plan.Pace{Message: message, Overhead: bestOverhead})
}

// sweepsDone estimates the share of the sweeps that is over.
func (pg *progress) sweepsDone() float64 {
	share := float64(pg.stepped) / float64(max(pg.planned, 1))
	if runtime := pg.profile.Runtime; runtime > 0 {
		share = min(share, time.Since(pg.store.created).Seconds()/runtime.Seconds())
	}
	if pg.profile.Budget > 0 {
		spent := pg.clock.elapsed().Seconds()
		share = max(share, spent/(spent+pg.clock.left().Seconds()))
	}
	return min(share, 1)
}

// mayStep reports whether a sweep has the time for a further step, which it wants to make.
// A budget always allows the first. A run that its job's time limit cuts short is unfinished.
func (pg *progress) mayStep(sweep int) bool {
	p, slice := &pg.sweeps[sweep], pg.plan.Sweeps[sweep].Slice
	overSlice := slice > 0 && p.spent+p.meanStep() > slice
	overBudget := pg.profile.Budget > 0 && p.meanStep() >= pg.clock.left()
	if p.steps > 0 && (overSlice || overBudget) {
		return false
	}
	if !pg.deadline.IsZero() && time.Now().After(pg.deadline) {
		pg.incidents.leaveUnfinished(ErrTimeLimit.Error())
		return false
	}
	return pg.clock.going() && pg.roster.laneOf(sweep).abandoned == ""
}
