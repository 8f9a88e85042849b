package slurm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"linktest/internal/run/task"
	"linktest/tests/harness"
)

// TestMain lets the test program play a launcher and its tasks inside a cluster.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "as-task":
		t := task.FromEnv()
		fmt.Printf("ran %d/%d %s %s\n", t.Rank, t.Size, t.Node, os.Getenv("SECRET"))
	case "as-launcher":
		if err := playLauncher(); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
	default:
		m.Run()
	}
}

func playLauncher() error {
	job, err := Current()
	if id := os.Getenv("ATTACH"); id != "" {
		job, err = Lookup(context.Background(), id)
	}
	if err != nil {
		return err
	}
	var tasks int
	if n, _ := fmt.Sscan(os.Getenv("TASKS"), &tasks); n == 1 {
		job.SetTasks(tasks)
	}
	fmt.Printf("cluster %s, limited %v, %d switches\n", job.Cluster, time.Until(job.End) > 0, strings.Count(job.Topology, "SwitchName"))
	self, _ := os.Executable()
	launch := Launch{Argv: []string{self, "as-task"}, Env: []string{"SECRET=s"}}
	for {
		var said strings.Builder
		launch.Stderr = &said
		step, err := job.Start(context.Background(), launch)
		if err != nil {
			return err
		}
		var again bool
		if launch, again = step.Again(); again {
			fmt.Println("blamed", launch.Exclude)
			continue
		}
		var places []string
		for i, rank := range step.Ranks {
			if !strings.Contains(said.String(), fmt.Sprintf("ran %d/%d %s s\n", i, len(step.Ranks), rank.Node)) {
				return fmt.Errorf("rank %d is not on %s:\n%s", i, rank.Node, &said)
			}
			places = append(places, fmt.Sprintf("%s+%d", rank.Node, rank.Component))
		}
		fmt.Println(places)
		return nil
	}
}

func TestRanksRunWherePlanned(t *testing.T) {
	root := harness.NewCluster(t, 4, "MINICLUSTER_CONF=MessageTimeout=5\nKillOnBadExit=1")
	c := root.User()
	self, _ := os.Executable()
	root.Output("install", "-m755", self, c.Path("test"))
	path := ""
	if srun, _ := exec.LookPath("srun"); srun != "/usr/bin/srun" {
		path = "export PATH=" + filepath.Dir(srun) + ":/bin\n"
	}
	c.Write("job", "#!/bin/sh\n"+path+"exec ./test as-launcher\n")
	has := func(got harness.Outcome, want string) {
		t.Helper()
		if !strings.Contains(got.Stdout, want) {
			t.Errorf("want %s in\n%s%s", want, got.Stdout, got.Stderr)
		}
	}
	const each = "[n01+0 n02+0 n03+0 n04+0]"
	for options, want := range map[string]string{
		"-N4 -t5 --exclusive --export=NONE":            "cluster mini, limited true, 3 switches\n" + each,
		"-N4 --export=ALL,TASKS=2":                     "limited false, 3 switches\n[n01+0 n02+0]",
		"-wn0[1-2] --ntasks-per-node=2":                "[n01+0 n01+0 n02+0 n02+0]",
		"-wn0[1-2] -n3":                                "[n01+0 n01+0 n02+0]",
		"-wn0[1-2] --export=ALL,TASKS=5":               "[n01+0 n01+0 n01+0 n02+0 n02+0]",
		"-wn0[3-4] : -wn0[1-2] -n3":                    "[n03+0 n04+0 n01+1 n01+1 n02+1]",
		"-N4 --array=1 --export=ALL,SQUEUE_USERS=root": each,
	} {
		has(c.Wait(c.Sbatch(slices.Concat([]string{"-o", "slurm-%j.out"}, strings.Fields(options), []string{"job"})...)), want)
	}
	has(c.Run("salloc", "-N4", "./job"), each)
	has(c.Run("srun", "-N4", "sh", "-c", `[ $SLURM_PROCID != 0 ] || ./job`), each)

	het := c.Sbatch("-wn0[1-2]", ":", "-wn0[3-4]", "--wrap", "srun --het-group=0,1 sleep 100")
	c.AwaitState(het, "RUNNING")
	has(c.Run("env", "ATTACH="+het+"+1", "./job"), "[n01+0 n02+0 n03+1 n04+1]")
	pending := c.Sbatch("--hold", "job")
	has(c.Run("env", "ATTACH="+pending, "./job"), "it is pending (JobHeldUser)")
	c.Output("scancel", pending, het)
	has(c.Run("env", "ATTACH="+pending, "./job"), "its state is CANCELLED")
	has(c.Run("env", "ATTACH=999", "./job"), "job 999 is unknown")

	id := c.Sbatch("-N4", "--no-kill", "--wrap", "sleep 100")
	c.AwaitState(id, "RUNNING")
	local := c.Local
	root.Output("install", "-m755", self, local)
	has(c.Run("env", "ATTACH="+id, "TMPDIR="+local+"/tmp", filepath.Join(local, filepath.Base(self)), "as-launcher"), "blamed []\n"+each)
	if left, _ := filepath.Glob(local + "/../host/*/tmp/*"); len(left) > 0 {
		t.Errorf("copies are left: %s", left)
	}
	c.Fault("kill-slurmd", "n03")
	has(c.Run("env", "ATTACH="+id, "./job"), "blamed [n03]\n[n01+0 n02+0 n04+0]")
}

func TestAbsentRanksAreNamedWhateverTheOrder(t *testing.T) {
	step := Step{Ranks: []Rank{{"a", 0}, {"a", 0}, {"b", 0}, {"b", 0}, {"c", 1}}}
	got := step.Place([]string{"b", "b", "", "a", ""})
	if want := []Rank{{"b", 0}, {"b", 0}, {"a", 0}, {"a", 0}, {"c", 1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
