package main

import (
	"cmp"
	"math"
	"slices"
	"time"

	"linktest/diagnose"
	"linktest/results"
	"linktest/tests/synthetic"
)

// What the launcher does.
const (
	retestBudget  = 10
	retestSamples = 8  // at least
	tracedSteps   = 16 // of a sweep, whose flows are traced
	silentProbes  = 0.02
	segmentBytes  = 1448
)

// retestRounds is how often the check is asked for retests at most.
var retestRounds = 12

// sweep is one matrix.
type sweep struct {
	size float64
	onto []int          // by rank: its adapter
	rows [][]storedCell // by rank, in order of partner and pass
}

// storedCell is small enough to keep the 16 million of 4,096 hosts.
type storedCell struct {
	mean, stdDev, least, most, resent float32

	to, pass, step uint16

	status results.Status
	cause  results.Cause
}

// test runs the sweeps and the retests that the check plans, and returns the verdict.
func (m *machine) test() (*diagnose.Result, error) {
	if err := m.tell(); err != nil {
		return nil, err
	}
	m.run.Cells = m.row
	for i, s := range m.sweeps {
		if !m.cover {
			m.sweepRounds(s)
		} else if err := m.sweepCover(s); err != nil {
			return nil, err
		}
		if err := m.retest(i); err != nil {
			return nil, err
		}
		m.probeFailures(i)
	}
	return diagnose.Check(m.run, m.options)
}

// label is that of a pair's connection on some occasion.
func (m *machine) label(a, b int, occasion uint64) uint32 {
	if m.routing != hashed {
		return 0
	}
	return 1 + uint32(roll(m.seed, uint64(min(a, b)), uint64(max(a, b)), occasion)%math.MaxUint16)
}

// sweepRounds measures all pairs, or the rounds of a quick screen.
func (m *machine) sweepRounds(s *sweep) {
	m.run.Sweeps = append(m.run.Sweeps, m.describe(s))
	ranks := len(s.onto)
	rounds := ranks + ranks%2 - 1
	if m.rounds == 0 {
		m.runSteps(s, rounds, func(step int) [][2]int { return synthetic.Round(step, ranks) })
		return
	}
	chosen := m.rng.Perm(rounds)
	m.runSteps(s, m.rounds, func(step int) [][2]int { return synthetic.Round(chosen[step], ranks) })
}

// sweepCover traces some rounds, and measures the steps that the check then asks for.
func (m *machine) sweepCover(s *sweep) error {
	index, ranks := len(m.run.Sweeps), len(s.onto)
	m.run.Sweeps = append(m.run.Sweeps, m.describe(s))
	record := &m.run.Sweeps[index]
	record.Cover = true
	rounds := m.rng.Perm(ranks + ranks%2 - 1)
	for _, number := range rounds[:min(len(rounds), tracedSteps)] {
		m.ticks++
		for _, p := range synthetic.Round(number, ranks) {
			label := m.label(p[0], p[1], 0)
			m.trace(record, &flow{s, p[0], p[1], m.kernel, m.samples, label, results.Unknown, m.ticks})
		}
	}
	start := time.Now()
	plan, err := diagnose.PlanCover(m.run, index, func(int, int) bool { return true }, m.options)
	m.planning = time.Since(start)
	m.runSteps(s, len(plan), func(step int) [][2]int { return plan[step] })
	return err
}

// runSteps fills the last sweep of the run.
func (m *machine) runSteps(s *sweep, steps int, pairs func(step int) [][2]int) {
	record := &m.run.Sweeps[len(m.run.Sweeps)-1]
	s.rows = make([][]storedCell, len(s.onto))
	for from := range s.rows {
		s.rows[from] = make([]storedCell, 0, steps*m.passes)
	}
	var flows []flow
	for step := range m.passes * steps {
		pass := step / steps
		m.ticks++
		flows = flows[:0]
		for _, p := range pairs(step % steps) {
			label := m.label(p[0], p[1], uint64(pass))
			flows = append(flows, flow{s, p[0], p[1], m.kernel, m.samples, label, step, m.ticks},
				flow{s, p[1], p[0], m.kernel, m.samples, label, step, m.ticks})
		}
		summary := m.runStep(flows, pass)
		summary.Start, summary.Duration = float64(m.ticks), 1
		record.Steps = append(record.Steps, summary)
		for _, f := range flows {
			if step < tracedSteps && f.from < f.to && !m.cover {
				m.trace(record, &f)
			}
		}
	}
	for _, row := range s.rows {
		slices.SortFunc(row, func(a, b storedCell) int { return cmp.Or(int(a.to)-int(b.to), int(a.step)-int(b.step)) })
	}
}

func (m *machine) runStep(flows []flow, pass int) results.Step {
	if m.collide {
		m.loadWires(flows)
	}
	var summary results.Summary
	for i := range flows {
		f := &flows[i]
		c, _ := m.measure(f)
		summary.Add(c)
		f.sweep.rows[f.from] = append(f.sweep.rows[f.from], storedCell{
			float32(c.Mean), float32(c.StdDev), float32(c.Min), float32(c.Max), c.Resent,
			uint16(f.to), uint16(pass), uint16(f.step), c.Status, c.Cause})
	}
	step := results.Step{Pass: pass, Measured: int(summary.Measured), Failed: int(summary.Failed)}
	step.Min, step.Avg, step.Max = summary.Times()
	return step
}

