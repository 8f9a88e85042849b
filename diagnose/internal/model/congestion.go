package model

import (
	"math"
	"slices"
)

// Congestion describes the flows that were slow in the sweep and fast alone.
type Congestion struct {
	Part     Part    // the narrowest that most of them crossed
	Share    float64 // of all flows, an estimate
	Eased    int     // how many of them were retested
	Loaded   float64 // their median time in the sweep
	Alone    float64 // and alone
	Examples [][2]int

	// Uncontrolled says that the retests do not show how fast a sound flow is alone: all of them crossed
	// the part, which is in a host, or a few were clearly faster than the norm.
	Uncontrolled bool
}

// eased reports whether a flow was faster alone than in the sweep by more than noise.
func (s *Study) eased(f *flow) bool {
	return len(f.retests) > 0 && f.sweep.time > 0 && f.residual(&f.sweep, f.best().time) > s.bar
}

// beatsNorm reports whether a flow was clearly faster in a retest than sound ones are taken to be.
func (s *Study) beatsNorm(i int32) bool {
	limit := s.flows[i].base * math.Exp(-s.outlierBar())
	return slices.ContainsFunc(s.flows[i].retests, func(m measurement) bool { return m.time < limit })
}

// findCongestion marks the flows through each part where many were slow only in the sweep.
// Flows within a leaf and flows across leaves share different links, and are counted apart.
func (s *Study) findCongestion() {
	slow, eased := make([]bool, len(s.flows)), make([]bool, len(s.flows))
	var all tally
	for i := range s.flows {
		f := &s.flows[i]
		slow[i] = f.sweep.time > 0 && f.excess(&f.sweep) > s.bar
		eased[i] = s.eased(f)
		all.add(f, slow[i], eased[i])
		f.congested = s.Oversubscription > 1 && !s.Run.Settings.Serial && s.bulk() && !s.isNear(f)
		f.congested = f.congested || s.takesAnyPath(f.from, f.to) // no retest could show otherwise
	}
	where, narrowest := Part{Kind: Fabric}, math.MaxInt
	for p, visits := range s.visits {
		if all.eased < 2 || len(visits) < 2 {
			continue
		}
		var tallies [2]tally
		for _, v := range visits {
			f := &s.flows[v.flow]
			tallies[count(s.isNear(f))].add(f, slow[v.flow], eased[v.flow])
		}
		for _, v := range visits {
			f := &s.flows[v.flow]
			f.congested = f.congested || tallies[count(s.isNear(f))].isCongested()
		}
		holdsMost := 10*(tallies[0].eased+tallies[1].eased) >= 9*all.eased
		if holdsMost && len(visits) < narrowest {
			where, narrowest = s.parts[p], len(visits)
		}
	}
	if all.eased > 0 {
		s.describeCongestion(where, all, eased)
	}
}

func (s *Study) isNear(f *flow) bool { return s.Classes[f.class].Distance == 0 }

// tally counts flows to estimate the share that were slow only in the sweep.
type tally struct{ sampled, slow, retested, eased int }

func (t *tally) add(f *flow, slow, eased bool) {
	fair := f.sweep.time > 0 && !f.extreme
	t.sampled += count(fair)
	t.slow += count(fair && slow)
	t.retested += count((slow || eased) && len(f.retests) > 0)
	t.eased += count(eased)
}

func (t *tally) share() float64 {
	return float64(t.slow) / float64(max(t.sampled, 1)) * float64(t.eased) / float64(max(t.retested, 1))
}

func (t *tally) isCongested() bool { return t.eased > 1 && t.share() > congested }

func (s *Study) describeCongestion(where Part, all tally, eased []bool) {
	c := &Congestion{Part: where, Share: all.share(), Eased: all.eased}
	var loaded, alone []float64
	for i := range s.flows {
		if f := &s.flows[i]; eased[i] {
			loaded, alone = append(loaded, f.sweep.mean), append(alone, f.best().mean)
			c.Examples = appendExample(c.Examples, f)
		}
	}
	c.Loaded, c.Alone = Median(loaded), Median(alone)
	c.Uncontrolled = where.IsEndpoint() && !slices.ContainsFunc(s.retested, func(i int32) bool {
		return !s.crosses(i, &fault{part: s.partIDs.find(where), side: Both})
	})
	c.Uncontrolled = c.Uncontrolled || slices.ContainsFunc(s.retested, s.beatsNorm)
	s.Congestion = c
}

// Widespread reports whether so many flows were slowed that the sweep may hide a mild fault.
func (c *Congestion) Widespread() bool { return c != nil && c.Eased > 1 && c.Share > congested }
