package main

import (
	"math"

	"linktest/results"
)

const (
	sampleScatter = 0.02   // standard deviation of the undisturbed samples of a cell
	stallRate     = 0.005  // share of cells in which one sample takes far longer
	upsetRate     = 0.0002 // share of pairs in a step, and of retests, that something slows throughout
	noisyShare    = 0.04   // of the hosts whose core is disturbed at any time, where cores are noisy
	timeSlice     = 3e-3   // the longest wait for a core
	jumboFrame    = 9000   // bytes
	collisionLoss = 0.01   // the largest share of packets that TCP loses to flows that it meets
)

// series is the samples of a cell: each takes the base time, and some take longer.
type series struct {
	count    int
	base     float64
	extra    float64 // summed over the samples
	variance float64 // that the extra times cause
	always   float64 // the extra time that every sample has
	longest  float64 // the most extra time of a sample
}

// delay adds seconds to a share of the samples.
func (s *series) delay(d *dice, share, seconds float64) {
	n := float64(s.count)
	hit := min(n, math.Floor(share*n+d.between(0, 1)))
	if hit == 0 {
		return
	}
	s.extra += hit * seconds
	s.longest += seconds
	if hit == n {
		s.always += seconds
		return
	}
	s.variance += hit * (n - hit) / (n * (n - 1)) * seconds * seconds
}

// lose spreads the time that lost packets cost over the samples: each loses a Poisson number, with this mean.
func (s *series) lose(packets, seconds float64) {
	const extreme = 1.4 // deviations between the mean of a few samples and their least or greatest
	if packets == 0 {
		return
	}
	each, deviation := seconds/packets, math.Sqrt(packets)
	s.variance += packets * each * each
	s.always -= min(packets, extreme*deviation) * each
	s.longest += extreme * deviation * each
}

func (s *series) fill(c *results.Cell) {
	c.Status, c.Samples = results.OK, int32(s.count)
	c.Mean = s.base + s.extra/float64(s.count)
	if s.count == 1 {
		c.Min, c.Max = c.Mean, c.Mean
		return
	}
	scatter := sampleScatter * s.base
	c.StdDev = math.Sqrt(scatter*scatter + s.variance)
	c.Min = s.base + s.always - 1.5*scatter
	c.Max = s.base + s.longest + 2*scatter
}

// sample turns an exchange into a cell, by adding noise. It adds the loss from collisions to the exchange.
func (m *machine) sample(f *flow, e *exchange) results.Cell {
	c := results.Cell{To: int32(f.to), Step: int32(f.step), Label: f.label, Status: results.Failed, Cause: e.cause}
	if e.cause != results.NoCause {
		return c
	}
	pair := roll(m.seed, f.tick, uint64(min(f.from, f.to))<<32|uint64(max(f.from, f.to)))
	own := roll(uint64(pair), uint64(f.from))
	noise := m.noise * own.bell()
	if own.chance(0.05) {
		noise *= 1.5 // the tails are heavier than a normal distribution's
	}
	s := series{count: f.samples, base: e.alone * (1 + noise)}
	if s.count == 1 {
		s.base *= 1 + sampleScatter*own.bell()
	}
	s.lose(e.loss*f.sweep.size/jumboFrame, e.alone*lossCost*e.loss/(1+lossCost*e.loss))
	if pair.chance(upsetRate) {
		s.delay(&own, 1, e.alone*pair.between(0.3, 2.3))
	}
	if own.chance(stallRate) {
		s.delay(&own, 1/float64(s.count), e.alone*own.between(5, 100))
	}
	if e.crowded > e.alone {
		// Flows drift against each other, so not every message meets the others.
		s.delay(&own, pair.between(0.5, 1.5), (e.crowded-e.alone)*(1+noise))
		if m.routing == hashed {
			loss := collisionLoss * (1 - e.alone/e.crowded)
			e.lossOut += own.between(0, loss)
			e.lossBack += own.between(0, loss)
		}
	}
	m.waitForCore(f, f.from, &s, &own)
	m.waitForCore(f, f.to, &s, &own)
	s.fill(&c)
	if m.routing == hashed {
		c.Resent = float32(e.lossOut+e.lossBack) / 2
		if f.kernel == results.Unidirectional {
			c.Resent = float32(e.lossOut)
		}
	}
	m.stretch(f, &c)
	return c
}

// waitForCore adds the time for which one of a flow's ranks does not run.
func (m *machine) waitForCore(f *flow, rank int, s *series, own *dice) {
	host := m.adapters[f.sweep.onto[rank]].host
	if host == m.sharedHost {
		s.delay(own, own.between(0.3, 1.2), own.between(0.02, 1)*timeSlice)
	}
	if host == m.busyHost {
		s.delay(own, own.between(0.5, 1.5), own.between(0.5, 4)*s.base)
	}
	if !m.noisyCores {
		return
	}
	d := roll(m.seed, uint64(host)<<32, f.tick/burstTicks)
	if d.chance(noisyShare) {
		s.delay(own, d.between(0.1, 1.2), d.between(0.2, 4)*s.base)
	}
}

// stretch multiplies all times through the host on which the stated sensitivity is tried.
func (m *machine) stretch(f *flow, c *results.Cell) {
	a, b := m.adapters[f.sweep.onto[f.from]].host, m.adapters[f.sweep.onto[f.to]].host
	if a != b && (a == m.stretchedHost || b == m.stretchedHost) {
		c.Mean *= m.stretchFactor
		c.StdDev *= m.stretchFactor
		c.Min *= m.stretchFactor
		c.Max *= m.stretchFactor
	}
}
