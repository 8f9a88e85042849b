package model

import (
	"math"
	"slices"
)

// quantile sorts values and returns the one at share q, or NaN if there is none.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	return values[int(q*float64(len(values)-1))]
}

// Median sorts values and returns the lower of the middle ones, or NaN if there is none.
func Median(values []float64) float64 { return quantile(values, 0.5) }

// lowestMode returns the centre of the lowest cluster of values, which must not be empty. Faults
// and disturbances only add time, so that cluster is what a path can do, however few are in it.
func lowestMode(values []float64, sigma float64) float64 {
	return climb(values, slices.Min(values), sigma)
}

// climb moves from a start to the nearest peak in the density of values, by mean shift.
func climb(values []float64, centre, sigma float64) float64 {
	const (
		window   = 2 // deviations to each side
		maxSteps = 12
		settled  = 0.05 // deviations
	)
	for range maxSteps {
		sum, n := 0.0, 0.0
		for _, v := range values {
			if math.Abs(v-centre) <= window*sigma {
				sum += v
				n++
			}
		}
		if n == 0 {
			break
		}
		step := sum/n - centre
		centre += step
		if math.Abs(step) < settled*sigma {
			break
		}
	}
	return centre
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}

// soundMode is lowestMode for many values of one kind.
// It passes over the few that the tails of noise put below the rest.
func soundMode(values []float64, sigma float64) float64 {
	const (
		tailShare = 0.15
		margin    = 1 // deviations beyond the least that so many normal values are expected to have
		farthest  = 5 // deviations
	)
	tailReach := min(math.Sqrt(2*math.Log(float64(len(values))))+margin, farthest)
	slices.Sort(values)
	for {
		mode := climb(values, values[0], sigma)
		n, _ := slices.BinarySearch(values, mode+2*sigma)
		rest := values[max(n, 1):]
		if len(rest) == 0 {
			return mode
		}
		next := climb(rest, rest[0], sigma)
		near, _ := slices.BinarySearch(rest, next+2*sigma)
		if next-mode > tailReach*sigma || n > 1 && float64(n) > tailShare*float64(near) || near < 2*n+1 {
			return mode
		}
		values = rest
	}
}
