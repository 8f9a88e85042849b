package status

import (
	"encoding/json"
	"strings"
	"time"

	"linktest/internal/base/keep"
)

// Notice is what a run says of itself while it goes on.
type Notice struct {
	Phase    string
	Done     float64   // the share of the sweeps
	End      time.Time // at which the sweeps are expected to be over; zero once they are
	Deadline time.Time // at which the job's time limit stops the run; zero without one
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
