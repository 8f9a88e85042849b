package model

import (
	"slices"

	"linktest/diagnose/internal/fabric"
)

// Kind is the sort of thing that a part is.
type Kind int32

// The kinds, with what a part's A and B stand for.
const (
	Port      Kind = iota // A: an end. Of a host with one end, this is the host
	WholeHost             // A: a host with several ends
	Core                  // A: a rank that shares its end with others
	Pair                  // A, B: ends
	Cable                 // A: an index into Analysis.Cables
	Switch                // A: a switch of the map
	Tier                  // A: a group with several switches at its top
	Uplink                // A: a group
	Bundle                // A, B: groups
	Rail                  // A: the first end whose adapter has this name
	CrossRail             // all that lies between rails
	Fabric                // all that lies between leaves
)

// Part is something that flows cross, and that can be at fault.
type Part struct {
	Kind Kind
	A, B int32
}

// Side is the directions of a part that a fault is in. Forward is sending, the way up, from A
// to B, or along a cable from its first end. Reverse is the other.
type Side uint8

// The sides. A bit stands for a direction of the part on one way of a flow: the low two on the way out.
const (
	Forward Side = 0b0101
	Reverse Side = 0b1010
	Both         = Forward | Reverse

	wayOut  Side = 0b0011
	wayBack Side = 0b1100
)

var directions = [2]Side{Forward, Reverse}

// crossing is a part on one way of a flow.
type crossing struct {
	part   int32
	chance float32 // 1 where the path is known
	side   Side
}

// visit is a flow that may have crossed a part.
type visit struct {
	flow int32
	sure Side // where it did for certain
}

// crossParts works out the parts of every flow.
func (s *Study) crossParts() {
	s.partIDs = partIndex{sparse: make(map[uint64]int32, len(s.flows))}
	w := walker{Study: s, rails: s.rails(), children: s.Layout.Children()}
	var store []crossing
	for i := range s.flows {
		f := &s.flows[i]
		for way, ranks := range [2][2]int32{{f.from, f.to}, {f.to, f.from}} {
			w.way = w.way[:0]
			w.walk(ranks[0], ranks[1], f)
			// One allocation serves many flows.
			if len(store)+len(w.way) > cap(store) {
				store = make([]crossing, 0, max(len(w.way), min(len(s.flows), 512)*len(w.way)))
			}
			store = append(store, w.way...)
			f.ways[way] = slices.Clip(store[len(store)-len(w.way):])
			for _, c := range w.way {
				s.visit(int32(i), c, [2]Side{wayOut, wayBack}[way])
			}
		}
	}
}

func (s *Study) visit(flow int32, c crossing, way Side) {
	visits := s.visits[c.part]
	if len(visits) == 0 || visits[len(visits)-1].flow != flow {
		visits = append(visits, visit{flow: flow})
	}
	if c.chance == 1 {
		visits[len(visits)-1].sure |= c.side & way
	}
	s.visits[c.part] = visits
}

// rails returns for each end the first one whose adapter has the same name, or -1 if its host has no other.
func (s *Study) rails() []int32 {
	first := map[string]int32{}
	rails := slices.Repeat([]int32{-1}, len(s.Ends))
	for e := range s.Ends {
		end := &s.Ends[e]
		if len(end.Ranks) == len(s.Hosts[end.Host].Ranks) {
			continue
		}
		if _, known := first[end.Device.Name]; !known {
			first[end.Device.Name] = int32(e)
		}
		rails[e] = first[end.Device.Name]
	}
	return rails
}

// walker follows one way of a flow.
type walker struct {
	*Study
	rails    []int32
	children map[int]int // by group, or -1 for the top: how many groups lie right below
	way      []crossing
	lanes    []fabric.Guess
}

// partIndex numbers the parts. Most kinds are looked up for every flow, and so go by a list.
type partIndex struct {
	dense  [Fabric + 1][]int32 // by kind and A: the number plus 1
	sparse map[uint64]int32    // likewise, of the kinds that have a B
}

// key returns the key of a part in the map, and whether it belongs there.
func (p Part) key() (key uint64, sparse bool) {
	return uint64(p.Kind)<<56 | uint64(p.A)<<28 | uint64(p.B), p.Kind == Pair || p.Kind == Bundle
}

