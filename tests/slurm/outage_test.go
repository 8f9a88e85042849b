package slurm

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"linktest/tests/harness"
)

// outage outlasts a time-out of 2 s.
const outage = 4 * time.Second

func TestTroubleOfTheRunItself(t *testing.T) {
	t.Parallel()
	root := harness.NewCluster(t, 4)
	evenOut(root, 4)
	c := root.User()
	c.Write("p.toml", header+judged)

	t.Run("launcher cut off for a while", wrap(c, func(t *testing.T, c *harness.Cluster) {
		id := c.Sbatch("p.toml", "--min-runtime=6s", "--timeout=2s")
		underWay(t, c.Path(id+".sion"))
		c.Fault("cut-mgmt", "n01")
		time.Sleep(outage)
		c.Fault("heal")
		out := c.Wait(id).Want(t, 0).Stdout
		has(t, out, `^warning \(control\): The launcher on n01 lost contact .* rode it out`)
		whole(t, c.Path(id+".sion"), all)
	}))

	t.Run("launcher cut off past the grace", wrap(c, func(t *testing.T, c *harness.Cluster) {
		id := c.Sbatch("p.toml", "--min-runtime=1m", "--timeout=2s", "--grace=1s", "--check", "--prometheus=p.prom")
		underWay(t, c.Path(id+".sion"))
		c.Fault("cut-mgmt", "n01")
		harness.Eventually(t, "the verdict", func() bool {
			return strings.Contains(c.Read("slurm-"+id+".out"), "Verdict:")
		})
		c.Fault("heal")
		out := c.Wait(id).Want(t, 4).Stdout
		verdict := c.Run("linktest", "check", id+".sion").Want(t, 4).Stdout
		has(t, verdict, "^Verdict: inconclusive.*n01")
		equal(t, "the verdict of the run", verdictLine(out), verdictLine(verdict))
		equal(t, "complete", harness.Result(t, c.Path(id+".sion")).Complete, false)
		lacks(t, c.Read("p.prom"), `^linktest_host_(healthy|faulty).* 1$`)
	}))

	t.Run("suspended under salloc", wrap(c, func(t *testing.T, c *harness.Cluster) {
		wait := harness.Start(t, c.Command("salloc", "-N4", "linktest", "run", "p.toml", "-o", "s.sion",
			"--min-runtime=6s", "--timeout=2s"))
		underWay(t, c.Path("s.sion"))
		id := c.Output("squeue", "-h", "-o", "%i")
		c.Root().Output("scontrol", "suspend", id)
		time.Sleep(outage + 2*time.Second) // Slurm stops the tasks 2 s after SIGTSTP at the latest
		c.Root().Output("scontrol", "resume", id)
		has(t, wait().Want(t, 0).Stdout, "rode it out")
		whole(t, c.Path("s.sion"), all)
	}))
}

// rankOn returns the process of a worker on a node.
func rankOn(t *testing.T, c *harness.Cluster, node string) int {
	t.Helper()
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		argv, _ := process.CmdLine()
		if !slices.Equal(argv, []string{c.Bin + "/linktest", "worker"}) {
			continue
		}
		if environment, _ := process.Environ(); slices.Contains(environment, "SLURMD_NODENAME="+node) {
			return process.PID
		}
	}
	t.Fatalf("%s has no worker", node)
	return 0
}

func TestTroubleInModeMPI(t *testing.T) {
	t.Parallel()
	harness.Need(t, "mpirun.openmpi")
	// The prolog gives n03's ranks the assignment in BROKEN.
	const breaks = "#!/bin/sh\n[ $SLURMD_NODENAME != n03 ] || [ -z \"$BROKEN\" ] || echo \"export $BROKEN\"\n"
	c := withTaskProlog(t, breaks)
	c.Write("p.toml", header+brief)
	mpi := []string{"p.toml", "--mode=mpi", "--mpi-library=libmpi.so.40", "--interface=data0"}

	// Slurm 22.05 ends a step for a killed rank only if its node has another.
	t.Run("one rank is killed", wrap(c, func(t *testing.T, c *harness.Cluster) {
		id := c.Sbatch(append(mpi, "--tasks=8", "--min-runtime=30s")...)
		underWay(t, c.Path(id+".sion"))
		if err := syscall.Kill(rankOn(t, c, "n03"), syscall.SIGKILL); err != nil {
			t.Fatal(err)
		}
		out := c.Wait(id).Want(t, 3).Stdout
		has(t, out, `^fault \(lost\): 1 rank on n03 died`, "MPI ended all ranks after rank [45] on n03")
		has(t, nodesOf(harness.Result(t, c.Path(id+".sion"))), "^n01 n01 n02 n02 (n03! n03|n03 n03!) n04 n04$")
	}))

	c.Write("libmpi.so.40", "not a library")
	for name, variable := range map[string]string{
		"library is broken": "LD_LIBRARY_PATH=" + c.Dir,
		"MPI_Init aborts":   "OMPI_MCA_pml=none",
	} {
		t.Run(name, wrap(c, func(t *testing.T, c *harness.Cluster) {
			id := c.Sbatch(append([]string{"--export=ALL,BROKEN=" + variable}, mpi...)...)
			out := c.Wait(id).Want(t, 3).Stdout
			has(t, out, "starting again without n03$", `^fault \(lost\): n03 could not take part`)
			whole(t, c.Path(id+".sion"), "n01 n02 n04")
		}))
	}
}
