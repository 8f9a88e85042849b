package coordinator

import (
	"linktest/diagnose"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// planCover gives each sweep the steps that cross every cable of its lane, where the cables can be known.
func (pl *planner) planCover() {
	for lane := range pl.roster.lanes {
		var sweeps []int
		for sweep, s := range pl.plan.Sweeps {
			if s.Lane == lane && s.Pattern == results.Pairs && s.Streams < 2 {
				sweeps = append(sweeps, sweep)
			}
		}
		if len(sweeps) == 0 || !pl.clock.going() {
			continue
		}
		steps := pl.coverSteps(sweeps)
		if steps == nil {
			if pl.profile.Cover {
				pl.incidents.note("warning: no cable of %s is known from --routes or traces, so --cover has no effect",
					pl.roster.lanes[lane].Name)
			}
			continue
		}
		for _, sweep := range sweeps {
			pl.plan.Sweeps[sweep].Cover = steps
		}
		pl.plan.Settings.Rounds = max(pl.plan.Settings.Rounds, len(steps))
		pl.incidents.note("%d steps cover the known cables of %s", len(steps), pl.roster.lanes[lane].Name)
	}
}

// coverSteps plans for the sweeps of one lane, whose flows all take the same paths.
func (pl *planner) coverSteps(sweeps []int) [][]plan.Pair {
	first := sweeps[0]
	l := pl.roster.laneOf(first)
	run := *pl.run
	run.Sweeps = []results.Sweep{pl.describeSweep(first)}
	if pl.judge.Routes == nil && !run.Sweeps[0].Adaptive && (l.Name == "tcp" || l.Name == "ibverbs") {
		run.Sweeps[0].Paths = pl.explore(sweeps)
	}
	allowed := func(a, b int) bool {
		return l.fit(int32(a)) && l.fit(int32(b)) && pl.plan.Wanted(first, plan.Pair{A: int32(a), B: int32(b)})
	}
	chosen, err := diagnose.PlanCover(&run, 0, allowed, pl.judge)
	if err != nil {
		pl.incidents.note("no cover: %v", err)
	}
	var steps [][]plan.Pair
	for _, step := range chosen {
		pairs := make([]plan.Pair, len(step))
		for i, ranks := range step {
			pairs[i] = plan.Pair{A: int32(ranks[0]), B: int32(ranks[1])}
		}
		steps = append(steps, pairs)
	}
	return steps
}

// explore connects the pairs of some random steps, and returns their paths. The sweeps will store those.
// It keeps nothing else of what it sees: a path that fails here is among those that the cover takes.
func (pl *planner) explore(sweeps []int) []results.Path {
	// If no pair of so many steps crosses a router, the hosts are in one subnet.
	const flatAfter = 3
	s := &pl.plan.Sweeps[sweeps[0]]
	l := pl.roster.lanes[s.Lane]
	test := kernels.Test{Kernel: results.Semidirectional, Messages: 1, Buffers: s.Buffers, Cap: s.Cap}
	m := protocol.Meet{Lane: s.Lane, Test: test, Sweep: -1, OneWay: true, Label: pl.meetings.sweepLabel(),
		Patience: deadPathPatience}
	want := func(r reply) {
		for _, sweep := range sweeps {
			pl.tracer.wantPath(sweep, r, false)
		}
	}
	steps := 0
	for step := range pl.plan.Exploration(sweeps[0]).Steps() {
		flat := steps >= flatAfter && pl.tracer.sweeps[sweeps[0]] == nil
		if steps == tracedSteps || flat || !pl.clock.hasTime() {
			break
		}
		steps++
		pairs := l.fitOf(step)
		for _, failed := range pl.meetings.attempt(m, pairs, want) {
			want(failed)
		}
	}
	if traced := pl.tracer.sweeps[sweeps[0]]; traced != nil {
		return pl.tracer.findPaths(traced.waiting)
	}
	return nil
}
