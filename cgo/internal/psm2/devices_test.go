package psm2

import (
	"slices"
	"testing"
	"testing/fstest"

	"linktest/cgo/internal/contract"
)

func TestActiveUnits(t *testing.T) {
	adapters := fstest.MapFS{
		"class/infiniband/hfi1_0/ports/1/state":    {Data: []byte("1: DOWN\n")},
		"class/infiniband/hfi1_1/ports/1/state":    {Data: []byte("4: ACTIVE\n")},
		"class/infiniband/hfi1_1/ports/1/rate":     {Data: []byte("100 Gb/sec (4X EDR)\n")},
		"class/infiniband/hfi1_1/device/numa_node": {Data: []byte("1\n")},
		"class/infiniband/mlx5_0/ports/1/state":    {Data: []byte("4: ACTIVE\n")},
	}
	want := []contract.Device{{Name: "hfi1_1:1", Rate: 12.5e9, Link: "4X EDR", NUMA: 1, Ordinal: 1, Fabric: true}}
	for _, names := range [][]string{nil, {"hfi1_1"}, {"hfi1_1:1"}} {
		if got, err := activeUnits(adapters, names); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %+v, %v", names, got, err)
		}
	}
	for _, names := range [][]string{{"hfi1_0"}, {"mlx5_0"}} {
		if got, err := activeUnits(adapters, names); err == nil {
			t.Errorf("%q gives %+v", names, got)
		}
	}
	if got, err := activeUnits(fstest.MapFS{}, nil); err == nil {
		t.Errorf("a host without adapters gives %+v", got)
	}
}
