package main

import (
	"strings"
	"testing"

	"linktest/diagnose"
)

// BenchmarkCheckWithRoutes reads the topology and the tables of 4,096 hosts and names a
// cable. The time includes working out each cell, which costs more than reading it from a file.
func BenchmarkCheckWithRoutes(b *testing.B) {
	b.Run("quiet", func(b *testing.B) { checkWithRoutes(b, false) })
	b.Run("colliding", func(b *testing.B) { checkWithRoutes(b, true) })
}

func checkWithRoutes(b *testing.B, collide bool) {
	m, _ := build(scenario{needs: cablesAndRoutes, switches: true, collide: collide}, 1, 4096, 4096)
	want := m.slowCable()
	must(m.test(collide))
	topology, tables := m.netdiscover(), m.dumpTables(m.tables)
	b.ReportAllocs()
	for b.Loop() {
		r := must(diagnose.Check(m.run, diagnose.Options{Topology: must(diagnose.ReadTopology(strings.NewReader(topology))),
			Routes: must(diagnose.ReadRoutes(strings.NewReader(tables)))}))
		if got := "cable " + strings.Join(r.Findings[0].Ports, " "); got != want {
			b.Fatalf("got %s, want %s", got, want)
		}
	}
	b.ReportMetric(float64(len(m.run.Sweeps[0].Retests)), "retests")
}
