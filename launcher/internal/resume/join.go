package resume

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"linktest/internal/base/exit"
	"linktest/internal/facts/hosts"
	"linktest/results"
)

// Whole is an earlier sitting under the ranks of a new one.
type Whole struct {
	// Run has no cells. Its ranks are those of the new sitting, and then those that only the earlier one had.
	Run     *results.Run
	Missing []string // the hosts of the latter

	earlier *results.Run
	ranks   []int32       // by earlier rank
	passes  map[pass]bool // those that are kept, of the sweeps that are not of pairs
	steps   [][]int32     // by sweep and earlier step: its new number, or results.Unknown
	done    map[row]*big.Int
}

// row names the cells that a rank started in one pass.
type row struct {
	sweep, pass int
	from        int32
}

// Join sets the result at path beside a run that has its ranks and like sweeps, and no steps yet.
// Of pairs, each that has both its cells is kept. Of any other pattern, whole passes are.
// Shapes has one for each sweep.
func Join(earlier, next *results.Run, path string, shapes []Shape) (*Whole, error) {
	run := *next
	run.Started, run.Topology = earlier.Started, cmp.Or(earlier.Topology, next.Topology)
	run.Settings.Command = earlier.Settings.Command
	run.Inputs, run.Declared, run.PortNames = earlier.Inputs, earlier.Declared, earlier.PortNames
	run.Sittings = append(slices.Clone(earlier.Sittings), results.Sitting{File: path, Job: earlier.Job.ID,
		Ended: earlier.Written, Stopped: earlier.Stopped, Resumed: next.Started})
	run.Ranks, run.Hosts, run.Sweeps = slices.Clone(run.Ranks), slices.Clone(run.Hosts), slices.Clone(run.Sweeps)
	w := &Whole{Run: &run, earlier: earlier, done: map[row]*big.Int{}}
	w.matchRanks()
	if len(run.Ranks) == len(next.Ranks)+len(earlier.Ranks) {
		return nil, exit.Usagef("%s has none of this run's hosts; 'linktest submit --resume' asks for them", path)
	}
	if err := w.checkSides(len(next.Ranks)); err != nil {
		return nil, err
	}
	w.joinHosts()
	w.joinOmitted()
	if err := w.choosePasses(shapes); err != nil {
		return nil, err
	}
	for sweep := range run.Sweeps {
		if err := w.joinDevices(sweep, path); err != nil {
			return nil, err
		}
		w.joinSteps(sweep)
		w.joinRecords(sweep)
	}
	if err := w.markCells(); err != nil {
		return nil, err
	}
	return w, w.recountSteps()
}

// seat is a rank by what stays the same between jobs.
type seat struct {
	host  string
	local int
}

func seatsOf(ranks []results.Rank) []seat {
	seats, taken := make([]seat, len(ranks)), map[string]int{}
	for i, name := range hosts.Names(ranks) {
		// A rank that never joined has only Slurm's name for its host.
		name = strings.ToLower(cmp.Or(ranks[i].Node, name))
		seats[i] = seat{name, taken[name]}
		taken[name]++
	}
	return seats
}

func (w *Whole) matchRanks() {
	rankAt := map[seat]int{}
	for rank, s := range seatsOf(w.Run.Ranks) {
		rankAt[s] = rank
	}
	for i, s := range seatsOf(w.earlier.Ranks) {
		was := w.earlier.Ranks[i]
		rank, present := rankAt[s]
		if present {
			w.Run.Ranks[rank].Shared = w.Run.Ranks[rank].Shared || was.Shared
		} else {
			rank = len(w.Run.Ranks)
			w.Run.Ranks, w.Missing = append(w.Run.Ranks, was), append(w.Missing, s.host)
		}
		w.ranks = append(w.ranks, int32(rank))
	}
}

// checkSides refuses a bisection whose halves would be others.
func (w *Whole) checkSides(present int) error {
	for i, rank := range w.ranks {
		sameSide := i < w.earlier.Settings.Split == (int(rank) < w.Run.Settings.Split)
		if w.Run.Settings.Bisection && (!sameSide || int(rank) >= present) {
			return exit.Usagef("a bisection can be resumed only with the same hosts on each side, and %s is not there",
				w.earlier.Ranks[i].Host)
		}
	}
	return nil
}

// joinHosts keeps what was seen of the hosts.
func (w *Whole) joinHosts() {
	described := map[string]bool{}
	for _, h := range w.Run.Hosts {
		described[h.Name] = true
	}
	for _, h := range w.earlier.Hosts {
		if !described[h.Name] {
			w.Run.Hosts = append(w.Run.Hosts, h)
		}
	}
	for _, s := range w.earlier.Samples {
		s.Rank = int(w.ranks[s.Rank])
		w.Run.Samples = append(w.Run.Samples, s)
	}
}

// joinOmitted lists once each node that has a rank in neither sitting.
// One that could not take part then is not cleared by being left out now.
func (w *Whole) joinOmitted() {
	listed := map[string]bool{}
	for _, r := range w.Run.Ranks {
		listed[r.Node] = true
	}
	now := w.Run.Job.Omitted
	w.Run.Job.Omitted = nil
	for _, o := range now {
		if o.Fault {
			w.Run.Job.Omitted, listed[o.Node] = append(w.Run.Job.Omitted, o), true
		}
	}
	for _, o := range slices.Concat(w.earlier.Job.Omitted, now) {
		if !listed[o.Node] {
			w.Run.Job.Omitted, listed[o.Node] = append(w.Run.Job.Omitted, o), true
		}
	}
}

func (w *Whole) joinDevices(sweep int, path string) error {
	s := &w.Run.Sweeps[sweep]
	devices := make([]results.Device, len(w.Run.Ranks))
	copy(devices, s.Devices)
	for i, was := range w.earlier.Sweeps[sweep].Devices {
		now := &devices[w.ranks[i]]
		switch {
		case now.Name == "":
			*now = was
		case was.Name != "" && was.Name != now.Name:
			return exit.Usagef("%s used %s in %s and would use %s now, so the times would not compare",
				w.earlier.Ranks[i].Host, was.Name, path, now.Name)
		}
	}
	s.Devices = devices
	return nil
}

func (w *Whole) joinRecords(sweep int) {
	was, s := &w.earlier.Sweeps[sweep], &w.Run.Sweeps[sweep]
	rank := func(earlier int) int { return int(w.ranks[earlier]) }
	for _, r := range was.Retests {
		r.From, r.Cell.To = rank(r.From), w.ranks[r.Cell.To]
		if counts(r.Cell) {
			s.Retests = append(s.Retests, r)
		}
	}
	for _, p := range was.Paths {
		p.From, p.To = rank(p.From), rank(p.To)
		s.Paths = append(s.Paths, p)
	}
	for _, p := range was.Probes {
		p.From, p.To = rank(p.From), rank(p.To)
		s.Probes = append(s.Probes, p)
	}
	for _, r := range was.Rises {
		r.Rank, r.Step = rank(r.Rank), int(w.step(sweep, int32(r.Step)))
		if r.Step != results.Unknown {
			s.Rises = append(s.Rises, r)
		}
	}
}
