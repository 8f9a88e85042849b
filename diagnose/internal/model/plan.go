package model

import (
	"cmp"
	"math"
	"slices"

	"linktest/results"
)

const (
	// roundFactor times the budget is the most retests that suspects get in one round, and runFactor in all.
	roundFactor, runFactor = 16, 64
	// maxTries is how many retests may show a culprit before it is left unsettled.
	maxTries = 8 * confirmations
)

// planner chooses the retests of one round.
type planner struct {
	*Study
	plan     []results.Retest
	room     int
	chosen   map[int32]bool     // flows
	covered  map[int32]Side     // by part: the directions that the plan crosses
	controls []int32            // flows
	waves    [][]results.Retest // each culprit has one retest in each, so that its own are well apart
	waiting  int                // retests in the waves
}

// Plan returns the retests to make next: the slowest cells first, then those that settle each
// culprit, follow up what is unexplained, and cross the parts that were never seen fast.
func (a *Analysis) Plan() []results.Retest {
	p := &planner{Study: a.Between, chosen: map[int32]bool{}, covered: map[int32]Side{}}
	if a.isFirstRound() {
		p.repeatSlowest()
		return p.plan
	}
	if !OnNetwork(a.sweep) {
		return p.plan
	}
	left := runFactor*a.Budget + 4*len(a.Ends) - len(a.sweep.Retests)
	p.room = min(roundFactor*a.Budget, left)
	p.chooseControls()
	for _, c := range p.Slow {
		p.settle(p.slow, c)
	}
	for _, c := range p.Lossy {
		p.settle(p.lossy, c)
	}
	for _, c := range p.Failed {
		p.separate(p.failed, c)
		p.varyPath(c)
	}
	p.checkDistances()
	p.followLeads()
	p.flushWaves()
	p.followLosses()
	p.room += min(len(a.Ends)/2, max(left-p.room, 0))
	p.coverParts()
	return p.plan
}

// isFirstRound reports whether the slowest cells are to be planned.
func (a *Analysis) isFirstRound() bool {
	return len(a.slowest) > 0 && !slices.ContainsFunc(a.sweep.Retests, func(r results.Retest) bool { return r.Purpose == results.Slowest })
}

// repeatSlowest plans the slowest cells, with up to half of the places given to culprits that have none among them.
func (p *planner) repeatSlowest() {
	var extra []results.Retest
	for _, c := range p.Slow {
		shown := slices.ContainsFunc(c.flows, func(i int32) bool {
			return slices.ContainsFunc(p.slowest[:len(p.slowest)/2], func(r results.Retest) bool { return p.isOf(r, i) })
		})
		if c.Status < Suspected || shown || len(extra) >= p.Budget/2 {
			continue
		}
		if i := p.pick(p.slow, c.flows, nil); i >= 0 {
			extra = append(extra, p.retestOf(i, results.Slowest))
		}
	}
	others := slices.DeleteFunc(slices.Clone(p.slowest), func(r results.Retest) bool {
		return slices.ContainsFunc(extra, func(e results.Retest) bool { return e.From == r.From && e.Cell.To == r.Cell.To })
	})
	p.plan = append(others[:min(len(others), p.Budget-len(extra))], extra...)
	slices.SortStableFunc(p.plan, func(a, b results.Retest) int { return cmp.Compare(b.First, a.First) })
}

func (p *planner) isOf(r results.Retest, flow int32) bool {
	return p.key(flowKey{int32(r.From), r.Cell.To, r.Cell.Label}) == p.flows[flow].flowKey
}

func (p *planner) retestOf(i int32, purpose results.Purpose) results.Retest {
	f := &p.flows[i]
	r := results.Retest{From: int(f.from), Purpose: purpose, First: math.NaN(), Cell: results.Cell{To: f.to, Label: f.label}}
	if f.sweep.time > 0 {
		r.First = f.sweep.mean
	}
	return r
}

func (p *planner) usable(i int32) bool { return p.active(p.flows[i].from) && p.active(p.flows[i].to) }

func (p *planner) full() bool { return len(p.plan)+p.waiting >= p.room }

