package pattern

// Incast has the seat of a step's number receive from Senders others, or from all if there are no more.
// The senders are spread evenly over the seats, starting with its neighbour, so that some are near and some far.
type Incast struct{ Seats, Senders int }

// Steps is that of a Pattern.
func (i Incast) Steps() int { return i.Seats }

// Receivers is that of a Pattern.
func (i Incast) Receivers(step, seat int) []int {
	others := i.Seats - 1
	place := (seat - step - 1 + i.Seats) % i.Seats // among the others
	senders := min(i.Senders, others)
	// Place p sends if p × senders / others has just passed a whole number.
	if seat == step || place*senders%others >= senders {
		return nil
	}
	return only(step)
}
