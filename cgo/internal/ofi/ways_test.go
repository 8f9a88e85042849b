package ofi

import (
	"io/fs"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"linktest/cgo/internal/contract"
)

// offered is libfabric's list on a host with three Slingshot adapters, one of them down, and an InfiniBand one.
func offered() (fs.FS, []way) {
	ip := netip.MustParseAddr
	ways := []way{
		{provider: "shm", adapter: "shm"},
		{provider: "cxi", adapter: "cxi1", pci: "0000:81:00.0", rate: 25e9},
		{provider: "cxi", adapter: "cxi0", pci: "0000:41:00.0", rate: 25e9},
		{provider: "cxi", adapter: "cxi2", pci: "0000:c1:00.0", down: true},
		{provider: "verbs;ofi_rxm", adapter: "mlx5_0", ip: ip("fe80::1")},
		{provider: "verbs;ofi_rxm", adapter: "mlx5_0", ip: ip("198.51.100.1")},
		{provider: "tcp;ofi_rxm", adapter: "docker0", ip: ip("172.17.0.1")},
		{provider: "tcp;ofi_rxm", adapter: "eth0", ip: ip("192.0.2.1")},
	}
	for i := range ways {
		ways[i].index = i
	}
	return fstest.MapFS{
		"bus/pci/devices/0000:81:00.0/numa_node":   {Data: []byte("1\n")},
		"class/net/hsn1/device":                    {Data: []byte("../../../0000:81:00.0"), Mode: fs.ModeSymlink},
		"class/infiniband/mlx5_0/device/numa_node": {Data: []byte("0\n")},
		"class/infiniband/mlx5_0/ports/1/state":    {Data: []byte("4: ACTIVE\n")},
		"class/infiniband/mlx5_0/ports/1/rate":     {Data: []byte("100 Gb/sec (4X EDR)\n")},
	}, ways
}

func TestDevices(t *testing.T) {
	t.Setenv("FI_PROVIDER", "")
	sys, all := offered()
	for from, want := range map[int][]contract.Device{
		0: {{Name: "cxi0", Address: "cxi", Rate: 25e9, NUMA: -1, Fabric: true}, {Name: "cxi1", Address: "cxi", Rate: 25e9, NUMA: 1, Fabric: true}},
		4: {{Name: "mlx5_0:1", Address: "verbs;ofi_rxm 198.51.100.1", Rate: 12.5e9, Link: "4X EDR", Fabric: true}},
		6: {{Name: "tcp;ofi_rxm", NUMA: -1}},
	} {
		ways, err := usable(sys, all[from:], contract.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := distinct(ways, contract.Options{}); !slices.Equal(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	_, err := usable(sys, all[:4], contract.Options{Devices: []string{"cxi2"}})
	if err == nil || !strings.Contains(err.Error(), "cxi0, cxi1, cxi2 (down)") {
		t.Errorf("a device that is down gave %v", err)
	}
}

func TestChoose(t *testing.T) {
	t.Setenv("FI_PROVIDER", "")
	const refused = -1
	sys, all := offered()
	for name, c := range map[string]struct {
		from                     int
		named, pick, iface, addr string
		chosen                   bool
		want                     int
	}{
		"the rank's device":           {0, "", "cxi0", "hsn1", "192.0.2.9", false, 2},
		"the interface's function":    {0, "", "cxi0", "hsn1", "192.0.2.9", true, 1},
		"device against interface":    {0, "cxi0", "cxi0", "hsn1", "192.0.2.9", true, refused},
		"an interface off the fabric": {0, "", "cxi0", "eth0", "192.0.2.1", true, refused},
		"the interface's address":     {4, "", "mlx5_0:1", "ib0", "fe80::1%ib0", true, 4},
		"tcp follows the interface":   {6, "", "tcp;ofi_rxm", "eth0", "192.0.2.1", false, 7},
		"unless a device is named":    {6, "docker0", "docker0", "eth0", "192.0.2.1", false, 6},
	} {
		config := contract.Config{
			Options: contract.Options{Devices: strings.Fields(c.named)}, Device: contract.Device{Name: c.pick},
			Interface: c.iface, Address: netip.MustParseAddr(c.addr), InterfaceChosen: c.chosen,
		}
		ways, err := usable(sys, all[c.from:], config.Options)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := choose(sys, ways, config); (err != nil) != (c.want == refused) || err == nil && got.index != c.want {
			t.Errorf("%s: got way %d, %v; want %d", name, got.index, err, c.want)
		}
	}
}