// add plans a retest of a flow, unless that is -1.
func (p *planner) add(i int32) {
	if i >= 0 && !p.full() {
		p.plan = append(p.plan, p.retestOf(i, results.Reference))
		p.mark(i)
	}
}

func (p *planner) mark(i int32) {
	p.chosen[i] = true
	for way, crossings := range p.flows[i].ways {
		for _, c := range crossings {
			if c.chance == 1 && p.timedWays()&[2]Side{wayOut, wayBack}[way] != 0 {
				p.covered[c.part] |= c.side
			}
		}
	}
}

// chooseControls takes a few of the flows that were as fast as expected, and that no fault touches.
// Far ones come first, since they meet most of what may disturb a retest.
func (p *planner) chooseControls() {
	const most = 17 // a prime, so that all take their turn
	for _, class := range slices.Backward(p.Classes) {
		stride := len(class.flows)/most + 1
		for start := 0; start < stride; start++ {
			for at := start; at < len(class.flows) && len(p.controls) < most; at += stride {
				if p.isControl(class.flows[at]) {
					p.controls = append(p.controls, class.flows[at])
				}
			}
		}
	}
}

func (p *planner) isControl(i int32) bool {
	f := &p.flows[i]
	m := f.best()
	if m == nil || f.failed() || f.older > 0 || !p.usable(i) || m.time > f.expected()*math.Exp(p.Noise)+f.reach {
		return false
	}
	return !p.slow.isRaised(f) && !p.lossy.touchesNarrow(f)
}

// addToWave plans a retest that must be well apart from its like in other waves, and beside a control.
func (p *planner) addToWave(wave int, r results.Retest) {
	for len(p.waves) <= wave {
		p.waves = append(p.waves, nil)
	}
	p.waves[wave], p.waiting = append(p.waves[wave], r), p.waiting+1
}

func (p *planner) addControlled(wave int, i int32) {
	if i >= 0 && !p.full() {
		p.addToWave(wave, p.retestOf(i, results.Reference))
		p.mark(i)
	}
}

// flushWaves plans the waves, with a control in every few places, and with more to fill a short wave.
func (p *planner) flushWaves() {
	control := func() {
		if len(p.controls) > 0 {
			next := p.controls[(len(p.plan)+len(p.sweep.Retests))%len(p.controls)]
			p.plan = append(p.plan, p.retestOf(next, results.Reference))
		}
	}
	for _, wave := range p.waves {
		for range burst - 1 - len(wave) {
			control()
		}
		for i, r := range wave {
			if i%(2*burst-2) == 0 {
				control()
			}
			p.plan = append(p.plan, r)
		}
		if len(wave)%(2*burst-2) >= burst || len(wave)%(2*burst-2) == 0 {
			control()
		}
	}
	p.waves, p.waiting = nil, 0
}

// pick returns the flow that is best for a retest, or -1: one that crosses no other fault, has not
// been retested, and goes by parts that the plan has not used. Cost, unless it is nil, comes first.
func (p *planner) pick(s *search, flows []int32, cost func(*flow) float64) int32 {
	best, least := int32(-1), math.Inf(1)
	for _, i := range flows {
		f := &p.flows[i]
		if !p.usable(i) || f.failed() && s != p.failed {
			continue
		}
		total := float64(len(f.retests)+2*count(p.chosen[i])) + float64(count(f.best() == nil))/2
		for _, way := range f.ways {
			for _, c := range way {
				total += 4*float64(count(s.faults[c.part] != nil)) + float64(count(p.covered[c.part] != 0))/16
			}
		}
		if cost != nil {
			total += cost(f)
		}
		if total < least {
			best, least = i, total
		}
	}
	return best
}

// through returns the flows that cross a side of a part for certain.
func (p *planner) through(part int32, side Side) []int32 {
	var flows []int32
	for _, v := range p.visits[part] {
		if v.sure&side != 0 {
			flows = append(flows, v.flow)
		}
	}
	return flows
}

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
		p.tryToClear(c, flows)
	}
	if c.Status >= Found && s == p.slow && missing <= 0 && (c.Kind == Port || c.Kind == Pair || p.bulk() && c.Share == 1) {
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
		p.plan = append(p.plan, results.Retest{From: int(from), Purpose: purpose, First: math.NaN(), Cell: results.Cell{To: to}})
	}
}

