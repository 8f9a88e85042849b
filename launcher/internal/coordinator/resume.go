package coordinator

import (
	"cmp"
	"fmt"
	"slices"

	"linktest/internal/base/exit"
	"linktest/internal/base/hostlist"
	"linktest/internal/base/units"
	"linktest/internal/facts/alike"
	"linktest/launcher/internal/resume"
	"linktest/results"
)

// planResumed gives the sweeps the messages that they had in the earlier sitting, whose budget may have lowered them.
func (pl *planner) planResumed() error {
	earlier, path := pl.earlier.Sweeps, pl.profile.Resume
	if len(earlier) != len(pl.plan.Sweeps) {
		return exit.Usagef("%s has %d sweeps, and these hosts would make %d", path, len(earlier), len(pl.plan.Sweeps))
	}
	for sweep := range earlier {
		was, now := &earlier[sweep], pl.describeSweep(sweep)
		if !alike.Same(was, &now) {
			return exit.Usagef("%s measured %s, and these hosts would measure %s", path,
				alike.TestOf(was).WithNetwork(), alike.TestOf(&now).WithNetwork())
		}
		s := &pl.plan.Sweeps[sweep]
		s.Messages, s.Warmup = min(s.Messages, was.Messages), min(s.Warmup, was.Warmup)
		s.Window = min(s.Window, units.Duration(was.Window))
	}
	// A sampled run that becomes a cover, or the reverse, would lack other pairs.
	pl.profile.Cover = slices.ContainsFunc(earlier, func(s results.Sweep) bool { return s.Cover })
	pl.profile.Quick = false
	return nil
}

// recordToSave returns the run as its file begins: with all that an earlier sitting left, except the cells.
func (c *Coordinator) recordToSave() (*results.Run, error) {
	if c.Earlier == nil {
		return &c.run, nil
	}
	var err error
	if c.resumed, err = resume.Join(c.Earlier, &c.run, absolute(c.Profile.Resume), c.shapes()); err != nil {
		return nil, err
	}
	whole := c.resumed.Run
	c.clock.started = whole.Started // all times in a result count from there
	c.incidents.faults = c.incidents.faults || omitsFault(whole.Job)
	for sweep, s := range whole.Sweeps {
		for _, step := range s.Steps {
			c.progress.sweeps[sweep].add(step, units.Duration(step.Duration))
		}
	}
	if missing := c.resumed.Missing; len(missing) > 0 {
		c.incidents.unfinished = fmt.Sprintf("%s took no part when it was resumed", hostlist.Fold(hostlist.Sorted(missing)))
		c.incidents.note("warning: %s; what it lacks stays untested", c.incidents.unfinished)
	}
	return whole, nil
}

// shapes returns what this sitting plans for each sweep that is not one of pairs.
func (c *Coordinator) shapes() []resume.Shape {
	shapes := make([]resume.Shape, len(c.plan.Sweeps))
	for sweep, s := range c.plan.Sweeps {
		if s.Pattern == results.Pairs {
			continue
		}
		shapes[sweep].Passes, shapes[sweep].Follows = c.Profile.Iterations*c.plan.Pairings(sweep), s.Follows
		if s.Follows {
			continue
		}
		pass := c.plan.Pass(sweep, 0, 0)
		for _, step := range pass.StepNumbers() {
			for _, flow := range pass.Flows(step, c.roster.fitIn) {
				shapes[flow.Sweep].Cells++
			}
		}
	}
	return shapes
}

// copyEarlier saves the cells of an earlier sitting.
func (c *Coordinator) copyEarlier() error {
	if c.resumed == nil {
		return nil
	}
	kept := 0
	err := c.resumed.EachCell(func(sweep, from int, cell results.Cell) {
		c.store.writer.Cell(sweep, from, cell)
		c.incidents.faults = c.incidents.faults || cell.Status == results.Failed
		kept++
		if kept%cellsBetweenSaves == 0 {
			c.store.save()
		}
	})
	c.store.save()
	c.incidents.note("kept %d measurements of %s", kept, c.Profile.Resume)
	return cmp.Or(err, c.store.err)
}

// cellsBetweenSaves bounds the memory that copying takes.
const cellsBetweenSaves = 1 << 18
