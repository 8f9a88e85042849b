// Package tcp moves messages over TCP sockets.
package tcp

/*
#cgo CFLAGS: -I${SRCDIR}/../contract -Wall -Wextra -Wno-unused-parameter -Werror
#include <net/if.h>
#include <stdlib.h>
#include "tcp.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"linktest/cgo/internal/contract"
)

// Transport describes mode tcp.
func Transport() contract.Transport {
	return contract.Transport{
		Name:      "tcp",
		AnyThread: true,
		Links:     contract.MaxLinks,
		Streams:   streams,
		Library:   func(contract.Options) (string, error) { return "built in", nil },
		Open:      open,
	}
}

// streams fill a port of 400 Gbit/s if each has a core, which moves some 50 Gbit/s.
const streams = 8

// The default ports lie above those from which Linux serves other programs.
const defaultLowPort, defaultHighPort = 61000, 65535

func open(config contract.Config) (*contract.Endpoint, error) {
	place, err := placeOf(config)
	if err != nil {
		return nil, err
	}
	endpoint := C.lt_tcp_new()
	if endpoint == nil {
		return nil, errors.New("out of memory")
	}
	pointer := unsafe.Pointer(endpoint)
	config.Attach(pointer)
	if C.lt_tcp_bind(endpoint, &place) != C.LT_OK {
		defer C.free(pointer)
		return nil, contract.Error(pointer)
	}
	return &contract.Endpoint{C: pointer, Device: config.Device, Links: int(place.ports),
		Close: func(bool) { C.free(pointer) }}, nil
}

// placeOf gives each rank of a host a share of the ports, so that none takes a port that another's label asks for.
func placeOf(config contract.Config) (place C.struct_lt_tcp_place, err error) {
	if !config.Address.IsValid() {
		return place, errors.New("this host has no address on the network under test; choose one with --interface")
	}
	ranks := max(config.LocalRanks, 1)
	low, high := defaultLowPort, defaultHighPort
	if config.HighPort != 0 {
		// The lowest serve the control connections of the ranks and the launcher.
		low, high = int(config.LowPort)+ranks+1, int(config.HighPort)
	}
	share := (high - low + 1) / ranks
	if share < 1 {
		return place, fmt.Errorf("%d ranks on a host need %d ports; widen --port-range", ranks, 2*ranks+1)
	}
	place.first_port, place.ports = C.uint(low+config.LocalRank*share), C.uint(share)
	for i, b := range config.Address.As16() {
		place.address[i] = C.uint8_t(b)
	}
	name := C.CString(config.Interface)
	defer C.free(unsafe.Pointer(name))
	place._interface = C.if_nametoindex(name)
	if config.BindInterface {
		place.bind_interface = 1
	}
	return place, nil
}
