package model

import "slices"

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
	// Most parts are pairs and ports, and growing long lists is costly.
	expected := len(s.flows) + 2*min(len(s.Ends), len(s.flows))
	s.parts, s.visits = make([]Part, 0, expected), make([][]visit, 0, expected)
	w := walker{Study: s, rails: s.rails(), strays: s.mayStray()}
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

func (a *Analysis) isLeaf(p Part) bool { return p.Kind == Switch && a.Layout.LeafAt(int(p.A)) >= 0 }

// isWide reports whether a part stands for several cables, of which only some may be faulty.
func (a *Analysis) isWide(p Part) bool {
	upper := p.Kind == Switch && !a.isLeaf(p) && len(a.Cables) == 0
	return upper || p.Kind == Uplink || p.Kind == Tier || p.Kind == Bundle || p.Kind == Fabric
}

// isOfLeaves reports whether a part joins two leaves among many, which have no cables of their own, or only a few.
func (a *Analysis) isOfLeaves(p Part) bool {
	return p.Kind == Bundle && a.Layout.Groups[p.A].Level == 0 && len(a.Layout.Groups) > 3
}

// mayBePartial reports whether a fault may lie on only some paths through a part. A traced cable may be a LAG.
func (a *Analysis) mayBePartial(p Part) bool {
	return a.isWide(p) || p.Kind == Cable && a.traces != nil
}

// IsEndpoint reports whether a part is in a host, and not between hosts.
func (p Part) IsEndpoint() bool {
	return p.Kind == Port || p.Kind == WholeHost || p.Kind == Core || p.Kind == Rail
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

// timedWays returns the ways of a flow that carry its messages.
func (a *Analysis) timedWays() Side {
	if a.sweep.Kernel.Streams() {
		return wayOut
	}
	return Both
}

// through returns the flows that cross a side of a part for certain.
func (s *Study) through(part int32, side Side) []int32 {
	if part < 0 {
		return nil
	}
	var flows []int32
	for _, v := range s.visits[part] {
		if v.sure&side != 0 {
			flows = append(flows, v.flow)
		}
	}
	return flows
}

// throughPort returns the flows of an end.
func (s *Study) throughPort(end int32) []int32 {
	return s.through(s.partIDs.find(Part{Kind: Port, A: end}), Both)
}
