package coordinator

import (
	"slices"
	"time"

	"linktest/cgo"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// strikes is how many partners in a row a rank may fail to reach before it is set aside.
const strikes = 3

// routedStrikes replaces strikes where flows cross routers. One dead cable of a leaf's two
// fails three quarters of its hosts' flows, and they are still needed to find it.
const routedStrikes = 8

// Where a transport can tell, a meeting gives up once the partner's host has acknowledged nothing for one of these
// times. Neither depends on the partner's process. Only the first failure of a rank waits for the whole time-out.
const (
	// doubtPatience is for a rank whose last meeting failed. It lets a second SYN go out.
	doubtPatience = 2 * time.Second
	// deadPathPatience is for paths that are known to fail. It allows for three resent packets.
	deadPathPatience = 800 * time.Millisecond
)

// lane follows which ranks work over one transport or rail.
type lane struct {
	cgo.Transport
	Rail      string
	devices   []results.Device
	problems  []string // why a rank could not open it
	ranks     []standing
	open      int    // ranks that have it open
	links     int    // that every endpoint can hold at once
	abandoned string // why it is not tested further
	deadPaths bool   // some cell has failed for want of an answer
	routed    bool   // some cell that failed crossed a router

	// dead holds the pairs whose last meeting got no answer, each with the smallest message that did not.
	dead map[plan.Pair]int64

	position int      // steps walked
	walked   []walked // in this iteration
}

type standing struct {
	open     bool
	proven   bool // it has completed a cell
	misses   int  // in a row
	partners []int32
	aside    int // the position after which it was left out; 0 if it is not
}

type walked struct {
	plan.Pass
	first, steps int
}

func newLane(t cgo.Transport, rail string, ranks int) *lane {
	return &lane{Transport: t, Rail: rail, links: max(t.Links, 1), dead: map[plan.Pair]int64{},
		devices: make([]results.Device, ranks), problems: make([]string, ranks), ranks: make([]standing, ranks)}
}

func (l *lane) String() string {
	if l.Rail != "" {
		return l.Name + " on " + l.Rail
	}
	return l.Name
}

func (l *lane) enter(rank int32, d cgo.Device) {
	l.devices[rank] = results.Device{Name: d.Name, Address: d.Address, Rate: d.Rate, Link: d.Link}
	l.ranks[rank].open = true
	l.open++
}

func (l *lane) leave(rank int32) {
	if l.ranks[rank].open {
		l.ranks[rank].open = false
		l.open--
	}
}

// fit is false for the ranks that only an earlier sitting had, which come last in a result.
func (l *lane) fit(rank int32) bool {
	return int(rank) < len(l.ranks) && l.ranks[rank].open && l.ranks[rank].aside == 0
}

// fitOf deletes the pairs of which a rank is not fit.
func (l *lane) fitOf(pairs []plan.Pair) []plan.Pair {
	return slices.DeleteFunc(pairs, func(p plan.Pair) bool { return !l.fit(p.A) || !l.fit(p.B) })
}

func (l *lane) worked(rank int32) {
	s := &l.ranks[rank]
	s.proven, s.misses, s.partners = true, 0, nil
}

// setAside returns the ranks that are left out of a lane, but alive.
func (l *lane) setAside() (ranks []int32) {
	for rank, s := range l.ranks {
		if s.open && s.aside > 0 {
			ranks = append(ranks, int32(rank))
		}
	}
	return ranks
}

// unanswered reports whether a cell failed by waiting in vain.
func (r reply) unanswered() bool {
	return r.Status == results.Failed && (r.Cause == results.Timeout || r.Cause == results.Unreachable)
}

func ordered(a, b int32) plan.Pair { return plan.Pair{A: min(a, b), B: max(a, b)} }

// notePair follows whether a pair is dead. One may pass small messages and fail with large ones.
func (l *lane) notePair(r reply, bytes int64) {
	pair := ordered(r.from, r.to)
	switch dead := l.isDead(pair, bytes); {
	case r.unanswered() && !dead:
		l.dead[pair] = bytes
	case r.Status == results.OK && dead:
		delete(l.dead, pair)
	}
}

func (l *lane) isDead(p plan.Pair, bytes int64) bool {
	smallest, failed := l.dead[ordered(p.A, p.B)]
	return failed && bytes >= smallest
}

// patience returns that of a pair's meeting, or 0 for the whole time-out.
func (l *lane) patience(p plan.Pair, bytes int64) time.Duration {
	switch {
	case l.isDead(p, bytes):
		return deadPathPatience
	case l.ranks[p.A].misses > 0 || l.ranks[p.B].misses > 0:
		return doubtPatience
	}
	return 0
}
