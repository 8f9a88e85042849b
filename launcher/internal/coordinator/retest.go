package coordinator

import (
	"cmp"
	"slices"
	"time"

	"linktest/diagnose"
	"linktest/internal/run/protocol"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

const (
	// retestRounds lets the diagnosis follow up on what its earlier retests showed.
	retestRounds = 12

	// The first round, which repeats the slowest cells, has one part in so many of a round's time.
	// The rounds that confirm a suspect come before the rest of it.
	firstRoundParts = 4
)

// retester measures again what the diagnosis wants to know more of, with nothing else on its paths.
type retester struct {
	env
	judge    diagnose.Options
	meetings *meetings
	progress *progress
	tracer   *tracer
	prober   *prober
	rests    *rests
	lookout  *lookout

	cutShort bool // the time did not suffice
}

// inquiry is the retests of one sweep.
type inquiry struct {
	sweep     int
	rounds    int                // that were made in full, or were the first
	longest   time.Duration      // of its turns
	postponed [][]results.Retest // turns of the first round that repeat slowest cells
}

// retest gives the sweeps a round each in turn, until nothing is left to ask or the time is up.
// Small messages come first, since their retests cost least.
func (rt *retester) retest() {
	var all []*inquiry
	for sweep, s := range rt.plan.Sweeps {
		rt.explore(sweep)
		judged := s.Pattern == results.Pairs || s.Pattern == results.Ring
		if judged && rt.profile.Retests > 0 && rt.plan.Whole(sweep) && rt.roster.laneOf(sweep).abandoned == "" {
			all = append(all, &inquiry{sweep: sweep})
		}
	}
	slices.SortStableFunc(all, func(a, b *inquiry) int {
		return cmp.Compare(rt.plan.Sweeps[a.sweep].Bytes, rt.plan.Sweeps[b.sweep].Bytes)
	})
	for open := slices.Clone(all); len(open) > 0; {
		q, share := open[0], rt.clock.left()/time.Duration(len(open))
		open = open[1:]
		if rt.round(q, share) {
			open = append(open, q)
		}
	}
	for _, q := range all {
		rt.runTurns(q, q.postponed, rt.clock.left())
		rt.explore(q.sweep)
	}
	if rt.cutShort && rt.clock.going() {
		rt.incidents.note("the retests have used up their time (see --retest-time); what they did not settle stays open")
	}
}

// explore traces a sweep's new flows, and probes those that failed.
func (rt *retester) explore(sweep int) {
	if rt.tracer.mostTime() > 0 {
		rt.progress.report(Tracing, sweep)
	}
	rt.tracer.trace(sweep)
	rt.prober.probeFailures(sweep)
}

// round runs what the diagnosis asks for, for about so long. It reports whether to ask again.
func (rt *retester) round(q *inquiry, share time.Duration) (again bool) {
	if !rt.clock.hasTime() {
		rt.cutShort = true
		return false
	}
	var wanted []results.Retest
	err := rt.rests.readBack(func(run *results.Run) (err error) {
		wanted, err = diagnose.PlanRetests(run, q.sweep, rt.profile.Retests, rt.judge)
		return err
	})
	if err != nil {
		rt.incidents.note("no retests: %v", err)
	}
	turns, first := inTurns(wanted), q.rounds == 0
	if first {
		share /= firstRoundParts
	}
	left := rt.runTurns(q, turns, share)
	rt.tracer.trace(q.sweep)
	rt.lookout.lookIfDue()
	for _, turn := range left {
		if slices.ContainsFunc(turn, func(r results.Retest) bool { return r.Purpose == results.Slowest }) {
			q.postponed = append(q.postponed, turn)
		}
	}
	if first || len(left) == 0 {
		q.rounds++
	}
	return len(left) < len(turns) && q.rounds < retestRounds
}

// runTurns runs one turn, and more until a share of time is spent. It returns the others.
// None begins that is likely to end after the retests' bound.
func (rt *retester) runTurns(q *inquiry, turns [][]results.Retest, share time.Duration) [][]results.Retest {
	l, began := rt.roster.laneOf(q.sweep), rt.clock.awake()
	for i, turn := range turns {
		if i > 0 && rt.clock.awake()-began > share {
			return turns[i:]
		}
		if !rt.clock.going() || rt.clock.left() <= q.longest {
			rt.cutShort = true
			return turns[i:]
		}
		rt.progress.report(Retesting, q.sweep)
		turn = slices.DeleteFunc(turn, func(r results.Retest) bool { return !l.fit(int32(r.From)) || !l.fit(r.Cell.To) })
		if len(turn) > 0 {
			q.longest = max(q.longest, rt.runTurn(q.sweep, turn))
		}
	}
	return nil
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

// runTurn measures some cells at once, and returns how long that took.
// Each repeats the path of its label, or takes a new one if it has none.
func (rt *retester) runTurn(sweep int, turn []results.Retest) time.Duration {
	var pairs []plan.Pair
	planned := map[int32]results.Retest{}
	rt.meetings.labels = map[int32]uint32{}
	for _, r := range turn {
		from := int32(r.From)
		pairs = append(pairs, plan.Pair{A: from, B: r.Cell.To})
		planned[from], rt.meetings.labels[from] = r, r.Cell.Label
	}
	start, together := rt.clock.awake(), false
	rt.meetings.meet(rt.order(sweep, turn...), pairs, func(r reply) {
		t := planned[r.from]
		t.Together, together = together, true
		rt.storeRetest(sweep, t, r)
	})
	rt.meetings.labels = nil
	took := rt.clock.awake() - start
	rt.rests.pause(took)
	return took
}

// order is for retests that run at the same time. It is as long as the most demanding of them needs.
func (rt *retester) order(sweep int, turn ...results.Retest) protocol.Meet {
	m, p := rt.meetings.retestOrder(sweep, 0), rt.progress.sweeps[sweep]
	if turn[0].Purpose == results.OneWay {
		m.Test.Kernel, m.Test.Check, m.Test.Tails = results.Unidirectional, false, false
	}
	// Streams verify data in a second, untimed exchange, which says nothing of a pair's speed.
	neverPassed := func(r results.Retest) bool { return !(r.First > 0) }
	if m.Test.Streams > 1 && !slices.ContainsFunc(turn, neverPassed) {
		m.Test.Check = false
	}
	m.Test = inShortSamples(m.Test, p.usual)
	var longest time.Duration
	for _, r := range turn {
		longest = max(longest, retestCap(m.Test, r, p))
	}
	m.Test.Cap = longest
	return m
}

func (rt *retester) storeRetest(sweep int, t results.Retest, r reply) {
	t.Cell, t.Out, t.Back = r.Cell(r.to, 0, results.Unknown), r.Carried.Out, r.Carried.Back
	rt.store.retest(sweep, t)
	rt.tracer.wantPath(sweep, r, true)
	rt.prober.wantProbe(sweep, r)
}
