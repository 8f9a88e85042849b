package survey

import (
	"iter"
	"math"
)

const (
	binBits     = 16           // 2^16 bins lie between a time and its double
	droppedBits = 23 - binBits // of a float32's fraction

	// Resolution is the width of a tally's widest bin, as a share of its time.
	Resolution = 1.0 / (1 << binBits)
)

// Tally counts positive times finely enough that a histogram of any range can be made afterwards.
type Tally struct {
	octaves [256]*[1 << binBits]uint32
	Count   int64
}

// add counts a row's times in a loop of their own, in which the processor can wait for several bins at once.
func (t *Tally) add(times []float32) {
	for _, seconds := range times {
		bin := math.Float32bits(seconds) >> droppedBits
		octave := &t.octaves[uint8(bin>>binBits)]
		if *octave == nil {
			*octave = new([1 << binBits]uint32)
		}
		(*octave)[uint16(bin)]++
	}
	t.Count += int64(len(times))
}

// All yields the times, shortest first, each with how often it occurred.
func (t *Tally) All() iter.Seq2[float64, int64] {
	return func(yield func(float64, int64) bool) {
		for exponent, octave := range t.octaves {
			if octave == nil {
				continue
			}
			for i, count := range octave {
				middle := uint32(exponent<<binBits|i)<<droppedBits | 1<<(droppedBits-1)
				if count > 0 && !yield(float64(math.Float32frombits(middle)), int64(count)) {
					return
				}
			}
		}
	}
}
