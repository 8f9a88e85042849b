package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"linktest/diagnose"
	"linktest/results"
)

const (
	samples = 20
	// stallRate is the share of cells in which one sample takes far longer.
	stallRate = 0.005
	// upsetRate is the share of pairs in a step, and of retests, that something slows throughout.
	upsetRate = 0.0002
)

// path is what limits a message one way.
type path struct{ rate, delay float32 }

// machine runs a test on a network. Times follow from rates and delays alone.
type machine struct {
	*network
	rng    *rand.Rand
	seed   uint64
	size   float64
	noise  float64
	kernel results.Kernel
	onto   []int // by rank: its adapter
	rounds []int // the steps of a sampled run
	passes int

	// trouble returns further seconds for a message between two adapters, or why it fails.
	trouble []func(from, to, step int) (float64, results.Cause)

	collide bool
	paths   [][]path    // by leaf and adapter
	shares  [][]float32 // by rank and rank: the rate that others in the step leave, if flows collide
	run     *results.Run
	options diagnose.Options
}

func (m *machine) ranks() int { return len(m.onto) }

// stepOf is the round of a round-robin tournament in which two ranks meet.
func (m *machine) stepOf(a, b int) int {
	last := m.ranks() - 1
	if max(a, b) == last {
		return 2 * min(a, b) % last
	}
	return (a + b) % last
}

func (m *machine) partner(a, step int) int {
	last := m.ranks() - 1
	if a == last {
		return step * (last + 1) / 2 % last
	}
	if b := (step - a + last) % last; b != a {
		return b
	}
	return last
}

// settle works out the paths, once the faults are in.
func (m *machine) settle() {
	m.paths = make([][]path, m.leaves)
	for leaf := range m.paths {
		m.paths[leaf] = make([]path, len(m.adapters))
		for to := range m.adapters {
			p := &m.paths[leaf][to]
			p.rate = math.MaxFloat32
			m.walk(leaf, to, func(w *wire) { p.rate, p.delay = min(p.rate, float32(w.rate)), p.delay+float32(w.delay) })
		}
	}
	if !m.collide {
		return
	}
	m.shares = make([][]float32, m.ranks())
	for a := range m.shares {
		m.shares[a] = slices.Repeat([]float32{math.MaxFloat32}, m.ranks())
	}
	for step := range m.ranks() - 1 {
		each := func(visit func(a, b int, w *wire)) {
			for a, from := range m.onto {
				b := m.partner(a, step)
				if m.onto[b] != from {
					visit(a, b, m.adapters[from].up)
					m.walk(m.adapters[from].leaf, m.onto[b], func(w *wire) { visit(a, b, w) })
				}
			}
		}
		each(func(_, _ int, w *wire) { w.load = 0 })
		each(func(_, _ int, w *wire) { w.load++ })
		each(func(a, b int, w *wire) { m.shares[a][b] = min(m.shares[a][b], float32(w.rate/float64(w.load))) })
	}
}

func (m *machine) oneWay(a, b, step int) (float64, results.Cause) {
	from, to := &m.adapters[m.onto[a]], m.onto[b]
	if from.host == m.adapters[to].host {
		return 2e-7 + m.size/8e9, results.NoCause
	}
	p := m.paths[from.leaf][to]
	rate := min(float64(p.rate), from.up.rate)
	if m.shares != nil && step >= 0 {
		rate = min(rate, float64(m.shares[a][b]))
	}
	seconds := from.up.delay + float64(p.delay) + m.size/rate
	for _, trouble := range m.trouble {
		more, cause := trouble(m.onto[a], to, step)
		if cause != results.NoCause {
			return 0, cause
		}
		seconds += more
	}
	return seconds, results.NoCause
}

