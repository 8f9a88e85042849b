package coordinator

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"linktest/internal/run/control"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

// stagedStep takes a set of flows through the stages of protocol.Flows.
type stagedStep struct {
	env
	test  kernels.Test
	lease time.Duration
	flows []*stagedFlow
	ends  map[int32][]*stagedFlow // by rank, in the order of its part
	ranks []int32                 // that have ends, in order

	interrupted bool // a rank was lost, stopped or held, so that the times are void
	missed      bool // two ranks did not meet on the management network
	clean       bool // every rank has finished so

	seconds map[int32]float64 // of the last stage that had any, by rank
	damage  map[int32]string  // by receiver
	rises   map[int32]map[string]uint64
}

// stagedFlow is a flow and what its two ranks have said of it.
type stagedFlow struct {
	plan.Flow
	label            uint32
	sender, receiver protocol.Ended
}

// failure returns the better account of why the flow failed, and the label of the stream that did.
// It is nil if none did.
func (f *stagedFlow) failure() (*kernels.Failure, uint32) {
	first, second := f.receiver, f.sender
	if first.Failure == nil || first.Failure.Cause == results.NoCause && second.Failure != nil {
		first = second
	}
	return first.Failure, first.Suspect
}

// flowLabel keeps the two directions between a pair of ranks from asking for the same ports.
func (me *meetings) flowLabel(f plan.Flow) uint32 {
	const backwards = firstFreshLabel >> 1
	if f.From > f.To {
		return me.sweepLabel() ^ backwards
	}
	return me.sweepLabel()
}

// connectFlows is the first stage. Close must follow. With watch, one rank of each host reads its counters.
func (me *meetings) connectFlows(test kernels.Test, flows []plan.Flow, lease time.Duration, watch bool) *stagedStep {
	s := &stagedStep{env: me.env, test: test, lease: lease, ends: map[int32][]*stagedFlow{}, seconds: map[int32]float64{},
		damage: map[int32]string{}, rises: map[int32]map[string]uint64{}}
	for _, flow := range flows {
		f := &stagedFlow{Flow: flow, label: me.flowLabel(flow)}
		s.flows = append(s.flows, f)
		s.ends[f.From] = append(s.ends[f.From], f)
		s.ends[f.To] = append(s.ends[f.To], f)
	}
	s.ranks = slices.Sorted(maps.Keys(s.ends))
	watched := map[string]bool{}
	s.stage(protocol.Connect, 0, func(rank int32) []byte {
		host := me.roster.ranks[rank].Host
		part := protocol.FlowsPart{Ends: s.endsOf(rank), Watch: watch && !watched[host]}
		watched[host] = true
		return control.Encode(part)
	})
	for _, f := range s.flows {
		failure, _ := f.failure()
		s.missed = s.missed || failure != nil && failure.Cause == results.NoControl
	}
	return s
}

func (s *stagedStep) endsOf(rank int32) (ends []protocol.End) {
	peer := func(f *stagedFlow) int32 { return f.From + f.To - rank }
	slices.SortStableFunc(s.ends[rank], func(a, b *stagedFlow) int { return cmp.Compare(peer(a), peer(b)) })
	for _, f := range s.ends[rank] {
		end := protocol.End{Peer: peer(f), Lane: s.plan.Sweeps[f.Sweep].Lane, Label: f.label, Sends: f.From == rank}
		end.Patience = s.roster.lanes[end.Lane].patience(plan.Pair{A: f.From, B: f.To}, s.test.Bytes)
		if end.Peer > rank {
			end.Address = s.roster.addresses[end.Peer]
		}
		ends = append(ends, end)
	}
	return ends
}

// run orders a stage that may take so long, unless the step has been interrupted.
func (s *stagedStep) run(stage protocol.Stage, duration time.Duration) {
	if !s.interrupted {
		s.stage(stage, duration, nil)
	}
}

// close is the last stage.
func (s *stagedStep) close() {
	s.clean = s.clean && !s.interrupted
	s.incidents.disturbed = s.incidents.disturbed || !s.clean
	s.stage(protocol.Close, 0, nil)
}

func (s *stagedStep) stage(stage protocol.Stage, duration time.Duration, body func(rank int32) []byte) {
	var parts []control.Part
	for _, rank := range s.ranks {
		if s.roster.addresses[rank] == "" {
			continue
		}
		parts = append(parts, control.Part{Rank: rank})
		if body != nil {
			parts[len(parts)-1].Body = body(rank)
		}
	}
	o := protocol.Flows{Stage: stage, Test: s.test, Time: duration, Lease: s.lease, Clean: s.clean}
	// The ranks' own deadlines end a stage long before this one does.
	limit := 3*duration + s.test.Cap + 8*s.profile.Timeout + 10*time.Second
	answered, clean := 0, 0
	stuck := map[int32]string{}
	order(s.dispatcher, protocol.Order{Flows: &o}, parts, limit, func(rank int32, reply protocol.Flowed) reaction {
		if reply.Stuck != "" {
			stuck[rank] = reply.Stuck
		}
		if reply.Void || reply.Stuck != "" {
			return giveUp
		}
		answered++
		if reply.Clean {
			clean++
		}
		s.take(rank, reply)
		return carryOn
	})
	for _, rank := range slices.Sorted(maps.Keys(stuck)) {
		s.roster.giveUpOn(rank, stuck[rank])
	}
	s.clean = clean == len(s.ranks)
	s.interrupted = s.interrupted || answered < len(s.ranks) || !s.clock.going()
}

func (s *stagedStep) take(rank int32, reply protocol.Flowed) {
	for i, ended := range reply.Ends[:min(len(reply.Ends), len(s.ends[rank]))] {
		if f := s.ends[rank][i]; f.From == rank {
			f.sender = ended
		} else {
			f.receiver = ended
		}
	}
	if reply.Seconds > 0 {
		s.seconds[rank] = reply.Seconds
	}
	if reply.Damage != "" {
		s.damage[rank] = reply.Damage
	}
	if len(reply.Rises) > 0 {
		s.rises[rank] = reply.Rises
	}
}
