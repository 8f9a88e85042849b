package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"math"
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

// checker gathers the findings of a run.
type checker struct {
	*model.Site
	limits      results.Limits
	topology    *fabric.Map
	router      *fabric.Router
	routesDoubt string
	portNames   map[string]string // SWITCH:PORT, by a router's address
	adaptive    bool
	declared    results.Declared
	baseline    *baseline // or nil
	watched     watched

	result  *Result
	index   map[string]int // of the findings, by ID
	doubts  []string       // reasons for an inconclusive verdict
	proven  []bool         // by host
	doubted []bool
	blind   []float64 // by host: the factor by which it could have been slower without being found
	rails   []railTime
	covered map[string]bool // by the ID of a cable, in the sweeps of a cover

	limitTests []*limitTest

	loneRates    map[hostPort]float64 // bytes per second with one partner
	tailsJudged  bool                 // some sweep was held to the limit on tails
	baselineUsed bool                 // some sweep was compared with the baseline

	congested bool // flows collided in some sweep
	changed   bool // a sweep differs from the baseline
	compared  int  // the most hosts that a sweep compared
	judged    bool // limits or a baseline gave a standard from outside
	measured  int64
}

func newChecker(run *results.Run, opt Options) (*checker, error) {
	c := &checker{Site: model.NewSite(run), index: map[string]int{}, result: &Result{Findings: []Finding{}}}
	c.Sample = opt.Sample
	c.proven, c.doubted = make([]bool, len(c.Hosts)), make([]bool, len(c.Hosts))
	c.blind = slices.Repeat([]float64{math.Inf(1)}, len(c.Hosts))
	c.loneRates = map[hostPort]float64{}
	c.result.Units = cmp.Or(opt.Units, run.Settings.Units, string(units.Bits))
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
	var err error
	s.before, err = c.baseline.analyze(sweep)
	if err != nil {
		return nil, err
	}
	ends := c.Ends(s.sweep)
	s.setGenerations(ends)
	s.setSubnets(ends)
	in := c.input(sweep, ends)
	in.Budget = budget
	s.a, err = model.Analyze(in)
	return s, err
}

func (c *checker) input(sweep int, ends []model.End) model.Input {
	return model.Input{Site: c.Site, Sweep: sweep, Ends: ends, Map: c.topology, Router: c.router,
		PortNames: c.portNames, Threshold: c.limits.Threshold, Busy: c.busyCore,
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
	c.result.Threshold = c.limits.Threshold
	c.result.Hosts = make([]Host, len(c.Hosts))
	for i, h := range c.Hosts {
		c.result.Hosts[i] = Host{Name: h.Name, Node: h.Node, Slowdown: math.NaN()}
	}
	if err := c.checkSweeps(); err != nil {
		return nil, err
	}
	c.reportCoverage()
	c.checkRails()
	c.checkRanks()
	c.checkCounters()
	c.checkPortErrors(opt.ErrorsBefore, opt.ErrorsAfter)
	c.checkInventory()
	c.checkNetwork()
	c.noteSittings()
	c.fillSheet()
	c.conclude()
	return c.result, nil
}

// checkSweeps judges the links by pairs and rings, and then the loads in the light of that.
func (c *checker) checkSweeps() error {
	var loads []int
	for _, sweep := range largestFirst(c.Run.Sweeps) {
		if !isModelled(&c.Run.Sweeps[sweep]) {
			loads = append(loads, sweep)
			continue
		}
		s, err := c.analyze(sweep, 0)
		if err != nil {
			return err
		}
		if err := s.checkTails(); err != nil {
			return err
		}
		s.check()
	}
	for _, sweep := range loads {
		if err := c.checkLoad(sweep); err != nil {
			return err
		}
	}
	return nil
}

// largestFirst orders sweeps so that a part's bandwidth is known by the time its latency is judged.
func largestFirst(sweeps []results.Sweep) []int {
	order := make([]int, len(sweeps))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(sweeps[b].MessageBytes, sweeps[a].MessageBytes)
	})
	return order
}

// PlanRetests returns the cells of a sweep to measure next, in this order, with From, Cell.To, Purpose
// and First filled in. A Cell.Label that is not 0 asks for that very path. They run one at a time,
// except that one marked Together may run with the one before. Call it again
// when their results are in the sweep, until it returns none; twelve rounds are enough, and four mostly.
//
// The first round starts with budget cells of the purpose Slowest, slowest first: the slowest of the
// sweep, but with room made for each suspect. On a healthy sweep without collisions that is all.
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
