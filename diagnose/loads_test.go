package diagnose_test

import (
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/results"
	"linktest/tests/synthetic"
)

var (
	gbit, micros = synthetic.Gbit, synthetic.Micros
	fullRate     = gbit(96)
	fifthShare   = gbit(19.2)
)

func judge(t *testing.T, l *synthetic.Loaded, opt diagnose.Options) outcome {
	t.Helper()
	return (&lab{Run: l.Run, t: t, opt: opt}).check()
}

func eight() *synthetic.Loaded { return synthetic.NewLoaded(8) }

var plain diagnose.Options

func TestAnIncastAloneIsNeverHealthy(t *testing.T) {
	judge(t, eight().Incast(5, fifthShare), plain).is(inconclusive).says("Add pairs").hosts("iiiiiiii")
	judge(t, eight().Pairs(1, fullRate).Incast(5, fifthShare), plain).is(healthy).hosts("hhhhhhhh")
}

func TestUnfairSharesAccuseNobody(t *testing.T) {
	starved := func(from, to int) float64 {
		switch {
		case from == 3:
			return 1
		case to == 3:
			return fullRate(from, to) / 7
		}
		return fullRate(from, to) / 6
	}
	judge(t, eight().Pairs(1, fullRate).Incast(7, starved), plain).is(healthy)
}

func TestAReceiverThatTakesLess(t *testing.T) {
	half := fifthShare.Except(9.6, synthetic.Into(2))
	const words = "n03: takes 48 Gbit/s from 5 senders at once, other nodes 96 Gbit/s (2.0 times slower)"
	judge(t, eight().Incast(5, half), plain).is(inconclusive, "warning host n03").says(words)
	// One stream does not fill the port, so the pairs cannot clear it.
	judge(t, eight().Pairs(1, gbit(30)).Incast(5, half), plain).is(inconclusive, "warning host n03")
	judge(t, eight().Pairs(1, fullRate).Incast(5, half), plain).is(healthy, "warning congestion n03").says("full rate")

	classes := diagnose.Options{Declared: &results.Declared{Classes: []results.NodeClass{
		{Name: "old", Hosts: []string{"n03"}, Bandwidth: 6e9},
	}}}
	judge(t, eight().Incast(5, half), classes).is(inconclusive)
}

func TestFailuresCountInEveryPattern(t *testing.T) {
	judge(t, eight().Incast(7, fifthShare.Except(0, synthetic.Touching(5))), plain).is(faulty, "fault unreachable n06")
}

func TestRailsThatAreSlowTogether(t *testing.T) {
	rails := func(together synthetic.Rate) *synthetic.Loaded {
		return eight().Pairs(1, fullRate).Rails(fullRate, together)
	}
	judge(t, rails(fullRate), plain).is(healthy)
	judge(t, rails(fullRate.Except(48, synthetic.OutOf(1))), plain).is(faulty, "fault host n02").confirmed(false).
		says("n02: sends 96 Gbit/s on 2 rails at once, 192 Gbit/s one by one (2.0 times slower)").hosts("hfhhhhhh")
	judge(t, rails(fullRate.Except(48, synthetic.Into(1))), plain).is(faulty, "fault host n02").says("receives")
	judge(t, rails(gbit(60)), plain).is(healthy, "warning fabric").says("Most hosts: 120 Gbit/s")

	wholeLeaf := rails(fullRate.Except(48, synthetic.Touching(0, 1, 2, 3)))
	judge(t, wholeLeaf, plain).says("may share a link").
		is(inconclusive, "warning host n01", "warning host n02", "warning host n03", "warning host n04")

	busy := rails(fullRate.Except(48, synthetic.OutOf(1)))
	busy.Ranks[1].Shared = true
	judge(t, busy, plain).is(inconclusive, "warning host n02").says("cores to themselves")

	allBusy := func(slowGbit float64) *synthetic.Loaded {
		run := rails(fullRate.Except(slowGbit, synthetic.OutOf(1)))
		for rank, r := range run.Ranks {
			quarter := map[int]float64{r.Core: 0.25}
			run.Samples = append(run.Samples, results.HostSample{Rank: rank, At: 9, PerCore: true, CoreLoad: quarter})
		}
		return run
	}
	if r := judge(t, allBusy(78), plain).says("cores to themselves"); r.Verdict != inconclusive {
		t.Errorf("a shortfall that the busy core explains: %s", r.Verdict)
	}
	if r := judge(t, allBusy(48), plain); r.Verdict != faulty {
		t.Errorf("a shortfall beyond that: %s", r.Verdict)
	}

	slowAlone := fullRate.Except(48, synthetic.Touching(1))
	judge(t, eight().Pairs(1, fullRate).Rails(slowAlone, slowAlone), plain).is(healthy)
}

