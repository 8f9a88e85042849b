package psm2

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"linktest/cgo/internal/contract"
)

func devices(o contract.Options) ([]contract.Device, error) {
	if paths := os.Getenv("PSM2_DEVICES"); paths != "" && !strings.Contains(paths, "hfi") {
		return []contract.Device{{Name: "shm", NUMA: -1, Ordinal: -1}}, nil
	}
	return activeUnits(os.DirFS("/sys/class/infiniband"), o.Devices)
}

// activeUnits lists the adapters whose one port is up: all, or those that are named.
func activeUnits(adapters fs.FS, names []string) ([]contract.Device, error) {
	units, _ := fs.Glob(adapters, "hfi1_*")
	var list []contract.Device
	for _, unit := range units {
		read := func(file string) string {
			text, _ := fs.ReadFile(adapters, unit+"/"+file)
			return strings.TrimSpace(string(text))
		}
		device := contract.Device{Name: unit + ":1", Address: read("ports/1/lid"), Link: read("ports/1/rate"), NUMA: -1, Fabric: true}
		named := len(names) == 0 || slices.Contains(names, unit) || slices.Contains(names, device.Name)
		if !named || !strings.HasSuffix(read("ports/1/state"), "ACTIVE") {
			continue
		}
		device.Ordinal, _ = strconv.Atoi(strings.TrimPrefix(unit, "hfi1_"))
		if node, err := strconv.Atoi(read("device/numa_node")); err == nil {
			device.NUMA = node
		}
		gigabits, _, _ := strings.Cut(device.Link, " ")
		device.Rate, _ = strconv.ParseFloat(gigabits, 64)
		device.Rate *= 1e9 / 8
		list = append(list, device)
	}
	switch {
	case len(names) > len(list):
		return nil, fmt.Errorf("not all of %s are active Omni-Path adapters here; see `opainfo`", strings.Join(names, ", "))
	case len(list) == 0:
		return nil, errors.New("no Omni-Path adapter has an active port; see `opainfo`")
	}
	return list, nil
}
