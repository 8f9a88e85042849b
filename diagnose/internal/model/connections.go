package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"linktest/results"
)

// A retest is a new connection. Where switches hash the queue pair or route adaptively, it takes another path than the
// one that it repeats, and says nothing of that. Each retest between leaves is then a flow of its own, a sample of the
// leaves' paths, and an uplink is cleared or accused by many of them.

// probesVary reports whether traces show that a label does not keep its path. One change may be a change of routes.
func probesVary(paths []results.Path) bool {
	varying := 0
	for i := range paths {
		varying += count(paths[i].Varies)
	}
	return varying > 1
}

// retestsVary reports whether flows between leaves that were slow in all messages of one retest were
// often fast in another, and no part turned slow meanwhile. A slow cable on a path that is kept does not come and go.
// A lossy one does, so the flows of one that is found do not count.
func (s *Study) retestsVary() bool {
	steady, changing := 0, 0
	for _, i := range s.retested {
		f := &s.flows[i]
		wasSlow := slices.ContainsFunc(f.retests, func(m measurement) bool {
			return m.fastest > 0 && f.excess(&measurement{time: m.fastest, slack: m.slack}) > s.cutoff
		})
		isLossy := slices.ContainsFunc(s.Lossy, func(c *Culprit) bool {
			return c.Kind == Cable && c.Status >= Found && s.crosses(i, c.fault)
		})
		if wasSlow && !isLossy && s.betweenLeaves(f.from, f.to) {
			wasFast := slices.ContainsFunc(f.retests, func(m measurement) bool { return !s.isSlow(f, &m) })
			steady, changing = steady+count(!wasFast), changing+count(wasFast)
		}
	}
	turned := slices.ContainsFunc(s.Slow, func(c *Culprit) bool { return c.Since != nil && c.Status >= Found })
	return changing > 1 && 2*changing >= steady && !turned
}

// suspectsUplink reports whether some of the paths from one switch seem slow or lossy.
func (s *Study) suspectsUplink() bool {
	return slices.ContainsFunc(s.Slow, func(c *Culprit) bool { return c.Share < 1 && s.isUplink(c.Part) }) ||
		slices.ContainsFunc(s.Lossy, func(c *Culprit) bool { return s.isUplink(c.Part) })
}

func (a *Analysis) isUplink(p Part) bool {
	return p.Kind == Uplink || p.Kind == Bundle && a.JoinsAll(p)
}

func (a *Analysis) betweenLeaves(from, to int32) bool {
	p, q := a.Layout.Leaf(a.endOf[from]), a.Layout.Leaf(a.endOf[to])
	return p != q && min(p, q) >= 0
}

// takesAnyPath reports whether a connection between two ranks may go another way than the one before.
func (a *Analysis) takesAnyPath(from, to int32) bool { return a.Varying && a.betweenLeaves(from, to) }

// asConnection returns a retest. If its label does not tell its path, it gets one that no other has, and a flow.
func (c *collector) asConnection(i int) *results.Retest {
	r := c.sweep.Retests[i]
	from := int32(r.From)
	if !IsCell(&r, len(c.HostOf)) || r.Purpose == results.OneWay || !c.takesAnyPath(from, r.Cell.To) {
		return &r
	}
	repeats := 0
	if asked := c.find(flowKey{from, r.Cell.To, r.Cell.Label}, false); asked != nil {
		repeats = asked.tries()
		asked.repeats++
	}
	r.Cell.Label = math.MaxUint32 - uint32(i)
	c.flowOf(from, &r.Cell, true).repeats = repeats
	return &r
}

// isOutvoted reports whether a slow connection that cannot be repeated has enough fast ones of its pair against it.
// Whether its path was at fault is for the samples of its uplinks to say.
func (s *Study) isOutvoted(f *flow) bool {
	return s.takesAnyPath(f.from, f.to) && s.sampleOf(s.pairOf(f), s.isSlow).fast >= confirmations-1
}

// outvoting is how many sound retests it takes to put a bad one down to a disturbance.
const outvoting = 6

// pathSample counts measurements.
type pathSample struct{ slow, fast int }

