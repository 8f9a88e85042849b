package model

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose/internal/fabric"
	"linktest/results"
)

const soundTime = 100e-6

// tree makes a run of hosts n0, n1 and so on, four to a leaf. A cell takes soundTime times the factor of its pair.
type tree struct {
	t      *testing.T
	run    *results.Run
	rng    *rand.Rand
	factor func(a, b int, alone bool) float64
	slurm  *fabric.Map
}

func newTree(t *testing.T, hosts int, factor func(a, b int, alone bool) float64) *tree {
	x := &tree{t: t, rng: rand.New(rand.NewPCG(1, uint64(hosts))), factor: factor}
	x.run = &results.Run{Sweeps: []results.Sweep{{Mode: "ibverbs", Kernel: results.Semidirectional,
		MessageBytes: 1 << 20}}}
	conf := fmt.Sprintf("SwitchName=top Switches=leaf[0-%d]\n", hosts/4-1)
	rows := make([][]results.Cell, hosts)
	for a := range hosts {
		x.run.Ranks = append(x.run.Ranks, results.Rank{Host: fmt.Sprint("n", a)})
		if a%4 == 0 {
			conf += fmt.Sprintf("SwitchName=leaf%d Nodes=n[%d-%d]\n", a/4, a, a+3)
		}
		for b := range hosts {
			if a != b {
				rows[a] = append(rows[a], x.measure(a, b, false))
			}
		}
	}
	x.run.Cells = func(dst []results.Cell, _, from int) ([]results.Cell, error) {
		return append(dst, rows[from]...),
			nil
	}
	file, err := fabric.ReadFile(strings.NewReader(conf))
	if err != nil {
		t.Fatal(err)
	}
	x.slurm = file.Maps[0]
	return x
}

func (x *tree) measure(a, b int, alone bool) results.Cell {
	mean := soundTime * x.factor(a, b, alone) * (1 + 0.02*x.rng.NormFloat64())
	return results.Cell{To: int32(b), Status: results.OK, Samples: 20, Mean: mean, StdDev: mean / 50, Min: 0.97 * mean,
		Max: 1.03 * mean}
}

func (x *tree) analyze(budget int) *Analysis {
	site := NewSite(x.run)
	a, err := Analyze(Input{Site: site, Ends: site.Ends(&x.run.Sweeps[0]), Map: x.slurm, Threshold: 0.15,
		Busy: func(int) bool { return false }, Budget: budget})
	if err != nil {
		x.t.Fatal(err)
	}
	return a
}

// test runs the retests until none is planned, and returns the study.
func (x *tree) test() *Study {
	sweep := &x.run.Sweeps[0]
	for round := 0; ; round++ {
		plan := x.analyze(10).Plan()
		if len(plan) == 0 {
			return x.analyze(0).Between
		}
		if round == 12 {
			x.t.Fatalf("the plan does not end: %+v", plan)
		}
		for _, r := range plan {
			r.Cell = x.measure(r.From, int(r.Cell.To), true)
			sweep.Retests = append(sweep.Retests, r)
		}
	}
}

// worst makes each path as slow as the worst of some hosts on it.
func worst(hosts map[int]float64) func(a, b int, alone bool) float64 {
	return func(a, b int, _ bool) float64 { return max(1, hosts[a], hosts[b]) }
}

