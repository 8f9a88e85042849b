package conformance

import (
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"linktest/results"
	"linktest/tests/harness"
)

// onMPICH builds a file of tests/lab/mpi as a library on top of MPICH, and returns its path.
func onMPICH(t *testing.T, source, name string, flags ...string) string {
	t.Helper()
	harness.Need(t, "mpicc.mpich", "mpiexec.hydra")
	library := filepath.Join(t.TempDir(), name)
	compile := []string{"mpicc.mpich", "-shared", "-fPIC", "-Wall", "-Werror", "-o", library, "tests/lab/mpi/" + source}
	harness.Run(t, harness.Root(), slices.Concat(compile, flags)...).Want(t, 0)
	return library
}

func TestCrayGPUTransportLayer(t *testing.T) {
	t.Parallel()
	library := onMPICH(t, "cray.c", "libmpi_cray.so")
	x := Target{Mode: "mpi", Wrap: Namespace(t), Flags: []string{"--mpi-library", library}}
	says := func(t *testing.T, want string) {
		cmd := x.Command(t, "--tasks=2", "-s", "8", "-n", "1")
		wantText(t, harness.Start(t, cmd)().Want(t, 0).Stderr, want)
	}
	const switchedOn = "MPICH_GPU_SUPPORT_ENABLED=1"
	t.Run("is loaded first", func(t *testing.T) {
		layer := onMPICH(t, "cray.c", "libmpi_gtl_hsa.so.0", "-DGTL")
		x.Env = []string{switchedOn, "LD_LIBRARY_PATH=" + filepath.Dir(layer)}
		says(t, "GPU support is on")
	})
	t.Run("is not needed for host buffers", func(t *testing.T) {
		x.Env = []string{switchedOn}
		says(t, "GPU support is off")
	})
	t.Run("is needed for GPU buffers", func(t *testing.T) {
		x.Env = []string{switchedOn, "LD_LIBRARY_PATH=" + harness.DoubleGPU(t)}
		x.refusal(t, "without its GPU transport layer: cannot find libmpi_gtl_cuda.so.0", "--use-gpu-memory")
	})
}

// After one receive that could not be cancelled, the rest of the run must be checked, and nobody be
// blamed for what that receive writes: neither in its own mode nor in another.
func TestBuffersAreCheckedAfterAReceiveLingers(t *testing.T) {
	t.Parallel()
	x := Target{Mode: "mpi,tcp", Wrap: Namespace(t),
		Flags: []string{"--mpi-library", onMPICH(t, "late.c", "liblate.so")}}
	r := harness.Begin(t, x.Command(t, "--tasks=2", "-s", "4096", "-n", "200", "--check-buffers", "--min-runtime=100s"))
	const mpi, tcp = 0, 1
	count := func(sweep, from int, status results.Status, cause results.Cause) (n int) {
		cells, err := harness.Result(t, r.File).Cells(nil, sweep, from)
		if err != nil {
			t.Fatal(err)
		}
		for _, cell := range cells {
			if cell.Status == status && cell.Cause == cause {
				n++
			}
		}
		return n
	}
	corrupt := func(sweep, from int) int { return count(sweep, from, results.Failed, results.Corrupt) }

	const passes = 20
	harness.Eventually(t, "many passes", func() bool {
		return count(tcp, 0, results.OK, results.NoCause)+corrupt(tcp, 0) > passes
	})
	if count(mpi, 0, results.Failed, results.Timeout) == 0 {
		t.Fatal("no receive was given up")
	}
	if n := corrupt(mpi, 0) + corrupt(mpi, 1) + corrupt(tcp, 0) + corrupt(tcp, 1); n > 0 {
		t.Errorf("%d cells are blamed for what the old receive wrote", n)
	}
	flipSendBuffer(t, r.Rank(1))
	harness.Eventually(t, "a corrupt cell in mode mpi", func() bool { return corrupt(mpi, 0) > 0 })
	r.Signal(r.Cmd.Process.Pid, syscall.SIGINT)
	r.Wait().Want(t, 3)
}
