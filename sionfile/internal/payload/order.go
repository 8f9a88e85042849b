package payload

import (
	"cmp"
	"slices"

	"linktest/results"
)

// sorter keeps the memory that sorting rows takes. Its zero value is ready.
type sorter struct {
	next  []int32
	spare []results.Cell
}

func byPartner(a, b results.Cell) int {
	if a.To != b.To {
		return cmp.Compare(a.To, b.To)
	}
	return cmp.Compare(a.Pass, b.Pass)
}

func ordered(cells []results.Cell) bool {
	for i := 1; i < len(cells); i++ {
		if a, b := &cells[i-1], &cells[i]; a.To > b.To || a.To == b.To && a.Pass > b.Pass {
			return false
		}
	}
	return true
}

// order sorts valid cells by partner, then pass. A dense row is sorted by counting.
func (s *sorter) order(cells []results.Cell, ranks int) {
	if ordered(cells) {
		return
	}
	if len(cells) >= ranks/32 {
		s.spare = append(s.spare[:0], cells...)
		s.next = slices.Grow(s.next[:0], ranks+1)[:ranks+1]
		clear(s.next)
		for i := range cells {
			s.next[cells[i].To+1]++
		}
		for to := range ranks {
			s.next[to+1] += s.next[to]
		}
		for i := range s.spare {
			next := &s.next[s.spare[i].To]
			cells[*next] = s.spare[i]
			*next++
		}
		if ordered(cells) {
			return
		}
	}
	slices.SortStableFunc(cells, byPartner)
}
