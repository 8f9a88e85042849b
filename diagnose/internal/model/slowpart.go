package model

import (
	"cmp"
	"math"
	"slices"

	"linktest/internal/base/stats"
	"linktest/results"
)

// flowMedian is the median measurement of a flow from the time that a fault lasted.
type flowMedian struct {
	*flow
	m      measurement
	excess float64
}

// flowMedians returns one for each flow that a culprit explains, the least slow first.
func (s slowness) flowMedians(c *Culprit) []flowMedian {
	var all []flowMedian
	// Where flows collide, the sweep overstates a fault.
	aloneOnly := s.Congestion.Widespread() && slices.ContainsFunc(c.flows, func(i int32) bool {
		return len(s.flows[i].retests) > 0
	})
	for _, i := range c.flows {
		f := &s.flows[i]
		shown := slices.Clone(f.retests)
		if f.sweep.time > 0 && c.fault.level > s.age(f) && !aloneOnly {
			shown = append(shown, f.sweep)
		}
		if len(shown) == 0 {
			continue
		}
		for _, m := range shown {
			c.Samples += int(m.samples)
		}
		slices.SortFunc(shown, func(p, q measurement) int { return cmp.Compare(p.time, q.time) })
		m := shown[(len(shown)-1)/2]
		all = append(all, flowMedian{f, m, math.Log(m.time/f.expected()) - f.allowed})
	}
	slices.SortFunc(all, func(p, q flowMedian) int { return cmp.Compare(p.excess, q.excess) })
	return all
}

// describe asks by how much a part is slow, now that it is known which flows it slows.
func (s slowness) describe(x *search, c *Culprit) {
	all := s.flowMedians(c)
	if len(all) == 0 {
		return
	}
	// A part is no slower than its fastest flows, less their noise. Far slower ones may cross a second fault.
	bound := all[(len(all)-1)/10].excess + decileOfNormal*s.Noise
	own := slices.DeleteFunc(slices.Clone(all), func(w flowMedian) bool {
		return w.excess > bound+math.Log(FarthestFactor)
	})
	median := own[(len(own)-1)/2]
	c.Measured, c.Expected = median.m.figure(), median.expected()
	size := min(median.excess, bound)
	c.fault.size = max(size, 0)
	c.flows = slices.DeleteFunc(c.flows, func(i int32) bool { return c.fault.isOutdoneBy(&s.flows[i]) })
	if c.Kind == Pair {
		size -= s.usualExcess(c.A) + s.usualExcess(c.B) // two hosts that are a little slow make no faulty pair
	}
	least := max(math.Log1p(s.Threshold)+s.Noise/float64(len(c.flows)), s.least())
	if size < least {
		return
	}
	var fastest []float64
	for _, w := range all {
		fastest, c.Shared = append(fastest, w.m.fastest/w.expected()), c.Shared || w.m.shared
	}
	c.Erratic = stats.Median(fastest) < 1+math.Expm1(median.excess)/3
	c.Steady = s.isSteady(c)
	c.Since = s.onset(c, all)
	s.offerEnds(c, all)
	s.weighEndsOfPair(c)
	c.holdToRetests(x, s.isSlow)
	switch {
	case c.Since != nil && (!s.turnedSlow(x, c) || s.allTurnedSlow(c)):
		c.Status = Suspected
	case c.Status == Suspected && (s.wasRepeated(c) || s.cannotBeLoad(c)):
		c.Status = Found
	case c.Status == Confirmed && (size < least+s.Noise || c.Retested < c.Control*(1+s.Threshold)):
		// The worst of many sound parts can just reach the threshold, and retests would repeat that faithfully.
		c.Status = Found
	}
	// Waits for cores are long. It takes a control to rule them out, or that the part explains most of its flows.
	showsInFew := c.Share == 1 && c.Since == nil && 2*c.Affected <= c.Flows
	if c.Status == Found && c.Shared && showsInFew && math.IsNaN(c.Control) {
		c.Status = Suspected
	}
	s.testDistance(c)
	c.fault.matters = !c.LongerPath
}

// usualExcess returns the logarithm of the factor by which an end is slow with most partners, below the threshold.
func (s slowness) usualExcess(end int32) float64 {
	if usual := stats.Median(s.excessesOf(end)); usual > 0 && usual < math.Log1p(s.Threshold) {
		return usual
	}
	return 0
}

