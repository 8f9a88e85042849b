package coordinator

import (
	"context"
	"errors"
	"slices"
	"time"

	"linktest/internal/base/awake"
	"linktest/internal/run/control"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

const (
	pingsAtOnce = 256
	pingTime    = 2 * time.Second // lets a second SYN go out
	pingPause   = 250 * time.Millisecond
	// stragglerTime is how long after one rank's return those of the same outage are all back.
	stragglerTime = pingTime + time.Second
	// mostReturns bounds what a rank that comes and goes can cost: a time-out each time.
	mostReturns = 10
)

// absences looks for the lost ranks that may yet come back.
type absences struct {
	network control.Network
	grace   time.Duration
	clock   *clock
	roster  *roster

	away    map[int32]*absence
	answers chan answer // has room for every rank
	pings   chan struct{}
	changed bool // a rank has gone since it was last decided whether to wait
}

// absence is what a rank had before it was lost.
type absence struct {
	address string
	open    []bool // by lane
	state   results.State
	reason  string
	since   time.Time
}

// answer ends an absence.
type answer struct {
	rank int32
	back bool // else it is dead, or its grace is over
}

func newAbsences(network control.Network, grace time.Duration, ck *clock, ro *roster) *absences {
	return &absences{network: network, grace: grace, clock: ck, roster: ro,
		away: map[int32]*absence{}, answers: make(chan answer, len(ro.ranks)), pings: make(chan struct{}, pingsAtOnce)}
}

// recall begins to look for a rank that is being lost, unless it cannot be of use again.
func (ab *absences) recall(loss control.Loss) {
	r := &ab.roster.ranks[loss.Rank]
	setUp := ab.roster.store.writer != nil
	if !setUp || loss.Final || r.Outage.Count >= mostReturns || ab.grace == 0 {
		return
	}
	a := &absence{address: ab.roster.addresses[loss.Rank], state: r.State, reason: r.Reason, since: loss.At}
	for _, l := range ab.roster.lanes {
		a.open = append(a.open, l.ranks[loss.Rank].open)
	}
	ab.away[loss.Rank], ab.changed = a, true
	go func() {
		ab.answers <- answer{loss.Rank, ab.comesBack(control.Member{Rank: loss.Rank, Address: a.address})}
	}()
}

// comesBack pings a rank until it answers, turns out to be dead, or has used up its grace.
func (ab *absences) comesBack(member control.Member) bool {
	grace, cancel := awake.WithTimeout(ab.clock.ctx, ab.grace)
	defer cancel()
	for {
		select {
		case ab.pings <- struct{}{}:
		case <-grace.Done():
			return false
		}
		ctx, cancel := context.WithTimeout(grace, pingTime)
		err := ab.network.Ping(ctx, control.Launcher, member)
		cancel()
		<-ab.pings
		if err == nil || errors.Is(err, control.ErrGone) {
			return err == nil
		}
		time.Sleep(pingPause)
	}
}

func (ab *absences) hostsAway() int {
	hosts := map[string]bool{}
	for rank := range ab.away {
		hosts[ab.roster.ranks[rank].Host] = true
	}
	return len(hosts)
}

func (ab *absences) mostHostsAway() bool {
	heard := map[string]bool{}
	for rank, address := range ab.roster.addresses {
		if address != "" {
			heard[ab.roster.ranks[rank].Host] = true
		}
	}
	return ab.hostsAway() > len(heard)
}

func (ab *absences) readmit(rank int32) {
	a := ab.away[rank]
	ab.roster.addresses[rank] = a.address
	for i, l := range ab.roster.lanes {
		if a.open[i] {
			l.ranks[rank].open = true
			l.open++
		}
	}
	ab.roster.ranks[rank].Outage.Length += time.Since(a.since).Seconds()
	ab.roster.setState(rank, a.state, a.reason)
}

// awaited reports whether a pair cannot be measured now, but may be later.
func (ab *absences) awaited(l *lane, p plan.Pair) bool {
	a, b := ab.away[p.A] != nil, ab.away[p.B] != nil
	return (a || b) && (a || l.fit(p.A)) && (b || l.fit(p.B))
}

func (ab *absences) awaitsRank(pass plan.Pass, step int) bool {
	if len(ab.away) == 0 {
		return false
	}
	fitOrAway := func(lane int, rank int32) bool { return ab.away[rank] != nil || ab.roster.fitIn(lane, rank) }
	return slices.ContainsFunc(pass.Flows(step, fitOrAway), func(f plan.Flow) bool {
		return ab.away[f.From] != nil || ab.away[f.To] != nil
	})
}
