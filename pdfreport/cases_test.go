package pdfreport_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"linktest/diagnose"
	"linktest/pdfreport"
	"linktest/results"
)

// fabric makes up a run.
// A cell takes 2 us plus its size at 10 GiB/s, or a fifth of that within a host, with some noise.
type fabric struct {
	ranks, perHost int
	passes         int
	noise          float64
	host           func(int) string
	sweeps         []results.Sweep
	edit           func(sweep, from int, c *results.Cell) // after the cell is made; Untested drops it
}

const stepSeconds = 0.5

func sweepOf(mode string, bytes int64) results.Sweep {
	return results.Sweep{Mode: mode, Kernel: results.Semidirectional, MessageBytes: bytes, Messages: 100, Warmup: 10,
		Batch: 1}
}

// scatter returns a number from -1 to 1 that depends on its arguments alone.
func scatter(a, b, c int) float64 {
	h := (uint64(a)<<40 ^ uint64(b)<<20 ^ uint64(c)) * 0x9e3779b97f4a7c15
	h = (h ^ h>>29) * 0xbf58476d1ce4e5b9
	return float64(h>>48+h>>32&0xffff+h>>16&0xffff)/0x18000 - 1
}

func (f fabric) run() *results.Run {
	f.perHost, f.passes = max(f.perHost, 1), max(f.passes, 1)
	if f.host == nil {
		f.host = func(i int) string { return fmt.Sprintf("node%03d.example.org", i+1) }
	}
	if f.sweeps == nil {
		f.sweeps = []results.Sweep{sweepOf("tcp", 1<<20)}
	}
	written := time.Date(2026, 3, 14, 9, 26, 53, 0, time.UTC)
	run := &results.Run{Tool: "linktest", Version: "1.0.0", Written: written, Complete: true, Sweeps: f.sweeps,
		Cells: f.cells}
	run.Settings.Buffers = 1
	for rank := range f.ranks {
		run.Ranks = append(run.Ranks, results.Rank{Host: f.host(rank / f.perHost), Core: rank % f.perHost})
	}
	if f.ranks <= 128 {
		for sweep := range run.Sweeps {
			f.addSteps(run, sweep)
		}
	}
	return run
}

func (f fabric) cells(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
	s, n := &f.sweeps[sweep], f.ranks
	if s.Hosts > 0 {
		n = s.Hosts * f.perHost
	}
	for to := 0; to < n && from < n; to++ {
		for pass := 0; pass < f.passes && to != from; pass++ {
			mean := (2e-6 + float64(s.MessageBytes)/(10<<30)) * (1 + f.noise*scatter(from, to, pass))
			if from/f.perHost == to/f.perHost {
				mean /= 5
			}
			dst = append(dst, results.Cell{
				To: int32(to), Pass: int32(pass), Step: int32(pass*n + (from+to)%n), Samples: 100, Status: results.OK,
				Mean: mean, StdDev: mean * f.noise * (1 + scatter(to, from, 7)/2), Min: mean, Max: mean,
			})
			if f.edit != nil {
				f.edit(sweep, from, &dst[len(dst)-1])
			}
			if dst[len(dst)-1].Status == results.Untested {
				dst = dst[:len(dst)-1]
			}
		}
	}
	return dst, nil
}

func (f fabric) addSteps(run *results.Run, sweep int) {
	s := &run.Sweeps[sweep]
	s.Devices = slices.Repeat([]results.Device{{Name: "mlx5_0:1", Link: "4X HDR"}}, f.ranks)
	steps := make([]results.Summary, f.passes*f.ranks)
	for from := range f.ranks {
		cells, _ := f.cells(nil, sweep, from)
		for _, c := range cells {
			steps[c.Step].Add(c)
		}
	}
	for i, sum := range steps {
		step := results.Step{
			Pass: i / f.ranks, Start: float64(sweep*len(steps)+i) * stepSeconds, Duration: stepSeconds,
			Measured: int(sum.Measured), Failed: int(sum.Failed),
		}
		step.Min, step.Avg, step.Max = sum.Times()
		s.Steps = append(s.Steps, step)
	}
}

