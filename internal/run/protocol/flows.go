package protocol

import (
	"time"

	"linktest/kernels"
)

// Flows is a stage of a step in which ranks hold several links. The launcher orders each stage when all
// ranks have ended the one before, so every flow runs before any is timed and until the last has been,
// whatever the clocks say. The reply is a Flowed.
type Flows struct {
	Stage Stage
	Test  kernels.Test
	Time  time.Duration // see the stages
	Lease time.Duration // flows that hear of no further stage for so long stop by themselves
	Clean bool          // for Close: every rank has finished cleanly
}

// Stage says what a rank does with its flows.
type Stage int

// The stages. A load takes all but Exchange; an all-to-all takes Connect, Exchange and Close.
const (
	Connect  Stage = iota // a rank's part is a FlowsPart
	Start                 // stream for Time to warm up, and go on until Finish
	Measure               // count what arrives in Time
	Finish                // let the streams run out, within Time
	Exchange              // time a message each way on every link, within Time
	Close
)

// FlowsPart is a rank's share of a step.
type FlowsPart struct {
	_     struct{} `cbor:",toarray"`
	Ends  []End    // ordered by peer; two ranks list their common flows in the same order
	Watch bool     // tell at Close which of the host's counters rose
}

// End is a rank's end of a flow.
type End struct {
	_       struct{} `cbor:",toarray"`
	Peer    int32
	Address string // the peer's, at the one of the two ranks that calls the other
	Lane    int
	Label   uint32
	Sends   bool

	Patience time.Duration // see kernels.Link.SetPath
}

// Flowed answers a stage.
type Flowed struct {
	Ends    []Ended           `cbor:"1,keyasint,omitempty"` // of Connect, Measure and Exchange
	Seconds float64           `cbor:"2,keyasint,omitempty"` // that Measure or Exchange took
	Clean   bool              `cbor:"3,keyasint,omitempty"` // of Finish and Exchange
	Void    bool              `cbor:"4,keyasint,omitempty"` // the process was stopped, or its flows did not last
	Stuck   string            `cbor:"5,keyasint,omitempty"` // why the rank can do no more
	Damage  string            `cbor:"6,keyasint,omitempty"` // of Close: data arrived wrong
	Rises   map[string]uint64 `cbor:"7,keyasint,omitempty"` // of Close
}

// Ended is how a flow fares at one end.
type Ended struct {
	_       struct{} `cbor:",toarray"`
	Failure *kernels.Failure
	Silent  bool    // some stream brought nothing in the window
	Suspect uint32  // the label of the stream that failed or was silent
	Bytes   int64   // that arrived in the window
	Carried Carried // Out is what this end sent in the window
}

// Collective times an operation of the library's own over all ranks.
// The reply is a Measured whose Mean is the rank's time.
type Collective struct {
	Lane    int
	Bytes   int64
	Reduces int // so many all-reduces; 0 for an all-to-all
	Limit   time.Duration
}
