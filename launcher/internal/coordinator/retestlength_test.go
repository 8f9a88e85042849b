package coordinator

import (
	"math"
	"testing"
	"time"

	"linktest/kernels"
	"linktest/results"
)

func TestOnAFastLinkARetestHasEnoughSamplesOfTheSameLength(t *testing.T) {
	const rate = 100e9 / 8
	for _, kernel := range []results.Kernel{results.Semidirectional, results.Bidirectional, results.Unidirectional} {
		for _, messages := range []int{1, 4, 100, 100000} {
			for _, bytes := range []int64{8, 1 << 20} {
				sweep := kernels.Test{Kernel: kernel, Bytes: bytes, Messages: messages, Buffers: 1}
				retest := inShortSamples(sweep, 1e-6+float64(bytes)/rate)
				if retest.Batch() != sweep.Batch() || retest.Messages < max(messages, retestSamples*retest.Batch()) {
					t.Errorf("%+v is retested as %+v", sweep, retest)
				}
			}
		}
	}
}

// Messages of 1 MiB take 84 ms at 100 Mbit/s, and 210 ms at 40.
func TestOnASlowLinkARetestTakesAFewMessages(t *testing.T) {
	p := pace{usual: 0.084, slowest: 0.21}
	for _, kernel := range []results.Kernel{results.Semidirectional, results.Bidirectional, results.Unidirectional} {
		test := kernels.Test{Kernel: kernel, Bytes: 1 << 20, Messages: 1000, Buffers: 1, Cap: 10 * time.Second}
		test = inShortSamples(test, p.usual)
		samples := func(first float64) float64 {
			limit := retestCap(test, results.Retest{Purpose: results.Reference, First: first}, p)
			return limit.Seconds() / warmUp / repetition(test, first) / float64(test.Batch())
		}
		suspect, control := samples(p.slowest), samples(p.usual)
		if test.Batch() > 2 || math.Round(suspect) != suspectSamples || math.Round(control) != controlSamples {
			t.Errorf("%s: a suspect gets %.1f samples of %d, and a control %.1f", kernel, suspect, test.Batch(), control)
		}
	}
}
