package coordinator

import (
	"context"
	"errors"
	"time"
)

// clock says whether the run goes on, and how much time it has.
type clock struct {
	ctx     context.Context // ends when the run is to stop
	stop    context.CancelCauseFunc
	started time.Time
	budget  time.Duration // 0 without one
}

func newClock(ctx context.Context, started time.Time, budget time.Duration) *clock {
	ck := &clock{started: started, budget: budget}
	ck.ctx, ck.stop = context.WithCancelCause(ctx)
	return ck
}

func (ck *clock) going() bool { return ck.ctx.Err() == nil }

func (ck *clock) elapsed() time.Duration { return time.Since(ck.started) }

func (ck *clock) overBudget() bool { return ck.overBudgetIn(0) }

// overBudgetIn leaves a twentieth of the budget for the verdict and the report.
func (ck *clock) overBudgetIn(wait time.Duration) bool {
	return ck.budget > 0 && ck.elapsed()+wait > ck.budget/20*19
}

// shareOfBudget shortens the time for a round of probes to what a budget can spare.
func (ck *clock) shareOfBudget(limit time.Duration) time.Duration {
	const rounds = 50
	if ck.budget > 0 {
		return min(limit, ck.budget/rounds)
	}
	return limit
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
