package model

import (
	"math"
	"slices"

	"linktest/internal/base/stats"
)

// Congestion describes the flows that were slow in the sweep and fast alone.
type Congestion struct {
	Part      Part     // the narrowest that most of them crossed
	Share     float64  // of all flows, an estimate
	FastAlone [][2]int // the ranks of those that were retested
	Loaded    float64  // their median time in the sweep
	Alone     float64  // and alone

	// Uncontrolled says that the retests do not show how fast a sound flow is alone: all of them crossed
	// the part, which is in a host, or a few were clearly faster than the norm.
	Uncontrolled bool
}

// fastAlone reports whether a flow was faster alone than in the sweep by more than noise.
func (s *Study) fastAlone(f *flow) bool {
	return len(f.retests) > 0 && f.sweep.time > 0 && f.residual(&f.sweep, f.best().time) > s.cutoff
}

// beatsNorm reports whether a flow was clearly faster in a retest than sound ones are taken to be.
func (s *Study) beatsNorm(i int32) bool {
	limit := s.flows[i].base * math.Exp(-s.outlierCutoff())
	return slices.ContainsFunc(s.flows[i].retests, func(m measurement) bool { return m.time < limit })
}

// findCongestion marks the flows through each part where many were slow only in the sweep.
// Flows within a leaf and flows across leaves share different links, and are counted apart.
func (s *Study) findCongestion() {
	slow, fastAlone := make([]bool, len(s.flows)), make([]bool, len(s.flows))
	var all tally
	for i := range s.flows {
		f := &s.flows[i]
		slow[i] = f.sweep.time > 0 && f.excess(&f.sweep) > s.cutoff
		fastAlone[i] = s.fastAlone(f)
		all.add(f, slow[i], fastAlone[i])
		f.congested = s.Oversubscription > 1 && !s.Run.Settings.Serial && s.bulk() && !s.isNear(f)
		f.congested = f.congested || s.takesAnyPath(f.from, f.to) // no retest could show otherwise
	}
	where, narrowest := Part{Kind: Fabric}, math.MaxInt
	for p, visits := range s.visits {
		if all.fastAlone < 2 || len(visits) < 2 {
			continue
		}
		var tallies [2]tally
		for _, v := range visits {
			f := &s.flows[v.flow]
			tallies[count(s.isNear(f))].add(f, slow[v.flow], fastAlone[v.flow])
		}
		for _, v := range visits {
			f := &s.flows[v.flow]
			f.congested = f.congested || tallies[count(s.isNear(f))].isCongested()
		}
		holdsMost := 10*(tallies[0].fastAlone+tallies[1].fastAlone) >= 9*all.fastAlone
		if holdsMost && len(visits) < narrowest {
			where, narrowest = s.parts[p], len(visits)
		}
	}
	if all.fastAlone > 0 {
		s.describeCongestion(where, all, fastAlone)
	}
}

func (s *Study) isNear(f *flow) bool { return s.Classes[f.class].Distance == 0 }

// tally counts flows to estimate the share that were slow only in the sweep.
type tally struct{ sampled, slow, retested, fastAlone int }

func (t *tally) add(f *flow, slow, fastAlone bool) {
	fair := f.sweep.time > 0 && !f.extreme
	t.sampled += count(fair)
	t.slow += count(fair && slow)
	t.retested += count((slow || fastAlone) && len(f.retests) > 0)
	t.fastAlone += count(fastAlone)
}

func (t *tally) share() float64 {
	return float64(t.slow) / float64(max(t.sampled, 1)) * float64(t.fastAlone) / float64(max(t.retested, 1))
}

func (t *tally) isCongested() bool { return t.fastAlone > 1 && t.share() > congested }

func (s *Study) describeCongestion(where Part, all tally, fastAlone []bool) {
	c := &Congestion{Part: where, Share: all.share()}
	var loaded, alone []float64
	for i := range s.flows {
		if f := &s.flows[i]; fastAlone[i] {
			loaded, alone = append(loaded, f.sweep.mean), append(alone, f.best().mean)
			c.FastAlone = append(c.FastAlone, f.ranks())
		}
	}
	c.Loaded, c.Alone = stats.Median(loaded), stats.Median(alone)
	c.Uncontrolled = where.IsEndpoint() && !slices.ContainsFunc(s.retested, func(i int32) bool {
		return !s.crosses(i, &fault{part: s.partIDs.find(where), side: Both})
	})
	c.Uncontrolled = c.Uncontrolled || slices.ContainsFunc(s.retested, s.beatsNorm)
	s.Congestion = c
}

// Widespread reports whether so many flows were slowed that the sweep may hide a mild fault.
func (c *Congestion) Widespread() bool {
	return c != nil && len(c.FastAlone) > 1 && c.Share > congested
}
