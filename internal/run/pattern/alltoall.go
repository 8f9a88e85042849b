package pattern

// AllToAll has each seat send to every other, to Width of them at once. Who receives from a seat also sends to it.
type AllToAll struct{ Seats, Width int }

// Steps is that of a Pattern.
func (a AllToAll) Steps() int { return (Pairs{Ranks: a.Seats}.Steps() + a.rounds() - 1) / a.rounds() }

// rounds returns how many steps of Pairs make one step. With an odd number of
// seats each rests once, so one round more than its partners still fits.
func (a AllToAll) rounds() int {
	if a.Seats-1 <= a.Width {
		return Pairs{Ranks: a.Seats}.Steps()
	}
	return a.Width
}

// Receivers is that of a Pattern.
func (a AllToAll) Receivers(step, seat int) (receivers []int) {
	pairs := Pairs{Ranks: a.Seats}
	for round := step * a.rounds(); round < min((step+1)*a.rounds(), pairs.Steps()); round++ {
		receivers = append(receivers, pairs.Receivers(round, seat)...)
	}
	return receivers
}
