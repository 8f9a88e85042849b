package harness

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// DoubleGPU builds the stand-in for the CUDA driver (tests/lab/cuda/double.c), and
// returns the folder to put on LD_LIBRARY_PATH.
func DoubleGPU(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	Run(t, Root(), "cc", "-shared", "-fPIC", "-Wall", "-Werror", "-Icgo/internal/cuda",
		"-o", filepath.Join(dir, "libcuda.so.1"), "tests/lab/cuda/double.c").Want(t, 0)
	return dir
}

// DoubleNVML builds the stand-in for NVIDIA's management library (tests/lab/cuda/nvml.c) with some flags, and
// returns the folder to put on LD_LIBRARY_PATH.
func DoubleNVML(t testing.TB, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	header := Run(t, Root(), "go", "list", "-f", "{{.Dir}}", "github.com/NVIDIA/go-nvml/pkg/nvml").Want(t, 0).Stdout
	Run(t, Root(), append([]string{"cc", "-shared", "-fPIC", "-Wall", "-Werror", "-I" + strings.TrimSpace(header),
		"-Wl,-soname,libnvidia-ml.so.1", "-o", filepath.Join(dir, "libnvidia-ml.so.1"), "tests/lab/cuda/nvml.c"},
		flags...)...).Want(t, 0)
	return dir
}

// CUDAToolkit returns the folder that holds NVIDIA's include/cuda.h and lib/stubs/libcuda.so.
// It is looked for below CUDA_HOME, or else /usr/local/cuda.
func CUDAToolkit(t testing.TB) string {
	t.Helper()
	home := cmp.Or(os.Getenv("CUDA_HOME"), "/usr/local/cuda")
	stubs, _ := filepath.Glob(filepath.Join(home, "targets/*/lib/stubs/libcuda.so"))
	if len(stubs) == 0 {
		Lack(t, "CUDA_HOME to name NVIDIA's toolkit, or an environment with conda-forge's cuda-cudart-dev and cuda-driver-dev")
	}
	return filepath.Join(stubs[0], "../../..")
}
