package pattern

import (
	"slices"
	"testing"
)

const mostSeats = 70

// senders returns who sends to each seat in a step.
func senders(t *testing.T, p Pattern, seats, step int) [][]int {
	from := make([][]int, seats)
	for seat := range seats {
		for _, to := range p.Receivers(step, seat) {
			if to == seat {
				t.Fatalf("%+v: seat %d sends to itself", p, seat)
			}
			from[to] = append(from[to], seat)
		}
	}
	return from
}

func wantMutual(t *testing.T, p Pattern, step int, from [][]int) {
	for seat := range from {
		if to := slices.Sorted(slices.Values(p.Receivers(step, seat))); !slices.Equal(to, from[seat]) {
			t.Fatalf("%+v, step %d: seat %d sends to %v and receives from %v", p, step, seat, to, from[seat])
		}
	}
}

func TestAllToAllHasEachFlowOnceAndKeepsItsWidth(t *testing.T) {
	for seats := 2; seats <= mostSeats; seats++ {
		for _, width := range []int{1, 4, 64} {
			p := AllToAll{seats, width}
			flows, distinct := 0, map[[2]int]bool{}
			for step := range p.Steps() {
				from := senders(t, p, seats, step)
				wantMutual(t, p, step, from)
				for seat, list := range from {
					if len(list) > width {
						t.Fatalf("%+v: seat %d has %d partners", p, seat, len(list))
					}
					for _, sender := range list {
						flows++
						distinct[[2]int{sender, seat}] = true
					}
				}
			}
			if flows != seats*(seats-1) || len(distinct) != flows || seats-1 <= width && p.Steps() != 1 {
				t.Fatalf("%+v: %d flows, %d distinct, in %d steps", p, flows, len(distinct), p.Steps())
			}
		}
	}
}

func TestARingIsOneCycle(t *testing.T) {
	for seats := 2; seats <= mostSeats; seats++ {
		hops := 1
		for seat := (Ring{seats}).Receivers(0, 0)[0]; seat != 0 && hops <= seats; hops++ {
			seat = Ring{seats}.Receivers(0, seat)[0]
		}
		if hops != seats {
			t.Fatalf("a ring of %d seats has %d hops", seats, hops)
		}
	}
}

func TestAnIncastHasItsSendersNearAndFar(t *testing.T) {
	for seats := 2; seats <= mostSeats; seats++ {
		for _, wanted := range []int{1, 3, 32} {
			p := Incast{seats, wanted}
			for step := range p.Steps() {
				from := senders(t, p, seats, step)
				far := slices.ContainsFunc(from[step], func(s int) bool { return (s-step+seats)%seats >= seats/2 })
				if len(from[step]) != min(wanted, seats-1) || len(slices.Concat(from...)) != len(from[step]) ||
					!slices.Contains(from[step], (step+1)%seats) || wanted > 1 && !far {
					t.Fatalf("%+v, step %d: %v", p, step, from)
				}
			}
		}
	}
}

func TestRailsGiveEachSeatSeveralPartners(t *testing.T) {
	for seats := 2; seats <= mostSeats; seats++ {
		p := Rails{seats}
		partners := make([][]int, seats)
		for step := range p.Steps() {
			from := senders(t, p, seats, step)
			wantMutual(t, p, step, from)
			for seat := range from {
				partners[seat] = append(partners[seat], from[seat]...)
			}
		}
		for seat, list := range partners {
			if len(slices.Compact(slices.Sorted(slices.Values(list)))) < min(2, seats-1) {
				t.Fatalf("%+v: seat %d meets %v", p, seat, list)
			}
		}
	}
}

func TestProbesTakeTurnsAndNeverMakeTheLoad(t *testing.T) {
	const most = 3
	for seats := FewestLoadedSeats; seats <= mostSeats; seats++ {
		probes, probed := Probes{seats}, 0
		for step := range probes.Steps() {
			probing := senders(t, probes, seats, step)
			wantMutual(t, probes, step, probing)
			probed += len(slices.Concat(probing...))
			for _, load := range []Pattern{BulkLoad{probes}, IncastLoad{probes, most}} {
				from, idle := senders(t, load, seats, step), 0
				for seat := range from {
					loads := len(from[seat])+len(load.Receivers(step, seat)) > 0
					if loads && len(probing[seat]) > 0 || len(from[seat]) > most {
						t.Fatalf("%+v, step %d, seat %d: %v", load, step, seat, from)
					}
					if !loads && len(probing[seat]) == 0 {
						idle++
					}
				}
				if idle > seats%2 {
					t.Fatalf("%+v, step %d: %d seats are idle", load, step, idle)
				}
			}
		}
		if probed != seats-seats%2 {
			t.Fatalf("%d of %d seats probe", probed, seats)
		}
	}
}
