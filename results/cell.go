package results

import "math"

// Status says whether a cell has a result.
type Status uint8

// The statuses of a cell.
const (
	Untested Status = iota
	OK
	Failed
)

func (s Status) String() string { return name(int(s), "untested", "ok", "failed") }

// Cause says why a cell failed.
type Cause uint8

// The causes of a failure.
const (
	NoCause     Cause = iota
	Timeout           // connected, then no progress for the time-out
	Unreachable       // no connection over the fabric
	Broken            // the transport reported an error
	Corrupt           // the data that arrived differ from those sent
	RankLost          // one of the two ranks died or froze
	NoControl         // the ranks could not meet on the management network; says nothing of the fabric
	TooSlow           // data moved, but not one timed message within the time cap
)

func (c Cause) String() string {
	return name(int(c), "", "timeout", "unreachable", "transport error", "corrupt data",
		"rank lost", "no control connection", "too slow")
}

// Cell is the exchange that one rank starts with rank To. Its times are those of
// one message. They mean something only if the status is OK or Samples is positive.
type Cell struct {
	To      int32
	Pass    int32
	Step    int32 // index into Sweep.Steps, or Unknown
	Samples int32 // or Unknown, and then StdDev, Min and Max are NaN
	Status  Status
	Cause   Cause
	Mean    float64
	StdDev  float64 // of the samples, with n-1 degrees of freedom; 0 for a single sample
	Min     float64
	Max     float64

	// Label fixes the flow's path through a fabric that routes by hash. It is 0 where the transport has none.
	Label uint32
	// Resent is the share of the packets, in both directions, that were sent again. It is 0 where none were counted.
	Resent float32

	// Tail holds half of each round trip, in a sweep that has Tails; else it is nil. It must not be changed.
	Tail *Histogram `cbor:",omitempty" json:"-"`
}

// merge adds another pass of the same cell. A failure in any pass fails the
// cell, so that a flapping link is not averaged away.
func (c *Cell) merge(o Cell) {
	if c.Status != Failed && o.Status != Untested {
		c.Status, c.Cause = o.Status, o.Cause
	}
	if o.Samples <= 0 {
		return
	}
	if o.Tail != nil {
		both := new(Histogram)
		both.Merge(c.Tail)
		both.Merge(o.Tail)
		c.Tail = both
	}
	if c.Samples <= 0 {
		c.Samples, c.Mean, c.StdDev, c.Min, c.Max = o.Samples, o.Mean, o.StdDev, o.Min, o.Max
		return
	}
	a, b := float64(c.Samples), float64(o.Samples)
	delta := o.Mean - c.Mean
	squares := (a-1)*c.StdDev*c.StdDev + (b-1)*o.StdDev*o.StdDev + delta*delta*a*b/(a+b)
	c.Samples = int32(min(a+b, math.MaxInt32))
	c.Mean += delta * b / (a + b)
	c.StdDev = math.Sqrt(squares / (a + b - 1))
	c.Min, c.Max = min(c.Min, o.Min), max(c.Max, o.Max)
}

// Row returns the cells of a sweep that rank from started, ordered by To, with
// their passes merged; Pass and Step are those of the first. Untested cells are
// left out. The result reuses buf. Row is safe for concurrent use.
func (r *Run) Row(buf []Cell, sweep, from int) ([]Cell, error) {
	cells, err := r.Cells(buf[:0], sweep, from)
	if err != nil || len(cells) == 0 {
		return cells[:0], err
	}
	last := 0
	for i := 1; i < len(cells); i++ {
		if cells[i].To == cells[last].To {
			cells[last].merge(cells[i])
			continue
		}
		if last++; last != i {
			cells[last] = cells[i]
		}
	}
	return cells[:last+1], nil
}
