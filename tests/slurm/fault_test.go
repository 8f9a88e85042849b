package slurm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linktest/results"
	"linktest/sionfile"
	"linktest/tests/harness"
)

func TestShapedLinkReadsItsRate(t *testing.T) {
	c := harness.NewCluster(t, 2).User()
	c.Fault("slow-node", "n02", "200mbit")
	c.Write("p.toml", header+brief)
	// On a busy machine the shaper itself can fall behind, so a low reading is taken again.
	var rates []float64
	for range 5 {
		id := c.Sbatch("-N2", "p.toml", "--size=4MiB", "--messages=3", "--warmup=1")
		c.Wait(id).Want(t, 0)
		run := harness.Result(t, c.Path(id+".sion"))
		rate := func(from int) float64 { return run.Sweeps[0].Bandwidth(cells(t, run, from)[0].Mean) * 8 / 1e6 }
		if rates = []float64{rate(0), rate(1)}; slices.Min(rates) >= 180 {
			break
		}
	}
	if t.Logf("measured %.1f Mbit/s", rates); slices.Min(rates) < 180 || slices.Max(rates) > 220 {
		t.Error("that is not within 10% of the link's 200")
	}
}

// underWay waits until a running test has saved a step.
func underWay(t *testing.T, path string) {
	t.Helper()
	harness.Eventually(t, "a step in "+path, func() bool {
		file, err := sionfile.Open(path)
		if err != nil {
			return false
		}
		defer file.Close()
		return len(file.Run.Sweeps) > 0 && len(file.Run.Sweeps[0].Steps) > 0
	})
}

func TestStoppedRunsAreSaved(t *testing.T) {
	t.Parallel()
	root := harness.NewCluster(t, 4)
	evenOut(root, 4)
	c := root.User()
	c.Write("p.toml", header+judged)
	for name, stop := range map[string]func(id string) []string{
		"scancel": func(id string) []string { return []string{"scancel", id} },
		"SIGUSR1": func(id string) []string { return []string{"scancel", "--batch", "--signal=USR1", id} },
	} {
		t.Run(name, wrap(c, func(t *testing.T, c *harness.Cluster) {
			id := c.Sbatch("p.toml", "--min-runtime=4m")
			underWay(t, c.Path(id+".sion"))
			c.Output(stop(id)...)
			c.Wait(id).Want(t, 4)
			run := harness.Result(t, c.Path(id+".sion"))
			equal(t, "complete", run.Complete, false)
			equal(t, "nodes", nodesOf(run), all)
			has(t, matrix(t, run), "^[^x]*o[^x]*$")
		}))
	}
	t.Run("time limit", wrap(c, func(t *testing.T, c *harness.Cluster) {
		// Limits are whole minutes, but an end can be set to the second.
		id := c.Sbatch("-N4", "-t5", "--wrap", "until [ -e go ]; do sleep 0.1; done; linktest run p.toml --min-runtime=4m --no-report=false")
		c.AwaitState(id, "RUNNING")
		root.For(t).Output("scontrol", "update", "job="+id, "endtime=now+25")
		c.Write("go", "")
		has(t, c.Wait(id).Want(t, 4).Stdout, "time limit")
		equal(t, "state", c.JobField(id, "State"), "FAILED")
		has(t, matrix(t, harness.Result(t, c.Path(id+".sion"))), "^[^x]*o[^x]*$")
		has(t, c.Read(id+".pdf"), "^%PDF")
	}))
}

func TestCutPair(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, 4).User()
	c.Write("p.toml", header+brief)
	c.Fault("cut-pair", "n02", "n04")
	id := strings.TrimSpace(c.Run("linktest", "submit", "p.toml", "--wait", "--timeout=2s").Want(t, 3).Stdout)
	equal(t, "cells", matrix(t, harness.Result(t, c.Path(id+".sion"))), "-ooo o-ox oo-o oxo-")
}

// survivors checks that all pairs without rank 2 of 4 were measured.
func survivors(t *testing.T, run *results.Run) {
	t.Helper()
	equal(t, "nodes", nodesOf(run), "n01 n02 n03! n04")
	has(t, matrix(t, run), "^-o.o o-.o ..-. oo.-$")
}

func TestNodeDiesMidRun(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, 4).User()
	evenOut(c, 4)
	c.Write("p.toml", header+judged)
	wait := harness.Start(t, c.Command("linktest", "submit", "p.toml", "--wait", "--min-runtime=6s", "--timeout=3s"))
	const id = "1"
	underWay(t, c.Path(id+".sion"))
	c.Fault("kill-node", "n03")
	// The job itself stays COMPLETING until Slurm gives the node up.
	has(t, wait().Want(t, 3).Stderr, "n03.*lost|lost.*n03")
	equal(t, "state", c.JobField(id, "State"), "COMPLETING")
	survivors(t, harness.Result(t, c.Path(id+".sion")))
}

func TestSlurmdIsDeadAtLaunch(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, 4).User()
	c.Write("p.toml", header+brief)
	id := c.Sbatch("-N4", "--no-kill", "--wrap", "sleep 100")
	c.AwaitState(id, "RUNNING")
	c.Fault("kill-slurmd", "n03")
	has(t, both(c.Run("linktest", "attach", id, "p.toml", "--quick").Want(t, 3)), "n03")
	run := whole(t, c.Path(id+".sion"), "n01 n02 n04")
	if o := run.Job.Omitted; len(o) != 1 || o[0].Node != "n03" || !o[0].Fault {
		t.Errorf("omitted: %+v", o)
	}
}

// withTaskProlog returns a user's view of a cluster of four nodes that run a script before each task.
func withTaskProlog(t *testing.T, script string) *harness.Cluster {
	prolog := filepath.Join(harness.PublicDir(t), "prolog")
	if err := os.WriteFile(prolog, []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	return harness.NewCluster(t, 4, "MINICLUSTER_CONF=TaskProlog="+prolog).User()
}

func TestRankNeverJoins(t *testing.T) {
	t.Parallel()
	const hang = "#!/bin/sh\n[ $SLURMD_NODENAME != n03 ] || [ $SLURM_STEP_ID != 0 ] || sleep 100\n"
	c := withTaskProlog(t, hang)
	c.Write("p.toml", header+brief)
	id := c.Sbatch("p.toml", "--start-timeout=4s")
	has(t, c.Wait(id).Want(t, 3).Stdout, "n03")
	run := harness.Result(t, c.Path(id+".sion"))
	survivors(t, run)
	equal(t, "state", run.Ranks[2].State, results.Absent)
}

func TestProgramIsOnTheLoginNodeOnly(t *testing.T) {
	t.Parallel()
	root := harness.NewCluster(t, 2)
	c := root.User()
	c.Write("p.toml", brief)
	root.Output("cp", c.Bin+"/linktest", c.Local)
	c.Run("salloc", "-N2", "env", "TMPDIR="+c.Local+"/tmp", c.Local+"/linktest", "run", "p.toml", "-o", "copied.sion").Want(t, 0)
	whole(t, c.Path("copied.sion"), "n01 n02")
}
