package coordinator

import (
	"linktest/diagnose"
	"linktest/results"
)

// planner narrows the plan to what was asked for and what there is time for, before the first step.
type planner struct {
	env
	run      *results.Run
	earlier  *results.Run // that is resumed, or nil
	judge    diagnose.Options
	meetings *meetings
	tracer   *tracer
}

// adjust applies --resume, --focus, --cover and --budget.
func (pl *planner) adjust() error {
	p := pl.profile
	pl.clock.endOfSweeps, pl.clock.endOfRetests = pl.plan.EndOfSweeps(), pl.plan.EndOfRetests()
	if pl.earlier != nil {
		if err := pl.planResumed(); err != nil {
			return err
		}
	}
	if p.Focus != nil {
		if err := pl.planFocus(); err != nil {
			return err
		}
	}
	if p.Cover || p.Quick && p.MayCover() {
		pl.planCover()
	}
	if p.Budget > 0 && !p.Quick { // whose cells are as short as a trial's
		pl.fitBudget()
	}
	return nil
}

// describeSweep returns the record of a sweep before its first step.
func (pl *planner) describeSweep(sweep int) results.Sweep {
	s := &pl.plan.Sweeps[sweep]
	l := pl.roster.lanes[s.Lane]
	record := results.Sweep{Mode: l.Name, Rail: l.Rail, Kernel: s.Kernel, MessageBytes: s.Bytes, Messages: s.Messages,
		Warmup: s.Warmup, Batch: s.Batch(), Hosts: s.Hosts, Devices: l.devices, Cover: s.Cover != nil &&
			pl.profile.Focus == nil,
		Pattern: s.Pattern, Beside: s.Beside, Streams: s.Streams, Senders: s.Senders, Window: s.Window.Seconds(),
		Tails: s.Tails}
	pl.recordVerbsChoices(&record)
	return record
}
