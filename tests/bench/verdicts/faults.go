package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"linktest/diagnose"
	"linktest/results"
)

// What the check is told about the fabric.
const (
	nothing = iota
	slurmTree
	cablesAndRoutes
)

// scenario is a kind of fault.
type scenario struct {
	name     string
	needs    int  // the least knowledge with which the culprit has a name
	switches bool // more than one
	rails    int
	maxHosts int
	rounds   int
	passes   int
	collide  bool
	masked   bool // nothing points to the culprit if collisions are larger than the fault, so it is scored apart
	ranks    int  // on each adapter
	noise    float64
	once     bool // no retests, as in other tools' files

	// plant returns the faults that are right. Answers that are right alike are joined by " or ".
	plant func(m *machine) []string
	// remark is a finding that must be there although it is no fault.
	remark diagnose.Kind
}

func scenarios() []scenario {
	none := func(*machine) []string { return nil }
	one := func(plant func(*machine) string) func(*machine) []string {
		return func(m *machine) []string { return []string{plant(m)} }
	}
	return []scenario{
		{name: "healthy", plant: none},
		{name: "healthy, quick screen", rounds: 4, plant: none},
		{name: "healthy, soak", passes: 12, maxHosts: 64, plant: none},
		{name: "congestion", switches: true, collide: true, maxHosts: 256, plant: none},
		{name: "congestion, quick screen", rounds: 4, switches: true, collide: true, maxHosts: 256, plant: none},
		{name: "congestion, 4 ranks a host", ranks: 4, collide: true, maxHosts: 64, plant: none},
		{name: "congestion, no retests", once: true, switches: true, collide: true, maxHosts: 256, plant: none},
		{name: "congestion, 8% noise", noise: 0.08, switches: true, collide: true, maxHosts: 256, plant: none},
		{name: "healthy, 8% noise", noise: 0.08, plant: none},
		{name: "healthy, with a baseline", plant: (*machine).baseline},
		{name: "congestion, with a baseline", switches: true, collide: true, maxHosts: 256, plant: (*machine).baseline},
		{name: "busy host", plant: (*machine).busyHost, remark: diagnose.KindBusy},
		{name: "host", plant: one((*machine).slowHost)},
		{name: "host, one way", plant: one((*machine).oneWayHost)},
		{name: "host, quick screen", rounds: 4, plant: one((*machine).slowHost)},
		{name: "host, flapping", passes: 12, maxHosts: 64, plant: one((*machine).flappingHost)},
		{name: "host, under congestion", switches: true, collide: true, maxHosts: 256, plant: one((*machine).slowHost)},
		{name: "host, under congestion, 4 ranks a host", ranks: 4, collide: true, maxHosts: 64, plant: one((*machine).slowHost)},
		{name: "45% of the hosts", plant: (*machine).manyHosts},
		{name: "adapter", rails: 2, maxHosts: 2048, plant: one((*machine).slowAdapter)},
		{name: "pair", plant: one((*machine).slowPair)},
		{name: "uplink", needs: slurmTree, switches: true, plant: one((*machine).slowUplink)},
		{name: "leaf switch", needs: slurmTree, switches: true, plant: one((*machine).slowLeaf)},
		{name: "upper switch", needs: cablesAndRoutes, switches: true, plant: one((*machine).slowSpine)},
		{name: "cable", needs: cablesAndRoutes, switches: true, plant: one((*machine).slowCable)},
		{name: "cable, under congestion", needs: cablesAndRoutes, switches: true, collide: true, maxHosts: 256, plant: one((*machine).slowCable)},
		{name: "uplink, under congestion", needs: slurmTree, switches: true, collide: true, maxHosts: 256, plant: one((*machine).slowUplink)},
		{name: "leaf switch, under congestion", needs: slurmTree, switches: true, collide: true, maxHosts: 256, plant: one((*machine).slowLeaf)},
		{name: "upper switch, under congestion", needs: cablesAndRoutes, switches: true, collide: true, maxHosts: 256, plant: one((*machine).slowSpine)},
		{name: "pair, under congestion", masked: true, switches: true, collide: true, maxHosts: 256, plant: one((*machine).slowPair)},
		{name: "wrong tables, under congestion", needs: cablesAndRoutes, switches: true, collide: true, maxHosts: 256, plant: one((*machine).cableWithWrongTables)},
		{name: "quick screen, under congestion", rounds: 4, switches: true, collide: true, maxHosts: 256, plant: one((*machine).slowHost)},
		{name: "cable, wrong tables", needs: cablesAndRoutes, switches: true, plant: one((*machine).cableWithWrongTables)},
		{name: "host, pair and cable", needs: cablesAndRoutes, switches: true, plant: (*machine).several},
		{name: "unreachable pair", plant: one((*machine).cutPair)},
		{name: "unreachable host", plant: one((*machine).cutHost)},
		{name: "lost rank", plant: one((*machine).lostRank)},
		{name: "corruption", plant: one((*machine).corruptHost)},
		{name: "slow everywhere", plant: one((*machine).slowFabric)},
		{name: "regression", plant: one((*machine).regression)},
	}
}

