package control

import "time"

// Member is a rank that has joined, and where it listens.
type Member struct {
	_       struct{} `cbor:",toarray"`
	Rank    int32
	Address string
}

// Part is what an order says to one rank, or that rank's reply.
type Part struct {
	_    struct{} `cbor:",toarray"`
	Rank int32
	Body []byte
}

// Order asks the ranks that have a part in it for one reply each. Only one is under way at a time.
type Order struct {
	_      struct{} `cbor:",toarray"`
	Number uint64   // rises from 1
	Body   []byte
	Parts  []Part // ordered by rank
}

// Loss names a rank that died or fell silent.
type Loss struct {
	_      struct{} `cbor:",toarray"`
	Rank   int32
	Reason string
	Final  bool // it answers on the network, but does no work

	// At is when the launcher heard of it.
	At time.Time `cbor:"-"`
}

// Report flows towards the launcher. An empty one is a heartbeat.
type Report struct {
	Order   uint64 `cbor:"1,keyasint,omitempty"`
	Replies []Part `cbor:"2,keyasint,omitempty"`
	Lost    []Loss `cbor:"3,keyasint,omitempty"`
	Urgent  bool   `cbor:"4,keyasint,omitempty"` // pass the replies on without waiting for the rest
	Stop    string `cbor:"5,keyasint,omitempty"` // a rank asks to end the run, for this reason
}

// command flows away from the launcher. An empty one is a heartbeat.
type command struct {
	Adopt  *adoption `cbor:"1,keyasint,omitempty"`
	Order  *Order    `cbor:"2,keyasint,omitempty"`
	Cancel uint64    `cbor:"3,keyasint,omitempty"`
	Exit   *Exit     `cbor:"4,keyasint,omitempty"`
	Block  []int32   `cbor:"6,keyasint,omitempty"` // ancestors that were given up
}

// adoption is a parent's first command.
type adoption struct {
	Descendants []Member
	Patience    Patience
	Generation  int // of the tree; a node that is adopted into a newer one forgets the old
}

// Patience says how long the tree waits.
type Patience struct {
	Silence time.Duration // after which a child is lost
	Grace   time.Duration // for which a lost rank may come back
}

// Exit ends the run for a rank.
type Exit struct {
	Clean  bool   // every rank is ending, and no link failed
	Reason string // set when the rank ends without the launcher's word
}
