package model

import (
	"cmp"
	"math"
	"slices"

	"linktest/results"
)

// Status is how far a suspicion holds.
type Status uint8

// The statuses.
const (
	Minor     Status = iota // below the threshold
	Distant                 // no more than hops and fibre can add
	Suspected               // load or chance would look the same, and retests have not ruled them out
	Found                   // a fault, though retests have not singled it out
	Confirmed               // retests beside controls show it, and leave nothing else
)

// Culprit is a part that the best explanation holds at fault.
type Culprit struct {
	Part
	Side   Side
	Status Status
	Share  float64 // of the paths through it that are affected

	Confidence   float64
	Alternatives []Part
	Alike        []int32 // ends that are as slow as this port, and that nothing shows to be on another switch

	Measured, Expected float64 // seconds for a message that crosses it both ways, and the same if it were sound
	Rate               float64 // of failures, lost packets or dips
	Erratic            bool    // its fastest samples are normal
	Steady             bool    // its slow retests all have about the same fastest sample
	LongerPath         bool    // streams through it are fast, whatever the size of their messages
	FullBandwidth      bool    // a stream through it is as fast as one that avoids it
	Shared             bool    // its ranks shared cores

	Flows, Affected   int // measured through it, and of those explained by it
	Examples          [][2]int
	Retests           int     // that show it
	Retested, Control float64 // their median time, and that of their controls or NaN
	Sending           float64 // the time one way out of it, or 0
	Receiving         float64

	Causes map[results.Cause]int
	Steps  []int32 // in which it failed or dipped

	fault      *fault
	echo       bool // it is likelier more of another fault
	streams    streamTest
	rivals     []*fault
	flows      []int32 // that it explains
	controlled int     // retests, well apart in time, that show it beside a control that does not
	apart      int     // the same, with or without a control
	tried      int     // retests through it, whatever they show
}

const maxExamples = 64

func appendExample(examples [][2]int, f *flow) [][2]int {
	if len(examples) < maxExamples {
		examples = append(examples, [2]int{int(f.from), int(f.to)})
	}
	return examples
}

// culprits weighs each fault against its rivals and the retests.
func (s *search) culprits() []*Culprit {
	var culprits []*Culprit
	for _, f := range s.held() {
		c := &Culprit{Part: s.parts[f.part], Side: f.side, Share: f.share, fault: f, flows: s.withdraw(f)}
		if len(c.flows) > 0 && s.matters(f) {
			if !s.isFirstRound() {
				c.weigh(s)
			}
			c.Affected = len(c.flows)
			for _, v := range s.visits[f.part] {
				flow := &s.flows[v.flow]
				c.Flows += count(v.sure&f.side != 0 &&
					(flow.informative() || s == s.failed && (flow.measured() || flow.failed())))
			}
			c.Flows = max(c.Flows, c.Affected)
			for _, i := range c.flows {
				c.Examples = appendExample(c.Examples, &s.flows[i])
			}
			s.describe(s, c)
			s.offerCommonEnd(c)
			culprits = append(culprits, c)
		}
		s.set(f.part, f)
	}
	culprits = s.withoutEchoes(culprits)
	s.findAlike(culprits)
	s.doubtSwitches(culprits)
	return culprits
}

// offerCommonEnd lists a port as an alternative to a longer path, if all flows that take the path end at that port.
// Such a path would be the port's alone, and a slow host must not pass for distance.
func (s *Study) offerCommonEnd(c *Culprit) {
	if c.Status != Distant || c.IsEndpoint() || len(c.flows) < confirmations {
		return
	}
	first := &s.flows[c.flows[0]]
	for _, end := range []int32{s.endOf[first.from], s.endOf[first.to]} {
		avoids := func(i int32) bool { return s.endOf[s.flows[i].from] != end && s.endOf[s.flows[i].to] != end }
		port := Part{Kind: Port, A: end}
		if !slices.ContainsFunc(c.flows, avoids) && !slices.Contains(c.Alternatives, port) {
			c.Alternatives = append(c.Alternatives, port)
		}
	}
}

// withoutEchoes leaves out the pairs, bundles and vague faults that lie on the paths of a stronger vague one.
// One unknown cable slows an irregular set of flows, and those are likelier more of it than faults of their own.
func (s *search) withoutEchoes(culprits []*Culprit) []*Culprit {
	vague := slices.DeleteFunc(slices.Clone(culprits), func(c *Culprit) bool {
		return c.Share == 1 || c.Status < Found
	})
	return slices.DeleteFunc(culprits, func(c *Culprit) bool {
		if c.Share == 1 && c.Kind != Pair && c.Kind != Bundle {
			return c.echo
		}
		return c.echo || slices.ContainsFunc(vague, func(v *Culprit) bool {
			stronger := c.Share == 1 || cmp.Or(cmp.Compare(v.Affected, c.Affected), cmp.Compare(c.Flows, v.Flows)) > 0
			shared := 0
			for _, i := range c.flows {
				shared += count(slices.ContainsFunc(s.flows[i].ways[0], func(x crossing) bool {
					return x.part == v.fault.part
				}))
			}
			return stronger && 2*shared > len(c.flows)
		})
	})
}

