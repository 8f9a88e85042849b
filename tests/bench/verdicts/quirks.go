package main

import (
	"fmt"
	"math"

	"linktest/results"
)

// The quirks of a cluster are what is unusual about it, and no fault.

// sampleHosts records an idle sample for every host, and lets odd change that of one.
func (m *machine) sampleHosts(oddHost int, odd func(*results.HostSample)) {
	for rank, a := range m.sweeps[0].onto {
		sample := results.HostSample{Rank: rank, At: 60, Load: 0.03 * m.rng.Float64()}
		if m.adapters[a].host == oddHost {
			odd(&sample)
		}
		m.run.Samples = append(m.run.Samples, sample)
	}
}

// occupyHost gives a host other work, in the sweep and in the retests.
func (m *machine) occupyHost() {
	m.busyHost = m.anyHost()
	m.sampleHosts(m.busyHost, func(s *results.HostSample) { s.Load = 0.4 + 0.6*m.rng.Float64() })
}

// addLatency delays all that leaves a leaf by 0.3 to 1 µs, as long fibre would.
func (m *machine) addLatency() {
	wires := m.cablesOf(m.takeLeaf())
	extra := 0.3e-6 + 0.7e-6*m.rng.Float64()
	for _, w := range wires {
		w.delay += extra
	}
}

// mixGenerations gives the first hosts ports of half the rate, and in some large clusters others a quarter.
// It returns the classes as a site would declare them.
func (m *machine) mixGenerations() []results.NodeClass {
	hosts := len(m.names)
	ends := []int{hosts * pick(m.rng, 1, 2, 3) / 4, hosts}
	if m.rate == 50e9 && hosts >= 24 && m.rng.IntN(2) == 0 {
		ends = []int{hosts / 3, 2 * hosts / 3, hosts}
	}
	var classes []results.NodeClass
	first := 0
	for i, end := range ends {
		age := float64(len(ends) - 1 - i)
		share := math.Exp2(-age)
		for host := first; host < end; host++ {
			for _, w := range m.hostWires(host) {
				w.nominal *= share
				w.rate *= share
				w.delay += 0.1 * age * adapterDelay
			}
		}
		class := results.NodeClass{Name: fmt.Sprint("gen", i+1), Hosts: m.names[first:end]}
		class.Bandwidth = share * m.hostRate() * (1 - m.spread)
		classes = append(classes, class)
		first = end
	}
	return classes
}

// mixWithRates records each generation's adapter as a model of its own.
func (m *machine) mixWithRates() {
	for _, class := range m.mixGenerations() {
		hardware := &results.Hardware{Ports: []results.Port{{Name: "mlx5_0:1", Type: "rdma", Up: true,
			Model: class.Name}}}
		for _, name := range class.Hosts {
			m.run.Hosts = append(m.run.Hosts, results.Host{Name: name, Hardware: hardware,
				Details: make([]results.PortDetail, 1)})
		}
	}
}

func (m *machine) mixDeclared() { m.run.Declared.Classes = m.mixGenerations() }

// earlierRun sweeps the fabric as it is now, with other noise and another order of ranks.
func (m *machine) earlierRun() *machine {
	before := *m
	before.seed = m.rng.Uint64()
	before.placeRanks()
	before.run.Started = before.run.Started.AddDate(0, 0, -1)
	before.run.Written = before.run.Written.AddDate(0, 0, -1)
	before.run.Cells = before.row
	for _, s := range before.sweeps {
		before.sweepRounds(s)
	}
	return &before
}

func (m *machine) recordBaseline() { m.options.Baseline = m.earlierRun().run }

// declareOversubscription states the most flows that share a wire
// when each host sends to the one half the cluster away.
func (m *machine) declareOversubscription() {
	s := &sweep{}
	var flows []flow
	for a := range m.adapters {
		s.onto = append(s.onto, a)
		flows = append(flows, flow{sweep: s, from: a, to: (a + len(m.adapters)/2) % len(m.adapters)})
	}
	m.loadWires(flows)
	for _, w := range m.wires {
		m.run.Declared.Oversubscription = max(m.run.Declared.Oversubscription, math.Ceil(w.load))
	}
}
