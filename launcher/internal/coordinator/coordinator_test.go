package coordinator

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"linktest/internal/run/protocol"
	"linktest/results"
)

func states(run *results.Run) map[int]results.State {
	odd := map[int]results.State{}
	for rank, r := range run.Ranks {
		if r.State != results.Active {
			odd[rank] = r.State
		}
	}
	return odd
}

// sampled runs a few rounds in which rank 0, an inner node of the tree, dies.
func sampled(tb testing.TB, ranks, rounds int) *simulation {
	sim := simulate(ranks)
	sim.profile.Rounds = rounds
	sim.dies = func(rank int32, order *protocol.Meet) bool { return rank == 0 && order.Step == 1 }
	run, outcome := sim.run(tb)
	sum, err := run.Summarize(0)
	if lost := states(run); len(lost) != 1 || lost[0] != results.Lost || !outcome.Complete || !outcome.Faults {
		tb.Errorf("%+v with %v", outcome, lost)
	}
	if want := int64(rounds*(ranks-2) + 3); err != nil || sum.Measured != want || sum.Failed != 1 {
		tb.Errorf("%+v, %v; want %d cells", sum, err, want)
	}
	if launcher, rank := sim.peaks(); launcher > 300 || rank > 40 {
		tb.Errorf("the launcher had %d connections, and a rank %d", launcher, rank)
	}
	return sim
}

func TestThreeLevelsOfRanks(t *testing.T) { sampled(t, 2048, 4) }

// BenchmarkSimulated gives the time that a step takes all simulated processes together.
func BenchmarkSimulated(b *testing.B) {
	for _, ranks := range []int{1024, 8192, 65536} {
		b.Run(fmt.Sprint(ranks), func(b *testing.B) {
			for b.Loop() {
				sim := sampled(b, ranks, 16)
				slices.Sort(sim.steps)
				step := sim.steps[len(sim.steps)/2]
				launcher, rank := sim.peaks()
				b.ReportMetric(float64(step)/float64(time.Millisecond), "ms/step")
				b.ReportMetric(float64(step)/float64(ranks), "ns/step/rank")
				b.ReportMetric(float64(launcher), "launcher-connections")
				b.ReportMetric(float64(rank), "rank-connections")
			}
		})
	}
}

// cut simulates a run in which some meetings time out, and returns how many steps had to wait for one.
func cut(t *testing.T, ranks int, broken func(a, b int32, order *protocol.Meet) bool) (run *results.Run, sum results.Summary, waits int) {
	sim := simulate(ranks)
	sim.measure = func(rank, partner int32, order *protocol.Meet) protocol.Measured {
		if broken(rank, partner, order) || broken(partner, rank, order) {
			return protocol.Measured{Status: results.Failed, Cause: results.Unreachable}
		}
		return well(rank)
	}
	run, outcome := sim.run(t)
	if !outcome.Faults {
		t.Error("no fault was seen")
	}
	for _, step := range run.Sweeps[0].Steps {
		waits += min(step.Failed, 1)
	}
	sum, _ = run.Summarize(0)
	return run, sum, waits
}

func TestAPulledCableCostsThreeTimeouts(t *testing.T) {
	run, sum, waits := cut(t, 20, func(a, _ int32, _ *protocol.Meet) bool { return a == 7 })
	// In the first step its partner has yet to show that it works with others, but has by the third.
	if odd := states(run); len(odd) != 1 || odd[7] != results.SetAside || waits != 3 || sum.Measured != 19*18 || !run.Complete {
		t.Errorf("%v after %d time-outs, %+v", odd, waits, sum)
	}
	if probes := run.Sweeps[0].Retests; len(probes) != 1 || probes[0].From != 7 || probes[0].Cell.Status != results.Failed {
		t.Errorf("probes: %+v", probes)
	}
}

func TestARankThatComesBackCatchesUp(t *testing.T) {
	run, sum, _ := cut(t, 20, func(a, _ int32, order *protocol.Meet) bool { return a == 7 && order.Sweep == 0 && order.Step < 3 })
	if len(states(run)) != 0 || sum.Failed != 6 || sum.Measured != 20*19-6 {
		t.Errorf("%v, %+v", states(run), sum)
	}
}

func TestADeadLeafSetsNoHealthyRankAside(t *testing.T) {
	run, sum, _ := cut(t, 24, func(a, _ int32, _ *protocol.Meet) bool { return a >= 8 && a < 14 })
	for rank := range states(run) {
		if rank < 8 || rank >= 14 {
			t.Errorf("rank %d was set aside", rank)
		}
	}
	if sum.Measured != 18*17 || len(states(run)) != 6 {
		t.Errorf("%v, %+v", states(run), sum)
	}
}

func TestHostsBehindADeadUplinkAreSeenToReachEachOther(t *testing.T) {
	run, sum, _ := cut(t, 24, func(a, b int32, _ *protocol.Meet) bool { return a < 6 && b >= 6 })
	for rank, r := range run.Ranks {
		if cutOff := strings.Contains(r.Reason, "but reaches rank"); cutOff != (rank < 6) || sum.Measured < 18*17 {
			t.Errorf("rank %d: %v, %q; %+v", rank, r.State, r.Reason, sum)
		}
	}
}

func TestADeadFabricEndsEarlyAndBlamesNobody(t *testing.T) {
	run, _, waits := cut(t, 50, func(int32, int32, *protocol.Meet) bool { return true })
	if waits != 3 || len(states(run)) != 0 || run.Complete || run.Stopped != "no pair works over tcp" {
		t.Errorf("%d time-outs, %v, %q", waits, states(run), run.Stopped)
	}
}

func TestPartnersWhoMissEachOtherTryAgain(t *testing.T) {
	sim := simulate(6)
	var tries atomic.Int32
	sim.measure = func(rank, partner int32, _ *protocol.Meet) protocol.Measured {
		if rank+partner == 1 && tries.Add(1) <= 2 {
			return protocol.Measured{Status: results.Failed, Cause: results.NoControl}
		}
		return well(rank)
	}
	run, outcome := sim.run(t)
	if sum, _ := run.Summarize(0); outcome.Faults || sum.Measured != 30 {
		t.Errorf("%+v, %+v", outcome, sum)
	}
}
