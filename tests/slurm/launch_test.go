package slurm

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"linktest/tests/harness"
)

const all = "n01 n02 n03 n04"

func TestWaysIn(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, 4).User()
	c.Write("p.toml", header+brief)
	t.Run("sbatch", wrap(c, testSbatch))
	t.Run("tasks", wrap(c, testTasks))
	t.Run("salloc", wrap(c, testSalloc))
	t.Run("attach", wrap(c, testAttach))
	t.Run("heterogeneous", wrap(c, testHeterogeneous))
	t.Run("srun", wrap(c, testSrun))
	t.Run("mpirun", wrap(c, testMpirun))
	t.Run("mode mpi", wrap(c, testModeMPI))
	t.Run("submit", wrap(c, testSubmit))
	t.Run("submit pending", wrap(c, testSubmitPending))
}

func testSbatch(t *testing.T, c *harness.Cluster) {
	id := c.Sbatch("p.toml", "--report=%j-%F.pdf", "--no-report=false")
	lacks(t, c.Wait(id).Want(t, 0).Stdout, "Slurm ignores|lacks #SBATCH --no-kill")
	run := whole(t, c.Path(id+".sion"), all)
	equal(t, "job", run.Job.ID+" "+run.Job.Cluster, id+" mini")
	equal(t, "place", run.Ranks[2].Place, "spine.leaf2.n03")
	equal(t, "interface", run.Sweeps[0].Devices[2].Name, "data0")
	has(t, run.Topology, `SwitchName=leaf2 .*n\[03-04\]`)
	if reports, _ := filepath.Glob(c.Path(id + "-" + time.Now().Format("2006") + "*.pdf")); len(reports) != 1 {
		t.Errorf("the reports with job id and date are %q", reports)
	}

	c.Write("careless.toml", "#!/usr/bin/env linktest\n#SBATCH -N2\n"+brief+"#SBATCH --exclusive\n")
	has(t, c.Wait(c.Sbatch("careless.toml")).Want(t, 0).Stdout, `Slurm ignores "#SBATCH --exclusive"`, "lacks #SBATCH --no-kill")
}

func testTasks(t *testing.T, c *harness.Cluster) {
	for options, nodes := range map[string]string{"--exclusive": "n01 n02", "--overcommit --ntasks-per-node=2": "n01 n01 n02 n02"} {
		id := c.Sbatch(append(strings.Fields(options), "-N2", "-wn0[1-2]", "p.toml")...)
		c.Wait(id).Want(t, 0)
		whole(t, c.Path(id+".sion"), nodes)
	}
	id := c.Sbatch("--exclusive", "--export=ALL,SLURM_CPU_BIND=map_cpu:1", "p.toml")
	c.Wait(id).Want(t, 0)
	for _, rank := range whole(t, c.Path(id+".sion"), all).Ranks {
		equal(t, "the core that Slurm bound a rank to", rank.Core, 1)
	}
}

func testSalloc(t *testing.T, c *harness.Cluster) {
	c.Run("salloc", "-N4", "linktest", "run", "p.toml", "-o", "salloc.sion").Want(t, 0)
	whole(t, c.Path("salloc.sion"), all)
}

func testAttach(t *testing.T, c *harness.Cluster) {
	id := c.Sbatch("-N4", "--exclusive", "--wrap", "srun sleep 100")
	harness.Eventually(t, "the job's own step", func() bool { return strings.Contains(c.Output("squeue", "-hs", "-o%i"), id+".0") })
	c.Run("linktest", "attach", id, "p.toml").Want(t, 0)
	whole(t, c.Path(id+".sion"), all)
	has(t, c.Output("squeue", "-hs", "-o%i"), "^"+id+`\.0$`)
	has(t, c.Root().Run("linktest", "attach", id).Want(t, 1).Stderr, "sudo -u tester linktest attach "+id)
	has(t, c.Run("linktest", "attach", c.Sbatch("--hold", "p.toml")).Want(t, 1).Stderr, "pending")
}

func testHeterogeneous(t *testing.T, c *harness.Cluster) {
	c.Write("het.toml", "#!/usr/bin/env linktest\n#SBATCH -k -wn04\n#SBATCH hetjob\n#SBATCH -k -wn0[1-3]\n"+brief)
	check := func(file string) {
		t.Helper()
		run := harness.Result(t, c.Path(file))
		equal(t, "nodes", nodesOf(run), "n04 n01 n02 n03")
		equal(t, "components", fmt.Sprint(run.Ranks[0].Component, run.Ranks[1].Component, run.Ranks[3].Component), "0 1 1")
		equal(t, "bisection", matrix(t, run), "-ooo o--- o--- o---")
	}
	id := c.Sbatch("het.toml", "--bisection")
	c.Wait(id).Want(t, 0)
	check(id + ".sion")
	check(c.Output("linktest", "submit", "het.toml", "--bisection", "--wait") + ".sion")

	c.Run("salloc", "-wn04", ":", "-wn0[1-3]", "srun", "--het-group=0,1", "--distribution=block",
		"linktest", "-w", "3", "-n", "5", "-s", "4096", "--bidirectional", "--bisection", "-o", "het.sion").Want(t, 0)
	check("het.sion")
}

const resultLine = `^RESULT: %s Time: +[0-9.]+ \w+ \( +[0-9.]+ \w+/s\)`

