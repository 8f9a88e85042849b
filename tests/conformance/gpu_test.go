package conformance

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"linktest/tests/harness"
)

// Ranks that share a GPU take turns at it, and a context takes seconds to make.
const gpuTimeout = "30s"

// needGPU skips a test unless a GPU was promised, and fails it if there is none.
func needGPU(t *testing.T) {
	t.Helper()
	if os.Getenv("LINKTEST_GPU") == "" {
		t.Skip("`make test-gpu` runs this on a host with a GPU")
	}
	cmd := Target{Mode: "cuda", Timeout: gpuTimeout}.Command(t, "--tasks=2", "-s", "8", "-n", "1")
	if o := harness.Start(t, cmd)(); o.Status != 0 {
		t.Fatalf("this host has no GPU that linktest can use:\n%s", o.Stderr)
	}
}

// TestRealGPU is what `make test-gpu` runs. One GPU is enough; with two, the copies cross between them.
func TestRealGPU(t *testing.T) {
	needGPU(t)
	t.Logf("on %q", askNvidiaSMI(t, "name,driver_version"))
	x := Target{Mode: "cuda", OneLink: true, OnGPU: true, Timeout: gpuTimeout}
	t.Run("inventory", wantGPUsOfNvidiaSMI)
	t.Run("the clock waits for the copy", func(t *testing.T) {
		const bytes, beyondAnyGPU = 1 << 30, 20e12 // per second; merely starting the copy would read as 100e12
		cell := harness.Matrix(t, x.finish(t, "--tasks=2", "-s", "1GiB", "-n", "5"), 0)[0][1]
		if t.Logf("%.1f GB/s", bytes/cell.Mean/1e9); bytes/cell.Mean > beyondAnyGPU {
			t.Error("no GPU is so fast")
		}
	})
	t.Run("cuda", x.Run)
}

// TestRealGPUInOtherModes runs the suite from GPU memory in each mode whose library takes it.
func TestRealGPUInOtherModes(t *testing.T) {
	needGPU(t)
	for mode, refusal := range map[string]string{"mpi": "CUDA-aware", "ucp": "CUDA-aware", "ofi": "GPU memory", "ibverbs": "GPU memory"} {
		t.Run(mode, func(t *testing.T) {
			x := Target{Mode: mode, Flags: []string{"--use-gpu-memory"}, OnGPU: true, Timeout: gpuTimeout, Largest: 64 << 20, Fragile: mode == "mpi"}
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

// askNvidiaSMI returns a line for each GPU, with the fields apart by commas.
func askNvidiaSMI(t *testing.T, fields string) []string {
	t.Helper()
	o := harness.Run(t, t.TempDir(), "nvidia-smi", "--format=csv,noheader", "--query-gpu="+fields).Want(t, 0)
	return strings.Split(strings.TrimSpace(o.Stdout), "\n")
}

// wantGPUsOfNvidiaSMI allows the inventory further GPUs: it also lists those that a job may not use.
func wantGPUsOfNvidiaSMI(t *testing.T) {
	var inventory struct {
		Hosts []struct {
			GPUs []struct {
				PCI, Model, Driver string
				MaxWidth           int `json:"pcie_max_width"`
			}
		}
	}
	o := harness.Run(t, t.TempDir(), harness.Binary(t), "inventory", "--json").Want(t, 0)
	if err := json.Unmarshal([]byte(o.Stdout), &inventory); err != nil {
		t.Fatal(err)
	}
	var listed []string
	for _, gpu := range inventory.Hosts[0].GPUs {
		vendor, device, _ := strings.Cut(gpu.Model, ":")
		version := strings.TrimPrefix(gpu.Driver, "nvidia ")
		listed = append(listed, fmt.Sprintf("%016s, 0x%s%s, %s, %d", gpu.PCI, device, vendor, version, gpu.MaxWidth))
	}
	for _, gpu := range askNvidiaSMI(t, "pci.bus_id,pci.device_id,driver_version,pcie.link.width.max") {
		if !slices.Contains(listed, strings.ToLower(gpu)) {
			t.Errorf("nvidia-smi has the address, model, driver and lanes %q, and the inventory has %q", gpu, listed)
		}
	}
}
