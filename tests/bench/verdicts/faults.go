package main

import (
	"math"
	"slices"

	"linktest/diagnose"
	"linktest/results"
)

// ethernetMTU is the largest message that a port with the wrong MTU passes.
const ethernetMTU = 1400

// culprit is the part that has a fault, in the names that the check was given.
type culprit struct {
	part     diagnose.Kind  // what it is
	kind     diagnose.Kind  // of the finding: the part's own, or one such as unreachable
	cause    diagnose.Cause // that the finding must give, if any
	reported bool           // the run records it outright, whatever the times

	hosts    []string
	adapter  int      // of a host: the one at fault, or its first
	devices  []string // if only some adapters are at fault
	switches []string // empty if the check has no name for them
	farSide  []string // of a bundle: the switches of the other group
	leaves   []int    // behind an uplink or switch
	cable    *wire
	wires    []*wire
}

// plant puts a fault on some wires.
func (m *machine) plant(c culprit, h harm, wires ...*wire) *fault {
	if c.kind == "" {
		c.kind = c.part
	}
	if h.failure != results.NoCause {
		h.planted = math.Inf(1)
		c.kind = diagnose.KindUnreachable
	}
	c.wires = wires
	f := &fault{h, c, evidence{slowdowns: map[[2]int]float64{}, onHits: map[*wire]int{}}}
	for _, w := range wires {
		w.faults = append(w.faults, f)
	}
	m.faults = append(m.faults, f)
	return f
}

// drawSize returns a slowdown: a fifth lie between the threshold and 30%, three tenths just above, the rest up to 10.
func (m *machine) drawSize() float64 {
	const justAsked = askedSize + 0.01
	switch draw := m.rng.Float64(); {
	case draw < 0.2 && !m.onlyAsked:
		return 1 + m.threshold + m.rng.Float64()*(askedSize-1-m.threshold)
	case draw < 0.5:
		return justAsked
	}
	return justAsked * math.Pow(10/justAsked, m.rng.Float64())
}

// slower returns the harm that makes the longest path take so many times as long, for hosts of some rate.
// It is a lower rate, or a delay if the run has only small messages.
func (m *machine) slower(size, rate float64) harm {
	var latency float64
	for _, b := range m.boxes[:m.leaves] {
		var sum float64
		m.path = m.route(m.path, 0, b.adapters[len(b.adapters)-1], 0, 0)
		for _, w := range m.path {
			sum += w.delay
		}
		latency = max(latency, sum)
	}
	if m.kernel == results.Unidirectional {
		latency *= 2.0 / streamLength
	}
	bytes := m.largest()
	extra := (size - 1) * (latency + bytes/rate)
	if bytes == tiny {
		return harm{planted: size, delay: extra}
	}
	return harm{planted: size, rate: bytes / (bytes/rate + extra)}
}

func (m *machine) hostRate() float64 { return hostEfficiency * m.rate }

// slowerOneWay is for a part that only one direction of a ping-pong may cross, which shows half the harm.
func (m *machine) slowerOneWay(size, rate float64) harm {
	if m.kernel != results.Semidirectional {
		return m.slower(size, rate)
	}
	h := m.slower(2*size-1, rate)
	h.planted = size
	return h
}

func (m *machine) anyHost() int {
	for {
		if host := m.rng.IntN(len(m.names)); host != m.sharedHost {
			return host
		}
	}
}

func (m *machine) hostCulprit(host int) culprit {
	return culprit{part: diagnose.KindHost, hosts: []string{m.names[host]}, adapter: host * m.rails}
}

func (m *machine) hostWires(host int) []*wire {
	var wires []*wire
	for _, a := range m.adapters[host*m.rails:][:m.rails] {
		wires = append(wires, a.up, a.down)
	}
	return wires
}

func (m *machine) harmHost(host int, h harm) *fault {
	return m.plant(m.hostCulprit(host), h, m.hostWires(host)...)
}

func (m *machine) slowHostBy(host int, size float64) *fault {
	return m.harmHost(host, m.slower(size, m.hostWires(host)[0].rate))
}