// weigh gives the posterior probability of a culprit among its rivals and no fault at all.
func (c *Culprit) weigh(s *search) {
	own, _ := s.gain(c.fault, math.Inf(-1))
	own += s.logPrior(c.fault)
	rivals := slices.DeleteFunc(s.rivals(c.fault, c.flows), func(r *fault) bool {
		return r.part == c.fault.part || s.isSameThing(c, r)
	})
	total := 1 + math.Exp(-own)
	for _, r := range rivals {
		total += math.Exp(r.score - own)
	}
	c.Confidence = 1 / (1 + math.Pow(total-1, tempering))
	for _, r := range rivals {
		if math.Exp(r.score-own)/total >= nearTie {
			c.rivals, c.Alternatives = append(c.rivals, r), append(c.Alternatives, s.parts[r.part])
		}
	}
}

// weighAgainst lowers a culprit's confidence for one more explanation, which is so many times as likely as it.
func (c *Culprit) weighAgainst(odds float64) {
	c.Confidence /= 1 + odds*c.Confidence
}

// isSameThing reports whether a rival is only another name for a culprit, as an uplink is for its only cable.
func (s *search) isSameThing(c *Culprit, rival *fault) bool {
	part := s.parts[rival.part]
	if c.Kind == Pair && part.Kind == Pair || c.IsEndpoint() || !s.isWide(part) {
		return false
	}
	sameFlows := len(s.visits[rival.part]) == len(s.visits[c.fault.part])
	return sameFlows && (c.Kind == Cable || part.Kind == Fabric)
}

func (c *Culprit) couldBeUplink() bool {
	return slices.ContainsFunc(c.Alternatives, func(p Part) bool { return p.Kind == Uplink || p.Kind == Bundle })
}

// isRaised reports whether the faults slow a flow by enough to matter.
func (s *search) isRaised(f *flow) bool { return s.predicted(f) > f.expected()*(1+s.Threshold/2) }

// findAlike notes the ports that are equally slow and whose switches are not known. They could be sound
// hosts behind one slow uplink, and none is confirmed until it was slow in a retest with another of them.
func (s *search) findAlike(culprits []*Culprit) {
	const maxAlike = 64
	ports := slices.DeleteFunc(slices.Clone(culprits), func(c *Culprit) bool {
		return c.Kind != Port || c.Status < Suspected || c.Measured == 0 || s.Layout.Knows(c.A)
	})
	for _, c := range ports {
		for _, other := range ports {
			if other != c && len(c.Alike) < maxAlike && math.Abs(math.Log(other.Measured/c.Measured)) < s.bar {
				c.Alike = append(c.Alike, other.A)
			}
		}
		if len(c.Alike) > 0 && c.Status == Confirmed && !s.retestedWith(c, c.Alike) {
			c.Status = Found
		}
		if s.areNeighbours(append([]int32{c.A}, c.Alike...)) {
			// A slow switch of theirs would look the same, and is taken to be as likely as a bad batch in one rack.
			c.weighAgainst(1)
		}
	}
}

// areNeighbours reports whether some ends are on several hosts that follow one another, as those of a switch mostly do.
func (s *Study) areNeighbours(ends []int32) bool {
	var hosts []int32
	for _, end := range ends {
		hosts = append(hosts, s.Ends[end].Host)
	}
	slices.Sort(hosts)
	hosts = slices.Compact(hosts)
	return len(hosts) > 1 && int(hosts[len(hosts)-1]-hosts[0]) == len(hosts)-1
}

func (s *Study) retestedWith(c *Culprit, ends []int32) bool {
	return slices.ContainsFunc(s.visits[c.fault.part], func(v visit) bool {
		f := &s.flows[v.flow]
		return len(f.retests) > 0 && (slices.Contains(ends, s.endOf[f.from]) || slices.Contains(ends, s.endOf[f.to]))
	})
}

// doubtSwitches weighs each slow switch against the same fault on each port below it, which looks no different.
// That is as likely as the share of the other ports that are just as slow makes it.
func (s *search) doubtSwitches(culprits []*Culprit) {
	for _, c := range culprits {
		if c.Kind != Switch && c.Kind != Tier || c.Measured == 0 {
			continue
		}
		below := s.EndsOf(c.Part)
		if c.Kind == Tier {
			below = s.Layout.Groups[c.A].Ends
		}
		alike := 0
		for _, other := range culprits {
			alike += count(other.Kind == Port && math.Abs(math.Log(other.Measured/c.Measured)) < s.bar)
		}
		if len(below) == 0 || alike == 0 {
			continue
		}
		share := float64(alike) / float64(max(len(s.Ends)-len(below), alike))
		odds := math.Pow(share, float64(len(below))) / math.Exp(s.logPrior(c.fault))
		c.weighAgainst(odds)
		if odds > 1 {
			c.Status = min(c.Status, Found)
		}
	}
}
