package fabric

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"linktest/results"
)

// way is one direction of a traced flow.
type way struct {
	from, to int32 // ends
	routers  []string
	arrived  bool

	// By router, or -1 where unknown: its switch in the map, and the channel that leads to it.
	switches []int
	channels []int32
}

// crossesFabric reports whether a way ended behind another router than its first.
func (w *way) crossesFabric() bool {
	return w.arrived && len(w.routers) > 1 && w.routers[len(w.routers)-1] != ""
}

// isDirect reports whether a way seems to go from leaf to leaf, as it does through a tunnel.
func (w *way) isDirect() bool { return w.arrived && len(w.routers) == 2 }

// Doubt is why traces name no cable, with what would help. It is zero if they name some.
type Doubt struct{ Why, Remedy string }

const readCounters = "Compare the counters of the switch's uplinks."

// The doubts.
var (
	varyingPaths = Doubt{"packets or connections with the same addresses and ports take different paths", readCounters}
	OtherLeaves  = Doubt{"the traces put hosts on one leaf that the given topology has on several",
		"If the topology is that of another network, leave it out."}
	hiddenSpines = Doubt{"the leaves seem joined directly, as they do when an overlay such as VXLAN hides the spines",
		"Test the underlay, or compare the counters of the switch's uplinks."}
	silentSpines  = Doubt{"no spine answered the probes", `Let the switches send ICMP "time exceeded".`}
	sharedAnswers = Doubt{"different switches answer from the same address", "With --topology the switch is named."}
	vagueAnswers  = Doubt{"the routers' addresses do not tell which of them are on one switch",
		"With --port-names the cable is named."}
)

// Discover builds as much of a fabric as traced paths bear out: its cables, or only its leaves. Where paths
// vary, it is the latter. It has no layout if they do not even tell leaves apart.
func Discover(paths []results.Path, endOf []int32, ends int, names map[string]string, varying bool) *Traces {
	t := &Traces{endOf: endOf, ways: map[wayKey]*way{}, named: namedCables(names)}
	var ways []*way
	for _, p := range paths {
		if uint(p.From) >= uint(len(endOf)) || uint(p.To) >= uint(len(endOf)) {
			continue
		}
		out := &way{from: endOf[p.From], to: endOf[p.To], routers: p.Out[:min(len(p.Out), maxHops)], arrived: p.OutArrived}
		back := &way{from: out.to, to: out.from, routers: p.Back[:min(len(p.Back), maxHops)], arrived: p.BackArrived}
		t.ways[wayKey{int32(p.From), int32(p.To), p.Label}] = out
		t.ways[wayKey{int32(p.To), int32(p.From), p.Label}] = back
		ways = append(ways, out, back)
	}
	r := newReading(ways, ends, names, !varying)
	if r.byPort && (r.hasLoops() || r.mergesSpines()) {
		r = newReading(ways, ends, names, false)
	}
	t.Width = widthOf(r)
	switch {
	case len(r.owner) == 0:
		return &Traces{Doubt: silentSpines}
	case r.hasLoops():
		return &Traces{Doubt: sharedAnswers, Width: t.Width}
	}
	b := builder{reading: r, t: t, m: &Map{}, switches: map[int32]int{}, channels: map[hop]int32{}}
	b.nameRouters()
	t.Doubt = varyingPaths
	if !varying {
		t.Doubt = b.addCables()
	}
	b.placeEnds(ends)
	if len(t.Layout.Groups) < 2 {
		return &Traces{Width: t.Width}
	}
	t.listChannels(ways)
	return t
}

// widthOf returns the most addresses that answered right behind one leaf.
func widthOf(r *reading) int {
	seen, widths, widest := map[hop]bool{}, map[int]int{}, 0
	for _, w := range r.ways {
		if len(w.routers) <= 2 || w.routers[1] == "" {
			continue
		}
		h := hop{address: w.routers[1], from: int(r.routerAt(w, 0))}
		if !seen[h] {
			seen[h] = true
			widths[h.from]++
			widest = max(widest, widths[h.from])
		}
	}
	return widest
}

// hop is a channel as probes show it: by the port that it leads to, or else by its two switches.
type hop struct {
	address  string
	from, to int
}

// builder makes a map of a reading.
type builder struct {
	*reading
	t        *Traces
	m        *Map
	nameOf   map[int32]string // by router
	switches map[int32]int    // likewise
	channels map[hop]int32
}

// nameRouters calls each by its name if one is given, else by its gateway address or its lowest.
// The two leaves of hosts that are plugged into both have both names.
func (b *builder) nameRouters() {
	rank := func(address string) int {
		if _, isPort := b.sender[address]; isPort {
			return 1
		}
		return 0
	}
	addresses := slices.SortedFunc(maps.Keys(b.owner), func(x, y string) int {
		p, _ := netip.ParseAddr(x)
		q, _ := netip.ParseAddr(y)
		return cmp.Or(rank(x)-rank(y), p.Compare(q), cmp.Compare(x, y))
	})
	b.nameOf = map[int32]string{}
	given := map[int32][]string{}
	for _, address := range addresses {
		router := b.routers.Find(b.owner[address])
		b.nameOf[router] = cmp.Or(b.nameOf[router], address)
		if name := switchOf(b.names[address]); name != "" && !slices.Contains(given[router], name) {
			given[router] = append(given[router], name)
			b.nameOf[router] = strings.Join(given[router], "+")
		}
	}
}

