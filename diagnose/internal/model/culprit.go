package model

import (
	"math"
	"slices"

	"linktest/results"
)

// Status is how far a suspicion holds.
type Status uint8

// The statuses.
const (
	minor     Status = iota // below the threshold, and no culprit
	Suspected               // load or chance would look the same, and retests have not ruled them out
	Found                   // they are ruled out
	Confirmed               // the sequential test of its retests beside controls has come out against it
)

// Culprit is a part that the best explanation holds at fault.
type Culprit struct {
	Part
	Side   Side
	Status Status
	Share  float64 // of the paths through it that are affected
	Since  *int32  // the step in which it turned slow, results.Unknown for the retests, or nil

	Confidence   float64 // that it is this part, if it is any
	Alternatives []Part
	Alike        []int32 // ends that are as slow as this port, and that nothing shows to be on another switch

	Measured, Expected float64 // seconds for a message in its median flow, and the norm for that flow
	Rate               float64 // of failures, lost packets or dips
	Erratic            bool    // its fastest samples are normal
	Steady             bool    // its measurements mostly have about the same fastest sample
	Shared             bool    // its ranks shared cores
	OnSlowPath         bool    // its few failures are of flows that cross a slow part

	WithinHops               bool // a longer path could add as much time
	FastStreams, SlowStreams bool // one-way retests, which a longer path does not slow, show the one or the other
	LongerPath               bool // it is within hops, lies between switches, and no stream through it is slow

	Flows, Affected   int      // measured through it, and of those explained by it
	Samples           int      // of the measurements that show it slow
	Connections       [][2]int // the ranks of all that are affected
	Retests           int      // that show it
	Retested, Control float64  // their median time, and that of their controls or NaN
	Sending           float64  // the time one way out of it, or 0
	Receiving         float64

	Causes map[results.Cause]int
	Steps  []int32 // in which it failed or dipped

	fault      *fault
	redundant  bool // it is likelier more of another fault
	streams    streamTest
	rivals     []*fault
	flows      []int32 // that it explains
	controlled int     // retests, well apart in time, that show it beside a control that does not
	test       series  // how those go on
	tried      int     // retests through it, whatever they show
}

// culprits weighs each fault against its rivals and the retests.
func (s *search) culprits() []*Culprit {
	var culprits []*Culprit
	for _, f := range s.held() {
		c := &Culprit{Part: s.parts[f.part], Side: f.side, Share: f.share, fault: f, flows: s.withdraw(f)}
		if len(c.flows) > 0 {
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
				c.Connections = append(c.Connections, s.flows[i].ranks())
			}
			s.describe(s, c)
			culprits = append(culprits, c)
		}
		s.set(f.part, f)
	}
	return slices.DeleteFunc(culprits, func(c *Culprit) bool { return c.Status == minor || c.redundant })
}

// weigh gives the posterior probability of a culprit among its rivals. Whether it is any is for the retests to say.
func (c *Culprit) weigh(s *search) {
	own, _ := s.gain(c.fault, math.Inf(-1))
	own += s.logPrior(c.fault)
	rivals := slices.DeleteFunc(s.rivals(c.fault, c.flows), func(r *fault) bool {
		return r.part == c.fault.part || s.isSameThing(c, r)
	})
	total := 1.0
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

// findAlike notes the ports that are equally slow and whose switches are not known. They could be sound
// hosts behind one slow uplink, and none is confirmed until it was slow in a retest with another of them.
func (s *Study) findAlike() {
	const maxAlike = 64
	ports := slices.DeleteFunc(slices.Clone(s.Slow), func(c *Culprit) bool {
		return c.Kind != Port || s.Layout.Knows(c.A)
	})
	for _, c := range ports {
		for _, other := range ports {
			if other != c && len(c.Alike) < maxAlike && math.Abs(math.Log(other.Measured/c.Measured)) < s.cutoff {
				c.Alike = append(c.Alike, other.A)
			}
		}
		if len(c.Alike) > 0 && !s.retestedWith(c, c.Alike) {
			c.Status = min(c.Status, Found)
		}
		if s.couldFillASwitch(append([]int32{c.A}, c.Alike...)) {
			// A slow switch of theirs would look the same, and is taken to be as likely as a bad batch in one rack.
			c.weighAgainst(1)
		}
	}
}

// couldFillASwitch reports whether some ends are on a few hosts that follow one another by name.
func (s *Study) couldFillASwitch(ends []int32) bool {
	const fewest = 3
	var names []string
	for _, end := range ends {
		names = append(names, s.Hosts[s.Ends[end].Host].Name)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	between := 0
	for _, host := range s.Hosts {
		between += count(names[0] <= host.Name && host.Name <= names[len(names)-1])
	}
	return len(names) >= fewest && 2*len(names) <= len(s.Hosts) && between == len(names)
}

func (s *Study) retestedWith(c *Culprit, ends []int32) bool {
	return slices.ContainsFunc(s.visits[c.fault.part], func(v visit) bool {
		f := &s.flows[v.flow]
		return len(f.retests) > 0 && (slices.Contains(ends, s.endOf[f.from]) || slices.Contains(ends, s.endOf[f.to]))
	})
}

// doubtSwitches weighs each slow switch against a fault on each port below it, which looks no different.
// That is as likely as the share of the other ports that are about as slow makes it.
func (s *Study) doubtSwitches() {
	for _, c := range s.Slow {
		below := s.EndsOf(c.Part)
		if c.Kind == Tier {
			below = s.Layout.Groups[c.A].Ends
		}
		if c.Kind != Tier && (c.Kind != Switch || len(below) == 0) {
			continue
		}
		ports := 0
		for _, other := range s.Slow {
			ports += count(other.Kind == Port && math.Abs(other.fault.size-c.fault.size) < s.cutoff)
		}
		share := float64(ports) / float64(max(len(s.Ends)-len(below), ports, 1))
		c.weighAgainst(math.Pow(share, float64(len(below))) / math.Exp(s.slow.logPrior(c.fault)))
	}
}