// isSteady reports whether most measurements of a culprit have about the same fastest sample, and that is slow.
// Each counts by its samples: one that a stall cut short had few chances to be fast.
func (s slowness) isSteady(c *Culprit) bool {
	var ratios []float64
	var samples []int
	for _, i := range c.flows {
		f := &s.flows[i]
		for _, m := range append(slices.Clip(f.retests), f.sweep) {
			if m.time == 0 {
				continue
			}
			fastest := m.time
			if m.fastest > 0 {
				fastest = m.fastest
			}
			ratios, samples = append(ratios, fastest/f.expected()), append(samples, int(m.samples))
		}
	}
	holdsAt := func(quantile float64) bool {
		usual := stats.Quantile(slices.Clone(ratios), quantile)
		levels := []float64{usual}
		if c.Kind == Cable || c.Share < 1 {
			levels = append(levels, (usual+1)/2, 2*usual-1) // for flows that cross it on one way less, or more
		}
		balance := 0
		for i, ratio := range ratios {
			atLevel := slices.ContainsFunc(levels, func(level float64) bool {
				return math.Abs(math.Log(ratio/level)) < s.cutoff/2
			})
			balance += samples[i] * (2*count(atLevel && ratio > math.Exp(s.cutoff/2)) - 1)
		}
		return balance >= 0
	}
	// Either may fall between two levels, or among the stalled retests.
	return holdsAt(0.25) || holdsAt(0.5)
}

// onset returns the first step in which a culprit was slow, if it was sound before.
func (s slowness) onset(c *Culprit, all []flowMedian) *int32 {
	if c.fault.level == throughout {
		return nil
	}
	var steps []int32
	for _, w := range all {
		if w.sweep.time > 0 && c.fault.level > s.age(w.flow) {
			steps = append(steps, w.sweep.turn)
		}
		if w.trouble != nil {
			steps = append(steps, w.trouble.dips...)
		}
	}
	first := int32(results.Unknown)
	if len(steps) > 0 {
		first = slices.Min(steps)
	}
	return &first
}

// turnedSlow reports whether a culprit's onset is more than the order of its partners, whose late ones may lie behind
// something else that is slow. It is if a flow was fast before and is slow now, or if it turned
// within the sweep and little else is unexplained.
func (s slowness) turnedSlow(x *search, c *Culprit) bool {
	if s.anyTurned(c.flows) {
		return true
	}
	unexplained := 0
	for i := range s.flows {
		out, back := x.levels(&s.flows[i])
		unexplained += count(s.flows[i].odds.isSlow() && max(out, back) < throughout)
	}
	return *c.Since != results.Unknown && 2*unexplained <= 3*len(c.flows)
}

// allTurnedSlow reports whether many other flows were measured since a culprit turned slow, and none was fast.
// That is no fault of one part.
func (s slowness) allTurnedSlow(c *Culprit) bool {
	slow := 0
	for i := range int32(len(s.flows)) {
		f := &s.flows[i]
		isLater := f.sweep.time > 0 && c.fault.level > s.age(f)
		switch {
		case s.crosses(i, c.fault):
		case f.odds.alone < 1, isLater && f.odds.sweep < 1:
			return false
		case f.odds.alone > 1, isLater:
			slow++
		}
	}
	return slow > len(c.flows)
}

// anyTurned reports whether one of some flows was fast in the sweep and slow in its retests.
func (s slowness) anyTurned(flows []int32) bool {
	return slices.ContainsFunc(flows, func(i int32) bool {
		return s.flows[i].odds.sweep < 1 && s.flows[i].odds.alone > 1
	})
}

// offerEnds lists as alternatives the ports that all of a culprit's flows end at, unless they were
// fast with another partner since. A host that turns slow must not pass for its last pair, nor for distance.
func (s slowness) offerEnds(c *Culprit, all []flowMedian) {
	if c.IsEndpoint() || s.within {
		return
	}
	oldest := 0.0
	for _, w := range all {
		if w.odds.sweep > 1 {
			oldest = max(oldest, s.age(w.flow))
		}
	}
	fastSince := func(i int32) bool {
		f := &s.flows[i]
		return f.odds.alone < 1 || f.odds.sweep < 1 && s.age(f) <= oldest
	}
	for _, end := range s.members(all[0].flow) {
		port := Part{Kind: Port, A: end}
		avoids := func(w flowMedian) bool { return s.members(w.flow)[0] != end && s.members(w.flow)[1] != end }
		if !slices.ContainsFunc(all, avoids) && !slices.Contains(c.Alternatives, port) &&
			!slices.ContainsFunc(s.throughPort(end), fastSince) {
			c.Alternatives = append(c.Alternatives, port)
		}
	}
}

