// Package shm moves messages between ranks of one host through shared memory.
package shm

/*
#cgo CFLAGS: -I${SRCDIR}/../contract -Wall -Wextra -Wno-unused-parameter -Werror
#include "shm.h"
*/
import "C"

import (
	"errors"
	"unsafe"

	"linktest/cgo/internal/contract"
)

// Transport describes mode shm.
func Transport() contract.Transport {
	return contract.Transport{
		Name:      "shm",
		OneHost:   true,
		AnyThread: true,
		Links:     contract.MaxLinks,
		Library:   func(contract.Options) (string, error) { return "built in", nil },
		Open:      open,
	}
}

func open(config contract.Config) (*contract.Endpoint, error) {
	endpoint := C.lt_shm_new()
	if endpoint == nil {
		return nil, errors.New("out of memory")
	}
	config.Attach(unsafe.Pointer(endpoint))
	return &contract.Endpoint{
		C:      unsafe.Pointer(endpoint),
		Device: contract.Device{Name: "memory", NUMA: -1},
		Close:  func(bool) { C.lt_shm_close(endpoint) },
	}, nil
}
