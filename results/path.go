package results

// Path is the route of one flow through a routed fabric, as probes found it.
// It holds for every cell and retest between the two ranks that has its label.
type Path struct {
	From, To int // ranks
	Label    uint32

	// Out and Back are the routers from From to To, and from To to From, each by the address
	// that it answered from. A router that stayed silent is an empty string.
	Out, Back []string

	// OutArrived and BackArrived say that a probe reached the other end, so that no router is missing from the end of the list.
	OutArrived, BackArrived bool
}

// Packets counts what one end of a flow sent. It is zero where the transport does not count.
type Packets struct {
	Sent   int64
	Resent int64
}
