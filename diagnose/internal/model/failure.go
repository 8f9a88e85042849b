package model

import (
	"slices"

	"linktest/results"
)

// failure is the symptom of carrying nothing. Its level is the share of the flows through a part that fail.
type failure struct{ *Study }

const (
	// certain is the level of a part through which every flow fails.
	certain = 0.999
	// died is that of one through which every flow has failed since the first did. To it is added for
	// how many steps before the retests that has lasted.
	died = 1
)

func (failure) combine(a, b float64) float64 { return max(a, b) }

func (s failure) likelihood(f *flow, out, back float64) (all, alone float64) {
	// No flow fails without a cause: explaining one is worth more than any part's prior costs.
	const causeless = 1e-18
	level := max(out, back)
	workedSince := len(f.retests) > 0 || s.age(f) < level-died
	switch {
	case f.failed():
		return min(max(level, causeless), 1), 1
	case f.best() != nil && (level < died || workedSince):
		return 1 - min(level, certain), 1
	}
	return 1, 1
}

func (failure) propose(s *search, part int32) []fault {
	if s.parts[part].Kind == Fabric && s.joinsTwoLeaves() {
		return nil // their bundle says more
	}
	var faults []fault
	for _, side := range s.sides(part, false) {
		failed, tried := 0, 0
		for _, v := range s.visits[part] {
			f := &s.flows[v.flow]
			if v.sure&side == 0 || !f.failed() && f.best() == nil {
				continue
			}
			// A flow whose failure is certain anyway says nothing of this part.
			if out, back := s.levels(f); max(out, back) < certain {
				failed += count(f.failed())
				tried++
			}
		}
		if failed > 0 && failed < tried && s.parts[part].Kind != Pair {
			faults = append(faults, s.proposeDeath(part, side)...)
		}
		// One flow speaks of its pair, of its host if it stays there, or of a cable that no other has crossed.
		kind := s.parts[part].Kind
		narrowest := kind == Pair || s.within && kind == WholeHost || kind == Cable && tried == 1
		if failed == 0 || failed == 1 && !narrowest {
			continue
		}
		f := fault{part: part, side: side, level: certain, share: 1}
		if failed < tried {
			f.level = float64(failed) / float64(tried)
			f.logPenalty = logPriorOfShare(f.level, tried)
		}
		faults = append(faults, f)
	}
	return faults
}

// proposeDeath supposes that a part has carried nothing since a flow through it first failed.
func (s *Study) proposeDeath(part int32, side Side) []fault {
	step := s.diedIn(part, side)
	if step == nil {
		return nil
	}
	f := fault{part: part, side: side, level: died, share: 1, logPenalty: s.logPriorOfOnset()}
	if *step != results.Unknown {
		f.level += float64(max(s.lastStep-*step+1, 0))
	}
	return []fault{f}
}

// diedIn returns the step in which a flow through a part first failed, or results.Unknown for a retest.
// It returns nil if one has worked since.
func (s *Study) diedIn(part int32, side Side) *int32 {
	first, lastWorking := int32(results.Unknown), int32(0)
	for _, i := range s.through(part, side) {
		switch f := &s.flows[i]; {
		case len(f.retests) > 0, f.sweep.time > 0 && f.sweep.turn == results.Unknown:
			return nil
		case f.failed():
			for _, step := range f.trouble.failures {
				if first == results.Unknown || step != results.Unknown && step < first {
					first = step
				}
			}
		case f.sweep.time > 0:
			lastWorking = max(lastWorking, f.sweep.turn)
		}
	}
	if first != results.Unknown && first < lastWorking {
		return nil
	}
	return &first
}

// AllDied reports whether no flow at all has had a time since the first one failed.
func (s *Study) AllDied() bool {
	isEarly := func(step int32) bool { return step != results.Unknown && step <= s.lastStep }
	failedEarly := func(c *Culprit) bool { return slices.ContainsFunc(c.Steps, isEarly) }
	return s.lastStep > 0 && len(s.retested) == 0 && !slices.ContainsFunc(s.Failed, failedEarly)
}

func (failure) describe(s *search, c *Culprit) {
	c.Status, c.Rate, c.Causes = Found, min(c.fault.level, died), map[results.Cause]int{}
	for _, i := range c.flows {
		t := s.flows[i].trouble
		if t == nil {
			continue
		}
		for cause, n := range t.causes {
			c.Causes[cause] += n
		}
		c.Steps = append(c.Steps, t.failures...)
	}
	// Flows that another fault breaks too say nothing of this one.
	c.Flows = c.Affected
	for _, i := range s.through(c.fault.part, c.Side) {
		c.Flows += count(s.flows[i].measured() && !s.flows[i].failed() && c.Rate != died)
	}
	if c.Rate == died {
		c.Since = s.diedIn(c.fault.part, c.Side)
	}
	all := func(is func(flow int32) bool) bool {
		return !slices.ContainsFunc(c.flows, func(i int32) bool { return s.flows[i].failed() && !is(i) })
	}
	c.OnSlowPath = len(c.flows) < confirmations && all(s.mayBeSlowed)
	// More failures than were likely, of flows that may have crossed a dead part, are more of that fault.
	c.redundant = c.Rate < certain && all(func(i int32) bool { return s.worst(&s.flows[i]) >= certain })
}

// mayBeSlowed reports whether a flow crosses a part that is found slow on all or some of its paths.
func (s *Study) mayBeSlowed(flow int32) bool {
	return slices.ContainsFunc(s.Slow, func(c *Culprit) bool {
		return c.Status >= Found && c.fault.matters && s.crosses(flow, c.fault)
	})
}