func testSrun(t *testing.T, c *harness.Cluster) {
	out := c.Run("srun", "-N4", "--ntasks", "4", "linktest.tcp", "--num-warmup-messages", "2", "--num-messages", "5", "--size-messages", "4096", "--bisect").Want(t, 0)
	has(t, out.Stdout, `^Parallel Results for step 2: min: .* avg\. bisection bw: +[0-9.]+ \w+/s$`, "^Aggregated Results: min:",
		fmt.Sprintf(resultLine, "Min"), fmt.Sprintf(resultLine, "Avg"), fmt.Sprintf(resultLine, "Max"))
	equal(t, "RESULT lines", strings.Count(out.Stdout, "RESULT: Min"), 1)
	run := harness.Result(t, c.Path("pingpong_results_bin.sion"))
	equal(t, "bisection", matrix(t, run), "--oo --oo oo-- oo--")
	equal(t, "place", run.Job.Cluster+" "+run.Ranks[3].Place, "mini spine.leaf2.n04")
	has(t, run.Topology, "SwitchName=spine")
}

func testMpirun(t *testing.T, c *harness.Cluster) {
	harness.Need(t, "mpirun.openmpi", "mpirun.mpich")
	for i, mpirun := range []string{"mpirun.openmpi --oversubscribe --map-by node --mca oob_tcp_if_include mgmt0", "mpirun.mpich"} {
		file := fmt.Sprint("mpirun", i, ".sion")
		job := c.Wait(c.Sbatch("-N4", "--wrap", mpirun+" -np 8 linktest -n 5 -s 4096 --no-report -o "+file)).Want(t, 0)
		has(t, job.Stdout, fmt.Sprintf(resultLine, "Avg"))
		run := harness.Result(t, c.Path(file))
		equal(t, "measured cells", strings.Count(matrix(t, run), "o"), 8*7)
		for _, rank := range run.Ranks {
			if rank.Node != "" {
				equal(t, "Slurm's name of a host", rank.Node, rank.Host)
			}
		}
	}
}

// testModeMPI has the command lines of LinkTest's manual, with smaller numbers, and then linktest's own.
func testModeMPI(t *testing.T, c *harness.Cluster) {
	harness.Need(t, "mpirun.openmpi")
	if !strings.Contains(both(c.Run("srun", "--mpi=list")), "pmix") {
		harness.Lack(t, "Slurm's PMIx plugin")
	}
	const flags = " --num-warmup-messages 1 --num-messages 3 --size-messages 16384 --no-report -o mpi.sion"
	// With PMIx across components, Slurm 22.05's srun now and then hangs after its tasks have ended, whatever they ran.
	const bounded, killed = "timeout --foreground --signal=KILL 30 ", 137
	for line, measured := range map[string]int{
		"salloc -N4 srun --mpi=pmix --ntasks 4 linktest.mpi":                                                                                   12,
		"salloc -N2 --exclusive mpirun.openmpi -N 2 linktest --mode mpi":                                                                       12,
		"salloc -N2 : -N2 " + bounded + "srun --mpi=pmix --het-group=0,1 --distribution=block linktest --mode mpi --bidirectional --bisection": 8,
		"salloc -N2 : -N2 linktest run --mode mpi":                                                                                             12,
	} {
		out := c.Run(strings.Fields(line + flags)...)
		for try := 1; try < 4 && out.Status == killed && strings.Contains(line, bounded); try++ {
			t.Logf("srun was killed:\n%s", both(out))
			out = c.Run(strings.Fields(line + flags)...)
		}
		out.Want(t, 0)
		run := harness.Result(t, c.Path("mpi.sion"))
		equal(t, line, fmt.Sprint(run.Sweeps[0].Mode, strings.Count(matrix(t, run), "o")), fmt.Sprint("mpi", measured))
	}
}

func testSubmit(t *testing.T, c *harness.Cluster) {
	const title = "it's \"$(touch made)\""
	c.Write("saved on Windows.toml", "\ufeff"+strings.ReplaceAll("#SBATCH --nodes=4 --comment='a \"b\" #c'\n"+brief, "\n", "\r\n"))
	slurm := filepath.Dir(c.Output("which", "sbatch"))
	submit := []string{"env", "PATH=" + slurm + ":/bin", filepath.Join(c.Bin, "linktest"), "submit", "saved on Windows.toml"}
	has(t, c.Output(append(submit, "--dry-run", "-N2")...), "^sbatch --parsable --nodes=2$", "^#SBATCH .*--no-kill", `^size = "4KiB"$`)
	has(t, c.Run(append(submit, "--size=huge")...).Want(t, 2).Stderr, "huge")
	has(t, c.Run(append(submit, "--partition=none")...).Want(t, 1).Stderr, "nvalid partition")
	equal(t, "jobs", c.Output("squeue", "-h"), "")

	out := c.Run(append(submit, "--wait", "--nodes=2", "--nodelist=n0[2-3]", "--time=7", "--title", title,
		"--export=NONE", "--", "--nice=5")...).Want(t, 0)
	id := strings.TrimSpace(out.Stdout)
	equal(t, "title", whole(t, c.Path(id+".sion"), "n02 n03").Settings.Title, title)
	equal(t, "time, nice, comment", c.JobField(id, "TimeLimit")+" "+c.JobField(id, "Nice")+" "+c.JobField(id, "Comment"), `7:00 5 a "b" #c`)
	has(t, out.Stderr, id+`\.sion`)
	lacks(t, out.Stderr, "lacks #SBATCH --no-kill")
}

func testSubmitPending(t *testing.T, c *harness.Cluster) {
	wait := harness.Start(t, c.Command("sh", "-c", "linktest submit p.toml --hold --wait >id 2>said"))
	harness.Eventually(t, "the reason", func() bool { return strings.Contains(c.Read("said"), "PENDING (JobHeldUser)") })
	c.Output("scancel", strings.TrimSpace(c.Read("id")))
	wait().Want(t, 4)
	has(t, c.Read("said"), "CANCELLED")
}
