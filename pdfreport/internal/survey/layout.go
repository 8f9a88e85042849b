package survey

import (
	"cmp"
	"slices"
	"strings"

	"linktest/internal/facts/hosts"
	"linktest/results"
)

// Layout is the order in which a matrix shows ranks and hosts.
type Layout struct {
	Ranks    []int32          // by position
	Position []int32          // by rank
	Hosts    []string         // in order of their first position
	Index    map[string]int32 // the inverse of Hosts
	HostOf   []int32          // by rank, an index into Hosts
	Members  [][]int32        // by host, its ranks in order of position
}

// NewLayout orders ranks by a key, in which numbers count by value, and then by
// rank. A nil key keeps the order of the ranks.
func NewLayout(ranks []results.Rank, key func(rank int) string) *Layout {
	n := len(ranks)
	l := &Layout{Ranks: make([]int32, n), Position: make([]int32, n), HostOf: make([]int32, n)}
	for rank := range l.Ranks {
		l.Ranks[rank] = int32(rank)
	}
	if key != nil {
		keys := make([]string, n)
		for rank := range keys {
			keys[rank] = key(rank)
		}
		slices.SortFunc(l.Ranks, func(a, b int32) int {
			return cmp.Or(CompareNames(keys[a], keys[b]), cmp.Compare(a, b))
		})
	}
	byRank, byPosition := hosts.Names(ranks), make([]string, n)
	for position, rank := range l.Ranks {
		byPosition[position] = byRank[rank]
	}
	set := hosts.Group(byPosition)
	l.Hosts, l.Index, l.Members = set.Names, map[string]int32{}, make([][]int32, len(set.Names))
	for position, rank := range l.Ranks {
		host := set.Of[position]
		l.Position[rank], l.HostOf[rank], l.Index[set.Names[host]] = int32(position), host, host
		l.Members[host] = append(l.Members[host], rank)
	}
	return l
}

// Runs returns the adjacent positions of some ranks: of each run the first, and the one after the last.
func (l *Layout) Runs(ranks []int) (runs [][2]int32) {
	positions := make([]int32, len(ranks))
	for i, rank := range ranks {
		positions[i] = l.Position[rank]
	}
	slices.Sort(positions)
	for _, position := range slices.Compact(positions) {
		if last := len(runs) - 1; last >= 0 && runs[last][1] == position {
			runs[last][1]++
		} else {
			runs = append(runs, [2]int32{position, position + 1})
		}
	}
	return runs
}

// CompareNames orders names as people do: node9 before node10.
func CompareNames(a, b string) int {
	digits := func(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }
	for x, y := a, b; ; {
		if x == y {
			return strings.Compare(a, b)
		}
		if x == "" || y == "" {
			return cmp.Compare(len(x), len(y))
		}
		i, j, order := 1, 1, cmp.Compare(x[0], y[0])
		if x[0]-'0' <= 9 && y[0]-'0' <= 9 {
			i, j = digits(x), digits(y)
			u, v := strings.TrimLeft(x[:i], "0"), strings.TrimLeft(y[:j], "0")
			order = cmp.Or(cmp.Compare(len(u), len(v)), strings.Compare(u, v))
		}
		if order != 0 {
			return order
		}
		x, y = x[i:], y[j:]
	}
}
