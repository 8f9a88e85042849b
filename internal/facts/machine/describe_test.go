package machine_test

import (
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"

	"linktest/internal/facts/machine"
	"linktest/results"
	"linktest/tests/described"
)

func find(t *testing.T, host results.Host, name string) (results.Port, results.PortDetail) {
	t.Helper()
	i := slices.IndexFunc(host.Ports, func(p results.Port) bool { return p.Name == name })
	if i < 0 {
		t.Fatalf("no port %s", name)
	}
	return host.Ports[i], host.Details[i]
}

func TestAnInfiniBandPort(t *testing.T) {
	m := described.TwoSockets(2).Set("module/mlx5_core/version", "24.10-1.1.4")
	m.Set("bus/pci/devices/0000:17:00.0/current_link_width",
		8).Set("class/infiniband/mlx5_0/ports/1/counters/symbol_error", 7)
	port, detail := find(t, m.Describe(), "mlx5_0:1")
	want := results.Port{Name: "mlx5_0:1", Type: "rdma", LinkLayer: "InfiniBand", Up: true, Physical: true,
		Rate: 25e9, Link: "4X HDR", MTU: 2044, Subnet: "fe80::, manager at LID 1", Interfaces: []string{"ib0"},
		Model: "15b3:101b", Board: "MT_0000000838", Firmware: "28.39.3560", Driver: "mlx5_core 24.10-1.1.4",
		PCIe: results.PCIePath{{Address: "pci0000:16"},
			{Address: "0000:16:01.0", Width: 16, MaxWidth: 16, Speed: 16, MaxSpeed: 16},
			{Address: "0000:17:00.0", Width: 8, MaxWidth: 16, Speed: 16, MaxSpeed: 16}},
		Settings: map[string]string{"part": "unknown", "partition_keys": "0xffff"}}
	if !reflect.DeepEqual(port, want) {
		t.Errorf("got  %+v\nwant %+v", port, want)
	}
	wantDetail := results.PortDetail{GUID: "0xa088c20300020003", LID: 35,
		Counters: map[string]uint64{"symbol_error": 7}}
	if !reflect.DeepEqual(detail, wantDetail) {
		t.Errorf("got %+v", detail)
	}
}

func TestPorts(t *testing.T) {
	unplugged := described.Slingshot(1)
	unplugged.Link("hsn2").Carrier = false
	asRoot := described.RoCEB200(1).Set("class/infiniband/mlx5_1/device/vpd",
		"\x82\x10ConnectX-7\x90VA\x0fMLX:MN=MLNX:SMDL=SW_MNG:MODL=C7010Z")
	for _, c := range []struct {
		host       *described.Machine
		port, want string
	}{
		{described.BondedRoCE(1), "mlx5_bond_0:1", "Ethernet up 100 node 1 [bond0 bond0.100 ens1f0]"},
		{described.BondedRoCE(1), "bond0.100", "Ethernet up 200 node 1 [bond0]"},
		{described.TwoSockets(1), "ib0", "InfiniBand up 200 node 0 []"},
		{described.TwoSockets(1).Unplug("mlx5_1"), "mlx5_1:1", "InfiniBand down (polling) 0 node 1 []"},
		{described.EFA(1), "rdmap96s0:1", "EFA up 100 node 0 []"},
		{unplugged, "cxi1", "Slingshot up 200 node 1 [hsn1]"},
		{unplugged, "cxi2", "Slingshot no carrier 0 node 2 [hsn2]"},
		{asRoot, "mlx5_1:1", "InfiniBand internal 100 node 0 []"},
	} {
		port, _ := find(t, c.host.Describe(), c.port)
		state := port.State
		if port.Internal {
			state = "internal"
		} else if port.Up {
			state = "up"
		}
		got := fmt.Sprintf("%s %s %g node %d %v", port.LinkLayer, state, port.Rate*8/1e9, port.NUMA,
			slices.Concat(port.Interfaces, port.Lower))
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.port, got, c.want)
		}
	}
}

func TestLikeHostsHaveTheSameHardware(t *testing.T) {
	idle := described.DGXH100(2)
	idle.Set("bus/pci/devices/0000:1b:00.0/current_link_speed", "2.5 GT/s PCIe")
	idle.Set("bus/pci/devices/0000:17:03.0/current_link_speed", "2.5 GT/s PCIe")
	idle.Links = append(idle.Links, machine.Link{Name: "veth3f9a1c", Kind: "veth", Enabled: true, Carrier: true})
	a, b := described.DGXH100(1).Describe(), idle.Describe()
	if len(a.GPUs) != 8 || !reflect.DeepEqual(a.Hardware, b.Hardware) {
		t.Errorf("an idle GPU or a container made a difference:\n%+v\n%+v", a.Hardware, b.Hardware)
	}
}

func TestThisHostHasTheInterfacesThatGoSees(t *testing.T) {
	host := machine.This().Describe()
	interfaces, err := net.Interfaces()
	if err != nil || len(interfaces) == 0 {
		t.Fatal(interfaces, err)
	}
	for _, i := range interfaces {
		addresses, _ := i.Addrs()
		for _, address := range addresses {
			if strings.HasPrefix(address.String(), "fe80:") {
				continue
			}
			port, detail := find(t, host, i.Name)
			if port.MTU != i.MTU || !strings.Contains(fmt.Sprint(detail.Addresses), address.String()) {
				t.Errorf("%+v has %v, but is described as %+v %+v", i, address, port, detail)
			}
		}
	}
}

func TestCompareNames(t *testing.T) {
	want := strings.Fields("ib0 ib0.8007 mlx5_0 mlx5_0:1 mlx5_3 mlx5_10 mlx5_bond_0 rdmap96s0 rdmap113s0")
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, machine.CompareNames)
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestCountersOfSlingshotAndEFA(t *testing.T) {
	m := described.Slingshot(1).Set("class/cxi/cxi1/device/telemetry/hni_pcs_uncorrected_cw", "412@1675489372.701036980")
	m.Set("class/net/hsn1/carrier_changes", 4)
	want := map[string]uint64{"cxi1/hni_pcs_uncorrected_cw": 412, "cxi1/hsn1/carrier_changes": 4,
		"hsn1/hni_pcs_uncorrected_cw": 412, "hsn1/carrier_changes": 4, "mlx5_0:1/symbol_error": 0}
	if got := m.Root().Read("hsn1", machine.Watch{}).Counters; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	if _, detail := find(t, m.Describe(), "cxi1"); detail.Counters["hni_pcs_uncorrected_cw"] != 412 {
		t.Errorf("at the start: %v", detail.Counters)
	}
	m = described.EFA(1).Set("class/infiniband/rdmap79s0/ports/1/hw_counters/retrans_timeout_events", 7)
	if got := m.Root().Read("", machine.Watch{}).Counters["rdmap79s0:1/retrans_timeout_events"]; got != 7 {
		t.Errorf("EFA has %d time-outs", got)
	}
}
