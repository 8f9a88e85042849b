package coordinator

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/results"
)

const (
	// A sweep's first flows are traced: those of so many steps, but not more than the file
	// and the switches' processors take with ease.
	tracedSteps    = 16
	maxTracedFlows = 1 << 15
	// maxTracedFailures are traced in a sweep besides. Every retest is traced too.
	maxTracedFailures = 1 << 10

	// traceTime is how long a rank may take for one direction of its flows.
	traceTime = 10 * time.Second
)

// flowID names a flow. Its path is the same in every sweep of a lane, and whichever rank leads.
type flowID struct {
	lane      int
	low, high int32 // ranks
	label     uint32
}

// flow is a flowID with the packets that its lower rank sends.
type flow struct {
	flowID
	kernels.Flow
}

func flowOf(lane int, r reply) flow {
	if r.from < r.to {
		return flow{flowID{lane, r.from, r.to, r.Carried.Label}, *r.Carried.Flow}
	}
	return flow{flowID{lane, r.to, r.from, r.Carried.Label}, r.Carried.Flow.Reverse()}
}

// fromLow and fromHigh return an end of a flow, and the packets that it sends.
func fromLow(f flow) (int32, kernels.Flow)  { return f.low, f.Flow }
func fromHigh(f flow) (int32, kernels.Flow) { return f.high, f.Reverse() }

// tracer finds the routers that flows cross.
type tracer struct {
	env
	sweeps map[int]*tracedSweep
	paths  map[flowID]results.Path
	varied int  // how many of those changed between two probes
	noted  bool // that traces are incomplete
}

func newTracer(e env) *tracer {
	return &tracer{env: e, sweeps: map[int]*tracedSweep{}, paths: map[flowID]results.Path{}}
}

type tracedSweep struct {
	chosen          map[flowID]bool
	waiting         []flow
	sound, failures int // chosen in the sweep itself
}

// wantPath marks a cell's flow for the next call of trace, if it crossed a router and is within the bounds.
func (tr *tracer) wantPath(sweep int, r reply, retest bool) {
	// Several streams take several paths, and the cell's time is that of none of them.
	if !r.Carried.Routed || tr.plan.Sweeps[sweep].Streams > 1 || tr.isFutile() {
		return
	}
	if tr.sweeps[sweep] == nil {
		tr.sweeps[sweep] = &tracedSweep{chosen: map[flowID]bool{}}
	}
	s, f := tr.sweeps[sweep], flowOf(tr.plan.Sweeps[sweep].Lane, r)
	switch {
	case s.chosen[f.flowID]:
		return
	case retest:
	case r.Status == results.Failed && s.failures < maxTracedFailures:
		// It goes first, since switches answer only so many probes.
		s.failures++
		s.chosen[f.flowID], s.waiting = true, slices.Insert(s.waiting, 0, f)
		return
	case tr.wantsPaths(sweep):
		s.sound++
	default:
		return
	}
	s.chosen[f.flowID] = true
	s.waiting = append(s.waiting, f)
}

// isFutile reports whether flows are said, or were seen, to have no one path. A single change may be one of routes.
func (tr *tracer) isFutile() bool { return tr.profile.Adaptive || tr.varied > 1 }

// wantsPaths reports whether further flows of a sweep are to be traced although they worked.
func (tr *tracer) wantsPaths(sweep int) bool {
	s := tr.sweeps[sweep]
	return s == nil || s.sound < min(tracedSteps*len(tr.roster.addresses)/2, maxTracedFlows)
}

// trace stores the paths of the flows that wait in a sweep.
func (tr *tracer) trace(sweep int) {
	s := tr.sweeps[sweep]
	if s == nil || len(s.waiting) == 0 || !tr.clock.hasTime() {
		return
	}
	paths := tr.findPaths(s.waiting)
	for _, path := range paths {
		tr.store.writer.Path(sweep, path)
	}
	s.waiting = nil
	tr.store.touch()
	tr.noteGaps(paths)
}

// findPaths returns those of some flows, and traces the ones that are not known yet.
func (tr *tracer) findPaths(flows []flow) []results.Path {
	unknown := slices.DeleteFunc(slices.Clone(flows), func(f flow) bool {
		_, known := tr.paths[f.flowID]
		return known
	})
	// If both ends probed at once, their SYNs could open a connection.
	out := tr.traceFrom(unknown, fromLow)
	back := tr.traceFrom(unknown, fromHigh)
	for i, f := range unknown {
		tr.paths[f.flowID] = results.Path{From: int(f.low), To: int(f.high), Label: f.label,
			Out: out[i].Routers, OutArrived: out[i].Arrived, Back: back[i].Routers, BackArrived: back[i].Arrived,
			Problem: cmp.Or(out[i].Problem, back[i].Problem),
			Varies:  out[i].Varies || back[i].Varies, ClassStalls: out[i].ClassStalls || back[i].ClassStalls}
		if tr.paths[f.flowID].Varies {
			tr.varied++
		}
	}
	var paths []results.Path
	for _, f := range flows {
		paths = append(paths, tr.paths[f.flowID])
	}
	return paths
}

// traceFrom traces one direction of each flow. The trace of a rank that is gone is empty.
func (tr *tracer) traceFrom(flows []flow, direction func(flow) (int32, kernels.Flow)) []protocol.Traced {
	limit := tr.clock.shareOfTime(traceTime)
	o := protocol.Order{Trace: &protocol.Trace{Limit: limit}}
	return askAbout[protocol.Traced](tr.dispatcher, o, limit, flows, direction)
}

// askAbout gives each flow to one of its ranks, as part of an order that may take so
// long. It returns an answer for each flow, which is zero if the rank gave none.
func askAbout[Answer, Question any](di *dispatcher, o protocol.Order, limit time.Duration, flows []flow,
	ask func(flow) (int32, Question)) []Answer {
	questions, indices := map[int32][]Question{}, map[int32][]int{}
	for i, f := range flows {
		if di.roster.alive(f.low, f.high) {
			rank, question := ask(f)
			questions[rank], indices[rank] = append(questions[rank], question), append(indices[rank], i)
		}
	}
	var parts []control.Part
	for _, rank := range slices.Sorted(maps.Keys(questions)) {
		parts = append(parts, control.Part{Rank: rank, Body: control.Encode(questions[rank])})
	}
	answers := make([]Answer, len(flows))
	if len(parts) == 0 || !di.clock.going() {
		return answers
	}
	order(di, o, parts, limit+di.timeout+time.Minute, func(rank int32, given []Answer) reaction {
		for k := range min(len(given), len(indices[rank])) {
			answers[indices[rank][k]] = given[k]
		}
		return carryOn
	})
	return answers
}

// noteGaps says once if most of these paths lack a router.
func (tr *tracer) noteGaps(paths []results.Path) {
	gaps, why := 0, "routers did not answer"
	for _, p := range paths {
		if p.Hidden() {
			gaps++
			why = cmp.Or(p.Problem, why)
		}
	}
	if 2*gaps > len(paths) && !tr.noted && tr.clock.going() {
		tr.noted = true
		tr.incidents.note("%d of %d paths are not fully known, so a cable may not be named: %s", gaps, len(paths), why)
	}
}

// mostTime returns how long the flows that wait may take to trace.
func (tr *tracer) mostTime() time.Duration {
	const directions = 2
	for _, s := range tr.sweeps {
		if len(s.waiting) > 0 {
			return directions * traceTime
		}
	}
	return 0
}
