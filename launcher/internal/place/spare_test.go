package place

import (
	"fmt"
	"testing"

	"linktest/internal/run/protocol"
)

func TestSpareCPUsAreWholeCoresNearTheRank(t *testing.T) {
	const cores = 6 // with two threads each, on two NUMA nodes
	var cpus []protocol.CPU
	for id := range int32(2 * cores) {
		cpus = append(cpus, protocol.CPU{ID: id, Core: id % cores, NUMA: id % cores / 3})
	}
	ranks := make([]Rank, 2)
	ranks[0].CPUs, ranks[1].CPUs = cpus, cpus
	lane := Lane{Cores: []Core{{CPU: cpus[3]}, {CPU: cpus[0]}}}
	if got := fmt.Sprint(SpareCPUs(ranks, []Lane{lane})); got != "[[4 5] [1 2]]" {
		t.Errorf("got %s", got)
	}
}
