package history

import (
	"maps"
	"math"
	"slices"

	"linktest/internal/base/changepoint"
	"linktest/internal/base/units"
	"linktest/internal/facts/timeline"
)

// polishRounds settle the levels of hosts and runs, also where each run has other hosts.
const polishRounds = 3

// port is a host's adapter.
type port struct {
	host    host
	adapter string
}

// series is the logarithms of some seconds, over the runs that have them.
type series struct {
	runs   []int
	values []float64
	faulty []bool // the run found a fault of the host
}

func (s *series) add(run int, value float64, faulty bool) {
	s.runs, s.values, s.faulty = append(s.runs, run), append(s.values, value), append(s.faulty, faulty)
}

// table holds the times of one test: a series for each port.
type table struct {
	test   *test
	apart  bool // its messages are small, and none stayed within a leaf
	ports  []port
	series []*series
	index  map[port]int

	level  map[int]float64   // by run: how much slower than usual its sound ports were
	byRun  map[int][]float64 // the times of each run's sound ports, sorted
	fabric series            // the time of the usual port in each run
}

func tabulate(observations []*observation) (tables []*table) {
	for run, o := range observations {
		faulty := make([]bool, len(o.Hosts))
		for _, s := range o.Findings {
			if s.Fault && s.OfHost {
				faulty[s.Hosts[0]] = true
			}
		}
		for _, s := range o.Sweeps {
			apart := s.Apart && s.test.Bytes < units.BulkBytes
			i := slices.IndexFunc(tables, func(t *table) bool { return t.test == s.test && t.apart == apart })
			if i < 0 {
				i = len(tables)
				tables = append(tables, &table{test: s.test, apart: apart, index: map[port]int{},
					level: map[int]float64{}, byRun: map[int][]float64{}})
			}
			for _, p := range s.Ports {
				if p.Seconds > 0 {
					tables[i].add(run, port{o.ids[p.Host], p.Adapter}, math.Log(p.Seconds), faulty[p.Host])
				}
			}
		}
	}
	tables = slices.DeleteFunc(tables, func(t *table) bool { return len(t.byRun) == 0 })
	for _, t := range tables {
		t.polish()
	}
	return tables
}

func (t *table) add(run int, p port, value float64, faulty bool) {
	i, known := t.index[p]
	if !known {
		i = len(t.ports)
		t.index[p], t.ports, t.series = i, append(t.ports, p), append(t.series, new(series))
	}
	t.series[i].add(run, value, faulty)
	if !faulty {
		t.byRun[run] = append(t.byRun[run], value)
	}
}

// polish splits each sound time into a port's own and a run's, by Tukey's median polish. The
// run's level thus compares each host with itself, whichever hosts the run had.
func (t *table) polish() {
	var own []float64
	for range polishRounds {
		byRun := map[int][]float64{}
		own = own[:0]
		for _, s := range t.series {
			sound := s.where(func(at int) bool { return !s.faulty[at] })
			if len(sound.runs) == 0 {
				continue
			}
			own = append(own, changepoint.Median(t.relative(sound)))
			for at, run := range sound.runs {
				byRun[run] = append(byRun[run], sound.values[at]-own[len(own)-1])
			}
		}
		for run, values := range byRun {
			t.level[run] = changepoint.Median(values)
		}
	}
	usual := changepoint.Median(own)
	for _, run := range slices.Sorted(maps.Keys(t.level)) {
		t.fabric.add(run, usual+t.level[run], false)
		slices.Sort(t.byRun[run])
	}
}

func (s *series) where(keep func(at int) bool) *series {
	kept := new(series)
	for at, run := range s.runs {
		if keep(at) {
			kept.add(run, s.values[at], s.faulty[at])
		}
	}
	return kept
}

// relative returns a port's values without what all ports of each run had in common.
func (t *table) relative(s *series) []float64 {
	values := make([]float64, len(s.values))
	for at, run := range s.runs {
		values[at] = s.values[at] - t.level[run]
	}
	return values
}

func (t *table) String() string {
	if t.apart {
		return t.test.String() + ", across switches"
	}
	return t.test.String()
}

// plot spreads a series over all the runs of a history.
func (t *table) plot(s *series, runs int) *timeline.Plot {
	plot := &timeline.Plot{Test: t.String(), MessageBytes: t.test.Bytes, Seconds: make([]*float64, runs)}
	for at, run := range s.runs {
		plot.Seconds[run] = new(math.Exp(s.values[at]))
	}
	return plot
}

// plotWithPeers sets a port's series beside the other sound ports of each run.
func (t *table) plotWithPeers(s *series, runs int) *timeline.Plot {
	plot := t.plot(s, runs)
	plot.Peers = make([]*timeline.Peers, runs)
	for run, others := range t.byRun {
		if at, tested := slices.BinarySearch(s.runs, run); tested && !s.faulty[at] {
			own, _ := slices.BinarySearch(others, s.values[at])
			others = slices.Concat(others[:own], others[own+1:])
		}
		if last := len(others) - 1; last >= 0 {
			plot.Peers[run] = &timeline.Peers{Low: math.Exp(others[last/4]), Median: math.Exp(others[last/2]),
				High: math.Exp(others[last-last/4])}
		}
	}
	return plot
}
