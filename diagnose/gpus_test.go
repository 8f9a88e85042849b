package diagnose

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"linktest/internal/facts/inventory"
	"linktest/internal/facts/machine"
	"linktest/results"
	"linktest/tests/described"
)

// gpuRates are in GB/s. The link is the GPU's under load.
type gpuRates struct {
	onGPU, onHost, copies float64
	lanes                 int
}

var soundGPU = gpuRates{47, 49, 54, 16}

// withRates gives a run the cells and tests of hosts of which the last so many are odd.
func withRates(run *results.Run, odd int, rates gpuRates) *results.Run {
	sweep := &run.Sweeps[0]
	run.Complete, sweep.Kernel = true, results.Unidirectional
	of := slices.Concat(slices.Repeat([]gpuRates{soundGPU}, len(run.Ranks)-odd), slices.Repeat([]gpuRates{rates}, odd))
	for rank, r := range of {
		gpu, _ := inventory.GPUAt(&run.Hosts[rank], sweep.Devices[rank].GPU)
		path := slices.Clone(gpu.PCIe)
		for i := range path {
			path[i].Speed = path[i].MaxSpeed
		}
		path[len(path)-1].Width = r.lanes
		sweep.GPUTests = append(sweep.GPUTests, results.GPUTest{Rank: rank, GPU: sweep.Devices[rank].GPU, PCIe: path,
			ToGPU: r.copies * 1e9, FromGPU: r.copies * 1e9, OnGPU: r.onGPU * 1e9, OnHost: r.onHost * 1e9, Throttled: machine.No})
	}
	run.Cells = func(dst []results.Cell, _, from int) ([]results.Cell, error) {
		for to := range of {
			if seconds := float64(sweep.MessageBytes) / 1e9 / min(of[from].onGPU, of[to].onGPU); to != from {
				dst = append(dst, results.Cell{To: int32(to), Status: results.OK, Samples: 20, Step: results.Unknown,
					Mean: seconds, Min: seconds, Max: seconds})
			}
		}
		return dst, nil
	}
	return run
}

// setACS gives every PCI function the configuration that root reads, with ACS second in its list.
func setACS(control uint16) alter {
	return func(m *described.Machine) {
		config := make([]byte, 4096)
		binary.LittleEndian.PutUint32(config[0x100:], 0x148<<20|0x0001)
		binary.LittleEndian.PutUint32(config[0x148:], 0x000d)
		binary.LittleEndian.PutUint16(config[0x14e:], control)
		for name := range m.Sys {
			if port, found := strings.CutSuffix(name, "/class"); found {
				m.Sys[port+"/config"] = &fstest.MapFile{Data: config}
			}
		}
	}
}

