package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"linktest/diagnose"
	"linktest/results"
)

// machine is a network on which a test runs.
type machine struct {
	*network
	seed    uint64 // of the noise
	faults  []*fault
	sweeps  []*sweep
	run     *results.Run
	options diagnose.Options
	ticks   uint64

	together bool          // several retests are running, on wires that they may share
	planning time.Duration // of the last cover

	// Hosts, or none.
	sharedHost    int
	busyHost      int
	stretchedHost int
	stretchFactor float64

	statedTables [][]uint8 // what the check is given in place of the true tables
	freeLeaves   []int     // on whose cables no fault was planted
	worstCrowd   float64   // the most that other flows and noisy cores slowed a sound cell of the sweep

	// What the last exchange came across, kept to spare allocations.
	path, crossed []*wire
	met           []*fault
}

func newMachine(s *setting) *machine {
	m := &machine{network: newNetwork(s), seed: s.rng.Uint64(), sharedHost: none, busyHost: none, stretchedHost: none}
	m.freeLeaves = s.rng.Perm(m.leaves)
	if s.sharedCore {
		m.sharedHost = s.rng.IntN(len(m.names))
	}
	m.placeRanks()
	return m
}

// placeRanks starts a run, with its ranks in the hosts' order or shuffled.
func (m *machine) placeRanks() {
	var onto []int
	for i, a := range m.adapters {
		ranks := m.ranks
		if a.host == m.sharedHost {
			ranks *= 2
		}
		if a.rail == 0 || !m.byRail {
			onto = append(onto, slices.Repeat([]int{i}, ranks)...)
		}
	}
	if m.rng.IntN(2) == 0 {
		m.rng.Shuffle(len(onto), func(i, j int) { onto[i], onto[j] = onto[j], onto[i] })
	}
	started := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	m.run = &results.Run{Tool: "linktest", Complete: true, Started: started, Written: started.Add(time.Hour)}
	m.run.Settings = results.Settings{Rounds: m.rounds, Retests: retestBudget, Timeout: 10}
	m.run.Settings.Limits.Threshold = m.threshold
	if m.noRetests {
		m.run.Settings.Retests = 0
	}
	cores := make([]int, len(m.names))
	for _, a := range onto {
		host := m.adapters[a].host
		rank := results.Rank{Host: m.names[host], Node: m.names[host], Core: cores[host], Shared: host == m.sharedHost}
		m.run.Ranks = append(m.run.Ranks, rank)
		if !rank.Shared {
			cores[host]++
		}
	}
	m.sweeps = nil
	for _, size := range m.sizes {
		m.sweeps = append(m.sweeps, &sweep{size: size, onto: onto})
		for rail := 1; m.byRail && rail < m.rails; rail++ {
			onRail := slices.Clone(onto)
			for rank := range onRail {
				onRail[rank] += rail
			}
			m.sweeps = append(m.sweeps, &sweep{size: size, onto: onRail})
		}
	}
}

// describe starts the record of a sweep.
func (m *machine) describe(s *sweep) results.Sweep {
	record := results.Sweep{Mode: "ibverbs", Kernel: m.kernel, MessageBytes: int64(s.size),
		Messages: m.samples, Batch: 1}
	for _, i := range s.onto {
		a := &m.adapters[i]
		device := results.Device{Name: a.device() + ":1", Address: fmt.Sprint(i + 1)}
		if m.portRates {
			device.Rate, device.Link = a.up.nominal, "4X "+linkNames[a.up.nominal]
		}
		if m.routing == hashed {
			record.Mode = "tcp"
			device.Name, device.Link = "fab0", ""
			device.Address = fmt.Sprintf("10.1.%d.%d", a.leaf, a.down.port)
		}
		if m.byRail {
			record.Rail = device.Name
		}
		record.Devices = append(record.Devices, device)
	}
	return record
}

// tell gives the check its knowledge of the fabric.
func (m *machine) tell() error {
	m.options.Adaptive = m.routing == adaptive
	if m.knowledge == slurmTree {
		m.run.Topology = m.slurmTopology()
	}
	if m.knowledge != withRoutes {
		return nil
	}
	return m.readFabric(m.netdiscover(), m.dumpTables(m.givenTables()))
}

func (m *machine) givenTables() [][]uint8 {
	if m.statedTables != nil {
		return m.statedTables
	}
	return m.tables
}

func (m *machine) readFabric(cables, tables string) (err error) {
	m.options.Topology, err = diagnose.ReadTopology(strings.NewReader(cables))
	if err != nil {
		return err
	}
	m.options.Routes, err = diagnose.ReadRoutes(strings.NewReader(tables))
	return err
}

// ranksBehind returns the ranks on some leaves, in order.
func (m *machine) ranksBehind(leaves ...int) []int {
	var ranks []int
	for rank, a := range m.sweeps[0].onto {
		if slices.Contains(leaves, m.adapters[a].leaf) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}
