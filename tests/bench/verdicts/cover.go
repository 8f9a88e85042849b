package main

import (
	"sync"
	"time"
)

// What a cover of the largest machine may take.
const (
	coverRuns     = 102 // a third for each kind of part
	coverSteps    = 64
	coverRetests  = 100
	coverPlanning = 5 * time.Second
)

// largestCover has 4,096 hosts with routes, and a host, a cable or a switch that is at least 30% slower.
func largestCover(seed uint64) scenario {
	plants := []func(*machine){
		(*machine).slowHost,
		(*machine).slowCable,
		func(m *machine) { pick(m.rng, m.slowLeaf, m.slowUpperSwitch)() },
	}
	return faulty("largest cover", plants[seed%uint64(len(plants))], routes, covering, largest)
}

func largest(s *setting) {
	s.shape, s.hosts, s.uneven = threeLevels, 4096, false
	s.sizes, s.onlyAsked = []float64{large}, true
}

// scoreCover counts a run as right if it names the part, and nothing else, within the steps and retests allowed.
func (s *scorer) scoreCover() error {
	if !s.only.MatchString("largest cover") {
		return nil
	}
	var mu sync.Mutex
	var steps, retests int
	var planning time.Duration
	sum, err := s.repeat(coverRuns, func(seed uint64) (*trial, error) {
		t, err := try(largestCover(seed), seed)
		if err != nil {
			return nil, err
		}
		sweep, f := &t.run.Sweeps[0], t.faults[0]
		found := t.named(f) || !t.distinct(f) && t.held(f)
		short := len(sweep.Steps) <= coverSteps && len(sweep.Retests) <= coverRetests
		t.tally.right = ratio{}
		t.expect(&t.tally.right, found && short && t.tally.fair.bad() == 0, "not named alone, or not in time")
		mu.Lock()
		defer mu.Unlock()
		steps, retests = max(steps, len(sweep.Steps)), max(retests, len(sweep.Retests))
		planning = max(planning, t.planning)
		return t, nil
	})
	s.demand("a cover of 4,096 hosts names the part in 99% of runs", sum.right.share() >= 0.99,
		"%v, with at most %d steps and %d retests", sum.right, steps, retests)
	s.demand("planning it takes at most 5 s", planning <= coverPlanning, "%.1f s at most", planning.Seconds())
	return err
}