// find returns a part's number, or -1.
func (x *partIndex) find(p Part) int32 {
	if key, sparse := p.key(); sparse {
		return x.sparse[key] - 1
	}
	if int(p.A) >= len(x.dense[p.Kind]) {
		return -1
	}
	return x.dense[p.Kind][p.A] - 1
}

func (x *partIndex) add(p Part, id int32) {
	if key, sparse := p.key(); sparse {
		x.sparse[key] = id + 1
		return
	}
	for int(p.A) >= len(x.dense[p.Kind]) {
		x.dense[p.Kind] = append(x.dense[p.Kind], 0)
	}
	x.dense[p.Kind][p.A] = id + 1
}

func (w *walker) cross(p Part, side Side, chance float32) {
	id := w.partIDs.find(p)
	if id < 0 {
		id = int32(len(w.parts))
		w.partIDs.add(p, id)
		w.parts, w.visits = append(w.parts, p), append(w.visits, nil)
	}
	w.way = append(w.way, crossing{id, chance, side})
}

func (w *walker) pass(kind Kind, a int32, side Side) { w.cross(Part{Kind: kind, A: a}, side, 1) }

func (w *walker) between(kind Kind, a, b int32) {
	side := Forward
	if a > b {
		a, b, side = b, a, Reverse
	}
	w.cross(Part{kind, a, b}, side, 1)
}

// walk is the one place that says which parts lie between two ranks.
func (w *walker) walk(from, to int32, f *flow) {
	a, b := w.endOf[from], w.endOf[to]
	if w.within {
		w.pass(WholeHost, w.HostOf[from], Both)
		w.pass(Core, from, Forward)
		w.pass(Core, to, Reverse)
	} else {
		w.passEnd(from, Forward)
		w.passEnd(to, Reverse)
		w.between(Pair, a, b)
		w.passSwitches(a, b, w.route(from, to, f))
	}
	if w.rails[a] != w.rails[b] && min(w.rails[a], w.rails[b]) >= 0 {
		w.pass(CrossRail, 0, Both)
	}
}

func (w *walker) passEnd(rank int32, side Side) {
	end := w.endOf[rank]
	w.pass(Port, end, side)
	if len(w.Ends[end].Ranks) > 1 {
		w.pass(Core, rank, side)
	}
	if w.rails[end] >= 0 {
		w.pass(WholeHost, w.Ends[end].Host, side)
		w.pass(Rail, w.rails[end], side)
	}
}

// route passes the cables between two ranks and the switches between those, and reports whether they are known.
func (w *walker) route(from, to int32, f *flow) bool {
	a, b := w.endOf[from], w.endOf[to]
	known := false
	w.lanes = w.lanes[:0]
	switch {
	case w.traces != nil && f.failed() && w.leadsNowhere(f):
		return true // the cables that its probes crossed work, and the dead one shows no address
	case w.traces != nil:
		w.lanes = w.traces.Route(w.lanes, from, to, f.label)
	case w.Router != nil && w.Layout.Adapter[a] >= 0 && w.Layout.Adapter[b] >= 0:
		w.lanes, known = w.Router.Route(w.lanes, w.Layout.Adapter[a], w.Layout.Adapter[b])
	}
	for _, lane := range w.lanes {
		cable, direction := lane.Lane/2, lane.Lane%2
		w.cross(Part{Kind: Cable, A: cable}, directions[direction], lane.Chance)
		next := w.Cables[cable].Switches[1-direction]
		if leaf := w.Layout.LeafAt(next); leaf < 0 || leaf != w.Layout.Leaf(b) {
			w.cross(Part{Kind: Switch, A: int32(next)}, Both, lane.Chance)
		}
	}
	return known || len(w.lanes) > 0
}

func (w *walker) leadsNowhere(f *flow) bool {
	_, out := w.traces.DeadEnd(f.from, f.to, f.label)
	_, back := w.traces.DeadEnd(f.to, f.from, f.label)
	return out || back
}

