package model

import (
	"cmp"
	"math"
	"slices"

	"linktest/internal/base/stats"
	"linktest/results"
)

func (s *Study) distance(f *flow) int {
	if s.within {
		p, q := &s.Run.Ranks[f.from], &s.Run.Ranks[f.to]
		return count(p.Core != q.Core) + count(p.CoreGroup != q.CoreGroup) + count(p.NUMA != q.NUMA)
	}
	a, b := s.endOf[f.from], s.endOf[f.to]
	switch {
	case s.ungrouped[a] || s.ungrouped[b]:
		return unknownDistance
	case s.Layout.SameLeaf(a, b):
		return 0
	case s.Layout.Map == nil && s.Layout.Leaf(a) >= 0, s.Layout.Knows(a) && s.Layout.Knows(b):
		return s.Layout.Distance(a, b)
	}
	return unknownDistance
}

// HopTime returns the most that a switch and its fibre add to a message that takes so long without.
func HopTime(sweep *results.Sweep, seconds float64) float64 {
	switch {
	case sweep.Kernel.Streams():
		return maxHopDelay / streamed
	case sweep.Mode != "tcp" && sweep.Mode != "":
		return maxHopDelay
	}
	// The rest of a small message's time is in the hosts' network stacks.
	const wireShare = 0.25
	return maxHopDelay + seconds*min(jumboBytes/float64(max(sweep.MessageBytes, 1)), wireShare)
}

// farthestFactor returns the least that noise makes of FarthestFactor.
func (s *Study) farthestFactor() float64 {
	return FarthestFactor / math.Exp(min(s.Noise, widestSpread))
}

// boundClasses gives each flow its class's time, as far as distance accounts for that. Hops add
// latency and cost no bandwidth, so a far class is no faster than a near one, and slower by a few hops at most.
func (s *Study) boundClasses() {
	fastest, farthest := s.FastestTime(), 0.0
	if len(s.Classes) > 1 && !s.within {
		var all []int32
		for _, c := range s.Classes {
			all = append(all, c.flows...)
		}
		all = slices.DeleteFunc(all, func(i int32) bool { return s.flows[i].older > 0 })
		// A few sound hosts may show in no class by itself, and groups that only the times show may be lucky pairs.
		overall := s.soundTime(all, s.Layout.Map != nil)
		if overall*(1+s.Threshold) < fastest || overall > fastest && s.Layout.Map == nil {
			fastest = overall
		}
	}
	s.fitStreams(fastest)
	for i := range s.Classes {
		c := &s.Classes[i]
		if !s.within {
			s.boundClass(c, fastest, s.Classes[i+1:])
		}
		// An end without a place may be at any distance.
		if c.Distance == unknownDistance && i > 0 {
			c.Time, c.hopDelay = fastest, max(farthest-fastest, 0)*float64(count(!s.bulk()))
		}
		farthest = max(farthest, c.Time+c.hopDelay)
		for _, f := range c.flows {
			s.flows[f].class, s.flows[f].base, s.flows[f].hopDelay = int32(i), c.Time, c.hopDelay
		}
		if c.hopDelay > 0 && !s.bulk() {
			s.narrowHopDelay(c)
		}
	}
}

func (s *Study) boundClass(c *Class, fastest float64, farther []Class) {
	for _, other := range farther {
		if other.Distance != unknownDistance {
			c.Time = min(c.Time, other.Time)
		}
	}
	c.Time = max(c.Time, fastest)
	hops := min(c.Distance, 1) * (hiddenHops + min(c.Distance-1, hiddenHops))
	limit := fastest + float64(hops)*HopTime(s.sweep, fastest)
	if s.Layout.Map == nil && !s.Routed {
		limit = min(limit, s.farthestFactor()*fastest) // nothing but the times says that these hops exist
	}
	// With large messages, more than the threshold is put down to hops only once streams have shown the full bandwidth.
	c.toStream = s.bulk() && c.Time <= limit && c.Time > fastest*math.Exp(s.least())
	c.streams = s.testStreams(c.flows, -1, c.Time, fastest)
	if c.Time <= limit && (!c.toStream || c.streams.isFast()) {
		c.hopDelay = s.fitHopDelay(c, limit)
	} else {
		// All its flows are faulty or congested, so it has no time of its own.
		c.Time, c.hopDelay = fastest, min(limit-fastest, fastest*s.Threshold/2)
	}
}

