// Package psm2 moves messages over Omni-Path with the matched queues of PSM2.
package psm2

/*
#cgo CFLAGS: -I${SRCDIR}/../contract -I${SRCDIR}/../dl -Wall -Wextra -Wno-unused-parameter -Werror
#include "link.h"
*/
import "C"

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/dl"
)

// leastTimeout is the library's own floor. Zero would mean for ever.
const leastTimeout = 2 * time.Second

// Transport describes mode psm2.
func Transport() contract.Transport {
	return contract.Transport{Name: "psm2",
		Taints: true, Library: describe, Devices: devices, Open: open}
}

func load() (table unsafe.Pointer, path string, err error) {
	if C.lt_psm2_built() == 0 {
		return nil, "", errors.New("this build lacks it; " +
			"install psm2_mq.h (libpsm2-dev or libpsm2-devel) and build again with make")
	}
	// Without this, psm2_init says only "Unresolved internal error".
	if _, err := os.Stat("/dev/hfi1_0"); err != nil {
		return nil, "", errors.New("this host has no Omni-Path adapter (/dev/hfi1_0), or its driver hfi1 is not loaded")
	}
	library, err := dl.Open("install PSM2 (libpsm2-2 or libpsm2)", "libpsm2.so.2")
	if err != nil {
		return nil, "", err
	}
	table = unsafe.Pointer(new(dl.Table))
	return table, library.Path, library.Fill(table, C.GoString(C.lt_psm2_names()))
}

func describe(contract.Options) (string, error) {
	_, path, err := load()
	if err != nil {
		return "", err
	}
	return "PSM2 (" + dl.Versioned(path) + ")", nil
}

func open(config contract.Config) (*contract.Endpoint, error) {
	table, _, err := load()
	if err != nil {
		return nil, err
	}
	dl.SetDefault("PSM2_MULTI_EP", "1") // one for each rail, and one that an MPI may hold
	endpoint := C.lt_psm2_new(table)
	if endpoint == nil {
		return nil, errors.New("out of memory")
	}
	config.Attach(unsafe.Pointer(endpoint))
	options := C.struct_lt_psm2_options{unit: C.int(config.Device.Ordinal), timeout: C.int64_t(max(config.Timeout, leastTimeout))}
	for i, b := range config.Job {
		options.job[i] = C.uint8_t(b)
	}
	var status C.int
	dl.KeepSignals(func() { status = C.lt_psm2_open(endpoint, &options) })
	release := func(clean bool) {
		var graceful C.int
		if clean {
			graceful = 1
		}
		C.lt_psm2_close(endpoint, graceful)
	}
	if status != C.LT_OK {
		defer release(false)
		return nil, contract.Error(unsafe.Pointer(endpoint))
	}
	return &contract.Endpoint{C: unsafe.Pointer(endpoint), Device: config.Device, Close: release}, nil
}