// passSwitches climbs from both leaves to the group that holds them.
func (w *walker) passSwitches(a, b int32, routed bool) {
	l := w.Layout
	up, down := l.Leaf(a), l.Leaf(b)
	if up != down || up < 0 {
		w.pass(Fabric, 0, Both)
	}
	top := l.Common(up, down)
	if up < 0 || down < 0 {
		// The end that has no place may be on the other's leaf.
		w.climb(up, top, Forward, 0.5, routed)
		w.climb(down, top, Reverse, 0.5, routed)
		return
	}
	p, q := w.climb(up, top, Forward, 1, routed), w.climb(down, top, Reverse, 1, routed)
	if up != down {
		w.between(Bundle, p, q)
	}
	if top >= 0 && !w.joinsOnlyTwo(top) {
		w.passTop(top, 1, routed)
	}
}

// joinsOnlyTwo reports whether a group is the root of two others. Their uplinks and its switches are then all one bundle.
func (w *walker) joinsOnlyTwo(group int32) bool {
	return (group < 0 || w.Layout.Groups[group].Parent < 0) && w.children[int(group)] == 2
}

// JoinsAll reports whether a bundle is all that lies between the only two groups of the top level.
func (a *Analysis) JoinsAll(bundle Part) bool {
	w := walker{Study: a.Between, children: a.Layout.Children()}
	return w.joinsOnlyTwo(int32(a.Layout.Groups[bundle.A].Parent))
}

// climb passes the groups from a leaf up to the one below top, and returns that.
func (w *walker) climb(leaf, top int32, side Side, chance float32, routed bool) (last int32) {
	for g := leaf; g >= 0 && g != top; g = int32(w.Layout.Groups[g].Parent) {
		parent := int32(w.Layout.Groups[g].Parent)
		if g == leaf {
			w.passTop(g, 1, routed)
		} else if !w.joinsOnlyTwo(g) {
			w.passTop(g, chance, routed)
		}
		if !w.joinsOnlyTwo(parent) && (parent >= 0 || w.children[-1] > 1) {
			w.cross(Part{Kind: Uplink, A: g}, side, chance)
		}
		last = g
	}
	return last
}

// passTop passes the switches at the top of a group. A route has already named the ones above the leaves.
func (w *walker) passTop(g int32, chance float32, routed bool) {
	switch group := &w.Layout.Groups[g]; {
	case len(group.Switches) > 1 || len(group.Switches) == 0 && group.Level > 0 && w.Layout.Map == nil:
		w.cross(Part{Kind: Tier, A: g}, Both, chance)
	case len(group.Switches) == 1 && (group.Level == 0 || !routed):
		w.cross(Part{Kind: Switch, A: int32(group.Switches[0])}, Both, chance)
	}
}

// EndsOf returns the ends that a part is on, or that lie behind it.
func (a *Analysis) EndsOf(p Part) []int32 {
	switch p.Kind {
	case Port:
		return []int32{p.A}
	case Core:
		return []int32{a.endOf[p.A]}
	case Pair:
		return []int32{p.A, p.B}
	case WholeHost:
		var ends []int32
		for _, rank := range a.Hosts[p.A].Ranks {
			ends = append(ends, a.endOf[rank])
		}
		return slices.Compact(slices.Sorted(slices.Values(ends)))
	case Uplink:
		return a.Layout.Groups[p.A].Ends
	case Bundle:
		first, second := a.Layout.Groups[p.A].Ends, a.Layout.Groups[p.B].Ends
		if len(first) < len(second) {
			return first
		}
		return second
	case Switch:
		if leaf := a.Layout.LeafAt(int(p.A)); leaf >= 0 {
			return a.Layout.Groups[leaf].Ends
		}
	case Cable, Tier, Rail, CrossRail, Fabric:
	}
	return nil
}

// isWide reports whether a part stands for several cables, of which only some may be faulty.
func (a *Analysis) isWide(p Part) bool {
	upper := p.Kind == Switch && a.Layout.LeafAt(int(p.A)) < 0 && len(a.Cables) == 0
	return upper || p.Kind == Uplink || p.Kind == Tier || p.Kind == Bundle || p.Kind == Fabric
}

// IsEndpoint reports whether a part is in a host, and not between hosts.
func (p Part) IsEndpoint() bool {
	return p.Kind == Port || p.Kind == WholeHost || p.Kind == Core || p.Kind == Rail
}
