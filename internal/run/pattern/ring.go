package pattern

// Ring has each seat send to the next, and the last to the first.
type Ring struct{ Seats int }

// Steps is that of a Pattern.
func (Ring) Steps() int { return 1 }

// Receivers is that of a Pattern.
func (r Ring) Receivers(_, seat int) []int {
	if r.Seats < 2 {
		return nil
	}
	return only((seat + 1) % r.Seats)
}
