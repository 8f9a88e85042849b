package fabric

import "slices"

// Traces is a routed fabric as probes found it.
type Traces struct {
	Layout *Layout // or nil
	Cables []Cable
	Doubt  Doubt // why there are no cables, and so no routes
	Width  int   // how many ways lead up from a leaf; 0 if none was seen

	endOf []int32
	ways  map[wayKey]*way
	taken map[position][]int32
	named map[[2]string][][2]string // by the names of two switches: the ports of their cables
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

// positionOf ties the way up to the leaf that it leaves, and the way down to the leaf that it leads to.
func (t *Traces) positionOf(w *way, i, length int) position {
	if 2*i < length {
		return position{t.Layout.Leaf(w.from), i, length}
	}
	return position{t.Layout.Leaf(w.to), i - length, length}
}

// listChannels notes which channels were taken where, to guess the hops that were not traced.
func (t *Traces) listChannels(ways []*way) {
	t.taken = map[position][]int32{}
	for _, w := range ways {
		if !w.arrived {
			continue
		}
		for i, channel := range w.channels {
			at := t.positionOf(w, i, len(w.routers))
			if channel >= 0 && !slices.Contains(t.taken[at], channel) {
				t.taken[at] = append(t.taken[at], channel)
			}
		}
	}
}

// Route appends the channels from one rank to another under a label. For a hop that was not seen it
// appends each channel that could be it, all equally likely.
func (t *Traces) Route(route []Guess, from, to int32, label uint32) []Guess {
	w := t.ways[wayKey{from, to, label}]
	if w == nil || label == 0 || len(w.routers) == 0 {
		w = &way{from: t.endOf[from], to: t.endOf[to]}
	}
	length := len(w.routers)
	if !w.arrived {
		length = max(t.routersBetween(w.from, w.to), length)
	}
	for i := 1; i < length; i++ {
		if i < len(w.channels) && w.channels[i] >= 0 {
			route = append(route, Guess{Channel: w.channels[i], Chance: 1})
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
func (t *Traces) guess(route []Guess, w *way, i, length int) []Guess {
	// Even the only channel that fits is not certain, since another may never have been seen.
	const trust = 0.95
	before, after := -1, -1
	if i <= len(w.switches) {
		before = w.switches[i-1]
	}
	if i+1 < len(w.channels) && w.channels[i+1] >= 0 {
		after, _ = t.ends(w.channels[i+1])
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

// Arrived reports whether a way was traced to its end.
func (t *Traces) Arrived(from, to int32, label uint32) bool {
	w := t.ways[wayKey{from, to, label}]
	return w != nil && w.arrived
}

// LeadsNowhere reports whether some routers answered on a way, and its end did not.
func (t *Traces) LeadsNowhere(from, to int32, label uint32) bool {
	w := t.ways[wayKey{from, to, label}]
	return w != nil && !w.arrived && len(w.routers) > 0
}

// Beyond returns the cables that would continue a way which led nowhere, and that no probe ever crossed.
// A dead cable shows no address, so it is one of those.
func (t *Traces) Beyond(from, to int32, label uint32) (cables []Cable) {
	if !t.LeadsNowhere(from, to, label) {
		return nil
	}
	w, l := t.ways[wayKey{from, to, label}], t.Layout
	last := w.switches[len(w.switches)-1]
	// The next switch is below the last if that is above the destination, and else above it.
	for _, end := range []int32{w.to, w.from} {
		for g := l.Leaf(end); g >= 0 && l.Groups[g].Parent >= 0; g = int32(l.Groups[g].Parent) {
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

// unseen returns the cables that the map lacks between two tiers, and that should be there:
// another switch below has one, and shares a further switch above with this one.
func (t *Traces) unseen(lower, upper []int) (cables []Cable) {
	l := t.Layout
	linked := func(a, b int) bool {
		return slices.ContainsFunc(l.Map.Switches[a].Links, func(link Link) bool { return link.Peer == b })
	}
	alike := func(a, other int) bool {
		return slices.ContainsFunc(l.Map.Switches[a].Links, func(up Link) bool {
			return l.Level(up.Peer) > l.Level(a) && linked(other, up.Peer)
		})
	}
	for _, a := range lower {
		for _, b := range upper {
			if !linked(a, b) && slices.ContainsFunc(l.Map.Switches[b].Links, func(down Link) bool {
				return alike(a, down.Peer)
			}) {
				cables = append(cables, t.describe(l.Map, a, b))
			}
		}
	}
	return cables
}

// describe words the link between two switches by their names, or by its ports if the names show just one cable.
func (t *Traces) describe(m *Map, a, b int) Cable {
	cable := Cable{Switches: [2]int{a, b}, Ports: [2]string{m.Switches[a].Name, m.Switches[b].Name}}
	if ports := t.named[cable.Ports]; len(ports) == 1 {
		cable.Ports = ports[0]
	}
	return cable
}
