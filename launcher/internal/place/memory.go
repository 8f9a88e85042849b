package place

import (
	"fmt"

	"linktest/internal/base/units"
)

// workerBytes is what a worker needs besides its buffers.
const workerBytes = 8 << 20

// CheckMemory refuses buffers of so many bytes if some machine cannot hold them.
// A rank has a set on each NUMA node that it works on.
func CheckMemory(ranks []Rank, lanes []Lane, bytes int64) error {
	count := map[string]int64{}
	for _, r := range ranks {
		count[r.Machine]++
	}
	for i, r := range ranks {
		nodes := map[int32]bool{}
		for _, l := range lanes {
			nodes[l.Cores[i].NUMA] = true
		}
		need := bytes*int64(max(len(nodes), 1)) + workerBytes
		if n := count[r.Machine]; need > r.Memory/n {
			return fmt.Errorf("the run does not fit in the memory of %s: %d ranks need %s each, and %s are available; "+
				"lower the message size, the buffer count or the ranks per node",
				r.Host, n, units.Size(need), units.Size(r.Memory))
		}
	}
	return nil
}