// retest adds retests of some pairs of the first sweep, each with a share of its first time.
func retest(run *results.Run, share float64, pairs ...[2]int) *results.Run {
	for _, pair := range pairs {
		row, _ := run.Row(nil, 0, pair[0])
		cell := row[slices.IndexFunc(row, func(c results.Cell) bool { return int(c.To) == pair[1] })]
		first := cell.Mean
		cell.Mean *= share
		run.Sweeps[0].Retests = append(run.Sweeps[0].Retests, results.Retest{From: pair[0], First: first, Cell: cell})
		run.Settings.Retests++
	}
	return run
}

func fail(c *results.Cell, cause results.Cause) {
	c.Status, c.Cause, c.Samples, c.Mean = results.Failed, cause, 0, math.NaN()
}

// slowPair returns an edit that makes one cell take three times as long.
func slowPair(a, b int) func(int, int, *results.Cell) {
	return func(_, from int, c *results.Cell) {
		if from == a && int(c.To) == b {
			c.Mean *= 3
		}
	}
}

// troubled returns 64 ranks on 32 hosts with a slow host, a slow cable and a cut pair, and the verdict on them.
func troubled(host func(int) string) (*results.Run, *diagnose.Result) {
	run := fabric{ranks: 64, perHost: 2, noise: 0.03, host: host, edit: func(_, from int, c *results.Cell) {
		a, b := min(from, int(c.To))/2, max(from, int(c.To))/2
		switch {
		case a == 2 && b == 20:
			fail(c, results.Timeout)
		case a != b && (a == 5 || b == 5):
			c.Mean, c.StdDev, c.Samples = c.Mean*2.2, c.StdDev*6, 45
		case a/8 != 3 && b/8 == 3 && a%4 == 1:
			c.Mean *= 1.6
		}
	}}.run()
	run.Job = results.Job{ID: "48151", Cluster: "juniper",
		Omitted: []results.OmittedNode{{Node: "node099", Reason: "drained: fan"}}}
	run.Settings.Command = "linktest run --mode tcp --size-messages 1MiB"
	retest(run, 0.98, [2]int{10, 33}, [2]int{11, 2}, [2]int{40, 10}, [2]int{11, 60}, [2]int{19, 11}, [2]int{10, 0})
	name := func(host int) string { return run.Ranks[2*host].Host }
	verdict := &diagnose.Result{Verdict: diagnose.Faulty, Reason: "Three faults were found.",
		Findings: []diagnose.Finding{
			{
				Kind: diagnose.KindHost, Severity: diagnose.Fault, Hosts: []string{name(5)}, Ranks: []int{10, 11},
				Confirmed: true,
				Summary:   name(5) + " is 2.2 times as slow as its like.", Remedy: "Drain it, and reseat its cable.",
				Evidence: []string{"248 pairs through it take 220 us; 3,712 that avoid it take 100 us."},
			},
			{
				Kind: diagnose.KindCable, Severity: diagnose.Fault, Ports: []string{"leaf4:21", "spine2:3"},
				Pairs:   [][2]int{{2, 50}, {58, 18}},
				Summary: "The cable from leaf4:21 to spine2:3 is slow.", Remedy: "Replace it.",
				Alternatives: []string{"port 3 of spine2"},
			},
			{
				Kind: diagnose.KindUnreachable, Severity: diagnose.Fault, Hosts: []string{name(2), name(20)},
				Pairs:   [][2]int{{4, 40}},
				Summary: name(2) + " cannot reach " + name(20) + ".", Remedy: "Check the routes between them.",
			},
		}}
	for leaf := range 4 {
		s := diagnose.Switch{Name: fmt.Sprint("leaf", leaf+1), Parents: []string{"spine1", "spine2"}}
		for host := range 8 {
			s.Hosts = append(s.Hosts, name(8*leaf+host))
		}
		verdict.Switches = append(verdict.Switches, s)
	}
	verdict.Switches = append(verdict.Switches, diagnose.Switch{Name: "spine1", Level: 1},
		diagnose.Switch{Name: "spine2", Level: 1})
	verdict.Comparison = &diagnose.Comparison{Row: func(dst []float64, from int) ([]float64, error) {
		for to := range 32 {
			ratio := 1 + 0.02*scatter(from, to, 1)
			if from == 5 || to == 5 {
				ratio *= 2.2
			} else if from == 17 || to == 17 {
				ratio /= 2
			}
			dst = append(dst, ratio)
		}
		return dst, nil
	}}
	for host := range 32 {
		verdict.Comparison.Hosts = append(verdict.Comparison.Hosts, name(host))
	}
	return run, verdict
}

