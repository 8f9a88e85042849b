package model

import (
	"math"
	"slices"

	"linktest/results"
)

// slowness is the symptom of taking longer. Its level is the seconds that a fault adds to a message.
type slowness struct{ *Study }

// combine: large messages go at the rate of the worst part, and the delays of small ones add up.
func (s slowness) combine(a, b float64) float64 {
	if s.bulk() {
		return max(a, b)
	}
	return a + b
}

func (s slowness) predict(f *flow, out, back float64) float64 {
	out, back = s.combine(out, f.older), s.combine(back, f.older)
	switch {
	case s.sweep.Kernel.Streams():
		return f.base + out
	case s.sweep.Kernel == results.Bidirectional:
		return f.base + max(out, back)
	}
	return f.base + (out+back)/2
}

// predicted returns a flow's time under the faults that it crosses for certain.
func (s *search) predicted(f *flow) float64 {
	out, back := s.levels(f)
	return slowness{s.Study}.predict(f, out, back)
}

// predictedAtWorst returns a flow's time if it also crosses the faults that it only may.
func (s *search) predictedAtWorst(f *flow) float64 {
	return slowness{s.Study}.predict(f, s.worst(f.ways[0]), s.worst(f.ways[1]))
}

func (s slowness) likelihood(f *flow, out, back float64) (all, alone float64) {
	predicted := s.predict(f, out, back)
	// A disturbance spreads a time over about a factor of e, and noise over much less.
	height := s.Noise * math.Sqrt(2*math.Pi)
	tail, tailAlone := height*odds(s.disturbedInSweep), height*odds(s.disturbedAlone)
	if predicted > f.expected()*(1+s.Threshold) {
		tail, tailAlone = max(tail, erratic), max(tailAlone, erratic)
	}
	alone = 1
	for i := range f.retests {
		alone *= s.density(f.residual(&f.retests[i], predicted), tailAlone)
	}
	switch {
	case f.sweep.time == 0 || f.congested && f.sweep.time >= predicted:
		return alone, alone
	case f.congested:
		// An upper bound earns nothing by fitting, so it must not pay for ordinary noise either.
		return alone * s.density(min(f.residual(&f.sweep, predicted)+(outlier-1)*s.Noise, 0), 1), alone
	}
	return alone * s.density(f.residual(&f.sweep, predicted), tail), alone
}

func odds(share float64) float64 { return share / (1 - share) }

// searchSlowness searches again if the explanation leaves more flows slow than were taken to be disturbed.
func (s *Study) searchSlowness() *search {
	s.disturbedInSweep = disturbed
	x := s.search(slowness{s})
	slow, all := 0, 0
	for i := range s.flows {
		f := &s.flows[i]
		if f.sweep.time == 0 || f.congested || f.extreme {
			continue
		}
		slow += count(f.residual(&f.sweep, x.predictedAtWorst(f)) > s.bar*2/3)
		all++
	}
	share := float64(slow) / float64(max(all, 1))
	if share <= congested+disturbed || s.isFirstRound() {
		return x
	}
	// The explanation has taken up some of the disturbed flows, so there are more than it leaves.
	s.disturbedInSweep = min(2*share, 0.9)
	return s.search(slowness{s})
}

// density is normal noise, with a flat tail of disturbances on the slow side. Nothing
// makes a path faster than its worst part, so the fast side has only a floor for freaks.
func (s slowness) density(residual, tail float64) float64 {
	const freak = 1e-6
	z, normal := residual/s.Noise, 0.0
	if math.Abs(z) < 2*outlier {
		normal = math.Exp(-z * z / 2)
	}
	if residual < 0 {
		return max(normal, freak)
	}
	return tail + (1-min(tail, 1))*normal
}

func (s slowness) propose(x *search, part int32) []fault {
	visits := s.visits[part]
	if len(visits) == 1 && len(s.flows[visits[0].flow].retests) == 0 {
		return nil // one measurement may always have been disturbed
	}
	var faults []fault
	// A fault at half the threshold, on one way of a flow, slows it by a quarter of that.
	least := math.Log1p(s.Threshold / 4)
	forward, reverse := s.bounds[part][0].slowdown, s.bounds[part][1].slowdown
	for _, side := range s.sides(part, s.sweep.Kernel.Streams()) {
		cleared := side&Forward != 0 && forward < least || side&Reverse != 0 && reverse < least
		// Where the top switches are known, they stand for the whole fabric.
		if !cleared && (s.parts[part].Kind != Fabric || s.Layout.Map == nil && len(s.Layout.Groups) > 2) {
			faults = append(faults, s.proposeWhole(x, part, side)...)
		}
	}
	if s.isWide(s.parts[part]) && !x.plainOnly {
		faults = append(faults, s.proposePartial(x, part)...)
	}
	return faults
}

