package model

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"linktest/diagnose/internal/fabric"
	"linktest/internal/base/stats"
	"linktest/internal/facts/dip"
)

// Generation is a set of ports that are known to be alike, and that may be slower than the fastest.
type Generation struct {
	Name   string
	Factor float64 // how many times slower they may be; 0 for the fastest
	Wire   float64 // the seconds of a message at their declared bandwidth, less the threshold; or 0
}

// Class is the flows that take the same time if they are sound.
type Class struct {
	Distance int     // 0 on one leaf; within a host, 0 for the nearest cores
	Time     float64 // seconds for a message
	Alone    float64 // the median mean of the retests that are not slow, or NaN
	Loaded   float64 // the mean that many hosts reach in the sweep, or NaN
	Slack    float64 // the most that waiting for cores may add

	flows    []int32
	hopDelay float64
	toStream bool // its time may be due to hops or to a fault
	streams  streamTest
}

const (
	// unknownDistance is that of an end that no topology places.
	unknownDistance = fabric.Farthest + 1
	// hiddenHops may lie between two leaves that seem adjacent: up and down two tiers.
	hiddenHops = 4
	// jumboBytes is the largest Ethernet frame, which a switch may take in whole before it sends it on.
	jumboBytes = 9000
	// manyHosts set a norm.
	manyHosts = 3
	// fewHosts is the number below which a single pair is a good part of them.
	fewHosts = 6
)

// fitNorm works out each flow's time if all its parts are sound, and how far sound flows are from that.
func (s *Study) fitNorm() {
	s.allowForCores()
	s.fitGenerations()
	members := map[int][]int32{}
	for i := range s.flows {
		d := s.distance(&s.flows[i])
		members[d] = append(members[d], int32(i))
	}
	for _, d := range slices.Sorted(maps.Keys(members)) {
		s.Classes = append(s.Classes, s.newClass(d, members[d]))
	}
	s.Noise = max(s.Noise, s.spread())
	s.cutoff = max(math.Log1p(s.Threshold)+s.Noise, outlierSigmas*s.Noise)
	s.boundClasses()
	s.discountHops()
	var ratios []float64
	reach := map[int32]bool{} // by member: whether it reaches the norm
	for i := range s.flows {
		if f := &s.flows[i]; f.measured() {
			for _, member := range s.members(f) {
				reach[member] = reach[member] || f.excess(f.best()) < s.cutoff
			}
			if !f.extreme {
				ratios = append(ratios, f.best().time/f.expected())
			}
		}
	}
	reaching := 0
	for _, reaches := range reach {
		reaching += count(reaches)
	}
	s.medianRatio, s.normOfFew = stats.Median(ratios), 2*reaching <= len(reach) && len(s.retested) == 0
}

// least returns the logarithm of the least slowdown that matters: the threshold, unless sound paths differ as much.
func (s *Study) least() float64 { return max(math.Log1p(s.Threshold), 2*s.Noise) }

// outlierCutoff returns the logarithm of the least slowdown that noise does not give even to the slowest cell.
func (s *Study) outlierCutoff() float64 {
	return max(s.cutoff, s.Noise*math.Sqrt(2*math.Log(float64(s.Measured+1))))
}

// members returns what a flow joins: two ends, or within a host two ranks.
func (s *Study) members(f *flow) [2]int32 {
	if s.within {
		return [2]int32{f.from, f.to}
	}
	return [2]int32{s.endOf[f.from], s.endOf[f.to]}
}

// reached is the logarithm of a time that a member had with some partner.
type reached struct {
	member int32
	time   float64
}

func bestTime(f *flow) float64 {
	if m := f.best(); m != nil {
		return m.time
	}
	return 0
}

// levels returns, ordered by member, the logarithm of the time that each reaches with a few of its partners.
// It also returns those of all the flows, sorted. A flow whose time is 0 does not count.
func (s *Study) levels(flows []int32, timeOf func(*flow) float64) (levels []reached, all []float64) {
	// With so many flows, a member's fastest may be a lucky one. Of more, one in so many may be.
	const severalFlows, luckyOneIn = 4, 32
	times := make([]reached, 0, 2*len(flows))
	all = make([]float64, 0, len(flows))
	for _, i := range flows {
		f := &s.flows[i]
		if seconds := timeOf(f); seconds > 0 {
			members, time := s.members(f), math.Log(seconds)
			times = append(times, reached{members[0], time}, reached{members[1], time})
			if !f.extreme || len(f.retests) > 0 {
				all = append(all, time)
			}
		}
	}
	slices.SortFunc(times, func(p, q reached) int {
		return cmp.Or(cmp.Compare(p.member, q.member), cmp.Compare(p.time, q.time))
	})
	cellsOfPair := 1 + count(s.sweep.Kernel.Streams())
	for len(times) > 0 {
		n := 1
		for n < len(times) && times[n].member == times[0].member {
			n++
		}
		lucky := max(n/luckyOneIn, cellsOfPair*count(n >= severalFlows*cellsOfPair))
		levels, times = append(levels, times[lucky]), times[n:]
	}
	slices.Sort(all)
	return levels, all
}

