package place

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"linktest/cgo"
	"linktest/internal/facts/inventory"
	"linktest/internal/facts/machine"
	"linktest/internal/run/protocol"
	"linktest/launcher/internal/profile"
	"linktest/results"
	"linktest/tests/described"
)

const coresPerNode = 16

// job is a run on described machines.
type job struct {
	build    func(number int) *described.Machine
	perHost  int
	settings string                      // such as "mode=ibverbs rails=true"
	alter    func(*described.Machine)    // changes the last of the three hosts
	bind     func(local int, rank *Rank) // narrows what a rank may use
}

// offered returns what a transport would list on a host.
func offered(mode string, host *results.Host) (m protocol.Mode) {
	layers := map[string][]string{
		"ibverbs": {machine.InfiniBand, machine.Ethernet},
		"ucp":     {machine.InfiniBand, machine.Ethernet, machine.EFA},
		"ofi":     {machine.Slingshot, machine.EFA},
	}[mode]
	for _, port := range host.Ports {
		if port.Adapter() && port.Up && slices.Contains(layers, port.LinkLayer) {
			m.Devices = append(m.Devices, cgo.Device{Name: port.Name, Rate: port.Rate, NUMA: port.NUMA, Fabric: true})
		}
	}
	if len(m.Devices) == 0 && mode != "tcp" && mode != "mpi" && mode != "shm" {
		m.Problem = "no adapter"
	}
	return m
}

func rankOn(host *results.Host, p *profile.Profile) Rank {
	r := Rank{Host: host.Name, Machine: host.Name, Described: host}
	nodes := 0
	for _, port := range host.Ports {
		nodes = max(nodes, port.NUMA+1)
	}
	for id := range int32(nodes * coresPerNode) {
		r.CPUs = append(r.CPUs, protocol.CPU{ID: id, Core: id, NUMA: id / coresPerNode})
	}
	for _, mode := range Surveyed(p.Modes) {
		r.Modes = append(r.Modes, offered(mode, host))
	}
	for i := range host.GPUs {
		if p.GPUMemory {
			r.GPUs = append(r.GPUs, host.GPUs[i].PCIe.Device().Address)
		}
	}
	return r
}

// place returns the seats of the last host, lane by lane, as "mlx5_0 n0 g3"; then the notes and what was left out.
func (j job) place(t *testing.T) (seats, notes string) {
	t.Helper()
	p := profile.Default()
	for setting := range strings.FieldsSeq(j.settings) {
		flag, value, _ := strings.Cut(setting, "=")
		if err := p.Set(flag, value); err != nil {
			t.Fatal(err)
		}
	}
	hosts := make([]results.Host, 3)
	var ranks []Rank
	var networks []Network
	for i := range hosts {
		m := j.build(i + 1)
		if i == len(hosts)-1 && j.alter != nil {
			j.alter(m)
		}
		hosts[i] = m.Describe()
		var network Network
		network.Name, network.NUMA = "eno1", results.Unknown
		if len(p.Interfaces) > 0 {
			network.Name = p.Interfaces[0]
		}
		if port := portNamed(&hosts[i], network.Name); port != nil {
			network.Rate, network.NUMA = port.Rate, port.NUMA
		}
		for local := range j.perHost {
			r := rankOn(&hosts[i], p)
			if j.bind != nil {
				j.bind(local, &r)
			}
			ranks, networks = append(ranks, r), append(networks, network)
		}
	}
	lanes, said, err := Lanes(ranks, networks, p)
	if err != nil {
		return "", err.Error()
	}
	var words []string
	for _, l := range lanes {
		if l.Rail == "" || len(words) == 0 {
			words = append(words, l.Name+":")
		}
		for rank := len(ranks) - j.perHost; rank < len(ranks); rank++ {
			if l.Devices[rank] == nil {
				words, said = append(words, "none,"), append(said, l.Problems[rank])
				continue
			}
			seat := fmt.Sprintf("%s n%d", strings.TrimSuffix(l.Devices[rank].Name, ":1"), l.Cores[rank].NUMA)
			if p.GPUMemory {
				seat += fmt.Sprint(" g", l.GPUs[rank])
			}
			words = append(words, strings.TrimSpace(seat)+",")
		}
	}
	return strings.TrimSuffix(strings.Join(words, " "), ","),
		strings.Join(append(said, inventory.Untested(hosts)...), "\n")
}