// proposeWhole sets the level by the fastest flows through the part: one that is fast with anyone is not slow.
func (s slowness) proposeWhole(x *search, part int32, side Side) []fault {
	nearest := s.FastestTime()
	// These are logarithms of the slowdowns that the measurements imply, or allow at most.
	factors := make([]float64, 0, len(s.visits[part]))
	var bounds []float64
	for _, v := range s.visits[part] {
		f, crossed := &s.flows[v.flow], v.sure&side&s.timedWays()
		if crossed == 0 {
			continue
		}
		factor := func(m *measurement) float64 {
			return math.Log1p(max(s.levelFor(x, f, crossed, m.time)/nearest, -0.5))
		}
		switch {
		case f.sweep.time > 0 && f.congested:
			bounds = append(bounds, factor(&f.sweep))
		case f.sweep.time > 0:
			factors = append(factors, factor(&f.sweep))
		}
		for i := range f.retests {
			factors = append(factors, factor(&f.retests[i]))
		}
	}
	if len(factors) == 0 {
		return nil
	}
	// Bounds count only where they are clearly lower. The others may be collisions, which would drag the level up.
	lowest := slices.Min(factors)
	for _, bound := range bounds {
		if bound < lowest-outlier*s.Noise {
			factors = append(factors, bound)
		}
	}
	// The very fastest may be a freak, so the cluster of the next is tried too.
	modes := []float64{lowestMode(factors, s.Noise)}
	fastest := slices.Index(factors, slices.Min(factors))
	others := slices.Delete(factors, fastest, fastest+1)
	if len(others) > 1 && slices.Min(others) > modes[0] {
		modes = append(modes, lowestMode(others, s.Noise))
	}
	var faults []fault
	for _, mode := range modes {
		if mode > math.Log1p(s.Threshold/2) {
			faults = append(faults, fault{part: part, side: side, level: nearest * math.Expm1(mode), share: 1})
		}
	}
	return faults
}

// levelFor returns the level of a further fault on some ways of a flow that would make it take so long.
func (s slowness) levelFor(x *search, f *flow, crossed Side, seconds float64) float64 {
	out, back := x.levels(f)
	out, back = s.combine(out, f.older), s.combine(back, f.older)
	level, others := seconds-f.base, (out+back)/2
	switch {
	case s.sweep.Kernel.Streams():
		others = out
	case s.sweep.Kernel == results.Bidirectional:
		others = max(out, back)
	case crossed&wayBack == 0:
		level, others = 2*level-back, out
	case crossed&wayOut == 0:
		level, others = 2*level-out, back
	}
	if s.bulk() {
		return level
	}
	return level - others
}

// proposePartial supposes that the unexplained slow flows through a wide part cross one bad cable of it.
func (s slowness) proposePartial(x *search, part int32) []fault {
	const minFlows, minShare, maxShare = 2, 0.005, 0.9
	var levels []float64
	measured, informative := 0, 0
	for _, v := range s.visits[part] {
		f := &s.flows[v.flow]
		measured += count(f.measured())
		if !f.informative() {
			continue
		}
		informative++
		if m := f.best(); x.fits[v.flow][0] < math.Log(erratic)+1 && f.residual(m, x.predicted(f)) > s.bar*2/3 {
			levels = append(levels, s.levelFor(x, f, Both, m.time))
		}
	}
	if len(levels) < minFlows {
		return nil
	}
	level := Median(levels)
	var faults []fault
	for _, among := range slices.Compact([]int{informative, measured}) {
		share := min(max(float64(len(levels))/float64(among), minShare), maxShare)
		doubt := doubtOfShare(share, among)
		f := fault{part: part, side: Both, level: level, share: share, doubt: doubt,
			cost: -float64(len(levels)) * math.Log(share)}
		faults = append(faults, f)
		if s.sweep.Kernel == results.Semidirectional {
			// Most such flows cross the cable on one of their two ways.
			f.level, f.share = 2*level, 1-math.Sqrt(1-share)
			faults = append(faults, f)
		}
	}
	return faults
}

func (s slowness) matters(f *fault) bool { return f.level >= s.Threshold*s.FastestTime() }

