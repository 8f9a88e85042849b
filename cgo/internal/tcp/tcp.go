// Package tcp moves messages over TCP sockets.
package tcp

/*
#cgo CFLAGS: -I${SRCDIR}/../contract -Wall -Wextra -Wno-unused-parameter -Werror
#include <stdlib.h>
#include "tcp.h"
*/
import "C"

import (
	"errors"
	"unsafe"

	"linktest/cgo/internal/contract"
)

// Transport describes mode tcp.
func Transport() contract.Transport {
	return contract.Transport{
		Name:      "tcp",
		AnyThread: true,
		Library:   func(contract.Options) (string, error) { return "built in", nil },
		Open:      open,
	}
}

func open(config contract.Config) (*contract.Endpoint, error) {
	if !config.Address.IsValid() {
		return nil, errors.New("this host has no address on the network under test; choose one with --interface")
	}
	endpoint := C.lt_tcp_new()
	if endpoint == nil {
		return nil, errors.New("out of memory")
	}
	pointer := unsafe.Pointer(endpoint)
	config.Attach(pointer)
	address, name := config.Address.AsSlice(), C.CString(config.Interface)
	defer C.free(unsafe.Pointer(name))
	if C.lt_tcp_bind(endpoint, unsafe.Pointer(&address[0]), C.size_t(len(address)), name) != C.LT_OK {
		defer C.free(pointer)
		return nil, contract.Error(pointer)
	}
	return &contract.Endpoint{C: pointer, Device: config.Device, Close: func(bool) { C.free(pointer) }}, nil
}
