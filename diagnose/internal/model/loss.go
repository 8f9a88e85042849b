package model

import (
	"math"
	"slices"

	"linktest/results"
)

// loss is the symptom of losing packets. Only retests count, since flows that collide lose packets too. One lost
// packet may cost a hundred more, so it asks which ways of the retests lost some, and its level is their share.
type loss struct {
	*Study
	background float64 // the share of sound ways that are lossy
}

// nearlyAll is the highest level, since a short retest may lose nothing by luck.
const nearlyAll = 0.95

func (l *loss) setBackground(share float64) { l.background = share }

func (*loss) combine(a, b float64) float64 { return max(a, b) }

// markQueued notes the ways that feed a slower link. There, loss is how the sender learns the rate.
func (s *Study) markQueued() {
	for i := range s.flows {
		slower := s.flows[i].older > 0
		s.flows[i].queued = [2]bool{slower, slower}
	}
	for _, c := range s.Slow {
		if !c.Steady {
			continue
		}
		isCulprit := func(x crossing) bool { return x.part == c.fault.part && x.side&c.Side != 0 }
		for _, i := range c.flows {
			f := &s.flows[i]
			for way, crossings := range f.ways {
				f.queued[way] = f.queued[way] || slices.ContainsFunc(crossings, isCulprit)
			}
		}
	}
}

// packets returns what a retest sent on its flow's ways out and back, but for those whose losses say nothing.
func (s *Study) packets(f *flow, m *measurement) [2]results.Packets {
	r := &s.sweep.Retests[m.retest]
	ways := [2]results.Packets{r.Out, r.Back}
	if int32(r.From) != f.from {
		slices.Reverse(ways[:])
	}
	for way, queued := range f.queued {
		if queued {
			ways[way] = results.Packets{}
		}
	}
	return ways
}

func (l *loss) events(f *flow) (events, trials float64) {
	for i := range f.retests {
		for _, p := range l.packets(f, &f.retests[i]) {
			events, trials = events+float64(count(isLossy(p))), trials+float64(count(p.Sent > 0))
		}
	}
	return events, trials
}

func isLossy(p results.Packets) bool { return float64(p.Resent) > lossThreshold/2*float64(p.Sent) }

// byChance returns how often a sound way is lossy in a retest: at most as often as the threshold would make it.
// As with times, any one may have been disturbed.
func (l *loss) byChance(p results.Packets) float64 {
	const often = 0.5
	return max(min(l.background, lossThreshold*float64(p.Sent), often), l.alone.share(1)/10)
}

func (l *loss) likelihood(f *flow, out, back float64) (all, alone float64) {
	all = 1
	for i := range f.retests {
		for way, p := range l.packets(f, &f.retests[i]) {
			chance := max([2]float64{out, back}[way], l.byChance(p))
			switch {
			case p.Sent <= 0:
			case isLossy(p):
				all *= chance
			default:
				all *= 1 - chance
			}
		}
	}
	return all, all
}

// lossCount sums up ways of retests.
type lossCount struct {
	results.Packets
	lossy, clean []int32 // their turns
}

func (c *lossCount) add(p results.Packets, turn int32) {
	c.Sent, c.Resent = c.Sent+p.Sent, c.Resent+p.Resent
	if isLossy(p) {
		c.lossy = append(c.lossy, turn)
	} else if p.Sent > 0 {
		c.clean = append(c.clean, turn)
	}
}

func (c *lossCount) ways() float64 { return float64(len(c.lossy) + len(c.clean)) }

func (c *lossCount) rate() float64 { return float64(c.Resent) / float64(c.Sent) }

func (c *lossCount) level() float64 { return min(float64(len(c.lossy))/c.ways(), nearlyAll) }

// hasCeased reports whether too many ways were clean after the last lossy one for that to be luck.
func (c *lossCount) hasCeased() bool {
	last, since := slices.Max(c.lossy), 0
	for _, turn := range c.clean {
		since += count(turn > last)
	}
	return math.Pow(1-c.level(), float64(since)) < spuriouslyFast
}

// waysThrough counts the ways through a side of a part, and apart those whose paths lost packets in some retest.
func (l *loss) waysThrough(part int32, side Side) (all, ofLossyPaths lossCount) {
	for _, v := range l.visits[part] {
		f := &l.flows[v.flow]
		for way, bits := range [2]Side{wayOut, wayBack} {
			lost := slices.ContainsFunc(f.retests, func(m measurement) bool { return isLossy(l.packets(f, &m)[way]) })
			for i := 0; i < len(f.retests) && v.sure&side&bits != 0; i++ {
				m := &f.retests[i]
				all.add(l.packets(f, m)[way], m.turn)
				if lost {
					ofLossyPaths.add(l.packets(f, m)[way], m.turn)
				}
			}
		}
	}
	return all, ofLossyPaths
}

func (l *loss) propose(s *search, part int32) []fault {
	var faults []fault
	for _, side := range s.sides(part, true) {
		all, some := l.waysThrough(part, side)
		if len(all.lossy) == 0 {
			continue
		}
		faults = append(faults, fault{part: part, side: side, level: all.level(), share: 1})
		if s.mayBePartial(s.parts[part]) && some.ways() < all.ways() {
			faults = append(faults, fault{part: part, side: side, level: some.level(),
				share: some.ways() / all.ways(), logPenalty: math.Log(qualified * qualified)})
		}
	}
	return faults
}

func (s *Study) losesPackets(f *flow, m *measurement) bool {
	p := s.packets(f, m)
	return isLossy(p[0]) || isLossy(p[1])
}

func (l *loss) describe(s *search, c *Culprit) {
	shown, some := l.waysThrough(c.fault.part, c.Side)
	if c.Share < 1 {
		shown = some
	}
	c.Rate = shown.rate()
	if some.rate() >= lossThreshold {
		c.holdToRetests(s, s.losesPackets)
	}
	if near := l.withinLeaf(c); len(near) > 0 && !slices.ContainsFunc(near, func(i int32) bool {
		return slices.Contains(c.flows, i)
	}) {
		c.Status = min(c.Status, Suspected)
	}
	if c.Status == Suspected && shown.hasCeased() {
		c.Status = minor
	}
}

// withinLeaf returns the flows of a port that stay on its switch. Only they tell it from some paths of the uplink.
func (s *Study) withinLeaf(c *Culprit) []int32 {
	if c.Kind != Port || !s.Layout.Knows(c.A) {
		return nil
	}
	return slices.DeleteFunc(s.throughPort(c.A), func(i int32) bool { return !s.isNear(&s.flows[i]) })
}

// UnexplainedLoss returns the share of the packets that retests lost on paths without a fault, if that matters
// and has not ceased. Else it returns 0.
func (s *Study) UnexplainedLoss() float64 {
	var rest lossCount
	for _, i := range s.retested {
		f := &s.flows[i]
		for j := 0; j < len(f.retests) && !f.blamed && !s.lossy.touches(f); j++ {
			for _, p := range s.packets(f, &f.retests[j]) {
				rest.add(p, f.retests[j].turn)
			}
		}
	}
	if len(rest.lossy) <= confirmations || rest.rate() < lossThreshold || rest.hasCeased() {
		return 0
	}
	return rest.rate()
}
