// Package verbs moves messages over reliable connections on InfiniBand and RoCE.
package verbs

/*
#cgo CFLAGS: -I${SRCDIR}/../contract -I${SRCDIR}/../dl -Wall -Wextra -Wno-unused-parameter -Werror
#include <stdlib.h>
#include "verbs.h"
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/dl"
	"linktest/cgo/internal/hca"
	"linktest/internal/facts/machine"
)

// streams lets a flow use both members of a bond, and several paths, more often than not.
const streams = 4

// Transport describes mode ibverbs.
func Transport() contract.Transport {
	return contract.Transport{
		Name:     "ibverbs",
		Aliases:  []string{"verbs"},
		TakesGPU: true,
		Reads:    true,
		Links:    contract.MaxLinks,
		Streams:  streams,
		Library:  library,
		Devices:  devices,
		Open:     open,
	}
}

// endpoint is a C endpoint with the library's functions in place.
type endpoint struct {
	c       *C.struct_lt_endpoint
	library *dl.Library
}

func load() (endpoint, error) {
	if C.lt_verbs_built() == 0 {
		return endpoint{}, errors.New("this build lacks it: install infiniband/verbs.h of rdma-core 28 or later " +
			"(libibverbs-dev or rdma-core-devel) and build again with make")
	}
	library, err := dl.Open("install libibverbs1 and ibverbs-providers, or libibverbs", "libibverbs.so.1")
	if err != nil {
		return endpoint{}, err
	}
	table := unsafe.Pointer(new(dl.Table))
	if err := library.Fill(table, C.GoString(C.lt_verbs_functions())); err != nil {
		return endpoint{}, err
	}
	e := endpoint{C.lt_verbs_new(table), library}
	if e.c == nil {
		return e, errors.New("out of memory")
	}
	return e, nil
}

func (e endpoint) close() { C.lt_verbs_close(e.c) }

func (e endpoint) check(status C.int) error {
	if status == C.LT_OK {
		return nil
	}
	return contract.Error(unsafe.Pointer(e.c))
}

func (e endpoint) adapters() ([]string, error) {
	var names [16 << 10]C.char
	err := e.check(C.lt_verbs_list(e.c, &names[0], C.size_t(len(names))))
	return strings.Fields(C.GoString(&names[0])), err
}

func (e endpoint) ports(wanted []string) ([]hca.Port, error) {
	adapters, err := e.adapters()
	if err != nil {
		return nil, err
	}
	return hca.Usable(machine.Sys(), adapters, wanted)
}

func library(options contract.Options) (string, error) {
	e, err := load()
	if err != nil {
		return "", err
	}
	defer e.close()
	if _, err = e.ports(options.Devices); err != nil {
		return "", err
	}
	return dl.Versioned(e.library.Path), nil
}

func devices(options contract.Options) ([]contract.Device, error) {
	e, err := load()
	if err != nil {
		return nil, err
	}
	defer e.close()
	ports, err := e.ports(options.Devices)
	var found []contract.Device
	for _, port := range ports {
		address, unusable := port.Address(hca.Preference{GIDIndex: options.Verbs.GIDIndex})
		if unusable != nil {
			err = unusable
			continue
		}
		device := port.Device()
		device.Address = address.Text
		found = append(found, device)
	}
	if len(found) == 0 {
		return nil, err
	}
	return found, nil
}

// choose returns the rank's port, unless the user chose an interface that lies on another.
func (e endpoint) choose(config contract.Config) (hca.Port, hca.Address, error) {
	var candidates []hca.Port
	var err error
	switch {
	case config.InterfaceChosen && len(config.Devices) == 0:
		adapters, _ := e.adapters() // ports reports the same error
		candidates, err = e.ports(adapters)
	case config.Device.Name != "":
		candidates, err = e.ports([]string{config.Device.Name})
	default:
		candidates, err = e.ports(config.Devices)
	}
	want := hca.Preference{Interface: config.Interface, IP: config.Address, Binding: config.InterfaceChosen,
		GIDIndex: config.Verbs.GIDIndex, Partition: config.PartitionKey}
	var refusals []string
	for _, port := range candidates {
		address, err := port.Address(want)
		if err == nil {
			return port, address, nil
		}
		refusals = append(refusals, err.Error())
	}
	return hca.Port{}, hca.Address{}, cmp.Or(err, errors.New(strings.Join(refusals, "; ")))
}

func open(config contract.Config) (*contract.Endpoint, error) {
	e, err := load()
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

func (e endpoint) open(config contract.Config) (contract.Device, error) {
	port, address, err := e.choose(config)
	if err != nil {
		return contract.Device{}, err
	}
	hca.RaiseMemlock()
	config.Attach(unsafe.Pointer(e.c))
	adapter := C.CString(port.Adapter)
	defer C.free(unsafe.Pointer(adapter))
	err = e.check(C.lt_verbs_open(e.c, adapter, settings(config, port, address)))
	switch {
	case err == nil && config.GPUMemory:
		err = e.registerGPU(config.Data)
	case err == nil:
		err = e.check(C.lt_verbs_register(e.c, 0))
	}
	if err != nil {
		return contract.Device{}, fmt.Errorf("%s: %w", port.Name(), err)
	}
	device := port.Device()
	device.Address = address.Text
	return device, nil
}
