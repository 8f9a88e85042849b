package history

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"linktest/internal/base/changepoint"
	"linktest/internal/base/exit"
	"linktest/internal/base/units"
	"linktest/internal/facts/timeline"
)

// Read compares the results among the paths, and those in the folders among them.
// If none can be read, it returns an error beside a history that says why.
func Read(paths []string, style units.Style) (*timeline.History, error) {
	h := &timeline.History{Runs: []timeline.Run{}, Changes: []timeline.Change{}, Fabric: []timeline.Drift{}, Skipped: []timeline.Skipped{}, Units: style}
	files, err := listFiles(paths)
	if err != nil {
		return h, err
	}
	c := openCache()
	defer c.prune()
	observations := inOrder(h, observeAll(files, style, c))
	if len(observations) == 0 {
		return h, exit.Usagef("no result can be read in %s; in a folder, their names end in .sion, .h5 or .csv",
			strings.Join(paths, ", "))
	}
	compare(h, observations)
	return h, nil
}

// inOrder returns the observations that count, oldest first, and notes the others.
func inOrder(h *timeline.History, all []*observation) (kept []*observation) {
	slices.SortFunc(all, func(a, b *observation) int { return a.Stamp.compare(b.Stamp) })
	var last stamp
	for _, o := range all {
		switch s := o.Stamp; {
		case o.err != nil:
			h.Skipped = append(h.Skipped, timeline.Skipped{File: s.path,
				Reason: strings.TrimPrefix(o.err.Error(), s.path+": ")})
		case len(kept) > 0 && s.isCopyOf(last):
			h.Skipped = append(h.Skipped, timeline.Skipped{File: s.path,
				Reason: "it holds the same run as " + last.path})
		case len(kept) > 0 && s.Resumed && s.Started.Equal(last.Started):
			h.Skipped = append(h.Skipped, timeline.Skipped{File: last.path,
				Reason: "it was resumed as " + s.path})
			kept[len(kept)-1], last = o, s
		default:
			kept, last = append(kept, o), s
		}
	}
	return kept
}

func compare(h *timeline.History, observations []*observation) {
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
	slices.SortStableFunc(h.Changes, func(a, b timeline.Change) int {
		return cmp.Or(slices.Index(timeline.States(), a.State)-slices.Index(timeline.States(), b.State), b.First-a.First,
			cmp.Compare(a.ID, b.ID))
	})
}

func driftOf(t *table, runs int) timeline.Drift {
	const week = 7
	values := t.fabric.values
	few := min(max(len(values)/3, 1), week)
	return timeline.Drift{Plot: *t.plot(&t.fabric, runs), Runs: len(values),
		First: math.Exp(changepoint.Median(values[:few])), Last: math.Exp(changepoint.Median(values[len(values)-few:]))}
}