// measure returns a cell. A retest has step -1 and an occasion of its own.
func (m *machine) measure(a, b, step int, occasion uint64, kernel results.Kernel) results.Cell {
	c := results.Cell{To: int32(b), Step: int32(step), Status: results.Failed}
	seconds, cause := m.oneWay(a, b, step)
	if kernel != results.Unidirectional && cause == results.NoCause {
		var back float64
		back, cause = m.oneWay(b, a, step)
		seconds = (seconds + back) / 2
	}
	if c.Cause = cause; cause != results.NoCause {
		return c
	}
	var dice rand.PCG
	dice.Seed(scramble(m.seed+occasion), scramble(uint64(min(a, b))<<32|uint64(max(a, b))))
	uniform := func() float64 { return float64(dice.Uint64()>>11) / (1 << 53) }
	if uniform() < upsetRate {
		seconds *= 1.3 + 2*uniform()
	}
	dice.Seed(dice.Uint64(), scramble(uint64(a)))
	// The sum of four uniform numbers is close to normal, and much cheaper.
	seconds *= 1 + m.noise*math.Sqrt(3)*(uniform()+uniform()+uniform()+uniform()-2)*(1+0.5*math.Pow(uniform(), 16))
	c.Status, c.Samples, c.Mean, c.StdDev, c.Min, c.Max = results.OK, samples, seconds, 0.02*seconds, 0.97*seconds, 1.05*seconds
	if uniform() < stallRate {
		stall := seconds * (5 + 100*uniform())
		c.Mean, c.StdDev, c.Max = seconds+stall/samples, stall/math.Sqrt(samples), seconds+stall
	}
	return c
}

func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// record sets up the run, whose cells are worked out as they are read.
func (m *machine) record() {
	sweep := results.Sweep{Mode: "ibverbs", Kernel: m.kernel, MessageBytes: int64(m.size), Messages: samples}
	m.run = &results.Run{Tool: "linktest", Complete: true, Settings: results.Settings{Rounds: len(m.rounds)}}
	for _, a := range m.onto {
		host := m.hosts[m.adapters[a].host]
		m.run.Ranks = append(m.run.Ranks, results.Rank{Host: host, Node: host})
		sweep.Devices = append(sweep.Devices, results.Device{Name: m.adapters[a].device + ":1"})
	}
	for i := range m.passes * (m.ranks() - 1) {
		sweep.Steps = append(sweep.Steps, results.Step{Pass: i / (m.ranks() - 1), Start: float64(i), Duration: 1})
	}
	m.run.Sweeps = []results.Sweep{sweep}
	m.run.Cells = func(dst []results.Cell, _, a int) ([]results.Cell, error) {
		add := func(b int) {
			for pass := range m.passes {
				c := m.measure(a, b, pass*(m.ranks()-1)+m.stepOf(a, b), uint64(pass), m.kernel)
				c.Pass = int32(pass)
				dst = append(dst, c)
			}
		}
		var partners []int
		for _, step := range m.rounds {
			partners = append(partners, m.partner(a, step))
		}
		slices.Sort(partners)
		for _, b := range partners {
			add(b)
		}
		for b := 0; b < m.ranks() && m.rounds == nil; b++ {
			if b != a {
				add(b)
			}
		}
		return dst, nil
	}
}

// test runs the retests as the launcher does, and returns the verdict.
func (m *machine) test(retest bool) (*diagnose.Result, error) {
	m.settle()
	sweep := &m.run.Sweeps[0]
	for round := 0; retest && round < 4; round++ {
		plan, err := diagnose.PlanRetests(m.run, 0, 10, m.options)
		if err != nil {
			return nil, err
		}
		if len(plan) == 0 {
			break
		}
		for _, t := range plan {
			kernel := m.kernel
			if t.Purpose == results.OneWay {
				kernel = results.Unidirectional
			}
			t.Cell = m.measure(t.From, int(t.Cell.To), -1, uint64(1000+len(sweep.Retests)), kernel)
			sweep.Retests = append(sweep.Retests, t)
		}
	}
	return diagnose.Check(m.run, m.options)
}