// weighEndsOfPair weighs a pair against each of its ports that adds about as much time with most other partners.
// That matters only with a neighbour, whose own time is short.
func (s slowness) weighEndsOfPair(c *Culprit) {
	if c.Kind != Pair {
		return
	}
	for _, end := range s.EndsOf(c.Part) {
		var added []float64
		for _, i := range without(s.throughPort(end), c.flows) {
			if f := &s.flows[i]; f.informative() && f.expected() > c.Expected*(1+s.Threshold) {
				added = append(added, f.best().time-f.expected())
			}
		}
		port := Part{Kind: Port, A: end}
		if stats.Median(added) > (c.Measured-c.Expected)/2 && !slices.Contains(c.Alternatives, port) {
			c.Alternatives = append(c.Alternatives, port)
			c.weighAgainst(1)
		}
	}
}

// wasRepeated reports whether a flow was about as slow in a retest as in the sweep, where retests are seldom disturbed.
func (s slowness) wasRepeated(c *Culprit) bool {
	return s.needed(c.slowdown()) <= confirmations && slices.ContainsFunc(c.flows, func(i int32) bool {
		f := &s.flows[i]
		return f.odds.sweep > 1 && slices.ContainsFunc(f.retests, func(m measurement) bool {
			return s.isSlow(f, &m) && math.Abs(math.Log(m.time/f.sweep.time)) < s.cutoff
		})
	})
}

// cannotBeLoad reports whether a sweep is enough to show a fault. Pairs of one step do not meet in a port,
// nor with small messages, and collisions would slow others than just the flows of one cable or switch.
func (s slowness) cannotBeLoad(c *Culprit) bool {
	chance := s.inSweep.share(c.slowdown())
	matches := chance == disturbed && 2*c.Affected > c.Flows
	routed := (c.Kind == Cable || c.Kind == Switch) && len(s.Cables) > 0 && matches
	unloaded := c.IsEndpoint() || s.isLeaf(c.Part) || routed || s.Run.Settings.Serial || !s.bulk()
	plain := c.Kind != Pair && c.Share == 1 && (c.Since == nil || len(c.flows) > confirmations)
	// Where many flows are slow for no known reason, it takes more than a few that are.
	const many, byChance = 0.1, 1e-6
	standsOut := chance < many || math.Pow(chance, float64(len(c.flows))) < byChance
	return unloaded && plain && standsOut && len(c.flows) > 1 && c.Retests == 0 && !s.normOfFew
}

// testDistance tells a longer path from a slower one, and sending from receiving.
func (s slowness) testDistance(c *Culprit) {
	flows, part := c.toStream(s.Study)
	c.streams = s.testStreams(flows, part, c.Measured, c.Expected)
	c.Sending, c.Receiving = c.streams.fastest[0], c.streams.fastest[1]
	if c.Side == Both && (c.Kind == Port || c.Kind == Pair) {
		c.Side = s.slowSide(c)
	}
	// A slow stream of small messages says nothing against a switch, since the hosts set its rate.
	c.FastStreams = c.streams.isFast()
	c.SlowStreams = c.streams.isSlow(s.needed(1)) && (s.bulk() || c.IsEndpoint() || c.Kind == Pair)
	hops := max(c.Measured-c.Expected, 0) / HopTime(s.sweep, c.Expected)
	c.WithinHops = hops < s.hiddenIn(c)
	mayBeHost := c.IsEndpoint() || c.Kind == Pair || slices.ContainsFunc(c.Alternatives, Part.IsEndpoint)
	// Few cables are longer than the fibre of one hop.
	c.LongerPath = c.WithinHops && !c.SlowStreams && !mayBeHost && (c.Kind != Cable || hops < 1)
}
