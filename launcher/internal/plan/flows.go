package plan

import (
	"slices"

	"linktest/internal/run/pattern"
	"linktest/results"
)

// Flow is a stream of messages from one rank to another, which becomes a cell of its sweep.
type Flow struct {
	Sweep    int
	From, To int32
}

// hostSeats returns the first rank of each host. On a single host, each rank stands for one.
func (p *Plan) hostSeats() (seats []int32) {
	for rank, host := range p.hosts {
		if p.count == 1 || int(host) == len(seats) {
			seats = append(seats, int32(rank))
		}
	}
	return seats
}

// Seats returns the ranks of a sweep that is not one of pairs, in their own order.
func (p *Plan) Seats(sweep int) []int32 {
	kind := p.Sweeps[sweep].Pattern
	if kind == results.Incast || kind == results.Rails || p.Settings.AcrossHosts {
		return p.hostSeats()
	}
	return p.Members(sweep)
}

// pattern returns the formula of a sweep that is not one of pairs.
func (s *Sweep) pattern(seats int) pattern.Pattern {
	probes := pattern.Probes{Seats: seats}
	switch {
	case s.Pattern == results.Ring:
		return pattern.Ring{Seats: seats}
	case s.Pattern == results.Incast:
		return pattern.Incast{Seats: seats, Senders: s.Senders}
	case s.Pattern == results.Rails:
		return pattern.Rails{Seats: seats}
	case s.Pattern == results.Latency:
		return probes
	case s.Beside == results.IncastLoad:
		return pattern.IncastLoad{Probes: probes, Senders: s.Senders}
	}
	return pattern.BulkLoad{Probes: probes}
}

// StepNumbers returns the steps of a pass that is not one of pairs, in the order in which they are to run.
// Sampling and shuffling apply to an incast, the only pattern whose steps grow with the hosts.
func (s Pass) StepNumbers() []int {
	sweep, settings := &s.plan.Sweeps[s.Sweep], s.plan.Settings
	steps := s.plan.random(shufflingSteps, s.Number).Perm(sweep.pattern(len(s.plan.Seats(s.Sweep))).Steps())
	shuffled := settings.ShuffleSteps || settings.Rounds > 0 || s.plan.p.Budget > 0
	if sweep.Pattern != results.Incast || !shuffled {
		slices.Sort(steps)
		return steps
	}
	if settings.Rounds > 0 {
		return steps[:min(settings.Rounds, len(steps))]
	}
	return steps
}

// Flows returns the flows of such a step, and of the sweeps that follow it, between the ranks that are fit in
// their lanes. A ring is closed without the others.
func (s Pass) Flows(step int, fit func(lane int, rank int32) bool) (flows []Flow) {
	for index := s.Sweep; index <= s.Sweep+s.plan.Sweeps[s.Sweep].Followers; index++ {
		sweep, seats := &s.plan.Sweeps[index], s.plan.Seats(index)
		if sweep.Pattern == results.Ring {
			if s.Pairing > 0 {
				random := s.plan.random(shufflingRanks, s.Pairing)
				random.Shuffle(len(seats), func(i, j int) { seats[i], seats[j] = seats[j], seats[i] })
			}
			seats = slices.DeleteFunc(seats, func(rank int32) bool { return !fit(sweep.Lane, rank) })
		}
		for _, flow := range FlowsOf(sweep.pattern(len(seats)), step, seats) {
			if fit(sweep.Lane, flow.From) && fit(sweep.Lane, flow.To) {
				flow.Sweep = index
				flows = append(flows, flow)
			}
		}
	}
	return flows
}

// FlowsOf returns a step of a pattern whose seats these ranks take.
func FlowsOf(p pattern.Pattern, step int, seats []int32) (flows []Flow) {
	for seat, from := range seats {
		for _, to := range p.Receivers(step, seat) {
			flows = append(flows, Flow{From: from, To: seats[to]})
		}
	}
	return flows
}

// flowSteps is Steps for one pass of a sweep that is not one of pairs. A flow counts as half a pair.
func (p *Plan) flowSteps(sweep int) (steps, pairs int64) {
	seats := p.Seats(sweep)
	steps = int64(len(p.Pass(sweep, 0, 0).StepNumbers()))
	flows := int64(len(FlowsOf(p.Sweeps[sweep].pattern(len(seats)), 0, seats)))
	return steps, (steps*flows + 1) / 2
}
