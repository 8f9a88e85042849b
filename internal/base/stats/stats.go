// Package stats has the project's one median. It is always one of the values, so a figure that
// is called measured stays one that was measured.
package stats

import (
	"math"
	"slices"
)

// Quantile sorts values and returns the one at a share of them, rounding down, or NaN if there is none.
func Quantile(values []float64, share float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	return values[int(share*float64(len(values)-1))]
}

// Median sorts values and returns the lower of the middle ones, or NaN if there is none.
func Median(values []float64) float64 { return Quantile(values, 0.5) }
