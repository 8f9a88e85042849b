package conformance

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"linktest/results"
	"linktest/tests/harness"
)

// loads is the part of the suite that needs several links at once.
func (x Target) loads(t *testing.T) {
	if x.OneLink {
		for flag := range strings.FieldsSeq("--streams=2 --pattern=ring --pattern=incast --latency-under-load=bulk") {
			o := harness.Start(t, x.Command(t, "--tasks=4", flag))().Want(t, 2)
			setting, _, _ := strings.Cut(flag, "=")
			wantText(t, o.Stderr, "mode "+x.Mode+" holds one link at a time, and "+setting)
		}
		return
	}
	t.Run("every pattern", x.everyPattern)
	t.Run("a rank dies in a ring", func(t *testing.T) { x.loseInLoad(t, syscall.SIGKILL, "--pattern=ring") })
}

func (x Target) loadSize() string { return fmt.Sprint("--size=", min(cmp.Or(x.Largest, 70000), 70000)) }

// everyPattern runs them all at once, since starting a library takes longer than they do.
func (x Target) everyPattern(t *testing.T) {
	flags := []string{"--rings=0", "--streams=2", "--unidirectional", x.loadSize(), "-n", "4", "-w", "1",
		"--check-buffers", "--load-time=50ms", "--max-cell-time=100ms", "--num-slowest=0"}
	if x.Emulated {
		x.wantCells(t, append(flags, "--tasks=3", "--pattern=pairs,ring,incast", "--rounds=1"), 2, 3, 2)
		return
	}
	// Of the two ranks that make a load, both send in bulk and one in an incast.
	x.wantCells(t, append(flags, "--tasks=4", "--pattern=pairs,ring,incast", "--latency-under-load=bulk,incast"),
		12, 4, 12, 4, 4, 4, 4, 2)
}

// wantCells wants so many measured cells in each sweep of a run. The second is the ring.
func (x Target) wantCells(t *testing.T, flags []string, want ...int64) {
	cmd := x.Command(t, flags...)
	o := harness.Start(t, cmd)().Want(t, 0)
	run := harness.Result(t, filepath.Join(cmd.Dir, "r.sion"))
	if len(run.Sweeps) != len(want) || !run.Complete {
		t.Fatalf("%d sweeps, want %d\n%s%s", len(run.Sweeps), len(want), o.Stdout, o.Stderr)
	}
	for sweep, cells := range want {
		sum, err := run.Summarize(sweep)
		if lowest, _, _ := sum.Times(); err != nil || sum.Measured != cells || sum.Failed > 0 || !(lowest > 0) {
			t.Errorf("sweep %d: %+v, %v; want %d cells\n%s", sweep, sum, err, cells, o.Stderr)
		}
	}
	reduced := run.Sweeps[1].AllReduce
	if timed := len(reduced) == 1 && reduced[0].Min > 0; timed != (x.Mode == "mpi") {
		t.Errorf("the all-reduce of mode %s: %+v", x.Mode, reduced)
	}
}

// loseInLoad stops one of six ranks while flows run, and wants every sweep to go on without it.
func (x Target) loseInLoad(t *testing.T, signal syscall.Signal, flags ...string) {
	const victim = 2
	switch {
	case x.Fragile || x.Dragged:
		t.Skip("the library or its launcher ends other ranks when one dies")
	case x.Emulated:
		t.Skip("takes too long under emulation")
	}
	// The run must outlast its first saving, which shows that the flows have begun.
	flags = append(flags, "--tasks=6", x.loadSize(), "--load-time=100ms", "--rings=1", "--min-iterations=2",
		"--min-runtime=4s", "--grace=0", "--num-slowest=0")
	r := harness.Begin(t, x.Command(t, flags...))
	pid := r.Rank(victim)
	r.AwaitCells()
	r.Signal(pid, signal)
	o := r.Wait().Want(t, 3)
	run := harness.Result(t, r.File)
	for rank, state := range run.Ranks {
		if (state.State != results.Active) != (rank == victim) {
			t.Errorf("rank %d is %v\n%s", rank, state.State, o.Stderr)
		}
	}
	// In shared memory, the victim may die with a lock that a neighbour's library then waits for.
	if !run.Complete && (x.Mode != "ofi" || !strings.Contains(run.Stopped, "the library never returned")) {
		t.Errorf("the run is not complete: %s", run.Stopped)
	}
	for sweep, s := range run.Sweeps {
		if len(s.Steps) == 0 || s.Steps[len(s.Steps)-1].Pass == 0 {
			t.Errorf("sweep %d has no second pass: %+v\n%s", sweep, s.Steps, o.Stderr)
		}
		for from, row := range harness.Matrix(t, run, sweep) {
			for to, cell := range row {
				if cell.Status == results.Failed && from != victim && to != victim {
					t.Errorf("sweep %d: %d to %d failed: %v\n%s", sweep, from, to, cell.Cause, o.Stderr)
				}
			}
		}
	}
}
