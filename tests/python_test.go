package tests

import (
	"path/filepath"
	"testing"

	"linktest/internal/base/hdf5"
	"linktest/tests/harness"
)

func TestPythonModule(t *testing.T) {
	const python = "/usr/bin/python3" // the one that the distribution's packages serve
	harness.Need(t, python)
	dir := filepath.Join(harness.Root(), "contrib", "python")
	if harness.Run(t, dir, python, "-c", "import h5py, numpy").Status != 0 || hdf5.Load() != nil {
		harness.Lack(t, "python3-h5py")
	}
	harness.Run(t, dir, "env", "LINKTEST_BINARY="+harness.Binary(t), python, "-B", "-m", "unittest").Want(t, 0)
}
