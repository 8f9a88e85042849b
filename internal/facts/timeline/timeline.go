// Package timeline is the history of a cluster as plain data and sentences.
// The launcher works it out from many results, and pdfreport draws it.
package timeline

import (
	"slices"
	"time"

	"linktest/internal/base/units"
)

// History is what many runs show. As JSON it is what `linktest history --json` prints.
type History struct {
	Runs    []Run     `json:"runs"` // oldest first
	Changes []Change  `json:"changes"`
	Fabric  []Drift   `json:"fabric"`
	Skipped []Skipped `json:"skipped"`

	Units units.Style `json:"units"` // in which its sentences give bandwidth
}

// Run is one result.
type Run struct {
	File     string    `json:"file"`
	Started  time.Time `json:"started"` // the time of the file, if the result has none
	Job      string    `json:"job_id"`
	Hosts    int       `json:"host_count"`
	Complete bool      `json:"complete"`
	Verdict  string    `json:"verdict"` // as a diagnose.Verdict
	Reason   string    `json:"reason"`
}

// State is how a change stands after the last run.
type State string

// The states, in the order in which changes are listed.
const (
	Persists     State = "persists"
	Intermittent State = "intermittent"
	Repaired     State = "repaired"
	Improved     State = "improved"
)

// States returns all, the gravest first.
func States() []State { return []State{Persists, Intermittent, Repaired, Improved} }

// Change is a part that was faulty in some run, or that changed against its own past.
type Change struct {
	ID       string   `json:"id"`
	Hosts    []string `json:"hosts"`
	Since    string   `json:"since"`    // the first file that shows it
	Slowdown *float64 `json:"slowdown"` // when it was last seen; nil for a fault that has none
	State    State    `json:"state"`
	Repaired *string  `json:"repaired"` // the first file that shows it sound again
	Summary  string   `json:"summary"`  // of when it was last seen
	When     string   `json:"when"`     // a sentence
	Course   string   `json:"course"`   // a Mark for each run

	Plot *Plot `json:"times,omitempty"` // of a host, in the test that last showed the change

	First int `json:"-"` // the run of Since
}

// Plot is the times of one test.
type Plot struct {
	Test         string     `json:"test"`
	MessageBytes int64      `json:"message_bytes"`
	Seconds      []*float64 `json:"seconds"`         // by run; nil where the run lacks the test
	Peers        []*Peers   `json:"peers,omitempty"` // likewise; only for a host
}

// Peers are the times of a run's other sound hosts: their median and their quartiles.
type Peers struct {
	Low    float64 `json:"low_s"`
	Median float64 `json:"median_s"`
	High   float64 `json:"high_s"`
}

// Slowest returns the longest of the times, or 0.
func (p *Plot) Slowest() (seconds float64) {
	for _, s := range p.Seconds {
		if s != nil {
			seconds = max(seconds, *s)
		}
	}
	return seconds
}

// Drift is the course of the usual host in one test.
type Drift struct {
	Plot
	Runs  int     `json:"runs"`
	First float64 `json:"first_s"` // the median of the first few runs
	Last  float64 `json:"last_s"`
}

// Skipped is a file that was passed over.
type Skipped struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Mark is what one run shows of a part. A change's course has one for each run.
type Mark = byte

// The marks.
const (
	Unknown Mark = '?' // the run did not test it, or could not tell
	Sound   Mark = '.'
	Faster  Mark = '+' // than in its own past
	Slower  Mark = '-'
	Faulty  Mark = 'X'
)

// Gravity orders the marks, from Unknown to Faulty.
func Gravity(m Mark) int { return slices.Index([]Mark{Unknown, Sound, Faster, Slower, Faulty}, m) }

// Consistent reports whether a history that was read from JSON has runs, and a value for each in all its lists.
func (h *History) Consistent() bool {
	odd := func(p *Plot) bool {
		return p != nil && (len(p.Seconds) != len(h.Runs) || len(p.Peers) > 0 && len(p.Peers) != len(h.Runs))
	}
	return len(h.Runs) > 0 && !slices.ContainsFunc(h.Fabric, func(d Drift) bool { return odd(&d.Plot) }) &&
		!slices.ContainsFunc(h.Changes, func(c Change) bool { return len(c.Course) != len(h.Runs) || odd(c.Plot) })
}
