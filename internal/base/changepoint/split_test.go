package changepoint

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

const falseAlarms = 0.03

// source is a kind of noise.
type source struct {
	name   string
	sigma  float64
	memory float64 // the correlation of neighbouring values
	spikes float64 // their share of the values
	height func(*rand.Rand) float64
}

var (
	quiet = source{"quiet", 0.005, 0, 0.01, func(*rand.Rand) float64 { return 0.06 }}
	spiky = source{"spiky", 0.01, 0, 0.02, func(r *rand.Rand) float64 { return 0.1 * r.ExpFloat64() }}
	cloud = source{"cloud", 0.1, 0, 0.02, func(r *rand.Rand) float64 { return 0.5 * r.ExpFloat64() }}
	slow  = source{"wandering", 0.03, 0.7, 0.01, func(r *rand.Rand) float64 { return 0.1 * r.ExpFloat64() }}
)

func (s source) draw(seed uint64, series, length int) [][]float64 {
	random := rand.New(rand.NewPCG(seed, 2))
	all := make([][]float64, series)
	for i := range all {
		state := random.NormFloat64()
		for range length {
			state = s.memory*state + math.Sqrt(1-s.memory*s.memory)*random.NormFloat64()
			value := s.sigma * state
			if random.Float64() < s.spikes {
				value += s.height(random)
			}
			all[i] = append(all[i], value)
		}
	}
	return all
}

// changes leaves out the first segment, and a tentative one.
func changes(n *Noise, values []float64) []Segment {
	return slices.DeleteFunc(n.Split(values, falseAlarms)[1:], func(s Segment) bool { return s.Tentative })
}

func changedSeries(all [][]float64) (count int) {
	noise := NoiseOf(all...)
	for _, values := range all {
		if len(changes(noise, values)) > 0 {
			count++
		}
	}
	return count
}

func TestAYearOfAThousandSeriesHasAtMostOneFalseChange(t *testing.T) {
	for _, s := range []source{quiet, spiky, cloud, slow} {
		if count := changedSeries(s.draw(1, 1000, 365)); count > 1 {
			t.Errorf("%s: %d series changed", s.name, count)
		}
	}
}

func TestShortAndLoneSeriesSeldomHaveAFalseChange(t *testing.T) {
	const trials = 200
	for _, s := range []source{quiet, spiky, cloud} {
		for _, shape := range [][2]int{{1, 6}, {1, 12}, {1, 60}, {4, 6}, {16, 20}} {
			count := 0
			for seed := range uint64(trials) {
				count += changedSeries(s.draw(seed, shape[0], shape[1]))
			}
			if count > falseAlarms*trials {
				t.Errorf("%s, %d series of %d: %d changes in %d trials", s.name, shape[0], shape[1], count, trials)
			}
		}
	}
}

func TestStepsAndDriftsAreFoundAndDated(t *testing.T) {
	const series, length, from, trials = 1000, 365, 200, 200
	step := func(int) float64 { return math.Log(1.05) }
	drift := func(share float64) func(int) float64 {
		return func(i int) float64 { return float64(i+1) * math.Log(1+share) }
	}
	for _, c := range []struct {
		name         string
		source       source
		loss         func(i int) float64
		after, slack int     // values from the onset on; by how many the date may be off
		found, dated float64 // the least shares of the trials
	}{
		{"a step of 5%", quiet, step, 5, 0, 0.97, 0.95},
		{"a step of 5%", spiky, step, 12, 0, 0.95, 0.88},
		{"a drift of 3%", quiet, drift(0.03), 4, 0, 0.97, 0.95},
		{"a drift of 3%", spiky, drift(0.03), 6, 1, 0.95, 0.9},
		{"a drift of 0.2%", quiet, drift(0.002), 30, 3, 0.97, 0.9},
	} {
		all := c.source.draw(3, series, length)
		noise, found, dated := NoiseOf(all...), 0.0, 0.0
		for _, values := range all[:trials] {
			values = values[:from+c.after]
			for i := range c.after {
				values[from+i] += c.loss(i)
			}
			if got := changes(noise, values); len(got) > 0 {
				found++
				if max(got[0].First-from, from-got[0].First) <= c.slack {
					dated++
				}
			}
		}
		t.Logf("%s, %s noise: after %d values, %v of %d are found and %v dated to within %d",
			c.name, c.source.name, c.after, found, trials, dated, c.slack)
		if found < c.found*trials || dated < c.dated*trials {
			t.Fail()
		}
	}
}

func TestSegmentsCoverTheSeries(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 2))
	for range 500 {
		values := spiky.draw(random.Uint64(), 1, 1+random.IntN(40))[0]
		for range random.IntN(5) {
			height, slope := random.NormFloat64(), 0.03*float64(random.IntN(3)-1)
			for i := random.IntN(len(values)); i < len(values); i++ {
				values[i] += height + slope*float64(i)
			}
		}
		end := 0
		for _, s := range NoiseOf(values).Split(values, falseAlarms) {
			if s.First != end || s.End <= s.First || math.IsNaN(s.Level) {
				t.Fatalf("%+v follows index %d of %v", s, end, values)
			}
			end = s.End
		}
		if end != len(values) {
			t.Fatalf("the segments end at %d of %v", end, values)
		}
	}
}
