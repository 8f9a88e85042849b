package coordinator

import (
	"slices"
	"syscall"
	"time"

	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/launcher/internal/plan"
	"linktest/results"
)

const (
	// maxProbedFlows of a sweep are probed, and of those maxProbesOfRank unless the
	// other rank is in none: a few flows tell why a host fails, and there may be more culprits.
	maxProbedFlows  = 512
	maxProbesOfRank = 8

	probeTime = 10 * time.Second // for one direction of a rank's flows
)

// probedMessages straddle the path MTUs of RoCE, which are the powers of two from 256 to 4,096.
var probedMessages = []int64{64, 256, 512, 1024, 2048, 4096}

// prober gathers failed flows and looks for the cause of each, once in a run.
type prober struct {
	env
	meetings *meetings

	chosen  map[flowID]bool
	waiting map[int][]flow // by sweep
	ofRank  map[int32]int
}

func newProber(e env, me *meetings) *prober {
	return &prober{env: e, meetings: me, chosen: map[flowID]bool{}, waiting: map[int][]flow{}, ofRank: map[int32]int{}}
}

// wantProbe marks a cell's flow for probeFailures, if it failed in the network and is within the bounds.
func (pr *prober) wantProbe(sweep int, r reply) {
	inNetwork := slices.Contains([]results.Cause{results.Timeout, results.Unreachable, results.Broken}, r.Cause)
	if !inNetwork || r.Carried.Flow == nil {
		return
	}
	f := flowOf(pr.plan.Sweeps[sweep].Lane, r)
	enough := min(pr.ofRank[f.low], pr.ofRank[f.high]) > 0 && max(pr.ofRank[f.low], pr.ofRank[f.high]) >= maxProbesOfRank
	if pr.chosen[f.flowID] || enough || len(pr.waiting[sweep]) == maxProbedFlows {
		return
	}
	pr.chosen[f.flowID] = true
	pr.ofRank[f.low]++
	pr.ofRank[f.high]++
	pr.waiting[sweep] = append(pr.waiting[sweep], f)
}

// probeFailures stores what a closer look shows of a sweep's failed flows.
func (pr *prober) probeFailures(sweep int) {
	flows := pr.waiting[sweep]
	if len(flows) == 0 || !pr.clock.hasTime() {
		return
	}
	delete(pr.waiting, sweep)
	var probes []results.Probe
	if flows[0].Protocol == syscall.IPPROTO_TCP {
		out, back := pr.dial(flows, fromLow, fromHigh), pr.dial(flows, fromHigh, fromLow)
		for i, f := range flows {
			probes = append(probes, results.Probe{From: int(f.low), To: int(f.high), Label: f.label,
				Out: out[i], Back: back[i]})
		}
	} else {
		probes = pr.trySizes(sweep, flows)
	}
	for _, p := range probes {
		pr.store.writer.Probe(sweep, p)
	}
	pr.store.touch()
}

// dial has one end of each flow listen while the other connects.
func (pr *prober) dial(flows []flow, dialler, listener func(flow) (int32, kernels.Flow)) []results.Dial {
	limit := pr.clock.shareOfTime(probeTime)
	listen := protocol.Order{Probe: &protocol.Probe{Phase: protocol.Listen}}
	listening := askAbout[bool](pr.dispatcher, listen, 0, flows, listener)
	dials := askAbout[results.Dial](pr.dispatcher, protocol.Order{Probe: &protocol.Probe{Phase: protocol.Dial, Limit: limit}},
		limit, flows, dialler)
	askAbout[bool](pr.dispatcher, protocol.Order{Probe: &protocol.Probe{Phase: protocol.StopListening}}, 0, flows, listener)
	for i := range dials {
		if !listening[i] {
			dials[i] = results.Dial{} // a closed port would look like a filter
		}
	}
	return dials
}

// trySizes sends ever larger messages over flows that share no rank, until each has failed.
func (pr *prober) trySizes(sweep int, flows []flow) (probes []results.Probe) {
	label := flows[0].label
	var pairs []plan.Pair
	busy, index := map[int32]bool{}, map[int32]int{}
	for _, f := range flows {
		if f.label == label && !busy[f.low] && !busy[f.high] {
			busy[f.low], busy[f.high], index[f.low] = true, true, len(probes)
			pairs = append(pairs, plan.Pair{A: f.low, B: f.high})
			probes = append(probes, results.Probe{From: int(f.low), To: int(f.high), Label: label})
		}
	}
	m := pr.meetings.retestOrder(sweep, label)
	largest := m.Test.Bytes
	for _, bytes := range probedMessages {
		pairs = slices.DeleteFunc(pairs, func(p plan.Pair) bool {
			return probes[index[p.A]].FailedMessage > 0 || !pr.roster.alive(p.A, p.B)
		})
		if len(pairs) == 0 || bytes > largest || !pr.clock.hasTime() {
			break
		}
		m.Test = kernels.Test{Kernel: results.Semidirectional, Bytes: bytes, Messages: 1, Buffers: 1, Cap: time.Second}
		failed := pr.meetings.attempt(m, pairs, func(r reply) { probes[index[r.from]].PassedMessage = bytes })
		for _, f := range failed {
			probes[index[min(f.from, f.to)]].FailedMessage = bytes
			if f.Stuck {
				pr.roster.giveUpOn(f.from, f.Detail)
			}
		}
	}
	return probes
}
