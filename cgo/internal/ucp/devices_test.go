package ucp

import (
	"strings"
	"testing"
	"testing/fstest"

	"linktest/cgo/internal/contract"
	"linktest/tests/described"
)

func TestChoiceOfDevice(t *testing.T) {
	ethernet, infiniband, bonded := described.TwoSockets(1), described.TwoSockets(1), described.BondedRoCE(1)
	iWARP := described.BondedRoCE(1).Set("class/infiniband/mlx5_bond_0/node_type", "4: RNIC")
	ethernet.Sys = fstest.MapFS{}
	for name, c := range map[string]struct {
		host                          *described.Machine
		device, iface, variable, want string
	}{
		"no adapter":                  {host: ethernet, want: "eno1"},
		"iWARP":                       {host: iWARP, want: "eno1"},
		"EFA, before UCX had it":      {host: described.EFA(1), want: "eno1"},
		"the rank's adapter":          {host: infiniband, want: "mlx5_0:1"},
		"a named adapter":             {host: infiniband, device: "mlx5_1", variable: "eno1", want: "mlx5_1:1"},
		"an interface as the device":  {host: infiniband, device: "eno1", want: "eno1"},
		"the port behind ib0":         {host: infiniband, iface: "ib0", want: "mlx5_0:1,ib0"},
		"the port behind a bond":      {host: bonded, iface: "bond0", want: "mlx5_bond_0:1,bond0"},
		"the port behind a VLAN":      {host: bonded, iface: "bond0.100", want: "mlx5_bond_0:1,bond0.100"},
		"the user's variable is kept": {host: infiniband, iface: "ib0", variable: "mlx5_0:1", want: ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("UCX_NET_DEVICES", c.variable)
			t.Setenv("UCX_TLS", "")
			config := contract.Config{Options: contract.Options{Devices: strings.Fields(c.device)}, Interface: "eno1"}
			if c.iface != "" {
				config.Interface, config.InterfaceChosen = c.iface, true
			}
			list, err := devices(c.host.Root(), "1.13.1", config.Devices)
			if err != nil {
				t.Fatal(err)
			}
			config.Device = list[0]
			if got := choose(c.host.Root(), "1.13.1", config); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
	if list, err := devices(described.EFA(1).Root(), "1.19.0", nil); len(list) != 32 {
		t.Errorf("UCX 1.19 has %d of EFA's ports: %v", len(list), err)
	}
	if list, err := devices(infiniband.Unplug("mlx5_1").Root(), "1.13.1", []string{"mlx5_1:1"}); err == nil {
		t.Errorf("a port that is down gives %v", list)
	}
}
