package changepoint

import "math"

const (
	// Beyond so many deviations, a value counts as a spike rather than as noise.
	outlierScale = 3
	// rampHandicap is by how much a ramp must fit better than a step, which is the simpler and the commoner.
	rampHandicap = 0.5
)

// onset returns the first of the values that has left a level, and whether they left it by a ramp or else by a step.
func onset(values []float64, before level) (first int, ramp bool) {
	best := math.Inf(1)
	unchanged := 0.0 // the misfit of the values before an index
	for at := range len(values) - 1 {
		if misfit := unchanged + fit(values[at:], before, func(int) float64 { return 1 }); misfit < best {
			first, ramp, best = at, false, misfit
		}
		rise := func(i int) float64 { return float64(i + 1) }
		if misfit := unchanged + fit(values[at:], before, rise) + rampHandicap; misfit < best {
			first, ramp, best = at, true, misfit
		}
		unchanged += loss(values[at]-before.value, before.sigma)
	}
	return first, ramp
}

// fit returns the misfit of values to a level plus the multiple of a shape that suits them best.
func fit(values []float64, before level, shape func(i int) float64) (misfit float64) {
	// The rounds of weighted least squares that settle the multiple, starting from the median.
	const rounds = 3
	multiples := make([]float64, len(values))
	for i, value := range values {
		multiples[i] = (value - before.value) / shape(i)
	}
	multiple := Median(multiples)
	residual := func(i int) float64 { return values[i] - before.value - multiple*shape(i) }
	for range rounds {
		var sum, weights float64
		for i := range values {
			weight := shape(i) * shape(i) * math.Exp(-loss(residual(i), before.sigma))
			sum, weights = sum+weight*multiples[i], weights+weight
		}
		multiple = sum / weights
	}
	for i := range values {
		misfit += loss(residual(i), before.sigma)
	}
	return misfit
}

// loss is Cauchy's: it grows with the square of a small residual, and hardly at all with a spike.
func loss(residual, sigma float64) float64 {
	scaled := residual / (outlierScale * sigma)
	return math.Log1p(scaled * scaled)
}
