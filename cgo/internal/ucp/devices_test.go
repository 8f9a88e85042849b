package ucp

import (
	"strings"
	"testing"
	"testing/fstest"

	"linktest/cgo/internal/contract"
)

func TestChoiceOfDevice(t *testing.T) {
	ethernet := fstest.MapFS{"class/net/eth0/dev_port": {Data: []byte("0\n")}}
	infiniband := fstest.MapFS{
		"class/net/eth0/dev_port":                {Data: []byte("0\n")},
		"class/net/ib1/dev_port":                 {Data: []byte("1\n")},
		"class/net/ib1/device/infiniband/mlx5_1": {},
		"class/infiniband/mlx5_0/ports/1/state":  {Data: []byte("4: ACTIVE\n")},
		"class/infiniband/mlx5_1/ports/1/state":  {Data: []byte("1: DOWN\n")},
		"class/infiniband/mlx5_1/ports/2/state":  {Data: []byte("4: ACTIVE\n")},
	}
	for name, c := range map[string]struct {
		sys                           fstest.MapFS
		device, iface, variable, want string
	}{
		"no adapter":                  {sys: ethernet, want: "eth0"},
		"the rank's adapter":          {sys: infiniband, want: "mlx5_0:1"},
		"a named adapter":             {sys: infiniband, device: "mlx5_1", variable: "eth0", want: "mlx5_1:2"},
		"an interface as the device":  {sys: infiniband, device: "eth0", want: "eth0"},
		"the port behind ib1":         {sys: infiniband, iface: "ib1", want: "mlx5_1:2,ib1"},
		"the user's variable is kept": {sys: infiniband, iface: "ib1", variable: "mlx5_0:1", want: ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("UCX_NET_DEVICES", c.variable)
			t.Setenv("UCX_TLS", "")
			config := contract.Config{Options: contract.Options{Devices: strings.Fields(c.device)}, Interface: "eth0"}
			if c.iface != "" {
				config.Interface, config.InterfaceChosen = c.iface, true
			}
			list, err := devices(c.sys, config.Devices)
			if err != nil {
				t.Fatal(err)
			}
			config.Device = list[0]
			if got := choose(c.sys, config); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
	if list, err := devices(infiniband, []string{"mlx5_1:1"}); err == nil {
		t.Errorf("a port that is down gives %v", list)
	}
}
