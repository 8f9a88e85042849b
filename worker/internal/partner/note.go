package partner

import (
	"bytes"
	"errors"

	"linktest/internal/run/control"
	"linktest/kernels"
	"linktest/results"
)

// Note is what two partners tell each other: an offer, then for some
// transports that they have connected, and last an outcome.
type Note struct {
	Offer   []byte
	Outcome *Outcome
}

// A note's first byte says what follows. Most need no CBOR, which takes a rank with cold caches as long as a datagram.
const (
	offerFollows byte = iota
	outcomeFollows
	allWentWell // an empty outcome
)

func (n Note) encode() []byte {
	switch {
	case n.Outcome == nil:
		return append([]byte{offerFollows}, n.Offer...)
	case *n.Outcome == Outcome{}:
		return []byte{allWentWell}
	}
	return append([]byte{outcomeFollows}, control.Encode(n.Outcome)...)
}

func decodeNote(body []byte) (Note, error) {
	if len(body) == 0 {
		return Note{}, errors.New("an empty note")
	}
	if body[0] == offerFollows {
		return Note{Offer: bytes.Clone(body[1:])}, nil
	}
	n := Note{Outcome: new(Outcome)}
	if body[0] == allWentWell {
		return n, nil
	}
	return n, control.Decode(body[1:], n.Outcome)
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
