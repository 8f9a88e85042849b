package fabric

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"linktest/results"
)

// hop is a channel as a probe shows it. A router that answers from the port on which the probe came in
// names the channel by itself. One that always answers from the same address needs the router before.
type hop struct{ before, address string }

// way is one direction of a traced flow.
type way struct {
	from, to int32 // ends
	routers  []string
	arrived  bool
}

// discovery works out which addresses are on one router, and which channels make one cable.
type discovery struct {
	ways     []way
	names    map[string]string // of addresses, as SWITCH:PORT
	loopback bool              // routers answer from one address each
	pairs31  bool              // cables are subnets of two addresses, not of four

	routers *Sets            // the first numbers are the leaves of the ends
	owner   map[string]int32 // by address: the router that has it
	sender  map[hop]int32    // the router that a channel leaves
	hops    []hop
}

// Discover builds the fabric that traced paths show. It returns nil if no router answered.
func Discover(paths []results.Path, endOf []int32, ends int, names map[string]string) *Traces {
	d := &discovery{names: names, routers: NewSets(ends), owner: map[string]int32{}, sender: map[hop]int32{}}
	t := &Traces{endOf: endOf, ways: map[wayKey]way{}, channels: map[hop]int32{}, names: names}
	for _, p := range paths {
		if uint(p.From) >= uint(len(endOf)) || uint(p.To) >= uint(len(endOf)) {
			continue
		}
		out := way{endOf[p.From], endOf[p.To], p.Out[:min(len(p.Out), maxHops)], p.OutArrived}
		back := way{out.to, out.from, p.Back[:min(len(p.Back), maxHops)], p.BackArrived}
		t.ways[wayKey{int32(p.From), int32(p.To), p.Label}], t.ways[wayKey{int32(p.To), int32(p.From), p.Label}] = out,
			back
		d.ways = append(d.ways, out, back)
	}
	d.readConventions()
	for _, w := range d.ways {
		d.follow(w)
	}
	if len(d.owner) == 0 {
		return nil
	}
	t.loopback, t.pairs31 = d.loopback, d.pairs31
	d.joinRouters()
	d.build(t, ends)
	t.listChannels(d.ways)
	return t
}

func (d *discovery) readConventions() {
	gateways := map[string]bool{}
	for _, w := range d.ways {
		if len(w.routers) > 0 && w.routers[0] != "" {
			gateways[w.routers[0]] = true
		}
	}
	for _, w := range d.ways {
		for _, address := range w.routers[min(1, len(w.routers)):] {
			d.loopback = d.loopback || gateways[address]
			// The first and last of four addresses would be the subnet's own and its broadcast.
			if a, err := netip.ParseAddr(address); err == nil {
				last := a.As16()[15] % 4
				d.pairs31 = d.pairs31 || last == 0 || last == 3
			}
		}
	}
}

// hopAt returns the channel that leads to a way's router i, unless that is not known.
func hopAt(routers []string, i int, loopback bool) (h hop, known bool) {
	if i >= len(routers) || routers[i] == "" {
		return h, false
	}
	if loopback {
		return hop{routers[i-1], routers[i]}, routers[i-1] != ""
	}
	return hop{address: routers[i]}, true
}

func (d *discovery) router(address string) int32 {
	if _, known := d.owner[address]; !known {
		d.owner[address] = d.routers.Add()
	}
	return d.owner[address]
}

func (d *discovery) follow(w way) {
	for i, address := range w.routers {
		if address == "" {
			continue
		}
		router := d.router(address)
		if i == len(w.routers)-1 && w.arrived {
			d.routers.Join(router, w.to)
		}
		if i == 0 {
			d.routers.Join(router, w.from)
			continue
		}
		h, known := hopAt(w.routers, i, d.loopback)
		if !known {
			continue
		}
		if _, seen := d.sender[h]; !seen {
			d.sender[h], d.hops = d.routers.Add(), append(d.hops, h)
		}
		if before := w.routers[i-1]; before != "" {
			d.routers.Join(d.sender[h], d.router(before))
		} else if i == 1 {
			d.routers.Join(d.sender[h], w.from)
		}
	}
}

