package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"linktest/internal/facts/inventory"
	"linktest/internal/facts/machine"
	"linktest/results"
	"linktest/tests/described"
	"linktest/tests/synthetic"
)

type (
	build = func(int) *described.Machine
	alter = func(*described.Machine)
)

const firstGPU = "0000:1b:00.0" // of a DGX H100

// gpuRun has five hosts that used one port from its GPU, and measured nothing. The last so many are altered.
func gpuRun(b build, port string, odd int, change alter) *results.Run {
	run := synthetic.Plan{Ranks: 5}.Run()
	run.Cells = func(dst []results.Cell, _, _ int) ([]results.Cell, error) { return dst, nil }
	sweep := &run.Sweeps[0]
	sweep.Devices, sweep.MessageBytes, sweep.Verbs = nil, 16<<20, &results.Verbs{TrafficClass: 106}
	m := b(len(run.Ranks))
	host := m.Describe()
	for i := range run.Ranks {
		if i == len(run.Ranks)-odd {
			change(m)
			host = m.Describe()
		}
		host.Name, host.Details = fmt.Sprintf("n%02d", i+1), slices.Clone(host.Details)
		run.Hosts = append(run.Hosts, host)
		run.Ranks[i].Host, run.Ranks[i].Node = host.Name, host.Name
		used := host.Ports[slices.IndexFunc(host.Ports, func(p results.Port) bool { return p.Name == port })]
		sweep.Devices = append(sweep.Devices, results.Device{Name: port, GPU: used.GPU})
	}
	return run
}

func setGPUs(name, value string) alter {
	return func(m *described.Machine) {
		for _, settings := range m.GPUs {
			settings[name] = value
		}
	}
}

func setFirstGPU(name, value string) alter {
	return func(m *described.Machine) { m.GPUs[firstGPU][name] = value }
}

func removeGPUs(m *described.Machine) {
	for address := range m.GPUs {
		m.RemoveGPUs(address)
	}
}

func withoutGPUDirect(m *described.Machine) {
	delete(m.Set("module/nvidia/taint", "POE").Sys, "module/nvidia_peermem/version")
}

// wantFinding checks the findings in brief, and that their texts have some phrases.
func wantFinding(t *testing.T, run *results.Run, want string, phrases ...string) {
	t.Helper()
	r := checked(t, run, Options{})
	if got := briefly(r); got != want {
		t.Errorf("got %q, want %q: %+v", got, want, r.Findings)
	}
	for _, phrase := range phrases {
		if text := fmt.Sprintf("%+v %+v", r.Findings, r.Open); !strings.Contains(text, phrase) {
			t.Errorf("no %q in %s", phrase, text)
		}
	}
}

