package load

import (
	"math"
	"testing"

	"linktest/results"
)

func TestASlowProbeWeighsAsMuchAsAFastOne(t *testing.T) {
	var trips Trips
	for seconds, count := range map[float64]int{1e-6: 10_000, 1e-3: 10} {
		c := results.Cell{Mean: seconds, Tail: new(results.Histogram)}
		for range count {
			c.Tail.Add(seconds)
		}
		trips.addAsEqual(&c)
	}
	near := func(got, want float64) bool { return math.Abs(got/want-1) < 0.02 }
	if !near(trips.Mean(), 0.5e-3) || !near(trips.Tail(), 1e-3) || trips.Count() != 10_010 {
		t.Errorf("mean %v, tail %v, of %d round trips", trips.Mean(), trips.Tail(), trips.Count())
	}
}
