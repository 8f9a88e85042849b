package diagnose_test

import (
	"cmp"
	"math/rand/v2"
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

// On a machine whose load slows most measurements, none of them is nearly as slow as this pair.
func TestFaultFarBeyondTheDisturbancesIsNamed(t *testing.T) {
	const runs = 20
	confirmed := 0
	for seed := range uint64(runs) {
		l := newLab(t, 9, 1).leaves(3).slow(400, pair(1, 6))
		l.effects = append(l.effects, func(_ int, p probe, c *results.Cell) {
			occasion := p.step
			if p.alone() {
				occasion = len(l.Sweeps[0].Retests)
			}
			random := rand.New(rand.NewPCG(seed, uint64(occasion<<16+p.from*p.to<<8+p.from+p.to)))
			if random.IntN(3) > 0 {
				c.Mean *= 1.2 + 8*random.Float64()
			}
		})
		l.retest(3)
		o := l.check()
		i := slices.IndexFunc(o.Findings, func(f diagnose.Finding) bool { return f.ID == "pair:n02,n07" })
		if i < 0 || o.Findings[i].Severity != diagnose.Fault {
			t.Fatalf("seed %d:\n%s", seed, o.text())
		}
		if o.Findings[i].Confirmed {
			confirmed++
		}
	}
	// Other pairs that were disturbed each time can make an uplink its rival.
	if confirmed < runs-2 {
		t.Errorf("%d of %d are confirmed", confirmed, runs)
	}
}

// After one step a slow host has met one partner. Retests that take seconds need no others between them.
func TestRetestsTakeNewPartnersAndLongOnesFollowEachOther(t *testing.T) {
	l := newLab(t, 8, 1).slow(200, func(probe) bool { return true }).slow(2.5, rank(2))
	l.skip(func(p probe) bool { return !p.alone() && p.from%4 != p.to%4 })
	l.retest(2)
	// Three are of the host, and one or two are controls. Short ones would take nine turns.
	l.Sweeps[0].Retests = l.Sweeps[0].Retests[:7]
	l.check().is(faulty, "fault host n03").confirmed(true)
}

// On a slow link a cell of eight streams has time for one sample, which holds a message of each.
func TestStreamsCountAsSamples(t *testing.T) {
	oneSample := func(streams int) *lab {
		l := newLab(t, 4, 1).slow(2.5, rank(2))
		l.Sweeps[0].Streams = streams
		return l.when(func(probe) bool { return true }, func(c *results.Cell) { c.Samples = 1 })
	}
	oneSample(1).check().is(inconclusive, "warning host n03")
	oneSample(8).test().is(faulty, "fault host n03").confirmed(true)
}

// The first round has controls, and what is asked next begins with the worst suspect that is not yet confirmed.
func TestWorstSuspectIsSettledFirst(t *testing.T) {
	l := newLab(t, 16, 1).slow(4, rank(11))
	rounds := l.retest(10)
	l.Sweeps[0].Retests = l.Sweeps[0].Retests[:len(rounds[0])]
	l.check().is(faulty, "fault host n12").confirmed(true)

	l = newLab(t, 16, 1).slow(1.5, rank(2)).slow(4, rank(11)).slow(2, rank(5))
	l.retest(3)
	all := l.Sweeps[0].Retests
	var order []string
	for done := range len(all) + 1 {
		l.Sweeps[0].Retests = all[:done]
		for _, f := range l.check().Findings {
			if f.Confirmed && !slices.Contains(order, f.ID) {
				order = append(order, f.ID)
			}
		}
	}
	if !slices.Equal(order, []string{"host:n12", "host:n06", "host:n03"}) {
		t.Errorf("confirmed in the order %q", order)
	}
}

// In a ring each host has one sender, so only a retest with another tells a slow hop from its receiver.
func TestSlowHopOfARingIsNotItsReceiver(t *testing.T) {
	for hosts := 4; hosts <= 6; hosts++ {
		for hop := range hosts {
			for budget := 1; budget <= 10; budget += 3 {
				l := newLab(t, hosts, 1).skip(func(p probe) bool { return !p.alone() && (p.from+1)%hosts != p.to })
				l.Sweeps[0].Pattern, l.Sweeps[0].Kernel = results.Ring, results.Unidirectional
				l.slow(5, func(p probe) bool { return p.from == hop && p.to == (hop+1)%hosts })
				l.effects = append(l.effects, func(_ int, p probe, c *results.Cell) {
					c.Label = 1
					if p.alone() {
						c.Label += uint32(len(l.Sweeps[0].Retests) % 2)
					}
				})
				l.retest(budget)
				if o := l.check(); len(o.Findings) == 0 || o.Findings[0].Kind != diagnose.KindPair {
					t.Errorf("hop %d of %d, %d retests at first:\n%s", hop, hosts, budget, o.Reason)
				}
			}
		}
	}
}