// norm returns the time that many hosts reach in some flows, or +Inf if none has a time. Faults only add time, so that
// is the fastest cluster of times which is more than a lucky pair. Among flows whose distances are not known, a few
// neighbours may be that cluster; there it is the median, if that comes close.
func (s *Study) norm(flows []int32, placed bool, timeOf func(*flow) float64) float64 {
	const oneIn = 16 // of the hosts, at least
	levels, all := s.levels(flows, timeOf)
	if len(all) == 0 {
		return math.Inf(1)
	}
	slices.SortFunc(levels, func(p, q reached) int { return cmp.Compare(p.time, q.time) })
	start := levels[min(max(manyHosts, len(levels)/oneIn), len(levels))-1].time
	if len(levels) < fewHosts && len(s.Ends) < fewHosts {
		start = all[0]
	}
	mode, median := nearestMode(all, start, s.Noise), all[(len(all)-1)/2]
	atMode := 0
	for _, level := range levels {
		atMode += count(level.time < mode+2*s.Noise)
	}
	if !placed && 2*atMode <= len(levels) && median < mode+math.Log(neighbourFactor) {
		mode = nearestMode(all, median, s.Noise)
	}
	return math.Exp(mode)
}

// soundTime returns the norm of some flows when nothing else is in their way.
func (s *Study) soundTime(flows []int32, placed bool) float64 {
	var retested []float64
	fastAlone := 0
	for _, i := range flows {
		if f := &s.flows[i]; len(f.retests) > 0 {
			// Its time in the sweep does not count, since it may have been retested for being the luckiest.
			fastest := slices.MinFunc(f.retests, func(p, q measurement) int { return cmp.Compare(p.time, q.time) })
			retested = append(retested, math.Log(fastest.time))
			fastAlone += count(f.sweep.time > f.best().time*(1+s.Threshold)+f.sweep.slack)
		}
	}
	slices.Sort(retested)
	norm := s.norm(flows, placed, bestTime)
	// Where collisions are the rule, the sweep has no cluster of its own at the true time. A few retested flows have.
	if fastAlone >= confirmations && retested[confirmations-1]+2*s.Noise < math.Log(norm) {
		return math.Exp(nearestMode(retested, retested[confirmations-1], s.Noise))
	}
	return norm
}

func (s *Study) newClass(distance int, flows []int32) Class {
	c := Class{flows: flows, Distance: distance, Loaded: math.NaN()}
	newest := slices.DeleteFunc(slices.Clone(flows), func(i int32) bool { return s.flows[i].older > 0 })
	placed := distance != unknownDistance
	c.Time = s.soundTime(newest, placed)
	if loaded := s.norm(newest, placed, func(f *flow) float64 { return f.sweep.mean }); !math.IsInf(loaded, 1) {
		c.Loaded = loaded
	}
	var alone []float64
	for _, i := range newest {
		f := &s.flows[i]
		c.Slack, s.Samples = max(c.Slack, f.sweep.slack), s.Samples+int(f.sweep.samples)
		for _, m := range f.retests {
			s.Samples += int(m.samples)
			if m.time-m.slack < c.Time*(1+s.Threshold) {
				alone = append(alone, m.mean)
			}
		}
	}
	c.Alone = stats.Median(alone)
	return c
}

// spread returns the deviation of the flows near their class's time. Faults widen
// the slow side and lucky pairs the fast one, so it goes by the narrower of the two.
func (s *Study) spread() float64 {
	const medianOfHalfNormal = 0.6745
	var sides [2][]float64
	for _, c := range s.Classes {
		for _, i := range c.flows {
			f := &s.flows[i]
			residual := math.Log(bestTime(f) / (c.Time + f.older))
			if !f.extreme && residual != 0 && math.Abs(residual) < outlierSigmas*widestSpread {
				side := count(residual > 0)
				sides[side] = append(sides[side], math.Abs(residual))
			}
		}
	}
	if len(sides[0]) == 0 || len(sides[1]) == 0 {
		return 0
	}
	return min(min(stats.Median(sides[0]), stats.Median(sides[1]))/medianOfHalfNormal, widestSpread)
}

