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
	"linktest/internal/run/control"
	"linktest/results"
)

// lose drops ranks from the run. Those that die as it is being killed are no fault.
func (c *Coordinator) lose(losses []control.Loss) {
	if len(losses) == 0 {
		return
	}
	// Waiting once is enough for ranks that go together.
	if time.Since(c.lastLoss) > 4*signalGrace {
		select {
		case <-c.ctx.Done():
		case <-time.After(signalGrace):
		}
		c.lastLoss = time.Now()
	}
	for _, loss := range losses {
		if loss.Rank < 0 || int(loss.Rank) >= len(c.addresses) || c.addresses[loss.Rank] == "" {
			continue
		}
		if !c.beingKilled() {
			c.recall(loss)
			o := &c.run.Ranks[loss.Rank].Outage
			o.Count, o.At = o.Count+1, loss.At.Sub(c.Started).Seconds()
			c.setState(loss.Rank, results.Lost, loss.Reason)
		}
		c.drop(loss.Rank)
	}
}

// noteFailure records that a measurement failed. One that the control connection broke says nothing of the fabric.
func (c *Coordinator) noteFailure(cause results.Cause) {
	c.disturbed = true
	c.faults = c.faults || cause != results.RankLost && cause != results.NoControl
}

// needsWorld reports whether a mode of the run is one whose ranks start and end together, as those of MPI do.
func (c *Coordinator) needsWorld() bool {
	return slices.ContainsFunc(c.Profile.Modes, func(mode string) bool {
		transport, _ := cgo.Find(mode)
		return transport.World != nil
	})
}

// clearLead is by how much a rank must die before those of other hosts to count as the cause of their end. Slurm's
// PMIx waits a second before it ends a step; a signal to the whole step reaches the ranks within milliseconds.
const clearLead = 250 * time.Millisecond

// blameFirstToGo takes back the loss of ranks that MPI ended because of another,
// if that one was lost at least lead before any on another host.
func (c *Coordinator) blameFirstToGo(lead time.Duration) {
	ranks := c.run.Ranks
	lives := func(r results.Rank) bool { return r.State != results.Lost }
	if !c.needsWorld() || slices.ContainsFunc(ranks, lives) {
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
		c.setState(first, results.Lost, reason)
		if ahead < lead.Seconds() {
			return
		}
		died, stopped = died[1:], "MPI ended all ranks after "+c.name(first)+" had died"
	}
	c.unfinished = stopped
	for _, rank := range died {
		c.setState(rank, results.Active, "")
	}
}

// judgeLosses says, once no rank can come back, what the losses mean for the outcome.
func (c *Coordinator) judgeLosses() {
	c.blameFirstToGo(clearLead)
	for _, event := range outage.Find(&c.run) {
		switch {
		case event.Fault():
			c.faults = true
		case event.Kind == outage.Returned:
		case event.Isolated:
			c.unfinished = "the launcher on " + outage.Launcher(&c.run) + " lost contact with all other hosts"
		default:
			c.unfinished = cmp.Or(c.unfinished, fmt.Sprintf("%d ranks were lost at once", len(event.Ranks)))
		}
	}
}