func (m *machine) slowHost() { m.slowHostBy(m.anyHost(), m.drawSize()) }

// delayHost adds 5 to 10 µs to a host's messages, at full bandwidth.
func (m *machine) delayHost() {
	m.harmHost(m.anyHost(), harm{planted: askedSize, delay: 5e-6 + 5e-6*m.rng.Float64()})
}

func (m *machine) slowLoneHost() { m.slowHostBy(0, m.drawSize()) }

func (m *machine) oneWayHost() {
	host := m.anyHost()
	w := pick(m.rng, m.hostWires(host)...)
	m.plant(m.hostCulprit(host), m.slowerOneWay(m.drawSize(), w.rate), w)
}

// flappingHost is slow for a tenth of a soak, in spells, and sound in the retests.
func (m *machine) flappingHost() {
	ranks := len(m.run.Ranks)
	period, phase := ranks*(2+m.rng.IntN(3)), m.rng.IntN(ranks)
	f := m.slowHostBy(m.anyHost(), m.drawSize())
	f.strikes = func(_, _, step int) bool { return step != results.Unknown && (step+phase)%period < period/10 }
}

// bouncingPort went down three times between two measurements. Only its counter tells.
func (m *machine) bouncingPort() {
	host := m.anyHost()
	f := m.plant(m.hostCulprit(host), harm{planted: math.Inf(1)})
	f.reported = true
	f.alone = f.planted
	m.sampleHosts(host, func(s *results.HostSample) { s.Counters = map[string]uint64{"mlx5_0:1/link_downed": 3} })
}

// manyHosts slows up to nine tenths of the hosts, alike or each in its own way, and leaves enough to show it.
func (m *machine) manyHosts(share float64) {
	count := min(int(share*float64(len(m.names))), len(m.names)-witnesses)
	size, alike := m.drawSize(), m.rng.IntN(2) == 0
	for _, host := range m.rng.Perm(len(m.names))[:count] {
		if !alike {
			size = m.drawSize()
		}
		m.slowHostBy(host, size)
	}
}

// slowPort came up at the lowest speed, and says so.
func (m *machine) slowPort(host int) {
	const sdr = 1.25e9
	wires := m.hostWires(host)
	m.harmHost(host, harm{planted: wires[0].nominal / sdr, rate: hostEfficiency * sdr})
	for _, w := range wires {
		w.nominal = sdr
	}
}

func (m *machine) mostPortsSlow() {
	for _, host := range m.rng.Perm(len(m.names))[:len(m.names)*3/4] {
		m.slowPort(host)
	}
}

func (m *machine) slowAdapter() {
	i := m.rng.IntN(len(m.adapters))
	a := m.adapters[i]
	c := m.hostCulprit(a.host)
	c.adapter, c.devices = i, []string{a.device() + ":1"}
	m.plant(c, m.slower(m.drawSize(), a.up.rate), a.up, a.down)
}

func (m *machine) slowRail() {
	rail := m.rng.IntN(m.rails)
	var wires []*wire
	for i := rail; i < len(m.adapters); i += m.rails {
		wires = append(wires, m.adapters[i].up, m.adapters[i].down)
	}
	c := culprit{part: diagnose.KindRail, devices: []string{m.adapters[rail].device() + ":1"}}
	m.plant(c, m.slower(m.drawSize(), m.hostRate()), wires...)
}

func (m *machine) harmPair(h harm) {
	order := m.rng.Perm(len(m.adapters))
	a, b := min(order[0], order[1]), max(order[0], order[1])
	h.strikes = func(from, to, _ int) bool { return min(from, to) == a && max(from, to) == b }
	c := culprit{part: diagnose.KindPair, hosts: []string{m.hostOf(a), m.hostOf(b)}}
	m.plant(c, h, m.adapters[a].up, m.adapters[b].up)
}

func (m *machine) slowPair() { m.harmPair(m.slower(m.drawSize(), m.hostRate()*(1-2*m.spread))) }
func (m *machine) cutPair()  { m.harmPair(harm{failure: results.Timeout}) }
func (m *machine) cutHost()  { m.harmHost(m.anyHost(), harm{failure: results.Unreachable}) }

