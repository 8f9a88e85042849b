// Package wire has the plain data that the launcher, the transports and the timed loops all speak of.
// Packages cgo and kernels export them under the same names, so their fields are promises.
package wire

import (
	"net/netip"
	"syscall"
	"time"

	"linktest/results"
)

// Options are the user's choices that bear on transports.
type Options struct {
	Devices    []string // NAME or NAME:PORT; empty for all
	Provider   string
	MPILibrary string
	GPUMemory  bool
	Verbs      VerbsOptions

	PartitionKey int // the one that most InfiniBand ports have; 0 for each port's first
}

// VerbsOptions say how mode ibverbs makes its connections.
type VerbsOptions struct {
	TrafficClass, ServiceLevel int
	GIDIndex                   *int // nil to choose by type and address
	MTU                        int  // bytes; 0 for the smaller of the two ports'
	AdaptiveWrites             bool
}

// Device is an adapter, or one port of it.
type Device struct {
	Name    string
	Address string
	Rate    float64 // nominal bytes per second; 0 if unknown
	Link    string  // width and speed
	NUMA    int     // the node that it is attached to; -1 if unknown
	Ordinal int     // for the transport's own use
	Fabric  bool    // it is a real fabric adapter, which mode auto prefers to TCP
}

// Test is the exchange of one cell.
// The structure has no name, so that a kernels.Test, which adds the methods, can be assigned to it.
type Test = struct {
	Kernel   results.Kernel `cbor:"1,keyasint,omitempty"`
	Bytes    int64          `cbor:"2,keyasint,omitempty"`
	Messages int            `cbor:"3,keyasint,omitempty"`
	Warmup   int            `cbor:"4,keyasint,omitempty"`
	Buffers  int            `cbor:"5,keyasint,omitempty"` // in rotation
	Check    bool           `cbor:"6,keyasint,omitempty"` // verify every message that arrives
	Cap      time.Duration  `cbor:"7,keyasint,omitempty"` // after which the cell stops and keeps what it has

	FixedBatch int `cbor:"8,keyasint,omitempty"` // if above 0, the messages in one sample

	Tails   bool `cbor:"9,keyasint,omitempty"`  // each round trip is a sample, and the cell gets their histogram
	Streams int  `cbor:"10,keyasint,omitempty"` // if above 1, the links that share a flow; Messages and Warmup count for each
	Bundled bool `cbor:"11,keyasint,omitempty"` // it runs in a Bundle even with one stream
}

// Failure is an error with the cause that a cell records for it. An aborted
// operation has NoCause: the reason lies elsewhere.
type Failure struct {
	Cause  results.Cause
	Detail string
}

func (f *Failure) Error() string { return f.Detail }

// Flow is what routers hash of the packets that one side of a link sends.
type Flow struct {
	Protocol            uint8 // TCP or UDP, as IP numbers them
	Source, Destination netip.AddrPort
}

// Reverse returns the flow of the other side. RoCE, which is UDP, has the same ports in both directions.
func (f Flow) Reverse() Flow {
	if f.Protocol == syscall.IPPROTO_TCP {
		return Flow{f.Protocol, f.Destination, f.Source}
	}
	return Flow{f.Protocol,
		netip.AddrPortFrom(f.Destination.Addr(), f.Source.Port()),
		netip.AddrPortFrom(f.Source.Addr(), f.Destination.Port())}
}
