package results_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"linktest/results"
)

func TestQuantilesOfMergedHistogramsAreThoseOfAllTimes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var merged results.Histogram
	var times []float64
	for part := range 10 {
		var h results.Histogram
		for range 1000 {
			seconds := 1e-6 * math.Exp(random.NormFloat64()+float64(part))
			h.Add(seconds)
			times = append(times, seconds)
		}
		data, _ := h.MarshalBinary()
		var read results.Histogram
		if err := read.UnmarshalBinary(data); err != nil || !reflect.DeepEqual(read, h) {
			t.Fatalf("part %d does not read back: %v", part, err)
		}
		merged.Merge(&read)
	}
	slices.Sort(times)
	for share, place := range map[float64]int{0: 0, 0.5: 4999, 0.99: 9899, 0.999: 9989, 1: 9999} {
		if got, want := merged.Quantile(share), times[place]; math.Abs(got/want-1) > 0.011 {
			t.Errorf("quantile %v is %v, not %v", share, got, want)
		}
	}
}

func TestACellWithoutATailHasNoQuantile(t *testing.T) {
	if q := (&results.Cell{Min: 1, Max: 2}).Quantile(0.5); !math.IsNaN(q) {
		t.Errorf("the median is %v", q)
	}
}

func TestMalformedHistogramsAreRefused(t *testing.T) {
	for _, data := range []string{"\x05", "\x05\x00", "\xff\x7f\x01", "\x80"} {
		if new(results.Histogram).UnmarshalBinary([]byte(data)) == nil {
			t.Errorf("%q was accepted", data)
		}
	}
}
