package survey

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"linktest/diagnose"
	"linktest/internal/facts/dip"
	"linktest/results"
)

// randomRun returns a run whose ranks lie on hosts at random, with a third of its cells untested and a few failed.
func randomRun(random *rand.Rand) (*results.Run, [][]results.Cell) {
	n := 2 + random.IntN(600)
	rows := make([][]results.Cell, n)
	run := &results.Run{Sweeps: make([]results.Sweep, 1),
		Cells: func(dst []results.Cell, _, from int) ([]results.Cell, error) {
			return append(dst, rows[from]...), nil
		}}
	for from := range rows {
		run.Ranks = append(run.Ranks, results.Rank{Host: fmt.Sprint("n", random.IntN(2+n/4))})
		for to := range n {
			c := results.Cell{To: int32(to), Status: results.OK, Samples: 2 + random.Int32N(99),
				Mean: 1e-6 + random.Float64(), StdDev: random.Float64()}
			if random.IntN(999) == 0 {
				c.Status = results.Failed
			}
			if to != from && random.IntN(3) > 0 {
				rows[from] = append(rows[from], c)
			}
		}
	}
	return run, rows
}

func TestBlocksKeepTheWorstAndHostsTheAverage(t *testing.T) {
	for seed := range uint64(12) {
		run, rows := randomRun(rand.New(rand.NewPCG(seed, 0)))
		layout := NewLayout(run.Ranks, func(rank int) string { return run.Ranks[rank].Host })
		s, err := Read(run, 0, layout, Options{Detail: true})
		if err != nil {
			t.Fatal(err)
		}
		g := s.Times
		worst, fewest := slices.Repeat([]float32{Empty}, len(g.Values)), slices.Repeat([]float32{Empty}, len(g.Values))
		across := make([]Mean, len(layout.Hosts))
		var all Mean
		for from, row := range rows {
			for _, c := range row {
				block := int(layout.Position[from])/g.Block*g.Side + int(layout.Position[c.To])/g.Block
				if c.Status == results.Failed {
					worst[block], fewest[block] = Failed, Failed
					continue
				}
				worst[block] = max(worst[block], float32(c.Mean))
				if fewest[block] != Failed && (fewest[block] == Empty || float32(c.Samples) < fewest[block]) {
					fewest[block] = float32(c.Samples)
				}
				all.Add(c.Mean)
				if a, b := layout.HostOf[from], layout.HostOf[c.To]; a != b {
					across[a].Add(c.Mean)
					across[b].Add(c.Mean)
				}
			}
		}
		if g.Side > MaxSide || !slices.Equal(g.Values, worst) || !slices.Equal(s.Samples.Values, fewest) {
			t.Errorf("seed %d: the blocks of %d ranks are wrong", seed, len(rows))
		}
		for host, want := range across {
			if got := s.ByHost.Hosts[host].Across; got.Count != want.Count || math.Abs(got.Sum-want.Sum) > 1e-6 {
				t.Errorf("seed %d: host %d has %v, want %v", seed, host, got, want)
			}
		}
		var tallied Mean
		for seconds, count := range s.Tally.All() {
			tallied = Mean{tallied.Sum + seconds*float64(count), tallied.Count + count}
		}
		if tallied.Count != all.Count || math.Abs(tallied.Sum/all.Sum-1) > 1.5e-5 {
			t.Errorf("seed %d: the tally has %v, want %v", seed, tallied, all)
		}
	}
}

func TestALinkThatIsMostlySlowStillDips(t *testing.T) {
	var cells []results.Cell
	for to, times := range [][]float64{{1, 1.1, 1, 1.1, 1, 1, 1, 1}, {1, 3, 3, 4, 3, 3, 1, 1},
		{5, 5, 5, 5, 5, 5, 5, 5}} {
		for pass, mean := range times {
			cells = append(cells, results.Cell{To: int32(to), Pass: int32(pass), Status: results.OK, Mean: mean})
		}
	}
	var row Row
	findDips(dip.Rule{Ranks: make([]results.Rank, 3), Threshold: 0.15})(&row, cells)
	if len(row.dips) != 1 || row.dips[0].Dipped != 5 || row.dips[0].Slowest != 4 || row.dips[0].Worst != cells[8+3] {
		t.Errorf("%+v", row.dips)
	}
}

func TestAnImprovementHidesNoRegression(t *testing.T) {
	const hosts = 2 * MaxSide
	ratios := map[[2]int]float64{{0, 0}: 0.1, {0, 1}: 1.2, {0, 2}: 0.5, {0, 3}: 1.1, {0, 4}: math.NaN()}
	change, err := Compare(&diagnose.Comparison{Hosts: make([]string, hosts),
		Row: func(dst []float64, from int) ([]float64, error) {
			for to := range hosts {
				ratio, special := ratios[[2]int{from, to}]
				if !special {
					ratio = 1
				}
				dst = append(dst, ratio)
			}
			return dst, nil
		}}, 1.15)
	if err != nil {
		t.Fatal(err)
	}
	if got := change.Grid.Values[:3]; !slices.Equal(got, []float32{1.2, 0.5, 1}) || change.Worse != 1 ||
		change.Better != 2 || change.Pairs != hosts*hosts-1 {
		t.Errorf("blocks %v; %d worse and %d better of %d", got, change.Worse, change.Better, change.Pairs)
	}
}

func TestNamesSortAsPeopleSortThem(t *testing.T) {
	sorted := []string{"", "n", "n01", "n1", "n1a", "n2", "n10", "n10-ib2", "n10-ib11", "n99999999999999999999", "na",
		"r2n9", "r10n1"}
	for i, a := range sorted {
		for j, b := range sorted {
			if order := CompareNames(a, b); order < 0 != (i < j) || order > 0 != (i > j) {
				t.Errorf("%q against %q is %d", a, b, order)
			}
		}
	}
}
