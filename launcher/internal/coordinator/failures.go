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

// failures gathers failed flows until they are probed, which each is once in a run.
type failures struct {
	chosen  map[flowID]bool
	waiting map[int][]flow // by sweep
	ofRank  map[int32]int
}

// wantProbe marks a cell's flow for probeFailures, if it failed in the network and is within the bounds.
func (c *Coordinator) wantProbe(sweep int, r reply) {
	inNetwork := slices.Contains([]results.Cause{results.Timeout, results.Unreachable, results.Broken}, r.Cause)
	if !inNetwork || r.Carried.Flow == nil {
		return
	}
	p := &c.failures
	if p.chosen == nil {
		*p = failures{map[flowID]bool{}, map[int][]flow{}, map[int32]int{}}
	}
	f := flowOf(c.plan.Sweeps[sweep].Lane, r)
	enough := min(p.ofRank[f.low], p.ofRank[f.high]) > 0 && max(p.ofRank[f.low], p.ofRank[f.high]) >= maxProbesOfRank
	if p.chosen[f.flowID] || enough || len(p.waiting[sweep]) == maxProbedFlows {
		return
	}
	p.chosen[f.flowID] = true
	p.ofRank[f.low]++
	p.ofRank[f.high]++
	p.waiting[sweep] = append(p.waiting[sweep], f)
}

// probeFailures stores what a closer look shows of a sweep's failed flows.
func (c *Coordinator) probeFailures(sweep int) {
	flows := c.failures.waiting[sweep]
	if len(flows) == 0 || !c.going() || c.overBudget() {
		return
	}
	var probes []results.Probe
	if flows[0].Protocol == syscall.IPPROTO_TCP {
		out, back := c.dial(flows, fromLow, fromHigh), c.dial(flows, fromHigh, fromLow)
		for i, f := range flows {
			probes = append(probes, results.Probe{From: int(f.low), To: int(f.high), Label: f.label,
				Out: out[i], Back: back[i]})
		}
	} else {
		probes = c.climbSizes(sweep, flows)
	}
	for _, p := range probes {
		c.store.writer.Probe(sweep, p)
	}
	c.store.touch()
}

// dial has one end of each flow listen while the other connects.
func (c *Coordinator) dial(flows []flow, dialler, listener func(flow) (int32, kernels.Flow)) []results.Dial {
	limit := c.shareOfBudget(probeTime)
	listening := askAbout[bool](c, protocol.Order{Probe: &protocol.Probe{Phase: protocol.Listen}}, 0, flows, listener)
	dials := askAbout[results.Dial](c, protocol.Order{Probe: &protocol.Probe{Phase: protocol.Dial, Limit: limit}},
		limit, flows, dialler)
	askAbout[bool](c, protocol.Order{Probe: &protocol.Probe{Phase: protocol.StopListening}}, 0, flows, listener)
	for i := range dials {
		if !listening[i] {
			dials[i] = results.Dial{} // a closed port would look like a filter
		}
	}
	return dials
}

// climbSizes sends ever larger messages over flows that share no rank, until each has failed.
func (c *Coordinator) climbSizes(sweep int, flows []flow) (probes []results.Probe) {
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
	m := c.retestOrder(sweep, label)
	largest := m.Test.Bytes
	for _, bytes := range probedMessages {
		pairs = slices.DeleteFunc(pairs, func(p plan.Pair) bool {
			return probes[index[p.A]].FailedMessage > 0 || !c.alive(p.A, p.B)
		})
		if len(pairs) == 0 || bytes > largest || !c.going() || c.overBudget() {
			break
		}
		m.Test = kernels.Test{Kernel: results.Semidirectional, Bytes: bytes, Messages: 1, Buffers: 1, Cap: time.Second}
		failed := c.attempt(m, pairs, func(r reply) { probes[index[r.from]].PassedMessage = bytes })
		for _, f := range failed {
			probes[index[min(f.from, f.to)]].FailedMessage = bytes
			if f.Stuck {
				c.giveUpOn(f.from, f.Detail)
			}
		}
	}
	return probes
}
