package results

import "fmt"

// Pattern says who sends to whom in a step of a sweep.
//
// In every pattern but Pairs and Latency a cell is one flow, from the rank that it is stored under to Cell.To.
// Its Mean is the time of one message at the rate that the receiver saw while all flows of the step ran.
type Pattern string

// The patterns.
const (
	// Pairs gives each rank one partner in a step. It is the pattern of all results of release 1.0.0.
	Pairs Pattern = ""
	// Ring has each rank send to the next while it receives from the last. A step is one ring:
	// in the order of the ranks if Step.Pairing is 0, else in a shuffled one.
	Ring Pattern = "ring"
	// Incast has one rank receive from many. Its cells of a step add up to what its port took.
	Incast Pattern = "incast"
	// Rails has hosts stream to each other in pairs. Each rail has two such sweeps, of the same cells:
	// one alone, and one beside OtherRails.
	Rails Pattern = "rails"
	// Latency is ping-pong between some of the ranks. The same cells are in one sweep alone,
	// and in one beside each load.
	Latency Pattern = "latency"
	// Background is the flows that made the load of the Latency sweep that has the same Beside.
	Background Pattern = "background"
)

func (p Pattern) String() string {
	if p == Pairs {
		return "pairs"
	}
	return string(p)
}

// Load is the traffic that a sweep's cells were measured beside. It is empty if there was none but their own.
type Load string

// The loads.
const (
	OtherRails Load = "rails"  // the same flows on every other rail
	BulkLoad   Load = "bulk"   // the other ranks stream to each other in pairs
	IncastLoad Load = "incast" // the other ranks stream to a few of them
)

// Rise is how much a counter of loss, congestion or pause frames rose on a host while a step's flows ran.
// Counters that stood still are left out.
type Rise struct {
	Step    int    // index into Sweep.Steps
	Rank    int    // the one that read its host's counters
	Counter string // as in HostSample.Counters; or a driver's own count of pause frames, as "eth0/rx_prio3_pause"
	Count   uint64
}

// flowChoices words how a sweep differs from one stream between pairs.
func (s *Sweep) flowChoices() []string {
	var words []string
	switch {
	case s.Pattern == Rails && s.Beside == OtherRails:
		words = append(words, "all rails at once")
	case s.Pattern == Rails:
		words = append(words, "this rail alone")
	case s.Pattern == Latency && s.Beside == "":
		words = append(words, "latency without load")
	case s.Pattern == Latency:
		words = append(words, fmt.Sprintf("latency under %s load", s.Beside))
	case s.Pattern == Background:
		words = append(words, fmt.Sprintf("the %s load", s.Beside))
	case s.Pattern == Incast:
		words = append(words, fmt.Sprintf("incast of %d", s.Senders))
	case s.Pattern != Pairs:
		words = append(words, string(s.Pattern))
	}
	if s.Streams > 1 {
		words = append(words, fmt.Sprintf("%d streams", s.Streams))
	}
	if s.Tails && s.Pattern != Latency {
		words = append(words, "tails")
	}
	return words
}
