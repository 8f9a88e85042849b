// Package contract is what a transport fills in: transport.h for the timed
// loops, and the types here for all that happens around them.
package contract

/*
#include "transport.h"
*/
import "C"

import (
	"embed"
	"errors"
	"net/netip"
	"time"
	"unsafe"
)

// The build cache sees only the headers in a package's own folder. Embedding
// these makes a change to them rebuild every package that imports the contract.
//
//go:embed *.h
var headers embed.FS

var _ = headers

// MaxLinks bounds the links of an endpoint. With three descriptors each, those of
// mode tcp stay within the usual hard limit of 4,096.
const MaxLinks = 1024

// Transport describes one way to move messages.
type Transport struct {
	Name      string
	Aliases   []string
	OneHost   bool // it reaches only ranks on the same host
	AnyThread bool // it has no library that cares which thread calls it
	NeedsGPU  bool // its buffers are always on the GPU
	TakesGPU  bool // its buffers may be
	Reads     bool // it has the operation that the read kernel needs
	Taints    bool // it cannot always withdraw a receive; see tainted in transport.h

	// Links is how many an endpoint can hold at once, up to MaxLinks; 0 stands for one.
	Links int
	// Streams is how many links it takes to fill a fast port; 0 stands for one.
	Streams int

	// Library loads what the transport needs and returns its name and version,
	// or says why it cannot work here and what to install. It contacts nobody.
	Library func(Options) (string, error)

	// Devices lists the usable adapters, in an order that is the same on like
	// hosts. It is nil for a transport that has no choice of them.
	Devices func(Options) ([]Device, error)

	// Open runs on the pinned main thread.
	Open func(Config) (*Endpoint, error)

	// World is nil unless the ranks must be started together by the library's launcher.
	World *World
}

// World is how the ranks of a library such as MPI come to know each other.
type World struct {
	// SrunPlugin returns the value for srun's --mpi, given those that srun offers.
	SrunPlugin func(o Options, offered []string) (string, error)

	// Launcher returns the words, and the additions to the environment, that start a
	// program as so many ranks on this host, passing the environment on and binding none.
	Launcher func(o Options, ranks int) (words, environment []string, err error)

	// Broadcast joins the world and overwrites data with rank 0's. It runs on the main
	// thread before Open, and may block. Interface is empty unless the user chose one.
	Broadcast func(o Options, iface string, rank, ranks int, data []byte) error
}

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

// Config is what a rank opens an endpoint with.
type Config struct {
	Options
	Rank, Ranks           int
	LocalRank, LocalRanks int           // among the ranks of this host
	Shared                bool          // the rank does not have its core to itself
	Job                   [16]byte      // the same on all ranks, and unique to the run
	Interface             string        // the network interface under test
	InterfaceChosen       bool          // the user named it, so a library must not pick another
	Address               netip.Addr    // on that interface
	BindInterface         bool          // sockets may be tied to that interface, since answers arrive there too
	LowPort, HighPort     uint16        // all ports of the run on a host; both 0 if any may be used
	Device                Device        // this rank's pick from Devices
	Timeout               time.Duration // bounds a call that the library offers only in blocking form
	Bundles               bool          // the endpoint will hold several links at once
	Data                  Memory
	Token                 Memory
}

// Memory is a region that messages are sent from and received into.
type Memory interface {
	Region() (base unsafe.Pointer, bytes int64)
	Write(offset int64, data []byte) error
	Read(offset int64, data []byte) error
	Free()
}

// Endpoint is an open transport.
type Endpoint struct {
	C      unsafe.Pointer // a struct lt_endpoint
	Device Device         // what it really uses
	Links  int            // if above 0, it can hold no more than these, whatever its transport can

	// Close releases it. Clean says that every rank is closing too and no link
	// failed, so that a collective shutdown is safe.
	Close func(clean bool)
}

// Attach fills in the regions and the rank of a struct lt_endpoint.
func (c *Config) Attach(endpoint unsafe.Pointer) {
	region := func(m Memory) C.struct_lt_region {
		base, bytes := m.Region()
		return C.struct_lt_region{base: (*C.char)(base), bytes: C.size_t(bytes)}
	}
	e := (*C.struct_lt_endpoint)(endpoint)
	e.data, e.token = region(c.Data), region(c.Token)
	e.own_rank = C.int(c.Rank)
	if c.Bundles {
		e.bundles = 1
	}
}

// Error returns what lt_fail last recorded in a struct lt_endpoint.
func Error(endpoint unsafe.Pointer) error {
	return errors.New(C.GoString(&(*C.struct_lt_endpoint)(endpoint).error[0]))
}
