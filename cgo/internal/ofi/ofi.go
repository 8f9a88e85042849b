// Package ofi moves messages through libfabric's tagged, reliable datagram endpoints.
package ofi

/*
#cgo CFLAGS: -I${SRCDIR}/../contract -I${SRCDIR}/../dl -Wall -Wextra -Wno-unused-parameter -Werror
#include <stdlib.h>
#include "ofi.h"
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"unsafe"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/dl"
	"linktest/cgo/internal/hca"
	"linktest/internal/facts/machine"
)

// mostLinks leaves each link two operations in each direction of the endpoint's one completion queue.
const mostLinks = 128

// Transport describes mode ofi.
func Transport() contract.Transport {
	return contract.Transport{
		Name:     "ofi",
		Aliases:  []string{"libfabric"},
		TakesGPU: true,
		Links:    mostLinks,
		Library:  library,
		Devices:  devices,
		Open:     open,
	}
}

// endpoint is a C endpoint that knows the ways of one provider, and is not open yet.
type endpoint struct {
	c    *C.struct_lt_endpoint
	ways []way
}

func load(options contract.Options) (*endpoint, error) {
	if C.lt_ofi_built() == 0 {
		return nil, errors.New("this build lacks it: " +
			"install rdma/fabric.h of libfabric 1.9 or later (libfabric-dev or libfabric-devel) and build again with make")
	}
	dl.SetDefault("FI_AV_REMOVE_CLEANUP", "1") // else a connection outlives its link, and a rank ends with one for each partner
	library, err := dl.Open("install libfabric1 or libfabric, or load the site's module", "libfabric.so.1")
	if err != nil {
		return nil, err
	}
	table := unsafe.Pointer(new(dl.Table))
	if err := library.Fill(table, C.GoString(C.lt_ofi_functions())); err != nil {
		return nil, err
	}
	e := &endpoint{c: C.lt_ofi_new(table)}
	if e.c == nil {
		return nil, errors.New("out of memory")
	}
	hca.RaiseMemlock() // providers try their adapters out while they are listed
	dl.KeepSignals(func() { err = e.find(options) })
	if err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

func (e *endpoint) close() { C.lt_ofi_close(e.c) }

func (e *endpoint) find(options contract.Options) (err error) {
	provider, onGPU := C.CString(options.Provider), C.int(0)
	defer C.free(unsafe.Pointer(provider))
	if options.GPUMemory {
		onGPU = 1
	}
	count := C.lt_ofi_find(e.c, provider, onGPU)
	if count < 0 {
		return contract.Error(unsafe.Pointer(e.c))
	}
	var all []way
	for i := range count {
		w := C.lt_ofi_describe(e.c, i)
		ip, _ := netip.AddrFromSlice(C.GoBytes(w.ip, w.ip_bytes))
		all = append(all, way{
			index: int(i), provider: C.GoString(w.provider), adapter: cmp.Or(C.GoString(w.adapter), C.GoString(w.domain)),
			ip: ip, down: w.down != 0, rate: float64(w.bits_per_second) / 8, pci: C.GoString(&w.pci[0]),
		}.inSysfs())
	}
	e.ways, err = usable(machine.Sys(), all, options)
	return err
}

func library(options contract.Options) (string, error) {
	e, err := load(options)
	if err != nil {
		return "", err
	}
	defer e.close()
	return fmt.Sprintf("libfabric %s, provider %s (built with the headers of %s)",
		dotted(C.lt_ofi_version(e.c)), e.ways[0].provider, dotted(C.lt_ofi_header_version())), nil
}

func dotted(version C.uint32_t) string { return fmt.Sprintf("%d.%d", version>>16, version&0xffff) }

func devices(options contract.Options) ([]contract.Device, error) {
	e, err := load(options)
	if err != nil {
		return nil, err
	}
	defer e.close()
	return distinct(e.ways, options), nil
}

func open(config contract.Config) (*contract.Endpoint, error) {
	e, err := load(config.Options)
	if err != nil {
		return nil, err
	}
	device, err := e.open(config)
	if err != nil {
		e.close()
		return nil, err
	}
	return &contract.Endpoint{C: unsafe.Pointer(e.c), Device: device, Close: func(bool) { e.close() }}, nil
}

func (e *endpoint) open(config contract.Config) (contract.Device, error) {
	chosen, err := choose(machine.Sys(), e.ways, config)
	if err != nil {
		return contract.Device{}, err
	}
	gpu := -1
	if memory, ok := config.Data.(interface{ Ordinal() int }); ok {
		gpu = memory.Ordinal()
	}
	config.Attach(unsafe.Pointer(e.c))
	var status C.int
	dl.KeepSignals(func() { status = C.lt_ofi_open(e.c, C.int(chosen.index), C.int(gpu), C.int(chosen.opxUnit())) })
	if status != C.LT_OK {
		return contract.Device{}, fmt.Errorf("provider %s on %s: %w; FI_LOG_LEVEL=warn tells more", chosen.provider, chosen.device.Name, contract.Error(unsafe.Pointer(e.c)))
	}
	device := chosen.device
	if !chosen.ip.IsValid() {
		var text [256]C.char
		C.lt_ofi_address(e.c, &text[0], C.size_t(len(text)-1))
		device.Address = chosen.provider + " " + C.GoString(&text[0])
	}
	return device, nil
}
