package conformance

import (
	"path/filepath"
	"slices"
	"testing"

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
	x := Target{Mode: "mpi", Wrap: Namespace(t), Flags: []string{"--mpi-library", onMPICH(t, "cray.c", "libmpi_cray.so")}}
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
