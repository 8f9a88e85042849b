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
	Since  *int32  // the step in which it turned slow or died, results.Unknown for the retests, or nil

	Confidence   float64 // that it is this part, if it is any
	Alternatives []Part
	Through      *Culprit // a wider one that its flows may cross unseen, or nil
	Alike        []int32  // ends that are as slow as this port, and that nothing shows to be on another switch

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
				c.Flows += count(v.sure&f.side != 0 && s.flows[v.flow].informative())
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
