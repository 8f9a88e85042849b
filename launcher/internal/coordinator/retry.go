package coordinator

import (
	"slices"

	"linktest/internal/run/protocol"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// retryMissed gives a second try to pairs of which a rank reports trouble with their control connection, and
// returns the failures that remain. Partners miss each other when one is stopped, or its order is held up by
// a frozen ancestor in the control tree. That must not cost a cell.
func (c *Coordinator) retryMissed(m protocol.Meet, pairs []plan.Pair, failures []reply, take func(reply)) []reply {
	missed := missedRanks(failures)
	if len(missed) == 0 || !c.going() {
		return failures
	}
	again := slices.DeleteFunc(slices.Clone(pairs), func(p plan.Pair) bool {
		return !missed[p.A] || !c.alive(p.A, p.B)
	})
	if len(again) == 0 {
		return failures
	}
	failures = slices.DeleteFunc(failures, func(f reply) bool { return missed[f.from] && c.alive(f.from, f.to) })
	second := c.attempt(m, again, take)
	missed = missedRanks(second)
	for i, f := range second {
		if missed[f.from] {
			second[i].Cause = results.NoControl
		}
	}
	return append(failures, second...)
}

// missedRanks returns both ranks of each pair that control trouble broke. The one that did not notice has waited
// in vain on the fabric, which is no sign of a fault. Wrong data and a library that hangs are.
func missedRanks(failures []reply) map[int32]bool {
	missed := map[int32]bool{}
	for _, f := range failures {
		if f.Cause == results.NoControl {
			missed[f.from], missed[f.to] = true, true
		}
	}
	for _, f := range failures {
		if f.Stuck || f.Cause == results.Corrupt {
			delete(missed, f.from)
			delete(missed, f.to)
		}
	}
	return missed
}
