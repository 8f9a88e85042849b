package sionfile_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"linktest/results"
	"linktest/sionfile"
	"linktest/tests/synthetic"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string) *results.Run {
	t.Helper()
	file, err := sionfile.Open(path)
	check(t, err)
	t.Cleanup(func() { check(t, file.Close()) })
	return file.Run
}

func contents(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func create(t testing.TB, run *results.Run, parallel bool) (*sionfile.Writer, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run.sion")
	w, err := sionfile.Create(path, run, parallel)
	check(t, err)
	return w, path
}

func row(t testing.TB, run *results.Run, sweep, from int) []results.Cell {
	t.Helper()
	cells, err := run.Cells(nil, sweep, from)
	check(t, err)
	return cells
}

func measured(t testing.TB, run *results.Run) int64 {
	t.Helper()
	summary, err := run.Summarize(0)
	check(t, err)
	return summary.Measured
}

// near reports whether a cell was stored with the promised precision.
func near(got, want results.Cell) bool {
	within := func(a, b, share float64) bool { return math.Abs(a-b) <= share*b || math.IsNaN(a) && math.IsNaN(b) }
	return got.To == want.To && got.Pass == want.Pass && got.Samples == want.Samples && got.Status == want.Status && got.Cause == want.Cause &&
		within(got.Mean, want.Mean, 5e-7) && within(got.StdDev, want.StdDev, 0.008) &&
		within(got.Min, want.Min, 0.008) && within(got.Max, want.Max, 0.008) &&
		within(got.Mean-got.Min, want.Mean-want.Min, 0.008) && within(got.Max-got.Mean, want.Max-want.Mean, 0.008)
}

// eventful returns a run of 4 ranks and 3 sweeps in which every kind of record occurs.
func eventful() *results.Run {
	run := synthetic.Plan{Ranks: 4}.Run()
	run.Started = time.Date(2026, 12, 25, 11, 0, 0, 123456789, time.FixedZone("", 3600))
	run.Version, run.Topology = "1.0.0", "SwitchName=leaf0 Level=0 Nodes=node000000\n"
	run.Job = results.Job{ID: "4711", Cluster: "alpha", Omitted: []results.OmittedNode{{Node: "n9", Reason: "down", Fault: true}}}
	run.Settings = results.Settings{
		Title: "Prüfung \"1\"\n", Command: "linktest run --tasks 4", Serial: true, Bisection: true, Split: 2, AllToAll: true,
		AcrossHosts: true, ShuffleSteps: true, Pairings: 2, Rounds: 3, Seed: 1<<63 + 5, Retests: 10, Buffers: 4, RandomBuffer: true,
		BufferSeed: 42, CheckBuffers: true, GPUMemory: true, Timeout: 10,
		Limits: results.Limits{Threshold: 0.15, MinBandwidth: 1e9, MaxLatency: 2e-6, MinPortShare: 0.8},
	}
	run.Ranks[2] = results.Rank{Host: "b.example", Node: "b", Place: "spine.leaf1.b", Component: 1, Core: 7, NUMA: results.Unknown, CoreGroup: 4, Shared: true}
	run.Sweeps[0].Devices[2] = results.Device{Name: "mlx5_0:1", Address: "17", Rate: 25e9, Link: "4X HDR"}
	run.Sweeps = append(run.Sweeps,
		results.Sweep{Mode: "shm", Kernel: results.Bidirectional, MessageBytes: 1 << 33, Messages: 3, Warmup: 2, Batch: 8, Rail: "mlx5_0", Hosts: 2},
		run.Sweeps[0])
	return run
}

// play passes the events of the run to a writer, and to the run itself as they should read back.
func play(t testing.TB, w *sionfile.Writer, run *results.Run, cell func(sweep, from int, c results.Cell)) {
	t.Helper()
	for pass := range 2 {
		for sweep := range run.Sweeps {
			s := &run.Sweeps[sweep]
			for step := range 3 {
				for from := range run.Ranks {
					cell(sweep, from, eventfulCell(sweep, from, from^(step+1), pass))
				}
				s.Steps = append(s.Steps, results.Step{Pass: pass, Pairing: pass, Start: float64(len(s.Steps)) + 0.1, Duration: 0.25, Measured: 4, Failed: step % 2, Min: 1e-6, Avg: 2e-6, Max: 3e-6})
				w.Step(sweep, s.Steps[len(s.Steps)-1])
			}
			s.AllToAll = append(s.AllToAll, results.AllToAll{After: pass == 1, MessageBytes: 64, Ranks: 4, Min: 1e-5, Avg: 2e-5, Max: 3e-5, Failure: []string{"", "timeout"}[pass]})
			w.AllToAll(sweep, s.AllToAll[pass])
		}
		run.Samples = append(run.Samples, results.HostSample{Rank: 2 * pass, At: float64(pass + 1), Load: 0.5, Steal: 0.01, MemoryPressure: 0.02, Counters: map[string]uint64{"data0/rx_errors": 3}})
		w.Sample(run.Samples[pass])
		w.State(3, results.SetAside, "reached nobody")
		check(t, w.Checkpoint())
	}
	run.Sweeps[1].Retests = []results.Retest{
		{From: 1, First: 2e-5, Cell: eventfulCell(0, 1, 2, 1)},
		{From: 2, Purpose: results.OneWay, First: 3e-5, Cell: eventfulCell(1, 0, 3, 1)},
	}
	for _, retest := range run.Sweeps[1].Retests {
		w.Retest(1, retest)
	}
	run.Ranks[3].State, run.Ranks[3].Reason = results.Lost, "killed"
	w.State(3, results.Lost, "killed")
}

func eventfulCell(sweep, from, to, pass int) results.Cell {
	c := synthetic.Cell(from, to, 2*sweep+pass)
	if sweep == 1 && to == 3 && pass == 1 {
		c = results.Cell{To: int32(to), Status: results.Failed, Cause: results.RankLost}
	}
	c.Pass, c.Step = int32(pass), int32(3*pass+(from^to)-1)
	return c
}

// eventfulFiles returns that run as a closed file, and as it was before Close.
func eventfulFiles(t testing.TB) (closed, unclosed []byte) {
	t.Helper()
	run := eventful()
	w, path := create(t, run, false)
	play(t, w, run, w.Cell)
	check(t, w.Checkpoint())
	unclosed = contents(t, path)
	check(t, w.Close(true, ""))
	return contents(t, path), unclosed
}
