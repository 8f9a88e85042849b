package coordinator

import (
	"math"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"linktest/internal/run/protocol"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// timeOf differs from cell to cell, so that one which is stored in the wrong place shows.
func timeOf(from, to int32) float64 { return 1e-4 * (1 + float64(from)/256 + float64(to)/65536) }

func byPair(rank, partner int32, _ *protocol.Meet) protocol.Measured {
	seconds := timeOf(rank, partner)
	return protocol.Measured{Status: results.OK, Samples: 1, Mean: seconds, Min: seconds, Max: seconds}
}

// plannedCells returns the step of each cell of the first sweep, by pass.
func plannedCells(p *plan.Plan) map[[3]int32]int32 {
	cells := map[[3]int32]int32{}
	var number int32
	for pairing := range p.Pairings(0) {
		for step := range p.Pass(0, 0, pairing).Steps() {
			for _, pair := range step {
				cells[[3]int32{int32(pairing), pair.A, pair.B}] = number
				cells[[3]int32{int32(pairing), pair.B, pair.A}] = number
			}
			number++
		}
	}
	return cells
}

// Whatever the settings, and whoever dies, the run measures what the plan lists.
func TestThePlannedPairsAreMeasured(t *testing.T) {
	random := rand.New(rand.NewPCG(17, 17))
	coin := func() bool { return random.IntN(2) == 0 }
	for range 12 {
		sim := simulate(40 + random.IntN(120))
		p := sim.profile
		sim.perHost, p.AcrossHosts, p.Bisection = 1+random.IntN(3), coin(), coin()
		p.Pairings, p.Rounds, p.Seed, p.Grace = random.IntN(3), 12, random.Uint64(), 0
		// Rank 0 is an inner node of the tree. Each death costs the launcher half a second.
		victim, fatal := []int32{-1, -1, 0, int32(1 + random.IntN(30))}[random.IntN(4)], int32(9)
		var diedIn atomic.Int32
		diedIn.Store(math.MaxInt32)
		sim.dies = func(rank int32, order *protocol.Meet) bool {
			return rank == victim && order.Step >= fatal && diedIn.CompareAndSwap(math.MaxInt32, order.Step)
		}
		sim.measure = byPair
		run, _ := sim.run(t)
		planned := plannedCells(sim.coordinator.plan)
		measured := make([]int, len(run.Sweeps[0].Steps))
		for from := range int32(sim.ranks) {
			cells, err := run.Cells(nil, 0, int(from))
			if err != nil {
				t.Fatal(err)
			}
			for _, cell := range cells {
				key := [3]int32{cell.Pass, from, cell.To}
				step, wanted := planned[key]
				delete(planned, key)
				right := cell.Status == results.OK && math.Abs(cell.Mean/timeOf(from, cell.To)-1) < 1e-6
				if right {
					measured[cell.Step]++
				}
				if from == victim && step == diedIn.Load() {
					right = cell.Cause == results.RankLost
				}
				if !wanted || !right || cell.Step != step {
					t.Fatalf("%d ranks, %+v: rank %d has %+v", sim.ranks, run.Settings, from, cell)
				}
			}
		}
		for key, step := range planned {
			if step <= diedIn.Load() || key[1] != victim && key[2] != victim {
				t.Fatalf("%d ranks, %+v, rank %d died: no cell %v", sim.ranks, run.Settings, victim, key)
			}
		}
		for i, step := range run.Sweeps[0].Steps {
			if step.Measured != measured[i] || !(step.Min >= 1e-4 && step.Min <= step.Avg && step.Avg <= step.Max) {
				t.Fatalf("step %d has %d cells, and says %+v", i, measured[i], step)
			}
		}
	}
}

func TestACablePulledInMidSweepSetsItsRankAside(t *testing.T) {
	const ranks, pulled, from = 70, 8, 10
	run, sum, waits := cut(t, ranks, func(a, _ int32, order *protocol.Meet) bool {
		return a == pulled && (order.Step >= from || order.Sweep < 0)
	})
	want := int64((ranks-1)*(ranks-2) + 2*from)
	if odd := states(run); len(odd) != 1 || odd[pulled] != results.SetAside || waits != strikes ||
		sum.Measured != want {
		t.Errorf("%v after %d time-outs, %+v", odd, waits, sum)
	}
}
