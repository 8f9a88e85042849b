package slurm

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"linktest/tests/harness"
)

// shortening shortens a shipped profile without changing what kind of test it is.
var shortening = []string{"--size=256KiB", "--messages=3", "--warmup=1", "--retests=3", "--threshold=80%",
	"--max-cell-time=300ms", "--load-time=200ms", "--rings=1"}

func TestShippedProfilesRunUnderSbatch(t *testing.T) {
	c := harness.NewCluster(t, 4).User()
	evenOut(c, 4)
	profiles, _ := filepath.Glob(filepath.Join(harness.Root(), "etc", "*.toml"))
	if len(profiles) < 5 {
		t.Fatalf("the profiles are %q", profiles)
	}
	for _, path := range profiles {
		name := filepath.Base(path)
		if name == "gpu.toml" {
			continue // these nodes have no GPUs; tests/conformance runs it on stand-ins
		}
		t.Run(name, wrap(c, func(t *testing.T, c *harness.Cluster) {
			c.Write(name, shipped(t, "etc/"+name))
			flags := []string{"-N4", name, "--min-runtime=0s", "-o", name + ".sion"}
			if name == "rails.toml" {
				flags = append(flags, "--rails-together=false") // these nodes have one port; tests/loads has two
			}
			id := c.Sbatch(append(flags, shortening...)...)
			lacks(t, c.Wait(id).Want(t, 0).Stdout, "Slurm ignores|lacks #SBATCH --no-kill")
			run := harness.Result(t, c.Path(name+".sion"))
			equal(t, "complete", run.Complete, true)
			has(t, matrix(t, run), "^[^x]*o[^x]*$")
		}))
	}
}

func TestNightlyRunNoticesARegression(t *testing.T) {
	c := harness.NewCluster(t, 4, "MINICLUSTER_CONF=ScronParameters=enable")
	evenOut(c, 4)
	c.Write("acceptance.toml", shipped(t, "etc/acceptance.toml"))
	c.Output(append([]string{"linktest", "submit", "acceptance.toml", "--nodes", "4", "--wait", "-o", "baseline.sion"},
		shortening...)...)
	for _, node := range strings.Fields(all) {
		c.Fault("slow-node", node, "50mbit")
	}
	// A shortened cell has few samples, so a fault needs more retests to rest on.
	night := append(slices.Clone(shortening), "--retests=6")
	table := strings.NewReplacer("/usr/local/bin", c.Bin, "/usr/local/share/linktest", c.Dir, "/var/lib/linktest", c.Dir,
		"--baseline", strings.Join(night, " ")+" --baseline").Replace(shipped(t, "contrib/scrontab/nightly"))
	var id string
	if scrontab, err := exec.LookPath("scrontab"); err == nil {
		// The job gets a login's PATH, on which this Slurm need not be.
		c.Write("table", strings.Replace(table, "0 2 * * *", "* * * * * PATH="+filepath.Dir(scrontab)+":$PATH", 1))
		c.Output("scrontab", "table")
		id = c.Output("squeue", "-h", "-n", "linktest-nightly", "-o", "%i")
		start, _ := strconv.ParseInt(c.Output("env", "SLURM_TIME_FORMAT=%s", "squeue", "-h", "-j", id, "-O", "EligibleTime"), 10, 64)
		time.Sleep(time.Until(time.Unix(start, 0)))
	} else {
		// Debian 12 does not package scrontab, so this is the job that it would make.
		c.Write("table", "#!/bin/sh\n"+strings.NewReplacer("#SCRON", "#SBATCH", "0 2 * * * ", "").Replace(table))
		id = c.Sbatch("table")
	}
	harness.Eventually(t, "the night's history", func() bool { return c.Run("test", "-e", "history.html").Status == 0 })
	has(t, c.Read("linktest.prom"), "^linktest_")
	has(t, c.Read("nightly-"+id+".out"), "^Verdict: faulty", "the baseline is the median of 1 healthy run",
		"^2 runs from .*1 healthy, 1 faulty")
	if files, _ := filepath.Glob(c.Path("nightly-20??-*")); len(files) != 2 {
		t.Errorf("the night's files are %q", files)
	}
}

func TestDemo(t *testing.T) {
	harness.NeedCluster(t)
	harness.Need(t, "pdftotext")
	dir := t.TempDir()
	harness.Run(t, dir, "env", "LINKTEST_BINARY="+harness.Binary(t), filepath.Join(harness.Root(), "tests", "lab", "demo")).Want(t, 0)
	has(t, harness.Run(t, dir, "pdftotext", "-l", "1", "demo.pdf", "-").Want(t, 0).Stdout, "(?i)faulty", "n06")
}

// nhc runs the check in the file $0. Its die stands for NHC's own function, by which a check reports failure.
const nhc = `die() { echo "unhealthy: $2"; }; . "$0"; check_linktest "$@"`

func TestNHCFailsANodeWhosePortIsDown(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, 2)
	c.Write("linktest.nhc", shipped(t, "contrib/nhc/linktest.nhc"))
	c.Output("mkdir", "-p", "sys/class/infiniband/mlx5_1/ports/1")
	c.Write("sys/class/infiniband/mlx5_1/ports/1/state", "1: DOWN\n")
	check := func(sysfs string, flags ...string) harness.Outcome {
		argv := []string{"env", "LINKTEST_SYSFS=" + sysfs, "bash", "-c", nhc, "./linktest.nhc", "--size=4KiB"}
		return c.RunOn("n01", append(argv, flags...)...)
	}
	check("/sys").Want(t, 0)
	has(t, check("sys").Want(t, 1).Stdout, `^unhealthy: check_linktest: mlx5_1:1 is down \(DOWN\)$`)
	check("sys", "--exclude-device", "mlx5_1").Want(t, 0)
	c.Fault("port", "n01", "down")
	has(t, check("/sys").Want(t, 1).Stdout, "^unhealthy: check_linktest: data0 is down$")
	has(t, check("/sys", "--interface=data0").Want(t, 1).Stdout, "^unhealthy: .*data0 is down")
	check("/sys", "--interface=mgmt0").Want(t, 0)
}

func TestNHCCheck(t *testing.T) {
	dir := t.TempDir()
	check := func(seconds string, flags ...string) harness.Outcome {
		return harness.Run(t, dir, append([]string{"env", "SLURM_JOB_ID=1", "LINKTEST_PROGRAM=" + harness.Binary(t), "LINKTEST_NHC_SECONDS=" + seconds,
			"bash", "-c", nhc, filepath.Join(harness.Root(), "contrib", "nhc", "linktest.nhc"), "--mode=shm", "--size=4KiB"}, flags...)...)
	}
	equal(t, "output", both(check("60").Want(t, 0)), "")
	has(t, check("60", "--min-bandwidth=1000TiB/s").Want(t, 1).Stdout,
		`\Aunhealthy: check_linktest: .*minimum bandwidth of 8800 Tbit/s.*\n\z`)
	has(t, check("1", "--min-runtime=1h").Want(t, 1).Stdout, "no result within 1 s")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the check left %v", left)
	}
}
