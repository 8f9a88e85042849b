package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"linktest/diagnose/internal/fabric"
	"linktest/diagnose/internal/model"
	"linktest/internal/base/class"
	"linktest/internal/base/units"
	"linktest/results"
)

// defaultThreshold is well above what healthy links of one kind differ by, and well below a lost lane.
const defaultThreshold = 0.15

// ErrOptions is in the error of a function whose Options, or the inputs that the run stored in
// their place, do not fit the run.
var ErrOptions = errors.New("the options do not fit the run")

// Options is what Check may know beyond the run. Its zero value is fine.
type Options struct {
	Topology  *Topology  // replaces the one in the run
	Routes    *Routes    // needs a topology from ibnetdiscover
	Adaptive  bool       // routing is adaptive or by ECMP, so Routes do not tell a pair's path
	PortNames *PortNames // replace those in the run
	Baseline  *results.Run
	Limits    results.Limits // each that is not zero replaces the run's

	// Units replaces the run's: "bits" for Gbit/s, which is the default, "bytes" for GB/s or "binary" for GiB/s.
	Units string

	Declared *results.Declared // its classes, if it has any, and its oversubscription replace the run's

	// ErrorsBefore and ErrorsAfter frame the run. They need a topology from ibnetdiscover.
	ErrorsBefore, ErrorsAfter *PortErrors

	// Sample is how many cells of a sweep are studied besides its extremes, failures and retests; 0 for the default.
	Sample int
}

// checker holds what is known about a run, and the ledger that its detectors' items go into.
type checker struct {
	*model.Site
	limits      results.Limits
	units       string
	topology    *fabric.Map
	given       bool // the topology is not just the one that Slurm told the run
	router      *fabric.Router
	routesDoubt string
	portNames   map[string]string // SWITCH:PORT, by a router's address
	adaptive    bool
	declared    results.Declared
	baseline    *baseline // or nil
	watched     *watched

	ledger
	limitTests []*limitTest
	studied    []*studied      // so far, largest messages first
	records    []hostRecord    // once all are studied
	measured   int64           // cells
	crossed    map[string]bool // by ID: whether a cover crossed each known cable
	citedPlugs []Plug          // those that the evidence names
}

func newChecker(run *results.Run, opt Options) (*checker, error) {
	c := &checker{Site: model.NewSite(run), ledger: ledger{byID: map[string]*item{}}, crossed: map[string]bool{}}
	c.Sample, c.watched = opt.Sample, watch(c.Site)
	c.units = cmp.Or(opt.Units, run.Settings.Units, string(units.Bits))
	own := run.Settings.Limits
	c.limits = results.Limits{
		Threshold:    cmp.Or(opt.Limits.Threshold, own.Threshold, defaultThreshold),
		MinBandwidth: cmp.Or(opt.Limits.MinBandwidth, own.MinBandwidth),
		MaxLatency:   cmp.Or(opt.Limits.MaxLatency, own.MaxLatency),
		MinPortShare: cmp.Or(opt.Limits.MinPortShare, own.MinPortShare),
		MaxTail:      cmp.Or(opt.Limits.MaxTail, own.MaxTail),
	}
	if !(c.limits.Threshold > 0) {
		return nil, class.With(ErrOptions, fmt.Errorf("the threshold is %v; it must be above 0", c.limits.Threshold))
	}
	return c, class.With(ErrOptions, c.useInputs(opt))
}

// analyze applies the model to a sweep. With a budget, the analysis can plan retests.
func (c *checker) analyze(sweep, budget int) (*sweepChecker, error) {
	s := &sweepChecker{checker: c, sweep: &c.Run.Sweeps[sweep]}
	ends := c.Ends(s.sweep)
	s.setGenerations(ends)
	s.setSubnets(ends)
	s.setLimits(ends)
	in := c.input(sweep, ends)
	in.Budget = budget
	var errBefore, err error
	if !isModelled(s.sweep) {
		in.Site = c.withEqualTimes()
	} else if b := c.baseline; b != nil && b.sweeps[sweep] >= 0 {
		s.before, errBefore = b.checker.analyze(b.sweeps[sweep], 0)
	}
	s.a, err = model.Analyze(in)
	return s, cmp.Or(errBefore, err)
}

func (c *checker) input(sweep int, ends []model.End) model.Input {
	return model.Input{Site: c.Site, Sweep: sweep, Ends: ends, Map: c.topology, Router: c.router,
		MapGiven: c.given, Adaptive: c.adaptive, PortNames: c.portNames, Threshold: c.limits.Threshold, Busy: c.busyCore,
		Oversubscription: c.declared.Oversubscription}
}

