package model

import (
	"cmp"
	"math"
	"slices"

	"linktest/internal/base/stats"
)

// EndStats is what a sweep shows of one end. Its times are seconds for a message, and NaN if it has none.
type EndStats struct {
	Time     float64 // with its best partners
	Mean     float64 // the same with the wait for cores left in
	Expected float64 // for its generation
	Base     float64 // for the fastest generation
	Slack    float64 // that waiting for cores may add
	Slowdown float64 // Mean over that of the usual end of its generation
	Scatter  float64 // the median deviation of its samples, over their mean
	Fastest  float64 // of all its measurements

	Flows, Retested, Samples int // flows measured, flows retested, and samples in all

	Collided bool // Time is from a sweep in which others may have been in its way
	Hidden   bool // other faults slow all its flows
	OneSided bool // of the two cells with nearly every partner, only the one that it started is slow, or only the other
	Shared   bool // one of its ranks did not have a core to itself
	Sound    bool // it was as fast as expected with some partner

	// Detectable is the least factor by which it would have had to be slower to be found.
	Detectable float64
}

// Outlier is a flow that was slow in every measurement, and that no culprit accounts for.
type Outlier struct {
	From, To           int
	Measured, Expected float64
	Retests            int

	flow int32
}

func (s *Study) summarizeEnds() {
	s.Stats = make([]EndStats, len(s.Ends))
	var ratios []float64
	for e := range s.Stats {
		endStats, part := &s.Stats[e], Part{Kind: Port, A: int32(e)}
		*endStats = EndStats{Time: math.NaN(), Mean: math.NaN(), Slowdown: math.NaN(), Scatter: math.NaN(),
			Fastest: math.Inf(1), Detectable: math.Inf(1), Shared: slices.ContainsFunc(s.Ends[e].Ranks, s.sharesCore)}
		if s.within {
			part = Part{Kind: WholeHost, A: s.Ends[e].Host}
		}
		if id := s.partIDs.find(part); id >= 0 {
			s.summarize(endStats, id)
		}
		if endStats.Sound {
			ratios = append(ratios, endStats.Slowdown)
		}
	}
	// Means on shared cores are all above the expected times, which come from the fastest samples.
	if usual := stats.Quantile(ratios, 0.25); usual > 1 {
		for e := range s.Stats {
			s.Stats[e].Slowdown /= usual
		}
	}
}

// crossesOther reports whether a flow crosses a slow part besides one.
func (s *Study) crossesOther(f *flow, part int32) bool {
	isOther := func(c crossing) bool {
		other := s.slow.faults[c.part]
		return c.part != part && other != nil && other.matters
	}
	return f.blamed && f.crosses(isOther)
}

// unmasked returns those of a port's flows that no other fault, older partner or partner's shared core slows.
// Failing those, it returns all.
func (s *Study) unmasked(flows []*flow, part int32) (unmasked []*flow, hidden bool) {
	newest := slices.MinFunc(flows, func(f, g *flow) int { return cmp.Compare(f.older, g.older) }).older
	for i, isWorse := range []func(*flow) bool{
		func(f *flow) bool { return s.crossesOther(f, part) },
		func(f *flow) bool { return f.older > newest },
		func(f *flow) bool { return f.best().shared },
	} {
		if slices.ContainsFunc(flows, func(f *flow) bool { return !isWorse(f) }) {
			flows = slices.DeleteFunc(flows, isWorse)
		} else if i == 0 {
			hidden = true
		}
	}
	return flows, hidden
}

// typical returns the median flow of the fastest cluster among some, by a time over the expected one.
func (s *Study) typical(flows []*flow, timeOf func(*measurement) float64) *flow {
	ratio := func(f *flow) float64 { return timeOf(f.best()) / f.expected() }
	slices.SortFunc(flows, func(f, g *flow) int { return cmp.Compare(ratio(f), ratio(g)) })
	limit := max(ratio(flows[0]), 1) * math.Exp(s.cutoff)
	n := 1
	for n < len(flows) && ratio(flows[n]) < limit {
		n++
	}
	return flows[(n-1)/2]
}

