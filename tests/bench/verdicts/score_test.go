package main

import (
	"regexp"
	"testing"
)

// sliceOfKinds are the rows of which the tests run a few seeds.
var sliceOfKinds = regexp.MustCompile(`^(unreachable (host|pair)|lost rank)$`)

// TestScore is a small slice of the benchmark.
func TestScore(t *testing.T) {
	for _, s := range scenarios() {
		if !sliceOfKinds.MatchString(s.name) {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			for seed := uint64(500); seed < 504; seed++ {
				trial, err := try(s, seed)
				if err != nil {
					t.Fatal(err)
				}
				if len(trial.mistakes) > 0 {
					t.Error(trial.explain(seed))
				}
			}
		})
	}
}
