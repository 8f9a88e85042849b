package kernels

import (
	"math"
	"testing"
	"time"

	"linktest/results"
)

func TestTimesFollowTheDefinitions(t *testing.T) {
	for kernel, want := range map[results.Kernel]float64{
		results.Semidirectional: 9000e-9 / 80, results.Bidirectional: 9000e-9 / 80} {
		var s samples
		s.add(Test{Kernel: kernel, Bytes: 8, Messages: 40}, 40, []int64{1000, 4200, 7400, 10000}) // 16, 16 and 8 messages
		if c := s.cell(); c.Samples != 3 || math.Abs(c.Mean/want-1) > 1e-12 || math.Abs(c.Min-100e-9) > 1e-18 || math.Abs(c.Max-162.5e-9) > 1e-18 || c.StdDev <= 0 {
			t.Errorf("%s: %+v, want a mean of %v", kernel, c, want)
		}
	}
	var s samples
	s.add(Test{Kernel: results.Unidirectional, Bytes: 1 << 20, Messages: 100}, 100, []int64{0, 1e9})
	if c := s.cell(); c.Samples != 1 || math.Abs(c.Mean-0.01) > 1e-15 || c.StdDev != 0 {
		t.Errorf("unidirectional: %+v", c)
	}
}

// play runs a pacer against a link that takes each for a message, on a clock of its own.
func play(test Test, each time.Duration) (p pacer, elapsed time.Duration, longest int) {
	for p.test = test; ; {
		p.start = time.Now().Add(-elapsed)
		messages, timed := p.next()
		if messages == 0 {
			return p, elapsed, longest
		}
		p.record(messages, timed, time.Duration(messages)*each)
		elapsed, longest = elapsed+time.Duration(messages)*each, max(longest, messages)
	}
}

func TestPacer(t *testing.T) {
	for _, kernel := range []results.Kernel{results.Semidirectional, results.Bidirectional, results.Unidirectional} {
		test := Test{Kernel: kernel, Bytes: 1000, Messages: 100_001, Warmup: 13, Buffers: 2, Cap: time.Hour}
		if p, _, _ := play(test, time.Millisecond); p.warm != 13 || p.timed != test.Messages {
			t.Errorf("%s on a fast link: %d + %d messages", kernel, p.warm, p.timed)
		}
		if p, elapsed, _ := play(test, time.Minute); p.timed == 0 || elapsed < test.Cap || elapsed > test.Cap*5/4 {
			t.Errorf("%s on a slow link: %d messages in %v", kernel, p.timed, elapsed)
		}
		if p, _, _ := play(test, 3*time.Hour); p.timed != 1 {
			t.Errorf("%s with messages longer than the cap: %d timed", kernel, p.timed)
		}
		test.Check = true
		if p, _, longest := play(test, time.Millisecond); p.timed != test.Messages || longest > test.slots() {
			t.Errorf("%s checked: a leg of %d for %d buffers", kernel, longest, test.slots())
		}
	}
}