// varyPath repeats a pair under new labels, which tells its ends from the path that it happened to take.
func (p *planner) varyPath(c *Culprit) {
	f := &p.flows[c.flows[0]]
	if c.Kind != Pair || f.label == 0 {
		return
	}
	for range confirmations - len(p.visits[c.fault.part]) {
		p.addPair(f.from, f.to, results.Reference)
	}
}

// tryNeighbours tests each end of a pair with others on the far leaf. In a congested sweep, a bad cable would show on no other flow.
func (p *planner) tryNeighbours(c *Culprit) {
	f := &p.flows[c.flows[0]]
	if !f.congested || len(p.Cables) > 0 {
		return
	}
	for _, ends := range [][2]int32{{c.A, c.B}, {c.B, c.A}} {
		flows := p.through(p.partIDs.find(Part{Kind: Port, A: ends[0]}), Both)
		flows = slices.DeleteFunc(flows, func(i int32) bool { return p.isNear(&p.flows[i]) || slices.Contains(c.flows, i) })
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

// stream plans one-way retests of some flows, in each direction of a part that has none yet. To
// be sure, a direction that was slow gets as many as rule a disturbance out.
func (p *planner) stream(flows []int32, part int32, so streamTest, sure bool) {
	if p.sweep.Kernel.Streams() || so.isSlow(p.needed) {
		return
	}
	for d := range directions {
		missing := count(so.fastest[d] == 0)
		if sure && so.slow[d] > 0 {
			missing = p.needed - so.slow[d]
		}
		for wave := range missing {
			cost := func(f *flow) float64 {
				_, found := f.wayIn(d, part)
				return 1000*float64(count(!found)) + float64(len(f.streams[0])+len(f.streams[1]))
			}
			i := p.pick(p.slow, flows, cost)
			if i < 0 || p.full() {
				return
			}
			way, found := p.flows[i].wayIn(d, part)
			if found {
				p.addStream(i, way, wave, sure && so.slow[d] > 0)
			}
		}
	}
}

// wayIn returns the way of a flow that crosses a part in a direction.
func (f *flow) wayIn(d int, part int32) (way int, found bool) {
	for way := range f.ways {
		if own, crosses := f.direction(way, part); crosses && own == d {
			return way, true
		}
	}
	return 0, false
}

func (p *planner) addStream(i int32, way, wave int, apart bool) {
	oneWay := func(i int32, way int) results.Retest {
		f := &p.flows[i]
		ranks := [2]int32{f.from, f.to}
		cell := results.Cell{To: ranks[1-way], Label: f.label}
		return results.Retest{From: int(ranks[way]), Purpose: results.OneWay, First: math.NaN(), Cell: cell}
	}
	if apart {
		p.addToWave(wave, oneWay(i, way))
	} else {
		p.plan = append(p.plan, oneWay(i, way))
	}
	// Streams are compared with those of the best flows.
	for ; p.yardsticks < 2; p.yardsticks++ {
		best := slices.DeleteFunc(slices.Clone(p.Nearest().flows), func(i int32) bool {
			f := &p.flows[i]
			return !p.isControl(i) || len(f.streams[0]) > 0 || p.chosen[i]
		})
		if len(best) > 0 {
			p.plan, p.chosen[best[0]] = append(p.plan, oneWay(best[0], 0)), true
		}
	}
}

// checkDistances tests the fastest flows of each distance that takes longer than the nearest by enough to hide a fault.
func (p *planner) checkDistances() {
	for _, class := range p.Classes {
		if !class.toStream {
			continue
		}
		// Both ways of one flow are needed, since a fault may lie on either.
		flows := slices.DeleteFunc(slices.Clone(class.flows), func(i int32) bool { return !p.flows[i].measured() || !p.usable(i) })
		slices.SortStableFunc(flows, func(a, b int32) int {
			f, g := &p.flows[a], &p.flows[b]
			return cmp.Or(len(g.streams[0])-len(f.streams[0]), cmp.Compare(f.best().time, g.best().time))
		})
		flows = flows[:min(len(flows), 1)]
		if math.IsNaN(class.Alone) {
			p.add(p.pick(p.slow, flows, nil))
		}
		p.stream(flows, -1, class.streams, true)
	}
}

// followLeads measures unexplained slow flows again, until one is fast or they add up to a fault.
func (p *planner) followLeads() {
	untried := 0
	for _, lead := range p.Unexplained {
		switch {
		case !p.usable(lead.flow) || p.chosen[lead.flow] || lead.Retests > 2*p.needed:
		case lead.Retests > 0:
			for wave := range min(lead.Retests, p.needed) {
				p.addControlled(wave, lead.flow)
			}
		case untried < max(p.Budget, len(p.Ends)/2):
			untried++
			p.add(lead.flow)
		}
	}
}

// followLosses measures again the flows that lost packets alone, and the worst of those that lost some in the sweep.
func (p *planner) followLosses() {
	var untried []int32
	tried := 0
	for i := range int32(len(p.flows)) {
		f := &p.flows[i]
		lossyAlone := len(f.retests) > 0 && !slices.ContainsFunc(f.retests, func(m measurement) bool { return !p.losesPackets(f, &m) })
		switch {
		case !p.usable(i) || p.chosen[i] || p.lossy.touchesNarrow(f):
		case lossyAlone && len(f.retests) < confirmations:
			p.add(i)
		case f.sweep.resent > lossThreshold && len(f.retests) == 0:
			untried = append(untried, i)
		case f.sweep.resent > lossThreshold:
			tried++
		}
	}
	slices.SortStableFunc(untried, func(a, b int32) int { return cmp.Compare(p.flows[b].sweep.resent, p.flows[a].sweep.resent) })
	for _, i := range untried[:max(min(len(untried), p.Budget-tried), 0)] {
		p.add(i)
	}
}

// coverParts crosses each part that was never seen fast, or that mostly lost packets. A first retest
// crosses as many such parts as it can, since it will likely clear them all. Further ones cross as few.
func (p *planner) coverParts() {
	open := make([]Side, len(p.parts))
	var parts []int32
	for part := range int32(len(p.parts)) {
		kind := p.parts[part].Kind
		if kind == Pair || kind == Core {
			continue
		}
		open[part] = p.openSide(part, math.Log1p(p.Threshold/2)) | p.lossySide(part)
		if open[part] != 0 {
			parts = append(parts, part)
		}
	}
	// Bundles are many, and come last.
	slices.SortStableFunc(parts, func(a, b int32) int { return count(p.parts[a].Kind == Bundle) - count(p.parts[b].Kind == Bundle) })
	for _, part := range parts {
		for _, side := range directions {
			if p.full() || open[part]&^p.covered[part]&side == 0 {
				continue
			}
			flows := p.through(part, side&p.timedWays())
			tries := 0
			for _, i := range flows {
				tries += len(p.flows[i].retests) * count(!p.slow.isRaised(&p.flows[i]))
			}
			if tries > p.needed {
				continue
			}
			p.add(p.pick(p.slow, flows, func(f *flow) float64 {
				if tries > 0 {
					return p.openParts(f, open)
				}
				return -p.openParts(f, open) / 2
			}))
		}
	}
}

func (p *planner) openParts(f *flow, open []Side) float64 {
	n := 0.0
	for _, way := range f.ways {
		for _, c := range way {
			n += float64(count(open[c.part]&^p.covered[c.part]&c.side != 0)) * float64(c.chance)
		}
	}
	return n / 2
}

// lossySide returns the directions of a part in which most flows of the sweep lost packets, and that have too few retests.
func (p *planner) lossySide(part int32) Side {
	const enough = 2 // a retest may be too short to lose a packet
	var open Side
	if p.parts[part].Kind == Bundle || p.lossy.faults[part] != nil {
		return 0
	}
	for _, side := range directions {
		balance, retests := 0, 0
		for _, v := range p.visits[part] {
			f := &p.flows[v.flow]
			if v.sure&side&p.timedWays() == 0 {
				continue
			}
			retests += len(f.retests)
			if f.sweep.time > 0 && !p.lossy.touchesNarrow(f) {
				balance += 2*count(f.sweep.resent > lossThreshold/2) - 1
			}
		}
		if balance > 0 && retests < enough {
			open |= side
		}
	}
	return open
}
