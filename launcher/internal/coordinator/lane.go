package coordinator

import (
	"slices"

	"linktest/cgo"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// strikes is how many partners in a row a rank may fail to reach before it is set aside.
const strikes = 3

// routedStrikes replaces strikes where flows cross routers. One dead cable of a leaf's two
// fails three quarters of its hosts' flows, and they are still needed to find it.
const routedStrikes = 8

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
	return &lane{Transport: t, Rail: rail, links: max(t.Links, 1),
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
