package plain

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"linktest/diagnose"
	"linktest/results"
	"linktest/tests/synthetic"
)

// What the launcher does by default.
const (
	retestBudget = 10
	retestRounds = 12
)

// Dumps are the output of ibnetdiscover and dump_fts. They are empty if the check has none.
type Dumps struct{ Cables, Tables string }

// Options returns the options that give the dumps to the check.
func (d Dumps) Options() (diagnose.Options, error) {
	if d.Cables == "" {
		return diagnose.Options{}, nil
	}
	topology, topologyErr := diagnose.ReadTopology(strings.NewReader(d.Cables))
	routes, routesErr := diagnose.ReadRoutes(strings.NewReader(d.Tables))
	return diagnose.Options{Topology: topology, Routes: routes}, errors.Join(topologyErr, routesErr)
}

// Trial is a simulated run, with the truth about it.
type Trial struct {
	Setting
	Run     *results.Run
	Dumps   Dumps
	Options diagnose.Options
	Faults  []Fault
	Flows   []Flow // the cells of all sweeps

	network *network
	paths   [][]path // by the two ranks
	retests []Flow
	cells   Matrices
}

// Simulate plants the faults of a setting, and measures the sweeps and their retests.
func Simulate(s Setting) (*Trial, error) {
	rng := rand.New(rand.NewPCG(s.Seed, 0))
	retestRNG := rand.New(rand.NewPCG(s.Seed, 1))
	t := &Trial{Setting: s, network: newNetwork(s.Shape, rng)}
	devices := t.placeRanks(rng)
	for _, plant := range s.Plants {
		t.plant(plant, rng)
	}
	if err := t.tell(); err != nil {
		return nil, err
	}
	for sweep, size := range s.Sizes {
		t.Run.Sweeps = append(t.Run.Sweeps, results.Sweep{Mode: "ibverbs", Kernel: results.Semidirectional,
			MessageBytes: size, Messages: samples, Batch: 1, Devices: devices})
		t.measure(sweep, rng)
		if err := t.retest(sweep, retestRNG); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// placeRanks starts a run with a rank on each host, in order or shuffled, and returns their devices.
func (t *Trial) placeRanks(rng *rand.Rand) []results.Device {
	hosts := rng.Perm(len(t.network.Adapters))
	if pick(rng, true, false) {
		slices.Sort(hosts)
	}
	started := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	t.Run = &results.Run{Tool: "linktest", Complete: true, Started: started, Written: started.Add(time.Hour)}
	if t.Retests != NoRetests {
		t.Run.Settings.Retests = retestBudget
	}
	var devices []results.Device
	for _, from := range hosts {
		name := t.network.Adapters[from].Host
		t.Run.Ranks = append(t.Run.Ranks, results.Rank{Host: name, Node: name})
		devices = append(devices, results.Device{Name: device + ":1", Address: fmt.Sprint(from + 1)})
		var row []path
		for _, to := range hosts {
			row = append(row, t.network.path(from, to))
		}
		t.paths = append(t.paths, row)
	}
	return devices
}

// tell gives the check its knowledge of the fabric.
func (t *Trial) tell() (err error) {
	switch t.Knowledge {
	case Tree:
		t.Run.Topology = t.network.slurmTree()
	case Routes:
		t.Dumps = Dumps{t.network.Netdiscover(), t.network.DumpTables(t.network.tables)}
	}
	t.Options, err = t.Dumps.Options()
	return err
}

// steps is the length of a sweep. The number of ranks is even.
func (t *Trial) steps() int { return len(t.Run.Ranks) - 1 }

func (t *Trial) measure(sweep int, rng *rand.Rand) {
	record := &t.Run.Sweeps[sweep]
	rows := make([][]results.Cell, len(t.Run.Ranks))
	for step := range t.steps() {
		now := sweep*t.steps() + step
		record.Steps = append(record.Steps, results.Step{Start: float64(now), Duration: 1})
		for _, p := range synthetic.Round(step, len(rows)) {
			for _, flow := range []Flow{{From: p[0], To: p[1], step: now}, {From: p[1], To: p[0], step: now}} {
				seconds := t.seconds(flow, record.MessageBytes, rng) * t.stall(rng)
				rows[flow.From] = append(rows[flow.From], t.cell(flow.To, step, seconds))
				t.Flows = append(t.Flows, flow)
			}
		}
	}
	t.cells = append(t.cells, rows)
	t.cells.Fill(t.Run)
}

func (t *Trial) retest(sweep int, rng *rand.Rand) error {
	record := &t.Run.Sweeps[sweep]
	lastStep := (sweep+1)*t.steps() - 1
	rounds := map[Retests]int{Planned: retestRounds, OneRound: 1, Slowest: 1}
	for range rounds[t.Retests] {
		plan, err := t.plan(sweep)
		if err != nil || len(plan) == 0 {
			return err
		}
		for _, r := range plan {
			flow := Flow{r.From, int(r.Cell.To), r.Purpose == results.OneWay, lastStep}
			r.Cell = t.cell(flow.To, results.Unknown, t.seconds(flow, record.MessageBytes, rng))
			record.Retests = append(record.Retests, r)
			t.retests = append(t.retests, flow)
		}
	}
	return nil
}

func (t *Trial) plan(sweep int) ([]results.Retest, error) {
	if t.Retests != Slowest {
		return diagnose.PlanRetests(t.Run, sweep, retestBudget, t.Options)
	}
	var all, plan []results.Retest
	for from, row := range t.cells[sweep] {
		for _, c := range row {
			all = append(all, results.Retest{From: from, Purpose: results.Slowest, First: c.Mean, Cell: c})
		}
	}
	slices.SortStableFunc(all, func(a, b results.Retest) int { return cmp.Compare(b.First, a.First) })
	for ; len(plan) < retestBudget; all = all[1:] {
		next := all[0]
		reverse := func(r results.Retest) bool { return r.From == int(next.Cell.To) && int(r.Cell.To) == next.From }
		if !slices.ContainsFunc(plan, reverse) {
			plan = append(plan, next)
		}
	}
	return plan, nil
}

// Save writes the result file and the dumps beside it, and returns the arguments of `linktest check` for them.
func (t *Trial) Save(path string) (args []string, err error) {
	err = synthetic.Save(path, t.Run)
	if err != nil || t.Knowledge != Routes {
		return []string{path}, err
	}
	topology, routes := path+".topology", path+".routes"
	err = errors.Join(os.WriteFile(topology, []byte(t.Dumps.Cables), 0o644),
		os.WriteFile(routes, []byte(t.Dumps.Tables), 0o644))
	return []string{path, "--topology", topology, "--routes", routes}, err
}

// String gives the setting and the truth.
func (t *Trial) String() string {
	text := fmt.Sprintf("%s of %d hosts, %s, %s, sizes %v, noise %g",
		t.Shape, len(t.Run.Ranks), t.Knowledge, t.Retests, t.Sizes, t.Noise)
	for _, f := range t.Faults {
		text += fmt.Sprintf("\ntruth: %s, %.2f times slower from step %d", f.Part, f.Factor, f.Since)
	}
	return text
}
