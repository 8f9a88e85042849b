package cgo

import (
	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/cuda"
	"linktest/cgo/internal/mpi"
	"linktest/cgo/internal/ofi"
	"linktest/cgo/internal/portals"
	"linktest/cgo/internal/psm2"
	"linktest/cgo/internal/shm"
	"linktest/cgo/internal/tcp"
	"linktest/cgo/internal/ucp"
	"linktest/cgo/internal/verbs"
)

type (
	// Transport describes one way to move messages.
	Transport = contract.Transport
	// Options are the user's choices that bear on transports.
	Options = contract.Options
	// VerbsOptions say how mode ibverbs makes its connections.
	VerbsOptions = contract.VerbsOptions
	// Device is an adapter, or one port of it.
	Device = contract.Device
	// Config is what a rank opens an endpoint with.
	Config = contract.Config
	// Memory is a region that messages are sent from and received into.
	Memory = contract.Memory
	// Endpoint is an open transport.
	Endpoint = contract.Endpoint
)

// Transports returns every transport, those closest to a fabric's hardware first.
func Transports() []Transport {
	return []Transport{
		psm2.Transport(),
		verbs.Transport(),
		portals.Transport(),
		ofi.Transport(),
		ucp.Transport(),
		mpi.Transport(),
		cuda.Transport(),
		shm.Transport(),
		tcp.Transport(),
	}
}

// Find returns the transport of this name.
func Find(name string) (Transport, bool) {
	for _, t := range Transports() {
		if t.Name == name {
			return t, true
		}
	}
	return Transport{}, false
}
