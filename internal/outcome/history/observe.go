package history

import (
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unique"

	"linktest/diagnose"
	"linktest/internal/base/units"
	"linktest/internal/facts/alike"
	"linktest/internal/outcome/resultfile"
	"linktest/results"
)

// maxReaders bounds the memory that reading takes, and the load on a login node.
const maxReaders = 4

// host is the name under which runs know the same machine: without its domain, and in lower case.
type host = unique.Handle[string]

func hostOf(name string) host {
	short, _, _ := strings.Cut(name, ".")
	if strings.Trim(short, "0123456789") == "" { // an address
		short = name
	}
	return unique.Make(strings.ToLower(short))
}

// test is what must be equal for two sweeps' times to compare.
type test struct {
	alike.Test
	conditions alike.Conditions
	apart      bool // its messages are small, and none stayed within a leaf
}

func (t test) String() string {
	name := strings.TrimSuffix(t.WithNetwork()+", "+t.conditions.String(), ", ")
	if t.apart {
		name += ", across switches"
	}
	return name
}

// port is a host's adapter.
type port struct {
	host    host
	adapter unique.Handle[string]
}

// observation is all that is kept of a run.
type observation struct {
	stamp
	err error // why the file is passed over

	run      Run
	names    map[host]string // as the run spells them, where that is not the host's own value
	healthy  map[host]bool
	switches map[string]bool
	limits   []string // the IDs of its criteria
	allPairs bool     // it measured all pairs of its hosts
	tests    []test   // by sweep
	sweeps   []sweepTimes
	findings []sighting
}

// sweepTimes are the logarithms of a sweep's seconds.
type sweepTimes struct {
	test  test
	ports []port
	times []float64
}

// sighting is a fault or a warning in one run.
type sighting struct {
	id, summary     string
	fault           bool
	hosts, switches []string
	behind          []host // whose connections show it
	test            *test  // nil if it was not found by a sweep
	slowdown        *float64
}

// observeAll reads the files side by side.
func observeAll(files []string, style units.Style) []*observation {
	observations := make([]*observation, len(files))
	next := make(chan int)
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxReaders) {
		readers.Go(func() {
			for i := range next {
				observations[i] = observe(files[i], style)
			}
		})
	}
	for i := range files {
		next <- i
	}
	close(next)
	readers.Wait()
	return observations
}

func observe(path string, style units.Style) *observation {
	run, closeFile, err := openWhole(path)
	if err != nil {
		return &observation{stamp: stamp{path: path}, err: err}
	}
	defer closeFile() //nolint:errcheck // only read
	r, err := resultfile.Judge(run, path, diagnose.Options{Sample: sampleFor(run), Units: string(style)})
	if err != nil {
		return &observation{stamp: stamp{path: path}, err: err}
	}
	return newObservation(run, r, stampOf(run, path))
}

func newObservation(run *results.Run, r *diagnose.Result, s stamp) *observation {
	o := &observation{stamp: s, names: map[host]string{}, healthy: map[host]bool{}, switches: map[string]bool{},
		allPairs: hasAllPairs(run, len(r.Hosts)),
		run: Run{File: s.path, Started: s.started, Job: run.Job.ID, Hosts: len(r.Hosts), Complete: run.Complete,
			Verdict: r.Verdict, Reason: r.Reason}}
	for _, h := range r.Hosts {
		key := hostOf(h.Name)
		o.healthy[key] = h.Verdict == diagnose.Healthy
		if key.Value() != h.Name {
			o.names[key] = h.Name
		}
	}
	for _, sw := range r.Switches {
		o.switches[sw.Name] = true
	}
	for _, c := range r.Criteria {
		o.limits = append(o.limits, c.ID)
	}
	conditions := alike.ConditionsOf(run)
	for i := range run.Sweeps {
		o.tests = append(o.tests, test{Test: alike.TestOf(&run.Sweeps[i]), conditions: conditions})
	}
	for _, speeds := range r.Speeds {
		o.sweeps = append(o.sweeps, timesOf(speeds, o.tests[speeds.Sweep]))
	}
	for i := range r.Findings {
		// The history makes its own comparison with the past.
		if f := &r.Findings[i]; f.Severity != diagnose.Note && f.Kind != diagnose.KindRegression {
			o.findings = append(o.findings, o.sightingOf(f, run))
		}
	}
	return o
}

func hasAllPairs(run *results.Run, hosts int) bool {
	if run.Settings.Rounds > 0 && run.Settings.Rounds < len(run.Ranks)-1 || run.Settings.Bisection {
		return false
	}
	return !slices.ContainsFunc(run.Sweeps, func(s results.Sweep) bool {
		cells := 0
		for _, step := range s.Steps {
			cells += step.Measured + step.Failed
		}
		return s.Pattern == results.Pairs && s.Hosts == 0 && cells > 0 && cells < hosts*(hosts-1)
	})
}

func timesOf(speeds diagnose.Speeds, t test) sweepTimes {
	t.apart = speeds.Apart && t.Bytes < units.BulkBytes
	times := sweepTimes{test: t}
	for _, p := range speeds.Ports {
		if p.Steady > 0 {
			times.ports = append(times.ports, port{hostOf(p.Host), unique.Make(p.Adapter)})
			times.times = append(times.times, math.Log(p.Steady))
		}
	}
	return times
}

func (o *observation) sightingOf(f *diagnose.Finding, run *results.Run) sighting {
	s := sighting{id: f.ID, summary: f.Summary, fault: f.Severity == diagnose.Fault, hosts: f.Hosts,
		switches: f.Switches, slowdown: f.Slowdown}
	if f.Sweep != results.Unknown {
		s.test = &o.tests[f.Sweep]
	}
	for _, rank := range f.Ranks {
		s.behind = append(s.behind, hostOf(run.Ranks[rank].Host))
	}
	s.behind = slices.Compact(s.behind)
	return s
}

// key is the finding's ID whatever the domain of its host.
func (s *sighting) key() string {
	if len(s.hosts) == 1 {
		if kind, named := strings.CutSuffix(s.id, s.hosts[0]); named {
			return kind + hostOf(s.hosts[0]).Value()
		}
	}
	return s.id
}

// clears reports whether a run that lacks a finding would have had it, had the fault been there.
func (o *observation) clears(s *sighting) bool {
	isHealthy := func(h host) bool { return o.healthy[h] }
	lacksSwitch := slices.ContainsFunc(s.switches, func(name string) bool { return !o.switches[name] })
	limit, ofFabric := strings.CutPrefix(s.id, "fabric:")
	needsAllPairs := strings.HasPrefix(s.id, "pair:") || strings.HasPrefix(s.id, "cable:")
	switch {
	case !o.run.Complete, s.test != nil && !slices.Contains(o.tests, *s.test):
		return false
	case lacksSwitch, needsAllPairs && !o.allPairs:
		return false
	case ofFabric && isLimit(limit):
		return slices.Contains(o.limits, limit)
	case len(s.hosts) > 0:
		return !slices.ContainsFunc(s.hosts, func(name string) bool { return !isHealthy(hostOf(name)) })
	case o.run.Verdict == diagnose.Inconclusive:
		return false
	}
	return len(s.behind) == 0 || slices.ContainsFunc(s.behind, isHealthy)
}

func isLimit(name string) bool {
	return strings.HasPrefix(name, "min-") || strings.HasPrefix(name, "max-") || strings.HasPrefix(name, "class ")
}
