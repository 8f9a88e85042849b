package tests

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"linktest/results"
	"linktest/tests/conformance"
	"linktest/tests/harness"
)

func begin(t *testing.T, flags ...string) *harness.Running {
	return harness.Begin(t, conformance.Target{Mode: "tcp"}.Command(t, append([]string{"-s", "1000", "-n", "10"}, flags...)...))
}

func awaitEnd(t *testing.T, processes []procfs.Proc) {
	harness.Eventually(t, "the workers' end", func() bool {
		return !slices.ContainsFunc(processes, func(p procfs.Proc) bool { return harness.Alive(p.PID) })
	})
}

func TestRanksArePinnedWithinTheMask(t *testing.T) {
	harness.Need(t, "taskset")
	var mask unix.CPUSet
	_ = unix.SchedGetaffinity(0, &mask)
	last := 1023
	for !mask.IsSet(last) {
		last--
	}
	for _, wrap := range [][]string{nil, {"taskset", "-c", fmt.Sprint(last)}} {
		r := harness.Begin(t, conformance.Target{Mode: "shm", Wrap: wrap}.Command(t, "--tasks=2", "-s", "8", "--min-runtime=100s"))
		var masks [2]unix.CPUSet
		for rank := range masks {
			_ = unix.SchedGetaffinity(r.Rank(rank), &masks[rank])
		}
		r.Signal(r.Cmd.Process.Pid, syscall.SIGUSR1)
		r.Wait().Want(t, 4)
		host, _ := os.Hostname()
		for rank, got := range harness.Result(t, r.File).Ranks {
			if masks[rank].Count() != 1 || !masks[rank].IsSet(got.Core) || got.Host != host || wrap != nil && got.Core != last ||
				got.Shared != (wrap != nil || mask.Count() == 1) {
				t.Errorf("under %v, rank %d: %+v", wrap, rank, got)
			}
		}
	}
}

func TestKillingTheLauncherLeavesAFileAndNoWorker(t *testing.T) {
	for _, flag := range []string{"--parallel-sion-file=false", "--parallel-sion-file"} {
		r := begin(t, "--tasks=3", "--min-runtime=100s", flag)
		harness.Eventually(t, "every rank's cells", func() bool {
			r.AwaitCells()
			sum, _ := harness.Result(t, r.File).Summarize(0)
			return sum.Measured == 6
		})
		workers := r.Descendants()
		r.Signal(r.Cmd.Process.Pid, syscall.SIGKILL)
		r.Wait()
		awaitEnd(t, workers)
		run := harness.Result(t, r.File)
		if harness.WantSurvivors(t, run); run.Complete || len(workers) != 3 {
			t.Errorf("%s: complete %v, %d workers", flag, run.Complete, len(workers))
		}
		harness.Run(t, r.Cmd.Dir, harness.Binary(t), "report", "-i", "r.sion", "-o", "r.pdf").Want(t, 0)
	}
}

// The pair that works must reach the file while the step is still waiting for the one that does not.
func TestResultsAreSavedDuringAStepThatHangs(t *testing.T) {
	for _, flag := range []string{"--parallel-sion-file=false", "--parallel-sion-file"} {
		r := begin(t, "--tasks=4", "-n", "100000000", "--max-cell-time=500ms", "--timeout=100s", flag)
		harness.Eventually(t, "the first step", func() bool { return hasDataConnection(r.Rank(0)) })
		r.Signal(r.Rank(0), syscall.SIGSTOP)
		harness.Eventually(t, "the other pair's cells", func() bool { return harness.Matrix(t, harness.Result(t, r.File), 0)[1][2].Status == results.OK })
		r.Signal(r.Cmd.Process.Pid, syscall.SIGINT)
		r.Wait().Want(t, 4)
	}
}

// hasDataConnection counts on a rank in a meeting having four sockets: its port, its parent, and two to its partner.
func hasDataConnection(pid int) bool { return len(socketsOf(pid)) >= 4 }

func socketsOf(pid int) (sockets procfs.NetTCP) {
	process, _ := procfs.NewProc(pid)
	targets, _ := process.FileDescriptorTargets()
	fs, _ := procfs.NewFS(fmt.Sprintf("/proc/%d", pid))
	v4, _ := fs.NetTCP()  //nolint:staticcheck // good enough for a test
	v6, _ := fs.NetTCP6() //nolint:staticcheck // likewise
	for _, socket := range append(v4, v6...) {
		if slices.Contains(targets, fmt.Sprintf("socket:[%d]", socket.Inode)) {
			sockets = append(sockets, socket)
		}
	}
	return sockets
}

