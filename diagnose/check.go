package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"linktest/diagnose/internal/fabric"
	"linktest/diagnose/internal/locate"
	"linktest/results"
)

// defaultThreshold is well above what healthy links of one kind differ by, and well below a lost lane.
const defaultThreshold = 0.15

// Options is what Check may know beyond the run. Its zero value is fine.
type Options struct {
	Topology  *Topology  // replaces the one in the run
	Routes    *Routes    // needs a topology from ibnetdiscover
	Adaptive  bool       // routing is adaptive or by ECMP, so Routes do not tell a pair's path
	PortNames *PortNames // replace those in the run
	Baseline  *results.Run
	Limits    results.Limits // each that is not zero replaces the run's

	Declared *results.Declared // its classes, if it has any, and its oversubscription replace the run's

	// ErrorsBefore and ErrorsAfter frame the run. They need a topology from ibnetdiscover.
	ErrorsBefore, ErrorsAfter *PortErrors
}

// checker gathers the findings of a run.
type checker struct {
	*locate.Site
	limits      results.Limits
	topology    *fabric.Map
	router      *fabric.Router
	routesDoubt string
	portNames   map[string]string // SWITCH:PORT, by a router's address
	adaptive    bool
	declared    results.Declared
	watched     watched

	result   *Result
	index    map[string]int // of the findings, by culprit
	doubts   []string       // reasons for an inconclusive verdict
	proven   []bool         // by host
	doubted  []bool
	loaded   bool // flows collided in some sweep
	changed  bool // a sweep differs from the baseline
	compared int  // the most hosts that a sweep compared
	judged   bool // limits or a baseline gave a standard from outside
	measured int64
	bar      float64 // logarithm of the least slowdown that some sweep would have shown
}

func newChecker(run *results.Run, opt Options) (*checker, error) {
	c := &checker{Site: locate.NewSite(run), index: map[string]int{}, result: &Result{Findings: []Finding{}}, bar: math.Inf(1)}
	own := run.Settings.Limits
	c.limits = results.Limits{
		Threshold:    cmp.Or(opt.Limits.Threshold, own.Threshold, defaultThreshold),
		MinBandwidth: cmp.Or(opt.Limits.MinBandwidth, own.MinBandwidth),
		MaxLatency:   cmp.Or(opt.Limits.MaxLatency, own.MaxLatency),
		MinPortShare: cmp.Or(opt.Limits.MinPortShare, own.MinPortShare),
	}
	if !(c.limits.Threshold > 0) {
		return nil, fmt.Errorf("the threshold is %v; it must be above 0", c.limits.Threshold)
	}
	return c, c.useInputs(opt)
}

func (c *checker) analyze(sweep, slowest int) (*locate.Analysis, error) {
	return locate.Analyze(locate.Input{Site: c.Site, Sweep: sweep, Map: c.topology, Router: c.router,
		Threshold: c.limits.Threshold, Slowest: slowest})
}

// Check gives the verdict on a run. It fails if the run cannot be read, or if an
// option does not fit it.
func Check(run *results.Run, opt Options) (*Result, error) {
	c, err := newChecker(run, opt)
	if err != nil {
		return nil, err
	}
	c.proven, c.doubted = make([]bool, len(c.Hosts)), make([]bool, len(c.Hosts))
	c.result.Hosts = make([]Host, len(c.Hosts))
	for i, h := range c.Hosts {
		c.result.Hosts[i] = Host{Name: h.Name, Node: h.Node, Slowdown: math.NaN()}
	}
	var base *baseline
	if opt.Baseline != nil {
		if base, err = c.matchBaseline(opt.Baseline); err != nil {
			return nil, err
		}
	}
	for sweep := range run.Sweeps {
		a, err := c.analyze(sweep, 0)
		if err != nil {
			return nil, err
		}
		s := &sweepChecker{checker: c, a: a, sweep: &run.Sweeps[sweep]}
		s.check()
		if err := s.compare(base); err != nil {
			return nil, err
		}
	}
	c.checkRanks()
	c.checkCounters()
	c.checkPortErrors(opt.ErrorsBefore, opt.ErrorsAfter)
	c.checkInventory()
	c.checkNetwork()
	c.conclude()
	return c.result, nil
}

// PlanRetests returns the cells of a sweep to measure next, one at a time, with
// From, Cell.To, Purpose and First filled in. Call it again when their results
// are in the sweep, until it returns none or has been called four times.
//
// The first round starts with budget cells of the purpose Slowest, slowest first:
// the slowest of the sweep, but with room made for each suspect. On a healthy
// sweep that is all. Suspects get further retests, in a round at most sixteen
// times the budget, a few good pairs, and one slow pair for every second rank; or, where flows
// collided, one pair for every second step. A budget of 0 means no retests at all.
func PlanRetests(run *results.Run, sweep, budget int, opt Options) ([]results.Retest, error) {
	if sweep < 0 || sweep >= len(run.Sweeps) {
		return nil, errors.New("the run has no such sweep")
	}
	c, err := newChecker(run, opt)
	if err != nil || budget <= 0 {
		return nil, err
	}
	a, err := c.analyze(sweep, budget)
	if err != nil {
		return nil, err
	}
	return a.Plan()
}

