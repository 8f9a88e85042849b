package model

import (
	"cmp"
	"math"
	"slices"
)

// Standing is what a sweep shows of one end.
type Standing struct {
	Time     float64 // seconds for a message, in its fastest flows; NaN if it has none
	Mean     float64 // the same with the wait for cores left in
	Expected float64 // for its generation
	Base     float64 // for the fastest generation
	Slack    float64 // that waiting for cores may add
	Hidden   bool    // other faults slow all its flows
	Slowdown float64 // Mean over that of the fastest ends of its generation
	Scatter  float64 // the median deviation of its samples, over their mean
	Shared   bool    // one of its ranks did not have a core to itself
	Sound    bool    // it was as fast as expected with some partner, and met at least two

	// Blind is the factor by which it could have been slower without being found.
	Blind float64
}

// Lead is a flow that was slow in every measurement, and that no culprit accounts for.
type Lead struct {
	From, To           int
	Measured, Expected float64
	Retests            int

	flow int32
}

func (s *Study) takeStanding() {
	s.Standing = make([]Standing, len(s.Ends))
	var ratios []float64
	for e := range s.Standing {
		s.Standing[e] = Standing{Time: math.NaN(), Mean: math.NaN(), Slowdown: math.NaN(), Scatter: math.NaN(),
			Blind: math.Inf(1)}
		part := Part{Kind: Port, A: int32(e)}
		if s.within {
			part = Part{Kind: WholeHost, A: s.Ends[e].Host}
		}
		s.Standing[e].Shared = slices.ContainsFunc(s.Ends[e].Ranks, s.sharesCore)
		if id := s.partIDs.find(part); id >= 0 {
			s.stand(&s.Standing[e], id)
		}
		if ratio := s.Standing[e].Slowdown; ratio > 0 {
			ratios = append(ratios, math.Log(ratio))
		}
	}
	if len(ratios) == 0 {
		return
	}
	// Means on shared cores are all above the expected times, which come from the fastest samples.
	normal := max(math.Exp(quantile(ratios, 0)), min(math.Exp(Median(ratios)), 1))
	for e := range s.Standing {
		s.Standing[e].Slowdown /= normal
	}
}

// telling returns the flows of a port that no other fault, older partner or partner's shared core slows.
// Failing those, it returns all.
func (s *Study) telling(part int32) (flows []*flow, hidden bool) {
	own := s.slow.faults[part]
	s.slow.faults[part] = nil
	defer func() { s.slow.faults[part] = own }()
	for _, v := range s.visits[part] {
		if f := &s.flows[v.flow]; f.measured() {
			flows = append(flows, f)
		}
	}
	older := min(s.bounds[part][0].older, s.bounds[part][1].older)
	for i, isWorse := range []func(*flow) bool{
		s.slow.isRaised,
		func(f *flow) bool { return f.older > older+f.base*s.Threshold/2 },
		func(f *flow) bool { return f.best().shared },
	} {
		if rest := slices.DeleteFunc(slices.Clone(flows), isWorse); len(rest) > 0 {
			flows = rest
		} else if i == 0 {
			hidden = true
		}
	}
	return flows, hidden
}

