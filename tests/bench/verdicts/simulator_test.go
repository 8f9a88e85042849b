package main

import (
	"io"
	"math"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"linktest/results"
	"linktest/sionfile"
)

// swept returns a small machine after its sweeps, without asking the check anything.
func swept(s scenario, seed uint64) *machine {
	s.changes = append([]change{atMost(24)}, s.changes...)
	m := s.build(seed)
	m.run.Cells = m.row
	for _, sweep := range m.sweeps {
		m.sweepRounds(sweep)
	}
	return m
}

// lone returns the seconds of a message from the first adapter to the last, on an empty fabric.
func (m *machine) lone(kernel results.Kernel, size float64) float64 {
	s := &sweep{size: size, onto: []int{0, len(m.adapters) - 1}}
	return m.exchange(&flow{sweep: s, to: 1, kernel: kernel, samples: 20, step: results.Unknown}, nil).alone
}

func TestCellsCouldBeTheStatisticsOfRealSamples(t *testing.T) {
	for _, s := range scenarios() {
		m := swept(s, 1)
		for from := range m.run.Ranks {
			row, _ := m.row(nil, 0, from)
			if len(row) == 0 && m.rounds == 0 {
				t.Fatalf("%s: rank %d has no cells", s.name, from)
			}
			for _, c := range row {
				// The Bhatia-Davis inequality bounds the variance of any numbers with this range and mean.
				n := float64(c.Samples)
				possible := c.StdDev*c.StdDev*(n-1) <= n*(c.Max-c.Mean)*(c.Mean-c.Min)
				if c.Status == results.OK && !(0 < c.Min && c.Min <= c.Mean && c.Mean <= c.Max && possible) {
					t.Fatalf("%s: %+v", s.name, c)
				}
			}
		}
	}
}

func TestPathIsAsSlowAsItsWorstPart(t *testing.T) {
	m := healthy("", nil, tree, sized(large), pingPong).build(1)
	m.harmUplink(0, harm{rate: m.rate / 4})
	behindUplink := m.lone(m.kernel, large)
	m.harmHost(0, harm{rate: m.rate / 2})
	if got := m.lone(m.kernel, large); got != behindUplink {
		t.Errorf("a lesser fault on the path changes %g s to %g", behindUplink, got)
	}
}

func TestFibreCostsLatencyAndNoBandwidth(t *testing.T) {
	m := healthy("", nil, tree).build(1)
	latency, stream := m.lone(results.Semidirectional, tiny), m.lone(results.Unidirectional, huge)
	for _, w := range m.cablesOf(0) {
		w.delay += fibreDelay
	}
	if added := m.lone(results.Semidirectional, tiny) - latency; math.Abs(added-500e-9) > 1e-12 {
		t.Errorf("100 m add %g s", added)
	}
	if slowdown := m.lone(results.Unidirectional, huge) / stream; slowdown > 1.001 {
		t.Errorf("100 m slow a stream %g times", slowdown)
	}
}

func TestFaultsShowTheSizeThatWasPlanted(t *testing.T) {
	for _, c := range curves {
		for seed := range uint64(10) {
			if size := swept(c.at(1.5), seed).faults[0].size(); size < 1.4 {
				t.Errorf("%s, seed %d: 1.5 shows as %.2f", c, seed, size)
			}
		}
	}
}

func TestLabelFixesThePath(t *testing.T) {
	m := healthy("", nil, ecmp).build(1)
	last := len(m.adapters) - 1
	uplinks := map[*wire]bool{}
	for label := range uint32(20) {
		path := m.route(nil, 0, last, label, 0)
		if !slices.Equal(path, m.route(nil, 0, last, label, 0)) {
			t.Fatalf("label %d has two paths", label)
		}
		uplinks[path[1]] = true
	}
	if len(uplinks) < 2 {
		t.Error("all labels take the same uplink")
	}
}

func TestBlackHoleShowsOnlyTheHopsBeforeIt(t *testing.T) {
	m := swept(faulty("", (*machine).deadCable, ecmp), 1)
	cable := m.faults[0].cable
	var cutShort int
	for _, p := range m.run.Sweeps[0].Paths {
		if overlap(slices.Concat(p.Out, p.Back), []string{m.address(cable), m.address(cable.back)}) {
			t.Fatalf("a probe crossed the dead cable: %+v", p)
		}
		if !p.OutArrived {
			cutShort++
		}
	}
	if cutShort == 0 {
		t.Error("every probe arrived")
	}
}

func TestSavedRunHasTheSameCells(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.sion")
	s := scorer{out: io.Discard, only: regexp.MustCompile("quick screen"), seed: 1}
	if err := s.save(path); err != nil {
		t.Fatal(err)
	}
	file, err := sionfile.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	run := file.Run
	trial, err := try(healthy("quick screen", nil, quick), 1)
	if err != nil {
		t.Fatal(err)
	}
	sameRetests := len(run.Sweeps[0].Retests) == len(trial.run.Sweeps[0].Retests)
	if !reflect.DeepEqual(run.Ranks, trial.run.Ranks) || !sameRetests {
		t.Error("the file has other ranks or retests")
	}
	got, _ := run.Row(nil, 0, 0)
	want, _ := trial.run.Row(nil, 0, 0)
	alike := func(a, b results.Cell) bool { return a.To == b.To && math.Abs(a.Mean/b.Mean-1) < 1e-3 }
	if len(want) == 0 || !slices.EqualFunc(got, want, alike) {
		t.Errorf("got %v, want %v", got, want)
	}
}
