package main

import (
	"fmt"
	"time"

	"linktest/diagnose"
)

// largeRun is a finished run on 4,096 hosts with routes and one slow cable.
type largeRun struct {
	*machine
	scenario       scenario
	cables, tables string
}

func newLargeRun(collide bool) (*largeRun, error) {
	s := faulty("4,096 hosts", func(m *machine) { m.slowCableBy(2) }, routes, pingPong, func(s *setting) {
		s.shape, s.hosts, s.uneven = threeLevels, 4096, false
		s.sizes, s.collide = []float64{large}, collide
	})
	m := s.build(heldOutSeeds)
	_, err := m.test()
	return &largeRun{m, s, m.netdiscover(), m.dumpTables(m.tables)}, err
}

// check reads the topology and the tables, gives the verdict, and says how long that took.
func (r *largeRun) check() (took time.Duration, named bool, err error) {
	start := time.Now()
	if err := r.readFabric(r.cables, r.tables); err != nil {
		return 0, false, err
	}
	result, err := diagnose.Check(r.run, r.options)
	if err != nil {
		return 0, false, fmt.Errorf("%s: %w", r.scenario.name, err)
	}
	took = time.Since(start)
	return took, len(judge(r.scenario, r.machine, result).mistakes) == 0, nil
}
