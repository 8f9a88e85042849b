package psm2

import (
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/hca"
	"linktest/internal/facts/machine"
)

func devices(o contract.Options) ([]contract.Device, error) {
	if paths := os.Getenv("PSM2_DEVICES"); paths != "" && !strings.Contains(paths, "hfi") {
		return []contract.Device{{Name: "shm", NUMA: -1, Ordinal: -1}}, nil
	}
	return activeUnits(machine.Sys(), o.Devices)
}

// activeUnits lists the Omni-Path adapters whose port is up: all, or those that are wanted.
func activeUnits(sys fs.FS, wanted []string) ([]contract.Device, error) {
	units := slices.DeleteFunc(machine.RDMAAdapters(sys), func(name string) bool {
		return !strings.HasPrefix(name, "hfi1_")
	})
	ports, err := hca.Usable(sys, units, wanted)
	var list []contract.Device
	for _, port := range ports {
		device := port.Device()
		device.Ordinal, _ = strconv.Atoi(strings.TrimPrefix(port.Adapter, "hfi1_"))
		list = append(list, device)
	}
	return list, err
}
