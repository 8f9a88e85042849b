package survey

import (
	"iter"
	"math"
)

// A tally has 2^16 bins between a time and its double, so it knows each time to 0.0015%.
const (
	binBits     = 16
	droppedBits = 23 - binBits // of a float32's fraction
)

// Tally counts positive times finely enough that a histogram of any range can be made afterwards.
type Tally struct {
	octaves [256]*[1 << binBits]uint32
	Count   int64
}

func (t *Tally) add(seconds float64) {
	bin := math.Float32bits(float32(seconds)) >> droppedBits
	octave := &t.octaves[uint8(bin>>binBits)]
	if *octave == nil {
		*octave = new([1 << binBits]uint32)
	}
	(*octave)[uint16(bin)]++
	t.Count++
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
