package coordinator

import (
	"math"
	"time"

	"linktest/internal/base/units"
	"linktest/kernels"
	"linktest/results"
)

// A retest is as long as its question needs. How many retests a suspect gets is the diagnosis's sequential test.
const (
	// retestSamples outvote a few that noise spoils. A retest has them however few messages the sweep has,
	// if they fit in briefRetest.
	retestSamples = 8
	briefRetest   = 250 * time.Millisecond

	// However slow its link, a retest has so many samples. Four of a suspect's confirm a fault.
	suspectSamples = 4
	controlSamples = 2
	// controlFactor is how much slower than usual a cell may have been for its retest to be a control.
	controlFactor = 1.1

	// longSample is when the acknowledgement that ends a stream's sample no longer counts: 0.1 ms is half a percent.
	longSample = 20 * time.Millisecond

	// firstRoundShare of the time for a message on each stream is timed. Streams must run out after
	// their sample, and would be allowed a further message each once the first had arrived.
	firstRoundShare = 0.75

	warmUp  = 4.0 / 3 // a cell spends up to a quarter of its cap on that
	overrun = 10      // times the sweep's cap is the most that a retest takes
)

// repetition returns the seconds that a test takes for each of its Messages, given the time of one.
func repetition(t kernels.Test, seconds float64) float64 {
	if t.Kernel.Streams() {
		return float64(t.Links()) * seconds
	}
	return 2 * seconds
}

// inShortSamples gives a test enough messages for retestSamples. A sample stays as long as in the sweep, so that
// the times compare, unless fewer messages of the usual time make a longSample.
func inShortSamples(t kernels.Test, usual float64) kernels.Test {
	batch := t.Batch()
	if usual > 0 {
		enough := math.Ceil(longSample.Seconds() / repetition(t, usual))
		if t.Kernel == results.Bidirectional {
			enough += math.Mod(enough, 2) // as in Batch
		}
		batch = int(min(float64(batch), enough))
	}
	t.FixedBatch = batch
	t.Messages = max(t.Messages, retestSamples*batch)
	return t
}

// retestCap returns how long a retest may take in a sweep of this pace.
func retestCap(t kernels.Test, r results.Retest, p pace) time.Duration {
	seconds := p.slowest
	if r.First > 0 {
		seconds = r.First
	}
	if t.Streams > 1 {
		return max(briefRetest, min(units.Duration(firstRoundShare*repetition(t, seconds)), overrun*t.Cap))
	}
	samples := suspectSamples
	switch {
	case r.Purpose != results.Reference:
		samples = 1
	case seconds <= controlFactor*p.usual:
		samples = controlSamples
	}
	needed := units.Duration(warmUp * float64(samples*t.Batch()) * repetition(t, seconds))
	if t.Tails { // a percentile needs all the round trips
		needed = max(needed, t.Cap)
	}
	return max(briefRetest, min(needed, overrun*t.Cap))
}
