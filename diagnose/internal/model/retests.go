package model

import (
	"cmp"
	"slices"
)

// burst is how many turns of retests in a row one disturbance may last. Those that are closer count as one.
const burst = 4

// holdToRetests sets a culprit's status by the retests that show its symptom.
func (c *Culprit) holdToRetests(s *search, shows func(*flow, *measurement) bool) {
	through := map[int32]bool{}
	for _, v := range s.visits[c.fault.part] {
		if f := &s.flows[v.flow]; len(f.retests) > 0 && v.sure&c.fault.side != 0 {
			through[v.flow] = true
			c.tried += len(f.retests)
		}
	}
	var shown []*measurement
	partners := 0
	for _, i := range c.witnesses(s) {
		f, before := &s.flows[i], len(shown)
		for j := range f.retests {
			if through[i] && shows(f, &f.retests[j]) {
				shown = append(shown, &f.retests[j])
			}
		}
		partners += count(len(shown) > before)
	}
	// A control avoids the culprit. If one just before or after is sound, the two did not just meet the same noise.
	controls := map[int32]float64{}
	for _, i := range s.retested {
		f := &s.flows[i]
		for j := range f.retests {
			if (!through[i] || c.Share < 1) && !shows(f, &f.retests[j]) && !s.slow.isRaised(f) {
				controls[f.retests[j].turn] = f.retests[j].time
			}
		}
	}
	samples := c.countRetests(shown, controls)
	if samples < confirmingSamples {
		c.controlled = min(c.controlled, s.needed-1)
	}
	singledOut := len(c.Alternatives) == 0 && (partners > 1 || c.Kind == Pair)
	// A run of another tool, or one that was cut short, has its retests all in a row.
	repeated := c.Retests >= confirmations && c.apart > s.needed-confirmations
	// Pairs of one step do not meet in a port, so its sweep counts, unless even retests are often disturbed.
	sweptOften := c.Retests > 0 && c.IsEndpoint() && len(c.flows) > confirmations && s.needed < 3*confirmations
	switch {
	case c.controlled >= s.needed && singledOut:
		c.Status = Confirmed
	case repeated || sweptOften:
		c.Status = Found
	default:
		c.Status = Suspected
	}
}

// witnesses returns the flows whose retests speak for a culprit. A fault on some paths only has just the
// two with the most, since with any flow to choose from, each disturbed retest would speak for it.
func (c *Culprit) witnesses(s *search) []int32 {
	if c.Share == 1 {
		return c.flows
	}
	flows := slices.Clone(c.flows)
	slices.SortStableFunc(flows, func(a, b int32) int { return len(s.flows[b].retests) - len(s.flows[a].retests) })
	return flows[:min(len(flows), 2)]
}

// countRetests counts those that show a culprit, and returns the samples of the controlled ones.
func (c *Culprit) countRetests(shown []*measurement, controls map[int32]float64) (samples int) {
	slices.SortFunc(shown, func(a, b *measurement) int { return cmp.Compare(a.turn, b.turn) })
	var times, controlTimes []float64
	last, lastControlled := int32(-burst), int32(-burst)
	for _, m := range shown {
		times = append(times, m.time)
		if m.turn >= last+burst {
			c.apart, last = c.apart+1, m.turn
		}
		for at := m.turn - burst + 1; at < m.turn+burst; at++ {
			control, found := controls[at]
			if !found {
				continue
			}
			controlTimes, samples = append(controlTimes, control), samples+int(m.samples)
			if m.turn >= lastControlled+burst {
				c.controlled, lastControlled = c.controlled+1, m.turn
			}
			break
		}
	}
	c.Retests, c.Retested, c.Control = len(times), Median(times), Median(controlTimes)
	return samples
}
