package history

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"linktest/diagnose"
	"linktest/internal/base/units"
	"linktest/internal/facts/alike"
	"linktest/internal/facts/hosts"
	"linktest/launcher/internal/resultfile"
	"linktest/results"
)

const (
	// normRuns are the healthy runs that a host's norm rests on. Their median outvotes two odd ones.
	normRuns = 5
	// maxSources bounds the search for hosts that the recent runs lack.
	maxSources = 30
	// normCells keep a norm small enough to be stored in every result that is judged by it.
	normCells     = 160_000
	leastPartners = 4
)

// Norm returns a baseline for a run, which needs its ranks, settings and sweeps: for each pair of its hosts, the
// median of the latest healthy like runs in a folder. It tells note what it took, and returns nil if there is nothing.
func Norm(folder string, run *results.Run, note func(format string, args ...any)) *results.Run {
	n := newNorm(run)
	earlier, later := n.candidates(folder, note)
	for _, stamps := range [][]stamp{earlier, later} {
		for _, s := range stamps {
			if n.isFull() {
				break
			}
			if err := n.offer(s); err != nil {
				note("warning: passed over %s: %v", s.path, err)
			}
		}
		if len(n.sources) > 0 {
			note("the baseline is the median of %s in %s, of %s to %s", units.Count(len(n.sources), "healthy run"),
				folder,
				slices.MinFunc(n.sources, stamp.compare).Started.Format(time.DateOnly),
				slices.MaxFunc(n.sources, stamp.compare).Started.Format(time.DateOnly))
			return n.baseline()
		}
	}
	note("warning: %s has no healthy run like this one on two of its hosts, so there is no baseline", folder)
	return nil
}

// norm gathers the cells of earlier runs under the ranks of a new one.
type norm struct {
	run     *results.Run
	hosts   hosts.Set
	sources []stamp
	sweeps  []normSweep // by sweep of the run
	shared  []bool      // by rank: it shared its core in some source
}

type normSweep struct {
	rows [][]results.Cell // by rank: of all sources
	runs []int            // by rank: how many sources have it
}

func newNorm(run *results.Run) *norm {
	ranks := len(run.Ranks)
	n := &norm{run: run, hosts: hosts.Group(hosts.Names(run.Ranks)), shared: make([]bool, ranks)}
	for range run.Sweeps {
		n.sweeps = append(n.sweeps, normSweep{rows: make([][]results.Cell, ranks), runs: make([]int, ranks)})
	}
	return n
}

// candidates returns the like runs of a folder from before the run and from after it, the nearest first.
func (n *norm) candidates(folder string, note func(string, ...any)) (earlier, later []stamp) {
	own := stampOf(n.run, "")
	var all []stamp
	for _, path := range resultsIn(folder) {
		source, closeFile, err := openWhole(path)
		if err != nil {
			note("warning: passed over %s: %s", path, strings.TrimPrefix(err.Error(), path+": "))
			continue
		}
		s := stampOf(source, path)
		if source.Complete && !s.isCopyOf(own) && n.isLike(source) {
			all = append(all, s)
		}
		_ = closeFile() // only read
	}
	slices.SortFunc(all, stamp.compare)
	for _, s := range slices.CompactFunc(all, stamp.isCopyOf) {
		if own.Dated && s.Started.After(own.Started) {
			later = append(later, s)
		} else {
			earlier = append(earlier, s)
		}
	}
	slices.Reverse(earlier)
	return earlier, later
}

// isLike refuses a focus run: it was made because a host was in doubt, and lacks most pairs.
func (n *norm) isLike(source *results.Run) bool {
	return source.Settings.Focus == "" &&
		alike.ConditionsOf(source) == alike.ConditionsOf(n.run) && alike.Compare(n.run, source)
}

func (n *norm) isFull() bool {
	lacks := func(s normSweep) bool { return slices.Min(s.runs) < normRuns }
	return len(n.sources) == maxSources || !slices.ContainsFunc(n.sweeps, lacks)
}

// offer adds a run's cells, if it is healthy and has two hosts of which one still needs them.
func (n *norm) offer(s stamp) error {
	source, closeFile, err := openWhole(s.path)
	if err != nil {
		return err
	}
	defer closeFile() //nolint:errcheck // only read
	ranks, common := n.ranksFor(source)
	if common < min(2, len(n.hosts.Names)) || !n.needs(source, ranks) {
		return nil
	}
	// By its own baseline too: else a fabric that got slower as a whole would become the norm in a few nights.
	r, err := resultfile.Judge(source, s.path, diagnose.Options{Sample: sampleFor(source)})
	if err != nil || r.Verdict != diagnose.Healthy {
		return err
	}
	for sweep := range n.sweeps {
		if like := alike.Find(source, &n.run.Sweeps[sweep]); like >= 0 {
			if err := n.take(&n.sweeps[sweep], source, like, ranks); err != nil {
				return err
			}
		}
	}
	n.sources = append(n.sources, s)
	return nil
}

// ranksFor returns the run's rank for each of a source's, or -1, and how many hosts the two have in common.
func (n *norm) ranksFor(source *results.Run) (ranks []int32, common int) {
	ranks = slices.Repeat([]int32{-1}, len(source.Ranks))
	theirs := hosts.Group(hosts.Names(source.Ranks))
	for host, own := range hosts.Match(theirs.Names, n.hosts.Names) {
		if own < 0 {
			continue
		}
		common++
		for local := range min(len(theirs.Ranks[host]), len(n.hosts.Ranks[own])) {
			ranks[theirs.Ranks[host][local]] = int32(n.hosts.Ranks[own][local])
		}
	}
	return ranks, common
}

