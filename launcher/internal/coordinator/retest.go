package coordinator

import (
	"time"

	"linktest/diagnose"
	"linktest/internal/protocol"
	"linktest/launcher/internal/plan"
	"linktest/results"
	"linktest/sionfile"
)

// retestRounds lets the diagnosis follow up on what its first retests showed.
const retestRounds = 4

// retest measures the cells that the diagnosis asks for, one at a time.
func (c *Coordinator) retest(sweep int) {
	s := &c.plan.Sweeps[sweep]
	l := c.lanes[s.Lane]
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
			pair := plan.Pair{A: int32(r.From), B: r.Cell.To}
			if !c.going() || c.overBudgetIn(s.Cap) || !l.fit(pair.A) || !l.fit(pair.B) {
				continue
			}
			test := s.Test
			if r.Purpose == results.OneWay {
				test.Kernel, test.Check = results.Unidirectional, false
			}
			start := time.Now()
			c.meet(protocol.Meet{Lane: s.Lane, Test: test, Sweep: -1, OneWay: true}, []plan.Pair{pair}, func(m reply) {
				r.Cell = m.Cell(m.to, 0, results.Unknown)
				c.store.retest(sweep, r)
			})
			c.pause(time.Since(start))
		}
	}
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
