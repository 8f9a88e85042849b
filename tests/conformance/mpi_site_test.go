package conformance

import (
	"os"
	"path/filepath"
	"testing"

	"linktest/tests/harness"
)

// TestAnotherMPI is run by hand, for an MPI that CI does not install:
//
//	LINKTEST_MPI_PREFIX=/opt/mvapich go test ./tests/conformance -run AnotherMPI
func TestAnotherMPI(t *testing.T) {
	prefix := os.Getenv("LINKTEST_MPI_PREFIX")
	if prefix == "" {
		t.Skip("needs LINKTEST_MPI_PREFIX, the folder of an MPI's bin/mpirun")
	}
	t.Setenv("PATH", filepath.Join(prefix, "bin")+":"+os.Getenv("PATH"))
	t.Setenv("LD_LIBRARY_PATH", filepath.Join(prefix, "lib"))
	x := Target{Mode: "mpi", Wrap: Namespace(t), Fragile: true}
	listed := harness.Run(t, t.TempDir(), append(x.Wrap, harness.Binary(t), "transports")...).Want(t, 0)
	wantText(t, listed.Stdout, "("+prefix)
	x.Run(t)
}