// factor is 1.3 half the time, and else up to 10.
func (m *machine) factor() float64 {
	return 1.3 * math.Pow(10/1.3, max(0, 2*m.rng.Float64()-1))
}

// longest is the time of a message on the longest healthy path.
func (m *machine) longest() float64 {
	seconds := m.adapters[0].up.delay + m.size/m.adapters[0].up.rate
	m.walk(0, len(m.adapters)-1, func(w *wire) { seconds += w.delay })
	return seconds
}

// degrade makes the longest path through the wires slower by a factor: by their
// rate for large messages, by a delay for small ones.
func (m *machine) degrade(longest, factor float64, wires ...*wire) {
	for _, w := range wires {
		if m.size >= 1<<16 {
			w.rate = m.size / (m.size/w.rate + (factor-1)*longest)
		} else {
			w.delay += (factor - 1) * longest
		}
	}
}

func (m *machine) hostOf(a int) string { return m.hosts[m.adapters[a].host] }

func (m *machine) slowDown(a int, longest float64) string {
	m.degrade(longest, m.factor(), m.adapters[a].up, m.adapters[a].down)
	return "host " + m.hostOf(a)
}

func (m *machine) slowHost() string { return m.slowDown(m.rng.IntN(len(m.adapters)), m.longest()) }

func (m *machine) oneWayHost() string {
	a, factor := m.rng.IntN(len(m.adapters)), m.factor()
	if m.kernel != results.Unidirectional {
		factor = 2*factor - 1
	}
	m.degrade(m.longest(), factor, []*wire{m.adapters[a].up, m.adapters[a].down}[m.rng.IntN(2)])
	return "host " + m.hostOf(a)
}

func (m *machine) busyHost() []string {
	busy := strings.TrimPrefix(m.slowHost(), "host ")
	for rank, r := range m.run.Ranks {
		sample := results.HostSample{Rank: rank, At: 60, Load: 0.03 * m.rng.Float64()}
		if r.Host == busy {
			sample.Load = 0.4 + 0.6*m.rng.Float64()
		}
		m.run.Samples = append(m.run.Samples, sample)
	}
	return nil
}

func (m *machine) flappingHost() string {
	a, more := m.rng.IntN(len(m.adapters)), (m.factor()-1)*m.longest()
	period, phase := m.ranks()*(2+m.rng.IntN(3)), m.rng.IntN(m.ranks())
	m.trouble = append(m.trouble, func(from, to, step int) (float64, results.Cause) {
		if (from == a || to == a) && step >= 0 && (step+phase)%period < period/10 {
			return more, results.NoCause
		}
		return 0, results.NoCause
	})
	return "host " + m.hostOf(a)
}

// manyHosts leaves each leaf two good hosts, or else they could not be told from their switch.
func (m *machine) manyHosts() []string {
	var answers []string
	longest, bad := m.longest(), make([]int, m.leaves)
	for _, a := range m.rng.Perm(len(m.adapters)) {
		if leaf := m.adapters[a].leaf; len(answers) < len(m.adapters)*45/100 && bad[leaf] < len(m.boxes[leaf].ports)-2 {
			answers, bad[leaf] = append(answers, m.slowDown(a, longest)), bad[leaf]+1
		}
	}
	return answers
}

func (m *machine) slowAdapter() string {
	a := m.rng.IntN(len(m.adapters))
	return m.slowDown(a, m.longest()) + " " + m.adapters[a].device + ":1"
}

// between applies trouble to a pair of adapters, and returns their hosts.
func (m *machine) between(a, b int, more float64, cause results.Cause) string {
	m.trouble = append(m.trouble, func(from, to, _ int) (float64, results.Cause) {
		if from == a && to == b || from == b && to == a {
			return more, cause
		}
		return 0, results.NoCause
	})
	return m.hostOf(min(a, b)) + " " + m.hostOf(max(a, b))
}

func (m *machine) slowPair() string {
	p := m.rng.Perm(len(m.adapters))
	return "pair " + m.between(p[0], p[1], (m.factor()-1)*m.longest(), results.NoCause)
}

func (m *machine) cutPair() string {
	p := m.rng.Perm(len(m.adapters))
	return "unreachable " + m.between(p[0], p[1], 0, results.Timeout)
}

// fail makes a share of a host's pairs fail.
func (m *machine) fail(share float64, cause results.Cause) (adapter int) {
	a := m.rng.IntN(len(m.adapters))
	victims := m.rng.Perm(len(m.adapters))
	m.trouble = append(m.trouble, func(from, to, _ int) (float64, results.Cause) {
		if (from == a || to == a) && float64(victims[from+to-a]) < share*float64(len(victims)) {
			return 0, cause
		}
		return 0, results.NoCause
	})
	return a
}

func (m *machine) cutHost() string     { return "unreachable " + m.hostOf(m.fail(1, results.Unreachable)) }
func (m *machine) corruptHost() string { return "corruption " + m.hostOf(m.fail(0.3, results.Corrupt)) }

