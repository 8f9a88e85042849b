package place

import (
	"slices"

	"linktest/internal/run/protocol"
)

// mostSpare is how many threads a rank can use besides its own.
const mostSpare = 7

// SpareCPUs deals out the cores on which no rank works in any lane, for the threads of several streams.
// A rank gets one CPU of each, from its own mask, and those of its NUMA node first.
func SpareCPUs(ranks []Rank, lanes []Lane) [][]int32 {
	type core struct {
		machine string
		number  int32
	}
	taken := map[core]bool{}
	for _, l := range lanes {
		for rank, c := range l.Cores {
			taken[core{ranks[rank].Machine, c.Core}] = true
		}
	}
	spare := make([][]int32, len(ranks))
	for range mostSpare {
		for i, r := range ranks {
			free := func(c protocol.CPU) bool { return !taken[core{r.Machine, c.Core}] }
			freeAndNear := func(c protocol.CPU) bool { return c.NUMA == lanes[0].Cores[i].NUMA && free(c) }
			pick := slices.IndexFunc(r.CPUs, freeAndNear)
			if pick < 0 {
				pick = slices.IndexFunc(r.CPUs, free)
			}
			if pick >= 0 {
				taken[core{r.Machine, r.CPUs[pick].Core}] = true
				spare[i] = append(spare[i], r.CPUs[pick].ID)
			}
		}
	}
	return spare
}
