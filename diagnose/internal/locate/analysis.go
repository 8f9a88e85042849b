package locate

import (
	"math"
	"slices"

	"linktest/diagnose/internal/fabric"
	"linktest/results"
)

// Input is a sweep and what is known about its fabric.
type Input struct {
	*Site
	Sweep     int
	Map       *fabric.Map    // or nil
	Router    *fabric.Router // or nil
	Threshold float64        // 0.15 is 15%
	Flat      bool           // do not look for tiers that Map does not show
	Slowest   int            // how many of the slowest cells to keep for Plan
}

// Analysis is what a sweep shows.
type Analysis struct {
	Input
	Ends   []End
	Layout *fabric.Layout
	Loaded bool // flows collided on the ways between leaves
	Shared bool // ranks waited for cores, so only large differences count

	Measured  int64
	NoControl int64
	Compared  int     // hosts with a time to another host
	Least     float64 // logarithm of the least slowdown that matters, which is more where ranks wait for cores
	HostBar   float64 // logarithm of the least slowdown of a host that would be seen

	Suspects []*Suspect // for slowness, widest first
	Failures []*Suspect
	Dips     []*Suspect
	Inside   []*Suspect // slow among the ranks of one host
	Jittery  []Jitter
	Standing []Standing // by end
	Tiers    []Tier

	// Unplaced says that the map was left aside, for want of knowing which of their adapters the hosts used.
	Unplaced bool
	// RoutesDoubt says why no cable is accused although there are routes.
	RoutesDoubt string

	sweep   *results.Sweep
	endOf   []int32
	fabric  bool    // the transport crosses it
	oneWay  bool    // a cell's data flow only from its rank to the other
	least   float64 // logarithm of the threshold
	cells   collection
	slow    *field
	loose   []bool         // by end: its inferred group is not believed
	notHost map[int32]bool // ends that retests show to be fine with their neighbours
}

// Analyze reads a sweep and finds its suspects.
func Analyze(in Input) (*Analysis, error) {
	a := &Analysis{Input: in, sweep: &in.Run.Sweeps[in.Sweep], least: math.Log1p(in.Threshold), notHost: map[int32]bool{}}
	a.Ends, a.endOf = in.ends(a.sweep)
	a.fabric, a.oneWay = OnNetwork(a.sweep), a.sweep.Kernel == results.Unidirectional
	a.Shared = slices.ContainsFunc(in.Run.Ranks, func(r results.Rank) bool { return r.Shared })
	if err := a.arrange(); err != nil {
		return nil, err
	}
	if err := a.collect(); err != nil {
		return nil, err
	}
	norms := a.fitNorms()
	if a.loosen(norms) {
		norms = a.fitNorms()
	}
	if err := a.explain(norms); err != nil {
		return nil, err
	}
	a.Suspects = slices.DeleteFunc(slices.Clone(a.slow.suspects), func(s *Suspect) bool { return s.Status == Minor })
	a.findFailures()
	a.findDips(norms)
	a.findInside(norms)
	a.findJitter()
	a.takeStanding()
	// A run may have many sweeps, and only Plan needs a few cells from here on.
	if a.Slowest > 0 {
		if a.slow.chooseControls(); a.Loaded {
			a.slow.screen = a.slow.quiet.wanted()
		}
	}
	a.cells, a.slow.edges, a.slow.quiet = collection{slowest: a.cells.slowest}, nil, nil
	return a, nil
}

// OnNetwork says whether a sweep's transport is one that crosses the fabric.
func OnNetwork(s *results.Sweep) bool { return s.Mode != "shm" && s.Mode != "cuda" }

// Network is OnNetwork for this sweep.
func (a *Analysis) Network() bool { return a.fabric }

// arrange groups the ends by the map, or else by their times.
func (a *Analysis) arrange() error {
	if a.Layout = (&fabric.Layout{}); a.Map != nil {
		if a.Layout = a.place(a.Map, a.Ends); a.Layout.Guessed {
			a.Layout, a.Unplaced = &fabric.Layout{}, true
		}
		// Slurm often gets one switch for all nodes from sites that have many.
		if len(a.Layout.Groups) > 1 || a.Map.Cabled && a.Layout.Placed == len(a.Ends) {
			return nil
		}
	}
	if a.Flat || a.Shared || !a.Network() {
		return nil
	}
	inferred, err := a.inferTiers()
	if err == nil && len(inferred.Groups) > 0 {
		a.Layout = inferred
	}
	return err
}

// explain searches for slow suspects, and again whenever the outcome discredits a premise.
func (a *Analysis) explain(norms *norms) error {
	routed := a.Router != nil && a.routesApply()
	var busy []*Suspect // ways that were slow in the sweep only, and so show where flows collide
	for loaded, refuted := false, false; ; {
		f := a.newField(a.cells.network, norms)
		f.routed, f.loaded = routed, loaded
		if loaded {
			f.findQuietly()
		} else {
			if f.findWide(); f.canCollide() && (f.congested() || f.fasterThanNorm()) {
				loaded = true
				continue
			}
			f.findPartialUplinks()
			f.adoptRetestedHosts()
		}
		if err := f.findPairs(); err != nil {
			return err
		}
		f.judge()
		switch a.slow = f; {
		case !loaded && f.canCollide() && f.easedAlone():
			loaded = true
			busy = slices.DeleteFunc(f.suspects, func(s *Suspect) bool { return s.Status != Cleared || s.Shape == AnEnd || s.Shape == ARank })
		case !refuted && f.refuteHosts():
			refuted = true
		case routed && f.fitsRoutesPoorly():
			routed = false
			a.RoutesDoubt = "the slow pairs do not follow the routes, as happens with adaptive routing, ECMP or stale tables"
		default:
			a.Loaded = loaded
			f.mergeNeighbours()
			f.suspects = append(busy, f.suspects...)
			return nil
		}
	}
}

// findWide finds the suspects that slow all cells through them.
func (f *field) findWide() {
	f.findGroups()
	f.findHosts()
	if f.routed {
		f.findCables()
	}
}

// findQuietly is findWide where flows collide. Without retests, it finds what is slow even on its own leaf.
func (f *field) findQuietly() {
	f.quiet = f.newQuiet()
	f.quiet.findCulprits()
	f.quiet.findPartialUplink()
	if len(f.Layout.Levels) > 0 {
		switches, _ := f.slowGroups(0)
		f.adopt(slices.DeleteFunc(switches, func(s *Suspect) bool { return f.quiet.switchIsCleared(s.Groups[0]) })...)
	}
	if f.findHosts(); !f.routed {
		f.findPartialUplinks()
	}
}
