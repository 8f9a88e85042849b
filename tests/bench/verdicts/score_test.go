package main

import "testing"

// TestScore is a small slice of the benchmark.
func TestScore(t *testing.T) {
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			for seed := uint64(500); seed < 508; seed++ {
				trial, err := try(s, seed, 16, 64)
				if err != nil {
					t.Fatal(err)
				}
				if !trial.right() && (!s.masked || trial.accuses()) {
					t.Errorf("seed %d (%s): got %q, want %q", seed, trial.setting, trial.got, trial.want)
				}
			}
		})
	}
}

func TestOnlyTheExactAnswerIsRight(t *testing.T) {
	trial := &trial{want: []string{"host a", "cable b or uplink c"}}
	for answers, want := range map[[3]string]bool{
		{"host a", "uplink c", "host a"}: true,
		{"host a", "cable b", "host d"}:  false,
		{"host a", "host a", "host a"}:   false,
		{"host a", "host d", "host d"}:   false,
	} {
		if trial.matches(answers[:]) != want {
			t.Errorf("%q is taken for %v", answers, !want)
		}
	}
}
