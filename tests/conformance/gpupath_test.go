package conformance

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/tests/described"
	"linktest/tests/harness"
)

// onGPUNodes runs the shipped profile on two described DGX H100 with two ranks each, which MPICH joins.
// The shell's words run first on each rank, with the host's name in $host.
func onGPUNodes(t *testing.T, shell string) (file string) {
	t.Helper()
	cuda := harness.DoubleGPU(t)
	library := onMPICH(t, "gpu.c", "libgpu.so", "-L"+cuda, "-l:libcuda.so.1")
	script := `host=n$((PMI_RANK / 2 + 1)); hostname $host; ` + shell + `; exec "$@"`
	cmd := harness.Command(t, t.TempDir(), slices.Concat(Namespace(t),
		[]string{"mpiexec.hydra", "-n", "4", "unshare", "--uts", "sh", "-c", script, "sh",
			harness.Binary(t), "run", filepath.Join(harness.Root(), "etc/gpu.toml"), "--mode=mpi,cuda", "--rails=false",
			"--mpi-library", library, "-s", "16MiB", "-n", "2", "-w", "0", "--num-slowest=0", "--timeout=30s",
			"-o", "r.sion", "--no-report", "--check=false"})...)
	cmd.Env = append(cmd.Env, sysfsOf(t, described.DGXH100(1)), "LD_LIBRARY_PATH="+cuda+":"+harness.DoubleNVML(t),
		"CUDA_DOUBLE_MAPPED=1", "CUDA_DOUBLE_PCI=0000:1B:00.0,0000:43:00.0")
	harness.Start(t, cmd)().Want(t, 0)
	return filepath.Join(cmd.Dir, "r.sion")
}

func TestAWayToTheGPUThatIsSlowOnEveryNodeIsNamed(t *testing.T) {
	file := onGPUNodes(t, `export SLOW_FROM_GPU=1; [ $host = n1 ] || export NVML_DOUBLE=hot,retraining CUDA_DOUBLE_DAMAGE=1`)
	run := harness.Result(t, file)
	ask := func(words ...string) string {
		return harness.Run(t, t.TempDir(), append([]string{harness.Binary(t)}, words...)...).Want(t, 0).Stdout
	}
	wantText(t, ask("inspect", file), "copies from pinned host memory: 440 Gbit/s")
	ask("export", file, "-o", file+".json")
	exported, _ := os.ReadFile(file + ".json")
	wantText(t, string(exported), `"on_host_bytes_per_s"`)
	for _, sweep := range run.Sweeps {
		if len(sweep.GPUTests) != len(run.Ranks) {
			t.Fatalf("mode %s tested %+v", sweep.Mode, sweep.GPUTests)
		}
		for _, test := range sweep.GPUTests {
			const toGPU, fromGPU = 55e9, 49.5e9 // by the stand-in's clock
			near := func(got, want float64) bool { return got > 0.999*want && got < 1.001*want }
			compared := test.OnGPU > 0 && test.OnHost > test.OnGPU
			if !near(test.ToGPU, toGPU) || !near(test.FromGPU, fromGPU) || compared != (sweep.Mode == "mpi") {
				t.Errorf("mode %s: %+v", sweep.Mode, test)
			}
		}
	}
	verdict, err := diagnose.Check(run, diagnose.Options{})
	if err != nil {
		t.Fatal(err)
	}
	said := map[string]string{}
	for _, f := range verdict.Findings {
		said[f.ID] = f.Summary + f.Remedy + strings.Join(f.Evidence, " ")
	}
	for _, want := range []string{"and the GPU 0000:1b:00.0 has", "and the GPU 0000:43:00.0 has", "ACS", "serial number 165492243"} {
		wantText(t, said["host:n1"], want)
		wantText(t, said["host:n2"], want)
	}
	for _, want := range []string{"had changed", "throttled by heat under load", "nvlink_recoveries by"} {
		if wantText(t, said["host:n2"], want); strings.Contains(said["host:n1"], want) {
			t.Errorf("n1 is accused too: %s", want)
		}
	}
}

// The stand-in for the adapter moves nothing, so the run fails once it has said what it was asked to do.
func TestVerbsOnADouble(t *testing.T) {
	t.Parallel()
	libraries := harness.DoubleGPU(t)
	verbs := filepath.Join(libraries, "libibverbs.so.1")
	harness.Run(t, harness.Root(), "cc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", verbs, "tests/lab/cuda/verbs.c").Want(t, 0)
	if err := os.Symlink(verbs, filepath.Join(libraries, "libmlx5.so.1")); err != nil {
		t.Fatal(err)
	}
	m := described.GB300(1).Remove("mlx5_1")
	m.Set("class/infiniband/mlx5_0/ports/1/pkeys/0", "0x8001").Set("class/infiniband/mlx5_0/ports/1/pkeys/3", "0xffff")
	x := Target{Mode: "ibverbs", Wrap: Namespace(t), Timeout: "1s", Env: []string{sysfsOf(t, m), "LD_LIBRARY_PATH=" + libraries,
		"VERBS_DOUBLE_DIRECT=" + m.DataDirect["mlx5_0"], "CUDA_DOUBLE_PCI=0000:53:00.0,0000:63:00.0"}}
	cmd := x.Command(t, "--tasks=2", "-s", "8", "--num-slowest=0", "--use-gpu-memory")
	said := harness.Start(t, cmd)().Want(t, 3).Stderr
	for _, want := range []string{"a dma-buf with mapping 1 and access 1", "partition 3", "a send from memory"} {
		wantText(t, said, "double: "+want)
	}
	if strings.Contains(said, "a send inline") {
		t.Errorf("more was sent inline than the adapter granted:\n%s", said)
	}
	if got := harness.Result(t, filepath.Join(cmd.Dir, "r.sion")).Sweeps[0].Devices[0].GPU; got != "0000:63:00.0" {
		t.Errorf("the adapter was given the GPU %s", got)
	}
}
