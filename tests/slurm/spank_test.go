package slurm

import (
	"path/filepath"
	"strings"
	"testing"

	"linktest/tests/harness"
)

func TestSPANK(t *testing.T) {
	c := harness.NewCluster(t, 4).User()
	if harness.Run(t, c.Dir, "sh", "-c", "echo '#include <slurm/spank.h>' | cc $CPPFLAGS -E -").Status != 0 {
		harness.Lack(t, "Slurm's headers")
	}
	plugin := filepath.Join(c.Bin, "linktest.so")
	harness.Run(t, harness.Root(), "make", "-C", "contrib/spank", "PLUGIN="+plugin).Want(t, 0)
	install := func(onFailure string) {
		c.Plugstack(strings.NewReplacer("/usr/local/lib/slurm", c.Bin, "/usr/local/bin", c.Bin, "on_failure=fail", "on_failure="+onFailure).Replace(shipped(t, "etc/plugstack.conf")))
	}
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
