package deputy

import (
	"slices"

	"linktest/internal/run/control"
	"linktest/internal/run/pattern"
	"linktest/internal/run/protocol"
	"linktest/results"
)

// Roster is what a deputy knows of every rank.
type Roster struct {
	Addresses []string
	Hosts     []int32 // numbered in order of appearance
	Cores     []int32
}

// Formula stands for the parts of a protocol.Meet or, without a Round, of a protocol.Rest that only saves.
type Formula struct {
	Round *pattern.Round
	Out   []int32 // the ranks that take no part, in order

	OwnCells bool // the ranks save their own cells, except rank 0
	Tracing  bool // the launcher wants the flows that crossed a router
}

// Deputy is a control.Deputy. Its zero value is ready to Learn.
type Deputy struct {
	roster  Roster
	formula Formula
	seating pattern.Seating
	seats   []int32 // the rank at each
	seatOf  []int32 // by rank
}

// nobody is the partner of a rank that rests, and the seat of one that has none.
const nobody = -1

// New returns a deputy that has learnt a roster.
func New(roster Roster) *Deputy { return &Deputy{roster: roster} }

// Learn is that of a control.Deputy. What it is given was encoded by the same program.
func (d *Deputy) Learn(roster []byte) { _ = control.Decode(roster, &d.roster) }

// Follow makes a formula the one that Partner answers for.
func (d *Deputy) Follow(formula Formula) {
	d.formula = formula
	if formula.Round == nil || d.seats != nil && formula.Round.Seating == d.seating {
		return
	}
	d.seating = formula.Round.Seating
	d.seats = d.seating.Seats(d.roster.Hosts)
	d.seatOf = slices.Repeat([]int32{nobody}, len(d.roster.Hosts))
	for seat, rank := range d.seats {
		d.seatOf[rank] = int32(seat)
	}
}

// Partner returns whom a rank meets, if anyone.
func (d *Deputy) Partner(rank int32) (partner int32, meets bool) {
	round, seat := d.formula.Round, d.seatOf[rank]
	if seat == nobody {
		return nobody, false
	}
	other := pattern.Pairs{Ranks: len(d.seats), Split: d.seating.Split}.Partner(round.Step, int(seat))
	if other < 0 {
		return nobody, false
	}
	partner = d.seats[other]
	hosts, cores := d.roster.Hosts, d.roster.Cores
	wanted := round.Kinds.Allow(hosts[rank] == hosts[partner], cores[rank] == cores[partner])
	return partner, wanted && !d.out(rank) && !d.out(partner)
}

func (d *Deputy) out(rank int32) bool {
	_, found := slices.BinarySearch(d.formula.Out, rank)
	return found
}

// Expand is that of a control.Deputy.
func (d *Deputy) Expand(encoded []byte, first, last int32) []control.Part {
	var formula Formula
	_ = control.Decode(encoded, &formula)
	d.Follow(formula)
	parts := make([]control.Part, 0, last-first+1)
	for rank := first; rank <= last; rank++ {
		if part, has := d.part(rank); has {
			parts = append(parts, control.Part{Rank: rank, Body: control.Encode(part)})
		}
	}
	return parts
}

func (d *Deputy) part(rank int32) (part any, has bool) {
	if d.formula.Round == nil {
		return protocol.RestPart{}, !d.out(rank)
	}
	partner, meets := d.Partner(rank)
	if meets && rank < partner {
		return protocol.Partner{Rank: partner, Address: d.roster.Addresses[partner]}, true
	}
	return protocol.Partner{Rank: partner}, meets
}

// Condense is that of a control.Deputy. It returns an encoded Digest.
func (d *Deputy) Condense(replies []control.Part) []byte {
	var digest Digest
	for _, reply := range replies {
		if !d.absorb(&digest, reply) {
			digest.Others = append(digest.Others, reply)
		}
	}
	return control.Encode(digest)
}

// absorb adds a reply to a digest, unless the launcher must see it.
func (d *Deputy) absorb(digest *Digest, reply control.Part) bool {
	if d.formula.Round == nil {
		var rested protocol.Rested
		return control.Decode(reply.Body, &rested) == nil && rested.Problem == ""
	}
	var m protocol.Measured
	if control.Decode(reply.Body, &m) != nil || m.Status != results.OK {
		return false
	}
	if m.Tail != nil || d.formula.Tracing && m.Carried.Routed {
		return false
	}
	digest.Times.Add(m.Mean)
	if !d.formula.OwnCells || reply.Rank == 0 {
		partner, _ := d.Partner(reply.Rank)
		digest.pack(reply.Rank, m.Cell(partner, 0, 0))
	}
	return true
}