func TestSettingsOfGPUNodesAreNamed(t *testing.T) {
	const one, all, keys = 1, 5, "class/infiniband/mlx5_0/ports/1/pkeys/0"
	dgx, roce := described.DGXH100, described.RoCEB200
	port := map[bool]string{true: "mlx5_4:1", false: "mlx5_0:1"}
	for name, c := range map[string]struct {
		build  build
		odd    int
		change alter
		want   string
		says   string
	}{
		"a sound DGX":          {dgx, 0, nil, "", ""},
		"sound RoCE":           {roce, 0, nil, "", ""},
		"a sound GB300":        {described.GB300, 0, nil, "", ""},
		"no library on a host": {dgx, one, func(m *described.Machine) { clear(m.GPUs) }, "", ""},
		"an NVLink": {dgx, one, setFirstGPU(machine.NVLinks, "17"), "fault host:n05 nvlink",
			"The GPU at PCI 0000:1b:00.0 of n05: 10de:2330, part number 692-2G520-0200-000, serial number 16549051b."},
		"an NVLink of every GPU":  {dgx, one, setGPUs(machine.NVLinks, "16"), "fault host:n05 nvlink", "NVLinks 16 on GPU 0 (others 18)"},
		"all NVLinks, everywhere": {dgx, all, setGPUs(machine.NVLinks, "0"), "fault host:n[01-05] nvlink", "no NVLink is up"},
		"cards without bridges":   {described.Slingshot, all, setGPUs(machine.NVLinks, "0"), "", ""},
		"the fabric manager, everywhere": {dgx, all, setGPUs(machine.FabricManager, "in progress"),
			"fault host:n[01-05] nvlink", "systemctl status nvidia-fabricmanager"},
		"a row":          {dgx, one, setFirstGPU(machine.RowRemapping, machine.Failed), "fault host:n05 gpu", "ROW_REMAPPER"},
		"a GPU gone":     {dgx, one, func(m *described.Machine) { m.RemoveGPUs(firstGPU) }, "fault host:n05 gpu", "GPU count 7 (others 8)"},
		"every GPU gone": {dgx, one, removeGPUs, "fault host:n05 gpu", "GPU count 0 (others 8)"},
		"an idle GPU": {dgx, one, setAttribute("bus/pci/devices/"+firstGPU+"/current_link_width", 8),
			"warning config:n05 pcie", ""},
		"a bridge, everywhere": {dgx, all, setAttribute("bus/pci/devices/0000:16:00.0/current_link_width", 8),
			"warning config:n[01-05] pcie", "PCIe (x8 of x16, 32 GT/s at 0000:16:00.0) holds mlx5_0:1 to 252.1 Gbit/s"},
		"the IOMMU": {dgx, one, setAttribute("bus/pci/devices/"+firstGPU+"/iommu_group/type", "DMA-FQ"),
			"warning config:n05 gpudirect", "iommu translated (others passthrough)"},
		"peermem, everywhere": {dgx, all, withoutGPUDirect, "warning config:n[01-05] gpudirect", "modprobe nvidia-peermem"},
		"a partition key": {dgx, one, setAttribute(keys, "0x8002"), "warning config:n05 partition",
			"partition keys 0x8002 on mlx5_0:1 (others 0xffff)"},
		"limited members, everywhere": {dgx, all, setAttribute(keys, "0x7fff"), "warning config:n[01-05] partition", "partitions.conf"},
		"PFC": {roce, one, func(m *described.Machine) { m.Link("rail0").DCB.PFC = 0 }, "warning config:n05 qos",
			"PFC off on mlx5_4:1 (others 3)"},
		"trust, everywhere": {roce, all, func(m *described.Machine) { clear(m.Link("rail0").DCB.Priority) },
			"warning config:n[01-05] qos", "no traffic is led to its priority"},
		"DSCP, everywhere": {roce, all, func(m *described.Machine) { m.Link("rail0").DCB.Priority[26] = 0 },
			"warning config:n[01-05] qos", "the test ran with DSCP 26, and PFC covers only 24,25,27"},
		"a forced class, everywhere": {roce, all, setAttribute("class/infiniband/mlx5_4/tc/1/traffic_class", "Global tclass=41"),
			"warning config:n[01-05] qos", "the test ran with DSCP 10"},
		"neither PFC nor ECN, everywhere": {roce, all, func(m *described.Machine) {
			m.Link("rail0").DCB.PFC = 0
			m.SetECN("rail0", 0)
		}, "warning config:n[01-05] qos", "neither PFC nor ECN"},
		"an adapter, as root sees it": {dgx, one, func(m *described.Machine) {
			m.Unplug("mlx5_0").Set("class/infiniband/mlx5_0/device/vpd", "\x82\x02\x00CX\x90\x17\x00PN\x09MCX75310 SN\x08MT2312X0\x78")
		}, "fault host:n05 down", "mlx5_0:1 at PCI 0000:18:00.0 of n05: 15b3:1021 MT_0000000838, part number MCX75310, serial number MT2312X0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			isRoCE := c.build(1).Sys["class/net/rail0"] != nil
			wantFinding(t, gpuRun(c.build, port[isRoCE], c.odd, c.change), c.want, c.says)
		})
	}
}

func TestAStoragePortThatIsDownOnlyWarns(t *testing.T) {
	for why, want := range map[string]string{
		"not beside a GPU, so " + inventory.ForService: "warning config:n05 down; note config:untested",
		"more ports than ranks":                        "fault host:n05 down; note config:untested",
	} {
		run := gpuRun(described.DGXH100, "mlx5_0:1", 1, func(m *described.Machine) { m.Unplug("mlx5_1") })
		for _, host := range run.Hosts[:4] {
			host.Details[1].Untested = why
		}
		wantFinding(t, run, want)
	}
}

func TestAPartitionKeyExplainsAHostThatNobodyReaches(t *testing.T) {
	run := gpuRun(described.DGXH100, "mlx5_0:1", 1, setAttribute("class/infiniband/mlx5_0/ports/1/pkeys/0", "0x8002"))
	run.Cells = func(dst []results.Cell, _, from int) ([]results.Cell, error) {
		for to := range run.Ranks {
			cell := results.Cell{To: int32(to), Status: results.OK, Samples: 20, Mean: 4e-4, Min: 4e-4, Max: 4e-4, Step: results.Unknown}
			if from == 4 || to == 4 {
				cell = results.Cell{To: int32(to), Status: results.Failed, Cause: results.Timeout, Step: results.Unknown}
			}
			if to != from {
				dst = append(dst, cell)
			}
		}
		return dst, nil
	}
	wantFinding(t, run, "fault host:n05 partition; warning config:n05 partition", "mlx5_0:1 at PCI 0000:18:00.0 of n05")
	if key := inventory.CommonPartition(run.Hosts); key != 0xffff {
		t.Errorf("the common key is %#x", key)
	}
}