// farEnd returns the other address of a cable's subnet.
func farEnd(address string, pairs31 bool) string {
	a, err := netip.ParseAddr(address)
	if err != nil {
		return ""
	}
	odd := a.As16()[15]%2 == 1
	if odd == pairs31 {
		return a.Prev().String()
	}
	return a.Next().String()
}

// opposite returns the other channel of a cable, if it was seen and can be that.
func (d *discovery) opposite(h hop) (hop, bool) {
	other := hop{address: farEnd(h.address, d.pairs31)}
	if d.loopback {
		other = hop{h.address, h.before}
	}
	if _, seen := d.sender[other]; !seen {
		return other, false
	}
	same := func(a, b int32) bool { return d.routers.Find(a) == d.routers.Find(b) }
	if same(d.sender[h], d.sender[other]) || same(d.owner[h.address], d.owner[other.address]) {
		return other, false
	}
	return other, same(d.sender[h], d.owner[other.address]) || same(d.sender[other], d.owner[h.address])
}

func switchOf(port string) string {
	if i := strings.LastIndex(port, ":"); i > 0 {
		return port[:i]
	}
	return port
}

func (d *discovery) joinRouters() {
	byName := map[string]int32{}
	for address, router := range d.owner {
		if name := switchOf(d.names[address]); name != "" {
			if other, known := byName[name]; known {
				d.routers.Join(router, other)
			}
			byName[name] = router
		}
	}
	for _, h := range d.hops {
		if other, found := d.opposite(h); found {
			d.routers.Join(d.sender[h], d.owner[other.address])
		}
	}
}

// build makes a switch of each router. It goes by its name if one is given, else by its gateway address or its lowest.
func (d *discovery) build(t *Traces, ends int) {
	m := &Map{Cabled: true}
	switches := map[int32]int{}
	add := func(router int32, name string) int {
		router = d.routers.Find(router)
		if _, known := switches[router]; !known {
			switches[router], m.Switches = len(m.Switches), append(m.Switches, Switch{Name: name})
		}
		return switches[router]
	}
	addresses := slices.Collect(maps.Keys(d.owner))
	rank := func(address string) int {
		_, isChannel := d.sender[hop{address: address}]
		if d.names[address] != "" {
			return 0
		} else if !isChannel {
			return 1
		}
		return 2
	}
	slices.SortFunc(addresses, func(a, b string) int {
		p, _ := netip.ParseAddr(a)
		q, _ := netip.ParseAddr(b)
		return cmp.Or(rank(a)-rank(b), p.Compare(q), cmp.Compare(a, b))
	})
	t.switches = map[string]int{}
	for _, address := range addresses {
		t.switches[address] = add(d.owner[address], cmp.Or(switchOf(d.names[address]), address))
	}
	for _, h := range d.hops {
		if _, done := t.channels[h]; done {
			continue
		}
		cable := Cable{Switches: [2]int{add(d.sender[h], "the router before "+h.address), t.switches[h.address]}}
		cable.Ports = [2]string{d.names[farEnd(h.address, d.pairs31)], t.portName(h.address)}
		t.channels[h] = int32(2 * len(t.Cables))
		if other, found := d.opposite(h); found {
			t.channels[other] = t.channels[h] + 1
			cable.Ports[0] = t.portName(other.address)
		} else if d.loopback {
			cable.Ports[0] = t.portName(h.before)
		}
		t.Cables = append(t.Cables, cable)
		m.link(cable.Switches[0], cable.Switches[1])
	}
	t.Layout = &Layout{Map: m, Adapter: slices.Repeat([]int{-1}, ends)}
	for end := range int32(ends) {
		if leaf, seen := switches[d.routers.Find(end)]; seen {
			t.Layout.Adapter[end], m.Adapters = len(m.Adapters), append(m.Adapters, Adapter{Switch: leaf})
			t.Layout.Placed++
		}
	}
	t.Layout.arrange()
}
