package locate

import "linktest/results"

// Shape is the sort of thing that a suspect is.
type Shape uint8

// The shapes.
const (
	AnEnd    Shape = iota // Ends[0]
	ARank                 // Rank, whose host is otherwise fine
	AnUplink              // of Groups; with two, the link between them; with none, what Ends have in common
	ASwitch               // at the top of Groups[0], or else Switch
	ACable                // Lane
	APair                 // Ends[0] and Ends[1]
	AScatter              // many pairs with nothing known in common but Groups, if any
)

// Side is the direction in which a suspect is slow.
type Side uint8

// The sides. Out is sending, or the way up; for a pair from Ends[0], and for a cable along Lane.
const (
	Both Side = iota
	Out
	In
)

// Status is how far a suspicion holds.
type Status uint8

// The statuses.
const (
	Minor     Status = iota // too small to matter, or no more than chance gives
	Cleared                 // fine when measured alone
	Unclear                 // needs retests, and has too few
	Clear                   // beyond doubt in the sweep, and not retested
	Confirmed               // slow also when measured alone
)

// Suspect is something that would explain slow or failed cells.
type Suspect struct {
	Shape   Shape
	Status  Status
	Side    Side
	Ends    []int32
	Groups  []int
	Rank    int
	Switch  int
	Lane    int32
	Partial bool       // only some of the pairs through it are slow
	Tier    bool       // a healthy tier that no topology shows would look the same
	Alone   bool       // an end that nothing tells apart from its leaf's uplinks
	Quiet   bool       // found by retests alone, which Cells, Slow and Through then describe
	Alike   []*Suspect // explain the same cells

	Level           float64 // logarithm of how much slower it is
	Cells, Slow     int     // through it, among those sampled
	Through, Normal float64 // the median time through it, and that of like cells that avoid it
	Background      float64 // the share of slow cells among those that no suspect explains
	Examples        [][2]int
	Causes          map[results.Cause]int
	Steps           []int32 // in which it dipped or failed, in order
	Episodes        int     // separate stretches of those steps

	Retests           int
	Retested, Control float64 // median times alone, through it and of good pairs
	Sending           float64 // one-way time out of it, or 0
	Receiving         float64

	sample       []sampled
	least, sigma float64 // of its cells' classes
	passes       int
	nearCells    int
	verdicts     []retested
	order        int
}

// sampled is a cell through a suspect.
type sampled struct {
	from, to  int32
	x, excess float32
	class     uint8
}
