package coordinator

import (
	"cmp"
	"slices"
	"time"

	"linktest/internal/run/control"
	"linktest/internal/run/pattern"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

const (
	// A run whose messages are smaller than leastGPUBytes is not about bandwidth, and its GPUs are not tested.
	// The control's are no larger than mostControlBytes, since nobody has checked that the host has room for more.
	leastGPUBytes, mostControlBytes = 1 << 20, 16 << 20

	controlPartners   = 3 // so that neither a slow partner nor a collision decides
	streamSamples     = 4
	streamSampleBytes = 32 << 20 // beside which a sample's acknowledgement takes no time
	streamCap         = time.Second

	// gpuOrderLimit is more than the rank's own limits for its copies and for NVIDIA's library.
	gpuOrderLimit = 2 * time.Minute
)

// gpuTester tells each GPU, and the way to it, from the network. It does so whether or not pairs seem slow:
// where all are equally slow, none does.
type gpuTester struct {
	env
	meetings *meetings
}

// test takes each lane whose buffers are on GPUs, and stores the results with its sweep of the largest messages.
func (gt *gpuTester) test() {
	largest := map[int]int{}
	for sweep, s := range gt.plan.Sweeps {
		if best, known := largest[s.Lane]; gt.plan.Whole(sweep) && (!known || s.Bytes > gt.plan.Sweeps[best].Bytes) {
			largest[s.Lane] = sweep
		}
	}
	for index, l := range gt.roster.lanes {
		sweep := largest[index]
		onGPUs := gt.profile.GPUMemory || l.NeedsGPU
		if !onGPUs || gt.plan.Sweeps[sweep].Bytes < leastGPUBytes || l.abandoned != "" {
			continue
		}
		for _, ranks := range gt.turns(sweep) {
			for _, test := range gt.testTurn(sweep, ranks) {
				gt.store.writer.GPUTest(sweep, *test)
				gt.store.touch()
			}
		}
	}
}

// turns has one rank for each GPU and adapter that a host used. Those of a turn are on different hosts,
// and have adapters of one name.
func (gt *gpuTester) turns(sweep int) (turns [][]int32) {
	type adapter struct {
		host string
		name string
	}
	type turn struct {
		name string
		nth  int
	}
	gpus, index := map[adapter][]string{}, map[turn]int{}
	for _, rank := range gt.roster.fitMembers(sweep) {
		device := gt.roster.laneOf(sweep).devices[rank]
		own := adapter{gt.roster.ranks[rank].Host, device.Name}
		if slices.Contains(gpus[own], device.GPU) {
			continue
		}
		gpus[own] = append(gpus[own], device.GPU)
		t := turn{device.Name, len(gpus[own])}
		if _, known := index[t]; !known {
			index[t], turns = len(turns), append(turns, nil)
		}
		turns[index[t]] = append(turns[index[t]], rank)
	}
	return turns
}

func (gt *gpuTester) testTurn(sweep int, ranks []int32) (tests []*results.GPUTest) {
	if !gt.clock.going() {
		return nil
	}
	if gt.clock.overBudget() {
		for _, rank := range ranks {
			tests = append(tests, &results.GPUTest{Rank: int(rank), Failure: "the budget was used up"})
		}
		return tests
	}
	s := &gt.plan.Sweeps[sweep]
	stream := kernels.Test{Kernel: results.Unidirectional, Bytes: min(s.Bytes, mostControlBytes), Streams: s.Streams,
		Warmup: 1, Buffers: 1, Cap: streamCap}
	stream.FixedBatch = int(streamSampleBytes / stream.Bytes)
	stream.Messages = streamSamples * stream.FixedBatch
	o := protocol.GPU{Lane: s.Lane}
	if !gt.roster.laneOf(sweep).OneHost && len(ranks) > 1 {
		o.Control = &stream
	}
	var parts []control.Part
	for _, rank := range ranks {
		if gt.roster.addresses[rank] != "" {
			parts = append(parts, control.Part{Rank: rank})
		}
	}
	order(gt.dispatcher, protocol.Order{GPU: &o}, parts, gpuOrderLimit, func(_ int32, t results.GPUTest) reaction {
		tests = append(tests, &t)
		return carryOn
	})
	slices.SortFunc(tests, func(a, b *results.GPUTest) int { return a.Rank - b.Rank })
	if o.Control != nil {
		ready := slices.DeleteFunc(slices.Clone(tests), func(t *results.GPUTest) bool { return t.Failure != "" })
		gt.compareMemories(protocol.Meet{Lane: s.Lane, Test: stream, Sweep: -1}, ready)
	}
	return tests
}

// compareMemories has each rank stream from host memory and from its GPU, on the same path.
// Its partner's buffers are in host memory both times, so that a difference is the rank's own.
func (gt *gpuTester) compareMemories(m protocol.Meet, tests []*results.GPUTest) {
	byRank := map[int32]*results.GPUTest{}
	for _, t := range tests {
		byRank[int32(t.Rank)] = t
	}
	schedule, failures := pattern.Pairs{Ranks: len(tests)}, map[int32]string{}
	for round := 0; round < controlPartners && len(tests) > 1; round++ {
		var pairs []plan.Pair
		for seat, t := range tests {
			if other := schedule.Partner(round%schedule.Steps(), seat); other > seat {
				pairs = append(pairs, plan.Pair{A: int32(t.Rank), B: int32(tests[other].Rank)})
			}
		}
		m.Label = gt.meetings.freshLabel()
		for _, m.OnHost = range []protocol.Sides{{Leader: true, Follower: true}, {Leader: true}, {Follower: true}} {
			rates := gt.rates(m, pairs, failures)
			pairs = slices.DeleteFunc(pairs, func(p plan.Pair) bool { return rates[p] == 0 })
			for _, p := range pairs {
				a, b := byRank[p.A], byRank[p.B]
				switch {
				case !m.OnHost.Leader:
					a.OnGPU = max(a.OnGPU, rates[p])
				case !m.OnHost.Follower:
					b.OnGPU = max(b.OnGPU, rates[p])
				default:
					a.OnHost, b.OnHost = max(a.OnHost, rates[p]), max(b.OnHost, rates[p])
				}
			}
		}
	}
	for rank, t := range byRank {
		if t.OnGPU == 0 || t.OnHost == 0 {
			t.Failure = "the retest from host memory failed: " + cmp.Or(failures[rank], "no partner got through it")
		}
	}
}

// rates returns that of the slower direction of each pair, or 0. It adds to failures why a rank has none.
// They are no fault of the fabric's: the sweep has its own.
func (gt *gpuTester) rates(m protocol.Meet, pairs []plan.Pair, failures map[int32]string) map[plan.Pair]float64 {
	pairs = gt.roster.lanes[m.Lane].fitOf(slices.Clone(pairs))
	if len(pairs) == 0 || !gt.clock.going() {
		return nil
	}
	from := map[int32]float64{}
	for _, f := range gt.meetings.attempt(m, pairs, func(r reply) { from[r.from] = float64(m.Test.Bytes) / r.Mean }) {
		failures[f.from], gt.incidents.disturbed = cmp.Or(f.Detail, f.Cause.String()), true
		if f.Stuck {
			gt.roster.giveUpOn(f.from, f.Detail)
		}
	}
	rates := map[plan.Pair]float64{}
	for _, p := range pairs {
		rates[p] = min(from[p.A], from[p.B])
	}
	return rates
}
