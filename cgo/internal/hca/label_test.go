package hca

import (
	"io/fs"
	"maps"
	"testing"
	"testing/fstest"
)

func TestFollowsFlowLabel(t *testing.T) {
	const roceV1, roceV2 = 4, 5
	driver := func(name string) fstest.MapFS {
		link := &fstest.MapFile{Data: []byte("../../../../bus/pci/drivers/" + name), Mode: fs.ModeSymlink}
		return fstest.MapFS{"class/infiniband/mlx5_2/device/driver": link}
	}
	for name, c := range map[string]struct {
		adapter string
		gid     int
		more    fstest.MapFS
		want    bool
	}{
		"RoCE v2":        {"mlx5_2", roceV2, driver("mlx5_core"), true},
		"RoCE v1":        {"mlx5_2", roceV1, driver("mlx5_core"), false},
		"InfiniBand":     {"mlx5_0", 0, nil, false},
		"another driver": {"mlx5_2", roceV2, driver("bnxt_en"), false},
		"a VLAN on a bond": {"mlx5_2", roceV2, fstest.MapFS{
			"class/infiniband/mlx5_2/ports/1/gid_attrs/ndevs/5": {Data: []byte("bond0.100\n")},
			"class/net/bond0.100/lower_bond0":                   {},
			"class/net/bond0/bonding/mode":                      {},
		}, false},
	} {
		sys := host()
		maps.Copy(sys, c.more)
		if got := Ports(sys, c.adapter)[0].FollowsFlowLabel(Address{GIDIndex: c.gid}); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