func onNode(node int32, r *Rank) {
	r.CPUs = slices.DeleteFunc(r.CPUs, func(cpu protocol.CPU) bool { return cpu.NUMA != node })
}

func TestPlacementOnDescribedMachines(t *testing.T) {
	const (
		gpus = " use-gpu-memory=true"
		dgx  = "ibverbs: mlx5_0 n0 g0, mlx5_3 n0 g1, mlx5_4 n0 g2, mlx5_5 n0 g3, mlx5_6 n1 g4, mlx5_9 n1 g5, " +
			"mlx5_10 n1 g6, mlx5_11 n1 g7"
	)
	ownSubnets := func(number int) *described.Machine {
		return described.TwoSockets(number).Set("class/infiniband/mlx5_1/ports/1/sm_lid", 7)
	}
	for name, c := range map[string]struct {
		job
		want  string
		notes []string // nil for none at all
	}{
		"DGX H100": {job{build: described.DGXH100, perHost: 8, settings: "mode=auto" + gpus}, dgx,
			[]string{"not tested: 12 of 36 active ports", "mlx5_1:1, mlx5_7:1 on n[01-03]: not beside a GPU",
				"mlx5_2:1, mlx5_8:1 on n[01-03]: on another fabric (Ethernet)"}},
		"DGX H100, rail by rail": {job{build: described.DGXH100, perHost: 1,
			settings: "mode=ibverbs rails=true" + gpus}, dgx,
			[]string{"not tested: 12 of 36"}},
		"DGX H100, one rank": {job{build: described.DGXH100, perHost: 1, settings: "mode=ibverbs"},
			"ibverbs: mlx5_0 n0",
			[]string{"not tested: 33 of 36", "mlx5_10:1, mlx5_11:1 on n[01-03]: more ports than ranks; " +
				"--rails tests each"}},
		"DGX H100, a GPU for each task": {job{build: described.DGXH100, perHost: 2, settings: "mode=ibverbs" + gpus,
			bind: func(local int, r *Rank) { r.GPUs = r.GPUs[6-4*local:][:1] }},
			"ibverbs: mlx5_10 n1 g0, mlx5_4 n0 g0", []string{}},
		"DGX H100, GPUs in another order": {job{build: described.DGXH100, perHost: 2, settings: "mode=ibverbs" + gpus,
			bind: func(_ int, r *Rank) { slices.Reverse(r.GPUs) }}, "ibverbs: mlx5_0 n0 g7, mlx5_3 n0 g6", []string{}},
		"DGX H100, a map and an exclusion": {job{build: described.DGXH100, perHost: 2,
			settings: "mode=ibverbs exclude-device=mlx5_0 gpu-map=mlx5_3=5,mlx5_4:1=00000000:DF:00.0" + gpus},
			"ibverbs: mlx5_3 n0 g5, mlx5_4 n0 g7", []string{"mlx5_0:1 on n[01-03]: excluded"}},
		"DGX H100, a map to no GPU": {job{build: described.DGXH100, perHost: 1,
			settings: "mode=ibverbs gpu-map=mlx5_0=8" + gpus},
			"", []string{"gives mlx5_0 the GPU 8, but a rank on n01 sees only 0000:1b:00.0"}},
		"DGX H100, storage by name": {job{build: described.DGXH100, perHost: 2,
			settings: "mode=ibverbs device=mlx5_1,mlx5_7"},
			"ibverbs: mlx5_1 n0, mlx5_7 n1", []string{"not named by --device"}},
		"DGX H100, names moved up": {job{build: described.DGXH100, perHost: 1,
			settings: "mode=ibverbs rails=true" + gpus,
			alter:    func(m *described.Machine) { m.Remove("mlx5_9", "mlx5_10", "mlx5_11") }},
			strings.Replace(dgx, "mlx5_9 n1 g5, mlx5_10 n1 g6, mlx5_11", "none, mlx5_9 n1 g6, mlx5_10", 1),
			[]string{"its adapter mlx5_9:1 is missing"}},
		"DGX H100, MPI": {job{build: described.DGXH100, perHost: 8, settings: "mode=mpi" + gpus},
			"mpi: n0 g0, n0 g1, n0 g2, n0 g3, n1 g4, n1 g5, n1 g6, n1 g7", nil},
		"RoCE B200": {job{build: described.RoCEB200, perHost: 5, settings: "mode=auto" + gpus},
			"ibverbs: mlx5_4 n0 g0, mlx5_5 n0 g1, mlx5_6 n0 g2, mlx5_7 n0 g3, mlx5_8 n1 g4",
			[]string{"mlx5_0:1, mlx5_1:1, mlx5_2:1, mlx5_3:1 on n[01-03]: internal"}},
		"Slingshot": {job{build: described.Slingshot, perHost: 4, settings: "mode=auto" + gpus},
			"ofi: cxi0 n0 g3, cxi1 n1 g2, cxi2 n2 g1, cxi3 n3 g0",
			[]string{"mlx5_0:1 on n[01-03]: not used by mode ofi"}},
		"bonded RoCE": {job{build: described.BondedRoCE, perHost: 1, settings: "mode=auto interface=bond0.100"},
			"ibverbs: mlx5_bond_0 n1", nil},
		"bonded RoCE, TCP": {job{build: described.BondedRoCE, perHost: 1, settings: "interface=bond0"},
			"tcp: bond0 n1", nil},
		"EFA": {job{build: described.EFA, perHost: 5, settings: "mode=auto" + gpus},
			"ofi: rdmap79s0 n0 g0, rdmap96s0 n0 g1, rdmap113s0 n0 g2, rdmap130s0 n0 g3, rdmap147s0 n1 g4",
			[]string{"not tested: 81 of 96"}},
		"two sockets, ranks bound the other way round": {job{build: described.TwoSockets, perHost: 4,
			settings: "mode=auto",
			bind:     func(local int, r *Rank) { onNode(int32(1-local/2), r) }},
			"ibverbs: mlx5_1 n1, mlx5_1 n1, mlx5_0 n0, mlx5_0 n0",
			[]string{"mlx5_2:1 on n[01-03]: on another fabric (Ethernet)"}},
		"two sockets, rails from one": {job{build: described.TwoSockets, perHost: 1,
			settings: "mode=ibverbs rails=true",
			bind:     func(_ int, r *Rank) { onNode(0, r) }}, "ibverbs: mlx5_0 n0, mlx5_1 n0",
			[]string{"the CPU mask keeps a rank off"}},
		"two sockets, other modes keep their cores": {job{build: described.TwoSockets, perHost: 2,
			settings: "mode=shm,ibverbs"},
			"shm: n0, n1, ibverbs: mlx5_0 n0, mlx5_1 n1", []string{}},
		"two sockets, a slow port stays": {job{build: described.TwoSockets, perHost: 2, settings: "mode=ibverbs",
			alter: func(m *described.Machine) { m.Set("class/infiniband/mlx5_1/ports/1/rate", "50 Gb/sec (1X HDR)") }},
			"ibverbs: mlx5_0 n0, mlx5_1 n1", []string{}},
		"two sockets, a host whose fabric is down": {job{build: described.TwoSockets, perHost: 1, settings: "mode=auto",
			alter: func(m *described.Machine) { m.Unplug("mlx5_0", "ib0").Unplug("mlx5_1") }},
			"ibverbs: none", []string{"no active port on the fabric under test", "mlx5_0:1 is down (polling)"}},
		"two sockets, a host behind a router": {job{build: described.TwoSockets, perHost: 1, settings: "mode=ibverbs",
			alter: func(m *described.Machine) {
				m.Set("class/infiniband/mlx5_0/ports/1/sm_lid", 9).Set("class/infiniband/mlx5_1/ports/1/sm_lid", 9)
			}}, "ibverbs: mlx5_0 n0", []string{}},
		"two sockets, TCP": {job{build: described.TwoSockets, perHost: 1, settings: "interface=ib0"}, "tcp: ib0 n0",
			[]string{"mlx5_1:1, mlx5_2:1 on n[01-03]: not used by mode tcp"}},
		"two sockets, TCP has no rails": {job{build: described.TwoSockets, perHost: 1, settings: "rails=true"}, "",
			[]string{"--rails needs"}},
		"a subnet for each rail": {job{build: ownSubnets, perHost: 2, settings: "mode=ibverbs"},
			"ibverbs: mlx5_0 n0, mlx5_0 n0",
			[]string{"mlx5_1:1 on n[01-03]: on a rail of its own"}},
		"a subnet for each rail, rail by rail": {job{build: ownSubnets, perHost: 1,
			settings: "mode=ibverbs rails=true"},
			"ibverbs: mlx5_0 n0, mlx5_1 n1", []string{}},
		"a host without the adapters": {job{build: described.TwoSockets, perHost: 1, settings: "mode=auto",
			alter: func(m *described.Machine) { m.Remove("mlx5_0").Remove("mlx5_1").Remove("mlx5_2") }},
			"tcp: eno1 n0", []string{"mode auto passes over ibverbs, which n03 cannot use"}},
		"GB300, by Data Direct": {job{build: described.GB300, perHost: 2, settings: "mode=auto" + gpus},
			"ibverbs: mlx5_0 n0 g1, mlx5_1 n0 g0", nil},
		"Azure without InfiniBand": {job{build: described.Azure, perHost: 1, settings: "mode=auto"},
			"tcp: eno1 n0", []string{}},
		"InfiniBand before more Ethernet": {job{perHost: 1, settings: "mode=auto",
			build: func(number int) *described.Machine {
				return described.TwoSockets(number).VirtualFunctions("30:01.0/31:00.0", 1, "800 Gb/sec (4X XDR)")
			}}, "ibverbs: mlx5_0 n0", []string{"on another fabric (Ethernet)"}},
		"functions of one port": {job{perHost: 1, settings: "mode=auto",
			build: func(number int) *described.Machine {
				m := described.Slingshot(number).Remove("mlx5_0")
				return m.VirtualFunctions("30:01.0/31:00.0", 5, "200 Gb/sec (4X HDR)")
			}}, "ofi: cxi0 n0", []string{}},
		"a faster interface without RDMA": {job{perHost: 1, settings: "mode=auto",
			build: func(number int) *described.Machine {
				return described.BondedRoCE(number).Set("class/net/eno1/speed", 400000)
			}}, "tcp: eno1 n0", []string{}},
	} {
		t.Run(name, func(t *testing.T) {
			seats, notes := c.place(t)
			if seats != c.want {
				t.Errorf("got  %s\nwant %s", seats, c.want)
			}
			for _, want := range c.notes {
				if !strings.Contains(notes, want) {
					t.Errorf("no %q in\n%s", want, notes)
				}
			}
			if c.notes == nil && notes != "" {
				t.Errorf("it says\n%s", notes)
			}
		})
	}
}

func TestRailsOnTwoNodesNeedTwoSetsOfBuffers(t *testing.T) {
	r := Rank{Host: "n1", Inventory: protocol.Inventory{Memory: 3 << 29}}
	lanes := []Lane{{Cores: []Core{{CPU: protocol.CPU{NUMA: 0}}}}, {Cores: []Core{{CPU: protocol.CPU{NUMA: 1}}}}}
	one, two := CheckMemory([]Rank{r}, lanes[:1], 1<<30), CheckMemory([]Rank{r}, lanes, 1<<30)
	if one != nil || two == nil {
		t.Errorf("one set: %v; two: %v", one, two)
	}
}