func (m *machine) measure(f *flow) (results.Cell, exchange) {
	e := m.exchange(f, nil)
	c := m.sample(f, &e)
	m.witness(f, &e, &c)
	return c, e
}

// row is the run's Cells.
func (m *machine) row(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
	for _, stored := range m.sweeps[sweep].rows[from] {
		if stored.status == results.Untested {
			continue
		}
		to, pass := int(stored.to), int(stored.pass)
		c := results.Cell{To: int32(to), Pass: int32(pass), Step: int32(stored.step), Status: stored.status,
			Cause: stored.cause, Label: m.label(from, to, uint64(pass)), Resent: stored.resent,
			Mean: float64(stored.mean), StdDev: float64(stored.stdDev),
			Min: float64(stored.least), Max: float64(stored.most)}
		if c.Status == results.OK {
			c.Samples = int32(m.samples)
		}
		dst = append(dst, c)
	}
	return dst, nil
}

func (m *machine) retest(sweep int) error {
	for round := 0; round < retestRounds && !m.noRetests; round++ {
		turns, err := m.retestRound(sweep, retestBudget)
		if err != nil || turns == 0 {
			return err
		}
	}
	return nil
}

// retestRound runs what the check asks for next, and returns how many turns that took.
func (m *machine) retestRound(sweep, budget int) (turns int, err error) {
	plan, err := diagnose.PlanRetests(m.run, sweep, budget, m.options)
	for ; len(plan) > 0; turns++ {
		together := 1
		for together < len(plan) && plan[together].Together {
			together++
		}
		m.runTurn(sweep, plan[:together])
		plan = plan[together:]
	}
	if turns > 0 {
		m.ticks += burstTicks // planning takes time
	}
	return turns, err
}

// runTurn runs retests at the same time. They share what their true paths share, whatever the check believes.
func (m *machine) runTurn(sweep int, turn []results.Retest) {
	m.ticks++
	var flows []flow
	for _, t := range turn {
		f := m.retestFlow(sweep, t)
		back := f
		back.from, back.to = f.to, f.from
		flows = append(flows, f, back)
	}
	m.together = len(turn) > 1 && m.collide
	if m.together {
		m.loadWires(flows)
	}
	for i, t := range turn {
		m.runRetest(sweep, t, flows[2*i])
	}
	m.together = false
}

func (m *machine) retestFlow(sweep int, t results.Retest) flow {
	f := flow{m.sweeps[sweep], t.From, int(t.Cell.To), m.kernel, max(m.samples, retestSamples),
		t.Cell.Label, results.Unknown, m.ticks}
	if t.Purpose == results.OneWay {
		f.kernel = results.Unidirectional
	}
	if f.label == 0 || m.routing != hashed {
		f.label = m.label(f.from, f.to, m.ticks<<8)
	}
	return f
}

func (m *machine) runRetest(sweep int, t results.Retest, f flow) {
	var e exchange
	t.Cell, e = m.measure(&f)
	if m.routing == hashed && t.Cell.Status == results.OK {
		d := roll(m.seed, m.ticks, uint64(f.from))
		segments := math.Ceil(f.sweep.size/segmentBytes) * float64(f.samples)
		t.Out, t.Back = countPackets(&d, segments, e.lossOut), countPackets(&d, segments, e.lossBack)
		if f.kernel == results.Unidirectional {
			t.Back = results.Packets{Sent: 1}
		}
		t.Cell.Resent = float32(t.Out.Resent+t.Back.Resent) / float32(t.Out.Sent+t.Back.Sent)
	}
	record := &m.run.Sweeps[sweep]
	record.Retests = append(record.Retests, t)
	known := slices.ContainsFunc(record.Paths, func(p results.Path) bool {
		return p.Label == f.label && min(p.From, p.To) == min(f.from, f.to) && max(p.From, p.To) == max(f.from, f.to)
	})
	if !known {
		m.trace(record, &f)
	}
}

func countPackets(d *dice, segments, loss float64) results.Packets {
	expected := segments * loss
	resent := max(0, math.Round(expected+math.Sqrt(expected)*d.bell()))
	return results.Packets{Sent: int64(segments + resent), Resent: int64(resent)}
}

// trace records both paths of a flow, where routers answer.
func (m *machine) trace(record *results.Sweep, f *flow) {
	a, b := f.sweep.onto[f.from], f.sweep.onto[f.to]
	if !m.traced() || m.adapters[a].host == m.adapters[b].host {
		return
	}
	p := results.Path{From: f.from, To: f.to, Label: f.label}
	p.Out, p.OutArrived = m.probe(f, a, b)
	p.Back, p.BackArrived = m.probe(f, b, a)
	record.Paths = append(record.Paths, p)
}

// probe returns the routers between two adapters. A leaf does not route between its own hosts.
func (m *machine) probe(f *flow, from, to int) (hops []string, arrived bool) {
	d := roll(m.seed, f.tick, uint64(from), uint64(to))
	routed := m.adapters[from].leaf != m.adapters[to].leaf
	for _, w := range m.route(nil, from, to, f.label, 0) {
		for _, bad := range w.faults {
			dead := bad.failure != results.NoCause && bad.passes == 0
			if dead && (bad.strikes == nil || bad.strikes(from, to, f.step)) {
				return hops, false
			}
		}
		switch {
		case w.to == none || !routed:
		case d.chance(silentProbes):
			hops = append(hops, "")
		default:
			hops = append(hops, m.address(w))
		}
	}
	return hops, true
}