// Check gives the verdict on a run. It fails if the run cannot be read, or if an
// option does not fit it.
func Check(run *results.Run, opt Options) (*Result, error) {
	c, err := newChecker(run, opt)
	if err != nil {
		return nil, err
	}
	if err := c.useBaseline(opt.Baseline); err != nil {
		return nil, class.With(ErrOptions, err)
	}
	r := &Result{Findings: []Finding{}, Open: []OpenItem{}, Units: c.units, Threshold: c.limits.Threshold}
	if err := c.observeSweeps(r); err != nil {
		return nil, err
	}
	c.records = c.hostRecords()
	// The first open item is the reason of an inconclusive verdict, so those that say most about the run go first.
	c.addFirst(slices.Concat(c.outages(), c.runGaps())...)
	switchCounters := func() []item { return c.portErrors(opt.ErrorsBefore, opt.ErrorsAfter) }
	detectors := []func() []item{c.slowRails, c.droppedRanks, c.missedMeetings, c.counterErrors, switchCounters,
		c.gpus, c.oddHosts, c.networkSetUp, c.uncomparedBaseline, c.uncoveredCables, c.sittings, c.unmetLimits}
	for _, detect := range detectors {
		c.add(detect()...)
	}
	c.explainAllRails()
	c.explainByGPUs()
	c.explainByInventory()
	c.explainUnopened()
	c.explainUnanswered()

	for h, host := range c.Hosts {
		r.Hosts = append(r.Hosts, Host{Name: host.Name, Node: host.Node, Slowdown: c.records[h].slowdown})
	}
	r.Untested, r.Cables, r.Speeds = c.untested(), c.cableCoverage(), c.speeds()
	c.judge(r)
	r.Plugs = c.plugs(r.Findings)
	return r, nil
}

// observeSweeps enters the items of the sweeps, and gives the result the switches and the comparison that they show.
func (c *checker) observeSweeps(r *Result) error {
	changed := false
	for _, sweep := range inOrderOfStudy(c.Run.Sweeps) {
		s, err := c.analyze(sweep, 0)
		if err != nil {
			return err
		}
		if err := s.detect(); err != nil {
			return err
		}
		c.measured += s.a.Measured
		r.Switches = s.withSwitches(r.Switches)
		// The report draws the first sweep that changed, or else the first.
		if s.canCompare() && (r.Comparison == nil || !changed && len(s.changes()) > 0) {
			r.Comparison, changed = c.comparison(sweep), len(s.changes()) > 0
		}
	}
	c.explainByDeadCables()
	c.explainByDeadHosts()
	return nil
}

// detect enters the items of a sweep.
func (s *sweepChecker) detect() error {
	if !isModelled(s.sweep) {
		items, err := s.underLoad()
		s.add(items...)
		return err
	}
	tails, err := s.tails()
	s.add(tails...)
	for _, detect := range s.detectors() {
		s.add(detect()...)
	}
	s.noteCrossedCables()
	s.studied = append(s.studied, s.summary())
	return err
}

// inOrderOfStudy puts pairs and rings before loads, which are judged in their light, and large messages first,
// so that a part's bandwidth is known by the time its latency is judged.
func inOrderOfStudy(sweeps []results.Sweep) []int {
	order := make([]int, len(sweeps))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		p, q := &sweeps[a], &sweeps[b]
		return cmp.Or(count(isModelled(q))-count(isModelled(p)), cmp.Compare(q.MessageBytes, p.MessageBytes))
	})
	return order
}

// PlanRetests returns the cells of a sweep to measure next, in this order, with From, Cell.To, Purpose
// and First filled in. A Cell.Label that is not 0 asks for that very path. They run one at a time,
// except that one marked Together may run with the one before. Call it again
// when their results are in the sweep, until it returns none; twelve rounds are enough, and four mostly.
//
// The first round has budget cells of the purpose Slowest: the slowest of the sweep, but with room made
// for each suspect, and with controls if there is one. On a healthy sweep without collisions that is all.
// In each round the worst suspect goes first, so a round may be cut short and planned again.
// Further retests are, in a round, at most sixteen times the budget with their controls, and one for
// every second port. A budget of 0 means no retests at all.
func PlanRetests(run *results.Run, sweep, budget int, opt Options) ([]results.Retest, error) {
	if sweep < 0 || sweep >= len(run.Sweeps) {
		return nil, errors.New("the run has no such sweep")
	}
	c, err := newChecker(run, opt)
	if err != nil || budget <= 0 || !isModelled(&run.Sweeps[sweep]) {
		return nil, err
	}
	// A baseline that does not fit is for Check to refuse. It must not cost the retests.
	_ = c.useBaseline(opt.Baseline)
	s, err := c.analyze(sweep, budget)
	if err != nil {
		return nil, err
	}
	return s.a.Plan(), nil
}
