package protocol

import (
	"net/netip"
	"time"

	"linktest/kernels"
	"linktest/results"
)

// Carried is what the transport tells of a cell besides its times.
type Carried struct {
	_         struct{} `cbor:",toarray"`
	Label     uint32
	Out, Back results.Packets // sent by the rank that started the cell, and by its partner
	Flow      *kernels.Flow   // if it crossed a router, or failed
	Routed    bool
}

// resent returns the share of the packets that were sent again.
func (c Carried) resent() float32 {
	return min(float32(c.Out.Resent+c.Back.Resent)/float32(max(c.Out.Sent+c.Back.Sent, 1)), 1)
}

// Trace finds the routers of flows. A rank's part is the []kernels.Flow that
// start at it, and its reply one Traced for each.
type Trace struct {
	Limit time.Duration
}

// Traced is one direction of a results.Path.
type Traced struct {
	_       struct{} `cbor:",toarray"`
	Routers []string
	Arrived bool
	Problem string

	Varies, ClassStalls bool
}

// Probe is a phase of connecting along failed flows. A rank's part is the []kernels.Flow that start at it.
type Probe struct {
	Phase Phase
	Limit time.Duration
}

// Phase says what a rank does with its flows.
type Phase int

// The phases, with the replies for each flow.
const (
	Listen        Phase = iota // whether the rank listens
	Dial                       // a results.Dial
	StopListening              // none
)

// Routes asks how a rank's traffic reaches these addresses. The reply is a Detour.
type Routes struct {
	Peers []netip.Addr
}

// Detour holds the fields of the same names in results.Device.
type Detour struct {
	LeavesBy, MayArriveBy string `cbor:",omitempty"`
}
