package model

import (
	"math"
	"slices"

	"linktest/results"
)

// failure is the symptom of carrying nothing. Its level is the share of the flows through a part that fail.
type failure struct{}

func (failure) combine(a, b float64) float64 { return max(a, b) }

func (failure) likelihood(f *flow, out, back float64) (all, alone float64) {
	// No flow fails without a cause: explaining one is worth more than any part's prior costs.
	const causeless = 1e-18
	chance := max(out, back, causeless)
	switch {
	case f.failed():
		return chance, 1
	case f.best() != nil && chance > causeless:
		return 1 - chance, 1
	}
	return 1, 1
}

func (failure) propose(s *search, part int32) []fault {
	const certain = 0.999
	var faults []fault
	for _, side := range s.sides(part, false) {
		failed, tried := 0, 0
		for _, v := range s.visits[part] {
			f := &s.flows[v.flow]
			if v.sure&side == 0 || !f.failed() && f.best() == nil {
				continue
			}
			// A flow whose failure is certain anyway says nothing of this part.
			if out, back := s.levels(f); max(out, back) < certain {
				failed += count(f.failed())
				tried++
			}
		}
		if failed == 0 {
			continue
		}
		f := fault{part: part, side: side, level: certain, share: 1}
		if failed < tried {
			f.level = float64(failed) / float64(tried)
			f.doubt = doubtOfShare(f.level, tried)
		}
		faults = append(faults, f)
	}
	return faults
}

func (failure) matters(*fault) bool { return true }

func (failure) describe(s *search, c *Culprit) {
	c.Status, c.Rate, c.Causes = Found, c.fault.level, map[results.Cause]int{}
	for _, i := range c.flows {
		t := s.flows[i].trouble
		if t == nil {
			continue
		}
		for cause, n := range t.causes {
			c.Causes[cause] += n
		}
		c.Steps = append(c.Steps, t.failures...)
	}
	if s.traces != nil && c.Kind == Uplink {
		c.findDeadEnd(s)
	}
}

// findDeadEnd narrows a failing uplink down to one cable. That shows no address
// itself, but the probes of the failed flows end at the switches on either side of it.
func (c *Culprit) findDeadEnd(s *search) {
	group := &s.Layout.Groups[c.A]
	var lasts []int
	for _, i := range c.flows {
		f := &s.flows[i]
		for _, ranks := range [2][2]int32{{f.from, f.to}, {f.to, f.from}} {
			if last, broken := s.traces.DeadEnd(ranks[0], ranks[1], f.label); broken {
				lasts = append(lasts, last)
			}
		}
	}
	lower, found := mostOf(lasts, func(at int) bool { return slices.Contains(group.Switches, at) })
	if !found {
		return
	}
	upper, found := mostOf(lasts, func(at int) bool { return s.Layout.Level(at) > group.Level && !s.traces.Linked(lower, at) })
	if found {
		cable := s.traces.Unseen(lower, upper)
		c.DeadCable = &cable
	}
}

// mostOf returns the value that three quarters of the eligible ones have, if there is one.
func mostOf(values []int, eligible func(int) bool) (value int, found bool) {
	values = slices.DeleteFunc(slices.Clone(values), func(v int) bool { return !eligible(v) })
	times := map[int]int{}
	for _, v := range values {
		times[v]++
		if 4*times[v] >= 3*len(values) {
			return v, true
		}
	}
	return 0, false
}

// counted is a symptom whose level is a rate of events, and that sound flows have too, at a background rate.
type counted interface {
	symptom
	// events returns what a flow counted in how many trials.
	events(s *Study, f *flow) (events, trials float64)
	setBackground(s *Study, rate float64)
}

// searchCounts searches against a low background first, and again against that of the flows which no fault touches.
func (s *Study) searchCounts(of counted) *search {
	background := func(x *search) (events, trials float64) {
		for i := range s.flows {
			if f := &s.flows[i]; x == nil || !x.touchesNarrow(f) {
				k, n := of.events(s, f)
				events, trials = events+k, trials+n
			}
		}
		return events, trials
	}
	of.setBackground(s, 0)
	if events, _ := background(nil); events == 0 {
		return s.newSearch(of)
	}
	events, trials := background(s.search(of))
	// Few trials without an event do not show that there are none.
	of.setBackground(s, (events+1)/(trials+1))
	return s.search(of)
}

// touchesNarrow reports whether a flow crosses a fault that most flows avoid. A wider one is the background itself.
func (s *search) touchesNarrow(f *flow) bool {
	narrow := func(c crossing) bool { return s.faults[c.part] != nil && 4*len(s.visits[c.part]) <= 3*len(s.flows) }
	return s.count > 0 && (slices.ContainsFunc(f.ways[0], narrow) || slices.ContainsFunc(f.ways[1], narrow))
}

// countLikelihood is that of so many events where so many are expected, relative to
// the best fit. Events come in bursts, so it is negative binomial and not Poisson.
func countLikelihood(events, expected float64) float64 {
	const shape = 4
	logRatio := (events + shape) * math.Log((events+shape)/(expected+shape))
	if events > 0 {
		logRatio += events * math.Log(expected/events)
	}
	return math.Exp(logRatio)
}

// loss is the symptom of losing packets. Its level is their share. Only retests count, since flows that collide lose packets too.
type loss struct {
	*Study
	background float64
}

func (l *loss) setBackground(s *Study, rate float64) {
	l.Study, l.background = s, min(max(rate, lossThreshold/100), lossThreshold)
}

func (*loss) combine(a, b float64) float64 { return a + b }

