package load

import (
	"fmt"

	"linktest/internal/base/stats"
	"linktest/results"
)

// Ring is one step of a sweep of rings.
type Ring struct {
	Step    int
	Shuffle int    // 0 for the order of the ranks
	Hops    []Flow // along the ring
	Slowest Flow   // whose rate the ring sustains; one that failed, if any did
	Median  float64
}

// Order names the order of a ring's ranks.
func (r *Ring) Order() string {
	if r.Shuffle == 0 {
		return "rank order"
	}
	return fmt.Sprint("shuffle ", r.Shuffle)
}

// Rings reads a sweep of the pattern Ring.
func Rings(run *results.Run, sweep int) ([]Ring, error) {
	all, err := steps(run, sweep)
	var rings []Ring
	for _, hops := range all {
		ring := Ring{Step: int(hops[0].Step), Hops: along(hops), Slowest: Slowest(hops), Median: stats.Median(Rates(hops))}
		if known := run.Sweeps[sweep].Steps; ring.Step >= 0 && ring.Step < len(known) {
			ring.Shuffle = known[ring.Step].Pairing
		}
		rings = append(rings, ring)
	}
	return rings, err
}

// along orders hops so that each starts where the last ended. After a gap it goes on with the lowest rank left.
func along(hops []Flow) []Flow {
	from := make(map[int]int, len(hops))
	for i := range hops {
		from[hops[i].From] = i
	}
	ordered, taken := make([]Flow, 0, len(hops)), make([]bool, len(hops))
	for start := range hops {
		for i, found := start, true; found && !taken[i]; i, found = from[int(hops[i].To)] {
			ordered, taken[i] = append(ordered, hops[i]), true
		}
	}
	return ordered
}
