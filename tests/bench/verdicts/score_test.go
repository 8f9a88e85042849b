package main

import "testing"

// sensitivitySlice is the number of seeds on which the tests try the stated sensitivity. Each is another healthy kind.
const sensitivitySlice = 30

// TestScore is a small slice of the benchmark.
func TestScore(t *testing.T) {
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			for seed := uint64(500); seed < 502; seed++ {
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

// TestStatedSensitivityIsTrue plants a host exactly as slow as a healthy verdict says would have shown.
func TestStatedSensitivityIsTrue(t *testing.T) {
	var promises int
	for seed := range uint64(sensitivitySlice) {
		trial, err := trySensitivity(seed)
		if err != nil {
			t.Fatal(err)
		}
		promises += trial.tally.right.all
		if len(trial.mistakes) > 0 {
			t.Error(trial.explain(seed))
		}
	}
	if promises == 0 {
		t.Error("no verdict states a sensitivity")
	}
}

// BenchmarkCheckWithRoutes reads the topology and the tables of 4,096 hosts, and names a cable.
func BenchmarkCheckWithRoutes(b *testing.B) {
	for name, collide := range map[string]bool{"quiet": false, "colliding": true} {
		b.Run(name, func(b *testing.B) {
			run, err := newLargeRun(collide)
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				_, named, err := run.check()
				if err != nil || !named {
					b.Fatalf("cable named: %t, error: %v", named, err)
				}
			}
		})
	}
}
