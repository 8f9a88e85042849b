package coordinator

import (
	"slices"

	"linktest/launcher/internal/plan"
	"linktest/results"
)

// debt is the pairs of one step that were not measured because a rank was away.
type debt struct {
	pass   plan.Pass
	pairs  []plan.Pair
	failed []failedCell // are stored only if their pair is never made up
}

type failedCell struct {
	from int32
	cell results.Cell
}

func (f failedCell) pair() plan.Pair { return plan.Pair{A: f.from, B: f.cell.To} }

// storeFailed stores the failed cells of a step, except those whose pairs may yet be made up.
func (st *stepper) storeFailed(pass plan.Pass, pairs []plan.Pair, failed []failedCell) {
	if len(failed) == 0 {
		return
	}
	lacks := map[int32]bool{}
	for _, f := range failed {
		lacks[f.from] = true
	}
	whole := func(p plan.Pair) bool { return !lacks[p.A] && !lacks[p.B] }
	st.owe(pass, slices.DeleteFunc(slices.Clone(pairs), whole), failed)
}

// owe notes which pairs of a step wait for a rank, and stores the failed cells of all others.
func (st *stepper) owe(pass plan.Pass, pairs []plan.Pair, failed []failedCell) {
	d, l := debt{pass: pass}, st.roster.laneOf(pass.Sweep)
	for _, f := range failed {
		if f.cell.Cause == results.RankLost && st.absences.awaited(l, f.pair()) {
			d.failed = append(d.failed, f)
			continue
		}
		st.store.cell(pass.Sweep, f.from, f.cell)
		if f.cell.Cause == results.NoControl {
			st.incidents.leaveUnfinished("some pairs could not meet on the management network")
		}
	}
	if len(st.absences.away) == 0 {
		return
	}
	for _, p := range pairs {
		if st.absences.awaited(l, p) {
			d.pairs = append(d.pairs, p)
		}
	}
	if len(d.pairs) > 0 {
		st.debts = append(st.debts, d)
	}
}

// repay measures the pairs whose ranks are back, in the company that they would have had.
func (st *stepper) repay() {
	debts := st.debts
	st.debts = nil
	for _, d := range debts {
		l := st.roster.laneOf(d.pass.Sweep)
		possible := st.clock.going() && !st.clock.overBudget() && l.abandoned == ""
		due := func(p plan.Pair) bool { return possible && l.fit(p.A) && l.fit(p.B) }
		st.owe(d.pass, d.pairs, slices.DeleteFunc(d.failed, func(f failedCell) bool { return due(f.pair()) }))
		st.step(d.pass, slices.DeleteFunc(d.pairs, func(p plan.Pair) bool { return !due(p) }))
	}
}

// giveUpAbsent stores the cells that failed with ranks which never came back.
func (st *stepper) giveUpAbsent() {
	clear(st.absences.away)
	for _, d := range st.debts {
		st.owe(d.pass, nil, d.failed)
	}
	st.debts = nil
}
