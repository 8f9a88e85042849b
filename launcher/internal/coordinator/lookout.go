package coordinator

import (
	"runtime"
	"time"

	"linktest/diagnose"
	"linktest/results"
)

const (
	// A look is taken every lookPeriod, unless that would take more than one part in lookCostParts of the time.
	lookPeriod    = 5 * time.Second
	lookCostParts = 50
	// A long run waits for one part in so many of its time so far.
	lookAgeParts = 20
)

// lookout judges the result while it grows, and tells of each fault once it is known. The first steps
// may point at the wrong part, so a fault is known when retests confirm it or two looks in a row find it.
type lookout struct {
	env
	judge diagnose.Options
	rests *rests

	next time.Time
	seen map[string]bool // the faults of the last look
	told map[string]bool // by fault: whether as confirmed
}

func newLookout(e env, judge diagnose.Options, re *rests) *lookout {
	return &lookout{env: e, judge: judge, rests: re, next: time.Now().Add(lookPeriod), told: map[string]bool{}}
}

// lookIfDue is called between steps.
func (lk *lookout) lookIfDue() {
	start := time.Now()
	if start.Before(lk.next) || !lk.clock.hasTime() {
		return
	}
	pending := false
	// What keeps the result from being judged is reported once, with the verdict.
	_ = lk.rests.readBack(func(run *results.Run) error {
		result, err := diagnose.Check(run, lk.judge)
		if err == nil {
			pending = lk.tell(result.Findings)
		}
		return err
	})
	runtime.GC() // now, and not beside a rank that is timing
	wait := max(lookPeriod, lookCostParts*time.Since(start))
	if !pending {
		wait = max(wait, time.Since(lk.store.created)/lookAgeParts)
	}
	lk.next = time.Now().Add(wait)
}

// tell reports whether some fault waits for a second look.
func (lk *lookout) tell(findings []diagnose.Finding) (pending bool) {
	const most = 10
	seenBefore := lk.seen
	lk.seen = map[string]bool{}
	for _, f := range findings {
		asConfirmed, told := lk.told[f.ID]
		if f.Severity != diagnose.Fault || asConfirmed || !told && len(lk.told) == most {
			continue
		}
		lk.seen[f.ID] = true
		switch {
		case f.Confirmed:
			lk.told[f.ID] = true
			lk.incidents.note("found and confirmed: %s", f.Summary)
		case told:
		case seenBefore[f.ID]:
			lk.told[f.ID] = false
			lk.incidents.note("found so far: %s", f.Summary)
		default:
			pending = true
		}
	}
	return pending
}
