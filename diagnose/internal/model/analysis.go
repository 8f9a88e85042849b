package model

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
	Ends      []End          // from Site.Ends, with the expectations filled in
	Map       *fabric.Map    // or nil
	Router    *fabric.Router // or nil
	MapGiven  bool           // by the user, so that it outranks traces; Slurm's may be of another network
	Adaptive  bool           // routing was said to be, so neither routes nor traces tell a flow's cables
	Varying   bool           // a connection may take another path than the one before
	PortNames map[string]string
	Threshold float64             // 0.15 is 15%
	Busy      func(rank int) bool // other work took the rank's core

	// Oversubscription is the factor by which flows that run together may be slowed; 0 if unknown.
	Oversubscription float64

	Budget int // how many of the slowest cells to retest; 0 if nothing is to be planned
}

// Analysis is what a sweep shows.
type Analysis struct {
	Input
	Layout *fabric.Layout
	Cables []fabric.Cable // those that routes or traces show

	Between *Study // the flows between hosts
	Within  *Study // the flows between the ranks of one host

	Measured int64 // cells

	Misplaced   []int32 // ends that the times show on another leaf than the map
	Unplaced    []int32 // ends that may be any of several adapters of the map, on different switches
	Routed      bool    // the layout is that of the routers: as traced, or else by subnet
	RoutesDoubt string  // why no cable is accused although there are routes

	TracesDoubt fabric.Doubt // likewise, although there are traces

	sweep     *results.Sweep
	endOf     []int32
	traces    *fabric.Traces     // if they show cables
	width     int                // how many ways up from a leaf they show, or 0
	underRate map[[2]string]bool // by their ports: the cables that came up slower than their neighbours
	index     map[flowKey]int32  // into the flows of the study that has the flow
	slowest   []results.Retest   // the slowest cells, as retests to be made
	ungrouped map[int32]bool     // ends that the times put in no group, and that were added to one
	children  map[int]int        // by group, or -1 for the top: how many groups lie right below
	lastStep  int32              // in which a flow was timed
	turnsDone int32              // of retests
	thinned   bool               // some cells were not kept
}

// Study is the model applied to one set of flows.
type Study struct {
	*Analysis

	Slow, Failed, Lossy, Dipping []*Culprit

	Stats       []EndStats // by end
	Classes     []Class
	Congestion  *Congestion // or nil
	Unexplained []Outlier   // slow flows that no culprit accounts for and no retest cleared, the worst first
	Outrunning  *Outlier    // the flow that is so much faster than the norm that most hosts may be slow, or nil
	Lasting     []Outlier   // the last retests, if they were slow without a culprit and no fast one followed
	Untested    []Part      // never seen fast, and not retested
	Dips        []int32     // the steps with a dip that no culprit accounts for
	DipShare    float64     // of the passes in which nothing collided, those with such a dip
	Samples     int         // behind the norm
	Noise       float64     // the deviation of the logarithm of a sound flow's time

	within   bool
	flows    []flow
	retested []int32 // indexes into flows
	streamed []int32 // likewise, of those with one-way retests
	parts    []Part
	partIDs  partIndex
	visits   [][]visit // by part
	cutoff   float64   // the logarithm of the least slowdown of one flow that is neither noise nor too small to matter

	leeway map[Generation]float64 // of those too few to set a norm: the factor by which they could be slower unseen

	medianRatio float64 // of the flows' times to the norm
	normOfFew   bool    // at most half of the hosts reach the norm, and nothing was retested

	inSweep, alone disturbance // of the sweep, and of the retests
	slowInSweep    int         // the suspects, and the other flows that were slow in the sweep
	streamControls int         // sound flows that have one-way retests
	streamTime     float64     // of a message in a one-way retest between sound hosts
	streamBase     float64     // the same in the sweep's own kernel

	slow, failed, lossy *search
}

