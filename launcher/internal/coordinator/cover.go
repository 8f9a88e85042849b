package coordinator

import (
	"linktest/diagnose"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// planCover gives each sweep the steps that cross every cable of its lane, where the cables can be known.
func (c *Coordinator) planCover() {
	for lane := range c.lanes {
		var sweeps []int
		for sweep, s := range c.plan.Sweeps {
			if s.Lane == lane && s.Pattern == results.Pairs && s.Streams < 2 {
				sweeps = append(sweeps, sweep)
			}
		}
		if len(sweeps) == 0 || !c.going() {
			continue
		}
		steps := c.coverSteps(sweeps)
		if steps == nil {
			if c.Profile.Cover {
				c.Observer.Note("warning: no cable of %s is known from --routes or traces, so --cover has no effect",
					c.lanes[lane].Name)
			}
			continue
		}
		for _, sweep := range sweeps {
			c.plan.Sweeps[sweep].Cover = steps
		}
		c.plan.Settings.Rounds = max(c.plan.Settings.Rounds, len(steps))
		c.Observer.Note("%d steps cover the known cables of %s", len(steps), c.lanes[lane].Name)
	}
}

// coverSteps plans for the sweeps of one lane, whose flows all take the same paths.
func (c *Coordinator) coverSteps(sweeps []int) [][]plan.Pair {
	first := sweeps[0]
	l := c.lanes[c.plan.Sweeps[first].Lane]
	run := c.run
	run.Sweeps = []results.Sweep{c.describeSweep(first)}
	if c.Judge.Routes == nil && !run.Sweeps[0].Adaptive && (l.Name == "tcp" || l.Name == "ibverbs") {
		run.Sweeps[0].Paths = c.explore(sweeps)
	}
	allowed := func(a, b int) bool {
		return l.fit(int32(a)) && l.fit(int32(b)) && c.plan.Wanted(first, plan.Pair{A: int32(a), B: int32(b)})
	}
	chosen, err := diagnose.PlanCover(&run, 0, allowed, c.Judge)
	if err != nil {
		c.Observer.Note("no cover: %v", err)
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
func (c *Coordinator) explore(sweeps []int) []results.Path {
	// If no pair of so many steps crosses a router, the hosts are in one subnet.
	const flatAfter = 3
	s := &c.plan.Sweeps[sweeps[0]]
	l := c.lanes[s.Lane]
	test := kernels.Test{Kernel: results.Semidirectional, Messages: 1, Buffers: s.Buffers, Cap: s.Cap}
	m := protocol.Meet{Lane: s.Lane, Test: test, Sweep: -1, OneWay: true, Label: c.sweepLabel(),
		Patience: deadPathPatience}
	want := func(r reply) {
		for _, sweep := range sweeps {
			c.wantPath(sweep, r, false)
		}
	}
	steps := 0
	for step := range c.plan.Exploration(sweeps[0]).Steps() {
		flat := steps >= flatAfter && c.tracing.sweeps[sweeps[0]] == nil
		if steps == tracedSteps || flat || !c.going() || c.overBudget() {
			break
		}
		steps++
		pairs := l.fitOf(step)
		for _, failed := range c.attempt(m, pairs, want) {
			want(failed)
		}
	}
	if traced := c.tracing.sweeps[sweeps[0]]; traced != nil {
		return c.findPaths(traced.waiting)
	}
	return nil
}
