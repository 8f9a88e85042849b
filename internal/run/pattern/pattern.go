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