func (s slowness) describe(x *search, c *Culprit) {
	var expected, older, fastest, ratios []float64
	others := math.Inf(1) // the least that other faults do to its flows
	for _, i := range c.flows {
		f := &s.flows[i]
		m := f.best()
		expected, older = append(expected, f.expected()), append(older, f.older)
		fastest, ratios = append(fastest, m.fastest/f.expected()), append(ratios, m.time/f.expected())
		c.Shared = c.Shared || m.shared
		out, back := x.levels(f)
		others = min(others, s.combine(min(out, back), f.older))
	}
	c.Expected = Median(expected)
	c.Measured = c.Expected - Median(older) + s.combine(Median(older), c.fault.level)
	// If its fastest samples are about normal, its rate is not what is wrong.
	c.Erratic = Median(fastest) < 1+(Median(ratios)-1)/3
	c.Steady = s.isSteady(x, c)
	c.holdToRetests(x, func(f *flow, m *measurement) bool {
		return f.residual(m, x.predicted(f)) > s.bar/2
	})
	// Behind another fault, only what it adds to that counts.
	own, without := s.combine(others, c.fault.level)-others, c.Expected-Median(older)+others
	flows, part := c.toStream(s.Study)
	c.streams = s.testStreams(flows, part, own, others)
	c.Sending, c.Receiving = c.streams.fastest[0], c.streams.fastest[1]
	c.LongerPath = c.streams.isFast()
	c.FullBandwidth = s.bulk() && c.streams.clearsRate() && !c.Shared
	if c.Side == Both && (c.Kind == Port || c.Kind == Pair) {
		c.Side = s.slowSide(c)
	}
	perWay := own
	if c.fault.side != Both && s.sweep.Kernel == results.Semidirectional {
		perWay /= 2 // a ping-pong cannot tell that from half as much on each way
	}
	switch {
	case !(own >= max(s.Threshold, math.Expm1(2*s.scatter))*without):
		c.Status = Minor
	case perWay < s.hopsIn(c)*s.HopTime(c.Expected) && !c.streams.isSlow(s.needed):
		c.Status = Distant
	case c.Status == Suspected && c.Retests == 0 && s.cannotBeLoad(c):
		c.Status = Found
	case c.Status == Confirmed && !s.isClearlySlow(c):
		c.Status = Found
	}
}

// isClearlySlow reports whether a culprit is past the threshold by more than noise, and also past it beside its controls.
// The worst of many sound parts can just reach the threshold, and retests would repeat that faithfully.
func (s slowness) isClearlySlow(c *Culprit) bool {
	factor := 1 + s.Threshold
	return c.Measured > c.Expected*factor*math.Exp(s.Noise) && !(c.Retested < c.Control*factor)
}

// isSteady reports whether most retests through a culprit were at times as fast as its level predicts, and no faster.
// Each counts by its samples: one that a stall cut short had few chances to be fast.
func (s slowness) isSteady(x *search, c *Culprit) bool {
	x.set(c.fault.part, c.fault)
	defer x.withdraw(c.fault)
	balance := 0
	for _, i := range c.flows {
		f := &s.flows[i]
		for _, m := range f.retests {
			samples := max(int(m.samples), 1)
			atLevel := math.Abs(math.Log(m.fastest/x.predicted(f))) < s.bar/2
			if atLevel && m.fastest > f.expected()*math.Exp(s.bar/2) {
				balance += samples
			} else {
				balance -= samples
			}
		}
	}
	return balance >= 0
}

// hopsIn returns how many switches, each with its fibre, may be hidden in a culprit's part.
func (s slowness) hopsIn(c *Culprit) float64 {
	switch {
	case s.within || s.sweep.Kernel.Streams() && s.bulk():
		return 0
	case c.Kind == Switch && s.Layout.LeafAt(int(c.A)) >= 0 && s.bulk():
		return 0
	case c.Kind == Cable || c.Kind == Switch && !s.isWide(c.Part):
		return 1
	case !c.IsEndpoint():
		return hiddenHops
	case c.Kind == Port && (c.couldBeUplink() || !s.Layout.Knows(c.A)):
		return hiddenHops
	}
	return 0
}

// cannotBeLoad reports whether a sweep is enough to show a fault: pairs of one step do not meet in a port,
// nor with small messages.
func (s slowness) cannotBeLoad(c *Culprit) bool {
	leaf := c.Kind == Switch && s.Layout.LeafAt(int(c.A)) >= 0
	unloaded := c.IsEndpoint() || leaf || s.Run.Settings.Serial || !s.bulk()
	return unloaded && len(c.flows) > 1 && c.Kind != Pair
}