// add records a finding. Of several on one culprit, the gravest stays.
func (c *checker) add(f Finding) {
	for _, list := range []*[]string{&f.Hosts, &f.Switches, &f.Ports, &f.Adapters, &f.Nodes, &f.Evidence, &f.Alternatives} {
		if *list == nil {
			*list = []string{}
		}
	}
	key := fmt.Sprintf("%s %q %q %q", f.Kind, f.Hosts, f.Switches, f.Ports)
	if len(f.Hosts)+len(f.Switches) == 0 && f.Kind != KindCongestion || f.Kind == KindRegression {
		key += string(f.Severity) + f.Remedy
	}
	i, known := c.index[key]
	if !known {
		c.index[key], c.result.Findings = len(c.result.Findings), append(c.result.Findings, f)
		return
	}
	old := &c.result.Findings[i]
	if gravity(&f) > gravity(old) {
		f, *old = *old, f
	}
	if f.Severity == old.Severity && !slices.Equal(f.Adapters, old.Adapters) && len(old.Adapters) > 0 {
		old.Evidence = append(old.Evidence, "Also: "+f.Summary+".")
		old.Adapters = slices.Compact(slices.Sorted(slices.Values(append(old.Adapters, f.Adapters...))))
	}
}

func gravity(f *Finding) int {
	g := 2 * slices.Index([]Severity{Note, Warning, Fault}, f.Severity)
	if f.Confirmed {
		g++
	}
	return g
}

// name puts hosts into a finding as its culprits.
func (c *checker) name(f *Finding, hosts ...int32) {
	for _, h := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
		host := &c.Hosts[h]
		f.Hosts, f.Ranks = append(f.Hosts, host.Name), append(f.Ranks, host.Ranks...)
		if host.Node != "" {
			f.Nodes = append(f.Nodes, host.Node)
		}
		c.doubted[h] = c.doubted[h] || f.Severity != Note
	}
}

// conclude orders the findings and gives the verdicts.
func (c *checker) conclude() {
	r := c.result
	slices.SortStableFunc(r.Findings, func(p, q Finding) int { return gravity(&q)/2 - gravity(&p)/2 })
	faulty, faults := map[string]bool{}, 0
	for _, f := range r.Findings {
		if f.Severity == Fault {
			faults++
			for _, host := range f.Hosts {
				faulty[host] = true
			}
		}
	}
	for i := range r.Hosts {
		switch h := &r.Hosts[i]; {
		case faulty[h.Name]:
			h.Verdict = Faulty
		case c.proven[i] && !c.doubted[i] && c.Run.Complete && c.bar < math.Log(blindToHost):
			h.Verdict = Healthy
		default:
			h.Verdict = Inconclusive
		}
	}
	switch doubt := c.doubt(); {
	case faults == 1:
		r.Verdict, r.Reason = Faulty, r.Findings[0].Summary+"."
	case faults > 1:
		r.Verdict, r.Reason = Faulty, fmt.Sprintf("%d faults, the first: %s.", faults, r.Findings[0].Summary)
	case doubt != "":
		r.Verdict, r.Reason = Inconclusive, doubt
	case c.compared == 0:
		r.Verdict, r.Reason = Healthy, "No fault among ranks on one host; this run says nothing about the network."
	case c.compared < minHosts:
		r.Verdict, r.Reason = Healthy, "The two hosts meet the standard that was given."
	case c.loaded:
		r.Verdict, r.Reason = Healthy, fmt.Sprintf("No fault among %d hosts, but collisions between the pairs may hide a mild one.", c.compared)
	default:
		r.Verdict, r.Reason = Healthy, fmt.Sprintf("No fault among %d hosts; a host %s than its like would have shown.", c.compared, slower(c.bar))
	}
}

const (
	// minHosts give a pair something to be compared with.
	minHosts = 3
	// Where scatter would hide a host this many times slower, no host is cleared; and then, not the run.
	blindToHost, blindToRun = 20, 100
)

// doubt says why a run without a fault is still no proof of health, if it is not.
func (c *checker) doubt() string {
	switch {
	case !c.Run.Complete && c.Run.Stopped != "":
		return "The run stopped early (" + strings.TrimSuffix(c.Run.Stopped, ".") + "), with no fault seen until then."
	case !c.Run.Complete:
		return "The run did not reach its end, and no fault was seen until then."
	case c.measured == 0:
		return "Nothing was measured."
	case len(c.doubts) > 0:
		return c.doubts[0]
	case c.compared >= minHosts && c.bar > math.Log(blindToRun):
		return "The times scatter so widely that only a host " + slower(c.bar) + " than its like would have shown; use more or larger messages."
	case !c.judged && (c.compared == minHosts-1 || len(c.Run.Ranks) < minHosts):
		return "A single pair has nothing to be compared with; add a third, a limit such as --min-bandwidth, or a baseline."
	}
	return ""
}
