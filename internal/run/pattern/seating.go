package pattern

import "math/rand/v2"

// Seating says which rank takes which seat of a pass. The launcher and the ranks work out the same seats from it.
type Seating struct {
	Hosts    int // so many of the first hosts take part; 0 for all
	Split    int // as in Pairs; a rank keeps its side
	Shuffled bool
	Seed     [2]uint64
}

// Seats returns the rank at each seat. The hosts of the ranks are numbered in order of appearance.
func (s Seating) Seats(hosts []int32) []int32 {
	seats := make([]int32, 0, len(hosts))
	for rank, host := range hosts {
		if s.Hosts == 0 || int(host) < s.Hosts {
			seats = append(seats, int32(rank))
		}
	}
	if s.Shuffled {
		random := rand.New(rand.NewPCG(s.Seed[0], s.Seed[1]))
		for _, side := range [][]int32{seats[:s.Split], seats[s.Split:]} {
			random.Shuffle(len(side), func(i, j int) { side[i], side[j] = side[j], side[i] })
		}
	}
	return seats
}

// Kinds says which kinds of pair are measured.
type Kinds struct {
	SameHost  bool
	SameCore  bool // on different hosts, with the same core number
	OtherCore bool // on different hosts, with different ones
}

// Allow reports whether a pair is of a kind that is measured.
func (k Kinds) Allow(sameHost, sameCore bool) bool {
	switch {
	case sameHost:
		return k.SameHost
	case sameCore:
		return k.SameCore
	default:
		return k.OtherCore
	}
}

// Round is a step of Pairs, in a few bytes whatever the number of ranks.
type Round struct {
	Seating Seating
	Kinds   Kinds
	Step    int
}
