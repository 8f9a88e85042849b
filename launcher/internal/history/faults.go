package history

import (
	"slices"
	"strings"

	"linktest/diagnose"
	"linktest/internal/facts/timeline"
	"linktest/results"
)

// fault is a sighting with the run that had it.
type fault struct {
	*sighting
	run *observation
}

// test returns the one that showed it. The run's first stands in if no sweep did.
func (f fault) test() *test {
	if len(f.run.Sweeps) == 0 {
		return nil
	}
	return f.run.Sweeps[max(f.Sweep, 0)].test
}

func (f fault) key() partKey {
	if !f.OfHost {
		return partKey{id: f.ID}
	}
	kind, _, _ := strings.Cut(f.ID, ":")
	return partKey{id: kind, host: f.run.ids[f.Hosts[0]]}
}

// addFaults marks the runs that found a fault, and those that would have.
func (ps *parts) addFaults() {
	for run, o := range ps.observations {
		for i := range o.Findings {
			f := fault{&o.Findings[i], o}
			if !f.Fault {
				continue
			}
			var names []string
			for _, h := range f.Hosts {
				names = append(names, o.Hosts[h])
			}
			t := ps.get(f.key(), f.ID, names).track(trackKey{test: f.test()}, len(ps.observations))
			t.course.show(run, showing{mark: timeline.Faulty, words: f.Summary, factor: f.Slowdown, group: f.Group})
			t.faults[run] = f
		}
	}
	for run, o := range ps.observations {
		ps.markCleared(run, o)
	}
}

func (ps *parts) markCleared(run int, o *observation) {
	doubted := map[partKey]bool{}
	for i := range o.Findings {
		doubted[fault{&o.Findings[i], o}.key()] = true
	}
	w := witness{observation: o, healthy: map[host]bool{}}
	for i, id := range o.ids {
		w.healthy[id] = o.Healthy[i]
	}
	for _, p := range ps.all {
		for _, t := range p.tracks {
			if !doubted[p.key] && w.clears(t.faultAt(run)) {
				t.course.show(run, showing{mark: timeline.Sound})
			}
		}
	}
}

// faultAt returns the last fault up to a run, or else the first.
func (t *track) faultAt(run int) fault {
	for ; run >= 0; run-- {
		if f, found := t.faults[run]; found {
			return f
		}
	}
	return t.faults[slices.IndexFunc(t.course, showing.troubled)]
}

// witness is a run that lacks a fault.
type witness struct {
	*observation
	healthy map[host]bool
}

// clears reports whether the run would have had a fault, had it been there.
func (w witness) clears(f fault) bool {
	isHealthy := func(h int) bool { return w.healthy[f.run.ids[h]] }
	lacksSwitch := slices.ContainsFunc(f.Switches, func(name string) bool { return !slices.Contains(w.Switches, name) })
	needsAllPairs := strings.HasPrefix(f.ID, "pair:") || strings.HasPrefix(f.ID, "cable:")
	switch {
	case !w.Run.Complete, lacksSwitch, needsAllPairs && !w.AllPairs, !w.isAsStrict(f), !w.repeats(f):
		return false
	case len(f.Hosts) > 0:
		return !slices.ContainsFunc(f.Hosts, func(h int) bool { return !isHealthy(h) })
	case w.Run.Verdict == string(diagnose.Inconclusive):
		return false
	}
	return len(f.Behind) == 0 || slices.ContainsFunc(f.Behind, isHealthy)
}

// repeats reports whether the run has the test that showed a fault. If no sweep showed it, as with a host that was
// lost, the run needs any test over each transport and network of the fault's run.
func (w witness) repeats(f fault) bool {
	for i, was := range f.run.Sweeps {
		if f.Sweep != i && f.Sweep != results.Unknown {
			continue
		}
		repeated := func(s sweep) bool {
			sameWay := s.test.Mode == was.test.Mode && s.test.Network == was.test.Network
			return (s.test == was.test || f.Sweep == results.Unknown && sameWay) && w.hasAdapters(s, f, was)
		}
		if !slices.ContainsFunc(w.Sweeps, repeated) {
			return false
		}
	}
	return true
}

// hasAdapters reports whether a sweep used the adapters that a fault's hosts had in another.
func (w witness) hasAdapters(s sweep, f fault, was sweep) bool {
	for _, p := range was.Ports {
		same := func(q portTime) bool { return w.ids[q.Host] == f.run.ids[p.Host] && q.Adapter == p.Adapter }
		if p.Adapter != "" && slices.Contains(f.Hosts, p.Host) && !slices.ContainsFunc(s.Ports, same) {
			return false
		}
	}
	return true
}

// isAsStrict reports whether the run's threshold would show a fault, and it has every limit that the culprit missed.
func (w witness) isAsStrict(f fault) bool {
	threshold := w.Threshold
	if threshold > f.run.Threshold && f.Slowdown != nil && *f.Slowdown < 1+threshold {
		return false
	}
	for _, was := range f.run.Criteria {
		failsIt := func(h int) bool { return slices.Contains(was.Hosts, f.run.Hosts[h]) }
		missed := was.Outcome == "fail" && (!f.OfHost || slices.ContainsFunc(f.Hosts, failsIt))
		if missed && !slices.ContainsFunc(w.Criteria, func(c diagnose.Criterion) bool { return demands(c, was) }) {
			return false
		}
	}
	return true
}

// demands reports whether a criterion asks as much as another.
func demands(c, other diagnose.Criterion) bool {
	switch {
	case c.ID != other.ID:
		return false
	case c.Required == nil || other.Required == nil:
		return other.Required == nil
	case c.Unit == "s":
		return *c.Required <= *other.Required
	}
	return *c.Required >= *other.Required
}
