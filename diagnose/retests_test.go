package diagnose_test

import (
	"cmp"
	"slices"
	"testing"

	"linktest/diagnose"
	"linktest/results"
)

func TestHealthyRunRetestsItsSlowestCells(t *testing.T) {
	for _, c := range []struct{ hosts, budget, want int }{{16, 10, 10}, {300, 25, 25}, {2, 10, 2}, {16, 0, 0}} {
		l := newLab(t, c.hosts, 1)
		var means []float64
		for from := range l.Ranks {
			row, _ := l.Row(nil, 0, from)
			for _, cell := range row {
				means = append(means, cell.Mean)
			}
		}
		slices.SortFunc(means, func(a, b float64) int { return cmp.Compare(b, a) })
		var firsts []float64
		for _, r := range slices.Concat(l.retest(c.budget)...) {
			if firsts = append(firsts, r.First); r.Purpose != results.Slowest {
				t.Errorf("%+v: %+v", c, r)
			}
		}
		if !slices.Equal(firsts, means[:c.want]) {
			t.Errorf("%+v: got %v, want %v", c, firsts, means[:c.want])
		}
	}
}

func TestRetestsCoverEverySuspect(t *testing.T) {
	l := newLab(t, 32, 1).slow(10, rank(3)).slow(1.5, rank(20)).slow(1.3, rank(7))
	rounds := l.retest(6)
	slowest := rounds[0][:6]
	for _, suspect := range []int{3, 20, 7} {
		if !slices.ContainsFunc(slowest, func(r results.Retest) bool {
			return r.Purpose == results.Slowest && (r.From == suspect || int(r.Cell.To) == suspect)
		}) {
			t.Errorf("rank %d is not among %+v", suspect, slowest)
		}
	}
	controls, oneWay := 0, 0
	for _, r := range slices.Concat(rounds...) {
		if r.Purpose == results.Reference && r.First < 110e-6 {
			controls++
		} else if r.Purpose == results.OneWay {
			oneWay++
		}
	}
	if controls < 2 || oneWay < 2*3 || len(l.Sweeps[0].Retests) > 45 {
		t.Errorf("%d good pairs and %d one way among %d", controls, oneWay, len(l.Sweeps[0].Retests))
	}
	if more := l.retest(6); more != nil {
		t.Errorf("the plan does not end: %+v", more)
	}
}

func TestRetestsAreBounded(t *testing.T) {
	l := newLab(t, 100, 1).slow(2, func(p probe) bool { return p.from%3 == 0 || p.to%3 == 0 })
	for _, round := range l.retest(5) {
		if len(round) > 16*5*4/3+50 {
			t.Errorf("a round of %d", len(round))
		}
	}
}

func TestRetestsLeaveOutRanksThatAreGone(t *testing.T) {
	l := newLab(t, 8, 1).slow(5, rank(2)).slow(2, rank(5))
	l.Ranks[2].State = results.Lost
	plan := slices.Concat(l.retest(10)...)
	if len(plan) < 10 || slices.ContainsFunc(plan,
		func(r results.Retest) bool { return r.From == 2 || r.Cell.To == 2 }) {
		t.Errorf("%+v", plan)
	}
}

// In this ring on the minicluster, the only two slow flows are both from n02 to n03. So far,
// a bad cable that their labels led them to would look the same as a slow pair.
func TestNewPathsTellAPairFromSomePaths(t *testing.T) {
	const slow, fast = 27.3e-3, 6.8e-3
	withNewPathsAt := func(seconds float64) outcome {
		run := savedCase(t, "ring-one-slow-pair")
		sweep := &run.Sweeps[0]
		times := map[uint32]float64{} // of the pair, by label
		for _, r := range sweep.Retests {
			times[r.Cell.Label] = slow
		}
		for range mostRounds {
			plan, err := diagnose.PlanRetests(run, 0, 3, diagnose.Options{})
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range plan {
				if r.Cell.Label == 0 {
					r.Cell.Label = uint32(1000 + len(sweep.Retests))
					times[r.Cell.Label] = seconds
				}
				r.Cell.Status, r.Cell.Samples, r.Cell.Mean = results.OK, 8, fast
				if r.From == 1 && r.Cell.To == 2 {
					r.Cell.Mean = times[r.Cell.Label]
				}
				r.Cell.Min, r.Cell.Max = r.Cell.Mean, r.Cell.Mean
				sweep.Retests = append(sweep.Retests, r)
			}
		}
		return checkCase(t, run, diagnose.Options{})
	}
	withNewPathsAt(slow).faults("pair:n02,n03 rate")
	withNewPathsAt(fast).faults("pair:many rate")
}
