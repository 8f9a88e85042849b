package model

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"linktest/diagnose/internal/fabric"
	"linktest/internal/facts/dip"
)

// Generation is a set of ports that are known to be alike, and that may be slower than the fastest.
type Generation struct {
	Name   string
	Factor float64 // how many times slower they may be; 0 for the fastest
}

// Class is the flows that take the same time if they are sound.
type Class struct {
	Distance int // 0 on one leaf; within a host, 0 for the nearest cores
	Flows    int
	Time     float64 // seconds for a message
	Alone    float64 // the same by the retests, or NaN
	Loaded   float64 // the same by the sweep's means, or NaN
	Slack    float64 // the most that waiting for cores may add

	flows    []int32
	reach    float64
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
)

// expect works out each flow's time if all its parts are sound, and which flows met others.
func (s *Study) expect() {
	s.allowForCores()
	s.fitDisturbance()
	s.fitGenerations()
	s.fitClasses()
	s.findCongestion()
	s.dropGuesses()
	s.boundParts()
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
		typical = Median(times)
	}
	for i := range s.flows {
		f := &s.flows[i]
		f.sweep.slack = s.coreWait(f, &f.sweep, typical)
		for j := range f.retests {
			f.retests[j].slack = s.coreWait(f, &f.retests[j], typical)
		}
		for _, streams := range f.streams {
			for j := range streams {
				streams[j].slack = s.coreWait(f, &streams[j], typical)
			}
		}
	}
}

func (s *Study) distance(f *flow) int {
	if s.within {
		p, q := &s.Run.Ranks[f.from], &s.Run.Ranks[f.to]
		return count(p.Core != q.Core) + count(p.CoreGroup != q.CoreGroup) + count(p.NUMA != q.NUMA)
	}
	a, b := s.endOf[f.from], s.endOf[f.to]
	switch {
	case s.Layout.SameLeaf(a, b) && !s.stragglers[a] && !s.stragglers[b]:
		return 0
	case s.Layout.Map == nil && s.Layout.Leaf(a) >= 0 && !s.stragglers[a] && !s.stragglers[b]:
		return s.Layout.Distance(a, b)
	case !s.Layout.Knows(a) || !s.Layout.Knows(b):
		return unknownDistance
	}
	return s.Layout.Distance(a, b)
}

// HopTime returns the most that a switch and its fibre add to a message that takes so long without.
func (a *Analysis) HopTime(seconds float64) float64 {
	// A stream pays for one round trip in a batch of messages.
	const streamed = 8
	switch {
	case a.sweep.Kernel.Streams():
		return hopDelay / streamed
	case a.sweep.Mode != "tcp" && a.sweep.Mode != "":
		return hopDelay
	}
	// The rest of a small message's time is in the hosts' network stacks.
	const wireShare = 0.25
	return hopDelay + seconds*min(jumboBytes/float64(max(a.sweep.MessageBytes, 1)), wireShare)
}

// fitClasses takes each distance's time from its fastest flows. Hops add latency and cost no
// bandwidth, so a far class is no faster than a near one, and slower by a few hops at most.
func (s *Study) fitClasses() {
	members := map[int][]int32{}
	for i := range s.flows {
		d := s.distance(&s.flows[i])
		members[d] = append(members[d], int32(i))
	}
	for _, d := range slices.Sorted(maps.Keys(members)) {
		s.Classes = append(s.Classes, s.newClass(d, members[d]))
	}
	fastest, farthest := s.FastestTime(), 0.0
	s.fitStreams(fastest)
	for i := range s.Classes {
		c := &s.Classes[i]
		if !s.within {
			s.boundClass(c, fastest, s.Classes[i+1:])
		}
		// An end without a place may be at any distance.
		if c.Distance == unknownDistance && i > 0 {
			c.Time, c.reach = fastest, (farthest-fastest)*float64(count(!s.bulk()))
		}
		farthest = max(farthest, c.Time+c.reach)
		for _, f := range c.flows {
			s.flows[f].class, s.flows[f].base, s.flows[f].reach = int32(i), c.Time, c.reach
		}
	}
}

func (s *Study) boundClass(c *Class, fastest float64, farther []Class) {
	for _, other := range farther {
		c.Time = min(c.Time, other.Time)
	}
	hops := min(c.Distance, 1) * (hiddenHops + min(c.Distance-1, hiddenHops))
	limit := fastest + float64(hops)*s.HopTime(fastest)
	// With large messages, more than the threshold is put down to hops only once streams have shown the full bandwidth.
	c.toStream = s.bulk() && c.Time <= limit && c.Time > fastest*(1+s.Threshold)
	c.streams = s.testStreams(c.flows, -1, c.Time-fastest, 0)
	switch {
	case c.Time <= limit && (!c.toStream || c.streams.slow == [2]int{-1, -1}):
		c.reach = s.fitReach(c, limit)
	case s.bulk():
		// All its flows are faulty or congested, so it has no time of its own.
		c.Time, c.reach = fastest, min(limit-fastest, fastest*s.Threshold/2)
	default:
		c.Time, c.reach = fastest, limit-fastest
	}
}

