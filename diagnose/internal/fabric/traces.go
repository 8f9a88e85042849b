package fabric

import (
	"cmp"
	"maps"
	"slices"
)

// Traces is a routed fabric as probes found it.
type Traces struct {
	Layout *Layout
	Cables []Cable

	endOf    []int32
	names    map[string]string
	ways     map[wayKey]way
	lanes    map[hop]int32
	switches map[string]int // by address
	taken    map[position][]int32

	loopback, pairs31 bool
}

type wayKey struct {
	from, to int32 // ranks
	label    uint32
}

// position is a hop of the paths of one leaf: counted from 1 on those that leave it, and from -1 on those that lead to it.
type position struct {
	leaf   int32
	hop    int
	length int // of the paths, in routers
}

func (t *Traces) portName(address string) string { return cmp.Or(t.names[address], address) }

// positionOf ties the way up to the leaf that it leaves, and the way down to the leaf that it leads to.
func (t *Traces) positionOf(w way, i, length int) position {
	if 2*i < length {
		return position{t.Layout.Leaf(w.from), i, length}
	}
	return position{t.Layout.Leaf(w.to), i - length, length}
}

// listLanes notes which lanes were taken where, to guess the hops that were not traced.
func (t *Traces) listLanes(ways []way) {
	t.taken = map[position][]int32{}
	for _, w := range ways {
		if !w.arrived {
			continue
		}
		for i := 1; i < len(w.routers); i++ {
			h, known := hopAt(w.routers, i, t.loopback)
			if !known {
				continue
			}
			at := t.positionOf(w, i, len(w.routers))
			if !slices.Contains(t.taken[at], t.lanes[h]) {
				t.taken[at] = append(t.taken[at], t.lanes[h])
			}
		}
	}
}

// Route appends the lanes from one rank to another under a label. For a hop that was not seen it
// appends each lane that could be it, all equally likely.
func (t *Traces) Route(route []Guess, from, to int32, label uint32) []Guess {
	w, traced := t.ways[wayKey{from, to, label}]
	// A way that led nowhere crossed nothing beyond its last router.
	hops, length := len(w.routers), len(w.routers)
	if !w.arrived || label == 0 {
		length = t.routersBetween(t.endOf[from], t.endOf[to])
	}
	if !traced || label == 0 || hops == 0 {
		w, hops = way{from: t.endOf[from], to: t.endOf[to]}, length
	}
	for i := 1; i < hops; i++ {
		if h, known := hopAt(w.routers, i, t.loopback); known {
			route = append(route, Guess{Lane: t.lanes[h], Chance: 1})
		} else {
			route = t.guess(route, w, i, length)
		}
	}
	return route
}

// routersBetween returns how many routers the shortest path between two ends has, or 0 if that is not known.
func (t *Traces) routersBetween(a, b int32) int {
	if !t.Layout.Knows(a) || !t.Layout.Knows(b) {
		return 0
	}
	return t.Layout.Distance(a, b) + 1
}

// guess appends the lanes that fit between the hops before and after a silent one.
func (t *Traces) guess(route []Guess, w way, i, length int) []Guess {
	// Even the only lane that fits is not certain, since another may never have been seen.
	const trust = 0.95
	before, after := -1, -1
	if i <= len(w.routers) && w.routers[i-1] != "" {
		before = t.switches[w.routers[i-1]]
	}
	if next, known := hopAt(w.routers, i+1, t.loopback); known {
		after, _ = t.ends(t.lanes[next])
	}
	first := len(route)
	for _, lane := range t.taken[t.positionOf(w, i, length)] {
		from, to := t.ends(lane)
		if (before < 0 || from == before) && (after < 0 || to == after) {
			route = append(route, Guess{Lane: lane})
		}
	}
	for g := first; g < len(route); g++ {
		route[g].Chance = trust / float32(len(route)-first)
	}
	return route
}

// ends returns the switches that a lane leaves and leads to.
func (t *Traces) ends(lane int32) (from, to int) {
	switches := t.Cables[lane/2].Switches
	return switches[lane%2], switches[1-lane%2]
}

// DeadEnd returns the last switch that answered on a way which led nowhere.
func (t *Traces) DeadEnd(from, to int32, label uint32) (last int, found bool) {
	w := t.ways[wayKey{from, to, label}]
	if w.arrived || len(w.routers) == 0 {
		return 0, false
	}
	last, found = t.switches[w.routers[len(w.routers)-1]]
	return last, found
}

// Linked reports whether a probe crossed a cable between two switches.
func (t *Traces) Linked(a, b int) bool {
	return slices.ContainsFunc(t.Layout.Map.Switches[a].Links, func(l Link) bool { return l.Peer == b })
}

// Unseen describes a cable between two switches that no probe crossed. Unless the
// names of the ports have it, it goes by an address of each switch.
func (t *Traces) Unseen(lower, upper int) Cable {
	names := [2]string{t.Layout.Map.Switches[lower].Name, t.Layout.Map.Switches[upper].Name}
	cable := Cable{Switches: [2]int{lower, upper}, Ports: names}
	for _, address := range slices.Sorted(maps.Keys(t.names)) {
		near, far := t.names[address], t.names[farEnd(address, t.pairs31)]
		if switchOf(near) == names[0] && switchOf(far) == names[1] {
			cable.Ports = [2]string{near, far}
		}
	}
	return cable
}
