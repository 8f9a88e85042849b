package locate

import (
	"iter"
	"slices"
)

// findHosts looks for ends that are slow with every partner, and then for such ranks.
func (f *field) findHosts() {
	if f.findEnds(false) {
		// This finds those whose every partner was a candidate before.
		f.findEnds(false)
	}
	if len(f.Ends) == len(f.endOf) {
		return
	}
	ranks := make([]int32, len(f.endOf))
	for i := range ranks {
		ranks[i] = int32(i)
	}
	var found []*Suspect
	for rank, side := range f.slowUnits(ranks, len(ranks), false) {
		if end := f.endOf[rank]; f.endIsMostlyFine(end, rank) {
			found = append(found, &Suspect{Shape: ARank, Rank: int(rank), Ends: []int32{end}, Side: side})
		}
	}
	f.adopt(found...)
}

// findEnds adopts the ends that are slow with every partner, and reports whether there
// were any. With onLeaf, it takes only those that have a partner on their leaf to show it.
func (f *field) findEnds(onLeaf bool) bool {
	var found []*Suspect
	for end, side := range f.slowUnits(f.endOf, len(f.Ends), onLeaf) {
		if !f.notHost[end] && f.byEnd[end] == nil && (!f.loaded || !f.quiet.endWasFast(end, side)) {
			found = append(found, &Suspect{Shape: AnEnd, Ends: []int32{end}, Side: side})
		}
	}
	f.adopt(found...)
	return len(found) > 0
}

// adoptRetestedHosts makes suspects of ends that are slow alone with three partners or more, not all on an inferred leaf,
// although an unseen tier hides that in some of their cells.
func (f *field) adoptRetestedHosts() {
	tallies := map[int32]map[int32]bool{}
	var order []int32
	telling := map[int32]bool{}
	explained := f.explainer()
	all := slices.DeleteFunc(f.retests(), func(t retest) bool { return explained(t.edge) })
	if len(all) == 0 {
		return
	}
	shift := f.quietShift(all)
	for _, t := range all {
		for _, ends := range [2][2]int32{{f.endOf[t.from], f.endOf[t.to]}, {f.endOf[t.to], f.endOf[t.from]}} {
			if tallies[ends[0]] == nil {
				tallies[ends[0]], order = map[int32]bool{}, append(order, ends[0])
			}
			telling[ends[0]] = telling[ends[0]] || t.class > sameLeaf || f.Layout.Map != nil
			slow, seen := tallies[ends[0]][ends[1]]
			tallies[ends[0]][ends[1]] = (slow || !seen) && f.norms.excess(&t.edge)-shift[t.class] > f.quietBar()
		}
	}
	cells := make([]count, len(f.Ends))
	for e := range f.live {
		cells[f.endOf[e.from]].add(f.norms.isSlow(e))
		cells[f.endOf[e.to]].add(f.norms.isSlow(e))
	}
	var found []*Suspect
	slowPairs := 0
	for _, end := range order {
		var partners count
		for _, slow := range tallies[end] {
			partners.add(slow)
		}
		slowPairs += int(partners.slow)
		// One that was mostly fine in the sweep has met a passing disturbance in its retests.
		if partners.slow >= 3 && partners.slow == partners.n && cells[end].share() >= 0.5 && telling[end] && f.byEnd[end] == nil && !f.notHost[end] {
			found = append(found, &Suspect{Shape: AnEnd, Ends: []int32{end}, Partial: true})
			slowPairs -= 2 * int(partners.slow)
		}
	}
	// If other pairs are slow alone as well, it is something that they all cross.
	if slowPairs < manyPairs && len(found) <= 2 {
		f.adopt(found...)
	}
}

// endIsMostlyFine says whether another rank of the end has mostly normal cells.
func (f *field) endIsMostlyFine(end, rank int32) bool {
	return slices.ContainsFunc(f.Ends[end].Ranks, func(other int) bool {
		var c count
		i, _ := slices.BinarySearchFunc(f.edges, edge{from: int32(other)}, byRanks)
		for ; i < len(f.edges) && int(f.edges[i].from) == other; i++ {
			if e := &f.edges[i]; !e.gone {
				c.add(f.norms.isSlow(e))
			}
		}
		return other != int(rank) && c.n > 0 && c.share() < pure
	})
}

// unitTally is the cells of an end or a rank.
type unitTally struct {
	all, near sided
	partners  variety // hosts with which it is slow
}

// slowUnits yields the units that are slow with all partners, those on their own
// leaf included, and also with those partners that are not such units themselves.
func (f *field) slowUnits(unitOf []int32, units int, onLeaf bool) iter.Seq2[int32, Side] {
	return func(yield func(int32, Side) bool) {
		tallies, candidate := make([]unitTally, units), make([]bool, units)
		f.tallyUnits(tallies, unitOf, candidate)
		for u := range tallies {
			_, slow := f.slowUnit(&tallies[u])
			candidate[u] = slow && tallies[u].partners.several
		}
		if !slices.Contains(candidate, true) {
			return
		}
		clear(tallies)
		f.tallyUnits(tallies, unitOf, candidate)
		for u := range tallies {
			side, slow := f.slowUnit(&tallies[u])
			if candidate[u] && slow && (!onLeaf || tallies[u].near.of(side).n >= 2) && !yield(int32(u), side) {
				return
			}
		}
	}
}

func (f *field) slowUnit(t *unitTally) (Side, bool) {
	side, slow := f.slowSide(t.all)
	near := t.near.of(side)
	far := t.all.of(side).minus(near)
	return side, slow && (near.n == 0 || near.share() > 0.5) && (far.n == 0 || far.share() >= pure)
}

// tallyUnits counts each unit's live cells with partners that are not to be ignored.
func (f *field) tallyUnits(tallies []unitTally, unitOf []int32, ignore []bool) {
	for e := range f.live {
		slow := f.norms.isSlow(e)
		for side, ranks := range [2][2]int32{{e.from, e.to}, {e.to, e.from}} {
			if ignore[unitOf[ranks[1]]] {
				continue
			}
			t := &tallies[unitOf[ranks[0]]]
			if t.all[side].add(slow); slow {
				t.partners.see(f.HostOf[ranks[1]])
			}
			if e.class == sameLeaf {
				t.near[side].add(slow)
			}
		}
	}
}

// findInside looks for hosts, and then ranks, that are slow with the ranks of their own host.
func (a *Analysis) findInside(n *norms) {
	if a.Shared {
		return
	}
	f := a.newField(a.cells.inside, n)
	for _, shape := range []Shape{AnEnd, ARank} {
		unit := func(rank int32) int32 { return rank }
		if shape == AnEnd {
			unit = func(rank int32) int32 { return a.endOf[a.Hosts[a.HostOf[rank]].Ranks[0]] }
		}
		tallies, found := make([]count, len(a.endOf)), map[int32]*Suspect{}
		for e := range f.live {
			tallies[unit(e.from)].add(n.isSlow(e) && !e.spiky)
		}
		for e := range f.live {
			u := unit(e.from)
			if tallies[u].n < 4 || tallies[u].share() < 0.9 {
				continue
			}
			if found[u] == nil {
				found[u] = &Suspect{Shape: shape, Rank: int(e.from), Ends: []int32{a.endOf[e.from]}}
				a.Inside = append(a.Inside, found[u])
			}
			f.measure(found[u], e)
			e.gone = true
		}
	}
	a.Inside = slices.DeleteFunc(a.Inside, func(s *Suspect) bool {
		s.settle()
		return s.Status == Minor
	})
}
