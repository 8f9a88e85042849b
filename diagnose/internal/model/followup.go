package model

import (
	"cmp"
	"math"
	"slices"
)

// followOutliers measures unexplained slow flows again, until one is fast or they add up to a fault.
func (p *planner) followOutliers() {
	untried := 0
	for _, outlier := range p.Unexplained {
		needed := p.needed(outlier.Measured / outlier.Expected)
		switch {
		case !p.usable(outlier.flow) || p.chosen[outlier.flow] || outlier.Retests > 2*needed:
		case outlier.Retests > 0:
			var test series
			for range min(outlier.Retests, needed) {
				p.addTo(&test, outlier.flow)
			}
		case untried < max(p.Budget, len(p.Ends)/2):
			untried++
			p.add(outlier.flow)
		}
	}
}

// followFastest pairs up the ends of the flows that beat the norm, where collisions may have hidden that
// these are fast with each other too. Then they set the norm, and the others are slow.
func (p *planner) followFastest() {
	if !p.Congestion.Widespread() {
		return
	}
	fast := map[int32]bool{}
	for _, i := range p.retested {
		for _, end := range p.members(&p.flows[i]) {
			fast[end] = fast[end] || p.beatsNorm(i)
		}
	}
	for i := range int32(len(p.flows)) {
		f := &p.flows[i]
		if ends := p.members(f); fast[ends[0]] && fast[ends[1]] && f.tries() == 0 && !p.chosen[i] && p.usable(i) {
			p.add(i)
		}
	}
}

// LimitPartners is with how many partners retests must show that an end misses a limit.
const LimitPartners = 2

// followLimits retests the fastest flows of each end that misses its limit, unless most do.
func (p *planner) followLimits() {
	var missing []int32
	for e, endStats := range p.Stats {
		if limit := p.Ends[e].Limit; limit > 0 && endStats.Mean > limit && endStats.Sound && !p.within {
			missing = append(missing, int32(e))
		}
	}
	if 2*len(missing) > len(p.Ends) {
		return
	}
	for _, end := range missing {
		flows := slices.DeleteFunc(p.throughPort(end), func(i int32) bool {
			return !p.flows[i].measured() || p.flows[i].tries() > 0 || !p.usable(i)
		})
		slices.SortFunc(flows, p.byBestTime)
		wanted := max(LimitPartners-p.Stats[end].Retested, count(p.Stats[end].Collided))
		for _, i := range flows[:min(wanted, len(flows))] {
			p.add(i)
		}
	}
}

// repeatLossyPairs measures again each pair that lost packets in a retest, until enough others have lost none.
func (p *planner) repeatLossyPairs() {
	repeated := map[int32]bool{}
	for _, i := range p.retested {
		f := &p.flows[i]
		lost := slices.ContainsFunc(f.retests, func(m measurement) bool { return p.losesPackets(f, &m) })
		if !lost || p.within || repeated[p.pairOf(f)] || !p.usable(i) || f.blamed || p.lossy.touches(f) {
			continue
		}
		repeated[p.pairOf(f)] = true
		sample := p.sampleOf(p.pairOf(f), p.losesPackets)
		for range min(outvoting*sample.slow-sample.fast, maxTries-sample.slow-sample.fast, confirmations) {
			p.add(i)
		}
	}
}

// followLosses measures again the worst of the flows that lost packets in the sweep.
func (p *planner) followLosses() {
	var untried []int32
	tried := 0
	for i := range int32(len(p.flows)) {
		switch f := &p.flows[i]; {
		case !(f.sweep.resent > lossThreshold) || !p.usable(i) || p.chosen[i] || p.lossy.touchesNarrow(f):
		case f.tries() == 0:
			untried = append(untried, i)
		default:
			tried++
		}
	}
	slices.SortStableFunc(untried, func(a, b int32) int {
		return cmp.Compare(p.flows[b].sweep.resent, p.flows[a].sweep.resent)
	})
	for _, i := range untried[:max(min(len(untried), p.Budget-tried), 0)] {
		p.add(i)
	}
}

// coverParts crosses each part that was never seen fast, or that mostly lost packets. A retest
// crosses as many such parts as it can, since it will likely clear them all.
func (p *planner) coverParts() {
	open, lossy := make([]Side, len(p.parts)), make([]Side, len(p.parts))
	var parts []int32
	for part := range int32(len(p.parts)) {
		kind := p.parts[part].Kind
		if kind == Pair || kind == Core && !p.within {
			continue
		}
		lossy[part] = p.lossySide(part)
		open[part] = p.openSide(part, math.Log1p(p.Threshold/2)) | lossy[part]
		if open[part] != 0 {
			parts = append(parts, part)
		}
	}
	// Bundles are many, and come last.
	slices.SortStableFunc(parts, func(a, b int32) int {
		return count(p.parts[a].Kind == Bundle) - count(p.parts[b].Kind == Bundle)
	})
	for _, part := range parts {
		for _, side := range directions {
			if p.full() || open[part]&^p.covered[part]&side == 0 {
				continue
			}
			flows := p.through(part, side&p.timedWays())
			tries := 0
			for _, i := range flows {
				tries += len(p.flows[i].retests) * count(!p.flows[i].blamed)
			}
			if tries > p.needed(1) && lossy[part]&side == 0 {
				continue
			}
			p.add(p.pick(p.slow, flows, func(f *flow) float64 {
				// Without routes, only flows within a leaf can run at once.
				const aTurn = 8
				needsTurn := len(p.Cables) == 0 && p.parts[part].Kind == Port && !p.isNear(f)
				return float64(aTurn*count(needsTurn)) - p.openParts(f, open)/2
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

// lossySide returns the directions of a part in which most flows of the sweep lost packets,
// and that have too few retests.
func (p *planner) lossySide(part int32) Side {
	// So many packets lose one in a hundred, but for one time in twenty. A retest with fewer counts for less.
	const longRetest, leastWorth = 300, 1.0 / 3
	var open Side
	if p.parts[part].Kind == Bundle || p.lossy.faults[part] != nil {
		return 0
	}
	enough := 2.0
	if p.parts[part].Kind == Cable && p.traces != nil {
		enough = 4 // it may be a LAG, of which each retest takes one member
	}
	for _, side := range directions {
		balance, retests := 0, 0.0
		for _, v := range p.visits[part] {
			f := &p.flows[v.flow]
			if v.sure&side&p.timedWays() == 0 {
				continue
			}
			for _, m := range f.retests {
				retests += min(max(float64(p.sweep.Retests[m.retest].Out.Sent)/longRetest, leastWorth), 1)
			}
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