// sampleOf counts those through a part, or with -1 all, by whether they show a symptom.
func (s *Study) sampleOf(part int32, shows func(*flow, *measurement) bool) (sample pathSample) {
	for _, i := range s.retested {
		f := &s.flows[i]
		if part >= 0 && !s.crosses(i, &fault{part: part, side: Both}) {
			continue
		}
		for j := range f.retests {
			slow := shows(f, &f.retests[j])
			sample.slow, sample.fast = sample.slow+count(slow), sample.fast+count(!slow)
		}
	}
	return sample
}

// needsContrast reports whether a culprit must show more often than what it is compared with.
// Slow flows that keep their paths show a wide part by themselves. Lost packets do not, since any path loses some.
func (s *search) needsContrast(c *Culprit) bool {
	_, isLoss := s.symptom.(*loss)
	return c.Share < 1 && (s.Varying || isLoss || c.Kind == Cable) || isLoss && s.losesBeside(c)
}

// losesBeside reports whether retests on the other cables of a traced cable's uplink lose packets too, for
// no known reason. They would if connections did not take the paths of their probes.
func (s *search) losesBeside(c *Culprit) bool {
	if s.traces == nil {
		return false
	}
	lossy := 0
	for _, i := range without(s.through(s.comparedWith(c.Part), Both), s.through(c.fault.part, Both)) {
		f := &s.flows[i]
		for j := range f.retests {
			lossy += count(!s.touchesNarrow(f) && s.losesPackets(f, &f.retests[j]))
		}
	}
	return lossy >= confirmations
}

// comparedWith returns the uplink that a cable is in, or -1 for all flows.
func (s *Study) comparedWith(p Part) int32 {
	if p.Kind != Cable {
		return -1
	}
	for _, end := range s.Cables[p.A].Switches {
		if leaf := s.Layout.LeafAt(end); leaf >= 0 {
			return s.partIDs.find(Part{Kind: Uplink, A: leaf})
		}
	}
	return -1
}

// standsOut reports whether so many more retests show a symptom through a culprit than beside it that it is no chance.
func (s *Study) standsOut(c *Culprit, shows func(*flow, *measurement) bool) bool {
	return s.sampleOf(c.fault.part, shows).isWorseThanRestOf(s.sampleOf(s.comparedWith(c.Part), shows))
}

// isWorseThanRestOf reports whether chance is no explanation for a sample's share of slow ones (Fisher's exact test,
// by its largest term).
func (own pathSample) isWorseThanRestOf(all pathSample) bool {
	const byChance = 0.002
	ways := func(p pathSample) float64 {
		return combin.LogGeneralizedBinomial(float64(p.slow+p.fast), float64(p.slow))
	}
	others := pathSample{all.slow - own.slow, all.fast - own.fast}
	if min(others.slow, others.fast) < 0 {
		return false
	}
	oftener := own.slow*others.fast > others.slow*own.fast
	return oftener && ways(own)+ways(others)-ways(all) < math.Log(byChance)
}

// samplesToClear returns how many connections across an uplink meet each of its cables but for one time in a hundred.
func (s *Study) samplesToClear(group int32) int {
	const missed, usualCables = 0.01, 8
	cables := s.width
	if s.Layout.Map != nil && s.Layout.Map.Cabled {
		_, links := s.Layout.Uplinks(int(group))
		cables = len(links)
	}
	if cables == 0 {
		cables = usualCables
	}
	ways := 1 + count(!s.sweep.Kernel.Streams())
	return int(math.Ceil(math.Log(missed) / (float64(ways) * math.Log1p(-1/float64(cables)))))
}

