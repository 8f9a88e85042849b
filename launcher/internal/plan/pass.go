package plan

import (
	"iter"
	"slices"
	"strings"

	"linktest/internal/pattern"
	"linktest/launcher/internal/profile"
)

// Pair is two ranks that meet; A leads.
type Pair struct{ A, B int32 }

// Pass is one round of a sweep, in which each of its pairs meets once.
type Pass struct {
	Sweep, Number, Pairing int

	plan     *Plan
	schedule pattern.Pairs
}

// The uses of the seed.
const (
	shufflingRanks = iota
	shufflingSteps
)

// Pass returns a sweep's pass for one pairing of one iteration. The same
// pairing has the same pairs in every iteration and every sweep.
func (p *Plan) Pass(sweep, iteration, pairing int) Pass {
	return Pass{Sweep: sweep, Number: iteration*p.Pairings(sweep) + pairing, Pairing: pairing, plan: p}
}

// Exploration returns a pass over all pairs of a sweep, with its steps in random order.
func (p *Plan) Exploration(sweep int) Pass {
	all := *p
	all.Settings.Rounds, all.Settings.ShuffleSteps = 0, true
	return all.Pass(sweep, 0, 0)
}

// Steps yields the pairs of each step. A slice is valid until the next is asked for.
func (s Pass) Steps() iter.Seq[[]Pair] {
	if cover := s.plan.Sweeps[s.Sweep].Cover; cover != nil {
		return func(yield func([]Pair) bool) {
			for _, pairs := range cover {
				if !yield(slices.Clone(pairs)) {
					return
				}
			}
		}
	}
	return func(yield func([]Pair) bool) {
		seats := s.seats()
		s.schedule = pattern.Pairs{Ranks: len(seats), Split: s.plan.Settings.Split}
		var pairs []Pair
		rounds := 0
		for _, step := range s.order(seats) {
			if pairs = s.pairs(pairs[:0], seats, step, 1); len(pairs) == 0 {
				continue
			}
			size := len(pairs)
			if s.plan.Settings.Serial {
				size = 1
			}
			for together := range slices.Chunk(pairs, size) {
				if !yield(together) {
					return
				}
			}
			if rounds++; rounds == s.plan.Settings.Rounds {
				return
			}
		}
	}
}

// seats returns the rank at each place of the schedule. Under bisection a rank keeps its side.
func (s Pass) seats() []int32 {
	seats := s.plan.Members(s.Sweep)
	if settings := s.plan.Settings; settings.Pairings > 0 {
		random := s.plan.random(shufflingRanks, s.Pairing)
		for _, side := range [][]int32{seats[:settings.Split], seats[settings.Split:]} {
			random.Shuffle(len(side), func(i, j int) { side[i], side[j] = side[j], side[i] })
		}
	}
	return seats
}

func (s Pass) order(seats []int32) []int {
	steps, budgeted := s.schedule.Steps(), s.plan.p.Budget > 0
	if settings := s.plan.Settings; !settings.ShuffleSteps && settings.Rounds == 0 && !budgeted {
		order := make([]int, steps)
		for i := range order {
			order[i] = i
		}
		return order
	}
	order := s.plan.random(shufflingSteps, s.Number).Perm(steps)
	if !budgeted {
		return order
	}
	// Every step tests every host. One whose pairs lie far apart also tests the switches between them.
	reach := make([]int, steps)
	var pairs []Pair
	for step := range reach {
		pairs = s.pairs(pairs[:0], seats, step, len(seats)/32+1)
		for _, pair := range pairs {
			reach[step] += 16 * s.plan.distance(pair)
		}
		// Coarse classes keep the order random among steps that are much alike.
		reach[step] = (reach[step]/max(len(pairs), 1) + 4) / 8
	}
	slices.SortStableFunc(order, func(a, b int) int { return reach[b] - reach[a] })
	return order
}

// pairs appends the wanted pairs of a step, looking at every stride-th seat.
func (s Pass) pairs(pairs []Pair, seats []int32, step, stride int) []Pair {
	for seat := 0; seat < len(seats); seat += stride {
		if other := s.schedule.Partner(step, seat); other > seat {
			if pair := (Pair{min(seats[seat], seats[other]), max(seats[seat], seats[other])}); s.plan.Wanted(s.Sweep, pair) {
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs
}

// Wanted reports whether the transport and the settings allow a pair.
func (p *Plan) Wanted(sweep int, pair Pair) bool {
	sameHost := p.hosts[pair.A] == p.hosts[pair.B]
	if sameHost && p.Settings.AcrossHosts || !sameHost && p.Sweeps[sweep].oneHost {
		return false
	}
	switch p.p.Group {
	case profile.Near:
		return sameHost || p.ranks[pair.A].Core == p.ranks[pair.B].Core
	case profile.Apart:
		return !sameHost && p.ranks[pair.A].Core != p.ranks[pair.B].Core
	case profile.WithinHost:
		return sameHost
	case profile.Everyone:
	}
	return true
}

// distance counts the levels of Slurm's topology between two ranks; 0 within a host.
func (p *Plan) distance(pair Pair) int {
	if p.hosts[pair.A] == p.hosts[pair.B] {
		return 0
	}
	a, b := strings.Split(p.ranks[pair.A].Place, "."), strings.Split(p.ranks[pair.B].Place, ".")
	for len(a) > 1 && len(b) > 1 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	return len(a)
}
