package tests

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"linktest/tests/harness"
)

func TestTwoRunsWithOneOutputNameBothEndWhole(t *testing.T) {
	for _, layout := range []string{"--parallel-sion-file=false", "--parallel-sion-file"} {
		first := begin(t, "--tasks=4", "--min-runtime=100s", layout)
		dir, linktest := first.Cmd.Dir, harness.Binary(t)
		second := harness.Run(t, dir, linktest, "run", "--tasks=3", "-s", "8", "-n", "5", "-o", "r.sion",
			layout).Want(t, 0)
		if !strings.Contains(second.Stdout, "Result: r-2.sion\nReport: r-2.pdf\n") {
			t.Errorf("the second run printed\n%s%s", second.Stdout, second.Stderr)
		}
		harness.WantSurvivors(t, harness.Result(t, filepath.Join(dir, "r-2.sion")))
		harness.Run(t, dir, linktest, "export", "r-2.sion", "-o", "r.sion").Want(t, 2)

		first.AwaitCells()
		first.Signal(first.Cmd.Process.Pid, syscall.SIGUSR1)
		if out := first.Wait().Want(t, 4).Stdout; !strings.Contains(out, "4 on 1 host") {
			t.Errorf("the first run printed\n%s", out)
		}
		if run := harness.Result(t, first.File); len(run.Ranks) != 4 || len(run.Warnings) > 0 {
			t.Errorf("the first result has %d ranks and the warnings %q", len(run.Ranks), run.Warnings)
		}
		if left, _ := filepath.Glob(filepath.Join(dir, ".*")); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
	}
}

func TestAKilledRunDoesNotHoldItsName(t *testing.T) {
	killed := begin(t, "--tasks=2", "--min-runtime=100s")
	killed.Signal(killed.Cmd.Process.Pid, syscall.SIGKILL)
	killed.Wait()
	next := harness.Run(t, killed.Cmd.Dir, harness.Binary(t), "run", "--tasks=3", "-s", "8", "-o", "r.sion",
		"--no-report")
	if !strings.Contains(next.Want(t, 0).Stderr, "kept the existing r.sion") {
		t.Errorf("the next run printed\n%s", next.Stderr)
	}
}