func TestTheNetworkIsToldFromTheWayToTheGPU(t *testing.T) {
	const one, all, mlx = 1, 5, "mlx5_0:1"
	dgx, asBuilt := described.DGXH100, func(*described.Machine) {}
	slowPath := gpuRates{12, 49, 54, 16}
	for name, c := range map[string]struct {
		build  build
		port   string
		odd    int
		change alter
		rates  gpuRates
		want   string
		says   []string
	}{
		"a sound DGX":                      {dgx, mlx, all, asBuilt, soundGPU, "", nil},
		"a sound cloud":                    {described.EFA, "rdmap79s0:1", all, asBuilt, gpuRates{11.9, 12.1, 50, 16}, "", nil},
		"Grace, whose copies pass PCIe by": {described.GB300, mlx, all, asBuilt, gpuRates{47, 49, 200, 1}, "", nil},
		"the network": {dgx, mlx, one, asBuilt, gpuRates{24, 24.5, 54, 16}, "fault host:n05 rate",
			[]string{"so it is the network", "mlx5_0:1 at PCI 0000:18:00.0 of n05"}},
		"the GPU's link": {dgx, mlx, one, asBuilt, gpuRates{13, 49, 13.5, 4}, "fault host:n05 pcie",
			[]string{"under load its PCIe link is x4 of x16", "The GPU at PCI 0000:1b:00.0 of n05"}},
		"the GPU's link, everywhere": {dgx, mlx, all, asBuilt, gpuRates{26, 49, 27, 8}, "fault host:n[01-05] pcie", nil},
		"slow copies alone":          {dgx, mlx, one, asBuilt, gpuRates{47, 49, 40, 16}, "fault host:n05 pcie", []string{"on other nodes"}},
		"slow copies, everywhere": {dgx, mlx, all, asBuilt, gpuRates{47, 49, 9, 16}, "warning host:n[01-05] pcie",
			[]string{"may be the host's memory"}},
		"a network faster than the GPU's link": {dgx, mlx, all, asBuilt, gpuRates{52, 98, 54, 16}, "warning host:n[01-05] pcie",
			[]string{"None, if the node was built so"}},
		"ACS on one node": {dgx, mlx, one, asBuilt, slowPath, "fault host:n05 gpudirect", []string{"likely ACS", "acs unknown"}},
		"ACS everywhere": {dgx, mlx, all, asBuilt, slowPath, "fault host:n[01-05] gpudirect",
			[]string{"likely ACS", "lspci -vvv | grep ACSCtl", "96 Gbit/s, and host memory 392 Gbit/s"}},
		"ACS, as root sees it": {dgx, mlx, all, setACS(0x1d), slowPath, "fault host:n[01-05] gpudirect", []string{"likely ACS", "acs on"}},
		"not ACS":              {dgx, mlx, all, setACS(0), slowPath, "fault host:n[01-05] gpudirect", []string{"ib_write_bw", "acs off"}},
		"the IOMMU everywhere": {dgx, mlx, all, setAttribute("bus/pci/devices/"+firstGPU+"/iommu_group/type", "DMA"), slowPath,
			"fault host:n[01-05] gpudirect", []string{"likely the IOMMU", "iommu=pt"}},
		"peermem everywhere": {dgx, mlx, all, withoutGPUDirect, slowPath,
			"fault host:n[01-05] gpudirect; warning config:n[01-05] gpudirect", []string{"likely nvidia-peermem"}},
		"a virtual machine": {described.EFA, "rdmap79s0:1", all, asBuilt, gpuRates{6, 12, 50, 16},
			"fault host:n[01-05] gpudirect", []string{"ATS"}},
		"no switch in common": {dgx, "mlx5_1:1", all, asBuilt, slowPath, "warning host:n[01-05] gpudirect", []string{"topo -m"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := withRates(gpuRun(c.build, c.port, c.odd, c.change), c.odd, c.rates)
			wantFinding(t, run, c.want, c.says...)
			if r := checked(t, run, Options{}); c.want == "" && r.Verdict != Healthy {
				t.Errorf("%s: %s", r.Verdict, r.Reason)
			}
		})
	}
}

func TestAGPUThatCouldNotBeTestedIsNotCleared(t *testing.T) {
	run := withRates(gpuRun(described.DGXH100, "mlx5_0:1", 0, nil), 0, soundGPU)
	run.Sweeps[0].GPUTests[2] = results.GPUTest{Rank: 2, GPU: firstGPU, Failure: "out of memory"}
	r := checked(t, run, Options{})
	if r.Verdict != Inconclusive || r.Reason != "The way to a GPU was not tested on n03: out of memory." {
		t.Errorf("%s: %s", r.Verdict, r.Reason)
	}
}

// As under etc/gpu.toml, each host has further ranks, which meet only in mode cuda.
func TestARailThatOneRankOfEachHostTestedIsHealthy(t *testing.T) {
	const perHost = 3
	run := withRates(gpuRun(described.DGXH100, "mlx5_0:1", 0, nil), 0, soundGPU)
	hosts, rail, onRail := len(run.Ranks), &run.Sweeps[0], run.Cells
	run.Ranks, rail.Devices, rail.Rail = slices.Repeat(run.Ranks, perHost), slices.Repeat(rail.Devices, perHost), "mlx5_0:1"
	run.Sweeps = append(run.Sweeps, results.Sweep{Mode: "cuda", Kernel: rail.Kernel, MessageBytes: rail.MessageBytes})
	run.Cells = func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
		if sweep == 0 && from < hosts {
			return onRail(dst, sweep, from)
		}
		for to := from % hosts; sweep == 1 && to < len(run.Ranks); to += hosts {
			if to != from {
				dst = append(dst, results.Cell{To: int32(to), Status: results.OK, Samples: 20, Step: results.Unknown,
					Mean: 5e-5, Min: 5e-5, Max: 5e-5})
			}
		}
		return dst, nil
	}
	if r := checked(t, run, Options{}); r.Verdict != Healthy || len(r.Findings) > 0 {
		t.Errorf("%s: %s %+v", r.Verdict, r.Reason, r.Findings)
	}
}
