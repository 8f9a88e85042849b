package model

import (
	"cmp"
	"math"
	"slices"

	"linktest/results"
)

// settle plans what a culprit lacks to be confirmed or cleared.
func (p *planner) settle(s *search, c *Culprit) {
	if c.WithinHops && !p.within {
		flows, part := c.toStream(p.Study)
		p.stream(flows, part, c.streams, true)
	}
	isDistance := c.WithinHops && p.within || c.LongerPath
	if isDistance || p.full() || c.Retests >= maxTries || c.tried >= 4*maxTries {
		return
	}
	flows := c.followed(s)
	if c.Share == 1 && s == p.slow {
		flows = p.through(c.fault.part, c.fault.side&p.timedWays())
	}
	missing := p.toConfirm(c) - c.controlled
	if len(p.controls) == 0 {
		missing = p.needed(c.slowdown()) - c.Retests
	}
	test := series{next: c.test.next - int(p.turnsDone), long: c.test.long}
	for range missing {
		p.addTo(&test, p.pick(s, flows, p.masks(s, c)))
	}
	p.separate(s, c)
	p.contrast(s, c)
	if c.Kind == Pair {
		p.varyPath(c)
	}
	if s != p.slow {
		return
	}
	p.tryOtherPartners(c)
	p.tryRivalPairs(c)
	if c.Share < 1 {
		flows = c.flows
	}
	p.tryToClear(c, flows)
	p.repeatFarSlower(c)
	if len(c.Alike) > 0 && !p.retestedWith(c, c.Alike) {
		p.addPair(int32(p.Ends[c.A].Ranks[0]), int32(p.Ends[c.Alike[0]].Ranks[0]))
	}
	if missing <= 0 && (c.Kind == Port || c.Kind == Pair) {
		p.stream(c.flows, c.fault.part, c.streams, false)
	}
}

// masks makes a flow costly for a retest if another fault or an older port on it would hide a culprit.
func (p *planner) masks(s *search, c *Culprit) func(*flow) float64 {
	halfway := math.Sqrt(c.Measured * c.Expected)
	return func(f *flow) float64 {
		return 100 * float64(count(s == p.slow && (p.crossesOther(f, c.fault.part) || f.expected() > halfway)))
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
				return p.chosen[i] || p.flows[i].tries() > 0
			})
			p.add(p.pick(s, only, nil))
		}
	}
}

// tryOtherPartners gives each port that could stand in for a culprit a retest with a sound partner.
// In a ring, or if a host has turned slow, nothing else tells a slow pair from its sender and its receiver.
func (p *planner) tryOtherPartners(c *Culprit) {
	f := &p.flows[c.flows[0]]
	other := p.soundRankBesides(f)
	ofOnePair := !slices.ContainsFunc(c.flows, func(i int32) bool { return p.pairOf(&p.flows[i]) != p.pairOf(f) })
	try := func(rank, from, to int32) {
		port := Part{Kind: Port, A: p.endOf[rank]}
		isOpen := slices.Contains(c.Alternatives, port) || c.Part == port && ofOnePair
		wasTried := slices.ContainsFunc(p.retested, func(i int32) bool {
			g := &p.flows[i]
			return g.flowKey == p.key(flowKey{from, to, g.label})
		})
		if other >= 0 && isOpen && !wasTried {
			p.addPair(from, to)
		}
	}
	try(f.from, f.from, other)
	try(f.to, other, f.to)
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

// tryToClear retests those of a culprit's flows that were fastest in the sweep. The retests so far were chosen for being
// slow, and agree with any part that they cross: a switch with two bad cables, or a cable of stale routes.
func (p *planner) tryToClear(c *Culprit, flows []int32) {
	flows = slices.DeleteFunc(slices.Clone(flows), func(i int32) bool {
		return !p.usable(i) || p.flows[i].sweep.time == 0 || c.Share < 1 && p.Varying
	})
	slices.SortStableFunc(flows, p.bySweepTime)
	for n, i := range flows[:min(len(flows), confirmations)] {
		f, wanted := &p.flows[i], 0
		switch {
		case c.Share < 1:
			wanted = 2 // it fits any flow that was slow once, and so takes in those that only met other traffic
		case !c.IsEndpoint() && f.congested, n == 0 && !p.isSlow(f, &f.sweep):
			wanted = 1
		}
		if f.tries() < wanted && !p.chosen[i] {
			p.add(i)
		}
	}
}

// repeatFarSlower retests again the flows of a fault on some paths that were far slower than it in their only retest.
// That was a stall, or they cross a worse fault.
func (p *planner) repeatFarSlower(c *Culprit) {
	for _, i := range c.flows {
		f := &p.flows[i]
		isFarSlower := f.slowdown(f.best()) > FarthestFactor*c.slowdown()
		if c.Share < 1 && isFarSlower && len(f.retests) == 1 && f.repeats == 0 && p.usable(i) && !p.chosen[i] {
			p.add(i)
		}
	}
}

func (s *Study) bySweepTime(a, b int32) int {
	return cmp.Compare(s.flows[a].sweep.time, s.flows[b].sweep.time)
}

func (s *Study) byBestTime(a, b int32) int {
	return cmp.Compare(bestTime(&s.flows[a]), bestTime(&s.flows[b]))
}

func (p *planner) addPair(from, to int32) {
	if p.active(from) && p.active(to) && !p.full() {
		p.schedule(results.Retest{From: int(from), Purpose: results.Reference, First: math.NaN(),
			Cell: results.Cell{To: to}}, nil)
	}
}

// varyPath repeats a pair that is about all there is against a culprit under new labels,
// which tells its ends from the path that it happened to take.
func (p *planner) varyPath(c *Culprit) {
	if c.Kind == Pair || len(c.flows) < confirmations {
		p.addPaths(&p.flows[c.flows[0]], confirmations*(1+count(len(c.rivals) > 0)))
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
	if f.label == 0 || p.within {
		return
	}
	for range flows - len(p.visits[p.pairOf(f)]) {
		p.addPair(f.from, f.to)
	}
}

// pairOf returns the number of the part that is a flow's pair of ends.
func (s *Study) pairOf(f *flow) int32 {
	a, b := s.endOf[f.from], s.endOf[f.to]
	return s.partIDs.find(Part{Pair, min(a, b), max(a, b)})
}
