package submit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linktest/internal/base/exit"
	"linktest/launcher/internal/slurm"
	"linktest/tests/harness"
)

// TestMain lets the test program stand where the script expects linktest, and repeat what it gets.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "run" {
		profile, _ := os.ReadFile(os.Args[2])
		os.Stdout.WriteString(strings.Join(os.Args[3:], "|") + "|" + string(profile))
		return
	}
	m.Run()
}

func TestScriptKeepsTextAsText(t *testing.T) {
	const settings = "[output]\ntitle = '''\nPROFILE\nPROFILE7\n$(touch made) `touch made` \\\n#SBATCH -N9'''\n"
	const flag = "--title=a 'b' \"c\"\n$(touch made)"
	r, err := NewRequest("dir/odd \"name\"\n$(touch made)", "#!/usr/bin/env linktest\n#SBATCH -N2\n"+settings, []string{"-N3", ":", "-N4"})
	if err != nil {
		t.Fatal(err)
	}
	r.Flags, r.LeftOut = []string{flag}, slurm.LeftOut{"it's $(touch made)": {"n1"}}
	batch, err := r.Batch()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if got := harness.Run(t, dir, "sh", "-c", batch.Script).Want(t, 0).Stdout; got != flag+"|"+settings {
		t.Errorf("the run got\n%s", got)
	}
	if _, err := os.Stat(filepath.Join(dir, "made")); err == nil {
		t.Error("the shell ran the user's text")
	}
	d, err := slurm.ParseDirectives(batch.Script)
	if err != nil || len(d.Components) != 2 || strings.Join(d.Components[1], "|") != `--job-name=odd "name" $(touch made)|--no-kill|--no-requeue` {
		t.Errorf("the directives are %q, %v", d.Components, err)
	}
	if got := r.Option("nodes"); got != "3" {
		t.Errorf("--nodes is %s; the command line should beat the profile", got)
	}
}

func TestOutcomeIsTheRunsOwn(t *testing.T) {
	for status, want := range map[slurm.Status]exit.Status{
		{State: "COMPLETED"}: exit.OK, {State: "FAILED", Exit: 2}: exit.Usage, {State: "FAILED", Exit: 3}: exit.Fault,
		{State: "FAILED", Exit: 127}: exit.Failure, {State: "CANCELLED"}: exit.NoAnswer, {State: "TIMEOUT", Exit: 3}: exit.Fault,
		{State: "FAILED"}: exit.NoAnswer, {State: "NODE_FAIL", Exit: 1}: exit.Fault,
		{State: "COMPLETING", Exit: 3}: exit.Fault, {State: "COMPLETING", Exit: 127}: exit.Failure,
	} {
		if got := exit.Of(outcome("1", status)); got != want {
			t.Errorf("%+v gives %v, want %v", status, got, want)
		}
	}
}

func TestACompletingJobHasEndedOnlyIfItsRunHas(t *testing.T) {
	for _, c := range []struct {
		exit   int
		output string
		ended  bool
	}{
		{3, "", true},
		{0, "Result: r.sion\nVerdict: healthy. No fault among 4 hosts.\n", true},
		{0, "linktest: 40% tcp 1 MiB, step 7, 9s left\n", false},
		{0, "Verdict: inconclusive. The run stopped early.\n", false},
	} {
		if runEnded(slurm.Status{State: "COMPLETING", Exit: c.exit}, &follower{tail: []byte(c.output)}) != c.ended {
			t.Errorf("wrong for %+v", c)
		}
	}
}
