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
	channels map[hop]int32
	switches map[string]int // by address
	taken    map[position][]int32

	loopback, pairs31 bool
}

type wayKey struct {
	from, to int32 // ranks
	label    uint32
}

// position is a hop of the paths of one leaf: counted from 1 on those that leave it,
// and from -1 on those that lead to it.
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

// listChannels notes which channels were taken where, to guess the hops that were not traced.
func (t *Traces) listChannels(ways []way) {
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
			if !slices.Contains(t.taken[at], t.channels[h]) {
				t.taken[at] = append(t.taken[at], t.channels[h])
			}
		}
	}
}

// Route appends the channels from one rank to another under a label. For a hop that was not seen it
// appends each channel that could be it, all equally likely.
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
			route = append(route, Guess{Channel: t.channels[h], Chance: 1})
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

// guess appends the channels that fit between the hops before and after a silent one.
func (t *Traces) guess(route []Guess, w way, i, length int) []Guess {
	// Even the only channel that fits is not certain, since another may never have been seen.
	const trust = 0.95
	before, after := -1, -1
	if i <= len(w.routers) && w.routers[i-1] != "" {
		before = t.switches[w.routers[i-1]]
	}
	if next, known := hopAt(w.routers, i+1, t.loopback); known {
		after, _ = t.ends(t.channels[next])
	}
	first := len(route)
	for _, channel := range t.taken[t.positionOf(w, i, length)] {
		from, to := t.ends(channel)
		if (before < 0 || from == before) && (after < 0 || to == after) {
			route = append(route, Guess{Channel: channel})
		}
	}
	for g := first; g < len(route); g++ {
		route[g].Chance = trust / float32(len(route)-first)
	}
	return route
}

// ends returns the switches that a channel leaves and leads to.
func (t *Traces) ends(channel int32) (from, to int) {
	switches := t.Cables[channel/2].Switches
	return switches[channel%2], switches[1-channel%2]
}

// LeadsNowhere reports whether some routers answered on a way, and its end did not.
func (t *Traces) LeadsNowhere(from, to int32, label uint32) bool {
	w := t.ways[wayKey{from, to, label}]
	return !w.arrived && len(w.routers) > 0
}

// Beyond returns the cables that would continue a way which led nowhere, and that no probe ever crossed.
// A dead cable shows no address, so it is one of those.
func (t *Traces) Beyond(from, to int32, label uint32) (cables []Cable) {
	if !t.LeadsNowhere(from, to, label) {
		return nil
	}
	w, l := t.ways[wayKey{from, to, label}], t.Layout
	last, answered := t.switches[w.routers[len(w.routers)-1]]
	// The next switch is below the last if that is above the destination, and else above it.
	for _, end := range []int32{w.to, w.from} {
		for g := l.Leaf(end); answered && g >= 0 && l.Groups[g].Parent >= 0; g = int32(l.Groups[g].Parent) {
			lower, upper := l.Groups[g].Switches, l.Groups[l.Groups[g].Parent].Switches
			switch {
			case slices.Contains(upper, last) && end == w.to:
				return t.unseen(lower, []int{last})
			case slices.Contains(lower, last) && end == w.to:
				return nil
			case slices.Contains(lower, last):
				return t.unseen([]int{last}, upper)
			}
		}
	}
	return nil
}

// UnseenBetween returns the cables that could lie between two ranks, and that no probe ever crossed.
func (t *Traces) UnseenBetween(from, to int32) (cables []Cable) {
	l := t.Layout
	leaves := []int32{l.Leaf(t.endOf[from]), l.Leaf(t.endOf[to])}
	top := l.Common(leaves[0], leaves[1])
	for _, g := range leaves {
		for ; g >= 0 && g != top && l.Groups[g].Parent >= 0; g = int32(l.Groups[g].Parent) {
			cables = append(cables, t.unseen(l.Groups[g].Switches, l.Groups[l.Groups[g].Parent].Switches)...)
		}
	}
	return cables
}

func (t *Traces) unseen(lower, upper []int) (cables []Cable) {
	for _, a := range lower {
		for _, b := range upper {
			if !slices.ContainsFunc(t.Layout.Map.Switches[a].Links, func(l Link) bool { return l.Peer == b }) {
				cables = append(cables, t.describe(a, b))
			}
		}
	}
	return cables
}

// describe words a cable between two switches that no probe crossed. Unless the
// names of the ports have it, it goes by an address of each switch.
func (t *Traces) describe(lower, upper int) Cable {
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
