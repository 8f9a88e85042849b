package pattern

import "sort"

// For latency under load, each seat of the first half is paired with its like in the second, which lies far away.
// In each step every fifth pair probes and the other seats make the load, so that each pair probes once.
const probeSpacing = 5

// FewestLoadedSeats are two that probe and two that make a load.
const FewestLoadedSeats = 4

// Probes yields the pairs that time small messages. Both send.
type Probes struct{ Seats int }

// Steps is that of a Pattern.
func (p Probes) Steps() int { return min(p.Seats/2, probeSpacing) }

// opposite returns a seat's partner. With an odd number of seats the last has none, and gets -1.
func (p Probes) opposite(seat int) int {
	half := p.Seats / 2
	if seat == 2*half {
		return -1
	}
	return (seat + half) % (2 * half)
}

func (p Probes) probes(step, seat int) bool {
	return p.opposite(seat) >= 0 && seat%(p.Seats/2)%p.Steps() == step
}

// Receivers is that of a Pattern.
func (p Probes) Receivers(step, seat int) []int {
	if !p.probes(step, seat) {
		return nil
	}
	return only(p.opposite(seat))
}

// BulkLoad has the pairs that do not probe stream in both directions.
type BulkLoad struct{ Probes }

// Receivers is that of a Pattern.
func (b BulkLoad) Receivers(step, seat int) []int {
	if b.probes(step, seat) {
		return nil
	}
	return only(b.opposite(seat))
}

// IncastLoad deals the seats that do not probe into groups, each spread over all seats.
// Up to Senders of a group stream to its first.
type IncastLoad struct {
	Probes
	Senders int
}

// Receivers is that of a Pattern.
func (i IncastLoad) Receivers(step, seat int) []int {
	if i.probes(step, seat) {
		return nil
	}
	loading := i.loadingBelow(step, i.Seats)
	groups := (loading + i.Senders) / (i.Senders + 1)
	place := i.loadingBelow(step, seat)
	if place < groups {
		return nil
	}
	return only(sort.Search(i.Seats, func(s int) bool { return i.loadingBelow(step, s+1) > place%groups }))
}

// loadingBelow counts the seats below one that do not probe.
func (i IncastLoad) loadingBelow(step, seat int) int {
	half := i.Seats / 2
	probingBelow := func(n int) int { return (min(max(n, 0), half) + i.Steps() - 1 - step) / i.Steps() }
	return seat - probingBelow(seat) - probingBelow(seat-half)
}
