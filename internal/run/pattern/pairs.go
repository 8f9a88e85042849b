package pattern

import "linktest/kernels"

// Pairs has each seat meet every other once, one partner a step. Both send.
// With a Split, only the seats below it meet the others: a bisection.
type Pairs kernels.Schedule

// Steps is that of a Pattern.
func (p Pairs) Steps() int { return kernels.Schedule(p).Steps() }

// Partner returns whom a seat meets in a step, or -1 if it rests.
func (p Pairs) Partner(step, seat int) int { return kernels.Schedule(p).Partner(step, seat) }

// Receivers is that of a Pattern.
func (p Pairs) Receivers(step, seat int) []int { return only(p.Partner(step, seat)) }
