package harness

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"linktest/results"
	"linktest/sionfile"
)

// Running is a run that has begun to measure.
type Running struct {
	Cmd  *exec.Cmd
	File string
	Wait func() Outcome

	t testing.TB
}

// Launch starts a command that writes r.sion in its folder.
func Launch(t testing.TB, cmd *exec.Cmd) *Running {
	t.Helper()
	return &Running{Cmd: cmd, File: filepath.Join(cmd.Dir, "r.sion"), Wait: Start(t, cmd), t: t}
}

// Begin is Launch, and returns once the file can be read.
func Begin(t testing.TB, cmd *exec.Cmd) *Running {
	t.Helper()
	r := Launch(t, cmd)
	Eventually(t, "the result file", func() bool {
		if !Alive(cmd.Process.Pid) {
			o := r.Wait()
			t.Fatalf("the run ended at once with status %d\n%s%s", o.Status, o.Stdout, o.Stderr)
		}
		return r.Readable()
	})
	return r
}

// Readable reports whether the result file has been begun.
func (r *Running) Readable() bool {
	file, err := sionfile.Open(r.File)
	return err == nil && file.Close() == nil
}

// Alive reports whether a process exists and is not a zombie.
func Alive(pid int) bool {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	stat, err := process.Stat()
	return err == nil && stat.State != "Z"
}

// AwaitWork waits until a process has used another 50 ms of CPU time, which a rank does only in a timed loop.
func AwaitWork(t testing.TB, pid int) {
	t.Helper()
	used := func() float64 {
		process, _ := procfs.NewProc(pid)
		stat, err := process.Stat()
		if err != nil {
			t.Fatal(err)
		}
		return stat.CPUTime()
	}
	before := used()
	Eventually(t, "work in a rank", func() bool { return used() >= before+0.05 })
}

// Descendants returns the processes below the command's.
func (r *Running) Descendants() []procfs.Proc {
	all, _ := procfs.AllProcs()
	children := map[int][]procfs.Proc{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], process)
		}
	}
	found := children[r.Cmd.Process.Pid]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found
}

// Rank returns the process id of a rank of a local run.
func (r *Running) Rank(rank int) int {
	r.t.Helper()
	for _, process := range r.Descendants() {
		environment, _ := process.Environ()
		for _, name := range []string{"LINKTEST_RANK=", "OMPI_COMM_WORLD_RANK=", "PMI_RANK="} {
			if slices.Contains(environment, name+strconv.Itoa(rank)) {
				return process.PID
			}
		}
	}
	r.t.Fatalf("rank %d has no process", rank)
	return 0
}

// Signal sends a signal to a process of the run.
func (r *Running) Signal(pid int, signal syscall.Signal) {
	r.t.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		r.t.Fatal(err)
	}
}

// AwaitCells waits until the growing file holds a measured cell.
func (r *Running) AwaitCells() {
	r.t.Helper()
	Eventually(r.t, "a saved cell", func() bool {
		file, err := sionfile.Open(r.File)
		if err != nil {
			return false
		}
		defer file.Close()
		sum, err := file.Run.Summarize(0)
		return err == nil && sum.Measured > 0
	})
}

// Result opens a result file for the length of a test.
func Result(t testing.TB, path string) *results.Run {
	t.Helper()
	file, err := sionfile.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file.Run
}

// Matrix returns a sweep's cells by sender and receiver, passes merged.
func Matrix(t testing.TB, run *results.Run, sweep int) [][]results.Cell {
	t.Helper()
	matrix := make([][]results.Cell, len(run.Ranks))
	for from := range matrix {
		row, err := run.Row(nil, sweep, from)
		if err != nil {
			t.Fatal(err)
		}
		matrix[from] = make([]results.Cell, len(matrix))
		for _, cell := range row {
			matrix[from][cell.To] = cell
		}
	}
	return matrix
}

// WantSurvivors fails a test unless exactly the victims are lost, and every pair of the others has its times.
func WantSurvivors(t testing.TB, run *results.Run, victims ...int) {
	t.Helper()
	for rank, r := range run.Ranks {
		if lost := slices.Contains(victims, rank); lost && r.State != results.Lost || !lost && r.State != results.Active {
			t.Errorf("rank %d is %v (%s); the victims are %v", rank, r.State, r.Reason, victims)
		}
	}
	for sweep := range run.Sweeps {
		for from, row := range Matrix(t, run, sweep) {
			for to, c := range row {
				if from == to || slices.Contains(victims, from) || slices.Contains(victims, to) {
					continue
				}
				if c.Status != results.OK || c.Samples < 1 || c.Min <= 0 || c.Min > c.Mean || c.Mean > c.Max {
					t.Fatalf("sweep %d, cell %d to %d: %v %v %+v", sweep, from, to, c.Status, c.Cause, c)
				}
			}
		}
	}
}
