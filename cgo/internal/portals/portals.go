// Package portals moves messages with the puts of Portals 4, the interface of BXI.
package portals

/*
#cgo CFLAGS: -I${SRCDIR}/../contract -I${SRCDIR}/../dl -Wall -Wextra -Wno-unused-parameter -Werror
#include "link.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/dl"
	"linktest/internal/facts/machine"
)

// Transport describes mode portals.
func Transport() contract.Transport {
	return contract.Transport{Name: "portals",
		Taints: true, Library: describe, Devices: devices, Open: open}
}

func load() (table unsafe.Pointer, path string, err error) {
	if C.lt_portals_built() == 0 {
		return nil, "", errors.New("this build lacks it; " +
			"run make again with the portals4.h of your fabric's software, naming its folder in CGO_CFLAGS")
	}
	library, err := dl.Open("put the Portals 4 library on LD_LIBRARY_PATH", "libportals.so", "libportals.so.4")
	if err != nil {
		return nil, "", err
	}
	table = unsafe.Pointer(new(dl.Table))
	return table, library.Path, library.Fill(table, C.GoString(C.lt_portals_names()))
}

func describe(contract.Options) (string, error) {
	_, path, err := load()
	if err != nil {
		return "", err
	}
	return "Portals 4 (" + dl.Versioned(path) + ")", nil
}

// devices returns the named interfaces, or else the BXI adapters, or else the library's default.
// Portals knows an interface only by its number.
func devices(o contract.Options) ([]contract.Device, error) {
	names := o.Devices
	if len(names) == 0 {
		names = machine.BXIAdapters(machine.Sys())
	}
	if len(names) == 0 {
		return []contract.Device{{NUMA: -1, Ordinal: -1}}, nil
	}
	var list []contract.Device
	for _, name := range names {
		number, err := strconv.ParseUint(strings.TrimPrefix(name, "bxi"), 10, 16)
		if err != nil {
			return nil, fmt.Errorf("a Portals device is an interface's number, such as 0 or bxi0, not %q", name)
		}
		list = append(list, contract.Device{Name: name, NUMA: -1, Ordinal: int(number), Fabric: strings.HasPrefix(name, "bxi")})
	}
	return list, nil
}

func open(config contract.Config) (*contract.Endpoint, error) {
	table, _, err := load()
	if err != nil {
		return nil, err
	}
	device := config.Device
	if device.Ordinal < 0 && config.InterfaceChosen {
		dl.SetDefault("PTL_IFACE_NAME", config.Interface) // of the reference implementation
		device.Name = os.Getenv("PTL_IFACE_NAME")
	}
	endpoint := C.lt_portals_new(table)
	if endpoint == nil {
		return nil, errors.New("out of memory")
	}
	config.Attach(unsafe.Pointer(endpoint))
	var status C.int
	var nid C.uint32_t
	dl.KeepSignals(func() { status = C.lt_portals_open(endpoint, C.int(device.Ordinal), &nid) })
	release := func(bool) { C.lt_portals_close(endpoint) }
	if status != C.LT_OK {
		defer release(false)
		return nil, contract.Error(unsafe.Pointer(endpoint))
	}
	device.Address = fmt.Sprint("nid ", nid)
	return &contract.Endpoint{C: unsafe.Pointer(endpoint), Device: device, Close: release}, nil
}
