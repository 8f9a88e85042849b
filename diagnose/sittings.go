package diagnose

import (
	"fmt"
	"time"

	"linktest/results"
)

// noteSittings says that a run was resumed, since the fabric may have changed in between.
func (c *checker) noteSittings() {
	sittings := c.Run.Sittings
	if len(sittings) == 0 {
		return
	}
	clock := func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }
	f := Finding{ID: "run:sittings", Kind: KindConfig, Severity: Note, Sweep: results.Unknown,
		Remedy: "None is needed.",
		Summary: fmt.Sprintf("Measured in %d sittings: begun at %s, resumed at %s",
			len(sittings)+1, clock(c.Run.Started), clock(sittings[len(sittings)-1].Resumed))}
	for i, s := range sittings {
		text := fmt.Sprintf("Sitting %d is in %s", i+1, s.File)
		if s.Job != "" {
			text += ", of job " + s.Job
		}
		text += ". It ended at " + clock(s.Ended)
		if s.Stopped != "" {
			text += " (" + s.Stopped + ")"
		}
		f.Evidence = append(f.Evidence, text+".")
	}
	c.add(f)
}
