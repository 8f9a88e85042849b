package coordinator

import (
	"time"

	"linktest/diagnose"
	"linktest/internal/protocol"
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

	// deadPathPatience replaces the time-out where paths are known to fail, since locating a dead cable takes
	// dozens of failed retests. It allows for three resent packets, and does not depend on the partner's process.
	deadPathPatience = 800 * time.Millisecond
)

// retest measures the cells that the diagnosis asks for, one at a time.
func (c *Coordinator) retest(sweep int) {
	s := &c.plan.Sweeps[sweep]
	l := c.lanes[s.Lane]
	c.trace(sweep)
	if c.Profile.Retests == 0 || !c.plan.Whole(sweep) || l.abandoned != "" {
		return
	}
	for round := 0; round < retestRounds && c.going() && !c.overBudget(); round++ {
		wanted, err := c.planRetests(sweep)
		if err != nil {
			c.Observer.Note("no retests: %v", err)
		}
		if len(wanted) == 0 {
			return
		}
		for _, r := range wanted {
			if c.going() && !c.overBudgetIn(s.Cap) && l.fit(int32(r.From)) && l.fit(r.Cell.To) {
				c.retestCell(sweep, r)
			}
		}
		c.trace(sweep)
	}
}

// retestCell repeats the path of the planned cell's label, or takes a new one if it has none.
func (c *Coordinator) retestCell(sweep int, planned results.Retest) {
	m := c.retestOrder(sweep, planned.Cell.Label)
	if planned.Purpose == results.OneWay {
		m.Test.Kernel, m.Test.Check = results.Unidirectional, false
	}
	m.Test = withEnoughSamples(m.Test)
	start := time.Now()
	c.meet(m, []plan.Pair{{A: int32(planned.From), B: planned.Cell.To}}, func(r reply) {
		c.storeRetest(sweep, planned, r)
	})
	c.pause(time.Since(start))
}

func (c *Coordinator) retestOrder(sweep int, label uint32) protocol.Meet {
	s := &c.plan.Sweeps[sweep]
	m := protocol.Meet{Lane: s.Lane, Test: s.Test, Sweep: -1, OneWay: true, Label: label}
	if label == 0 {
		m.Label = c.freshLabel()
	}
	if c.lanes[s.Lane].deadPaths {
		m.Patience = deadPathPatience
	}
	return m
}

func (c *Coordinator) storeRetest(sweep int, t results.Retest, r reply) {
	t.Cell, t.Out, t.Back = r.Cell(r.to, 0, results.Unknown), r.Carried.Out, r.Carried.Back
	c.store.retest(sweep, t)
	c.wantPath(sweep, r, true)
	c.wantProbe(sweep, r)
}

// withEnoughSamples adds messages until a test has retestSamples. A sample stays as long as it
// was, or the times of a stream, which ends each sample with an acknowledgement, would not compare.
func withEnoughSamples(t kernels.Test) kernels.Test {
	t.FixedBatch = t.Batch()
	t.Messages = max(t.Messages, retestSamples*t.FixedBatch)
	return t
}

// planRetests reads the cells back from the file, since nothing else holds them.
func (c *Coordinator) planRetests(sweep int) ([]results.Retest, error) {
	c.rest(false)
	file, err := sionfile.Open(c.store.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return diagnose.PlanRetests(file.Run, sweep, c.Profile.Retests, c.Judge)
}
