package model

import (
	"slices"

	"linktest/internal/facts/dip"
	"linktest/results"
)

// A turn is the retests that run at the same time.

// sharedCores stands among the parts for the cores that ranks have in common.
const sharedCores = -1

// pack sorts retests into the fewest turns that it finds, keeping their order where they cannot run together.
func (p *planner) pack(retests []results.Retest) [][]results.Retest {
	var turns [][]results.Retest
	var taken []map[int32]bool // by turn: the parts in use; nil if its retest must be alone
	for _, r := range retests {
		parts, known := p.occupied(r)
		turn := 0
		for ; turn < len(turns); turn++ {
			isTaken := func(part int32) bool { return taken[turn][part] }
			sameTest := (turns[turn][0].Purpose == results.OneWay) == (r.Purpose == results.OneWay)
			if known && taken[turn] != nil && sameTest && !slices.ContainsFunc(parts, isTaken) {
				break
			}
		}
		r.Together = turn < len(turns)
		if !r.Together {
			turns, taken = append(turns, nil), append(taken, nil)
		}
		turns[turn] = append(turns[turn], r)
		if known && taken[turn] == nil {
			taken[turn] = map[int32]bool{}
		}
		for _, part := range parts {
			taken[turn][part] = true
		}
	}
	return turns
}

// occupied returns the hosts and cables that a retest needs to itself, if all of them are known.
// A switch carries all its ports at full rate.
func (p *planner) occupied(r results.Retest) (parts []int32, known bool) {
	i, found := p.index[p.key(flowKey{int32(r.From), r.Cell.To, r.Cell.Label})]
	if !found || len(p.Cables) == 0 || p.HostOf[r.From] == p.HostOf[r.Cell.To] {
		return nil, false
	}
	f := &p.flows[i]
	for _, way := range f.ways {
		cables := 0
		for _, c := range way {
			kind := p.parts[c.part].Kind
			if kind == Cable && c.chance < 1 {
				return nil, false
			}
			if kind == Cable || kind == Port || kind == WholeHost {
				parts = append(parts, c.part)
			}
			cables += count(kind == Cable)
		}
		if cables == 0 && !p.Layout.SameLeaf(p.endOf[f.from], p.endOf[f.to]) {
			return nil, false
		}
	}
	// A link that is ten times slower than the copying leaves a core to several flows.
	const idleFactor = 10
	copying := dip.CoreWait(p.sweep.MessageBytes) - dip.CoreWait(0)
	mostlyIdle := p.bulk() && f.expected() > idleFactor*copying
	if (p.sharesCore(r.From) || p.sharesCore(int(r.Cell.To))) && !mostlyIdle {
		parts = append(parts, sharedCores)
	}
	return parts, true
}

// flushLoose plans the retests that need no control and no distance from others.
func (p *planner) flushLoose() {
	loose := slices.Concat(p.pack(p.plan[p.packed:])...)
	p.plan = append(p.plan[:p.packed], loose...)
	p.packed = len(p.plan)
}