func TestLatencyUnderLoadIsNoFault(t *testing.T) {
	run := eight().Pairs(1, fullRate).UnderLoad(micros(2, 2), micros(200, 200), fullRate)
	judge(t, run, plain).is(healthy, "note congestion").says("Under bulk load: latency 200 us, alone 2 us (100 times")
	judge(t, eight().Pairs(1, fullRate).UnderLoad(micros(2, 2), micros(3, 3), fullRate), plain).is(healthy)
	// The probes have smaller messages, and must not take the limit from the pairs.
	limit := diagnose.Options{Limits: results.Limits{MaxLatency: 10e-6}}
	judge(t, run, limit).is(faulty, "fault fabric", "note congestion")
}

func TestAHostWhoseTailStandsOut(t *testing.T) {
	usual := micros(20, 22)
	judge(t, eight().Tails(usual), plain).is(healthy)
	o := judge(t, eight().Tails(usual.Except(micros(20, 100), synthetic.Touching(4))), plain)
	o.is(inconclusive, "warning jitter n05").says("n05: 99th percentile 100 us", "(4.6 times slower)").hosts("hhhhihhh")

	for _, f := range judge(t, eight().Tails(usual.Except(micros(200, 220), synthetic.Touching(4))), plain).Findings {
		if strings.HasPrefix(f.ID, "tail:") {
			t.Errorf("a host that is slow throughout got %s", f.Summary)
		}
	}
}

func TestTheLimitOnTails(t *testing.T) {
	usual, long := micros(20, 22), micros(20, 50)
	limit := diagnose.Options{Limits: results.Limits{MaxTail: 40e-6}}
	sheet := func(o outcome, want string) {
		t.Helper()
		if len(o.Criteria) != 1 || o.Criteria[0].ID != "max-tail" || o.Criteria[0].Outcome != want {
			t.Errorf("got the criteria %+v, want max-tail %s", o.Criteria, want)
		}
	}
	sheet(judge(t, eight().Tails(usual), limit).is(healthy), "pass")
	sheet(judge(t, eight().Tails(long), limit).is(faulty, "fault fabric"), "fail")
	oneHost := eight().Tails(usual.Except(long, synthetic.Touching(4)))
	sheet(judge(t, oneHost, limit).is(faulty, "fault host n05").says("misses the limit of 40 us"), "fail")
	onePair := usual.Except(long, func(from, to int) bool { return from+to == 1 })
	judge(t, eight().Tails(onePair), limit).is(inconclusive, "warning pair").says("n01 with n02")
	judge(t, eight().Pairs(1, fullRate), limit).is(inconclusive).says("--tails")

	alone, _ := oneHost.Row(nil, 0, 0)
	alone[0].To = 4
	oneHost.Sweeps[0].Retests = []results.Retest{{From: 0, Cell: alone[0]}}
	judge(t, oneHost, limit).is(inconclusive, "warning congestion n05")
}

func TestRings(t *testing.T) {
	judge(t, eight().Ring(fullRate), plain).is(healthy).says("Only the hops of rings")
	judge(t, eight().Ring(fullRate), diagnose.Options{Limits: results.Limits{MaxLatency: 1}}).is(inconclusive)
	if o := judge(t, eight().Ring(fullRate.Except(20, synthetic.OutOf(2))), plain); o.Verdict == healthy {
		t.Errorf("a slow hop without retests: %s", o.text())
	}
	broken := eight().Ring(fullRate)
	broken.Sweeps[0].AllReduce = []results.AllReduce{{MessageBytes: 1024, Failure: "n02: timeout"}}
	judge(t, broken, plain).is(inconclusive, "warning fabric").says("n02: timeout")
}

func TestBaselinesCompareLikeWithLike(t *testing.T) {
	now := eight().Pairs(1, gbit(30)).Incast(5, fifthShare)
	for name, before := range map[string]*synthetic.Loaded{
		"streams": eight().Pairs(8, fullRate), "pattern": eight().Ring(fullRate),
	} {
		if _, err := diagnose.Check(now.Run, diagnose.Options{Baseline: before.Run}); err == nil {
			t.Errorf("compared with a baseline of other %s", name)
		}
	}
	both := eight().Pairs(8, fullRate).Pairs(1, gbit(30))
	judge(t, now, diagnose.Options{Baseline: both.Run}).is(healthy)
	judge(t, now, diagnose.Options{Baseline: eight().Pairs(1, fullRate).Run}).is(faulty, "fault regression")
	judge(t, now, diagnose.Options{Baseline: eight().Incast(5, fifthShare).Run}).is(inconclusive).says("baseline")
}

func TestLoadsThatGotWorseAreWarnings(t *testing.T) {
	run := func(share, rail, micro float64) *synthetic.Loaded {
		return eight().Pairs(1, fullRate).Incast(5, gbit(share)).Rails(gbit(rail), gbit(rail)).
			UnderLoad(micros(micro, micro), micros(micro, micro), fullRate)
	}
	before := diagnose.Options{Baseline: run(19.2, 96, 2).Run}
	judge(t, run(18, 90, 3), before).is(healthy)
	const worse = "warning regression"
	judge(t, run(9.6, 48, 10), before).is(healthy, worse, worse, worse).says(
		"receiver of an incast: 48 Gbit/s, in the baseline 96 Gbit/s",
		"2 rails at once: 96 Gbit/s, in the baseline 192 Gbit/s", "bulk load: 10 us, in the baseline 2 us")
}