// lacksSamples returns how many more retests it takes to clear an uplink, and the slow or lossy flows to take them from.
// One fast flow does not clear it where nothing tells its cables apart, or where just its flows were slow and fast when retested.
func (s *Study) lacksSamples(part int32) (lacking int, slow []int32) {
	p := s.parts[part]
	singledOut := s.Congestion.Widespread() && s.Congestion.Part == p && s.sweep.Mode != "tcp" && s.Oversubscription <= 1
	if !s.isUplink(p) || !s.Varying && !singledOut && (!s.Routed || len(s.Cables) > 0) {
		return 0, nil
	}
	for _, i := range s.through(part, Both) {
		f := &s.flows[i]
		wasSlow := f.sweep.time > 0 && f.excess(&f.sweep) > s.cutoff+s.logOversubscription(f)
		if !f.blamed && (wasSlow || f.sweep.resent > lossThreshold) && (len(f.retests) == 0 || singledOut) {
			slow = append(slow, i)
		}
	}
	if len(slow) == 0 || s.hasCulprits() {
		return 0, nil
	}
	sample := s.sampleOf(part, s.isSlow)
	lacking = s.samplesToClear(p.A) + outvoting*sample.slow - sample.fast
	if !s.Varying && !singledOut {
		lacking = min(lacking, len(slow))
	}
	return lacking, slow
}

// Unsampled returns the uplinks that had slow or lossy flows, and too few retests to rule a bad cable out.
func (s *Study) Unsampled() (uplinks []Part) {
	for part, p := range s.parts {
		if lacking, _ := s.lacksSamples(int32(part)); lacking > 0 {
			uplinks = append(uplinks, p)
		}
	}
	return uplinks
}

func (s *Study) hasCulprits() bool { return len(s.Slow)+len(s.Lossy)+len(s.Failed) > 0 }

// Narrow returns the uplinks that slowed far more flows of the sweep than others did, and have no more hosts behind
// them. Where packets are sprayed, a slow cable takes only its share of a flow, and shows only under load.
func (s *Study) Narrow() (uplinks []Part) {
	if !s.Varying || s.hasCulprits() || s.Oversubscription > 1 {
		return nil
	}
	inSweep := func(part Part) (sample pathSample) {
		for _, i := range s.through(s.partIDs.find(part), Both) {
			if f := &s.flows[i]; f.sweep.time > 0 && !f.extreme {
				slow := f.excess(&f.sweep) > s.cutoff
				sample.slow, sample.fast = sample.slow+count(slow), sample.fast+count(!slow)
			}
		}
		return sample
	}
	all := inSweep(Part{Kind: Fabric})
	for _, p := range s.parts {
		isAsLarge := func(q Part) bool { return q.Kind == Uplink && q != p && len(s.EndsOf(q)) >= len(s.EndsOf(p)) }
		if p.Kind == Uplink && inSweep(p).isWorseThanRestOf(all) && slices.ContainsFunc(s.parts, isAsLarge) {
			uplinks = append(uplinks, p)
		}
	}
	return uplinks
}

// sampleUplinks plans the retests that uplinks lack, with the slowest flows first.
func (p *planner) sampleUplinks() {
	for part := range int32(len(p.parts)) {
		lacking, slow := p.lacksSamples(part)
		if lacking <= 0 || p.sampleOf(part, p.isSlow).slow >= maxTries {
			continue
		}
		lacking = min(lacking, p.samplesToClear(p.parts[part].A))
		for _, i := range slow {
			lacking -= count(p.chosen[i])
		}
		for range lacking {
			p.add(p.pick(p.slow, slow, func(f *flow) float64 { return -min(f.excess(&f.sweep), 1) }))
		}
	}
}

// contrast plans the retests that a suspect on some paths lacks to stand out.
func (p *planner) contrast(s *search, c *Culprit) {
	if c.Status != Suspected {
		return
	}
	if s == p.lossy {
		for range confirmations {
			p.add(p.pick(s, p.withinLeaf(c), nil))
		}
	}
	if !s.needsContrast(c) {
		return
	}
	all := p.through(p.comparedWith(c.Part), Both)
	if len(all) == 0 {
		for i := range int32(len(p.flows)) {
			all = append(all, i)
		}
	}
	through := p.through(c.fault.part, Both)
	for range confirmations {
		p.add(p.pick(s, without(all, through), func(f *flow) float64 { return float64(count(p.isNear(f))) }))
		if p.Varying {
			p.add(p.pick(s, through, nil))
		}
	}
}
