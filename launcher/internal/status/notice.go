package status

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"linktest/internal/base/keep"
)

// Notice is what a run says of itself while it goes on.
type Notice struct {
	At       time.Time
	Phase    string
	Done     float64       // the share of the run
	Sweeps   time.Duration // that they are expected to take yet
	Retests  time.Duration // that they and the traces may take at most
	Deadline time.Time     // at which the job's time limit stops the sweeps; zero without one
}

// TimeLeft says how long the run goes on, when so much time has passed since the notice.
func (n Notice) TimeLeft(passed time.Duration) string {
	sweeps := max(n.Sweeps-passed, 0).Round(time.Second)
	switch {
	case n.Retests == 0:
		return fmt.Sprintf("about %v", sweeps)
	case n.Sweeps == 0:
		return fmt.Sprintf("at most %v", max(n.Retests-passed, time.Second).Round(time.Second))
	}
	return fmt.Sprintf("about %v, and at most %v of retests", sweeps, n.Retests.Round(time.Second))
}

func (n Notice) String() string {
	text, _ := json.Marshal(n) // it has no value that can fail
	return string(text)
}

// read returns the notice of the run that writes a result, and whether one does.
func read(path string) (n Notice, live bool) {
	text, live := keep.Holder(path)
	// It is written in place, so it may be empty or have the end of the one before.
	_ = json.NewDecoder(strings.NewReader(text)).Decode(&n)
	return n, live
}
