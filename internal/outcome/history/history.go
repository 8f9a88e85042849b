package history

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"linktest/diagnose"
	"linktest/internal/base/changepoint"
	"linktest/internal/base/exit"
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
	File     string           `json:"file"`
	Started  time.Time        `json:"started"` // the time of the file, if the result has none
	Job      string           `json:"job_id"`
	Hosts    int              `json:"host_count"`
	Complete bool             `json:"complete"`
	Verdict  diagnose.Verdict `json:"verdict"`
	Reason   string           `json:"reason"`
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

	first int // the run of Since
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

// Read compares the results among the paths, and those in the folders among them.
// If none can be read, it returns an error beside a history that says why.
func Read(paths []string, style units.Style) (*History, error) {
	h := &History{Runs: []Run{}, Changes: []Change{}, Fabric: []Drift{}, Skipped: []Skipped{}, Units: style}
	files, err := listFiles(paths)
	if err != nil {
		return h, err
	}
	c := openCache()
	defer c.prune()
	observations := h.inOrder(observeAll(files, style, c))
	if len(observations) == 0 {
		return h, exit.Usagef("no result can be read in %s; in a folder, their names end in .sion, .h5 or .csv",
			strings.Join(paths, ", "))
	}
	h.compare(observations)
	return h, nil
}

// Consistent reports whether a history that was read from JSON has runs, and a value for each in all its lists.
func (h *History) Consistent() bool {
	odd := func(p *Plot) bool {
		return p != nil && (len(p.Seconds) != len(h.Runs) || len(p.Peers) > 0 && len(p.Peers) != len(h.Runs))
	}
	return len(h.Runs) > 0 && !slices.ContainsFunc(h.Fabric, func(d Drift) bool { return odd(&d.Plot) }) &&
		!slices.ContainsFunc(h.Changes, func(c Change) bool { return len(c.Course) != len(h.Runs) || odd(c.Plot) })
}

// inOrder returns the observations that count, oldest first, and notes the others.
func (h *History) inOrder(all []*observation) (kept []*observation) {
	slices.SortFunc(all, func(a, b *observation) int { return a.Stamp.compare(b.Stamp) })
	var last stamp
	for _, o := range all {
		switch s := o.Stamp; {
		case o.err != nil:
			h.Skipped = append(h.Skipped, Skipped{s.path, strings.TrimPrefix(o.err.Error(), s.path+": ")})
		case len(kept) > 0 && s.isCopyOf(last):
			h.Skipped = append(h.Skipped, Skipped{s.path, "it holds the same run as " + last.path})
		case len(kept) > 0 && s.Resumed && s.Started.Equal(last.Started):
			h.Skipped = append(h.Skipped, Skipped{last.path, "it was resumed as " + s.path})
			kept[len(kept)-1], last = o, s
		default:
			kept, last = append(kept, o), s
		}
	}
	return kept
}

func (h *History) compare(observations []*observation) {
	ps := parts{style: h.Units, observations: observations, byKey: map[partKey]*part{}}
	for _, o := range observations {
		o.Run.File, o.Run.Started = o.Stamp.path, o.Stamp.Started
		h.Runs = append(h.Runs, o.Run)
		o.ids = ps.roster.enrol(o.Hosts)
	}
	ps.tables = tabulate(observations)
	ps.addFaults()
	for _, t := range ps.tables {
		for _, s := range t.shifts(observations, falseAlarms/float64(len(ps.tables))) {
			ps.addShift(s)
		}
		h.Fabric = append(h.Fabric, driftOf(t, len(h.Runs)))
	}
	h.Changes = append(h.Changes, ps.changes(h.Runs)...)
	slices.SortStableFunc(h.Changes, func(a, b Change) int {
		return cmp.Or(slices.Index(States(), a.State)-slices.Index(States(), b.State), b.first-a.first,
			cmp.Compare(a.ID, b.ID))
	})
}

func driftOf(t *table, runs int) Drift {
	const week = 7
	values := t.fabric.values
	few := min(max(len(values)/3, 1), week)
	return Drift{Plot: *t.plot(&t.fabric, runs), Runs: len(values),
		First: math.Exp(changepoint.Median(values[:few])), Last: math.Exp(changepoint.Median(values[len(values)-few:]))}
}
