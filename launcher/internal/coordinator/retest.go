package coordinator

import (
	"slices"
	"time"

	"linktest/diagnose"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/launcher/internal/plan"
	"linktest/results"
	"linktest/sionfile"
)

const (
	// retestRounds lets the diagnosis follow up on what its earlier retests showed.
	retestRounds = 12

	// retestSamples outvote a few that noise spoils, however few messages the sweep has.
	retestSamples = 8

	// Retests aim to add a quarter to a sweep's time, or a few seconds. They leave time for some in later rounds.
	retestShare, leastRetestTime, laterTurns = 4, 3 * time.Second, 30
	// deadPathPatience replaces the time-out where paths are known to fail, since locating a dead cable takes
	// dozens of failed retests. It allows for three resent packets, and does not depend on the partner's process.
	deadPathPatience = 800 * time.Millisecond
)

// retester measures again what the diagnosis wants to know more of.
type retester struct {
	env
	judge    diagnose.Options
	meetings *meetings
	progress *progress
	tracer   *tracer
	prober   *prober
	rests    *rests
}

// retest measures the cells that the diagnosis asks for, with nothing else on their paths.
func (rt *retester) retest(sweep int) {
	s := &rt.plan.Sweeps[sweep]
	l := rt.roster.lanes[s.Lane]
	rt.tracer.trace(sweep)
	judged := s.Pattern == results.Pairs || s.Pattern == results.Ring
	if !judged || rt.profile.Retests == 0 || !rt.plan.Whole(sweep) || l.abandoned != "" {
		return
	}
	deadline := time.Now().Add(max(rt.progress.spent[sweep]/retestShare, leastRetestTime))
	for round := 0; round < retestRounds && rt.clock.going() && !rt.clock.overBudget(); round++ {
		wanted, err := rt.planRetests(sweep)
		if err != nil {
			rt.incidents.note("no retests: %v", err)
		}
		if len(wanted) == 0 {
			return
		}
		turns := inTurns(wanted)
		for done, turn := range turns {
			rt.progress.noteRetesting(Retesting{Sweep: sweep, Round: round + 1, Done: done, Of: len(turns)})
			turn = slices.DeleteFunc(turn, func(r results.Retest) bool {
				return !l.fit(int32(r.From)) || !l.fit(r.Cell.To)
			})
			if len(turn) > 0 && rt.clock.going() && !rt.clock.overBudgetIn(s.Cap) {
				rt.retestTurn(sweep, turn, time.Until(deadline)/time.Duration(len(turns)-done+laterTurns))
			}
		}
		rt.tracer.trace(sweep)
	}
}

// inTurns cuts a plan into the retests that run at the same time.
func inTurns(retests []results.Retest) (turns [][]results.Retest) {
	for _, r := range retests {
		if !r.Together || len(turns) == 0 {
			turns = append(turns, nil)
		}
		turns[len(turns)-1] = append(turns[len(turns)-1], r)
	}
	return turns
}

// retestTurn measures some cells at once, in about so much time. Each repeats the
// path of its label, or takes a new one if it has none.
func (rt *retester) retestTurn(sweep int, turn []results.Retest, share time.Duration) {
	m := rt.meetings.retestOrder(sweep, turn[0].Cell.Label)
	if turn[0].Purpose == results.OneWay {
		m.Test.Kernel, m.Test.Check, m.Test.Tails = results.Unidirectional, false, false
	}
	var pairs []plan.Pair
	planned, slowest := map[int32]results.Retest{}, 0.0
	rt.meetings.labels = map[int32]uint32{}
	for _, r := range turn {
		from := int32(r.From)
		pairs, planned[from], rt.meetings.labels[from] = append(pairs, plan.Pair{A: from, B: r.Cell.To}), r, r.Cell.Label
		if r.First > 0 {
			slowest = max(slowest, r.First)
		} else {
			slowest = max(slowest, rt.progress.slowest[sweep])
		}
	}
	m.Test = withEnoughSamples(m.Test)
	m.Test.Cap = retestCap(m.Test, turn[0].Purpose, slowest, share)
	start, together := time.Now(), false
	rt.meetings.meet(m, pairs, func(r reply) {
		t := planned[r.from]
		t.Together, together = together, true
		rt.storeRetest(sweep, t, r)
	})
	rt.meetings.labels = nil
	rt.rests.pause(time.Since(start))
}

// retestCap returns how long a retest may take, whose messages need about so many seconds each: its
// share of the time, or the sweep's cap if that is less, but always enough for the samples that it is for.
func retestCap(t kernels.Test, purpose results.Purpose, seconds float64, share time.Duration) time.Duration {
	const (
		confirming = 6                      // samples; three such retests confirm a fault
		brief      = 750 * time.Millisecond // up to which all samples are taken in any case
		warmUp     = 4.0 / 3                // a cell spends up to a quarter of its cap on that
		overrun    = 10                     // times the sweep's cap at most, however slow the link
	)
	trips, least := 2.0, confirming
	if t.Kernel.Streams() {
		trips = 1
	}
	if purpose != results.Reference {
		least = 1
	}
	trips *= float64(t.Links())
	sample := time.Duration(warmUp * trips * float64(t.Batch()) * seconds * float64(time.Second))
	needed := max(time.Duration(least)*sample, min(retestSamples*sample, brief))
	return max(min(share, t.Cap), min(needed, overrun*t.Cap), time.Millisecond)
}

func (me *meetings) retestOrder(sweep int, label uint32) protocol.Meet {
	s := &me.plan.Sweeps[sweep]
	m := protocol.Meet{Lane: s.Lane, Test: s.Test, Sweep: -1, OneWay: true, Label: label}
	if s.Bundled {
		// Its cells were timed for a window, not for a count. The slowest hop's samples are to fit in one.
		const fewest = 4
		fitting := s.Window.Seconds() / retestSamples / me.progress.slowest[sweep]
		m.Test.Messages = int(max(min(fitting, float64(s.Messages)), fewest))
		m.Test.Warmup = min(s.Warmup, m.Test.Messages)
	}
	if label == 0 {
		m.Label = me.freshLabel()
	}
	if me.roster.lanes[s.Lane].deadPaths {
		m.Patience = deadPathPatience
	}
	return m
}

func (rt *retester) storeRetest(sweep int, t results.Retest, r reply) {
	t.Cell, t.Out, t.Back = r.Cell(r.to, 0, results.Unknown), r.Carried.Out, r.Carried.Back
	rt.store.retest(sweep, t)
	rt.tracer.wantPath(sweep, r, true)
	rt.prober.wantProbe(sweep, r)
}

// withEnoughSamples adds messages until a test has retestSamples. A sample stays as long as it
// was, or the times of a stream, which ends each sample with an acknowledgement, would not compare.
func withEnoughSamples(t kernels.Test) kernels.Test {
	t.FixedBatch = t.Batch()
	t.Messages = max(t.Messages, retestSamples*t.FixedBatch)
	return t
}

// planRetests reads the cells back from the file, since nothing else holds them.
func (rt *retester) planRetests(sweep int) ([]results.Retest, error) {
	rt.rests.rest(false)
	file, err := sionfile.Open(rt.store.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return diagnose.PlanRetests(file.Run, sweep, rt.profile.Retests, rt.judge)
}