// switchFor returns the switch that stands for a router. Next is an address behind one that never answered.
func (b *builder) switchFor(router int32, next string) int {
	router = b.routers.Find(router)
	if _, known := b.switches[router]; !known {
		b.switches[router] = len(b.m.Switches)
		b.m.Switches = append(b.m.Switches, Switch{Name: cmp.Or(b.nameOf[router], "the router before "+next)})
	}
	return b.switches[router]
}

// addCables adds those that the ways crossed, or returns why there are none.
func (b *builder) addCables() Doubt {
	identified := b.identified()
	direct, known, vague := 0, 0, 0
	for _, w := range b.ways {
		switch {
		case w.isDirect():
			direct++
		case len(w.routers) < 2 || w.routers[1] == "":
		case identified[b.routerAt(w, 1)] && w.arrived:
			known++
		case w.arrived:
			vague++
		}
	}
	switch {
	case direct > known+vague:
		return hiddenSpines
	case vague > known:
		return vagueAnswers
	case known == 0:
		return silentSpines
	}
	b.m.Cabled = true
	for _, w := range b.ways {
		w.channels = slices.Repeat([]int32{-1}, len(w.routers))
		for i := 1; i < len(w.routers) && !w.isDirect(); i++ {
			from, to := b.routerAt(w, i-1), b.routerAt(w, i)
			switch {
			case from == to:
			case b.byPort && w.routers[i] != "":
				w.channels[i] = b.channelTo(w.routers[i])
			case !b.byPort && identified[from] && identified[to] && b.nameOf[from] != "" && b.nameOf[to] != "":
				w.channels[i] = b.channelBetween(b.switchFor(from, ""), b.switchFor(to, ""))
			}
		}
	}
	for _, w := range b.ways {
		w.switches = slices.Repeat([]int{-1}, len(w.routers))
		for i := range w.routers {
			if s, mapped := b.switches[b.routerAt(w, i)]; mapped {
				w.switches[i] = s
			}
		}
	}
	return Doubt{}
}

// channelTo returns the channel that leads to a port.
func (b *builder) channelTo(address string) int32 {
	h := hop{address: address}
	if _, known := b.channels[h]; !known {
		cable := Cable{Switches: [2]int{b.switchFor(b.sender[address], address), b.switchFor(b.owner[address], "")}}
		other, seen := b.opposite(address)
		cable.Ports = [2]string{b.names[other], cmp.Or(b.names[address], address)}
		b.channels[h] = b.add(cable)
		if seen {
			b.channels[hop{address: other}] = b.channels[h] + 1
			b.t.Cables[len(b.t.Cables)-1].Ports[0] = cmp.Or(b.names[other], other)
		}
	}
	return b.channels[h]
}

// channelBetween returns the channel from one switch to another, which stands for all their parallel cables.
func (b *builder) channelBetween(from, to int) int32 {
	h := hop{from: from, to: to}
	if _, known := b.channels[h]; !known {
		b.channels[h] = b.add(b.t.describe(b.m, from, to))
		b.channels[hop{from: to, to: from}] = b.channels[h] + 1
	}
	return b.channels[h]
}

// add returns the first channel of a new cable.
func (b *builder) add(cable Cable) int32 {
	b.t.Cables = append(b.t.Cables, cable)
	b.m.link(cable.Switches[0], cable.Switches[1])
	return int32(2*len(b.t.Cables) - 2)
}

func (b *builder) placeEnds(ends int) {
	l := &Layout{Map: b.m, Adapter: slices.Repeat([]int{-1}, ends), exact: make([]bool, ends)}
	for end := range int32(ends) {
		leaf := b.routers.Find(end)
		if _, mapped := b.switches[leaf]; mapped || b.nameOf[leaf] != "" {
			l.Adapter[end] = len(b.m.Adapters)
			b.m.Adapters = append(b.m.Adapters, Adapter{Switch: b.switchFor(leaf, "")})
		}
	}
	l.arrange()
	b.t.Layout = l
}

// namedCables returns the ports of the cables between two switches, as far as their addresses are named.
func namedCables(names map[string]string) map[[2]string][][2]string {
	const hostBits = 2
	blockOf := func(address string) netip.Prefix {
		a, _ := netip.ParseAddr(address)
		block, _ := a.Prefix(a.BitLen() - hostBits)
		return block
	}
	pairs31 := map[netip.Prefix]bool{}
	for address := range names {
		pairs31[blockOf(address)] = pairs31[blockOf(address)] || isEdgeOfFour(address)
	}
	cables := map[[2]string][][2]string{}
	for address, near := range names {
		ports := [2]string{near, names[farEnd(address, pairs31[blockOf(address)])]}
		switches := [2]string{switchOf(ports[0]), switchOf(ports[1])}
		if !slices.Contains(cables[switches], ports) {
			cables[switches] = append(cables[switches], ports)
		}
	}
	return cables
}