func TestLocalRunsListenOnLoopbackAndIgnoreStrangers(t *testing.T) {
	const listening = 10
	r := begin(t, "--tasks=3", "--min-runtime=4s", "--check-buffers")
	ports := 0
	for _, pid := range []int{r.Cmd.Process.Pid, r.Rank(0), r.Rank(1), r.Rank(2)} {
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(line), "Secret") {
			t.Errorf("the secret is in %q", line)
		}
		for _, socket := range socketsOf(pid) {
			if !socket.LocalAddr.IsLoopback() {
				t.Fatalf("process %d has a socket on %v", pid, socket.LocalAddr)
			}
			for i := 0; i < 40 && socket.St == listening; i++ {
				if conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", socket.LocalPort)); err == nil {
					defer conn.Close()
					_, _ = conn.Write(slices.Repeat([]byte{0xff}, i*3))
					ports++
				}
			}
		}
	}
	r.Wait().Want(t, 0)
	if harness.WantSurvivors(t, harness.Result(t, r.File)); ports < 4*40 {
		t.Errorf("only %d connections were made", ports)
	}
}

// With 36 ranks the even ones are inner nodes of the control tree.
func TestLosingInnerRanksLosesOnlyThem(t *testing.T) {
	r := begin(t, "--tasks=36", "-n", "2", "-w", "0", "--min-iterations=3", "--min-runtime=5s", "--timeout=8s", "--parallel-sion-file")
	dies, freezes := r.Rank(4), r.Rank(10)
	r.Signal(dies, syscall.SIGKILL)
	r.Signal(freezes, syscall.SIGSTOP)
	r.Wait().Want(t, 3)
	harness.WantSurvivors(t, harness.Result(t, r.File), 4, 10)
}

func TestAPausedRunGoesOn(t *testing.T) {
	r := begin(t, "--tasks=2", "--min-runtime=4s", "--timeout=2s")
	r.Signal(-r.Cmd.Process.Pid, syscall.SIGSTOP)
	harness.Run(t, "/", "sleep", "3")
	r.Signal(-r.Cmd.Process.Pid, syscall.SIGCONT)
	r.Wait().Want(t, 0)
}

func TestAFullDiskIsAClearError(t *testing.T) {
	dir := t.TempDir()
	wrap := append(conformance.Namespace(t), "unshare", "--mount", "sh", "-ec",
		`mkdir small; mount -t tmpfs -o size=32k none small; trap 'cp small/r.sion .' EXIT; "$@"`, "sh")
	o := harness.Run(t, dir, append(wrap, harness.Binary(t), "run", "-o", "small/r.sion", "-s", "8", "-n", "1", "--min-runtime=100s")...).Want(t, 1)
	if !regexp.MustCompile(`cannot write the result: .*r\.sion.*no space left on device`).MatchString(o.Stderr) {
		t.Error(o.Stderr)
	}
	if run := harness.Result(t, filepath.Join(dir, "r.sion")); run.Complete || len(run.Ranks) != 4 {
		t.Errorf("complete %v, %d ranks", run.Complete, len(run.Ranks))
	}
}

func TestProgressOnATerminalAndInALog(t *testing.T) {
	harness.Need(t, "script")
	const flags = " run --tasks 2 -s 8 --no-sion-file --min-runtime "
	cmd := harness.Command(t, t.TempDir(), "script", "-qec", `"$PROGRAM"`+flags+"1s", os.DevNull)
	cmd.Env = append(cmd.Env, "PROGRAM="+harness.Binary(t), "SHELL=/bin/sh")
	if o := harness.Start(t, cmd)().Want(t, 0); !regexp.MustCompile(`\r +\d+% \|.*\| +tcp 8 B, step \d+; left: about \w+, and at most \w+ of retests`).MatchString(o.Stdout) {
		t.Errorf("no bar in %q", o.Stdout)
	}
	o := harness.Run(t, t.TempDir(), append([]string{harness.Binary(t)}, strings.Fields(flags+"7s")...)...).Want(t, 0)
	if strings.Contains(o.Stderr, "\r") || !regexp.MustCompile(`(?m)^linktest: +\d+% tcp 8 B, step \d+; left: about \w+, and at most \w+ of retests$`).MatchString(o.Stderr) {
		t.Errorf("no plain line in %q", o.Stderr)
	}
}

func TestHostsAreSampled(t *testing.T) {
	r := begin(t, "--tasks=2", "--min-runtime=3s")
	r.Wait().Want(t, 0)
	samples := harness.Result(t, r.File).Samples
	for _, s := range samples {
		if s.Rank != 0 || !(s.Load >= 0 && s.Load <= 1) || s.At <= 0 {
			t.Errorf("%+v", s)
		}
	}
	if len(samples) == 0 {
		t.Error("no samples")
	}
}
