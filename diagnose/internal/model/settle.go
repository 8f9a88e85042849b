package model

import (
	"math"
	"slices"

	"linktest/results"
)

// settle plans what a culprit lacks to be confirmed or cleared.
func (p *planner) settle(s *search, c *Culprit) {
	if c.Status == Distant && (p.bulk() || c.Kind == Port || c.Kind == Pair) {
		flows, part := c.toStream(p.Study)
		p.stream(flows, part, c.streams, true)
	}
	if c.Status < Suspected || p.full() {
		return
	}
	flows := c.witnesses(s)
	if c.Share == 1 && s == p.slow {
		flows = p.through(c.fault.part, c.fault.side&p.timedWays())
	}
	missing := p.needed - c.controlled
	if len(p.controls) == 0 {
		missing = p.needed - c.Retests
	}
	if c.Retests >= maxTries || c.tried >= 4*maxTries {
		return
	}
	for wave := range missing {
		p.addControlled(wave, p.pick(s, flows, p.hiddenBy(s, c)))
	}
	p.separate(s, c)
	if s == p.slow {
		p.tryOtherPartners(c)
		p.tryRivalPairs(c)
		p.tryToClear(c, flows)
	}
	if c.Status >= Found && s == p.slow && missing <= 0 &&
		(c.Kind == Port || c.Kind == Pair || p.bulk() && c.Share == 1) {
		p.stream(c.flows, c.fault.part, c.streams, false)
	}
}

// hiddenBy makes a flow costly for a retest if the other faults on it would hide a culprit.
func (p *planner) hiddenBy(s *search, c *Culprit) func(*flow) float64 {
	return func(f *flow) float64 {
		if s != p.slow {
			return 0
		}
		with := s.predicted(f)
		s.faults[c.fault.part] = nil
		without := s.predicted(f)
		s.faults[c.fault.part] = c.fault
		return 100 * float64(count(c.Share == 1 && with < without*(1+p.Threshold/2)))
	}
}

// separate plans, for each rival of a culprit, a flow that crosses only one of the two.
func (p *planner) separate(s *search, c *Culprit) {
	if len(p.sweep.Retests) > runFactor*p.Budget/4 && s == p.failed {
		return // each failure costs a time-out
	}
	own := p.through(c.fault.part, c.fault.side)
	for _, rival := range c.rivals {
		theirs := p.through(rival.part, rival.side)
		for _, only := range [][]int32{without(own, theirs), without(theirs, own)} {
			only = slices.DeleteFunc(only, func(i int32) bool {
				return p.chosen[i] || len(p.flows[i].retests) > 0 || p.flows[i].failed()
			})
			p.add(p.pick(s, only, nil))
		}
	}
}

// tryOtherPartners gives each end of a culprit's only flow a second partner in the same direction, if it has none.
// In a ring nothing else tells a slow hop from a slow sender or receiver.
func (p *planner) tryOtherPartners(c *Culprit) {
	if len(c.flows) != 1 {
		return
	}
	f := &p.flows[c.flows[0]]
	other := p.soundRankBesides(f)
	isOnlyFlow := func(rank int32, side Side) bool {
		return len(p.through(p.partIDs.find(Part{Kind: Port, A: p.endOf[rank]}), side&p.timedWays())) == 1
	}
	if other >= 0 && isOnlyFlow(f.from, Forward) {
		p.addPair(f.from, other, results.Reference)
	}
	if other >= 0 && isOnlyFlow(f.to, Reverse) {
		p.addPair(other, f.to, results.Reference)
	}
}

// soundRankBesides returns a rank of a control that is on neither host of a flow, or -1.
func (p *planner) soundRankBesides(f *flow) int32 {
	host := func(rank int32) int32 { return p.Ends[p.endOf[rank]].Host }
	for _, i := range p.controls {
		for _, rank := range []int32{p.flows[i].from, p.flows[i].to} {
			if host(rank) != host(f.from) && host(rank) != host(f.to) {
				return rank
			}
		}
	}
	return -1
}

// without returns the numbers of one sorted list that another lacks.
func without(list, other []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(list), func(i int32) bool {
		_, found := slices.BinarySearch(other, i)
		return found
	})
}

