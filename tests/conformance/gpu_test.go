package conformance

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"linktest/tests/described"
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
	t.Run("copies", x.copies)
	t.Run("cuda", x.Run)
}

// The checks of a real GPU must themselves work, when the rare chance comes.
func TestTheChecksOfARealGPUOnDoubles(t *testing.T) {
	name, folder, _ := strings.Cut(sysfsOf(t, described.DGXH100(1).Set("module/nvidia/version", "570.86.15")), "=")
	t.Setenv(name, folder)
	t.Setenv("LD_LIBRARY_PATH", harness.DoubleGPU(t)+":"+harness.DoubleNVML(t))
	t.Setenv("PATH", filepath.Join(harness.Root(), "tests/lab/cuda")+":"+os.Getenv("PATH"))
	t.Setenv("CUDA_DOUBLE_GPUS", "1")
	t.Setenv("CUDA_DOUBLE_PCI", "0000:1B:00.0")
	t.Run("inventory", wantGPUsOfNvidiaSMI)
	t.Run("copies", Target{Mode: "cuda", Timeout: gpuTimeout}.copies)
}

// copies holds those between host and GPU to the link that nvidia-smi states.
func (x Target) copies(t *testing.T) {
	var generation, lanes float64
	if _, err := fmt.Sscanf(askNvidiaSMI(t, "pcie.link.gen.max,pcie.link.width.max")[0], "%g, %g", &generation, &lanes); err != nil {
		t.Fatal(err)
	}
	most := lanes * math.Exp2(generation-3) * 1e9 // a lane of the third generation carries 1 GB/s
	tests := x.finish(t, "--tasks=2", "-s", "1MiB", "-n", "5").Sweeps[0].GPUTests
	if len(tests) == 0 {
		t.Fatal("no GPU was tested")
	}
	for _, test := range tests {
		t.Logf("%.1f GB/s to the GPU and %.1f back, of %.0f; compare nvbandwidth -b 64: %+v",
			test.ToGPU/1e9, test.FromGPU/1e9, most/1e9, test)
		tooFast := max(test.ToGPU, test.FromGPU) > most && runtime.GOARCH != "arm64" // Grace has a faster link of its own
		if test.Failure != "" || test.Corrupt || tooFast || min(test.ToGPU, test.FromGPU) < most/10 {
			t.Error("the copies failed, or their rates do not fit the link")
		}
		if test.Throttled == "unknown" || test.PCIe.Device().Speed == 0 {
			t.Error("the GPU was not read under load")
		}
	}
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
				Serial             string
				Settings           map[string]string
			}
		}
	}
	o := harness.Run(t, t.TempDir(), harness.Binary(t), "inventory", "--json").Want(t, 0)
	if err := json.Unmarshal([]byte(o.Stdout), &inventory); err != nil {
		t.Fatal(err)
	}
	var listed []string
	read := map[string]map[string]string{}
	for _, gpu := range inventory.Hosts[0].GPUs {
		read[fmt.Sprintf("%016s", gpu.PCI)] = map[string]string{"serial": gpu.Serial}
		maps.Copy(read[fmt.Sprintf("%016s", gpu.PCI)], gpu.Settings)
		vendor, device, _ := strings.Cut(gpu.Model, ":")
		version := strings.TrimPrefix(gpu.Driver, "nvidia ")
		listed = append(listed, fmt.Sprintf("%016s, 0x%s%s, %s, %d", gpu.PCI, device, vendor, version, gpu.MaxWidth))
	}
	for _, gpu := range askNvidiaSMI(t, "pci.bus_id,pci.device_id,driver_version,pcie.link.width.max") {
		if !slices.Contains(listed, strings.ToLower(gpu)) {
			t.Errorf("nvidia-smi has the address, model, driver and lanes %q, and the inventory has %q", gpu, listed)
		}
	}
	for _, line := range askNvidiaSMI(t, "pci.bus_id,serial,remapped_rows.pending,remapped_rows.failure") {
		fields := strings.Split(line, ", ")
		for name, want := range settingsOfNvidiaSMI(t, fields[0], fields[1], fields[2], fields[3]) {
			if got := read[strings.ToLower(fields[0])][name]; got != want {
				t.Errorf("nvidia-smi has %s %q for %s, and the inventory has %q", name, want, fields[0], got)
			}
		}
	}
}

// settingsOfNvidiaSMI returns those that it states of a GPU, in the inventory's words.
func settingsOfNvidiaSMI(t *testing.T, address, serial, rowsPending, rowsFailed string) map[string]string {
	ask := func(words ...string) string {
		return harness.Run(t, t.TempDir(), slices.Concat([]string{"nvidia-smi"}, words, []string{"-i", address})...).Stdout
	}
	links, all := ask("nvlink", "--status"), ask("-q")
	want := map[string]string{"lost": "no", "serial": serial, "nvlinks": fmt.Sprint(strings.Count(links, "GB/s"))}
	if part := regexp.MustCompile(`Board Part Number\s*: (\S+)`).FindStringSubmatch(all); part != nil {
		want["part"] = part[1]
	}
	if regexp.MustCompile(`Fabric\s+State\s*: Completed\s+Status\s*: Success`).MatchString(all) {
		want["fabric_manager"] = "ready"
	}
	if strings.Contains(links, "GB/s") {
		want["nvlink_errors"] = "counted"
	}
	sound := []string{"No", "0"}
	if slices.Contains(sound, rowsPending) && slices.Contains(sound, rowsFailed) {
		want["row_remapping"] = "done"
	}
	maps.DeleteFunc(want, func(_, value string) bool { return strings.Contains(value, "N/A") })
	return want
}
