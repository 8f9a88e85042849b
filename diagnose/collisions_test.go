package diagnose_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"linktest/results"
)

// collide makes most pairs across leaves of so many ranks share a link with up to three others, in the sweep only.
func (l *lab) collide(size int) *lab {
	for flows := 2; flows <= 4; flows++ {
		l.slow(float64(flows), func(p probe) bool {
			dice := rand.New(rand.NewPCG(uint64(p.from+p.to), uint64(p.from*p.to)*0x9e3779b97f4a7c15))
			return !p.alone() && across(size)(p) && 1+(dice.IntN(16)+4)/5 == flows
		})
	}
	return l
}

func TestCollisionsAloneAreNoFault(t *testing.T) {
	l, _ := onInfiniBand(t)
	l.collide(8).check().is(inconclusive, "warning pair")
	l.opt.Declared = &results.Declared{Oversubscription: 4}
	l.check().is(healthy)
	l.opt.Declared = nil
	l.test().is(healthy, "warning congestion").says("Collisions may hide")
	// So even that they pass for the norm, until the retests are faster.
	even := newLab(t, 32, 1).leaves(8).slow(2, func(p probe) bool { return !p.alone() && across(8)(p) })
	even.test().is(healthy, "warning congestion").says("Collisions may hide")
}

// Ranks that share a port all collide, so a slow host alone is as fast as the others are in the sweep.
func TestCollisionsSetNoNorm(t *testing.T) {
	crowded := func() *lab {
		return newLab(t, 8, 1).slow(3, rank(2)).slow(3, func(p probe) bool { return !p.alone() })
	}
	crowded().test().faults("host:n03 rate").confirmed(true)
	l := crowded()
	l.retest(4)
	// A run that is cut short after one control has not shown that the others are any faster.
	all := l.Sweeps[0].Retests
	l.Sweeps[0].Retests = all[:4]
	l.check().is(inconclusive, "warning congestion").hosts("iiiiiiii")
	l.Sweeps[0].Retests = slices.DeleteFunc(all, func(r results.Retest) bool { return r.Purpose != results.Slowest })
	l.check().is(inconclusive, "warning congestion").hosts("hhihhhhh")
}

func TestFaultsSmallerThanTheCollisions(t *testing.T) {
	l, _ := onInfiniBand(t)
	l.collide(8).slowCable(1.5).test().faults("cable:leaf3:21,spine3:3 rate").
		confirmed(true)

	tree := func() *lab { return newLab(t, 32, 1).leaves(8).collide(8) }
	tree().slow(1.3, rank(11)).test().faults("host:n12 rate").confirmed(true)
	tree().slow(1.3, leaving(8, 1)).test().faults("uplink:leaf2 rate")
	tree().slow(1.3, func(p probe) bool { return p.from/8 == 1 || p.to/8 == 1 }).test().faults("switch:leaf2 rate")
}
