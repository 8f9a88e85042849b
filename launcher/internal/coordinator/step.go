package coordinator

import (
	"linktest/internal/run/protocol"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// stepper measures and records a step of pairs, and keeps the pairs that wait for a lost rank.
type stepper struct {
	env
	absences *absences
	meetings *meetings
	progress *progress
	tracer   *tracer
	prober   *prober
	rests    *rests

	debts []debt
}

// step measures the pairs as a step of a pass, and records it.
func (st *stepper) step(pass plan.Pass, pairs []plan.Pair) {
	if len(pairs) == 0 {
		return
	}
	sweep, l := pass.Sweep, st.roster.laneOf(pass.Sweep)
	m := protocol.Meet{Lane: st.plan.Sweeps[sweep].Lane, Test: st.plan.Sweeps[sweep].Test, Sweep: sweep,
		Pass: int32(pass.Number), Step: st.progress.sweeps[sweep].steps, Label: st.meetings.sweepLabel()}
	var times results.Summary
	var failed []reply
	var failedCells []failedCell
	start := st.clock.elapsed()
	st.meetings.meet(m, pairs, func(r reply) {
		cell := r.Cell(r.to, m.Pass, m.Step)
		times.Add(cell)
		st.tracer.wantPath(sweep, r, false)
		st.prober.wantProbe(sweep, r)
		if r.Status != results.OK {
			failed, failedCells = append(failed, r), append(failedCells, failedCell{r.from, cell})
			return
		}
		st.store.cell(sweep, r.from, cell)
		l.notePair(r, m.Test.Bytes)
		// A host whose cable is pulled still reaches itself.
		if st.roster.crosses(l, sweep, r.from, r.to) {
			l.worked(r.from)
		}
	})
	took := st.clock.elapsed() - start
	st.storeFailed(pass, pairs, failedCells)
	if times.Measured+times.Failed == 0 {
		return
	}
	for _, r := range failed {
		l.notePair(r, m.Test.Bytes)
	}
	st.roster.judge(l, failed)
	st.progress.recordStep(pass, times, start, took)
	st.rests.pause(took)
}
