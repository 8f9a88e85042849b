package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestSliceOfTheScore(t *testing.T) {
	var out strings.Builder
	s := scorer{out: &out, seed: 1, runs: 12, only: *regexp.MustCompile(""), misses: true}
	if err := s.score(); err != nil {
		t.Errorf("%v\n%s", err, &out)
	}
}

// TestRunsThatWereOnceMisjudged holds parts at three times the latency, a leaf beside hosts that are slow
// in another way, a pair that was only 60% likely, and paths through a slow leaf of a torus.
func TestRunsThatWereOnceMisjudged(t *testing.T) {
	const held = heldOutSeeds
	for scenario, seeds := range map[string][]uint64{
		"uplink": {held + 53, 5_000_086}, "several": {held + 3, held + 53, 1057, 4_000_092}, "delivery-day": {held + 29},
		"cable": {held + 26}, "leaf": {1021},
	} {
		for _, seed := range seeds {
			o, err := try(scenario, seed)
			if err != nil {
				t.Fatal(err)
			}
			if len(o.mistakes) > 0 {
				t.Errorf("%s, seed %d: %v", scenario, o.seed, o.mistakes)
			}
		}
	}
}