// packets returns what a retest sent on its flow's ways out and back. Where a
// fast port feeds a slow one, loss is how the sender learns the rate, and is left out.
func (s *Study) packets(f *flow, m *measurement) (ways [2]results.Packets) {
	r := &s.sweep.Retests[m.retest]
	switch {
	case f.older > 0:
		return ways
	case int32(r.From) == f.from:
		return [2]results.Packets{r.Out, r.Back}
	}
	return [2]results.Packets{r.Back, r.Out}
}

func (*loss) events(s *Study, f *flow) (events, trials float64) {
	for i := range f.retests {
		for _, p := range s.packets(f, &f.retests[i]) {
			events, trials = events+float64(p.Resent), trials+float64(p.Sent)
		}
	}
	return events, trials
}

func (l *loss) likelihood(f *flow, out, back float64) (all, alone float64) {
	all = 1
	for i := range f.retests {
		for way, p := range l.packets(f, &f.retests[i]) {
			if p.Sent <= 0 {
				continue
			}
			resent, expected := float64(p.Resent), float64(p.Sent)*(l.background+[2]float64{out, back}[way])
			// As with times, any one retest may have been disturbed.
			all *= max(countLikelihood(resent, expected), l.disturbedAlone/10*float64(count(resent > expected)))
		}
	}
	return all, all
}

func (l *loss) propose(s *search, part int32) []fault {
	var faults []fault
	for _, side := range s.sides(part, true) {
		var all, lossy results.Packets
		for _, v := range s.visits[part] {
			f := &s.flows[v.flow]
			for i := range f.retests {
				for way, p := range s.packets(f, &f.retests[i]) {
					if v.sure&side&[2]Side{wayOut, wayBack}[way] == 0 {
						continue
					}
					all.Sent, all.Resent = all.Sent+p.Sent, all.Resent+p.Resent
					lossy.Sent += p.Sent * int64(count(p.Resent > 0))
				}
			}
		}
		if all.Resent <= 0 || lossy.Sent <= 0 {
			continue
		}
		faults = append(faults, fault{part: part, side: side, level: float64(all.Resent) / float64(all.Sent), share: 1})
		if s.isWide(s.parts[part]) && lossy.Sent < all.Sent {
			share := float64(lossy.Sent) / float64(all.Sent)
			faults = append(faults, fault{part: part, side: side, level: float64(all.Resent) / float64(lossy.Sent),
				share: share, doubt: math.Log(qualified * qualified)})
		}
	}
	return faults
}

func (s *Study) losesPackets(f *flow, m *measurement) bool {
	p := s.packets(f, m)
	return float64(p[0].Resent+p[1].Resent) > lossThreshold/2*float64(p[0].Sent+p[1].Sent)
}

func (*loss) matters(f *fault) bool { return f.level >= lossThreshold }

func (l *loss) describe(s *search, c *Culprit) {
	c.Rate = c.fault.level
	c.holdToRetests(s, s.losesPackets)
}

// dips is the symptom of being slow now and then in a soak. Its level is the share of the passes.
type dips struct{ background float64 }

func (d *dips) setBackground(_ *Study, rate float64) { d.background = max(rate, disturbed/100) }

func (*dips) combine(a, b float64) float64 { return a + b }

func (*dips) events(_ *Study, f *flow) (events, trials float64) {
	if f.congested {
		return 0, 0 // collisions differ from pass to pass
	}
	if f.trouble != nil {
		events = float64(len(f.trouble.dips))
	}
	return events, float64(f.passes)
}

func (d *dips) likelihood(f *flow, out, back float64) (all, alone float64) {
	events, trials := d.events(nil, f)
	if trials == 0 {
		return 1, 1
	}
	return countLikelihood(events, trials*(d.background+max(out, back))), 1
}

func (d *dips) propose(s *search, part int32) []fault {
	events, trials := 0.0, 0.0
	for _, v := range s.visits[part] {
		if f := &s.flows[v.flow]; v.sure != 0 && f.passes > 0 && !s.touchesNarrow(f) {
			k, n := d.events(nil, f)
			events, trials = events+k, trials+n
		}
	}
	if events < confirmations || events < 2*d.background*trials {
		return nil
	}
	return []fault{{part: part, side: Both, level: events/trials - d.background, share: 1, doubt: 2 * math.Log(qualified)}}
}

func (*dips) matters(*fault) bool { return true }

// describe calls dips a fault if they come back: a single stretch of them may be anything.
func (*dips) describe(s *search, c *Culprit) {
	var dipped, usual []float64
	for _, i := range c.flows {
		if f := &s.flows[i]; f.trouble != nil && len(f.trouble.dips) > 0 {
			c.Steps = append(c.Steps, f.trouble.dips...)
			dipped, usual = append(dipped, f.trouble.dipped), append(usual, f.sweep.mean)
			c.Shared = c.Shared || f.sweep.shared
		}
	}
	c.Rate, c.Measured, c.Expected = c.fault.level, Median(dipped), Median(usual)
	c.Status = Suspected
	if len(Episodes(c.Steps)) > 1 {
		c.Status = Found
	}
}

// Episodes sorts steps, and returns the first and last of each stretch in which at most one is missing.
func Episodes(steps []int32) [][2]int32 {
	slices.Sort(steps)
	var episodes [][2]int32
	for _, step := range steps {
		if n := len(episodes); n > 0 && step <= episodes[n-1][1]+2 {
			episodes[n-1][1] = step
		} else {
			episodes = append(episodes, [2]int32{step, step})
		}
	}
	return episodes
}
