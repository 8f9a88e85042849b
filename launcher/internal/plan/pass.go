package plan

import (
	"iter"
	"slices"
	"strings"

	"linktest/internal/run/pattern"
	"linktest/launcher/internal/profile"
)

// Pair is two ranks that meet; A leads.
type Pair struct{ A, B int32 }

// Pass is one round of a sweep, in which each of its pairs meets once.
type Pass struct {
	Sweep, Number, Pairing int

	plan *Plan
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

// Steps yields the pairs of each step of a pass. No list is empty, and the caller may change it.
func (s Pass) Steps() iter.Seq[[]Pair] {
	return func(yield func([]Pair) bool) {
		cover := s.plan.Sweeps[s.Sweep].Cover
		if cover == nil {
			s.rounds(yield)
		}
		for _, pairs := range cover {
			if !yield(slices.Clone(pairs)) {
				return
			}
		}
	}
}

// rounds yields the steps of the schedule, or under --serial-tests their pairs one by one.
func (s Pass) rounds(yield func([]Pair) bool) {
	seats := s.seats()
	rounds := 0
	for _, step := range s.order(seats) {
		pairs := slices.Collect(s.pairs(seats, step, 1))
		if len(pairs) == 0 {
			continue
		}
		atOnce := len(pairs)
		if s.plan.Settings.Serial {
			atOnce = 1
		}
		for some := range slices.Chunk(pairs, atOnce) {
			if !yield(some) {
				return
			}
		}
		rounds++
		if rounds == s.plan.Settings.Rounds {
			return
		}
	}
}

// seats returns the rank at each seat of the schedule. In a bisection a rank keeps its side.
func (s Pass) seats() []int32 {
	seats := s.plan.Members(s.Sweep)
	if s.plan.Settings.Pairings == 0 {
		return seats
	}
	random, split := s.plan.random(shufflingRanks, s.Pairing), s.plan.Settings.Split
	for _, side := range [][]int32{seats[:split], seats[split:]} {
		random.Shuffle(len(side), func(i, j int) { side[i], side[j] = side[j], side[i] })
	}
	return seats
}

func (s Pass) schedule(seats []int32) pattern.Pairs {
	return pattern.Pairs{Ranks: len(seats), Split: s.plan.Settings.Split}
}

func (s Pass) order(seats []int32) []int {
	steps, budgeted := s.schedule(seats).Steps(), s.plan.p.Budget > 0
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
	for step := range reach {
		pairs := slices.Collect(s.pairs(seats, step, len(seats)/32+1))
		for _, pair := range pairs {
			reach[step] += 16 * s.plan.distance(pair)
		}
		// Coarse classes keep the order random among steps that are much alike.
		reach[step] = (reach[step]/max(len(pairs), 1) + 4) / 8
	}
	slices.SortStableFunc(order, func(a, b int) int { return reach[b] - reach[a] })
	return order
}

// pairs yields the wanted pairs of a step, looking at every stride-th seat.
func (s Pass) pairs(seats []int32, step, stride int) iter.Seq[Pair] {
	return func(yield func(Pair) bool) {
		for seat := 0; seat < len(seats); seat += stride {
			other := s.schedule(seats).Partner(step, seat)
			if other <= seat {
				continue
			}
			pair := Pair{min(seats[seat], seats[other]), max(seats[seat], seats[other])}
			if s.plan.Wanted(s.Sweep, pair) && !yield(pair) {
				return
			}
		}
	}
}

// Wanted reports whether the transport and the settings allow a pair.
func (p *Plan) Wanted(sweep int, pair Pair) bool {
	group := p.p.Group
	switch {
	case p.hosts[pair.A] == p.hosts[pair.B]:
		return !p.Settings.AcrossHosts && group != profile.Apart
	case p.Sweeps[sweep].oneHost || group == profile.WithinHost:
		return false
	case p.ranks[pair.A].Core == p.ranks[pair.B].Core:
		return group != profile.Apart
	default:
		return group != profile.Near
	}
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