// largeFabric returns 640 hosts below three levels of switches, with more findings than a report sets out.
func largeFabric() (*results.Run, *diagnose.Result) {
	run := fabric{ranks: 640, noise: 0.03, edit: func(_, from int, c *results.Cell) {
		if from/16 == 33 != (c.To/16 == 33) {
			c.Mean *= 2
		}
	}}.run()
	verdict := &diagnose.Result{Verdict: diagnose.Faulty, Reason: "Several faults were found.",
		Findings: []diagnose.Finding{
			{Kind: diagnose.KindUplink, Severity: diagnose.Fault, Switches: []string{"rack-leaf33"},
				Summary: "The uplink of rack-leaf33 is slow."},
			{Kind: diagnose.KindSwitch, Severity: diagnose.Fault, Switches: []string{"rack-spine2"},
				Summary: "rack-spine2 is slow."},
		}}
	for rank := range 16 {
		verdict.Findings[0].Ranks = append(verdict.Findings[0].Ranks, 33*16+rank)
	}
	for rank := 100; rank < 128; rank++ {
		verdict.Findings = append(verdict.Findings, diagnose.Finding{
			Kind: diagnose.KindBusy, Severity: diagnose.Warning, Hosts: []string{run.Ranks[rank].Host},
			Ranks: []int{rank}, Summary: "A host was busy.",
		})
	}
	for leaf := range 40 {
		s := diagnose.Switch{Name: fmt.Sprint("rack-leaf", leaf),
			Parents: []string{fmt.Sprint("rack-spine", leaf/8*2), fmt.Sprint("rack-spine", leaf/8*2+1)}}
		for _, rank := range run.Ranks[16*leaf:][:16] {
			s.Hosts = append(s.Hosts, rank.Host)
		}
		verdict.Switches = append(verdict.Switches, s)
	}
	for spine := range 10 {
		verdict.Switches = append(verdict.Switches, diagnose.Switch{Name: fmt.Sprint("rack-spine", spine), Level: 1,
			Parents: []string{"rack-core0", "rack-core1"}})
	}
	verdict.Switches = append(verdict.Switches, diagnose.Switch{Name: "rack-core0", Level: 2},
		diagnose.Switch{Name: "rack-core1", Level: 2})
	return run, verdict
}

// soak returns 60 passes in which one link dips for a while, another fails once, and a host is busy.
func soak() *results.Run {
	run := fabric{ranks: 8, passes: 60, noise: 0.03, edit: func(_, from int, c *results.Cell) {
		switch {
		case from+int(c.To) == 7 && from*int(c.To) == 10 && c.Pass >= 30 && c.Pass < 34:
			c.Mean *= 4
		case from == 6 && c.To == 0 && c.Pass == 45:
			fail(c, results.Timeout)
		}
	}}.run()
	for at := 4.0; at <= 240; at += 4 {
		for rank := range 8 {
			sample := results.HostSample{Rank: rank, At: at, Load: 0.02 + 0.01*scatter(rank, int(at), 0),
				MemoryPressure: math.NaN()}
			if rank == 2 && at > 120 && at <= 136 {
				sample.Load, sample.Counters = 0.8, map[string]uint64{"tcp/retransmits": 11}
			}
			run.Samples = append(run.Samples, sample)
		}
	}
	return run
}

func longName(i int) string {
	return fmt.Sprintf("compute-accelerated-partition-%04d.rack.hall-two.example.org", i)
}

// example is a run with options, and words that its report must hold.
type example struct {
	name string
	make func(*pdfreport.Options) *results.Run
	want []string
}

func plain(f fabric) func(*pdfreport.Options) *results.Run {
	return func(*pdfreport.Options) *results.Run { return f.run() }
}

func examples() []example {
	return slices.Concat(shapes(), studies(), loadExamples())
}

