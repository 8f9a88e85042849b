package pattern

// neighbourhood is the smallest group in which a seat has three partners. That tells a slow host from a slow partner.
const neighbourhood = 4

// Rails has each seat stream to and from up to three neighbours, one a step. Neighbours
// mostly share a switch, so that their hosts bound the flows and the fabric does not.
type Rails struct{ Seats int }

// Steps is that of a Pattern.
func (r Rails) Steps() int { return min(Pairs{Ranks: r.Seats}.Steps(), neighbourhood-1) }

// Receivers is that of a Pattern. The last group takes the seats that are left over.
func (r Rails) Receivers(step, seat int) []int {
	last := max(r.Seats/neighbourhood-1, 0) * neighbourhood
	first, size := seat-seat%neighbourhood, neighbourhood
	if seat >= last {
		first, size = last, r.Seats-last
	}
	partner := Pairs{Ranks: size}.Partner(step, seat-first)
	if partner < 0 {
		return nil
	}
	return only(first + partner)
}
