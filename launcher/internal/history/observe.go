package history

import (
	"slices"
	"strings"

	"linktest/diagnose"
	"linktest/internal/facts/alike"
	"linktest/internal/facts/hosts"
	"linktest/internal/facts/timeline"
	"linktest/results"
)

// observation is all that is kept of a run and its verdict. Its exported fields are what the cache stores.
type observation struct {
	Stamp      stamp
	Run        timeline.Run
	Hosts      []string // as the run spells them, with those that only a finding names
	Healthy    []bool   // by host
	Switches   []string
	Conditions string
	Threshold  float64
	Criteria   []diagnose.Criterion
	AllPairs   bool // it measured all pairs of its hosts
	Focused    bool // it measured only some suspects, with a few partners
	Sweeps     []sweep
	Findings   []sighting

	err error  // why the file is passed over
	ids []host // by host
}

// sweep is what is kept of one.
type sweep struct {
	Setup *results.Sweep // until its test is known
	Apart bool           // the topology has no two of its hosts on one leaf
	Ports []portTime

	test *test
}

// portTime is a port that a sweep used.
type portTime struct {
	Host    int // of the observation
	Adapter string
	Seconds float64 // 0 if the sweep gives it no time that compares between runs
}

// sighting is a fault or a warning in one run. A finding on a group of hosts is one for each.
type sighting struct {
	ID, Summary string
	Fault       bool
	OfHost      bool // ID is a kind and the name of its one host
	Group       int  // how many hosts the finding names, if OfHost
	Hosts       []int
	Behind      []int // the hosts whose connections show it
	Switches    []string
	Sweep       int // or results.Unknown
	Slowdown    *float64
}

func newObservation(run *results.Run, r *diagnose.Result, path string) *observation {
	o := &observation{
		Stamp:      stampOf(run, path),
		Run:        timeline.Run{Job: run.Job.ID, Hosts: len(r.Hosts), Complete: run.Complete},
		Conditions: alike.ConditionsOf(run).String(),
		Criteria:   r.Criteria,
		AllPairs:   hasAllPairs(run, len(r.Hosts)),
		Focused:    run.Settings.Focus != "",
	}
	o.Run.Verdict, o.Run.Reason, o.Threshold = string(r.Verdict), r.Reason, r.Threshold
	b := observer{observation: o, index: map[string]int{}}
	for _, h := range r.Hosts {
		at := b.hostNamed(h.Name)
		o.Healthy[at] = h.Verdict == diagnose.Healthy
	}
	for _, name := range hosts.Names(run.Ranks) {
		b.hostOfRank = append(b.hostOfRank, b.hostNamed(name))
	}
	for _, sw := range r.Switches {
		o.Switches = append(o.Switches, sw.Name)
	}
	for i := range run.Sweeps {
		b.addSweep(&run.Sweeps[i], r.Speeds)
	}
	for i := range r.Findings {
		// The history makes its own comparison with the past.
		if f := &r.Findings[i]; f.Severity != diagnose.Note && f.Kind != diagnose.KindRegression {
			b.addFinding(f)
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

// observer fills an observation in.
type observer struct {
	*observation
	index      map[string]int // of Hosts
	hostOfRank []int
}

func (b *observer) hostNamed(name string) int {
	if _, known := b.index[name]; !known {
		b.index[name] = len(b.Hosts)
		b.Hosts, b.Healthy = append(b.Hosts, name), append(b.Healthy, false)
	}
	return b.index[name]
}

func (b *observer) addSweep(s *results.Sweep, all []diagnose.Speeds) {
	kept, listed := sweep{Setup: new(setupOf(s))}, map[portTime]bool{}
	list := func(p portTime, seconds float64) {
		if !listed[p] {
			listed[p], p.Seconds = true, seconds
			kept.Ports = append(kept.Ports, p)
		}
	}
	if i := slices.IndexFunc(all, func(speeds diagnose.Speeds) bool { return speeds.Sweep == len(b.Sweeps) }); i >= 0 {
		kept.Apart = all[i].Apart
		for _, p := range all[i].Ports {
			if p.Steady > 0 {
				list(portTime{Host: b.hostNamed(p.Host), Adapter: p.Adapter}, p.Steady)
			}
		}
	}
	for rank, device := range s.Devices {
		if device.Name != "" {
			list(portTime{Host: b.hostOfRank[rank], Adapter: device.Name}, 0)
		}
	}
	b.Sweeps = append(b.Sweeps, kept)
}

// setupOf returns a sweep without what it measured.
func setupOf(s *results.Sweep) results.Sweep {
	setup := *s
	setup.Steps, setup.Retests, setup.Paths, setup.Probes = nil, nil, nil, nil
	setup.AllToAll, setup.AllReduce, setup.Rises, setup.GPUTests = nil, nil, nil, nil
	return setup
}

func (b *observer) addFinding(f *diagnose.Finding) {
	s := sighting{ID: f.ID, Summary: f.Summary, Fault: f.Severity == diagnose.Fault, Switches: f.Switches,
		Sweep: f.Sweep, Slowdown: f.Slowdown}
	kind, subject, _ := strings.Cut(f.ID, ":")
	ofHosts := kind == "host" || f.Kind == diagnose.KindHost || f.Kind == diagnose.KindLost
	if len(f.Hosts) > 0 && ofHosts || slices.Equal(f.Hosts, []string{subject}) {
		s.OfHost, s.Group = true, len(f.Hosts)
		for _, name := range f.Hosts {
			s.ID, s.Hosts = kind+":"+name, []int{b.hostNamed(name)}
			b.Findings = append(b.Findings, s)
		}
		return
	}
	for _, name := range f.Hosts {
		s.Hosts = append(s.Hosts, b.hostNamed(name))
	}
	for _, rank := range f.Ranks {
		s.Behind = append(s.Behind, b.hostOfRank[rank])
	}
	s.Behind = slices.Compact(s.Behind)
	b.Findings = append(b.Findings, s)
}
