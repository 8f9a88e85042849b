package coordinator

import (
	"math"
	"slices"

	"linktest/launcher/internal/plan"
	"linktest/results"
)

// routedTries is how many paths a rank that was set aside may try, where flows cross routers.
const routedTries = 4

// reviver gives the ranks that were set aside another chance.
type reviver struct {
	env
	meetings *meetings
	stepper  *stepper
	retester *retester
}

// revive tries each rank that was set aside again. One that works again makes up for the steps that it missed.
func (rv *reviver) revive(index int) {
	l := rv.roster.lanes[index]
	passes := l.walked
	l.walked = nil
	if len(passes) == 0 || l.abandoned != "" {
		return
	}
	sweep := passes[len(passes)-1].Sweep
	try := func(pairs []plan.Pair, worked func(reply)) {
		if len(pairs) == 0 || !rv.clock.going() || rv.clock.overBudget() {
			return
		}
		rv.meetings.meet(rv.retester.order(sweep, results.Retest{Purpose: results.Slowest}), pairs, func(r reply) {
			rv.retester.storeRetest(sweep, results.Retest{From: int(r.from), Purpose: results.Reference, First: math.NaN()}, r)
			if r.Status == results.OK {
				worked(r)
			}
		})
	}
	back := map[int32]int{} // to the position after which the rank was left out
	returned := func(r reply) {
		back[r.from], l.ranks[r.from].aside = l.ranks[r.from].aside, 0
		l.worked(r.from)
		if rv.roster.ranks[r.from].State == results.SetAside {
			rv.roster.setState(r.from, results.Active, "")
		}
		rv.incidents.note("%s works again, and makes up for its missed pairs", rv.roster.name(r.from))
	}
	tries := 1
	if l.routed {
		tries = routedTries
	}
	for range tries {
		try(rv.withSoundPartners(l, sweep), returned)
	}
	// Hosts behind a dead uplink still reach each other, which clears their own links.
	try(rv.withEachOther(l, sweep), func(r reply) {
		for _, ranks := range [][2]int32{{r.from, r.to}, {r.to, r.from}} {
			if rv.roster.ranks[ranks[0]].State == results.SetAside {
				rv.roster.setState(ranks[0], results.SetAside,
					"it is cut off from most ranks, but reaches "+rv.roster.name(ranks[1]))
			}
		}
	})
	if len(back) > 0 {
		rv.catchUp(l, passes, back)
	}
}

// withSoundPartners pairs each rank that is set aside with one that works, and if it can one that it has not failed with.
func (rv *reviver) withSoundPartners(l *lane, sweep int) (pairs []plan.Pair) {
	taken := map[int32]bool{}
	for _, rank := range l.setAside() {
		best := int32(-1)
		for other := range int32(len(l.ranks)) {
			if !l.fit(other) || !l.ranks[other].proven || taken[other] || !rv.roster.crosses(l, sweep, rank, other) {
				continue
			}
			best = other
			if !slices.Contains(l.ranks[rank].partners, other) {
				break
			}
		}
		if best >= 0 {
			pairs, taken[best] = append(pairs, plan.Pair{A: rank, B: best}), true
		}
	}
	return pairs
}

func (rv *reviver) withEachOther(l *lane, sweep int) (pairs []plan.Pair) {
	for rest := l.setAside(); len(rest) > 1; {
		rank := rest[0]
		rest = rest[1:]
		if i := slices.IndexFunc(rest, func(other int32) bool { return rv.roster.crosses(l, sweep, rank, other) }); i >= 0 {
			pairs = append(pairs, plan.Pair{A: rank, B: rest[i]})
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return pairs
}

func (rv *reviver) catchUp(l *lane, passes []walked, back map[int32]int) {
	for _, w := range passes {
		position := w.first
		for step := range w.Steps() {
			position++
			if position > w.first+w.steps || !rv.clock.hasTime() {
				break
			}
			missed := func(rank int32) bool { return back[rank] > 0 && back[rank] < position }
			due := slices.DeleteFunc(step, func(p plan.Pair) bool {
				return !missed(p.A) && !missed(p.B) || !l.fit(p.A) || !l.fit(p.B)
			})
			rv.stepper.step(w.Pass, due)
		}
	}
}
