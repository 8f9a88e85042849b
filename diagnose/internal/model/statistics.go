package model

import (
	"cmp"
	"math"
	"slices"
)

// decileOfNormal is how many deviations the lowest tenth of a normal distribution lies below its centre.
const decileOfNormal = 1.28

// nearestMode moves from a start to the nearest peak in the density of sorted values, by mean shift.
func nearestMode(sorted []float64, centre, sigma float64) float64 {
	const (
		window   = 2 // deviations to each side
		maxSteps = 12
	)
	for range maxSteps {
		near := within(sorted, centre-window*sigma, centre+window*sigma)
		if len(near) == 0 || near[(len(near)-1)/2] == centre {
			break
		}
		centre = near[(len(near)-1)/2]
	}
	return centre
}

// normal is the density of the normal distribution about 0.
func normal(x, sigma float64) float64 {
	return math.Exp(-x*x/sigma/sigma/2) / sigma / math.Sqrt(2*math.Pi)
}

// within returns the sorted values from low up to high.
func within[T cmp.Ordered](sorted []T, low, high T) []T {
	first, _ := slices.BinarySearch(sorted, low)
	end, _ := slices.BinarySearch(sorted, high)
	return sorted[first:max(first, end)]
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}