func (m *machine) lostRank() string {
	a := m.fail(0.5, results.RankLost)
	m.run.Ranks[slices.Index(m.onto, a)].State = results.Lost
	return "lost " + m.hostOf(a)
}

// cablesOf returns both directions of a switch's cables to other switches.
func (m *machine) cablesOf(at int) (wires []*wire) {
	for _, w := range m.boxes[at].wires[1:] {
		if w.to >= 0 {
			wires = append(wires, w, w.back)
		}
	}
	return wires
}

func (m *machine) slowUplink() string {
	leaf := m.rng.IntN(m.leaves)
	m.degrade(m.longest(), m.factor(), m.cablesOf(leaf)...)
	return "uplink " + m.boxes[leaf].name
}

// slowLeaf degrades all ways out of a leaf.
func (m *machine) slowLeaf() string {
	leaf := m.boxes[m.rng.IntN(m.leaves)]
	m.degrade(m.longest(), m.factor(), leaf.wires[1:]...)
	return "switch " + leaf.name
}

// usedWire returns a wire between switches that a pair's route takes upwards, and the switch that it leaves.
func (m *machine) usedWire() (from int, used *wire) {
	for used == nil {
		at := m.rng.IntN(m.leaves)
		m.walk(at, m.rng.IntN(len(m.adapters)), func(w *wire) {
			if w.to >= 0 && m.boxes[w.to].tier > m.boxes[at].tier && (used == nil || m.rng.IntN(2) == 0) {
				from, used = at, w
			}
			at = max(w.to, 0)
		})
	}
	return from, used
}

// slowSpine doubles the harm where a ping-pong may cross the switch one way only.
func (m *machine) slowSpine() string {
	_, w := m.usedWire()
	m.degrade(m.longest(), m.oneOfTwoWays(), m.boxes[w.to].wires[1:]...)
	return "switch " + m.boxes[w.to].name
}

// oneOfTwoWays is a factor for a part that only one of a ping-pong's two routes may cross.
func (m *machine) oneOfTwoWays() float64 {
	if m.kernel == results.Unidirectional {
		return m.factor()
	}
	return 2*m.factor() - 1
}

func (m *machine) plantCable() (lower int, answer string) {
	lower, w := m.usedWire()
	m.degrade(m.longest(), m.oneOfTwoWays(), w, w.back)
	return lower, fmt.Sprintf("cable %s:%d %s:%d", m.boxes[lower].name, w.port, m.boxes[w.to].name, w.peerPort)
}

func (m *machine) slowCable() string {
	_, answer := m.plantCable()
	return answer
}

// cableWithWrongTables is answered by the cable, or by the uplink that it is part of.
func (m *machine) cableWithWrongTables() string {
	lower, answer := m.plantCable()
	m.options.Routes = must(diagnose.ReadRoutes(strings.NewReader(m.dumpTables(m.routes(m.rng, []float64{0.2, 1}[m.rng.IntN(2)], m.tables)))))
	var level []string
	for at, b := range m.boxes {
		if at == lower || b.tier == 1 && m.boxes[lower].tier == 1 && b.pod == m.boxes[lower].pod {
			level = append(level, b.name)
		}
	}
	return answer + " or uplink " + strings.Join(level, " ")
}

// several plants faults that do not hide each other: the pair avoids the host and the cable.
func (m *machine) several() []string {
	longest, host := m.longest(), m.rng.IntN(len(m.adapters))
	lower, cable := m.plantCable()
	for {
		a, b := m.rng.IntN(len(m.adapters)), m.rng.IntN(len(m.adapters))
		hidden := a == b || a == host || b == host || m.adapters[a].leaf == lower || m.adapters[b].leaf == lower
		for _, way := range [][2]int{{a, b}, {b, a}} {
			m.walk(m.adapters[way[0]].leaf, way[1], func(w *wire) { hidden = hidden || w.to == lower })
		}
		if !hidden {
			return []string{cable, m.slowDown(host, longest), "pair " + m.between(a, b, (m.factor()-1)*longest, results.NoCause)}
		}
	}
}

func (m *machine) slowAll(factor float64) {
	longest := m.longest()
	for _, a := range m.adapters {
		m.degrade(longest, factor, a.down)
	}
}

func (m *machine) slowFabric() string {
	if limit := 1.1 * m.longest(); m.size >= 1<<16 {
		m.run.Settings.Limits.MinBandwidth = m.size / limit
	} else {
		m.run.Settings.Limits.MaxLatency = limit
	}
	m.slowAll(m.factor())
	return "fabric"
}

// regression slows all hosts since a baseline.
func (m *machine) regression() string {
	m.baseline()
	m.slowAll(m.factor())
	return "regression"
}

// baseline gives the check an earlier run, which had other noise and another order of ranks.
func (m *machine) baseline() []string {
	before := *m
	before.seed, before.onto = scramble(m.seed), m.rng.Perm(len(m.adapters))
	before.record()
	before.settle()
	m.options.Baseline = before.run
	return nil
}
