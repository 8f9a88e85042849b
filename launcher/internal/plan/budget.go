package plan

import (
	"time"

	"linktest/internal/base/units"
	"linktest/results"
)

// fewestMessages is as far as a budget lowers the count before it gives up coverage.
const fewestMessages = 5

// slack is how much longer than usual a cell may take. One slow node holds up every step, so the budget allows for that in all.
const slack = 1.5

// Pace is what a step of a sweep costs.
type Pace struct {
	Message  float64 // seconds, as a cell states it
	Overhead float64 // seconds in a step besides its messages
}

// trips returns how many message times one repetition of a pair's two cells takes.
func (s *Sweep) trips() float64 {
	streams := float64(max(s.Streams, 1))
	if s.Kernel.Streams() {
		return 2 * streams
	}
	return 4 * streams
}

// fewest returns the least Messages, which count for each stream, that make fewestMessages in a cell.
func (s *Sweep) fewest() int { return (fewestMessages + s.Test.Links() - 1) / s.Test.Links() }

// WarmupTime returns how long the flows of a load run before they are timed.
func (s *Sweep) WarmupTime() time.Duration { return s.Window / 2 }

// shortestWindow is as far as a budget shortens the timing of a load.
const shortestWindow = 100 * time.Millisecond

// PairBytes returns the bytes that the two cells of a pair move.
func (s *Sweep) PairBytes() float64 {
	return s.trips() * float64(s.Messages+s.Warmup) * float64(s.Bytes)
}

// StepSeconds returns how long a step takes at a pace.
func (s *Sweep) StepSeconds(pace Pace) float64 {
	if s.Follows && s.Pattern == results.Rails {
		return 0
	}
	if s.Bundled {
		return pace.Overhead + (s.WarmupTime() + s.Window).Seconds()
	}
	return pace.Overhead + min(s.trips()*float64(s.Messages+s.Warmup)*pace.Message, 2*s.Cap.Seconds())
}

// margin is the part of its time that a sweep plans to use, since steps may be slower than the trial was.
const margin = 0.8

// Fits reports whether all steps can be made in a time, if need be with the fewest messages.
func (p *Plan) Fits(left time.Duration, paces []Pace) bool {
	total := 0.0
	for i, s := range p.Sweeps {
		steps, _ := p.Steps(i)
		s.Messages, s.Warmup = min(s.Messages, s.fewest()), min(s.Warmup, 1)
		total += float64(steps) * float64(p.p.Iterations) * s.StepSeconds(paces[i])
	}
	return total <= left.Seconds()
}

// Fit shares the time that is left among the sweeps, in proportion to their steps,
// and lowers each one's message counts and time cap until all its steps fit its share.
// If even the fewest messages do not, the sweep ends when its Slice is spent.
func (p *Plan) Fit(left time.Duration, paces []Pace) {
	seconds := left.Seconds()
	steps := make([]float64, len(p.Sweeps))
	total := 0.0
	for i := range p.Sweeps {
		n, _ := p.Steps(i)
		steps[i] = float64(n) * float64(p.p.Iterations)
		total += steps[i] * p.Sweeps[i].StepSeconds(paces[i])
	}
	for i := range p.Sweeps {
		s, pace := &p.Sweeps[i], paces[i]
		share := seconds * steps[i] * s.StepSeconds(pace) / total
		s.Tried = pace
		s.Slice = max(units.Duration(share), 1)
		if s.Bundled {
			if needed := steps[i] * s.StepSeconds(pace); needed > share {
				s.Window = min(s.Window, max(time.Duration(float64(s.Window)*margin*share/needed), shortestWindow))
			}
			continue
		}
		perCell := max(margin*share/steps[i]-pace.Overhead, 0) / 2
		if room := int(2 * perCell / slack / (s.trips() * pace.Message)); room < s.Messages+s.Warmup {
			s.Warmup = min(s.Warmup, max(room/10, 1))
			s.Messages = min(s.Messages, max(room-s.Warmup, s.fewest()))
		}
		usual := s.trips() / 2 * float64(s.Messages+s.Warmup) * pace.Message
		s.Cap = min(s.Cap, max(units.Duration(max(perCell, slack*usual)), time.Millisecond))
	}
	for i := range p.Sweeps {
		leader := &p.Sweeps[i]
		for k := 1; k <= leader.Followers; k++ {
			leader.Slice += p.Sweeps[i+k].Slice
			if leader.Bundled {
				p.Sweeps[i+k].Window = leader.Window
			}
		}
	}
}
