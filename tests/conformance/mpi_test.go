package conformance

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"linktest/results"
	"linktest/tests/harness"
)

// mpis are Debian's two, with what srun needs for each.
func mpis() []struct{ name, mpirun, library, plugin string } {
	return []struct{ name, mpirun, library, plugin string }{
		{"Open MPI", "mpirun.openmpi", "libmpi.so.40", "pmix"},
		{"MPICH", "mpiexec.hydra", "libmpich.so.12", "pmi2"},
	}
}

// mpiEnv lets Open MPI run as root and with more ranks than cores.
func mpiEnv() []string {
	return []string{"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_rmaps_base_oversubscribe=1"}
}

func TestOpenMPI(t *testing.T) {
	harness.Need(t, "mpirun.openmpi")
	Target{Mode: "mpi", Flags: []string{"--mpi-library=libmpi.so.40"}, Wrap: Namespace(t), Fragile: true}.Run(t)
}

func TestMPICH(t *testing.T) {
	t.Parallel()
	harness.Need(t, "mpiexec.hydra")
	Target{Mode: "mpi", Flags: []string{"--mpi-library=libmpich.so.12"}, Wrap: Namespace(t), Fragile: true, Largest: 4 << 20}.Run(t)
}

func TestStandardMPIABI(t *testing.T) {
	t.Parallel()
	compiler, err := exec.LookPath("mpicc_abi")
	if err != nil {
		harness.Lack(t, "the mpicc_abi of MPICH 5 on PATH")
	}
	library := filepath.Join(filepath.Dir(compiler), "../lib/libmpi_abi.so.1")
	Target{Mode: "mpi", Flags: []string{"--mpi-library", library}, Wrap: Namespace(t), Fragile: true, Largest: 4 << 20}.Run(t)
}

func TestUnderMPIRun(t *testing.T) {
	t.Parallel()
	all := mpis()
	for i, mpi := range all {
		mpirun := func(t *testing.T, flags ...string) *exec.Cmd {
			harness.Need(t, all[0].mpirun, all[1].mpirun)
			cmd := harness.Command(t, t.TempDir(), slices.Concat(Namespace(t),
				[]string{mpi.mpirun, "-n", "3", harness.Binary(t), "--mode", "mpi", "-s", "1000", "-o", "r.sion", "--no-report"}, flags)...)
			cmd.Env = append(cmd.Env, mpiEnv()...)
			return cmd
		}
		t.Run(mpi.name+"/takes the launcher's library", func(t *testing.T) {
			cmd := mpirun(t, "--all-to-all")
			harness.Start(t, cmd)().Want(t, 0)
			harness.WantSurvivors(t, harness.Result(t, filepath.Join(cmd.Dir, "r.sion")))
		})
		t.Run(mpi.name+"/passes the exit status on", func(t *testing.T) {
			for _, status := range []int{3, 4} {
				r := harness.Begin(t, mpirun(t, "-n", "4", "--check-buffers", "--min-runtime=100s"))
				if status == 3 {
					flipSendBuffer(t, r.Rank(1))
					harness.Eventually(t, "a corrupt cell", func() bool {
						return harness.Matrix(t, harness.Result(t, r.File), 0)[0][1].Cause == results.Corrupt
					})
				}
				r.Signal(r.Rank(2), syscall.SIGUSR1)
				r.Wait().Want(t, status)
			}
		})
		t.Run(mpi.name+"/refuses the other library", func(t *testing.T) {
			o := harness.Start(t, mpirun(t, "--mpi-library", all[1-i].library))().Want(t, 1)
			wantText(t, o.Stderr, "rank 0 of 1, but it was started as rank")
		})
	}
}

func TestMPIRefusals(t *testing.T) {
	harness.Need(t, "mpirun.openmpi", "mpiexec.hydra")
	x := Target{Mode: "mpi", Wrap: Namespace(t), Env: []string{"LD_LIBRARY_PATH=" + harness.DoubleGPU(t)}}
	for flags, want := range map[string]string{
		"--mpi-library=libnone.so":                      "cannot find libnone.so",
		"--mpi-library=libm.so.6":                       "lacks MPI_",
		"--mpi-library=libmpi.so.40 --use-gpu-memory":   "is not CUDA-aware",
		"--mpi-library=libmpich.so.12 --use-gpu-memory": "is not CUDA-aware",
	} {
		wantText(t, harness.Start(t, x.Command(t, strings.Fields("--tasks=2 "+flags)...))().Want(t, 1).Stderr, want)
	}
}