// tryToClear plans the retests that would be fast if a culprit were sound, and something beyond it slow.
func (p *planner) tryToClear(c *Culprit, flows []int32) {
	switch c.Kind {
	case Pair:
		p.varyPath(c)
		p.tryNeighbours(c)
	case Port:
		// Its fastest flow, and in a sampled sweep its likely neighbours.
		fastest, least := int32(-1), math.Inf(1)
		for _, i := range flows {
			f := &p.flows[i]
			switch m := f.best(); {
			case !p.usable(i) || f.failed() || p.chosen[i]:
			case m == nil && !p.Layout.Knows(c.A):
				p.add(i)
			case m != nil && m.time < least:
				fastest, least = i, m.time
			}
		}
		if fastest >= 0 && len(p.flows[fastest].retests) == 0 && c.Retests < confirmations {
			p.add(fastest)
		}
		if len(c.Alike) > 0 && !p.retestedWith(c, c.Alike) {
			p.addPair(int32(p.Ends[c.A].Ranks[0]), int32(p.Ends[c.Alike[0]].Ranks[0]), results.Reference)
		}
	default:
	}
}

func (p *planner) addPair(from, to int32, purpose results.Purpose) {
	if p.active(from) && p.active(to) && !p.full() {
		p.plan = append(p.plan, results.Retest{From: int(from), Purpose: purpose, First: math.NaN(),
			Cell: results.Cell{To: to}})
	}
}

// varyPath repeats a pair that is about all there is against a culprit under new labels,
// which tells its ends from the path that it happened to take.
func (p *planner) varyPath(c *Culprit) {
	if c.Kind == Pair || len(c.flows) < confirmations {
		p.addPaths(&p.flows[c.flows[0]], confirmations)
	}
}

// tryRivalPairs gives new labels to each pair that could stand in for a fault on some paths. Such a fault may
// be on any flow, so none crosses only the pair. But it would hardly be on all that the pair takes.
func (p *planner) tryRivalPairs(c *Culprit) {
	const paths = 2 * confirmations
	if c.Share == 1 {
		return
	}
	for _, rival := range c.rivals {
		i := slices.IndexFunc(c.flows, func(i int32) bool { return p.pairOf(&p.flows[i]) == rival.part })
		if i >= 0 {
			p.addPaths(&p.flows[c.flows[i]], paths)
		}
	}
}

// addPaths repeats a flow under new labels, if it has one, until its pair has so many flows.
func (p *planner) addPaths(f *flow, flows int) {
	if f.label == 0 {
		return
	}
	for range flows - len(p.visits[p.pairOf(f)]) {
		p.addPair(f.from, f.to, results.Reference)
	}
}

// pairOf returns the number of the part that is a flow's pair of ends.
func (p *planner) pairOf(f *flow) int32 {
	a, b := p.endOf[f.from], p.endOf[f.to]
	return p.partIDs.find(Part{Pair, min(a, b), max(a, b)})
}

// tryNeighbours tests each end of a pair with others on the far leaf. In a congested sweep,
// a bad cable would show on no other flow.
func (p *planner) tryNeighbours(c *Culprit) {
	f := &p.flows[c.flows[0]]
	if !f.congested || len(p.Cables) > 0 {
		return
	}
	for _, ends := range [][2]int32{{c.A, c.B}, {c.B, c.A}} {
		flows := p.through(p.partIDs.find(Part{Kind: Port, A: ends[0]}), Both)
		flows = slices.DeleteFunc(flows, func(i int32) bool {
			return p.isNear(&p.flows[i]) || slices.Contains(c.flows, i)
		})
		tried := 0
		for _, i := range flows {
			tried += count(len(p.flows[i].retests) > 0)
		}
		for range confirmations - tried {
			p.add(p.pick(p.slow, flows, func(g *flow) float64 {
				onFarLeaf := p.Layout.SameLeaf(p.endOf[g.from], ends[1]) || p.Layout.SameLeaf(p.endOf[g.to], ends[1])
				return float64(count(!onFarLeaf))
			}))
		}
	}
}