// shapes are runs of one sweep, of the sizes and outcomes that strain page 1.
func shapes() []example {
	return []example{
		{"two", plain(fabric{ranks: 2, noise: 0.03}), []string{"2 of 2 cells", "2 cells in 2 bins"}},
		{"seven", func(*pdfreport.Options) *results.Run {
			return retest(fabric{ranks: 7, noise: 0.01}.run(), 0.99, [2]int{1, 4})
		}, []string{"node007.example.org.6", "Every measured cell has 100 samples"}},
		{"troubled", func(o *pdfreport.Options) (run *results.Run) {
			run, o.Verdict = troubled(nil)
			o.Domain, o.MaskLow, o.MaskHigh = "example.org", 120e-6, 200e-6
			return run
		}, []string{
			"FAULTY", "Three faults were found. 1 node006.example.org is 2.2 times", "leaf4:21, spine2:3",
			"On the topology", "node006.10 to node017.33",
			"8 cells failed (timeout: 8)", "63 got worse by more than 15% and 61 as much better",
			"320 of 4,024 cells", "node099 left out", "Change in time node006 +12",
		}},
		{"long-names", func(o *pdfreport.Options) (run *results.Run) {
			run, o.Verdict = troubled(longName)
			o.Title, o.MaxTime, o.ReplaceSlowest = strings.Repeat("A title that goes on. ", 9), 150e-6, true
			return run
		}, []string{"…tition-0005.10", "WARNING: Figures Clipped!!!", "WARNING: Retest Times Plotted!!!"}},
		{"unlike-long-names", func(o *pdfreport.Options) (run *results.Run) {
			run, o.Verdict = troubled(func(i int) string {
				return fmt.Sprintf("%02d%s%02d", i, strings.Repeat("W", 56), i)
			})
			return run
		}, []string{"05WWW"}},
		{"large-fabric", func(o *pdfreport.Options) (run *results.Run) {
			run, o.Verdict = largeFabric()
			return run
		}, []string{"30 A host was busy.", "Of 52 switches, 28 are left out", "leaf33", "12 of 16", "16 of 16"}},
		{"many-faults", func(o *pdfreport.Options) (run *results.Run) {
			run, o.Verdict = slowHosts(20)
			return run
		}, []string{"7 more faults"}},
		{"thousand", plain(fabric{ranks: 1000, perHost: 8, noise: 0.03, edit: slowPair(700, 123)}),
			[]string{"Each block of 4 × 4 cells shows its worst",
				"slowest: node088.example.org.700 to node016.example.org.123"}},
		{"bisection", func(*pdfreport.Options) *results.Run {
			run := fabric{ranks: 16, edit: func(_, from int, c *results.Cell) {
				if c.Mean = 1.0 / 1024; from/8 == int(c.To)/8 {
					c.Status = results.Untested
				}
			}}.run()
			run.Settings.Bisection, run.Settings.Split = true, 8
			return retest(run, 0.5, [2]int{1, 9})
		}, []string{"Bisection bandwidth 8.0000 GiB/s", "plain point-to-point",
			"976.56 us (1.0000 GiB/s) -> 488.28 us (2.0000 GiB/s)"}},
		{"all-to-all", func(*pdfreport.Options) *results.Run {
			run := fabric{ranks: 5, edit: func(_, _ int, c *results.Cell) { c.Mean = 1e-3 }}.run()
			run.Settings.AllToAll = true
			run.Sweeps[0].AllToAll = []results.AllToAll{
				{MessageBytes: 1 << 20, Ranks: 5, Min: 1.0 / 256, Avg: 4e-3, Max: 5e-3},
				{After: true, MessageBytes: 1 << 20, Ranks: 5, Min: 5e-3, Avg: 6e-3, Max: 7e-3},
			}
			return run
		}, []string{"All-to-all before 3.9062 ms (1.0000 GiB/s)", "All-to-all speed-up 5.00 before, 3.33 after"}},
		{"partial", func(o *pdfreport.Options) *results.Run {
			run := fabric{ranks: 33, noise: 0.05, edit: func(_, _ int, c *results.Cell) {
				if c.Step > 11 {
					c.Status = results.Untested
				}
			}}.run()
			run.Complete, run.Stopped, run.Warnings = false, "interrupted", []string{"offset 4096: bad checksum"}
			run.Ranks[0].Shared, run.Settings.Rounds = true, 12
			run.Ranks[4].State, run.Ranks[4].Reason = results.Lost, "killed"
			o.Verdict = &diagnose.Result{Verdict: diagnose.Inconclusive, Reason: "Too few pairs were measured."}
			return run
		}, []string{"INCONCLUSIVE", "The run is incomplete: interrupted.", "bad checksum", "shared a core",
			"a sample of 12 rounds", "384 of 1,056", "lost killed"}},
		{"all-equal", plain(fabric{ranks: 12}), []string{"takes 0.0% longer", "Minimum time Average time Maximum time"}},
		{"all-failed", plain(fabric{ranks: 12, edit: func(_, _ int, c *results.Cell) { fail(c, results.Unreachable) }}),
			[]string{"failed (132)", "Point to point unknown unknown unknown", "The first 100 of 132"}},
		{"unknowns", func(*pdfreport.Options) *results.Run {
			run := fabric{ranks: 4, noise: 0.1, sweeps: []results.Sweep{sweepOf("", 0)},
				edit: func(_, _ int, c *results.Cell) {
					c.Samples, c.StdDev = results.Unknown, math.NaN()
				}}.run()
			run.Written, run.Settings.Retests, run.Settings.Buffers, run.Sweeps[0].Warmup = time.Time{},
				results.Unknown, results.Unknown, results.Unknown
			return run
		}, []string{"Date unknown", "Warm-up messages unknown", "Serial retests unknown", "Multiple buffers unknown",
			"0 B (0 B)"}},
		{"scripts", func(o *pdfreport.Options) *results.Run {
			o.Title = "Łódź Ελλάδα Київ Հայք ქართული"
			return fabric{ranks: 3, noise: 0.1, host: func(i int) string {
				return []string{"őrség", "узел", "κόμβος"}[i]
			}}.run()
		}, []string{"Łódź Ελλάδα Київ Հայք ქართული", "őrség.0", "узел.1", "κόμβος.2"}},
	}
}

