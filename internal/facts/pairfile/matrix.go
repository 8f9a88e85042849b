package pairfile

import (
	"cmp"
	"slices"

	"linktest/internal/facts/machine"
	"linktest/results"
)

// numbering gives each distinct value a number, at first in the order in which they come.
type numbering[T comparable] struct {
	values  []T
	numbers map[T]int32
}

func (n *numbering[T]) of(value T) int32 {
	number, known := n.numbers[value]
	if !known {
		if n.numbers == nil {
			n.numbers = map[T]int32{}
		}
		number = int32(len(n.values))
		n.numbers[value] = number
		n.values = append(n.values, value)
	}
	return number
}

// sort orders the values, joins those that compare equal, and returns the new number for each old one.
func (n *numbering[T]) sort(compare func(a, b T) int) []int32 {
	slices.SortStableFunc(n.values, compare)
	renumbered := make([]int32, len(n.values))
	var distinct []T
	for _, value := range n.values {
		if len(distinct) == 0 || compare(distinct[len(distinct)-1], value) != 0 {
			distinct = append(distinct, value)
		}
		renumbered[n.numbers[value]] = int32(len(distinct) - 1)
	}
	n.values, n.numbers = distinct, nil
	return renumbered
}

// entry is a cell and its place.
type entry struct {
	sweep, from int32
	results.Cell
}

func comparePlaces(a, b entry) int {
	return cmp.Or(cmp.Compare(a.sweep, b.sweep), cmp.Compare(a.from, b.from), cmp.Compare(a.To, b.To))
}

// matrix gathers rows. Once sorted, it has one entry for each pair that a sweep measured.
type matrix struct {
	ranks   numbering[endpoint]
	tests   numbering[test]
	entries []entry
	blanks  []entry // the rows without a figure

	impliedBytes map[test]int64
}

// add keeps the ranks and the sweep of a row, even if it has no figure.
func (m *matrix) add(r row) {
	e := entry{sweep: m.tests.of(r.test), from: m.ranks.of(r.from), Cell: r.cell}
	e.To = m.ranks.of(r.to)
	if r.impliedBytes > 0 {
		m.impliedBytes[r.test] = max(m.impliedBytes[r.test], r.impliedBytes)
	}
	switch {
	case r.isDiagonal():
	case e.Status == results.Untested:
		m.blanks = append(m.blanks, e)
	default:
		m.entries = append(m.entries, e)
	}
}

func compareEndpoints(a, b endpoint) int {
	x, y := a.folded(), b.folded()
	return cmp.Or(cmp.Compare(a.number, b.number), machine.CompareNames(x, y), cmp.Compare(x, y))
}

func compareTests(a, b test) int {
	return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.bytes, b.bytes),
		cmp.Compare(a.mode, b.mode), cmp.Compare(a.rail, b.rail), cmp.Compare(a.kernel, b.kernel),
		cmp.Compare(a.pattern, b.pattern), cmp.Compare(a.beside, b.beside), cmp.Compare(a.streams, b.streams))
}

func (m *matrix) sort() {
	ranks, sweeps := m.ranks.sort(compareEndpoints), m.tests.sort(compareTests)
	for _, entries := range [][]entry{m.entries, m.blanks} {
		for i := range entries {
			e := &entries[i]
			e.sweep, e.from, e.To = sweeps[e.sweep], ranks[e.from], ranks[e.To]
		}
	}
	slices.SortFunc(m.entries, func(a, b entry) int { return cmp.Or(comparePlaces(a, b), cmp.Compare(a.Mean, b.Mean)) })
	joined := m.entries[:0]
	for rest := m.entries; len(rest) > 0; {
		count := 1
		for count < len(rest) && comparePlaces(rest[0], rest[count]) == 0 {
			count++
		}
		joined = append(joined, join(rest[:count]))
		rest = rest[count:]
	}
	m.entries = joined
}

// join makes one entry of a pair's rows, as the passes of a run are merged: a failure fails it, and else its time
// is the mean. A figure that is repeated counts once.
func join(repeats []entry) entry {
	if i := slices.IndexFunc(repeats, func(e entry) bool { return e.Status == results.Failed }); i >= 0 {
		return repeats[i]
	}
	repeats = slices.CompactFunc(repeats, func(a, b entry) bool { return a.Mean == b.Mean })
	if len(repeats) == 1 {
		return repeats[0]
	}
	joined := entry{sweep: repeats[0].sweep, from: repeats[0].from, Cell: untested()}
	joined.To, joined.Status, joined.Mean = repeats[0].To, results.OK, 0
	for _, e := range repeats {
		joined.Mean += e.Mean / float64(len(repeats))
	}
	return joined
}

// find returns the position that a pair has or would have among the entries.
func (m *matrix) find(sweep, from, to int32) (position int, found bool) {
	return slices.BinarySearchFunc(m.entries, entry{sweep, from, results.Cell{To: to}}, comparePlaces)
}

func (m *matrix) cells(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
	first, _ := m.find(int32(sweep), int32(from), 0)
	end, _ := m.find(int32(sweep), int32(from)+1, 0)
	for _, e := range m.entries[first:end] {
		dst = append(dst, e.Cell)
	}
	return dst, nil
}
