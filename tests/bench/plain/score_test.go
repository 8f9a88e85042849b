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
// in another way, and a pair that was only 60% likely.
func TestRunsThatWereOnceMisjudged(t *testing.T) {
	for scenario, seeds := range map[string][]uint64{
		"uplink": {53}, "several": {3, 53}, "delivery-day": {29}, "cable": {26},
	} {
		for _, seed := range seeds {
			o, err := try(scenario, heldOutSeeds+seed)
			if err != nil {
				t.Fatal(err)
			}
			if len(o.mistakes) > 0 {
				t.Errorf("%s, seed %d: %v", scenario, o.seed, o.mistakes)
			}
		}
	}
}