func (s *Study) stand(standing *Standing, part int32) {
	flows, hidden := s.telling(part)
	if len(flows) == 0 {
		return
	}
	var times, means, scatters, allowances []float64
	nearest := flows[0]
	for _, f := range flows {
		m := f.best()
		times, means = append(times, math.Log(m.time/f.expected())), append(means, math.Log(m.mean/f.expected()))
		allowances = append(allowances, (f.reach+m.slack)/f.expected())
		standing.Slack = max(standing.Slack, m.slack)
		if m.scatter >= 0 && !f.congested {
			scatters = append(scatters, float64(m.scatter))
		}
		if f.expected() < nearest.expected() {
			nearest = f
		}
	}
	ratio := math.Exp(lowestMode(times, s.Noise))
	standing.Expected, standing.Base, standing.Hidden = nearest.expected(), nearest.base, hidden
	standing.Slowdown, standing.Scatter = math.Exp(lowestMode(means, s.Noise)), Median(scatters)
	standing.Time, standing.Mean = standing.Expected*ratio, standing.Expected*standing.Slowdown
	if hidden || len(s.visits[part]) < 2 {
		return
	}
	standing.Sound = s.slow.faults[part] == nil && !s.isUncleared(part, s.bar) || ratio < 1+s.Threshold
	// Slowed by this factor, a few of its flows would be beyond all that noise, hops and cores account for.
	slices.Sort(allowances)
	allowance := allowances[min(len(allowances), confirmations)-1]
	standing.Blind = (math.Exp(s.bar+2*s.Noise) + allowance) / min(ratio, 1)
}

// isUncleared reports whether in some direction even the fastest flows through a part are slower than this logarithm.
func (s *Study) isUncleared(part int32, bar float64) bool {
	return s.bounds[part][0].excess > bar || s.bounds[part][1].excess > bar
}

// findUnexplained lists what stands in the way of calling the fabric healthy, besides culprits.
func (s *Study) findUnexplained(dipping *search) {
	for i := range s.flows {
		f := &s.flows[i]
		if f.trouble != nil && !dipping.touches(f) {
			s.Dips = append(s.Dips, f.trouble.dips...)
		}
		if lead, is := s.lead(int32(i)); is {
			s.Unexplained = append(s.Unexplained, lead)
		}
	}
	slices.SortStableFunc(s.Unexplained, func(p, q Lead) int {
		return cmp.Compare(q.Measured/q.Expected, p.Measured/p.Expected)
	})
	bar := s.bar
	if s.Oversubscription > 1 {
		bar += math.Log(s.Oversubscription)
	}
	for p, part := range s.parts {
		if part.Kind != Pair && s.isUncleared(int32(p), bar) && s.needsRetest(int32(p), bar) {
			s.Untested = append(s.Untested, part)
		}
	}
}

func (s *Study) lead(i int32) (Lead, bool) {
	f := &s.flows[i]
	if !f.informative() {
		return Lead{}, false
	}
	predicted, m := s.slow.predictedAtWorst(f), f.best()
	bar := s.bar
	if predicted > f.expected()*(1+s.Threshold) {
		bar *= 2 // faulty parts are erratic
	}
	beyondHops := m.time-predicted > s.HopTime(predicted)*hiddenHops || s.isNear(f) && s.bulk()
	if f.residual(m, predicted) <= bar || !beyondHops && len(f.retests) > 1 {
		return Lead{}, false
	}
	return Lead{From: int(f.from), To: int(f.to), Measured: m.time, Expected: predicted, Retests: len(f.retests),
		flow: i}, true
}

// needsRetest reports whether a part has a direction that was never fast, and that no fault accounts for.
func (s *Study) needsRetest(part int32, bar float64) bool {
	return s.openSide(part, bar) != 0
}

// openSide returns the directions of a part whose flows are all slow, and not all for a known reason.
func (s *Study) openSide(part int32, bar float64) Side {
	var open Side
	if s.slow.faults[part] != nil {
		return 0
	}
	for d, side := range directions {
		if !(s.bounds[part][d].excess > bar) {
			continue
		}
		unexplained, explained := false, false
		for _, v := range s.visits[part] {
			f := &s.flows[v.flow]
			if v.sure&side&s.timedWays() == 0 || !f.measured() || s.slow.isRaised(f) {
				continue
			}
			residual := f.residual(f.best(), s.slow.predicted(f))
			if s.wouldShow(f, s.bounds[part][d].older, residual) {
				unexplained, explained = unexplained || residual > bar && f.congested, explained || residual <= bar
			}
		}
		if unexplained && !explained {
			open |= side
		}
	}
	return open
}
