package model

import (
	"slices"

	"linktest/diagnose/internal/fabric"
	"linktest/results"
)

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
	strays   bool // connections may take other paths than their probes
	way      []crossing
	channels []fabric.Guess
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
	w.channels = w.channels[:0]
	switch {
	case w.traces != nil && f.failed() && w.sweep.Streams > 1:
		// Its streams take many paths, and it fails if one of them does.
		w.crossUnseen(w.traces.UnseenBetween(from, to), 1)
		return true
	case w.traces != nil && f.failed() && w.leadsNowhere(f):
		w.passUnseen(from, to, f) // the cables that its probes crossed work
		return true
	case w.traces != nil:
		// A TCP connection that was made, and whose probes got through, crossed no dead cable. It may be too narrow.
		if f.failed() && (w.strays || !w.arrived(f)) {
			w.passUnseen(from, to, f)
		}
		w.channels = w.traces.Route(w.channels, from, to, f.label)
	case w.Router != nil && w.Layout.Adapter[a] >= 0 && w.Layout.Adapter[b] >= 0:
		w.channels, known = w.Router.Route(w.channels, w.Layout.Adapter[a], w.Layout.Adapter[b])
	}
	for _, channel := range w.channels {
		cable, direction := channel.Channel/2, channel.Channel%2
		w.cross(Part{Kind: Cable, A: cable}, directions[direction], channel.Chance)
		next := w.Cables[cable].Switches[1-direction]
		leaf := w.Layout.LeafAt(next)
		if leaf >= 0 && leaf == w.Layout.Leaf(b) {
			continue
		}
		w.cross(Part{Kind: Switch, A: int32(next)}, Both, channel.Chance)
		// In a torus or a dragonfly a flow passes through other leaves, and so over their uplinks in and out.
		if leaf >= 0 {
			w.cross(Part{Kind: Uplink, A: leaf}, Reverse, channel.Chance)
			w.cross(Part{Kind: Uplink, A: leaf}, Forward, channel.Chance)
		}
	}
	return known || len(w.channels) > 0
}

// passUnseen passes the cables that a failed flow may have died on, and that no probe ever crossed.
// Where its own probes point to none, it may have taken any of those on its way.
func (w *walker) passUnseen(from, to int32, f *flow) {
	const unsure = 0.25
	cables, chance := w.traces.Beyond(from, to, f.label), float32(1)
	if len(cables) == 0 && len(w.traces.Beyond(to, from, f.label)) == 0 {
		cables, chance = w.traces.UnseenBetween(from, to), unsure
	}
	w.crossUnseen(cables, chance)
}

func (w *walker) crossUnseen(cables []fabric.Cable, chance float32) {
	for _, cable := range cables {
		if !slices.Contains(w.Cables, cable) {
			w.Cables = append(w.Cables, cable)
		}
		w.cross(Part{Kind: Cable, A: int32(slices.Index(w.Cables, cable))}, Both, chance)
	}
}

func (s *Study) arrived(f *flow) bool {
	return s.traces.Arrived(f.from, f.to, f.label) && s.traces.Arrived(f.to, f.from, f.label)
}

// mayStray reports whether connections are unlike their probes, or one could not be made where its probes got through.
func (s *Study) mayStray() bool {
	return s.sweep.Mode != "tcp" || s.traces != nil && slices.ContainsFunc(s.flows, func(f flow) bool {
		return f.failed() && f.trouble.causes[results.Unreachable] > 0 && s.arrived(&f)
	})
}

func (w *walker) leadsNowhere(f *flow) bool {
	return w.traces.LeadsNowhere(f.from, f.to, f.label) || w.traces.LeadsNowhere(f.to, f.from, f.label)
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

// joinsOnlyTwo reports whether a group is the root of two others.
// Their uplinks and its switches are then all one bundle.
func (a *Analysis) joinsOnlyTwo(group int32) bool {
	return (group < 0 || a.Layout.Groups[group].Parent < 0) && a.children[int(group)] == 2
}

// JoinsAll reports whether a bundle is all that lies between the only two groups of the top level.
func (a *Analysis) JoinsAll(bundle Part) bool {
	return a.joinsOnlyTwo(int32(a.Layout.Groups[bundle.A].Parent))
}

// joinsTwoLeaves reports whether all ends are on two leaves. Those that the times show lack only the ends that reach nobody.
func (a *Analysis) joinsTwoLeaves() bool {
	leaves, ends := 0, 0
	for _, group := range a.Layout.Groups {
		leaves, ends = leaves+count(group.Level == 0), ends+len(group.Ends)*count(group.Level == 0)
	}
	return leaves == 2 && (ends == len(a.Ends) || a.Layout.Map == nil)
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