// fitHopDelay returns how far the times of small messages spread beyond their noise, for hops that no topology
// shows. Only ends that reach the class's time with some partners count, so a slow host or uplink widens nothing.
func (s *Study) fitHopDelay(c *Class, limit float64) float64 {
	if s.bulk() || limit <= c.Time || len(s.Cables) > 0 {
		return 0
	}
	levels, _ := s.levels(c.flows, bestTime)
	isSlow := func(end int32) bool {
		i, _ := slices.BinarySearchFunc(levels, end, func(r reached, end int32) int {
			return cmp.Compare(r.member, end)
		})
		return levels[i].time > math.Log(c.Time)+s.cutoff
	}
	var times []float64
	for _, i := range c.flows {
		f := &s.flows[i]
		time := bestTime(f)
		if time > 0 && time <= limit && !f.extreme && !isSlow(s.endOf[f.from]) && !isSlow(s.endOf[f.to]) {
			times = append(times, time)
		}
	}
	if len(times) == 0 {
		return 0
	}
	// Among a few hosts, one slow pair is more than a tenth of the flows.
	below := min(0.9, 1-2/float64(len(times)+1))
	return max(stats.Quantile(times, below)*math.Exp(-decileOfNormal*s.Noise)-c.Time, 0)
}

// narrowHopDelay gives the flows between two leaves no more delay than most take, since their hops are the same.
func (s *Study) narrowHopDelay(c *Class) {
	const fewest, most = 4, 0.8
	between := map[[2]int32][]int32{}
	for _, i := range c.flows {
		f := &s.flows[i]
		a, b := s.Layout.Leaf(s.endOf[f.from]), s.Layout.Leaf(s.endOf[f.to])
		if leaves := [2]int32{min(a, b), max(a, b)}; leaves[0] >= 0 && f.measured() {
			between[leaves] = append(between[leaves], i)
		}
	}
	for _, flows := range between {
		if len(flows) < fewest {
			continue
		}
		var added []float64
		for _, i := range flows {
			added = append(added, s.flows[i].best().time-s.flows[i].expected())
		}
		delay := min(max(stats.Quantile(added, most), 0), c.hopDelay)
		for _, i := range flows {
			s.flows[i].hopDelay = delay
		}
	}
}

// isPlaced reports whether the map has an end's own switch. Slurm's tree has one for all the ends of a host.
func (s *Study) isPlaced(end int32) bool {
	e := &s.Ends[end]
	return s.Layout.Knows(end) && (s.Layout.Map.Cabled || len(e.Ranks) == len(s.Hosts[e.Host].Ranks))
}

// hiddenIn returns how many hops, or fibres of their delay, may lie unseen in a culprit's part.
func (s *Study) hiddenIn(c *Culprit) float64 {
	single := c.IsEndpoint() || c.Kind == Pair
	near := c.Expected
	if !c.IsEndpoint() {
		near += s.Classes[s.flows[c.flows[0]].class].hopDelay // the norm may be that of neighbours
	}
	switch {
	case c.Measured >= s.farthestFactor()*near && (single || !c.FastStreams):
		return 0
	case s.within && !s.bulk():
		return math.Inf(1) // cores differ in their caches and in their place on the chip
	case s.within:
		return 0
	case single && len(s.Cables) == 0 && s.Layout.Map == nil && s.medianRatio < neighbourFactor &&
		c.Measured < c.Expected*s.medianRatio*(1+s.Threshold):
		return math.Inf(1) // it is like most pairs, and those that set the norm may be neighbours
	case s.bulk() && (s.sweep.Kernel.Streams() || s.isLeaf(c.Part)),
		c.Kind == Pair && s.isPlaced(c.A) && s.isPlaced(c.B) && !c.FastStreams,
		c.Kind == Core && !s.Congestion.Widespread(), // the other ranks on its adapter were fast on the same paths
		c.Kind == Rail,
		c.IsEndpoint() && s.Layout.Knows(s.EndsOf(c.Part)[0]) && !c.couldBeUplink():
		return 0
	case c.Kind == Switch && !s.isWide(c.Part):
		return 1
	case c.Kind == Cable, len(s.Cables) > 0:
		return 2 // no switch is hidden, only fibre
	}
	return hiddenHops
}
