package model

import (
	"math/rand/v2"
	"slices"

	"linktest/diagnose/internal/cover"
	"linktest/diagnose/internal/fabric"
)

// coverPartners is with how many others each end's route is looked up. A cable
// that carries even a twentieth of one host's routes is then met three times.
const coverPartners = 64

// CoverFlows returns the flows whose cables are known before they are measured, from routes or traces.
func CoverFlows(in Input) []cover.Flow {
	a := newAnalysis(in)
	var flows []cover.Flow
	switch {
	case a.traces != nil:
		flows = a.tracedFlows()
	case a.Router != nil:
		flows = a.routedFlows()
	default:
		return nil
	}
	// In order of rank, the first hosts would take the same partners in every step.
	random := rand.New(rand.NewPCG(uint64(len(flows)), 0))
	random.Shuffle(len(flows), func(i, j int) { flows[i], flows[j] = flows[j], flows[i] })
	return flows
}

func (a *Analysis) coverFlow(from, to int, route []fabric.Guess) cover.Flow {
	f := cover.Flow{Ranks: [2]int{min(from, to), max(from, to)}, Ends: [2]int32{a.endOf[from], a.endOf[to]}}
	f.Channels = make([]int32, len(route))
	for i, hop := range route {
		f.Channels[i] = hop.Channel
	}
	return f
}

// routedFlows pairs each end with some on its own switch, and with others at random.
func (a *Analysis) routedFlows() []cover.Flow {
	const neighbours = 2
	var flows []cover.Flow
	var route []fabric.Guess
	seen := map[[2]int32]bool{}
	add := func(p, q int32) {
		key := [2]int32{min(p, q), max(p, q)}
		from, to := a.Layout.Adapter[p], a.Layout.Adapter[q]
		if seen[key] || a.Ends[p].Host == a.Ends[q].Host {
			return
		}
		seen[key] = true
		// An end that the map lacks is still to be tested.
		route = route[:0]
		if from >= 0 && to >= 0 {
			route, _ = a.Router.Route(route, from, to)
			route, _ = a.Router.Route(route, to, from)
		}
		first, second := a.Ends[p].Ranks, a.Ends[q].Ranks
		flows = append(flows, a.coverFlow(first[int(q)%len(first)], second[int(p)%len(second)], route))
	}
	for _, group := range a.Layout.Groups {
		for i := 0; i < len(group.Ends) && group.Level == 0; i++ {
			for next := 1; next <= neighbours; next++ {
				add(group.Ends[i], group.Ends[(i+next)%len(group.Ends)])
			}
		}
	}
	ends := int32(len(a.Ends))
	random := rand.New(rand.NewPCG(uint64(ends), 1))
	for p := range ends {
		for q := range min(ends, coverPartners) {
			if ends > coverPartners {
				q = random.Int32N(ends)
			}
			add(p, q)
		}
	}
	return flows
}

// tracedFlows returns the flows that have a path in the sweep, and those within a leaf, which need none.
func (a *Analysis) tracedFlows() []cover.Flow {
	var flows []cover.Flow
	var unseen []fabric.Cable
	traced := map[[2]int]bool{}
	for _, p := range a.sweep.Paths {
		if uint(p.From) >= uint(len(a.endOf)) || uint(p.To) >= uint(len(a.endOf)) {
			continue
		}
		var route []fabric.Guess
		dead := false
		for _, way := range [][2]int32{{int32(p.From), int32(p.To)}, {int32(p.To), int32(p.From)}} {
			route = a.traces.Route(route, way[0], way[1], p.Label)
			// A dead cable must be measured too, or the run would not show it.
			for _, cable := range a.traces.Beyond(way[0], way[1], p.Label) {
				if !slices.Contains(unseen, cable) {
					unseen = append(unseen, cable)
				}
				channel := 2 * (len(a.Cables) + slices.Index(unseen, cable))
				route, dead = append(route, fabric.Guess{Channel: int32(channel), Chance: 1}), true
			}
		}
		traced[[2]int{min(p.From, p.To), max(p.From, p.To)}] = true
		// Where a router stayed silent, the flow might collide with any other.
		isGuess := func(hop fabric.Guess) bool { return hop.Chance < 1 }
		if dead || !slices.ContainsFunc(route, isGuess) {
			flows = append(flows, a.coverFlow(p.From, p.To, slices.DeleteFunc(route, isGuess)))
		}
	}
	for _, group := range a.Layout.Groups {
		for i := 1; i < len(group.Ends) && group.Level == 0; i++ {
			p, q := &a.Ends[group.Ends[i-1]], &a.Ends[group.Ends[i]]
			f := a.coverFlow(p.Ranks[0], q.Ranks[0], nil)
			if p.Host != q.Host && !traced[f.Ranks] {
				flows = append(flows, f)
			}
		}
	}
	return flows
}

// Covered reports for each of the known cables whether flows crossed it in both directions for certain.
func (s *Study) Covered() []bool {
	covered := make([]bool, len(s.Cables))
	for c := range covered {
		part := s.partIDs.find(Part{Kind: Cable, A: int32(c)})
		if part < 0 {
			continue
		}
		var crossed Side
		for _, v := range s.visits[part] {
			f := &s.flows[v.flow]
			if f.measured() || f.failed() {
				crossed |= v.sure & s.timedWays()
			}
		}
		covered[c] = crossed&Forward != 0 && crossed&Reverse != 0
	}
	return covered
}
