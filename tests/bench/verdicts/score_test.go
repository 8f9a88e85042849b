package main

import (
	"regexp"
	"slices"
	"testing"

	"linktest/diagnose"
)

// sensitivitySlice is the number of seeds on which the tests try the stated sensitivity. Each is another healthy kind.
const sensitivitySlice = 30

// TestScore is a small slice of the benchmark. That allows a mistake in one run of a hundred, and so does this,
// twice over.
func TestScore(t *testing.T) {
	const allowed = 0.02
	s := scorer{out: t.Output(), only: regexp.MustCompile(""), seed: 500, runs: 2, misses: true}
	if err := s.scoreKinds(); err != nil {
		t.Fatal(err)
	}
	if s.total.right.share() < 1-allowed {
		t.Errorf("only %v runs are right", s.total.right)
	}
	if s.total.unconfirmed.bad() > 0 {
		t.Error("a healthy run confirms a fault")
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

// TestRunsThatWereOnceMisjudged holds sound parts that were accused, and faults that were called healthy.
func TestRunsThatWereOnceMisjudged(t *testing.T) {
	const first, second, third = 4_000_000, 7_000_000, 10_000_000
	seeds := map[string][]uint64{
		"host, generations with port rates":  {first + 33, 11_000_017},
		"host, generations declared":         {first + 12, 17_000_012},
		"healthy, cover, ECMP":               {first + 181},
		"healthy, 8% noise":                  {first + 116, 8_000_004},
		"healthy, oversubscription declared": {first + 7},
		"pair":                               {first + 8, first + 9, first + 21},
		"hosts, 60% to 90%":                  {second + 14, 17_000_036},
		"cable, other jobs":                  {second + 21},
		"healthy, extra latency":             {second + 10, 1012},
		"healthy, 4 ranks a host":            {11_000_007},
		"cable, ECMP, loss":                  {12_000_004},
		"uplink":                             {first + 93},
		"uplink of a pod":                    {first + 5, 17_000_012},
		"host, flapping in a soak":           {first + 8, first + 39, 14_000_000, 14_000_035},
		"host, cells of one sample":          {first + 3},
		"adapter":                            {105},
		"cable, wrong tables":                {111, 1003},
		"healthy, host under the wrong leaf": {106},
		"host, with a baseline":              {13_000_000, 19_000_009},
		"cable, ECMP, MTU":                   {19_000_037},
		"leaf switch":                        {6},
		"healthy, dragonfly":                 {third + 10},
		"healthy, rails":                     {9_000_008},
		"healthy, 100 m of fibre":            {9_000_012, 17_000_010},
		"healthy, with a baseline":           {third, third + 11},
		"uplink, other jobs":                 {third + 16},
	}
	for _, s := range scenarios() {
		for _, seed := range seeds[s.name] {
			trial, err := try(s, seed)
			if err != nil {
				t.Fatal(err)
			}
			calledHealthy := !s.healthy && trial.result.Verdict == diagnose.Healthy
			calledFaulty := s.healthy && trial.result.Verdict == diagnose.Faulty
			guessConfirmed := slices.ContainsFunc(trial.result.Findings, func(f diagnose.Finding) bool {
				return f.Confirmed && f.Confidence != nil && *f.Confidence < 0.6
			})
			if calledHealthy || calledFaulty || guessConfirmed || trial.tally.fair.bad() > 0 {
				t.Error(trial.explain(seed))
			}
		}
		delete(seeds, s.name)
	}
	if len(seeds) > 0 {
		t.Errorf("no such rows: %v", seeds)
	}
}

// TestPartsThatWereOnceHidden holds faults that passed for a wider one, or for some paths.
func TestPartsThatWereOnceHidden(t *testing.T) {
	for name, seed := range map[string]uint64{
		"host, latency alone":           11_000_002,
		"host, alone on its leaf":       11_000_009,
		"uplink, other jobs":            11_000_001,
		"uplink of a pod, tier omitted": 11_000_017,
		"two cables, ECMP":              1005,
		"host, cells of one sample":     18_000_037,
		"hosts, 75% of ports at SDR":    17_000_014,
	} {
		all := scenarios()
		trial, err := try(all[slices.IndexFunc(all, func(s scenario) bool { return s.name == name })], seed)
		if err != nil {
			t.Fatal(err)
		}
		if len(trial.mistakes) > 0 {
			t.Error(trial.explain(seed))
		}
	}
}
