package model

import (
	"cmp"
	"slices"

	"linktest/internal/facts/dip"
	"linktest/results"
)

// turn is the retests that run at the same time.
type turn struct {
	retests []results.Retest
	taken   map[int32]bool // the parts that they occupy; nil if the one retest must be alone

	needsControl, hasControl bool
}

// series is the retests of one sequential test. They are well apart, and each has a control near it.
type series struct {
	next int  // the earliest turn for the next
	long bool // each outlasts a disturbance by itself
}

// These stand among the parts for the cores that ranks have in common, and for all cables where none is known.
const sharedCores, anyCable = -1, -2

// join adds a retest that occupies some parts, or all if that is nil. It reports whether the turn had room for it.
func (t *turn) join(r results.Retest, parts []int32) bool {
	r.Together = len(t.retests) > 0
	if r.Together {
		sameKernel := (t.retests[0].Purpose == results.OneWay) == (r.Purpose == results.OneWay)
		isTaken := func(part int32) bool { return t.taken[part] }
		if t.taken == nil || parts == nil || !sameKernel || slices.ContainsFunc(parts, isTaken) {
			return false
		}
	} else if parts != nil {
		t.taken = map[int32]bool{}
	}
	t.retests = append(t.retests, r)
	for _, part := range parts {
		t.taken[part] = true
	}
	return true
}

// schedule puts a retest into the earliest turn that has room for it, so that what is asked first is answered first.
// The series may be nil.
func (p *planner) schedule(r results.Retest, in *series) {
	parts, at := p.occupied(r), 0
	if in != nil {
		at = max(in.next, 0)
	}
	if in != nil && len(p.Cables) == 0 {
		parts = nil // a tree may have a host on the wrong leaf, so it is trusted to clear and not to accuse
	}
	for ; ; at++ {
		for len(p.turns) <= at {
			p.turns = append(p.turns, &turn{})
		}
		if p.turns[at].join(r, parts) {
			break
		}
	}
	if in != nil {
		in.next, p.turns[at].needsControl = at+turnsApart(in.long), true
	}
	p.planned++
}

// finish returns the plan, with a control in each empty turn and one near each turn that needs it.
func (p *planner) finish() (plan []results.Retest) {
	used := len(p.sweep.Retests)
	joinControl := func(t *turn) bool {
		used++
		r := p.retestOf(p.controls[used%len(p.controls)], results.Reference)
		t.hasControl = t.join(r, p.occupied(r))
		return t.hasControl
	}
	for _, t := range p.turns {
		if len(t.retests) == 0 && len(p.controls) > 0 {
			joinControl(t)
		}
	}
	for at := 0; at < len(p.turns); at++ {
		end := min(at+burst, len(p.turns))
		hasControl := slices.ContainsFunc(p.turns[max(at-burst+1, 0):end], func(t *turn) bool { return t.hasControl })
		if p.turns[at].needsControl && !hasControl && len(p.controls) > 0 && !joinControl(p.turns[at]) {
			own := &turn{}
			joinControl(own)
			p.turns = slices.Insert(p.turns, min(at+burst-1, end), own)
		}
		plan = append(plan, p.turns[at].retests...)
	}
	return plan
}

// occupied returns the hosts and cables that a retest needs to itself, or nil if some are not known.
// A switch carries all its ports at full rate. An uplink counts as one, since a hash may take in what no probe shows.
func (p *planner) occupied(r results.Retest) (parts []int32) {
	i, found := p.index[p.key(flowKey{int32(r.From), r.Cell.To, r.Cell.Label})]
	if !found || p.HostOf[r.From] == p.HostOf[r.Cell.To] {
		return nil
	}
	f := &p.flows[i]
	for _, way := range f.ways {
		cables := 0
		for _, c := range way {
			kind := p.parts[c.part].Kind
			if kind == Cable && c.chance < 1 {
				return nil
			}
			if kind == Cable || kind == Port || kind == WholeHost || kind == Uplink {
				parts = append(parts, c.part)
			}
			cables += count(kind == Cable)
		}
		switch from := p.endOf[f.from]; {
		case cables > 0, p.Layout.Knows(from) && p.Layout.SameLeaf(from, p.endOf[f.to]):
		case len(p.Cables) > 0:
			return nil
		default:
			parts = append(parts, anyCable)
		}
	}
	// A link that is ten times slower than the copying leaves a core to several flows.
	const idleFactor = 10
	copying := dip.CoreWait(p.sweep.MessageBytes) - dip.CoreWait(0)
	mostlyIdle := p.bulk() && f.expected() > idleFactor*copying
	if (p.sharesCore(r.From) || p.sharesCore(int(r.Cell.To))) && !mostlyIdle {
		parts = append(parts, sharedCores)
	}
	return parts
}

// addUntriedFlows gives the plan of a sampled sweep more to choose from: each end with the next one, which is mostly
// on its leaf, and with a few others. So a suspect gets new partners, and many ports can be retested at once.
func (s *Study) addUntriedFlows() {
	n := len(s.Ends)
	if s.Budget == 0 || len(s.flows) == 0 || len(s.flows) >= min(n*(n-1)/2, maxCells) {
		return
	}
	order := make([]int32, n)
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortStableFunc(order, func(p, q int32) int { return cmp.Compare(s.Layout.Leaf(p), s.Layout.Leaf(q)) })
	for i, end := range order {
		for _, offset := range []int{1, 2, n / 2} {
			from, to := &s.Ends[end], &s.Ends[order[(i+offset)%n]]
			key := s.key(flowKey{from: int32(from.Ranks[0]), to: int32(to.Ranks[0])})
			if _, known := s.index[key]; !known && from.Host != to.Host {
				s.index[key] = int32(len(s.flows))
				s.flows = append(s.flows, flow{flowKey: key, extreme: true})
			}
		}
	}
}
