package stats

import (
	"math"
	"testing"
)

func TestAQuantileIsOneOfTheValues(t *testing.T) {
	for share, want := range map[float64]float64{0: 1, 0.25: 1, 0.5: 2, 0.7: 4, 1: 8} {
		if got := Quantile([]float64{8, 1, 4, 2}, share); got != want {
			t.Errorf("at %v: got %v, want %v", share, got, want)
		}
	}
	if got := Median(nil); !math.IsNaN(got) {
		t.Errorf("the median of nothing is %v", got)
	}
}