// coreWait returns how much of a measurement may be the wait for a core, given the median on shared cores.
func (s *Study) coreWait(f *flow, m *measurement, typical float64) float64 {
	if !m.shared {
		return 0
	}
	wait := dip.CoreWait(s.sweep.MessageBytes)
	// Ranks whose libraries poll on the same core take turns, however fast the others are. Sockets yield at once.
	if s.sweep.Mode != "tcp" && s.Run.Ranks[f.from].Core == s.Run.Ranks[f.to].Core {
		return wait
	}
	return min(wait, waitFactor*typical)
}

func (s *Study) allowForCores() {
	var times []float64
	for i := range s.flows {
		if m := &s.flows[i].sweep; m.shared {
			times = append(times, m.time)
		}
	}
	typical := math.Inf(1)
	if len(times) > 0 {
		typical = stats.Median(times)
	}
	for i := range s.flows {
		f := &s.flows[i]
		f.sweep.slack = s.coreWait(f, &f.sweep, typical)
		for _, retests := range [][]measurement{f.retests, f.streams[0], f.streams[1]} {
			for j := range retests {
				retests[j].slack = s.coreWait(f, &retests[j], typical)
			}
		}
	}
}

// generation returns that of the slower port of a flow.
func (s *Study) generation(f *flow) Generation {
	a, b := s.Ends[s.endOf[f.from]].Generation, s.Ends[s.endOf[f.to]].Generation
	if cmp.Or(cmp.Compare(a.Factor, b.Factor), cmp.Compare(a.Name, b.Name)) < 0 {
		return b
	}
	return a
}

// fitGenerations gives older ports the time that many of them reach, as far as that can be excused.
func (s *Study) fitGenerations() {
	if !slices.ContainsFunc(s.Ends, func(e End) bool { return e.Generation.Factor > 1 }) {
		return
	}
	members, ends := map[Generation][]int32{}, map[Generation]int{}
	for i := range s.flows {
		g := s.generation(&s.flows[i])
		members[g] = append(members[g], int32(i))
	}
	for _, end := range s.Ends {
		ends[end.Generation]++
	}
	times, fastest := map[Generation]float64{}, math.Inf(1)
	for g, flows := range members {
		times[g] = s.soundTime(flows, s.Layout.Map != nil)
		fastest = min(fastest, times[g])
	}
	s.leeway = map[Generation]float64{}
	for g, flows := range members {
		excused := s.excusedTime(g, fastest)
		time := min(times[g], excused)
		if ends[g] < manyHosts && time > 0 {
			s.leeway[g] = excused / time
		}
		for _, i := range flows {
			if time > fastest*math.Exp(2*s.Noise) {
				s.flows[i].older = time - fastest
			}
		}
	}
}

// discountHops takes from what older ports are allowed the part that is only the distance between them.
func (s *Study) discountHops() {
	members, nearest := map[Generation][]int32{}, s.FastestTime()
	for i := range s.flows {
		if f := &s.flows[i]; f.older > 0 && f.measured() {
			members[s.generation(f)] = append(members[s.generation(f)], int32(i))
		}
	}
	for _, flows := range members {
		time := s.norm(flows, true, func(f *flow) float64 { return f.best().time - f.base + nearest })
		for _, i := range flows {
			if time > nearest {
				s.flows[i].older = min(s.flows[i].older, time-nearest)
			}
		}
	}
}

// excusedTime returns the most that a generation may take. A declared bandwidth says nothing of latency, which
// is at most what the fastest hosts take in all. With small messages, an older adapter may have twice that.
func (s *Study) excusedTime(g Generation, fastest float64) float64 {
	if g.Wire == 0 {
		return fastest * g.Factor
	}
	return min(fastest*g.Factor, g.Wire+fastest*float64(1+count(!s.bulk())))
}

// Nearest returns the class with the shortest time.
func (s *Study) Nearest() Class {
	nearest := Class{Time: math.Inf(1)}
	for _, c := range s.Classes {
		if c.Time < nearest.Time {
			nearest = c
		}
	}
	return nearest
}

// FastestTime returns the seconds for a message between the best hosts.
func (s *Study) FastestTime() float64 { return s.Nearest().Time }
