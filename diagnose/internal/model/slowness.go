package model

import (
	"math"
	"slices"

	"linktest/internal/base/stats"
	"linktest/results"
)

// slowness is the symptom of taking longer than the norm. It asks which flows are slow and since when, and never by how
// much: no rule says what a fault does to a time. Its level is for how many steps before the retests it has lasted.
type slowness struct {
	*Study
	behind bool // other slow parts have been found already
}

// throughout is the level of a fault that was there from the start.
const throughout = math.MaxInt32

// age returns how many steps before the retests a flow was timed in the sweep.
func (s *Study) age(f *flow) float64 {
	if f.sweep.turn == results.Unknown {
		return throughout - 1
	}
	return float64(s.lastStep - f.sweep.turn + 1)
}

// searchSlowness finds the slow parts. For those that do not matter it allows, and looks for worse ones behind them.
func (s *Study) searchSlowness() {
	const depth = 3
	s.observe()
	x := s.search(slowness{Study: s})
	if s.fitDisturbance(x) {
		s.observe()
		x = s.search(slowness{Study: s})
	}
	s.slow = s.newSearch(slowness{Study: s})
	for level := 1; x.count > 0; level++ {
		s.Slow = append(s.Slow, s.takeAsGiven(x)...)
		mayHideMore := slices.ContainsFunc(x.held(), func(f *fault) bool { return !f.matters || f.share < 1 })
		if level == depth || s.isFirstRound() || !mayHideMore {
			break
		}
		s.observe()
		x = s.search(slowness{Study: s, behind: true})
	}
	s.findAlike()
	s.doubtSwitches()
	s.findDetours()
}

// takeAsGiven returns the culprits of a search, and notes in the flows what its faults account for.
func (s *Study) takeAsGiven(x *search) []*Culprit {
	culprits := x.culprits()
	for _, f := range x.held() {
		s.slow.faults[f.part] = f
		s.slow.count++
		for _, v := range s.visits[f.part] {
			flow := &s.flows[v.flow]
			sure := f.share == 1 && v.sure&f.side&s.timedWays() != 0
			mayCross := f.share < 1 || v.sure == 0
			if sure || mayCross && flow.measured() && s.isSlow(flow, flow.best()) && !f.isOutdoneBy(flow) {
				if f.matters {
					flow.blamed = true
				} else {
					flow.allowed += f.size * float64(flow.timesThrough(f.part))
				}
			}
		}
	}
	return culprits
}

// isOutdoneBy reports whether a flow stayed far slower than a fault on some paths makes its flows. Such a fault
// fits any slow flow, and must not swallow a worse one.
func (f *fault) isOutdoneBy(flow *flow) bool {
	const stalled = 10 // one retest through a slow cable may take so many times as long as its usual one
	far := float64(FarthestFactor)
	if len(flow.retests) == 1 {
		far = stalled
	}
	return f.share < 1 && len(flow.retests) > 0 && flow.slowdown(flow.best()) > far*math.Exp(f.size)
}

func (slowness) combine(a, b float64) float64 { return max(a, b) }

func (s slowness) likelihood(f *flow, out, back float64) (all, alone float64) {
	lasted := out
	if !s.sweep.Kernel.Streams() {
		lasted = max(out, back)
	}
	sweep, alone := 1.0, 1.0
	if lasted > 0 {
		alone = f.odds.alone
	}
	if lasted > s.age(f) {
		sweep = f.odds.sweep
	}
	alone /= max(f.odds.alone, 1)
	return alone * sweep / max(f.odds.sweep, 1), alone
}

func (s slowness) propose(x *search, part int32) []fault {
	p, visits := s.parts[part], s.visits[part]
	first := &s.flows[visits[0].flow]
	switch {
	case s.behind && s.slow.faults[part] != nil:
		return nil
	case len(visits) == 1 && len(first.retests) == 0:
		return nil // one measurement may always have been disturbed
	case p.Kind == Switch && x.room(part) > 0 && s.slowEachInItsOwnWay(s.EndsOf(p)):
		return nil
	}
	var faults []fault
	// Where the top switches are known, they stand for the whole fabric.
	if p.Kind != Fabric || s.Layout.Map == nil && len(s.Layout.Groups) > 2 {
		for _, side := range s.sides(part, s.sweep.Kernel.Streams()) {
			faults = append(faults, s.proposeWhole(x, part, side)...)
		}
	}
	if s.mayBePartial(p) && !s.isOfLeaves(p) && !x.plainOnly && !s.behind {
		faults = append(faults, s.proposePartial(x, part)...)
	}
	return faults
}

