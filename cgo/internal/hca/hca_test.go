package hca

import (
	"net/netip"
	"strings"
	"testing"
	"testing/fstest"

	"linktest/cgo/internal/contract"
)

// host has InfiniBand ports that are healthy, degraded and down, a RoCE port and an emulated one.
func host() fstest.MapFS {
	const files = `
infiniband/mlx5_0/device/numa_node 1
infiniband/mlx5_0/ports/1/state 4: ACTIVE
infiniband/mlx5_0/ports/1/link_layer InfiniBand
infiniband/mlx5_0/ports/1/rate 200 Gb/sec (4X HDR)
infiniband/mlx5_0/ports/1/lid 0x1a
infiniband/mlx5_0/ports/1/gids/0 fe80:0000:0000:0000:0c42:a103:0001:0002
infiniband/mlx5_0/ports/1/pkeys/0 0x7fff
infiniband/mlx5_0/ports/1/pkeys/1 0x8000
infiniband/mlx5_0/ports/1/pkeys/2 0x8005
infiniband/mlx5_0/ports/1/pkeys/10 0x8007
infiniband/mlx5_1/device/numa_node -1
infiniband/mlx5_1/ports/1/state 4: ACTIVE
infiniband/mlx5_1/ports/1/link_layer InfiniBand
infiniband/mlx5_1/ports/1/rate 2.5 Gb/sec (1X SDR)
infiniband/mlx5_1/ports/1/lid 0x1b
infiniband/mlx5_1/ports/1/gids/0 fe80:0000:0000:0000:0c42:a103:0001:0003
infiniband/mlx5_1/ports/2/state 1: DOWN
infiniband/mlx5_1/ports/2/link_layer InfiniBand
infiniband/mlx5_2/device/numa_node 0
infiniband/mlx5_2/ports/1/state 4: ACTIVE
infiniband/mlx5_2/ports/1/link_layer Ethernet
infiniband/mlx5_2/ports/1/rate 40 Gb/sec (4X QDR)
infiniband/mlx5_2/ports/1/gids/0 fe80:0000:0000:0000:0e42:a1ff:fe01:0004
infiniband/mlx5_2/ports/1/gids/1 fe80:0000:0000:0000:0e42:a1ff:fe01:0004
infiniband/mlx5_2/ports/1/gids/2 2001:0db8:0000:0000:0000:0000:0000:0007
infiniband/mlx5_2/ports/1/gids/3 0000:0000:0000:0000:0000:0000:0000:0000
infiniband/mlx5_2/ports/1/gids/4 0000:0000:0000:0000:0000:ffff:c000:0207
infiniband/mlx5_2/ports/1/gids/5 0000:0000:0000:0000:0000:ffff:c000:0207
infiniband/mlx5_2/ports/1/gids/11 0000:0000:0000:0000:0000:ffff:c633:6407
infiniband/mlx5_2/ports/1/gid_attrs/types/0 IB/RoCE v1
infiniband/mlx5_2/ports/1/gid_attrs/types/1 RoCE v2
infiniband/mlx5_2/ports/1/gid_attrs/types/2 RoCE v2
infiniband/mlx5_2/ports/1/gid_attrs/types/4 IB/RoCE v1
infiniband/mlx5_2/ports/1/gid_attrs/types/5 RoCE v2
infiniband/mlx5_2/ports/1/gid_attrs/types/11 RoCE v2
infiniband/rxe0/ports/1/state 4: ACTIVE
infiniband/rxe0/ports/1/link_layer Ethernet
net/ib0.8007/address 00:00:10:29:fe:80:00:00:00:00:00:00:0c:42:a1:03:00:01:00:02
net/ib0.8007/pkey 0x8007`
	sys := fstest.MapFS{}
	for line := range strings.Lines(files[1:]) {
		name, text, _ := strings.Cut(line, " ")
		sys["class/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	return sys
}

func TestUsable(t *testing.T) {
	const every = "rxe0 mlx5_2 mlx5_1 mlx5_0"
	for _, c := range []struct{ adapters, wanted, want string }{
		{every, "", "mlx5_0:1 mlx5_1:1 mlx5_2:1 rxe0:1"},
		{"rxe0 mlx5_2", "", "mlx5_2:1 rxe0:1"},
		{every, "mlx5_2 mlx5_1:1", "mlx5_1:1 mlx5_2:1"},
		{"mlx5_1", "mlx5_1:2 mlx5", "mlx5_1:2 or mlx5 is not an active port: mlx5_1:1 is active, mlx5_1:2 is down"},
		{"", "", "this host has no InfiniBand or RoCE adapter"},
	} {
		ports, err := Usable(host(), strings.Fields(c.adapters), strings.Fields(c.wanted))
		var got []string
		for _, port := range ports {
			got = append(got, port.Name())
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q of %q: got %q, want %q", c.wanted, c.adapters, got, c.want)
		}
	}
}

func TestDevice(t *testing.T) {
	for adapter, want := range map[string]contract.Device{
		"mlx5_0": {Name: "mlx5_0:1", Rate: 25e9, Link: "4X HDR", NUMA: 1, Fabric: true},
		"mlx5_1": {Name: "mlx5_1:1", Rate: 0.25e9, Link: "1X SDR", NUMA: -1, Fabric: true},
		"mlx5_2": {Name: "mlx5_2:1", Rate: 5e9, Link: "4X QDR", Fabric: true},
		"rxe0":   {Name: "rxe0:1", NUMA: -1},
	} {
		if got := Ports(host(), adapter)[0].Device(); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestAddress(t *testing.T) {
	ip := netip.MustParseAddr
	for _, c := range []struct {
		adapter string
		prefer  Preference
		want    Address
		refusal string
	}{
		{"mlx5_0", Preference{}, Address{0, 2, "LID 26"}, ""},
		{"mlx5_0", Preference{"ib0.8007", ip("192.0.2.9"), true, nil, 0}, Address{0, 10, "LID 26"}, ""},
		{"mlx5_1", Preference{"ib0.8007", ip("192.0.2.9"), false, nil, 0}, Address{0, 0, "LID 27"}, ""},
		{"mlx5_1", Preference{"ib0.8007", ip("192.0.2.9"), true, nil, 0}, Address{},
			"does not carry the interface ib0.8007"},
		{"mlx5_2", Preference{}, Address{5, 0, "GID 5, 192.0.2.7, RoCE v2"}, ""},
		{"mlx5_2", Preference{"eth2.5", ip("198.51.100.7"), false, nil, 0},
			Address{11, 0, "GID 11, 198.51.100.7, RoCE v2"}, ""},
		{"mlx5_2", Preference{"eth2", ip("2001:db8::7"), true, nil, 0}, Address{2, 0, "GID 2, 2001:db8::7, RoCE v2"}, ""},
		{"mlx5_2", Preference{"eth0", ip("203.0.113.1"), true, nil, 0}, Address{}, "does not carry the interface eth0"},
		{"mlx5_2", Preference{GIDIndex: new(4)}, Address{4, 0, "GID 4, 192.0.2.7, RoCE v1"}, ""},
		{"mlx5_2", Preference{GIDIndex: new(3)}, Address{}, "has no GID at index 3"},
		{"mlx5_2", Preference{"eth2", ip("2001:db8::7"), true, new(5), 0}, Address{},
			"no GID of the interface eth2 at index 5"},
		{"mlx5_0", Preference{GIDIndex: new(1)}, Address{}, "has no GID at index 1"},
		{"mlx5_0", Preference{Partition: 0x8007}, Address{0, 10, "LID 26"}, ""},
		{"mlx5_0", Preference{Partition: 0xffff}, Address{0, 0, "LID 26"}, ""},
		{"mlx5_0", Preference{Partition: 0x8009}, Address{0, 2, "LID 26"}, ""},
		{"rxe0", Preference{}, Address{}, "has no GID"},
	} {
		got, err := Ports(host(), c.adapter)[0].Address(c.prefer)
		if c.refusal == "" && (err != nil || got != c.want) || c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s, %+v: got %+v, %v; want %+v %s", c.adapter, c.prefer, got, err, c.want, c.refusal)
		}
	}
}