// failSome makes a host fail with a share of its partners.
func (m *machine) failSome(share float64, cause results.Cause) *fault {
	host := m.anyHost()
	order := m.rng.Perm(len(m.adapters))
	strikes := func(from, to, _ int) bool { return float64(order[from+to-host]) < share*float64(len(order)) }
	return m.harmHost(host, harm{failure: cause, strikes: strikes})
}

func (m *machine) corruptHost() { m.failSome(0.3, results.Corrupt).kind = diagnose.KindCorruption }

func (m *machine) lostRank() {
	f := m.failSome(0.5, results.RankLost)
	f.kind, f.reported = diagnose.KindLost, true
	m.run.Ranks[slices.Index(m.sweeps[0].onto, f.adapter)].State = results.Lost
}

func (m *machine) drawLoss() harm {
	return harm{planted: askedSize, loss: askedLoss * pick(m.rng, 1.01, 2, 3)}
}

func (m *machine) lossyHost() {
	host := m.anyHost()
	m.plant(m.hostCulprit(host), m.drawLoss(), m.adapters[host].down).cause = diagnose.CauseLoss
}

// takeLeaf returns a leaf on whose cables there is no fault yet.
func (m *machine) takeLeaf() int {
	leaf := m.freeLeaves[0]
	m.freeLeaves = m.freeLeaves[1:]
	return leaf
}

// switchCulprit is a part that goes by the names of some switches, if the check knows them.
func (m *machine) switchCulprit(part diagnose.Kind, leaves []int, switches ...int) culprit {
	c := culprit{part: part, leaves: leaves}
	if m.knowledge == withRoutes || m.knowledge == slurmTree && m.inSlurmTree(switches[0]) {
		c.switches = m.boxNames(switches...)
	}
	return c
}

func (m *machine) harmUplink(leaf int, h harm) {
	m.plant(m.switchCulprit(diagnose.KindUplink, []int{leaf}, leaf), h, m.cablesOf(leaf)...)
}

func (m *machine) slowUplinkOf(leaf int) { m.harmUplink(leaf, m.slower(m.drawSize(), m.hostRate())) }
func (m *machine) slowUplink()           { m.slowUplinkOf(m.takeLeaf()) }
func (m *machine) slowMissingUplink()    { m.slowUplinkOf(m.missingLeaf()) }
func (m *machine) slowLoneUplink()       { m.slowUplinkOf(0) }
func (m *machine) cutUplink()            { m.harmUplink(m.takeLeaf(), harm{failure: results.Unreachable}) }

func (m *machine) slowPodUplink() {
	pod := m.rng.IntN(m.groups)
	tops := m.inGroup(pod, 1)
	var wires []*wire
	for _, top := range tops {
		for _, w := range m.boxes[top].wires {
			if m.boxes[w.to].tier == 2 {
				wires = append(wires, w, w.back)
			}
		}
	}
	c := m.switchCulprit(diagnose.KindUplink, m.inGroup(pod, 0), tops...)
	m.plant(c, m.slower(m.drawSize(), m.hostRate()), wires...)
}

func (m *machine) slowBundle() {
	groups := m.rng.Perm(m.groups)[:2]
	var wires []*wire
	for _, w := range m.wires {
		if w.global && slices.Contains(groups, m.boxes[w.from].group) && slices.Contains(groups, m.boxes[w.to].group) {
			wires = append(wires, w)
		}
	}
	names := func(group int) []string { return append(m.boxNames(m.inGroup(group, 0)...), groupName(group)) }
	c := culprit{part: diagnose.KindUplink, switches: names(groups[0]), farSide: names(groups[1])}
	m.plant(c, m.slower(m.drawSize(), m.hostRate()), wires...)
}

// slowLeaf slows all that enters or leaves a leaf.
func (m *machine) slowLeaf() {
	leaf := m.takeLeaf()
	c := m.switchCulprit(diagnose.KindSwitch, []int{leaf}, leaf)
	m.plant(c, m.slower(m.drawSize(), m.hostRate()), m.boxes[leaf].wires...)
}

