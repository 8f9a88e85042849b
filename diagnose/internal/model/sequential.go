package model

import (
	"cmp"
	"math"
	"slices"

	"linktest/internal/base/stats"
)

// The retests of a suspect are a sequential test. One that is slow multiplies the odds of a fault by how seldom sound
// retests are disturbed as much, and one that is fast by spuriouslyFast, so that the search drops the suspect. It is
// confirmed at the odds of `confirmations` slow ones on a quiet fabric. Only those count that are well apart in time
// and have a sound control beside them.

// burst is how many turns of retests in a row one disturbance may last. Those that are closer count as one.
const burst = 4

// burstSeconds is about as long. A retest that takes so long by itself is well apart from the next.
const burstSeconds = 1

func turnsApart(long bool) int {
	if long {
		return 1
	}
	return burst
}

// needed returns how many retests, well apart in time, cannot all have been disturbed to a slowdown.
func (s *Study) needed(slowdown float64) int {
	// A sweep in which hardly any of very many ends was slow shows a fabric that is quieter than `disturbed` says.
	const fewest = 2
	slowShare, share := float64(s.slowInSweep+1)/float64(len(s.Ends)), s.alone.share(slowdown)
	if share == disturbed && math.Pow(slowShare, fewest) < math.Pow(disturbed, confirmations) {
		return fewest
	}
	return int(math.Round(confirmations * math.Log(disturbed) / math.Log(share)))
}

// holdToRetests sets a culprit's status by the retests that show its symptom.
func (c *Culprit) holdToRetests(s *search, shows func(*flow, *measurement) bool) {
	var shown []*measurement
	partners := 0
	controls := map[int32]float64{} // by turn
	followed := c.followed(s)
	_, isTimed := s.symptom.(slowness)
	for _, i := range s.retested {
		f, before := &s.flows[i], len(shown)
		crosses := s.crosses(i, c.fault)
		c.tried += len(f.retests) * count(crosses)
		for j := range f.retests {
			m := &f.retests[j]
			// What is far less slow than the culprit says nothing for it, and on a sound path will do as a control.
			isMild := isTimed && f.slowdown(m) < math.Sqrt(c.slowdown()) && !s.isSlow(f, f.best())
			switch {
			case shows(f, m) && !isMild && crosses && slices.Contains(followed, i):
				shown = append(shown, m)
			case (isMild || !shows(f, m) && !s.isSlow(f, m)) && (!crosses || c.Share < 1):
				controls[m.turn] = m.figure()
			}
		}
		partners += count(len(shown) > before)
	}
	needed := s.needed(c.slowdown())
	apart := c.countRetests(shown, controls, s.toConfirm(c))
	// A run of another tool, or one that was cut short, has its retests all in a row.
	repeated := c.Retests >= confirmations && apart > needed-confirmations
	// Pairs of one step do not meet in a port, so its sweep counts, unless even retests are often disturbed.
	sweptOften := isTimed && c.Retests > 0 && c.IsEndpoint() && len(c.flows) > confirmations && needed < 3*confirmations
	// Between routers a label picks one path of many, and what shows on just one may be any of its cables.
	first := &s.flows[c.flows[0]]
	onOnePath := c.Kind == Pair && partners < 2 && s.Routed && first.label != 0 && s.betweenLeaves(first.from, first.to)
	switch {
	case onOnePath, s.needsContrast(c) && !s.standsOut(c, shows):
		c.Status = Suspected
	case c.controlled >= s.toConfirm(c) && (partners > 1 || c.Kind == Pair):
		c.Status = Confirmed
	case repeated || sweptOften:
		c.Status = Found
	default:
		c.Status = Suspected
	}
}

// toConfirm returns how many retests it takes to confirm a culprit. One that rests on a flow or two takes more,
// since it is the worst of very many.
func (s *Study) toConfirm(c *Culprit) int {
	return s.needed(c.slowdown()) + 2*count(c.Kind == Pair || c.Share < 1)
}

// slowdown returns the factor by which a culprit is slow. It is 1 for other symptoms.
func (c *Culprit) slowdown() float64 { return math.Exp(c.fault.size) }

// crosses reports whether a flow crosses a fault's side of its part for certain.
func (s *Study) crosses(flow int32, f *fault) bool {
	visits := s.visits[f.part]
	at, found := slices.BinarySearchFunc(visits, flow, func(v visit, i int32) int { return cmp.Compare(v.flow, i) })
	return found && visits[at].sure&f.side != 0
}

// followed returns the flows whose retests speak for a culprit. A fault on some paths only has just the
// two with the most, since with any flow to choose from, each disturbed retest would speak for it.
func (c *Culprit) followed(s *search) []int32 {
	if c.Share == 1 || s.Varying {
		return c.flows
	}
	flows := slices.Clone(c.flows)
	slices.SortStableFunc(flows, func(a, b int32) int { return len(s.flows[b].retests) - len(s.flows[a].retests) })
	return flows[:min(len(flows), 2)]
}

// countRetests counts those that show a culprit, and returns how many of them are well apart.
func (c *Culprit) countRetests(shown []*measurement, controls map[int32]float64, needed int) (apart int) {
	slices.SortFunc(shown, func(a, b *measurement) int { return cmp.Compare(a.turn, b.turn) })
	var times, controlTimes []float64
	next, samples := 0, 0
	for _, m := range shown {
		times = append(times, m.figure())
		turn, long := int(m.turn), float64(m.samples)*m.mean >= burstSeconds
		if turn >= next {
			apart, next = apart+1, turn+turnsApart(long)
		}
		for at := m.turn - burst + 1; at < m.turn+burst; at++ {
			control, found := controls[at]
			if !found {
				continue
			}
			controlTimes, samples = append(controlTimes, control), samples+int(m.samples)
			if turn >= c.test.next {
				c.controlled, c.test = c.controlled+1, series{next: turn + turnsApart(long), long: long}
			}
			break
		}
	}
	if samples < EnoughSamples {
		c.controlled = min(c.controlled, needed-1)
	}
	c.Retests, c.Retested, c.Control = len(times), stats.Median(times), stats.Median(controlTimes)
	return apart
}
