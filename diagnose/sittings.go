package diagnose

import (
	"fmt"
	"time"
)

// sittings says that a run was resumed, since the fabric may have changed in between.
func (c *checker) sittings() []item {
	sittings := c.Run.Sittings
	if len(sittings) == 0 {
		return nil
	}
	clock := func(t time.Time) string { return t.UTC().Format(time.DateTime) + utc }
	f := runItem("run:sittings", KindConfig, remark, fmt.Sprintf("Measured in %d sittings: begun at %s, resumed at %s",
		len(sittings)+1, clock(c.Run.Started), clock(sittings[len(sittings)-1].Resumed)), "None is needed.")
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
	return []item{f}
}
