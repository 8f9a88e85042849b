package coordinator

import (
	"cmp"

	"linktest/results"
)

// incidents is what has gone wrong so far, as far as it decides how the run ends.
type incidents struct {
	note func(format string, args ...any)

	faults     bool   // as in Outcome
	disturbed  bool   // a link was broken off or a rank lost, whoever is at fault
	unfinished string // why pairs are missing although the run went on
	explained  int    // failures that have been noted
}

// explain notes a fault as it happens, unless there have been many.
func (in *incidents) explain(format string, args ...any) {
	const most = 30
	if in.explained++; in.explained <= most {
		in.note(format, args...)
	} else if in.explained == most+1 {
		in.note("further faults are only recorded")
	}
}

// noteFailure records that a measurement failed. One that the control connection broke says nothing of the fabric.
func (in *incidents) noteFailure(cause results.Cause) {
	in.disturbed = true
	in.faults = in.faults || cause != results.RankLost && cause != results.NoControl
}

// leaveUnfinished says why pairs are missing, unless some already are.
func (in *incidents) leaveUnfinished(why string) { in.unfinished = cmp.Or(in.unfinished, why) }
