package tests

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"linktest/tests/harness"
)

// TestScripts runs the command-line sessions in scripts/. Each has linktest on
// PATH, the source tree in $ROOT, and the command `exits STATUS PROGRAM ARGS...`.
func TestScripts(t *testing.T) {
	bin := filepath.Dir(harness.Binary(t))
	testscript.Run(t, testscript.Params{
		Dir: "scripts",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("ROOT", harness.Root())
			env.Setenv("SLURM_CONF", os.DevNull)
			env.Values["t"] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "need": need},
	})
}

// exits runs a command that must end with one of the statuses, as in "exits 0,4 linktest run".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exited, ok := err.(interface{ ExitCode() int })
		if !ok {
			ts.Fatalf("%v", err)
		}
		status = exited.ExitCode()
	}
	if !slices.Contains(strings.Split(args[0], ","), strconv.Itoa(status)) {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// need skips the script unless the programs are installed.
func need(ts *testscript.TestScript, _ bool, programs []string) {
	harness.Need(ts.Value("t").(testing.TB), programs...)
}
