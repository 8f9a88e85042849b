package place

import (
	"cmp"
	"slices"

	"linktest/internal/run/protocol"
)

// Core is where a rank is pinned.
type Core struct {
	protocol.CPU
	Shared bool // with another rank
}

// Cores picks a CPU from each rank's mask: one of its own if there is one, then one on
// a core of its own, then one on the NUMA node in near, which is -1 for no preference.
// A rank without a mask gets CPU -1.
func Cores(ranks []Rank, near []int) []Core {
	type key struct {
		machine string
		id      int32
	}
	onCPU, onCore := map[key]int{}, map[key]int{}
	order := make([]int, len(ranks))
	for i := range order {
		order[i] = i
	}
	// Those with the least choice go first.
	slices.SortStableFunc(order, func(a, b int) int { return len(ranks[a].CPUs) - len(ranks[b].CPUs) })
	cores := make([]Core, len(ranks))
	for _, i := range order {
		machine := ranks[i].Machine
		if len(ranks[i].CPUs) == 0 {
			cores[i].CPU = protocol.CPU{ID: -1, Core: -1, NUMA: -1, Group: -1}
			continue
		}
		cost := func(c protocol.CPU) (n int) {
			if near[i] >= 0 && int(c.NUMA) != near[i] {
				n += 2
			}
			if c.Core == 0 { // where the system does its housekeeping
				n++
			}
			return n + onCore[key{machine, c.Core}]<<2 + onCPU[key{machine, c.ID}]<<24
		}
		best := slices.MinFunc(ranks[i].CPUs, func(a, b protocol.CPU) int { return cmp.Compare(cost(a), cost(b)) })
		cores[i].CPU = best
		onCPU[key{machine, best.ID}]++
		onCore[key{machine, best.Core}]++
	}
	for i := range cores {
		cores[i].Shared = onCPU[key{ranks[i].Machine, cores[i].ID}] > 1
	}
	return cores
}

// LocalRanks numbers the ranks of each host, and counts them.
func LocalRanks(ranks []Rank) (number []int, count map[string]int) {
	number, count = make([]int, len(ranks)), map[string]int{}
	for i, r := range ranks {
		number[i] = count[r.Host]
		count[r.Host]++
	}
	return number, count
}
