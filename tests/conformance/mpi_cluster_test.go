package conformance

import (
	"slices"
	"strings"
	"testing"

	"linktest/results"
	"linktest/tests/harness"
)

// TestLibrariesOnACluster runs mpi and ucp between the nodes of a Slurm cluster.
func TestLibrariesOnACluster(t *testing.T) {
	t.Parallel()
	harness.Need(t, "mpirun.openmpi", "mpiexec.hydra")
	needMode(t, Target{Mode: "ucp", Wrap: Namespace(t)})
	cluster := harness.NewCluster(t, 4).User()
	run := func(t *testing.T, line string, status int) (harness.Outcome, *results.Run) {
		c := cluster.For(t)
		o := c.Run(slices.Concat([]string{"env"}, mpiEnv(), strings.Fields(line), []string{"-o", "r.sion", "--no-report"})...).Want(t, status)
		return o, harness.Result(t, c.Path("r.sion"))
	}
	const allocated = "salloc -N4 linktest run --interface data0 -s 64k -n 5 -w 1 --num-slowest 0 --timeout 3s "
	modes := map[string]string{"ucp": allocated + "--mode ucp"}

	for _, mpi := range mpis() {
		// The nodes share a kernel, so the UCX under MPICH would go round the network.
		modes[mpi.name] = "UCX_TLS=tcp,self " + allocated + "--mode mpi --mpi-library " + mpi.library
		t.Run(mpi.name+"/srun", func(t *testing.T) {
			_, r := run(t, "srun --mpi="+mpi.plugin+" -N4 --ntasks 4 linktest.mpi --num-warmup-messages 1 --num-messages 3 --size-messages 16777216", 0)
			harness.WantSurvivors(t, r)
		})
		t.Run(mpi.name+"/srun without a plugin", func(t *testing.T) {
			o := cluster.For(t).Run("srun", "--mpi=none", "-N2", "linktest.mpi", "--mpi-library", mpi.library).Want(t, 1)
			wantText(t, o.Stderr, "--mpi")
		})
	}
	t.Run("mpirun in a job", func(t *testing.T) {
		o, r := run(t, "salloc -N2 mpirun.openmpi -N 2 linktest --mode mpi --num-warmup-messages 1 --num-messages 3 --size-messages 16777216", 0)
		wantText(t, o.Stdout, "RESULT: Avg Time:")
		if len(r.Ranks) != 4 || !r.Complete {
			t.Errorf("%d ranks, complete: %v", len(r.Ranks), r.Complete)
		}
	})
	for name, mode := range modes {
		t.Run(name+"/keeps to the interface", func(t *testing.T) {
			cluster.For(t).Fault("slow-node", "n03", "20mbit")
			defer cluster.For(t).Fault("heal")
			_, r := run(t, mode+" -s 512k -n 2", 0)
			harness.WantSurvivors(t, r)
			// Anything past the shaper's first burst takes 0.2 s for a message.
			if cell := harness.Matrix(t, r, len(r.Sweeps)-1)[0][2]; cell.Mean < 0.1 {
				t.Errorf("a message to the slow node took only %g s", cell.Mean)
			}
		})
		t.Run(name+"/cut pair", func(t *testing.T) {
			cluster.For(t).Fault("cut-pair", "n01", "n03")
			defer cluster.For(t).Fault("heal")
			_, r := run(t, mode, 3)
			for from, row := range harness.Matrix(t, r, 0) {
				for to, cell := range row {
					if cut := from == 0 && to == 2 || from == 2 && to == 0; from != to && cut != (cell.Status != results.OK) {
						t.Errorf("cell %d to %d is %v (%v)", from, to, cell.Status, cell.Cause)
					}
				}
			}
		})
	}
}
