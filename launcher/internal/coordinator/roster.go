package coordinator

import (
	"cmp"
	"fmt"
	"slices"

	"linktest/internal/run/control"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// roster knows which ranks are alive, and in which lanes they work.
type roster struct {
	incidents *incidents
	store     *store

	ranks     []results.Rank // those of the run's record
	addresses []string       // by rank; empty for one that is absent, lost or held by a library

	// These are set with the ranks' transports.
	lanes []*lane
	plan  *plan.Plan
}

// name is how messages refer to a rank.
func (ro *roster) name(rank int32) string {
	return fmt.Sprintf("rank %d on %s", rank, cmp.Or(ro.ranks[rank].Host, "an unknown host"))
}

// setState records what became of a rank.
func (ro *roster) setState(rank int32, state results.State, reason string) {
	r := &ro.ranks[rank]
	r.State, r.Reason = state, reason
	if ro.store.writer != nil {
		ro.store.writer.Outage(int(rank), state, reason, r.Outage)
		ro.store.touch()
	}
	if state != results.Active {
		ro.incidents.disturbed = true
		ro.incidents.faults = ro.incidents.faults || state == results.SetupFailed
		ro.incidents.explain("%s: %v: %s", ro.name(rank), state, reason)
	}
}

func (ro *roster) alive(a, b int32) bool { return ro.addresses[a] != "" && ro.addresses[b] != "" }

// giveUpOn goes on without a rank that a library holds. The fault is as likely
// its partner's, so it is not accused; the run is just not complete.
func (ro *roster) giveUpOn(rank int32, why string) {
	ro.drop(rank)
	ro.incidents.leaveUnfinished(ro.name(rank) + " was left out: " + why)
	ro.incidents.explain("%s is left out from here on: %s", ro.name(rank), why)
}

// drop gives a rank no further orders.
func (ro *roster) drop(rank int32) {
	ro.addresses[rank] = ""
	for _, l := range ro.lanes {
		l.leave(rank)
	}
}

// everyone returns a part for each rank that is still there.
func (ro *roster) everyone(body func(rank int32) any) []control.Part {
	var parts []control.Part
	for rank, address := range ro.addresses {
		if address != "" {
			parts = append(parts, control.Part{Rank: int32(rank), Body: control.Encode(body(int32(rank)))})
		}
	}
	return parts
}

func (ro *roster) laneOf(sweep int) *lane { return ro.lanes[ro.plan.Sweeps[sweep].Lane] }

func (ro *roster) fitIn(lane int, rank int32) bool { return ro.lanes[lane].fit(rank) }

func (ro *roster) fitMembers(sweep int) []int32 {
	l := ro.laneOf(sweep)
	return slices.DeleteFunc(ro.plan.Members(sweep), func(rank int32) bool { return !l.fit(rank) })
}

// crosses reports whether a pair says anything about the fabric: where there are several hosts, one within a host does not.
func (ro *roster) crosses(l *lane, sweep int, a, b int32) bool {
	telling := l.OneHost || ro.plan.Hosts() == 1 || ro.ranks[a].Host != ro.ranks[b].Host
	return telling && ro.plan.Wanted(sweep, plan.Pair{A: a, B: b})
}

// judge sets aside ranks that keep failing with partners who work with others,
// and gives a lane up in which nothing works. Each miss costs a whole time-out.
func (ro *roster) judge(l *lane, failed []reply) {
	failed = slices.DeleteFunc(failed, func(f reply) bool {
		return f.Cause == results.RankLost || f.Cause == results.Corrupt || f.Cause == results.TooSlow
	})
	if len(failed) == 0 {
		return
	}
	for _, f := range failed {
		l.deadPaths = l.deadPaths || f.unanswered()
		l.routed = l.routed || f.Carried.Routed
		s := &l.ranks[f.from]
		s.misses++
		if !slices.Contains(s.partners, f.to) {
			s.partners = append(s.partners, f.to)
		}
	}
	for _, f := range failed {
		sound := 0
		for _, partner := range l.ranks[f.from].partners {
			// The miss with this very rank does not count against the partner.
			if p := l.ranks[partner]; p.proven && p.misses <= 1 {
				sound++
			}
		}
		enough := strikes
		if f.Carried.Routed {
			enough = routedStrikes
		}
		if sound >= enough && l.ranks[f.from].aside == 0 {
			l.ranks[f.from].aside = l.position
			if ro.ranks[f.from].State == results.Active {
				ro.setState(f.from, results.SetAside, fmt.Sprintf(
					"it failed with %d partners in a row over %s (%v), and they work with others", sound, l, f.Cause))
			}
		}
	}
	for rank, s := range l.ranks {
		if l.fit(int32(rank)) && (s.misses < strikes || s.proven) {
			return
		}
	}
	l.abandoned = fmt.Sprintf("no pair works over %s", l)
	ro.incidents.note("%s; leaving the rest of it untested", l.abandoned)
}
