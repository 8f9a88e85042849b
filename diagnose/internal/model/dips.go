package model

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"linktest/internal/base/stats"
)

// dips is the symptom of being slow now and then in a soak. Its level is the share of the passes.
type dips struct{ background float64 }

func (d *dips) setBackground(rate float64) { d.background = max(rate, disturbed/100) }

func (*dips) combine(a, b float64) float64 { return a + b }

func (*dips) events(f *flow) (events, trials float64) {
	if f.congested {
		return 0, 0 // collisions differ from pass to pass
	}
	if f.trouble != nil {
		events = float64(len(f.trouble.dips))
	}
	return events, float64(f.passes)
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

func (d *dips) likelihood(f *flow, out, back float64) (all, alone float64) {
	events, trials := d.events(f)
	if trials == 0 {
		return 1, 1
	}
	return countLikelihood(events, trials*(d.background+max(out, back))), 1
}

func (d *dips) propose(s *search, part int32) []fault {
	if !s.isNarrow(part) {
		return nil // dips all over are the background
	}
	events, trials := 0.0, 0.0
	for _, v := range s.visits[part] {
		if f := &s.flows[v.flow]; v.sure != 0 && f.passes > 0 && !s.touchesNarrow(f) {
			k, n := d.events(f)
			events, trials = events+k, trials+n
		}
	}
	if events < confirmations || events < 2*d.background*trials {
		return nil
	}
	return []fault{{part: part, side: Both, level: events/trials - d.background, share: 1,
		logPenalty: 2 * math.Log(qualified)}}
}

// describe calls dips a fault if they come back: a single stretch of them may be anything.
func (*dips) describe(s *search, c *Culprit) {
	const leastOdds = 10 // against chance, since no retest can bear dips out
	var dipped, usual []float64
	for _, i := range c.flows {
		if f := &s.flows[i]; f.trouble != nil && len(f.trouble.dips) > 0 {
			c.Steps = append(c.Steps, f.trouble.dips...)
			dipped, usual = append(dipped, f.trouble.dipped), append(usual, f.sweep.mean)
			c.Shared = c.Shared || f.sweep.shared
			c.Samples += int(f.sweep.samples) * len(f.trouble.dips)
		}
	}
	c.Rate, c.Measured, c.Expected = c.fault.level, stats.Median(dipped), stats.Median(usual)
	c.Status = Suspected
	if len(Episodes(c.Steps)) > 1 && c.fault.score > math.Log(leastOdds) {
		c.Status = Found
	}
}

// findRunsOfDips adds a suspect for each end that dipped in more steps in a row than chance would give to any,
// or that has far more than its share of the dips. The search has too little evidence for a fault there.
func (s *Study) findRunsOfDips(dipping *search) {
	const byChance = 0.01
	trials, byEnd := 0.0, map[int32]*Culprit{}
	for i := range s.flows {
		f := &s.flows[i]
		trials += float64(f.passes)
		if f.trouble == nil || len(f.trouble.dips) == 0 || f.congested || f.blamed || dipping.touches(f) {
			continue
		}
		for _, end := range s.members(f) {
			if byEnd[end] == nil {
				byEnd[end] = &Culprit{Part: Part{Kind: Port, A: end}, Side: Both, Share: 1, Status: Suspected}
			}
			c := byEnd[end]
			c.Steps, c.Connections = append(c.Steps, f.trouble.dips...), append(c.Connections, f.ranks())
			c.Measured, c.Expected = f.trouble.dipped, f.sweep.mean
		}
	}
	rate := float64(len(s.Dips)) / trials
	for _, end := range slices.Sorted(maps.Keys(byEnd)) {
		c, chance := byEnd[end], 1.0
		for _, episode := range Episodes(c.Steps) {
			// Each further dip may be in the next step or the one after it.
			steps := len(slices.Compact(slices.Clone(within(c.Steps, episode[0], episode[1]+1))))
			chance *= min(math.Pow(2*rate, float64(steps-1))*float64(len(c.Steps)), 1)
		}
		fairShare := distuv.Binomial{N: float64(len(s.Dips)), P: min(2/float64(len(s.Ends)), 1)}
		chance = min(chance, fairShare.Survival(float64(len(c.Steps)-1)))
		if chance*float64(len(s.Ends)) < byChance {
			s.Dipping = append(s.Dipping, c)
		}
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
