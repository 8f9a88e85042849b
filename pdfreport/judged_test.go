package pdfreport_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/pdfreport"
	"linktest/results"
	"linktest/sionfile"
	"linktest/tests/wiring"
)

const cases = "../diagnose/testdata/cases/"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// judged opens a result that a real run left, with its verdict.
func judged(t *testing.T, path string) (*results.Run, pdfreport.Options) {
	file := must(sionfile.Open(path))
	t.Cleanup(func() { file.Close() })
	verdict := must(diagnose.Check(file.Run, diagnose.Options{}))
	return file.Run, pdfreport.Options{Verdict: verdict, Source: filepath.Base(path)}
}

// judged makes the run, with the retests that the verdict asks for. Its edit gets those with a negative step.
func (f fabric) judged(known diagnose.Options) (*results.Run, pdfreport.Options) {
	const budget, mostRounds = 32, 12
	f.host, f.noise = func(i int) string { return fmt.Sprintf("n%0*d", len(fmt.Sprint(f.ranks)), i+1) }, 0.02
	run, alone := f.run(), f
	alone.sweeps, alone.perHost, alone.passes = run.Sweeps, 1, 1
	alone.edit = func(sweep, from int, c *results.Cell) {
		c.Step, c.Mean = results.Unknown, c.Mean*(1+0.01*scatter(from, len(run.Sweeps[sweep].Retests), 3))
		f.edit(sweep, from, c)
	}
	for i := range run.Sweeps {
		for range mostRounds {
			plan := must(diagnose.PlanRetests(run, i, budget, known))
			if len(plan) == 0 {
				break
			}
			for _, r := range plan {
				row := must(alone.cells(nil, i, r.From))
				r.Cell = row[slices.IndexFunc(row, func(c results.Cell) bool { return c.To == r.Cell.To })]
				run.Sweeps[i].Retests = append(run.Sweeps[i].Retests, r)
			}
		}
	}
	return run, pdfreport.Options{Verdict: must(diagnose.Check(run, known))}
}

func slowBy(factor float64, c *results.Cell) {
	c.Mean, c.Min, c.Max = factor*c.Mean, factor*c.Min, factor*c.Max
}

// The fat tree has 96 hosts. A flow goes up to the spine that its destination's number picks.
const leaves, perLeaf, spines = 6, 16, 8

func fatTree() diagnose.Options {
	f := wiring.Fabric{Switches: make([]wiring.Switch, leaves+spines)}
	tables := make([][]uint8, len(f.Switches))
	for leaf := range leaves {
		f.Switches[leaf].Name = fmt.Sprint("leaf", leaf+1)
		for spine := range spines {
			up := wiring.Link{Port: perLeaf + spine + 1, Peer: leaves + spine, PeerPort: leaf + 1, Speed: "HDR"}
			down := wiring.Link{Port: up.PeerPort, Peer: leaf, PeerPort: up.Port, Speed: "HDR"}
			f.Switches[up.Peer].Name = fmt.Sprint("spine", spine+1)
			f.Switches[leaf].Links = append(f.Switches[leaf].Links, up)
			f.Switches[up.Peer].Links = append(f.Switches[up.Peer].Links, down)
		}
	}
	for host := range leaves * perLeaf {
		a := wiring.Adapter{Host: fmt.Sprintf("n%02d", host+1), Device: "mlx5_0", Switch: host / perLeaf,
			Port: host%perLeaf + 1, Speed: "HDR"}
		f.Adapters = append(f.Adapters, a)
		f.Switches[a.Switch].Adapters = append(f.Switches[a.Switch].Adapters, host)
		for at := range tables {
			port := perLeaf + host%spines + 1
			if at == a.Switch {
				port = a.Port
			} else if at >= leaves {
				port = a.Switch + 1
			}
			tables[at] = append(tables[at], uint8(port))
		}
	}
	return diagnose.Options{Topology: must(diagnose.ReadTopology(strings.NewReader(f.Netdiscover()))),
		Routes: must(diagnose.ReadRoutes(strings.NewReader(f.DumpTables(tables))))}
}

// overCable reports whether a connection crosses the cable from leaf2:19 to spine3:2, on either way.
func overCable(from, to int) bool {
	return (from/perLeaf == 1) != (to/perLeaf == 1) && (from%spines == 2 || to%spines == 2)
}

// hostAndCable makes n42, on leaf3:10, three times slower in the last sweep, and that cable two times.
func hostAndCable(known diagnose.Options, sweeps ...results.Sweep) (*results.Run, pdfreport.Options) {
	return fabric{ranks: leaves * perLeaf, sweeps: sweeps, edit: func(sweep, from int, c *results.Cell) {
		switch to := int(c.To); {
		case sweep < len(sweeps)-1:
		case from == 41 || to == 41:
			slowBy(3, c)
		case overCable(from, to):
			slowBy(2, c)
		}
	}}.judged(known)
}

// hostAndPair has 1,024 hosts, of which n0301 is slow, as is n0101 with n0901. Thirty other cells have a spike.
func hostAndPair() (*results.Run, pdfreport.Options) {
	return fabric{ranks: 1024, edit: func(_, from int, c *results.Cell) {
		switch to := int(c.To); {
		case from == 300 || to == 300:
			slowBy(1.5, c)
		case min(from, to) == 100 && max(from, to) == 900:
			slowBy(3, c)
		case c.Step >= 0 && from%34 == 5 && to == (7*from+500)%1024:
			slowBy(2.5, c)
		}
	}}.judged(diagnose.Options{})
}