// Analyze reads a sweep and explains it.
func Analyze(in Input) (*Analysis, error) {
	a, err := analyze(in, nil)
	if err != nil {
		return nil, err
	}
	if !a.Varying && a.Between.retestsVary() {
		varying := in
		varying.Varying = true
		other, err := analyze(varying, nil)
		if err != nil || other.Between.suspectsUplink() {
			return other, err
		}
	}
	if a.Between.contradictsRoutes() {
		in.Router = nil
		if a, err = analyze(in, nil); err != nil {
			return nil, err
		}
		a.RoutesDoubt = "the slow pairs do not follow the routes, as happens with adaptive routing, ECMP or stale tables"
	}
	// Of a large sweep each row's slowest cells are kept. Those of a culprit may have crowded out a slow pair.
	if behind := a.Between.endsBehindCulprits(); a.thinned && a.Budget > 0 && !a.isFirstRound() && len(behind) > 0 {
		return analyze(in, behind)
	}
	return a, nil
}

// newAnalysis returns one that has placed the ends, and read no cell.
func newAnalysis(in Input) *Analysis {
	a := &Analysis{Input: in, sweep: &in.Run.Sweeps[in.Sweep], endOf: make([]int32, len(in.HostOf))}
	for e, end := range a.Ends {
		for _, rank := range end.Ranks {
			a.endOf[rank] = int32(e)
		}
	}
	a.Between, a.Within = &Study{Analysis: a}, &Study{Analysis: a, within: true}
	a.place()
	return a
}

func analyze(in Input, explained map[int32]bool) (*Analysis, error) {
	a := newAnalysis(in)
	if err := a.collect(explained); err != nil {
		return nil, err
	}
	a.Between.inferGroups()
	a.children = a.Layout.Children()
	a.Between.addUntriedFlows()
	a.Between.explain()
	a.Within.explain()
	return a, nil
}

// explain takes failures first, since they say most.
func (s *Study) explain() {
	s.fitNorm()
	s.crossParts()
	s.findCongestion()
	s.failed = s.newSearch(failure{s})
	if s.anyFailed() {
		s.failed = s.search(failure{s})
	}
	s.searchSlowness()
	s.markQueued()
	s.lossy = s.searchCounts(&loss{Study: s})
	dipping := s.searchCounts(&dips{})
	s.Failed, s.Lossy, s.Dipping = s.failed.culprits(), s.lossy.culprits(), dipping.culprits()
	s.summarizeEnds()
	s.findUnexplained(dipping)
}

func (s *Study) anyFailed() bool {
	return slices.ContainsFunc(s.flows, func(f flow) bool { return f.failed() })
}

// Cutoff returns the least factor between two times that is neither noise nor too small to matter.
func (s *Study) Cutoff() float64 { return math.Exp(s.cutoff) }

// contradictsRoutes reports whether a fault that lies on some paths only is on no cable of the routes.
// One that is far milder than a cable which they do show has another cause, such as other traffic.
func (s *Study) contradictsRoutes() bool {
	worstCable := 0.0
	for _, c := range s.Slow {
		if c.Kind == Cable {
			worstCable = max(worstCable, c.fault.size)
		}
	}
	return s.Router != nil && slices.ContainsFunc(s.Slow, func(c *Culprit) bool {
		return c.Share < 1 && c.Status >= Found && worstCable < 2*c.fault.size+s.cutoff
	})
}

func (s *Study) endsBehindCulprits() map[int32]bool {
	behind := map[int32]bool{}
	for _, c := range s.Slow {
		if c.Kind == Pair {
			continue
		}
		for _, end := range s.EndsOf(c.Part) {
			behind[end] = true
		}
	}
	return behind
}

// OnNetwork says whether a sweep's transport is one that crosses the fabric.
func OnNetwork(s *results.Sweep) bool { return s.Mode != "shm" && s.Mode != "cuda" }

// BulkBytes is the message size from which bandwidth counts for more than latency.
const BulkBytes = 16 << 10

func (a *Analysis) bulk() bool { return a.sweep.MessageBytes >= BulkBytes }