// needs reports whether a source has a rank in a sweep that has too few.
func (n *norm) needs(source *results.Run, ranks []int32) bool {
	for sweep, s := range n.sweeps {
		lacks := func(rank int32) bool { return rank >= 0 && s.runs[rank] < normRuns }
		if alike.Find(source, &n.run.Sweeps[sweep]) >= 0 && slices.ContainsFunc(ranks, lacks) {
			return true
		}
	}
	return false
}

// take copies the cells of a source's sweep. Ranks holds the run's rank for each of the source's, or -1.
// Retests are left out: they have no median, and those of one fast night would speak for all.
func (n *norm) take(s *normSweep, source *results.Run, sweep int, ranks []int32) error {
	needed := func(from, to int32) bool { return from >= 0 && to >= 0 && min(s.runs[from], s.runs[to]) < normRuns }
	var row []results.Cell
	var gained []int32
	for i, rank := range ranks {
		if rank < 0 {
			continue
		}
		var err error
		if row, err = source.Row(row, sweep, i); err != nil {
			return err
		}
		row = slices.DeleteFunc(row, func(c results.Cell) bool {
			return c.Status != results.OK || !needed(rank, ranks[c.To])
		})
		if len(row) > 0 {
			gained, n.shared[rank] = append(gained, rank), n.shared[rank] || source.Ranks[i].Shared
		}
		for _, c := range row {
			if n.isSampled(rank, ranks[c.To], len(row)) {
				s.rows[rank] = append(s.rows[rank], detached(c, ranks[c.To]))
			}
		}
	}
	for _, rank := range gained {
		s.runs[rank]++
	}
	return nil
}

// detached returns a cell with another partner, and without what tied it to its own run.
func detached(c results.Cell, to int32) results.Cell {
	c.To, c.Pass, c.Step, c.Label = to, 0, results.Unknown, 0
	return c
}

// isSampled reports whether a pair is kept of a row with so many cells. The choice is the same in every source.
func (n *norm) isSampled(a, b int32, cells int) bool {
	partners := max(normCells/len(n.run.Ranks)/len(n.sweeps), leastPartners)
	// Ranks that are close are likely on one leaf, and are too few for a fair sample to have them.
	neighbours := max(a-b, b-a) <= leastPartners/2
	return neighbours || int(a+b)%((cells+partners-1)/partners) == 0
}

// baseline returns the norm as a run of the ranks that it has.
func (n *norm) baseline() *results.Run {
	newest := slices.MaxFunc(n.sources, stamp.compare)
	b := &results.Run{Tool: n.run.Tool, Version: n.run.Version, Started: newest.Started, Complete: true,
		Settings: n.run.Settings}
	var kept []int
	renumbered := make([]int32, len(n.run.Ranks))
	for rank, r := range n.run.Ranks {
		renumbered[rank] = -1
		if slices.ContainsFunc(n.sweeps, func(s normSweep) bool { return s.runs[rank] > 0 }) {
			r.Shared, r.State, r.Reason, r.Outage = n.shared[rank], results.Active, "", results.Outage{}
			renumbered[rank], kept, b.Ranks = int32(len(kept)), append(kept, rank), append(b.Ranks, r)
		}
	}
	b.Settings.Split = len(slices.DeleteFunc(slices.Clone(kept), func(rank int) bool {
		return rank >= b.Settings.Split
	}))
	var rows [][][]results.Cell
	for i, s := range n.sweeps {
		if slices.Max(s.runs) > 0 {
			sweep, cells := s.renumber(&n.run.Sweeps[i], kept, renumbered)
			b.Sweeps, rows = append(b.Sweeps, sweep), append(rows, cells)
		}
	}
	b.Cells = func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
		return append(dst, rows[sweep][from]...), nil
	}
	return b
}

// renumber returns a sweep like the given one, and its rows, among the ranks that are kept.
func (s *normSweep) renumber(of *results.Sweep, kept []int, ranks []int32) (results.Sweep, [][]results.Cell) {
	like := setupOf(of)
	like.Devices = nil
	var rows [][]results.Cell
	for _, rank := range kept {
		var row []results.Cell
		for _, c := range medianCells(s.rows[rank]) {
			if ranks[c.To] >= 0 {
				row = append(row, detached(c, ranks[c.To]))
			}
		}
		rows = append(rows, row)
		if len(of.Devices) > 0 {
			like.Devices = append(like.Devices, of.Devices[rank])
		}
	}
	return like, rows
}

// medianCells returns, for each partner, the cell that has the median time.
func medianCells(cells []results.Cell) (medians []results.Cell) {
	slices.SortFunc(cells, func(a, b results.Cell) int {
		return cmp.Or(cmp.Compare(a.To, b.To), cmp.Compare(a.Mean, b.Mean))
	})
	for len(cells) > 0 {
		n := 1
		for n < len(cells) && cells[n].To == cells[0].To {
			n++
		}
		medians, cells = append(medians, cells[(n-1)/2]), cells[n:]
	}
	return medians
}