func (s *Study) summarize(endStats *EndStats, part int32) {
	flows := make([]*flow, 0, len(s.visits[part]))
	for _, v := range s.visits[part] {
		if f := &s.flows[v.flow]; f.measured() {
			flows = append(flows, f)
			endStats.Fastest = min(endStats.Fastest, f.best().time)
			endStats.Retested += count(len(f.retests) > 0)
			endStats.Samples += int(f.sweep.samples)
			for _, m := range f.retests {
				endStats.Samples += int(m.samples)
			}
		}
	}
	endStats.Flows = len(flows)
	if len(flows) == 0 {
		return
	}
	endStats.OneSided = s.isOneSided(flows, s.parts[part].A)
	flows, endStats.Hidden = s.unmasked(flows, part)
	var scatters, allowances []float64
	for _, f := range flows {
		m := f.best()
		allowances = append(allowances, (s.Classes[f.class].hopDelay+m.slack)/f.expected())
		endStats.Slack = max(endStats.Slack, m.slack)
		if m.scatter >= 0 && !f.congested {
			scatters = append(scatters, float64(m.scatter))
		}
	}
	byMean := s.typical(flows, func(m *measurement) float64 { return m.mean })
	endStats.Mean, endStats.Slowdown = byMean.best().mean, byMean.best().mean/byMean.expected()
	f := s.typical(flows, func(m *measurement) float64 { return m.time })
	endStats.Time, endStats.Expected, endStats.Base = f.best().time, f.expected(), f.base
	endStats.Collided = !f.informative()
	endStats.Scatter = stats.Median(scatters)
	own := s.slow.faults[part]
	isFast := func(f *flow) bool { return f.excess(f.best()) <= s.cutoff+s.logOversubscription(f) }
	endStats.Sound = !endStats.Hidden && (own == nil || !own.matters) && slices.ContainsFunc(flows, isFast)
	// Slowed by this factor, a few of its flows would be beyond all that noise, hops and cores account for.
	slices.Sort(allowances)
	allowance := allowances[min(len(allowances), confirmations)-1]
	least := s.least()
	if len(flows) < confirmations {
		least = s.cutoff
	}
	endStats.Detectable = (math.Exp(least+(outlierSigmas-1)*s.Noise) + allowance) / min(endStats.Time/endStats.Expected, 1)
	endStats.Detectable *= max(s.leeway[s.generation(f)], 1)
}

// isOneSided looks at the cells that passed for disturbed since their twins were fast. Chance picks no side.
func (s *Study) isOneSided(flows []*flow, end int32) bool {
	const fewest, mostOf = 5, 0.8
	var slow [2]int
	for _, f := range flows {
		cell := measurement{time: float64(f.slower), slack: f.sweep.slack}
		if !s.within && !f.congested && f.excess(&cell) > s.cutoff && f.excess(&f.sweep) < s.cutoff {
			slow[count(s.endOf[f.starter] == end)]++
		}
	}
	most := max(slow[0], slow[1])
	return most >= fewest && float64(most) >= mostOf*float64(len(flows))
}

// logOversubscription returns the logarithm of the factor by which the site allows others to slow a flow.
func (s *Study) logOversubscription(f *flow) float64 {
	if s.Oversubscription <= 1 || f.informative() {
		return 0
	}
	return math.Log(s.Oversubscription)
}

// findUnexplained lists what stands in the way of calling the fabric healthy, besides culprits.
func (s *Study) findUnexplained(dipping *search) {
	dipped, passes := 0.0, 0.0
	for i := range s.flows {
		f := &s.flows[i]
		events, trials := new(dips).events(f)
		passes += trials
		if f.trouble != nil && !dipping.touches(f) && !f.blamed {
			s.Dips, dipped = append(s.Dips, f.trouble.dips...), dipped+events
		}
		if f.informative() && !f.blamed && f.excess(f.best()) > s.outlierCutoff() && !s.isOutvoted(f) {
			s.Unexplained = append(s.Unexplained, Outlier{From: int(f.from), To: int(f.to), Measured: f.best().figure(),
				Expected: f.expected(), Retests: len(f.retests), flow: int32(i)})
		}
	}
	s.DipShare = dipped / max(passes, 1)
	if s.within {
		s.keepIsolatedOutliers()
	} else {
		s.findRunsOfDips(dipping)
		s.findOutrunning()
		s.findLasting()
	}
	slices.SortStableFunc(s.Unexplained, func(p, q Outlier) int {
		return cmp.Compare(q.Measured/q.Expected, p.Measured/p.Expected)
	})
	for p, part := range s.parts {
		if part.Kind != Pair && s.openSide(int32(p), s.cutoff) != 0 {
			s.Untested = append(s.Untested, part)
		}
	}
}

// keepIsolatedOutliers drops the slow flows within a host that are due to how it is built:
// sockets, caches and PCIe switches set a good share of the pairs apart, or add little.
func (s *Study) keepIsolatedOutliers() {
	const goodShare = 8 // one in so many
	s.Unexplained = slices.DeleteFunc(s.Unexplained, func(l Outlier) bool {
		return l.Measured < FarthestFactor*l.Expected
	})
	if goodShare*len(s.Unexplained) > len(s.flows) {
		s.Unexplained = nil
	}
}

// openSide returns the directions of a part in which no flow was within a cutoff, and some only for want of a retest.
func (s *Study) openSide(part int32, cutoff float64) Side {
	var untested, cleared Side
	for _, v := range s.visits[part] {
		f := &s.flows[v.flow]
		if !f.measured() || f.blamed {
			continue
		}
		for _, side := range directions {
			switch {
			case v.sure&side&s.timedWays() == 0:
			case f.excess(f.best()) <= cutoff+s.logOversubscription(f):
				cleared |= side
			case f.congested:
				untested |= side
			}
		}
		if cleared == Both {
			break
		}
	}
	return untested &^ cleared
}
