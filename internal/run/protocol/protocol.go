// Package protocol is what the launcher and its workers say to each other. Both
// are the same binary, so nothing here need stay compatible between releases.
package protocol

import (
	"net/netip"
	"time"

	"linktest/cgo"
	"linktest/internal/facts/machine"
	"linktest/kernels"
	"linktest/results"
)

// Joining is a rank's first message.
type Joining struct {
	Version string
	Port    uint16
	Host    string
	Machine string // the kernel's boot id: hosts that share one share cores and memory
	Node    string
	Place   string
	Part    int // the component of a heterogeneous job
}

// Order is the common body of an order. One field is set.
type Order struct {
	Survey   *Survey `cbor:"1,keyasint,omitempty"`
	Setup    *Setup  `cbor:"2,keyasint,omitempty"`
	Meet     *Meet   `cbor:"3,keyasint,omitempty"`
	Flows    *Flows  `cbor:"4,keyasint,omitempty"`
	Rest     *Rest   `cbor:"5,keyasint,omitempty"`
	Describe bool    `cbor:"40,keyasint,omitempty"` // the reply is a Description
	Trace    *Trace  `cbor:"20,keyasint,omitempty"`
	Probe    *Probe  `cbor:"21,keyasint,omitempty"`
	Routes   *Routes `cbor:"22,keyasint,omitempty"`

	Collective *Collective `cbor:"6,keyasint,omitempty"`
	GPU        *GPU        `cbor:"7,keyasint,omitempty"`
}

// Survey asks what a rank could work with. The reply is an Inventory.
type Survey struct {
	Modes   []string
	Options cgo.Options
}

// Inventory describes a rank's surroundings.
type Inventory struct {
	CPUs   []CPU // in its inherited mask
	Memory int64 // bytes that may still be used
	Modes  []Mode
	GPUs   []string // the PCI addresses of those that the rank sees, if it is to use one

}

// CPU is a logical processor.
type CPU = machine.CPU

// Mode says whether a transport works on a rank.
type Mode struct {
	Problem string
	Devices []cgo.Device
}

// Setup pins the ranks and opens their buffers and transports. Each rank's part is
// a Placement, and its reply one Opened for each lane.
type Setup struct {
	Ranks    int
	Lanes    []Lane
	Options  cgo.Options
	From, To int64 // bytes to send from and to receive into
	Seed     *uint32
	Checked  bool // the buffers will be verified
	Timeout  time.Duration
	Links    int  // the most that an endpoint will hold in a bundle
	Chosen   bool // the user named the interface

}

// Lane is a mode, or when testing rail by rail one adapter of it.
type Lane struct{ Mode, Rail string }

// Placement is where a rank works.
type Placement struct {
	Shared                bool
	LocalRank, LocalRanks int
	Interface             string
	Address               netip.Addr
	Lanes                 []Seat
	Spare                 []int32 // CPUs for further threads
}

// Seat is what a rank uses in one lane.
type Seat struct {
	_      struct{}    `cbor:",toarray"`
	Device *cgo.Device // nil to stay out of the lane
	CPU    CPU
	GPU    int // among those that the rank sees
}

// Opened is the outcome of opening one lane.
type Opened struct {
	Problem string
	Device  cgo.Device
	Links   int // as in cgo.Endpoint
}

// Meet measures pairs. Each rank's part is a Partner, and its reply a Measured.
type Meet struct {
	_      struct{} `cbor:",toarray"`
	Lane   int
	Test   kernels.Test
	Sweep  int // with Pass and Step, for ranks that write their own cells; -1 if they are not to be kept
	Pass   int32
	Step   int32
	OneWay bool  // only the leader's cell
	OnHost Sides // those that use host memory in place of their GPU's, after a GPU order with a Control

	Label    uint32        // see kernels.Link.SetPath
	Patience time.Duration // likewise
}

// Partner is whom a rank meets. The leader, who has the address, goes first.
type Partner struct {
	_       struct{} `cbor:",toarray"`
	Rank    int32
	Address string
	Label   uint32 // replaces the order's, unless it is 0

	Patience time.Duration // for an order that has none
}

// Measured is the cell that a rank started.
type Measured struct {
	_                      struct{} `cbor:",toarray"`
	Status                 results.Status
	Cause                  results.Cause
	Samples                int32
	Mean, StdDev, Min, Max float64
	Detail                 string
	Stuck                  bool // the rank's library never returned, so it can do no more
	Carried                Carried
	Tail                   *results.Histogram
}

// Cell returns the measurement as a cell of a step.
func (m Measured) Cell(to, pass, step int32) results.Cell {
	return results.Cell{To: to, Pass: pass, Step: step, Status: m.Status, Cause: m.Cause,
		Samples: m.Samples, Mean: m.Mean, StdDev: m.StdDev, Min: m.Min, Max: m.Max,
		Label: m.Carried.Label, Resent: m.Carried.resent(), Tail: m.Tail}
}

// Rest is the pause between two steps in which ranks save cells and look at their hosts.
// A rank's part is a RestPart, and its reply a Rested.
type Rest struct {
	File string // the result file, if the ranks write their own cells
}

// RestPart is a rank's share of a Rest.
type RestPart struct {
	_     struct{}    `cbor:",toarray"`
	Watch *Watch      // for the one rank of each host that reads it
	Cells []SweepCell // for a rank that writes its own: those of loads and failed ones, which only the launcher knows
}

// SweepCell is a cell and the sweep that it belongs to.
type SweepCell struct {
	Sweep int
	Cell  results.Cell
}

// Rested answers a Rest.
type Rested struct {
	Problem string   `cbor:"1,keyasint,omitempty"` // with saving
	CPU     float64  `cbor:"2,keyasint,omitempty"` // seconds that the process has used
	Host    *Reading `cbor:"3,keyasint,omitempty"`
}
