package kernels

// Schedule arranges ranks in steps so that each pair meets exactly once and
// nobody has two partners in a step.
type Schedule struct {
	Ranks int
	Split int // if positive, only the ranks below it meet the others: a bisection
}

// Steps returns the number of steps.
func (s Schedule) Steps() int {
	if s.Split > 0 {
		return max(s.Split, s.Ranks-s.Split)
	}
	return s.Ranks - 1 + s.Ranks%2
}

// Partner returns whom a rank meets in a step, or -1 if it rests.
func (s Schedule) Partner(step, rank int) int {
	n := s.Steps()
	if s.Split > 0 {
		if partner := s.Split + (rank+step)%n; rank < s.Split && partner < s.Ranks {
			return partner
		}
		if partner := (rank - s.Split - step + n) % n; rank >= s.Split && partner < s.Split {
			return partner
		}
		return -1
	}
	// The first n ranks, an odd number, meet when they add up to the step modulo n.
	// That leaves one of them over, for rank n if there is one.
	if rank == n {
		return step * ((n + 1) / 2) % n
	}
	switch partner := (step - rank + n) % n; {
	case partner != rank:
		return partner
	case n < s.Ranks:
		return n
	}
	return -1
}
