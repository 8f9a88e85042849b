package results

import "slices"

// Path is the route of one flow through a routed fabric, as probes found it.
// It holds for every cell and retest between the two ranks that has its label.
type Path struct {
	From, To int // ranks
	Label    uint32

	// Out and Back are the routers from From to To, and from To to From, each by the address
	// that it answered from. A router that stayed silent is an empty string. A list whose
	// probes did not arrive ends with the last router that answered.
	Out, Back []string

	// OutArrived and BackArrived say that a probe reached the other end,
	// so that no router is missing from the end of the list.
	OutArrived, BackArrived bool

	Problem string // why probes could not be sent or their answers not read, such as a kernel that is too old

	// Varies says that probes of this one flow met different routers. Only a few flows are tested for that.
	Varies bool `cbor:",omitempty"`
	// ClassStalls says that probes in the flow's traffic class went no further where one in class 0 did.
	ClassStalls bool `cbor:",omitempty"`
}

// Hidden reports whether routers that passed the probes on are missing from the path.
func (p *Path) Hidden() bool {
	hops := slices.Concat(p.Out, p.Back)
	return p.Problem != "" || len(hops) == 0 || slices.Contains(hops, "")
}

// Packets counts what one end of a flow sent. It is zero where the transport does not count.
type Packets struct {
	Sent   int64
	Resent int64
}

// Probe is a closer look at a flow that failed, on the same path and after the sweep's retests.
type Probe struct {
	From, To int // ranks
	Label    uint32

	// Out and Back are connections from From to To, and from To to From. They are tried over TCP only.
	Out, Back Dial

	// Over other transports, messages of rising size are sent until one fails.
	// These are the bytes of the last that passed and of that one; 0 if there is none.
	PassedMessage, FailedMessage int64
}

// Dial is an attempt to connect to a port on which the other rank listened.
type Dial struct {
	Outcome DialOutcome
	Port    int

	// Via is the interface by which the dialling host's routes lead to the other; empty if they have none.
	Via string
	// Gateway is the router to which they lead first; empty if they lead straight to the other host.
	Gateway string `cbor:",omitempty"`
	// Neighbour is the hardware address that answered for the other host, if that is in the same subnet.
	Neighbour string

	// Passed and Dropped are the bytes of the largest IP packet that arrived, and of the
	// smallest that did not. Dropped is 0 if a packet of the full size arrived.
	Passed, Dropped int
}

// DialOutcome is how a Dial ended. It is empty if none could be tried.
type DialOutcome string

// The outcomes of a Dial.
const (
	DialConnected   DialOutcome = "connected"
	DialUnanswered  DialOutcome = "unanswered"
	DialRejected    DialOutcome = "rejected"    // by the other host, or by a filter on the way
	DialLinkDown    DialOutcome = "link down"   // the dialling host's interface has no carrier, or is switched off
	DialForbidden   DialOutcome = "forbidden"   // by the dialling host's own filter
	DialUnreachable DialOutcome = "unreachable" // as a router or the dialling host reported
)
