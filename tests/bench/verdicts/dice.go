package main

import (
	"math"
	"math/rand/v2"
)

// dice are random numbers that follow from a key alone (SplitMix64). A cell meets the same
// noise whatever else was measured, so one run can be repeated with and without a fault.
type dice uint64

func roll(key ...uint64) dice {
	var d dice
	for _, part := range key {
		d ^= dice(part)
		d = dice(d.next())
	}
	return d
}

func (d *dice) next() uint64 {
	*d += 0x9e3779b97f4a7c15
	x := uint64(*d)
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (d *dice) between(low, high float64) float64 {
	return low + (high-low)*float64(d.next()>>11)/(1<<53)
}

func (d *dice) chance(p float64) bool { return d.between(0, 1) < p }

// bell has mean 0 and deviation 1. The sum of four uniform numbers is close to normal, and much cheaper.
func (d *dice) bell() float64 {
	x := d.next()
	sum := x&0xffff + x>>16&0xffff + x>>32&0xffff + x>>48
	return (float64(sum)/0x10000 - 2) * math.Sqrt(3)
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }
