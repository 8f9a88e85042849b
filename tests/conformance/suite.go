// Package conformance is the one suite that every transport passes. It drives the
// real binary, so real processes move real data through the real library.
package conformance

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"linktest/results"
	"linktest/tests/harness"
)

// Target is a transport in a setting where it works.
type Target struct {
	Mode    string
	Flags   []string
	Env     []string
	Wrap    []string // a command that ends by exec'ing its arguments, such as Namespace
	Largest int64    // message size; 0 for past 2 GiB
	Timeout string   // 4s if empty
	Fragile bool     // the library or its launcher ends the run when a rank dies
	Dragged bool     // the library may abort the partner of a rank that dies
	OnGPU   bool     // the buffers are out of the test's reach
	Reads   bool     // it has the read kernel

	OneLink  bool // an endpoint holds no more at a time
	Emulated bool // every second counts
}

// Namespace returns a Wrap that leaves a library no network but loopback.
func Namespace(t testing.TB) []string {
	t.Helper()
	harness.Need(t, "unshare", "ip")
	wrap := []string{"unshare", "--net", "sh", "-ec", `ip link set lo up; exec "$@"`, "sh"}
	if os.Geteuid() != 0 {
		wrap = slices.Insert(wrap, 1, "--map-root-user")
	}
	if exec.Command(wrap[0], append(wrap[1:], "true")...).Run() != nil {
		harness.Lack(t, "the right to make a network namespace")
	}
	return wrap
}

// Run runs the suite.
func (x Target) Run(t *testing.T) {
	for _, kernel := range []results.Kernel{results.Semidirectional, results.Bidirectional, results.Unidirectional} {
		t.Run(string(kernel), func(t *testing.T) { x.sizes(t, kernel) })
	}
	t.Run(string(results.Read), x.read)
	t.Run("past 2 GiB", x.huge)
	t.Run("damaged data", x.damage)
	t.Run("peer dies", func(t *testing.T) { x.lose(t, syscall.SIGKILL) })
	t.Run("sender dies in a stream", x.loseSender)
	t.Run("peer freezes", func(t *testing.T) { x.lose(t, syscall.SIGSTOP) })
	t.Run("signals", x.signals)
	t.Run("loads", x.loads)
}

// Command prepares a run of the target that writes r.sion.
func (x Target) Command(t *testing.T, flags ...string) *exec.Cmd {
	cmd := harness.Command(t, t.TempDir(), slices.Concat(x.Wrap,
		[]string{harness.Binary(t), "run", "--mode", x.Mode, "-o", "r.sion", "--no-report", "--num-slowest=1", "--timeout", cmp.Or(x.Timeout, "4s")},
		x.Flags, flags)...)
	cmd.Env = append(cmd.Env, x.Env...)
	return cmd
}

func (x Target) finish(t *testing.T, flags ...string) *results.Run {
	cmd := x.Command(t, flags...)
	harness.Start(t, cmd)().Want(t, 0)
	run := harness.Result(t, filepath.Join(cmd.Dir, "r.sion"))
	harness.WantSurvivors(t, run)
	return run
}

// sizes straddles the points at which transports change their ways.
func (x Target) sizes(t *testing.T, kernel results.Kernel) {
	var sizes []string
	for _, size := range []int64{0, 1, 8, 57, 1000, 4097, 65536, 1<<20 + 3} {
		if x.Largest == 0 || size <= x.Largest {
			sizes = append(sizes, strconv.FormatInt(size, 10))
		}
	}
	if kernel.Streams() {
		// More than any window, once.
		x.finish(t, "--tasks=2", "--kernel", string(kernel), "-s", "8,5000", "-n", "300", "--check-buffers")
	}
	run := x.finish(t, "--tasks=3", "--kernel", string(kernel), "-s", strings.Join(sizes, ","), "-n", "9", "-w", "2",
		"--check-buffers", "--num-multiple-buffers=3", "--seed-buffers=7", "--all-to-all="+strconv.FormatBool(kernel == results.Semidirectional))
	if len(run.Sweeps) != len(sizes) {
		t.Fatalf("%d sweeps for %d sizes", len(run.Sweeps), len(sizes))
	}
	for _, sweep := range run.Sweeps {
		if run.Settings.AllToAll && (len(sweep.AllToAll) != 2 || !(sweep.AllToAll[0].Min > 0) || !(sweep.AllToAll[1].Min > 0)) {
			t.Errorf("all-to-all of %d bytes: %+v", sweep.MessageBytes, sweep.AllToAll)
		}
	}
}

// read runs the read kernel, or sees it refused.
func (x Target) read(t *testing.T) {
	if x.Reads {
		x.sizes(t, results.Read)
	} else {
		o := harness.Start(t, x.Command(t, "--tasks=2", "--kernel=read"))().Want(t, 2)
		wantText(t, o.Stderr, "mode "+x.Mode+" has no RDMA read; --kernel read needs --mode ibverbs")
	}
}

func wantText(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("no %q in:\n%s", want, text)
	}
}

func (x Target) huge(t *testing.T) {
	if x.Largest == 0 {
		harness.Long(t)
	}
	size := cmp.Or(x.Largest, 2<<30+4099)
	fs, _ := procfs.NewDefaultFS()
	if info, err := fs.Meminfo(); err != nil || int64(*info.MemAvailableBytes) < 5*size {
		t.Skipf("needs %d MiB of free memory", 5*size>>20)
	}
	x.finish(t, "--tasks=2", "-s", strconv.FormatInt(size, 10), "-n", "1", "-w", "0", "--check-buffers", "--num-slowest=0", "--timeout=60s")
}

// damage shows that the check can fail, by changing a byte in what one rank sends.
func (x Target) damage(t *testing.T) {
	if x.OnGPU {
		t.Skip("the test cannot reach buffers on the GPU")
	}
	r := harness.Begin(t, x.Command(t, "--tasks=2", "-s", "4096", "-n", "4", "--check-buffers", "--min-runtime=100s"))
	flipSendBuffer(t, r.Rank(1))
	harness.Eventually(t, "a corrupt cell", func() bool {
		return harness.Matrix(t, harness.Result(t, r.File), 0)[0][1].Cause == results.Corrupt
	})
	r.Signal(r.Cmd.Process.Pid, syscall.SIGINT)
	if o := r.Wait().Want(t, 3); !strings.Contains(o.Stderr, "byte 100 of a message arrived as") {
		t.Errorf("the damage is not described:\n%s", o.Stderr)
	}
}

// flipSendBuffer finds the pages that start with the buffers' fixed pattern.
func flipSendBuffer(t *testing.T, pid int) {
	process, _ := procfs.NewProc(pid)
	maps, _ := process.ProcMaps()
	memory, err := os.OpenFile(fmt.Sprintf("/proc/%d/mem", pid), os.O_RDWR, 0)
	if err != nil {
		t.Skipf("cannot reach into a child process: %v", err)
	}
	defer memory.Close()
	head, flipped := make([]byte, 101), 0
	for _, m := range maps {
		if !m.Perms.Write || m.Pathname != "" {
			continue
		}
		for page := int64(m.StartAddr); page < min(int64(m.EndAddr), int64(m.StartAddr)+64<<20); page += 4096 {
			if _, err := memory.ReadAt(head, page); err == nil && binary.LittleEndian.Uint64(head) == 0x9e3779b97f4a7c15 {
				if _, err := memory.WriteAt([]byte{^head[100]}, page+100); err == nil {
					flipped++
				}
			}
		}
	}
	if flipped == 0 {
		t.Fatal("found no send buffer")
	}
}

func (x Target) lose(t *testing.T, signal syscall.Signal) {
	const victim = 2
	r := harness.Begin(t, x.Command(t, "--tasks=4", "-s", strconv.FormatInt(min(cmp.Or(x.Largest, 1<<17), 1<<17), 10),
		"-n", "20",
		"--min-runtime=3s", "--grace=0"))
	pid := r.Rank(victim)
	r.Signal(pid, signal)
	o := r.Wait().Want(t, 3)
	t.Log(o.Stderr)
	run := harness.Result(t, r.File)
	if !strings.Contains(o.Stderr, fmt.Sprintf("rank %d on ", victim)) || run.Ranks[victim].State != results.Lost {
		t.Error("the victim is not named")
	}
	harness.Eventually(t, "the victim's end", func() bool { return !harness.Alive(pid) })
	t.Run("the others go on", func(t *testing.T) { x.wantOthersMeasured(t, run, victim) })
}

func (x Target) wantOthersMeasured(t *testing.T, run *results.Run, victim int) {
	if x.Fragile {
		t.Skip("the library or its launcher ends the run when a rank dies")
	}
	victims := []int{victim}
	for partner, row := range harness.Matrix(t, run, 0) {
		if x.Dragged && run.Ranks[partner].State == results.Lost && row[victim].Status == results.Failed {
			victims = []int{victim, partner}
		}
	}
	harness.WantSurvivors(t, run, victims...)
	failed := 0
	for _, step := range run.Sweeps[0].Steps {
		failed += step.Failed
	}
	if failed > 2 || !run.Complete {
		t.Errorf("%d cells failed, complete: %v; only the pair under way should have", failed, run.Complete)
	}
}

// loseSender leaves the receiver with messages that are announced and can no longer be
// fetched. A library that copies them out of the sender's process must not take it down too.
func (x Target) loseSender(t *testing.T) {
	if x.Fragile {
		t.Skip("the library or its launcher ends the run when a rank dies")
	}
	if x.Dragged {
		t.Skip("the library may abort the partner of a rank that dies")
	}
	r := harness.Begin(t, x.Command(t, "--tasks=2", "--unidirectional", "-s", strconv.FormatInt(min(cmp.Or(x.Largest, 1<<20), 1<<20), 10),
		"-n", "100000000", "--timeout=60s"))
	sender, receiver := r.Rank(0), r.Rank(1)
	harness.AwaitWork(t, receiver)
	r.Signal(receiver, syscall.SIGSTOP)
	time.Sleep(100 * time.Millisecond) // lets the sender fill its window
	r.Signal(sender, syscall.SIGKILL)
	harness.Eventually(t, "the sender's end", func() bool { return !harness.Alive(sender) })
	r.Signal(receiver, syscall.SIGCONT)
	t.Log(r.Wait().Want(t, 3).Stderr)
	harness.WantSurvivors(t, harness.Result(t, r.File), 0)
}

// signals reach a worker, which has the library loaded, and the launcher.
func (x Target) signals(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1} {
		r := harness.Begin(t, x.Command(t, "--tasks=2", "-s", "1000", "-n", "10", "--min-runtime=100s"))
		if signal == syscall.SIGINT {
			r.AwaitCells()
		}
		workers := []int{r.Rank(0), r.Rank(1)}
		if r.Signal(workers[1], signal); signal == syscall.SIGTERM {
			r.Signal(r.Cmd.Process.Pid, signal)
		}
		r.Wait().Want(t, 4)
		if run := harness.Result(t, r.File); run.Complete || !strings.Contains(run.Stopped, "SIG") || len(run.Warnings) > 0 {
			t.Errorf("%v: complete %v, stopped %q, warnings %v", signal, run.Complete, run.Stopped, run.Warnings)
		}
		harness.Eventually(t, "the workers' end", func() bool { return !slices.ContainsFunc(workers, harness.Alive) })
	}
}
