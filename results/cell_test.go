package results

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func runOf(cells ...Cell) *Run {
	return &Run{Ranks: make([]Rank, 3), Cells: func(dst []Cell, _, from int) ([]Cell, error) {
		if from > 0 {
			return dst, nil
		}
		return append(dst, cells...), nil
	}}
}

func TestMergedPassesEqualThePooledSamples(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var all []float64
	var passes []Cell
	for pass := range 5 {
		samples := make([]float64, 2+random.IntN(20))
		for i := range samples {
			samples[i] = float64(pass+1) * (1 + random.Float64())
		}
		mean, deviation := stat.MeanStdDev(samples, nil)
		passes = append(passes, Cell{To: 1, Status: OK, Samples: int32(len(samples)), Mean: mean, StdDev: deviation, Min: slices.Min(samples), Max: slices.Max(samples)})
		all = append(all, samples...)
	}
	row, _ := runOf(passes...).Row(nil, 0, 0)
	mean, deviation := stat.MeanStdDev(all, nil)
	if c := row[0]; len(row) != 1 || int(c.Samples) != len(all) || math.Abs(c.Mean-mean) > 1e-12 || math.Abs(c.StdDev-deviation) > 1e-12 ||
		c.Min != slices.Min(all) || c.Max != slices.Max(all) {
		t.Errorf("got %+v, want mean %v and deviation %v", row, mean, deviation)
	}
}

func TestOneFailedPassFailsTheCell(t *testing.T) {
	good := Cell{To: 1, Status: OK, Samples: 1, Mean: 2, Min: 2, Max: 2}
	other := Cell{To: 2, Status: OK, Samples: 1, Mean: 5, Min: 5, Max: 5}
	run := runOf(good, Cell{To: 1, Status: Failed, Cause: Timeout}, good, other)
	row, _ := run.Row(nil, 0, 0)
	if len(row) != 2 || row[0].Status != Failed || row[0].Cause != Timeout || row[0].Samples != 2 || row[1] != other {
		t.Errorf("got %+v", row)
	}
	sum, _ := run.Summarize(0)
	if lowest, average, highest := sum.Times(); sum.Measured != 1 || sum.Failed != 1 || sum.Untested(3) != 4 || lowest != 5 || average != 5 || highest != 5 {
		t.Errorf("got %+v", sum)
	}
}

func TestAggregateBandwidths(t *testing.T) {
	run := Run{Ranks: make([]Rank, 7), Settings: Settings{Split: 3}, Sweeps: []Sweep{{MessageBytes: 1000, Steps: []Step{
		{Pairing: 0, Measured: 4, Avg: 1}, {Pairing: 0, Measured: 4, Avg: 3}, {Pairing: 1, Measured: 4, Avg: 4}}}}}
	if got := run.BisectionBandwidth(0, 2); got != 1500 {
		t.Errorf("bisection: %v", got)
	}
	if got := run.Sweeps[0].PairingBandwidths(); !slices.Equal(got, []float64{1000, 500}) {
		t.Errorf("pairings: %v", got)
	}
}
