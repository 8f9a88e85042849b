package conformance

import (
	"os"
	"path/filepath"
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