func (s *Study) newClass(distance int, flows []int32) Class {
	c := Class{flows: flows, Distance: distance, Time: math.Inf(1), Alone: math.NaN(), Loaded: math.NaN()}
	var all, alone, loaded []float64
	for _, i := range flows {
		f := &s.flows[i]
		if f.older > 0 {
			continue
		}
		freak := s.freak(f)
		if f.sweep.time > 0 && !f.extreme && freak != &f.sweep {
			all, loaded = append(all, math.Log(f.sweep.time)), append(loaded, math.Log(f.sweep.mean))
			c.Slack = max(c.Slack, f.sweep.slack)
		}
		for j := range f.retests {
			if m := &f.retests[j]; m != freak {
				all, alone = append(all, math.Log(m.time)), append(alone, math.Log(m.mean))
			}
		}
	}
	c.Flows = len(all)
	if c.Flows > 0 {
		c.Time = math.Exp(soundMode(all, s.Noise))
	}
	if len(alone) > 0 {
		c.Alone = math.Exp(soundMode(alone, s.Noise))
	}
	// Where mild collisions are the rule, the sweep has no cluster of its own at the true time.
	if len(alone) >= confirmations && c.Alone*math.Exp(2*s.Noise) < c.Time {
		c.Time = c.Alone
	}
	if len(loaded) > 0 {
		c.Loaded = math.Exp(soundMode(loaded, s.Noise))
	}
	return c
}

// freak returns a flow's fastest measurement if many retests never came near it again, and else nil.
func (s *Study) freak(f *flow) *measurement {
	if len(f.retests) <= confirmations {
		return nil
	}
	best := f.best()
	isNear := func(m *measurement) bool {
		return m != best && m.time > 0 && m.time-m.slack < best.time*math.Exp(s.bar/2)
	}
	for j := range f.retests {
		if isNear(&f.retests[j]) {
			return nil
		}
	}
	if isNear(&f.sweep) {
		return nil
	}
	return best
}

// fitReach returns how far the times of small messages spread beyond their noise,
// among those that hops can account for.
func (s *Study) fitReach(c *Class, limit float64) float64 {
	const (
		share      = 0.9
		deviations = 1.28 // below which that share of a normal distribution lies
	)
	if s.bulk() || limit <= c.Time {
		return 0
	}
	var times []float64
	for _, i := range c.flows {
		if m := s.flows[i].best(); m != nil && m.time <= limit && !s.flows[i].extreme {
			times = append(times, m.time)
		}
	}
	if len(times) == 0 {
		return 0
	}
	// Of a few hosts, one that is slow has more than a tenth of the flows.
	below := min(share, 1-4/float64(len(s.Ends)))
	return max(quantile(times, max(below, 0))*math.Exp(-deviations*s.Noise)-c.Time, 0)
}

// generation returns that of the slower port of a flow.
func (s *Study) generation(f *flow) Generation {
	a, b := s.Ends[s.endOf[f.from]].Generation, s.Ends[s.endOf[f.to]].Generation
	if cmp.Or(cmp.Compare(a.Factor, b.Factor), cmp.Compare(a.Name, b.Name)) < 0 {
		return b
	}
	return a
}

// fitGenerations gives older ports the time of the fastest among them, as far as their factor allows.
func (s *Study) fitGenerations() {
	if !slices.ContainsFunc(s.Ends, func(e End) bool { return e.Generation.Factor > 1 }) {
		return
	}
	var all []float64
	times := map[Generation][]float64{}
	for i := range s.flows {
		if f := &s.flows[i]; f.measured() {
			g, time := s.generation(f), math.Log(f.best().time)
			all, times[g] = append(all, time), append(times[g], time)
		}
	}
	if len(all) == 0 {
		return
	}
	fastest := math.Exp(soundMode(all, s.Noise))
	older := map[Generation]float64{}
	for g, own := range times {
		if time := min(math.Exp(lowestMode(own, s.Noise)), fastest*g.Factor); time > fastest*math.Exp(2*s.Noise) {
			older[g] = time - fastest
		}
	}
	for i := range s.flows {
		s.flows[i].older = older[s.generation(&s.flows[i])]
	}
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
