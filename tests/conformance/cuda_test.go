package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linktest/tests/harness"
)

func onDouble(t *testing.T, env ...string) Target {
	return Target{Mode: "cuda", OneLink: true, OnGPU: true, Env: append(env, "LD_LIBRARY_PATH="+harness.DoubleGPU(t))}
}

func TestCUDAOnADouble(t *testing.T) {
	x := onDouble(t)
	x.Run(t)
	t.Run("one GPU per rank", func(t *testing.T) {
		wantDevices(t, x.finish(t, "--tasks=3", "-s", "8", "-n", "1").Sweeps[0], "gpu0 ffff:00:00.0", "gpu1 ffff:01:00.0", "gpu0")
	})
}

func TestCUDAErrors(t *testing.T) {
	onDouble(t, "CUDA_DOUBLE_GPUS=0").refusal(t, "cuInit: no CUDA-capable device is detected")
	for _, call := range []string{"cuMemAlloc_v2", "cuMemcpyHtoD_v2", "cuIpcGetMemHandle"} {
		onDouble(t, "CUDA_DOUBLE_FAIL="+call).refusal(t, call+": refused by the double")
	}
	for call, want := range map[string]string{"cuIpcOpenMemHandle_v2": "the two GPUs need peer access", "cuEventQuery": "copying from the peer's GPU"} {
		cmd := onDouble(t, "CUDA_DOUBLE_FAIL="+call).Command(t, "--tasks=2", "-s", "8")
		wantText(t, harness.Start(t, cmd)().Want(t, 3).Stderr, want)
	}
}

// NVIDIA's stub has every symbol of the driver, and fails each call. To get as far as cuInit, every name must be right.
func TestCUDAOnTheStub(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(filepath.Join(harness.CUDAToolkit(t), "lib/stubs/libcuda.so"), filepath.Join(dir, "libcuda.so.1")); err != nil {
		t.Fatal(err)
	}
	Target{Mode: "cuda", OneLink: true, Env: []string{"LD_LIBRARY_PATH=" + dir}}.refusal(t,
		"cuInit: this libcuda is the toolkit's stub")
}

// TestRealGPU is what `make test-gpu` runs. One GPU is enough; with two, the copies cross between them.
func TestRealGPU(t *testing.T) {
	if os.Getenv("LINKTEST_GPU") == "" {
		t.Skip("`make test-gpu` runs this on a host with a GPU")
	}
	// Ranks that share a GPU take turns at it, and a context takes seconds to make.
	x := Target{Mode: "cuda", OneLink: true, OnGPU: true, Timeout: "30s"}
	t.Run("cuda", x.Run)
	t.Run("the clock waits for the copy", func(t *testing.T) {
		const bytes, beyondAnyGPU = 1 << 30, 20e12 // per second; merely starting the copy would read as 100e12
		cell := harness.Matrix(t, x.finish(t, "--tasks=2", "-s", "1GiB", "-n", "5"), 0)[0][1]
		if t.Logf("%.1f GB/s", bytes/cell.Mean/1e9); bytes/cell.Mean > beyondAnyGPU {
			t.Error("no GPU is so fast")
		}
	})
	for mode, refusal := range map[string]string{"mpi": "CUDA-aware", "ucp": "CUDA-aware", "ofi": "GPU memory", "ibverbs": "GPU memory"} {
		t.Run(mode, func(t *testing.T) {
			x := Target{Mode: mode, Flags: []string{"--use-gpu-memory"}, OnGPU: true, Timeout: "30s", Largest: 64 << 20, Fragile: mode == "mpi"}
			if mode != "ibverbs" {
				x.Wrap = Namespace(t)
			}
			needMode(t, x)
			if o := harness.Start(t, x.Command(t, "--tasks=2", "-n", "1"))(); o.Status == 1 && strings.Contains(o.Stderr, refusal) {
				t.Skipf("it declines GPU memory here:\n%s", o.Stderr)
			}
			x.Run(t)
		})
	}
}