// studies are runs of many sweeps or passes.
func studies() []example {
	return []example{
		{"soak", func(*pdfreport.Options) *results.Run { return soak() },
			[]string{"3 links failed", "at 0:03:03; 1", "at 0:02:0", "node003.example.org peak 80%",
				"tcp/retransmits 44 0:02:00 0:02:16"}},
		{"sizes-and-modes", func(*pdfreport.Options) *results.Run {
			var sweeps []results.Sweep
			for _, mode := range []string{"ucp", "tcp"} {
				for _, size := range []int64{0, 8, 1 << 10, 1 << 16, 1 << 22} {
					sweeps = append(sweeps, sweepOf(mode, size))
				}
			}
			return fabric{ranks: 8, noise: 0.2, sweeps: sweeps, edit: func(sweep, _ int, c *results.Cell) {
				c.Mean *= float64(1 + 3*(sweep/5))
			}}.run()
		}, []string{"ucp, semidirectional, 4 MiB (sweep 4, one of 10)", "Message sizes", "Messages of 64 KiB",
			"Sweep 9: tcp"}},
		{"scaling", func(*pdfreport.Options) *results.Run {
			var sweeps []results.Sweep
			for _, size := range []int64{1 << 10, 1 << 20} {
				for hosts := 2; hosts <= 32; hosts *= 2 {
					s := sweepOf("tcp", size)
					s.Hosts = hosts
					sweeps = append(sweeps, s)
				}
			}
			run := fabric{ranks: 32, sweeps: sweeps, edit: func(sweep, _ int, c *results.Cell) {
				c.Mean = float64(sweeps[sweep].MessageBytes) / (1 << 30) * max(1, float64(sweeps[sweep].Hosts)/8)
			}}.run()
			for i := range run.Sweeps {
				for step := range run.Sweeps[i].Steps {
					run.Sweeps[i].Steps[step].Measured = run.Sweeps[i].Hosts
				}
			}
			return run
		}, []string{"1 MiB, 32 hosts (sweep 9", "1 MiB 8 4 977 us 34.4 Gbit/s 100%",
			"1 MiB 32 16 3.91 ms 34.4 Gbit/s 25%"}},
		{"pairings", func(*pdfreport.Options) *results.Run {
			run := fabric{ranks: 9, passes: 12, edit: func(_, _ int, c *results.Cell) {
				c.Mean = float64(1+c.Pass%2) / 1024
			}}.run()
			run.Settings.Pairings, run.Settings.Seed = 12, 42
			for i := range run.Sweeps[0].Steps {
				run.Sweeps[0].Steps[i].Pairing = run.Sweeps[0].Steps[i].Pass
			}
			return run
		}, []string{"from seed 42", "12 pairings: minimum 17.2 Gbit/s, average 25.8 Gbit/s (dashed), " +
			"maximum 34.4 Gbit/s"}},
	}
}