// usedWire returns a wire between switches on a route from a leaf: in a tree, one that leads upwards.
func (m *machine) usedWire(leaf int, firstHop bool) *wire {
	for {
		var choices []*wire
		for _, w := range m.route(nil, m.boxes[leaf].adapters[0], m.rng.IntN(len(m.adapters)), m.rng.Uint32(), 0) {
			if w.betweenSwitches() && m.boxes[w.to].tier >= m.boxes[w.from].tier && (!firstHop || w.from == leaf) {
				choices = append(choices, w)
			}
		}
		if len(choices) > 0 {
			return pick(m.rng, choices...)
		}
	}
}

func (m *machine) slowUpperSwitch() {
	at := m.usedWire(m.takeLeaf(), false).to
	c := m.switchCulprit(diagnose.KindSwitch, nil, at)
	m.plant(c, m.slowerOneWay(m.drawSize(), m.hostRate()), m.boxes[at].wires...)
}

// harmCable takes a leaf's own cable where there are other faults, so that no two fall on the same one.
func (m *machine) harmCable(h harm, cause diagnose.Cause) *fault {
	w := m.usedWire(m.takeLeaf(), len(m.faults) > 0)
	c := culprit{part: diagnose.KindCable, cable: w}
	if m.traced() {
		c.cause = cause
	}
	return m.plant(c, h, w, w.back)
}

func (m *machine) slowCableBy(size float64) {
	m.harmCable(m.slowerOneWay(size, m.hostRate()), diagnose.CauseRate)
}

func (m *machine) slowCable()  { m.slowCableBy(m.drawSize()) }
func (m *machine) lossyCable() { m.harmCable(m.drawLoss(), diagnose.CauseLoss) }
func (m *machine) deadCable()  { m.harmCable(harm{failure: results.Timeout}, diagnose.CauseDown) }

func (m *machine) narrowCable() {
	m.harmCable(harm{failure: results.Timeout, passes: ethernetMTU}, diagnose.CauseMTU)
}

// downgradedCable came up at the speed of the generation before, and ibnetdiscover says so.
func (m *machine) downgradedCable() {
	f := m.harmCable(harm{planted: 2, rate: cableEfficiency * m.rate / 2}, diagnose.CauseRate)
	f.reported = true
	f.cable.nominal, f.cable.back.nominal = m.rate/2, m.rate/2
}

func (m *machine) cableWithWrongTables() {
	m.slowCable()
	m.statedTables = m.drawTables(pick(m.rng, 0.2, 1), m.tables)
}

func (m *machine) twoCables() {
	m.slowCable()
	m.slowCable()
}

func (m *machine) tenFaults() {
	m.slowUplink()
	m.twoCables()
	m.slowPair()
	for _, host := range m.rng.Perm(len(m.names))[:6] {
		m.slowHostBy(host, m.drawSize())
	}
}

func (m *machine) hostBehindUplink() {
	leaf := m.takeLeaf()
	m.slowUplinkOf(leaf)
	m.slowHostBy(pick(m.rng, m.boxes[leaf].adapters...), m.drawSize())
}

func (m *machine) cableBehindUplink() {
	m.slowUplinkOf(m.freeLeaves[0])
	m.slowCable()
}

func (m *machine) slowEverywhere(kind diagnose.Kind) {
	var wires []*wire
	for _, a := range m.adapters {
		wires = append(wires, a.down)
	}
	m.plant(culprit{part: kind}, m.slower(m.drawSize(), m.hostRate()), wires...)
}

// missedLimit demands 90% of the bandwidth that sound hosts reach, and slows them all.
func (m *machine) missedLimit() {
	m.run.Settings.Limits.MinBandwidth = 0.9 * m.hostRate() * (1 - 2*m.spread)
	m.slowEverywhere(diagnose.KindFabric)
}

func (m *machine) regression() {
	m.recordBaseline()
	m.slowEverywhere(diagnose.KindRegression)
}