// excessesOf returns those of an end's flows that are more than upper bounds.
func (s slowness) excessesOf(end int32) (excesses []float64) {
	for _, i := range s.throughPort(end) {
		if f := &s.flows[i]; f.informative() {
			excesses = append(excesses, f.excess(f.best()))
		}
	}
	return excesses
}

// slowEachInItsOwnWay reports whether most of some ends have a steady time that no other of them has.
// The switch that they fill is then no explanation.
func (s slowness) slowEachInItsOwnWay(ends []int32) bool {
	var levels []float64
	for _, end := range ends {
		excesses := s.excessesOf(end)
		low := stats.Quantile(excesses, 0)
		if len(excesses) > confirmations && stats.Quantile(excesses, 0.3) < low+s.cutoff {
			levels = append(levels, low)
		}
	}
	slices.Sort(levels)
	levels = slices.CompactFunc(levels, func(a, b float64) bool { return math.Abs(a-b) < s.cutoff })
	return len(levels) > 1 && 3*len(levels) > 2*len(ends)
}

// proposeWhole supposes that a part slows all its flows, since the last time that one was fast.
func (s slowness) proposeWhole(x *search, part int32, side Side) []fault {
	// Of so many slow measurements one may look fast, and one more for each so many flows.
	const manySlow, manyFlows = 16, 256
	flows := s.through(part, side&s.timedWays())
	var slow []float64
	for _, i := range flows {
		f := &s.flows[i]
		if f.odds.sweep > 1 {
			slow = append(slow, f.sweep.time/(f.base+f.hopDelay))
		}
		for j := range f.retests {
			if !f.blamed && s.isSlow(f, &f.retests[j]) {
				slow = append(slow, f.retests[j].time/(f.base+f.hopDelay))
			}
		}
	}
	if len(slow) == 0 {
		return nil
	}
	// A measurement clears the part if it is not slow, and clearly faster than those that are.
	clearBelow := stats.Quantile(slow, 0.25) * math.Exp(-(outlierSigmas-1)*s.Noise)
	inSweep, alone, lastFast := 0, 0, float64(throughout)
	for _, i := range flows {
		f := &s.flows[i]
		clears := func(m *measurement) bool { return m.time > 0 && m.time < clearBelow*f.base && !s.isSlow(f, m) }
		if clears(&f.sweep) {
			inSweep, lastFast = inSweep+1, min(lastFast, s.age(f))
		}
		for j := range f.retests {
			alone += count(clears(&f.retests[j]))
		}
	}
	tolerated := count(len(slow) >= manySlow && (s.parts[part].Kind != Pair || len(flows) == 1)) + len(flows)/manyFlows
	var faults []fault
	if inSweep+alone <= tolerated {
		faults = append(faults, fault{part: part, side: side, level: throughout, share: 1})
	}
	// Beside a fault on some paths, late partners that are slow are likelier more of that.
	mayHaveTurned := inSweep > 0 && alone == 0 && !s.behind && s.parts[part].Kind != Pair
	if mayHaveTurned && (x.partial == 0 && !s.Varying || s.anyTurned(flows)) {
		faults = append(faults, fault{part: part, side: side, level: lastFast, share: 1,
			logPenalty: s.logPriorOfOnset()})
	}
	return faults
}

// proposePartial supposes that the unexplained slow flows through a wide part cross one bad cable of it.
func (s slowness) proposePartial(x *search, part int32) []fault {
	const minShare, maxShare = 0.005, 0.9
	// Two slow flows are two pairs, unless a pair has many paths.
	minFlows := 2 + count(s.flows[s.visits[part][0].flow].label == 0)
	slow, informative := 0, 0
	for _, v := range s.visits[part] {
		f := &s.flows[v.flow]
		if !x.surelyTouches(f) && (v.sure != 0 || s.parts[part].Kind != Cable) {
			slow += count(f.odds.isSlow())
			informative += count(f.informative())
		}
	}
	if slow < minFlows {
		return nil
	}
	share := min(max(float64(slow)/float64(informative), minShare), maxShare)
	f := fault{part: part, side: Both, level: throughout, share: share, logPenalty: logPriorOfShare(share, informative)}
	if !s.sweep.Kernel.Streams() {
		f.share = 1 - math.Sqrt(1-share) // of each of a flow's two ways
	}
	return []fault{f}
}
