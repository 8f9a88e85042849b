package coordinator

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"
)

// ErrTimeLimit is why a run stops that its job has no more time for.
var ErrTimeLimit = errors.New("stopped before the job's time limit")

const (
	// The clock is read every watchPeriod. If a reading comes leastSuspension late, the process did not run.
	watchPeriod     = time.Second
	leastSuspension = 3 * time.Second
)

// clock says whether the run goes on, and how much time its present phase has.
type clock struct {
	ctx     context.Context // ends when the run is to stop; its deadline is the job's time limit
	stop    context.CancelCauseFunc
	started time.Time

	// The budget ends the sweeps and the retests at these readings of elapsed. Both are 0 without one.
	endOfSweeps, endOfRetests time.Duration

	bound     time.Duration // the reading of awake that ends the retests; 0 until they begin
	suspended atomic.Int64  // nanoseconds
}

func newClock(ctx context.Context, started time.Time) *clock {
	ck := &clock{started: started}
	ck.ctx, ck.stop = context.WithCancelCause(ctx)
	return ck
}

func (ck *clock) going() bool { return ck.ctx.Err() == nil }

func (ck *clock) elapsed() time.Duration { return time.Since(ck.started) }

// awake is elapsed, without the time in which the run was suspended.
func (ck *clock) awake() time.Duration { return ck.elapsed() - time.Duration(ck.suspended.Load()) }

// watchSuspensions counts them, and tells of each when it is over, until the run ends.
func (ck *clock) watchSuspensions(note func(string, ...any)) {
	for ck.going() {
		before := time.Now()
		select {
		case <-time.After(watchPeriod):
		case <-ck.ctx.Done():
		}
		if late := time.Since(before) - watchPeriod; late >= leastSuspension {
			ck.suspended.Add(int64(late))
			note("the run was suspended for about %v, and goes on", late.Round(time.Second))
		}
	}
}

// beginRetests gives them so much time, unless the budget or the job ends them sooner.
func (ck *clock) beginRetests(d time.Duration) { ck.bound = ck.awake() + d }

// left returns the time that the phase has.
func (ck *clock) left() time.Duration {
	left, end := time.Duration(math.MaxInt64), ck.endOfSweeps
	if ck.bound > 0 {
		left, end = ck.bound-ck.awake(), ck.endOfRetests
	}
	if end > 0 {
		left = min(left, end-ck.elapsed())
	}
	if limit, limited := ck.ctx.Deadline(); limited {
		left = min(left, time.Until(limit))
	}
	return max(left, 0)
}

// overBudget is for work that belongs to no phase, such as waiting for a lost rank or probing one that was set aside.
func (ck *clock) overBudget() bool { return ck.endOfRetests > 0 && ck.elapsed() > ck.endOfRetests }

// hasTime reports whether the run goes on, and its phase may begin more work.
func (ck *clock) hasTime() bool { return ck.going() && ck.left() > 0 }

// shareOfTime shortens the time for a round of probes to what the phase can spare.
func (ck *clock) shareOfTime(limit time.Duration) time.Duration {
	const rounds = 6
	return min(limit, ck.left()/rounds)
}

// Signal is the cause of a context that the signal of this name ended.
type Signal string

func (s Signal) Error() string { return "stopped by " + string(s) }

// beingKilled reports whether the run is stopping for a signal that makes srun and mpirun kill their
// ranks. SIGUSR1 kills nobody, and is also how MPICH tells the survivors that a rank has died.
func (ck *clock) beingKilled() bool {
	var signal Signal
	return errors.As(context.Cause(ck.ctx), &signal) && signal != "SIGUSR1"
}
