package coordinator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"linktest/cgo"
	"linktest/internal/base/units"
	"linktest/internal/facts/outage"
	"linktest/launcher/internal/profile"
	"linktest/results"
)

// needsWorld reports whether a mode of the run is one whose ranks start and end together, as those of MPI do.
func needsWorld(p *profile.Profile) bool {
	return slices.ContainsFunc(p.Modes, func(mode string) bool {
		transport, _ := cgo.Find(mode)
		return transport.World != nil
	})
}

// clearLead is by how much a rank must die before those of other hosts to count as the cause of their end. Slurm's
// PMIx waits a second before it ends a step; a signal to the whole step reaches the ranks within milliseconds.
const clearLead = 250 * time.Millisecond

// blameFirstToGo takes back the loss of ranks that MPI ended because of another,
// if that one was lost at least lead before any on another host.
func (ro *roster) blameFirstToGo(lead time.Duration) {
	ranks := ro.ranks
	lives := func(r results.Rank) bool { return r.State != results.Lost }
	if slices.ContainsFunc(ranks, lives) {
		return
	}
	var died []int32
	for rank, r := range ranks {
		if strings.HasPrefix(r.Reason, outage.Ended) {
			died = append(died, int32(rank))
		}
	}
	if len(died) < 2 {
		return
	}
	slices.SortStableFunc(died, func(a, b int32) int { return cmp.Compare(ranks[a].Outage.At, ranks[b].Outage.At) })
	stopped := "MPI ended the other ranks after some had fallen silent"
	if len(died) == len(ranks) {
		first := died[0]
		elsewhere := slices.IndexFunc(died, func(rank int32) bool { return ranks[rank].Host != ranks[first].Host })
		ahead := ranks[died[max(elsewhere, 1)]].Outage.At - ranks[first].Outage.At
		reason := fmt.Sprintf("%s first, by %s, and then all others did", outage.Ended, units.Time(ahead))
		ro.setState(first, results.Lost, reason)
		if ahead < lead.Seconds() {
			return
		}
		died, stopped = died[1:], "MPI ended all ranks after "+ro.name(first)+" had died"
	}
	ro.incidents.unfinished = stopped
	for _, rank := range died {
		ro.setState(rank, results.Active, "")
	}
}

// judgeLosses says, once no rank can come back, what the losses mean for the outcome.
func (ro *roster) judgeLosses(run *results.Run) {
	for _, event := range outage.Find(run) {
		switch {
		case event.Fault():
			ro.incidents.faults = true
		case event.Kind == outage.Returned:
		case event.Isolated:
			ro.incidents.unfinished = "the launcher on " + outage.Launcher(run) + " lost contact with all other hosts"
		default:
			ro.incidents.leaveUnfinished(fmt.Sprintf("%d ranks were lost at once", len(event.Ranks)))
		}
	}
}
