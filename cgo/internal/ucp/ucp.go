// Package ucp moves messages with the tag interface of UCX.
package ucp

/*
#cgo CFLAGS: -I${SRCDIR}/../contract -I${SRCDIR}/../dl -Wall -Wextra -Wno-unused-parameter -Werror
#include <stdlib.h>
#include "link.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/dl"
	"linktest/cgo/internal/hca"
	"linktest/internal/facts/machine"
)

// Transport describes mode ucp.
func Transport() contract.Transport {
	return contract.Transport{
		Name: "ucp", Aliases: []string{"ucx"}, TakesGPU: true, Library: describe, Open: open,
		Links:   contract.MaxLinks,
		Devices: offered,
	}
}

// NeverBlock keeps UCX from waiting in connect(2) for a peer that does not answer.
func NeverBlock() { dl.SetDefault("UCX_TCP_CONN_NB", "y") }

func load() (table unsafe.Pointer, path string, err error) {
	if C.lt_ucp_built() == 0 {
		return nil, "", errors.New("this build lacks it; " +
			"install the headers of UCX 1.12 or later (libucx-dev or ucx-devel) and build again with make")
	}
	library, err := dl.Open("install UCX (libucx0 or ucx), or load its module", "libucp.so.0")
	if err != nil {
		return nil, "", err
	}
	table = unsafe.Pointer(new(dl.Table))
	return table, library.Path, library.Fill(table, C.GoString(C.lt_ucp_names()))
}

func describe(contract.Options) (string, error) {
	table, path, err := load()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("UCX %s (%s)", C.GoString(C.lt_ucp_version(table)), path), nil
}

func offered(options contract.Options) ([]contract.Device, error) {
	table, _, err := load()
	if err != nil {
		return nil, err
	}
	return devices(machine.This(), C.GoString(C.lt_ucp_version(table)), options.Devices)
}

func open(config contract.Config) (*contract.Endpoint, error) {
	table, _, err := load()
	if err != nil {
		return nil, err
	}
	NeverBlock()
	hca.RaiseMemlock()
	// Without these, asking for peer errors rules out shared memory and the single copy within a host.
	dl.SetDefault("UCX_MM_ERROR_HANDLING", "y")
	dl.SetDefault("UCX_CMA_MEMORY_INVALIDATE", "y")

	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	var options C.struct_lt_ucp_options
	chosen := choose(machine.This(), C.GoString(C.lt_ucp_version(table)), config)
	fill(options.devices[:], chosen)
	fill(options.host[:], host)
	if config.GPUMemory {
		options.gpu = 1
	}

	endpoint := C.lt_ucp_new(table)
	if endpoint == nil {
		return nil, errors.New("out of memory")
	}
	config.Attach(unsafe.Pointer(endpoint))
	var status C.int
	dl.KeepSignals(func() { status = C.lt_ucp_open(endpoint, &options) })
	if status != C.LT_OK {
		defer C.lt_ucp_close(endpoint)
		return nil, contract.Error(unsafe.Pointer(endpoint))
	}
	resources := C.lt_ucp_describe(endpoint)
	defer C.free(unsafe.Pointer(resources))
	device := config.Device
	if name := inUse(C.GoString(resources)); name != device.Name {
		if device.Name != "" && device.Name == chosen { // UCX only warns of a device that it does not know
			C.lt_ucp_close(endpoint)
			return nil, fmt.Errorf("UCX cannot use %s, or UCX_TLS leaves it out; name one from `ucx_info -d` with --device", chosen)
		}
		device = contract.Device{Name: name, NUMA: -1}
	}
	return &contract.Endpoint{C: unsafe.Pointer(endpoint), Device: device, Close: func(bool) { C.lt_ucp_close(endpoint) }}, nil
}

// fill copies text into a zeroed C string.
func fill(to []C.char, text string) {
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&to[0])), len(to)-1), text)
}
