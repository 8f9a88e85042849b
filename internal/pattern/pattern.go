// Package pattern says who sends to whom in each step, one pattern a file.
//
// A pattern is a pure formula over seats, which are numbered from 0. It knows nothing of ranks, hosts or
// transports, and holds no table, so whoever knows its few numbers can work out any seat's flows.
package pattern

// Pattern yields the flows of each step.
type Pattern interface {
	// Steps returns the number of steps.
	Steps() int
	// Receivers returns the seats that a seat sends to in a step.
	Receivers(step, seat int) []int
}

// only returns a list of one seat, or an empty one for a seat below 0.
func only(seat int) []int {
	if seat < 0 {
		return nil
	}
	return []int{seat}
}