func TestPartsOfAFlow(t *testing.T) {
	s := newTree(t, 12, worst(nil)).analyze(0).Between
	crossed := func(from, to int32) []Part {
		var parts []Part
		f := s.flows[slices.IndexFunc(s.flows, func(f flow) bool { return f.from == from && f.to == to })]
		for _, c := range f.ways[0] {
			parts = append(parts, s.parts[c.part])
		}
		return parts
	}
	// The map's switches are top, leaf0, leaf1 and leaf2; its groups leaf0, leaf1, leaf2 and top.
	near := []Part{{Port, 0, 0}, {Port, 1, 0}, {Pair, 0, 1}, {Switch, 1, 0}}
	far := []Part{{Port, 0, 0}, {Port, 9, 0}, {Pair, 0, 9}, {Fabric, 0, 0},
		{Switch, 1, 0}, {Uplink, 0, 0}, {Switch, 3, 0}, {Uplink, 2, 0}, {Bundle, 0, 2}, {Switch, 0, 0}}
	if got := crossed(0, 1); !slices.Equal(got, near) {
		t.Errorf("within a leaf: %v", got)
	}
	if got := crossed(0, 9); !slices.Equal(got, far) {
		t.Errorf("across leaves: %v", got)
	}
}

func TestEachOfSeveralFaultsGetsItsOwnSize(t *testing.T) {
	planted := map[int]float64{1: 1.3, 6: 2, 7: 9, 13: 4}
	s := newTree(t, 16, worst(planted)).test()
	if len(s.Slow) != len(planted) {
		t.Fatalf("%d culprits", len(s.Slow))
	}
	for _, c := range s.Slow {
		size := c.Measured / c.Expected / planted[int(c.A)]
		if c.Kind != Port || c.Status != Confirmed || math.Abs(size-1) > 0.04 {
			t.Errorf("%+v", c)
		}
	}
}

func TestTheExpectedTimeIsNotTheMajoritys(t *testing.T) {
	planted := map[int]float64{}
	for host := 3; host < 20; host++ {
		planted[host] = 2
	}
	s := newTree(t, 20, worst(planted)).analyze(0).Between
	if math.Abs(s.FastestTime()/soundTime-1) > 0.05 || !s.Stats[0].Sound || s.Stats[3].Sound {
		t.Errorf("expected time %v, stats %+v", s.FastestTime(), s.Stats[:3])
	}
}

func TestWhatIsFastAloneIsCongestion(t *testing.T) {
	s := newTree(t, 16, func(a, b int, alone bool) float64 {
		if !alone && (a/4 == 1) != (b/4 == 1) {
			return 3
		}
		return 1
	}).test()
	if len(s.Slow)+len(s.Untested) > 0 || !s.Congestion.Widespread() ||
		s.Congestion.Part != (Part{Kind: Uplink, A: 1}) {
		t.Errorf("culprits %v, untested %v, congestion %+v", s.Slow, s.Untested, s.Congestion)
	}
}

func TestRetestsWithoutAControlConfirmNothing(t *testing.T) {
	x := newTree(t, 8, worst(map[int]float64{2: 2}))
	x.test()
	sweep := &x.run.Sweeps[0]
	sweep.Retests = slices.DeleteFunc(sweep.Retests, func(r results.Retest) bool {
		return r.From != 2 && r.Cell.To != 2
	})
	if c := x.analyze(0).Between.Slow[0]; c.Status != Found || c.Retests < confirmations {
		t.Errorf("%+v", c)
	}
}

func TestRetestsOfOneSampleConfirmNothing(t *testing.T) {
	x := newTree(t, 8, worst(map[int]float64{2: 2}))
	x.test()
	for i := range x.run.Sweeps[0].Retests {
		x.run.Sweeps[0].Retests[i].Cell.Samples = 1
	}
	if c := x.analyze(0).Between.Slow[0]; c.Status != Found {
		t.Errorf("%+v", c)
	}
}

func TestAStallDoesNotMakeACellSlow(t *testing.T) {
	cell := results.Cell{Samples: 10, Mean: 11, StdDev: 30, Min: 1, Max: 101}
	if m := measure(&cell, 1, false); m.time != 1 {
		t.Errorf("time %v", m.time)
	}
}

func TestEpisodes(t *testing.T) {
	if got := Episodes([]int32{9, 1, 3, 2, 11, 20}); !slices.Equal(got, [][2]int32{{1, 3}, {9, 11}, {20, 20}}) {
		t.Error(got)
	}
}
