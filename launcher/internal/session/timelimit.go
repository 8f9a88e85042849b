package session

import (
	"fmt"
	"time"

	"linktest/launcher/internal/coordinator"
)

// timeLimit is when a job's time limit stops the run.
type timeLimit struct {
	resumed bool // the run is a further sitting, which takes no budget
	soak    bool // the user has said how long it is to take
	warned  bool
}

// warn says once that the sweeps will not end in time.
func (l *timeLimit) warn(s coordinator.Status, note func(string, ...any)) {
	needed, left := s.Sweeps, time.Until(s.Deadline)
	if s.Deadline.IsZero() || l.warned || needed <= max(left, 0) {
		return
	}
	l.warned = true
	shorter := "give --budget " + roundedDown(left)
	switch {
	case l.resumed:
		shorter = "resume it again when it has stopped"
	case l.soak:
		shorter = "replace --min-runtime by --budget " + roundedDown(left)
	}
	note("warning: the run needs about %v more, and the job's time limit stops it in %v. "+
		"Ask for more time, or %s",
		needed.Round(time.Second), max(left, 0).Round(time.Second), shorter)
}

func roundedDown(d time.Duration) string {
	if d >= 5*time.Minute {
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return fmt.Sprintf("%ds", max(d/time.Second, 1))
}
