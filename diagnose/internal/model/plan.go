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
	turns    []*turn
	planned  int            // retests in them, without the controls
	room     int            // for so many
	chosen   map[int32]bool // flows
	covered  map[int32]Side // by part: the directions that the plan crosses
	controls []int32        // flows
}

// Plan returns the retests to make next: the slowest cells first, then those that settle each
// culprit, the worst first, follow up what is unexplained, and cross the parts that were never seen fast.
func (a *Analysis) Plan() []results.Retest {
	newPlanner := func(s *Study) *planner {
		p := &planner{Study: s, chosen: map[int32]bool{}, covered: map[int32]Side{}}
		p.chooseControls()
		return p
	}
	if a.isFirstRound() {
		return newPlanner(a.Between).repeatSlowest()
	}
	return append(newPlanner(a.Between).followUp(), newPlanner(a.Within).followUp()...)
}

func (p *planner) followUp() []results.Retest {
	left := runFactor*p.Budget + 4*len(p.Ends) - len(p.sweep.Retests)
	p.room = min(roundFactor*p.Budget, left)
	for _, c := range p.worstFirst() {
		p.settle(p.slow, c)
	}
	for _, c := range p.Lossy {
		p.settle(p.lossy, c)
	}
	for _, c := range p.Failed {
		p.separate(p.failed, c)
		p.varyPath(c)
	}
	p.checkNorms()
	p.followFastest()
	p.followOutliers()
	p.followLimits()
	p.sampleUplinks()
	p.repeatLossyPairs()
	p.followLosses()
	p.room += min(len(p.Ends)/2, max(left-p.room, 0))
	p.coverParts()
	return p.finish()
}

// worstFirst returns the slow parts, by how many times slower they are.
func (s *Study) worstFirst() []*Culprit {
	return slices.SortedStableFunc(slices.Values(s.Slow), func(p, q *Culprit) int {
		return cmp.Compare(q.fault.size, p.fault.size)
	})
}

// isFirstRound reports whether the slowest cells are to be planned.
func (a *Analysis) isFirstRound() bool {
	return len(a.slowest) > 0 && !slices.ContainsFunc(a.sweep.Retests, func(r results.Retest) bool {
		return r.Purpose == results.Slowest
	})
}

// repeatSlowest plans the slowest cells, with up to half of the places given to culprits that have none among them.
func (p *planner) repeatSlowest() []results.Retest {
	var extra []results.Retest
	for _, c := range p.worstFirst() {
		shown := slices.ContainsFunc(c.flows, func(i int32) bool {
			return slices.ContainsFunc(p.slowest[:len(p.slowest)/2], func(r results.Retest) bool {
				return p.isOf(r, i)
			})
		})
		if shown || len(extra) >= p.Budget/2 {
			continue
		}
		if i := p.pick(p.slow, c.flows, nil); i >= 0 {
			extra = append(extra, p.retestOf(i, results.Slowest))
		}
	}
	others := slices.DeleteFunc(slices.Clone(p.slowest), func(r results.Retest) bool {
		return slices.ContainsFunc(extra, func(e results.Retest) bool {
			return e.From == r.From && e.Cell.To == r.Cell.To
		})
	})
	slowest := slices.Concat(others[:min(len(others), p.Budget-len(extra))], extra)
	slices.SortStableFunc(slowest, func(a, b results.Retest) int { return cmp.Compare(b.First, a.First) })
	for _, r := range slowest {
		var test *series
		if len(p.Slow) > 0 {
			test = &series{} // beside a control, it counts towards the sequential test of a suspect
		}
		p.schedule(r, test)
	}
	return p.finish()
}

func (p *planner) isOf(r results.Retest, flow int32) bool {
	return p.key(flowKey{int32(r.From), r.Cell.To, r.Cell.Label}) == p.flows[flow].flowKey
}

func (p *planner) retestOf(i int32, purpose results.Purpose) results.Retest {
	f := &p.flows[i]
	r := results.Retest{From: int(f.from), Purpose: purpose, First: math.NaN(),
		Cell: results.Cell{To: f.to, Label: f.label}}
	if f.sweep.time > 0 {
		r.First = f.sweep.mean
	}
	return r
}

// usable reports whether a retest of a flow can be expected to get a time.
func (p *planner) usable(i int32) bool {
	f := &p.flows[i]
	return p.active(f.from) && p.active(f.to) && !f.failed()
}

func (p *planner) full() bool { return p.planned >= p.room }

// add plans a retest of a flow, unless that is -1.
func (p *planner) add(i int32) { p.addTo(nil, i) }

// addTo is add for a retest in a series.
func (p *planner) addTo(in *series, i int32) {
	if i < 0 || p.full() {
		return
	}
	p.schedule(p.retestOf(i, results.Reference), in)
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
	if m == nil || f.older > 0 || !p.usable(i) || m.time > f.expected()*math.Exp(p.Noise)+f.hopDelay {
		return false
	}
	return !f.blamed && !p.lossy.touchesNarrow(f)
}

// pick returns the flow that is best for a retest, or -1: one that crosses no other fault, has not
// been retested, and goes by parts that the plan has not used. Cost, unless it is nil, comes first.
func (p *planner) pick(s *search, flows []int32, cost func(*flow) float64) int32 {
	best, least := int32(-1), math.Inf(1)
	for _, i := range flows {
		f := &p.flows[i]
		if !p.usable(i) {
			continue
		}
		total := float64(f.tries()+2*count(p.chosen[i])) + float64(count(f.best() == nil))/2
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
