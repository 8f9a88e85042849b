package plain

import (
	"math"
	"math/rand/v2"

	"linktest/results"
)

const (
	samples = 10 // of a cell

	// Noise has Student's t distribution with two degrees of freedom. It is cut off at
	// mostScatter times its scale, so that no sound pair is slow twice.
	mostScatter = 4

	// A stall multiplies one cell of a sweep by up to mostStall. It spares retests, which run on a quiet fabric.
	stallChance = 0.003
	mostStall   = 4.0
)

// soundTimes has, by size, the seconds within a switch and the share of them that each hop adds.
var soundTimes = map[int64]struct{ seconds, perHop float64 }{
	small: {1.5e-6, 0.04},
	large: {45e-6, 0.003},
}

func (t *Trial) seconds(flow Flow, size int64, rng *rand.Rand) float64 {
	sound := soundTimes[size]
	hops := t.paths[flow.From][flow.To].hops
	seconds := sound.seconds * (1 + sound.perHop*float64(hops))
	for _, f := range t.Slowing(flow) {
		seconds *= t.factor(f, flow)
	}
	scatter := rng.NormFloat64() / math.Sqrt(rng.ExpFloat64())
	return seconds * (1 + t.Noise*max(-mostScatter, min(mostScatter, scatter)))
}

func (t *Trial) stall(rng *rand.Rand) float64 {
	if t.Noise == 0 || rng.Float64() >= stallChance {
		return 1
	}
	return math.Pow(mostStall, rng.Float64())
}

func (t *Trial) cell(to, step int, seconds float64) results.Cell {
	deviation := seconds * t.Noise
	return results.Cell{To: int32(to), Step: int32(step), Samples: samples, Status: results.OK,
		Mean: seconds, StdDev: deviation, Min: seconds - deviation, Max: seconds + 2*deviation}
}
