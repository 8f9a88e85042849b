package partner

import (
	"linktest/kernels"
	"linktest/results"
)

// Note is what two partners tell each other: an offer, then for some
// transports that they have connected, and last an outcome.
type Note struct {
	_       struct{} `cbor:",toarray"`
	Offer   []byte
	Outcome *Outcome
}

// maxNotes is how many notes a side sends in a meeting.
const maxNotes = 3

// Outcome is how a meeting went for one side.
type Outcome struct {
	Failure *kernels.Failure `cbor:"1,keyasint,omitempty"`
	Damage  string           `cbor:"2,keyasint,omitempty"` // in the partner's cell
	Sent    results.Packets  `cbor:"3,keyasint,omitzero"`  // likewise
	Stopped bool             `cbor:"9,keyasint,omitempty"` // the process was stopped during the meeting
}
