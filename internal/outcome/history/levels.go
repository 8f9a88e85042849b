package history

import (
	"math"
	"slices"
)

const (
	// polishRounds settle the levels of hosts and runs, also where each run has other hosts.
	polishRounds = 3
	// leastHosts tell which of them changed. Of two, each is as slow as the other.
	leastHosts = 3
)

// series is the logarithms of some seconds, over the runs that have them.
type series struct {
	runs   []int
	values []float64
}

func (s *series) add(run int, value float64) {
	s.runs, s.values = append(s.runs, run), append(s.values, value)
}

// table holds the times of one test: a series for each port.
type table struct {
	test   test
	ports  []port
	series []*series
	index  map[port]int

	level  map[int]float64   // by run: how much slower than usual its ports were
	byRun  map[int][]float64 // the times of each run's ports, sorted
	fabric series            // the time of the usual port in each run
}

// tabulate leaves out a host's times in the runs that found it faulty: they are no part of its steady past.
func tabulate(observations []*observation) []*table {
	var tables []*table
	byKey := map[test]*table{}
	for run, o := range observations {
		faulty := map[host]bool{}
		for _, s := range o.findings {
			if s.fault && len(s.hosts) == 1 {
				faulty[hostOf(s.hosts[0])] = true
			}
		}
		for _, sweep := range o.sweeps {
			k := sweep.test
			if byKey[k] == nil {
				byKey[k] = &table{test: sweep.test, index: map[port]int{}, byRun: map[int][]float64{}}
				tables = append(tables, byKey[k])
			}
			for i, p := range sweep.ports {
				if !faulty[p.host] {
					byKey[k].add(run, p, sweep.times[i])
				}
			}
		}
		o.sweeps = nil
	}
	tables = slices.DeleteFunc(tables, func(t *table) bool { return len(t.series) == 0 })
	for _, t := range tables {
		for _, times := range t.byRun {
			slices.Sort(times)
		}
		t.polish()
	}
	return tables
}

func (t *table) add(run int, p port, value float64) {
	i, known := t.index[p]
	if !known {
		i = len(t.ports)
		t.index[p], t.ports, t.series = i, append(t.ports, p), append(t.series, new(series))
	}
	t.series[i].add(run, value)
	t.byRun[run] = append(t.byRun[run], value)
}

// polish splits each time into a port's own and a run's, by Tukey's median polish. The
// run's level thus compares each host with itself, whichever hosts the run had.
func (t *table) polish() {
	t.level = map[int]float64{}
	own := make([]float64, len(t.series))
	for range polishRounds {
		byRun := map[int][]float64{}
		for i, s := range t.series {
			own[i] = median(t.relative(s))
			for at, run := range s.runs {
				byRun[run] = append(byRun[run], s.values[at]-own[i])
			}
		}
		for run, values := range byRun {
			t.level[run] = median(values)
		}
	}
	usual := median(own)
	for run := range t.level {
		t.fabric.runs = append(t.fabric.runs, run)
	}
	slices.Sort(t.fabric.runs)
	for _, run := range t.fabric.runs {
		t.fabric.values = append(t.fabric.values, usual+t.level[run])
	}
}

// relative returns a port's values without what all ports of each run had in common.
func (t *table) relative(s *series) []float64 {
	values := make([]float64, len(s.values))
	for at, run := range s.runs {
		values[at] = s.values[at] - t.level[run]
	}
	return values
}

// stretch is some neighbouring values of a series that have one level.
type stretch struct {
	first, end int
	level      float64 // of its last values
	norm       float64 // the best level before it
	best       int     // the stretch that had that level
	mark       Mark
}

// stretches marks each level of a series against the best one that came before.
func stretches(values []float64, starts []int) []stretch {
	// Once a step is found, a level need not be quite as far off to count.
	const apart = 0.8 * leastStep
	if len(values) == 0 {
		return nil
	}
	var all []stretch
	var norm float64
	best := 0
	for i, first := range starts {
		s := stretch{first: first, end: len(values), mark: Sound}
		if i+1 < len(starts) {
			s.end = starts[i+1]
		}
		s.level = median(values[max(s.first, s.end-mostPast):s.end])
		if i == 0 {
			norm = median(values[:min(s.end, mostPast)])
		}
		s.norm, s.best = norm, best
		switch {
		case i > 0 && s.level > norm+apart:
			s.mark = Slower
		case i > 0 && s.level < norm-apart:
			s.mark, norm, best = Faster, s.level, i
		}
		all = append(all, s)
	}
	return all
}

// shift is a series that changed.
type shift struct {
	table     *table
	port      *port // nil for the whole fabric
	raw       series
	stretches []stretch
}

// shifts returns the series of a table that changed, that of the fabric first.
func (t *table) shifts() []shift {
	var found []shift
	starts := findSteps(t.fabric.values, noiseOf(t.fabric.values))
	common := stretches(t.fabric.values, starts)
	if len(starts) > 1 {
		found = append(found, shift{table: t, raw: t.fabric, stretches: common})
	}
	raw, relative := make([]series, len(t.series)), make([][]float64, len(t.series))
	for i, s := range t.series {
		for at, run := range s.runs {
			if len(t.byRun[run]) >= leastHosts {
				raw[i].add(run, s.values[at])
			}
		}
		relative[i] = t.relative(&raw[i])
	}
	scatter := noiseOf(relative...)
	scatter.alone = false
	for i, values := range relative {
		s := shift{table: t, port: &t.ports[i], raw: raw[i], stretches: stretches(values, findSteps(values, scatter))}
		s.keepOwnSteps(common)
		if slices.ContainsFunc(s.stretches, func(st stretch) bool { return st.mark != Sound }) {
			found = append(found, s)
		}
	}
	return found
}

// keepOwnSteps unmarks the levels of a port that are due to other hosts.
func (s *shift) keepOwnSteps(common []stretch) {
	commonAt := func(st stretch) float64 {
		at, _ := slices.BinarySearch(s.table.fabric.runs, s.raw.runs[(st.first+st.end)/2])
		return common[slices.IndexFunc(common, func(c stretch) bool { return at < c.end })].level
	}
	for i, st := range s.stretches {
		if st.mark == Sound {
			continue
		}
		before, step := s.stretches[st.best], st.level-st.norm
		slow := st
		if st.mark == Faster {
			slow = before
		}
		// Most others changed, and it stayed as it was or followed them only part of the way.
		own := step + commonAt(st) - commonAt(before)
		echo := own/step < 0.5
		// A pair is as slow as its slower host, so a port is only shown slow by partners that are faster.
		heldBack := s.lag(slow) < math.Abs(step)/2
		if echo || heldBack {
			s.stretches[i].mark = Sound
		}
	}
}

// lag returns by how much a port was slower than the fastest quarter of its runs' ports.
func (s *shift) lag(st stretch) float64 {
	var lags []float64
	for at := st.first; at < st.end; at++ {
		others := s.table.byRun[s.raw.runs[at]]
		lags = append(lags, s.raw.values[at]-others[(len(others)-1)/4])
	}
	return median(lags)
}
