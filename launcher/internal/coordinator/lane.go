package coordinator

import (
	"fmt"
	"math"
	"slices"

	"linktest/cgo"
	"linktest/internal/protocol"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// strikes is how many partners in a row a rank may fail to reach before it is set aside.
const strikes = 3

// lane follows which ranks work over one transport or rail.
type lane struct {
	cgo.Transport
	Rail      string
	devices   []results.Device
	problems  []string // why a rank could not open it
	ranks     []standing
	open      int    // ranks that have it open
	abandoned string // why it is not tested further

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
	return &lane{Transport: t, Rail: rail, devices: make([]results.Device, ranks), problems: make([]string, ranks), ranks: make([]standing, ranks)}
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

func (l *lane) fit(rank int32) bool { return l.ranks[rank].open && l.ranks[rank].aside == 0 }

func (l *lane) worked(rank int32) {
	s := &l.ranks[rank]
	s.proven, s.misses, s.partners = true, 0, nil
}

// judge sets aside ranks that keep failing with partners who work with others,
// and gives a lane up in which nothing works. Each miss costs a whole time-out.
func (c *Coordinator) judge(l *lane, failed []reply) {
	failed = slices.DeleteFunc(failed, func(f reply) bool {
		return f.Cause == results.RankLost || f.Cause == results.Corrupt || f.Cause == results.TooSlow
	})
	if len(failed) == 0 {
		return
	}
	for _, f := range failed {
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
		if sound >= strikes && l.ranks[f.from].aside == 0 {
			l.ranks[f.from].aside = l.position
			if c.run.Ranks[f.from].State == results.Active {
				c.setState(f.from, results.SetAside, fmt.Sprintf("it failed with %d partners in a row over %s (%v), and they work with others", sound, l, f.Cause))
			}
		}
	}
	for rank, s := range l.ranks {
		if l.fit(int32(rank)) && (s.misses < strikes || s.proven) {
			return
		}
	}
	l.abandoned = fmt.Sprintf("no pair works over %s", l)
	c.Observer.Note("%s; leaving the rest of it untested", l.abandoned)
}

// probe tries each rank that was set aside once more. One that works again makes up for the steps that it missed.
func (c *Coordinator) probe(index int) {
	l := c.lanes[index]
	passes := l.walked
	l.walked = nil
	if len(passes) == 0 || !c.going() || l.abandoned != "" {
		return
	}
	sweep := passes[len(passes)-1].Sweep
	var pairs []plan.Pair
	taken := map[int32]bool{}
	for rank, s := range l.ranks {
		if !s.open || s.aside == 0 {
			continue
		}
		for other, o := range l.ranks {
			pair := plan.Pair{A: int32(rank), B: int32(other)}
			if l.fit(pair.B) && o.proven && !taken[pair.B] && !slices.Contains(s.partners, pair.B) && c.plan.Wanted(sweep, pair) {
				pairs, taken[pair.B] = append(pairs, pair), true
				break
			}
		}
		if len(pairs) == 0 || pairs[len(pairs)-1].A != int32(rank) {
			// It has failed with everybody who is free.
			if i := slices.IndexFunc(s.partners, func(p int32) bool { return l.fit(p) && !taken[p] }); i >= 0 {
				pairs, taken[s.partners[i]] = append(pairs, plan.Pair{A: int32(rank), B: s.partners[i]}), true
			}
		}
	}
	if len(pairs) == 0 || c.overBudget() {
		return
	}
	back := map[int32]int{} // to the position after which the rank was left out
	c.meet(protocol.Meet{Lane: index, Test: c.plan.Sweeps[sweep].Test, Sweep: -1, OneWay: true}, pairs, func(r reply) {
		c.store.retest(sweep, results.Retest{From: int(r.from), Purpose: results.Reference, First: math.NaN(), Cell: r.Cell(r.to, 0, results.Unknown)})
		if r.Status == results.OK {
			back[r.from], l.ranks[r.from].aside = l.ranks[r.from].aside, 0
			l.worked(r.from)
			if c.run.Ranks[r.from].State == results.SetAside {
				c.setState(r.from, results.Active, "")
			}
			c.Observer.Note("%s works again, and makes up for its missed pairs", c.name(r.from))
		}
	})
	if len(back) > 0 {
		c.catchUp(l, passes, back)
	}
}

func (c *Coordinator) catchUp(l *lane, passes []walked, back map[int32]int) {
	for _, w := range passes {
		position := w.first
		for pairs := range w.Steps() {
			if position++; position > w.first+w.steps || !c.going() || c.overBudget() {
				break
			}
			missed := func(rank int32) bool { return back[rank] > 0 && back[rank] < position }
			due := slices.DeleteFunc(slices.Clone(pairs), func(p plan.Pair) bool {
				return !missed(p.A) && !missed(p.B) || !l.fit(p.A) || !l.fit(p.B)
			})
			if len(due) > 0 {
				c.step(w.Pass, due)
			}
		}
	}
}
