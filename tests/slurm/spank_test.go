package slurm

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"linktest/tests/harness"
)

// buildPlugin returns the function that installs the plugin with a value of on_failure and further settings.
func buildPlugin(t *testing.T, c *harness.Cluster) func(onFailure string) {
	t.Helper()
	if harness.Run(t, c.Dir, "sh", "-c", "echo '#include <slurm/spank.h>' | cc $CPPFLAGS -E -").Status != 0 {
		harness.Lack(t, "Slurm's headers")
	}
	plugin := filepath.Join(c.Bin, "linktest.so")
	harness.Run(t, harness.Root(), "make", "-C", "contrib/spank", "PLUGIN="+plugin).Want(t, 0)
	return func(onFailure string) {
		c.Plugstack(strings.NewReplacer("/usr/local/lib/slurm", c.Bin, "/usr/local/bin", c.Bin, "on_failure=fail", "on_failure="+onFailure).Replace(shipped(t, "etc/plugstack.conf")))
	}
}

func TestSPANK(t *testing.T) {
	c := harness.NewCluster(t, 4).User()
	install := buildPlugin(t, c)
	install("fail --size=256KiB --messages=3 --threshold=80%")
	evenOut(c, 4)
	// A profile cannot make the plugin drain.
	c.Write("p.toml", judged+"drain = true\n")
	c.Write("job", "#!/bin/sh\n#SBATCH -N4\nsrun echo started\n")
	checks := func(o harness.Outcome) int { return strings.Count(both(o), "Verdict: ") }

	equal(t, "checks without the option", checks(c.Wait(c.Sbatch("job")).Want(t, 0)), 0)
	good := c.Wait(c.Sbatch("--linktest=p.toml", "job")).Want(t, 0)
	has(t, good.Stdout, "^started$")
	equal(t, "checks of a job that calls srun", checks(good), 1)
	good = c.Run("srun", "-N4", "--linktest=p.toml", "echo", "started").Want(t, 0)
	equal(t, "srun's output", good.Stdout, strings.Repeat("started\n", 4))
	equal(t, "checks of srun", checks(good), 1)
	has(t, c.Wait(c.Sbatch("-N1", "--linktest", "job")).Want(t, 0).Stdout, "one node", "^started$")
	has(t, c.Wait(c.Sbatch("--linktest=missing.toml", "job")).Want(t, 2).Stdout, "missing.toml", "does not start")

	c.Fault("slow-node", "n03", "20mbit")
	for _, bad := range []harness.Outcome{
		c.Wait(c.Sbatch("--linktest=p.toml", "--export=PATH", "job")),
		c.Run("srun", "-N4", "--linktest", "echo", "started"),
		c.Run("srun", "--export=NONE", "--linktest=p.toml", "-N2", "/bin/echo", "started", ":", "-N2", "/bin/echo", "started"),
	} {
		has(t, both(bad.Want(t, 3)), "(?i)fault.*n03", "the job does not start")
		lacks(t, bad.Stdout, "^started$")
	}
	install("warn")
	has(t, c.Wait(c.Root().Sbatch("--linktest=p.toml", "job")).Want(t, 0).Stdout, "found a fault", "^started$")
	equal(t, "drained nodes", drained(c), "")
	if files, _ := filepath.Glob(c.Path("*.sion")); len(files) > 0 {
		t.Errorf("the checks left %s", files)
	}
}

func TestSPANKMovesAJobAndKeepsTheEvidence(t *testing.T) {
	root := harness.NewCluster(t, 6, "MINICLUSTER_LEAF_SIZE=6")
	c := root.User()
	install := buildPlugin(t, c)
	const settings = " --size=256KiB --messages=3 --threshold=80%"
	root.Output("mkdir", "-m", "1777", "kept")
	install("requeue results=" + c.Path("kept") + settings)
	evenOut(c, 6)
	c.Fault("slow-node", "n03", "50mbit")
	c.Write("job", "#!/bin/sh\n#SBATCH -N4 --linktest --open-mode=append\necho started on $SLURM_JOB_NODELIST\n")

	id := c.Sbatch("--exclude=n05", "--array=7", "--output=slurm-%A.out", "job")
	harness.Eventually(t, "the requeue", func() bool {
		return c.JobField(id, "RestartCnt") == "1" && c.JobField(id, "State") == "PENDING" &&
			strings.Contains(c.Read("slurm-"+id+".out"), "the job does not start")
	})
	// Slurm would hold it back for two minutes, so that the end of its first start is not taken for that of the next.
	time.Sleep(5 * time.Second)
	root.Output("scontrol", "update", "jobid="+id, "starttime=now")
	has(t, c.Wait(id).Want(t, 0).Stdout, "requeueing job .* without n03$", `\nstarted on n\[01-02,04,06\]\n\z`)
	files, _ := filepath.Glob(c.Path("kept/linktest-" + id + "-*"))
	if len(files) != 2 {
		t.Fatalf("the two checks left %q", files)
	}
	has(t, c.Run("linktest", "check", files[0]).Want(t, 3).Stdout, "^fault.*n03")

	install("requeue results=/nowhere" + settings)
	has(t, c.Wait(c.Sbatch("--no-requeue", "job")).Want(t, 3).Stdout, "keeps no result", "it has --no-requeue")
	has(t, c.Wait(c.Sbatch("-wn03", "job")).Want(t, 3).Stdout, "asks for a faulty node", "the job does not start")
	equal(t, "drained nodes", drained(c), "")
}
