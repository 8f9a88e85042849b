package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"linktest/diagnose"
	"linktest/results"
)

// trial is one run with its answers.
type trial struct {
	setting      string
	want         []string
	got, byRule  []string
	result       *diagnose.Result
	remarkMissed bool
	retests      int
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// build draws a machine for a scenario. Each doubling of the hosts is half as likely, from 64 on.
func build(s scenario, seed uint64, minHosts, maxHosts int) (*machine, string) {
	rng := rand.New(rand.NewPCG(scramble(seed), uint64(len(s.name))))
	hosts := 16 << rng.IntN(3)
	for hosts >= 64 && rng.IntN(2) == 0 {
		hosts *= 2
	}
	hosts = min(max(hosts, minHosts), maxHosts, cmp.Or(s.maxHosts, maxHosts))
	shapes := []string{"two levels", "two levels"}
	if hosts >= 64 {
		shapes = append(shapes, "three levels")
	}
	if hosts <= 64 && !s.switches {
		shapes = append(shapes, "one switch")
	}
	m := &machine{rng: rng, seed: rng.Uint64(), noise: cmp.Or(s.noise, 0.03), passes: max(s.passes, 1), collide: s.collide,
		size:   []float64{8, 64 << 10, 1 << 20}[rng.IntN(3)],
		kernel: []results.Kernel{results.Semidirectional, results.Semidirectional, results.Unidirectional}[rng.IntN(3)]}
	if s.collide {
		m.size = 1 << 20
	}
	rate, hop := []float64{12.5e9, 25e9}[rng.IntN(2)], []float64{1e-7, 2e-7, 4e-7}[rng.IntN(3)]
	m.network = newNetwork(rng, shapes[rng.IntN(len(shapes))], hosts, max(s.rails, 1), rate, hop)
	m.onto = rng.Perm(len(m.adapters) * max(s.ranks, 1))
	for rank := range m.onto {
		m.onto[rank] %= len(m.adapters)
	}
	if s.rounds > 0 {
		m.rounds = rng.Perm(m.ranks() - 1)[:s.rounds]
	}
	m.record()
	knowledge := s.needs + rng.IntN(cablesAndRoutes+1-s.needs)
	switch knowledge {
	case slurmTree:
		m.run.Topology = m.slurmTopology()
	case cablesAndRoutes:
		m.options.Topology = must(diagnose.ReadTopology(strings.NewReader(m.netdiscover())))
		m.options.Routes = must(diagnose.ReadRoutes(strings.NewReader(m.dumpTables(m.tables))))
	}
	return m, fmt.Sprintf("%d hosts, %s, %d leaves, %d switches, %v B, %s, %.0f ns a hop, %s", hosts, m.shape, m.leaves, len(m.boxes),
		m.size, m.kernel, hop*1e9, []string{"no topology", "Slurm's tree", "cables and routes"}[knowledge])
}

func try(s scenario, seed uint64, minHosts, maxHosts int) (*trial, error) {
	m, setting := build(s, seed, minHosts, maxHosts)
	t := &trial{setting: setting, want: s.plant(m)}
	var err error
	if t.result, err = m.test(!s.once); err != nil {
		return nil, err
	}
	t.remarkMissed, t.retests = s.remark != "", len(m.run.Sweeps[0].Retests)
	for _, f := range t.result.Findings {
		t.remarkMissed = t.remarkMissed && f.Kind != s.remark
		names := slices.Concat(slices.Sorted(slices.Values(f.Hosts)), f.Adapters, f.Switches)
		if f.Kind == diagnose.KindCable {
			names = f.Ports
		}
		if f.Severity == diagnose.Fault {
			t.got = append(t.got, strings.Join(append([]string{string(f.Kind)}, names...), " "))
		}
	}
	t.byRule = m.applyRule()
	return t, nil
}

// matches says whether the answers are exactly the faults that were planted.
func (t *trial) matches(answers []string) bool {
	given := map[string]bool{}
	for _, answer := range answers {
		given[answer] = true
	}
	return len(given) == len(t.want) && !slices.ContainsFunc(t.want, func(right string) bool {
		return !slices.ContainsFunc(strings.Split(right, " or "), func(answer string) bool { return given[answer] })
	})
}

// accuses says whether a fault was reported that was not planted.
func (t *trial) accuses() bool {
	planted := strings.Split(strings.Join(t.want, " or "), " or ")
	return slices.ContainsFunc(t.got, func(answer string) bool { return !slices.Contains(planted, answer) })
}

func (t *trial) right() bool { return t.matches(t.got) && !t.remarkMissed }

// applyRule flags the cells below 93% of the best pair's bandwidth that stay so in a retest. It
// names the hosts most of whose cells are flagged, and then pairs; a few are enough to be wrong.
func (m *machine) applyRule() []string {
	cells := func(visit func(a, b int, c *results.Cell)) {
		var row []results.Cell
		for a := range m.onto {
			row = must(m.run.Row(row, 0, a))
			for i := range row {
				if b := int(row[i].To); m.hostOf(m.onto[a]) != m.hostOf(m.onto[b]) {
					visit(a, b, &row[i])
				}
			}
		}
	}
	best := math.Inf(1)
	cells(func(_, _ int, c *results.Cell) {
		if c.Status == results.OK {
			best = min(best, c.Mean)
		}
	})
	low := func(c results.Cell) bool { return c.Status != results.OK || best/c.Mean < 0.93 }
	var flagged [][2]int
	balance := make([]int, len(m.hosts))
	cells(func(a, b int, c *results.Cell) {
		p, q, vote := m.adapters[m.onto[a]].host, m.adapters[m.onto[b]].host, -1
		if low(*c) && low(m.measure(a, b, -1, 999, m.kernel)) {
			if vote = 1; len(flagged) < 1<<16 {
				flagged = append(flagged, [2]int{min(p, q), max(p, q)})
			}
		}
		balance[p], balance[q] = balance[p]+vote, balance[q]+vote
	})
	var answers []string
	for h, votes := range balance {
		if votes > 0 {
			answers = append(answers, "host "+m.hosts[h])
		}
	}
	for _, pair := range flagged {
		if balance[pair[0]] <= 0 && balance[pair[1]] <= 0 {
			answers = append(answers, "pair "+m.hosts[pair[0]]+" "+m.hosts[pair[1]])
		}
	}
	return answers
}
