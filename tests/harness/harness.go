// Package harness gives end-to-end tests the real binary, and a uniform way to say what they lack.
package harness

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Root returns the top folder of the source tree.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Dir(filepath.Dir(filepath.Dir(file)))
}

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("make", "-s", "-C", Root(), "build").CombinedOutput()
})

// Binary returns the path of linktest, beside which its alias names lie. It is
// LINKTEST_BINARY if that is set; else it is built first.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("LINKTEST_BINARY"); path != "" {
		return path
	}
	if out, err := build(); err != nil {
		t.Fatalf("make build: %v\n%s", err, out)
	}
	return filepath.Join(Root(), "bin", "linktest")
}

// Lack skips a test for want of something that can be installed. Where
// LINKTEST_NO_SKIP is set, as in CI, it fails the test instead.
func Lack(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("LINKTEST_NO_SKIP") != "" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s (`sudo make deps` installs what the tests use)", what)
}

// IsLong reports whether the tests that take minutes are wanted, as under `make test-long`.
func IsLong() bool { return os.Getenv("LINKTEST_LONG") != "" }

// Long skips a test unless those are wanted.
func Long(t testing.TB) {
	t.Helper()
	if !IsLong() {
		t.Skip("takes long; `make test-long` runs it")
	}
}

// Need calls Lack unless all the programs are on PATH.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Lack(t, program)
		}
	}
}

// NeedRoot calls Lack for an ordinary user.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Lack(t, "root, to make network namespaces")
	}
}

// CommandLimit is how long a program may run.
var CommandLimit = 2 * time.Minute

// Command prepares a program to run in dir, for CommandLimit at most, with no way to reach a real Slurm.
func Command(t testing.TB, dir string, argv ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), CommandLimit)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "SLURM") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, "SLURM_CONF=/dev/null", "PWD="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 15 * time.Second
	return cmd
}

// Outcome is how a program ended.
type Outcome struct {
	Status         int // -1 after a signal
	Stdout, Stderr string
}

// Start starts a command and returns the function that waits for it.
func Start(t testing.TB, cmd *exec.Cmd) (wait func() Outcome) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return func() Outcome {
		t.Helper()
		var exited *exec.ExitError
		if err := cmd.Wait(); err != nil && !errors.As(err, &exited) {
			t.Fatalf("%v: %v\n%s%s", cmd.Args, err, &stdout, &stderr)
		}
		return Outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	}
}

// Run runs a program in dir to its end.
func Run(t testing.TB, dir string, argv ...string) Outcome {
	t.Helper()
	return Start(t, Command(t, dir, argv...))()
}

// Want ends the test unless the program had this exit status.
func (o Outcome) Want(t testing.TB, status int) Outcome {
	t.Helper()
	if o.Status != status {
		t.Fatalf("exit status %d, want %d\nstdout:\n%s\nstderr:\n%s", o.Status, status, o.Stdout, o.Stderr)
	}
	return o
}

// Eventually polls a condition, and ends the test if it stays false for a minute.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
