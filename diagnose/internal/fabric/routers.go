package fabric

import (
	"net/netip"
	"slices"
	"strings"
)

// reading is one way to take the addresses that answered probes: which of them are on one router.
type reading struct {
	ways  []*way
	names map[string]string // of addresses, as SWITCH:PORT

	// byPort supposes that a router answers from the port on which a probe came in, so that an address
	// stands for one end of one cable. Otherwise an address stands only for its router.
	byPort  bool
	pairs31 bool // cables are subnets of two addresses, not of four

	routers *Sets            // the first numbers are the leaves of the ends
	owner   map[string]int32 // by address: the router that has it. A gateway that several leaves share has none
	sender  map[string]int32 // by address, if byPort: the router at the other end of its cable
}

func newReading(ways []*way, ends int, names map[string]string, byPort bool) *reading {
	r := &reading{ways: ways, names: names, byPort: byPort, routers: NewSets(ends),
		owner: map[string]int32{}, sender: map[string]int32{}}
	for _, w := range ways {
		r.follow(w)
	}
	byName := map[string]int32{}
	r.joinNames(byName)
	r.joinGateways(byName)
	r.joinNames(byName)
	for _, w := range ways {
		for _, address := range w.routers {
			if other, found := r.opposite(address); found {
				r.routers.Join(r.sender[address], r.owner[other])
			}
		}
	}
	return r
}

// numberOf returns the router that a key stands for, which is a new one at first.
func (r *reading) numberOf(numbers map[string]int32, key string) int32 {
	if _, known := numbers[key]; !known {
		numbers[key] = r.routers.Add()
	}
	return numbers[key]
}

// routerAt returns a way's router i, or -1 if that stayed silent.
func (r *reading) routerAt(w *way, i int) int32 {
	switch {
	case i == 0:
		return r.routers.Find(w.from)
	case w.routers[i] == "":
		return -1 // at the end of a way this may even be no router, but a probe that was lost before it arrived
	case w.arrived && i == len(w.routers)-1:
		return r.routers.Find(w.to)
	}
	return r.routers.Find(r.owner[w.routers[i]])
}

// follow takes in a way, but for its first address.
func (r *reading) follow(w *way) {
	if w.arrived && len(w.routers) == 1 {
		r.routers.Join(w.from, w.to)
	}
	for i, address := range w.routers {
		if i == 0 || address == "" {
			continue
		}
		router := r.numberOf(r.owner, address)
		r.routers.Join(router, r.routerAt(w, i))
		if !r.byPort {
			continue
		}
		r.pairs31 = r.pairs31 || isEdgeOfFour(address)
		sender := r.numberOf(r.sender, address)
		if before := r.routerAt(w, i-1); before >= 0 {
			r.routers.Join(sender, before)
		}
	}
}

// joinNames puts the addresses that are named for one switch on one router.
func (r *reading) joinNames(byName map[string]int32) {
	for address, router := range r.owner {
		if name := switchOf(r.names[address]); name != "" {
			r.routers.Join(router, r.numberOf(byName, name))
		}
	}
}

// joinGateways puts the ends that have one gateway on one leaf, unless several leaves have that address (anycast).
func (r *reading) joinGateways(byName map[string]int32) {
	gateway, behind := map[int32]string{}, map[string][]int32{}
	for _, w := range r.ways {
		if len(w.routers) > 0 && w.routers[0] != "" && gateway[w.from] != w.routers[0] {
			gateway[w.from], behind[w.routers[0]] = w.routers[0], append(behind[w.routers[0]], w.from)
		}
	}
	for _, w := range r.ways {
		if w.crossesFabric() && gateway[w.from] == gateway[w.to] {
			delete(behind, gateway[w.from])
		}
	}
	// No flow is traced within a subnet, so leaves that share one show only in the ways that lead to them.
	wellKnown := r.wellKnownLeaves()
	for _, router := range byName {
		wellKnown[r.routers.Find(router)] = true
	}
	for address, ends := range behind {
		leaves := map[int32]bool{}
		for _, end := range ends {
			if leaf := r.routers.Find(end); wellKnown[leaf] {
				leaves[leaf] = true
			}
		}
		if len(leaves) > 1 {
			delete(behind, address)
		}
	}
	for address, ends := range behind {
		for _, end := range ends {
			r.routers.Join(r.numberOf(r.owner, address), end)
		}
	}
}

// wellKnownLeaves returns those that were reached so often that they can hardly have further addresses.
func (r *reading) wellKnownLeaves() map[int32]bool {
	const pairsPerAddress, fewestPairs = 2, 6
	type seen struct {
		pairs     map[[2]int32]bool
		addresses map[string]bool
	}
	leaves := map[int32]seen{}
	for _, w := range r.ways {
		if !w.crossesFabric() {
			continue
		}
		leaf := r.routers.Find(w.to)
		if leaves[leaf].pairs == nil {
			leaves[leaf] = seen{map[[2]int32]bool{}, map[string]bool{}}
		}
		leaves[leaf].pairs[[2]int32{w.from, w.to}] = true
		leaves[leaf].addresses[w.routers[len(w.routers)-1]] = true
	}
	known := map[int32]bool{}
	for leaf, s := range leaves {
		known[leaf] = len(s.pairs) >= max(pairsPerAddress*len(s.addresses), fewestPairs)
	}
	return known
}

// opposite returns the address at the other end of a cable, if that was seen and can be there.
func (r *reading) opposite(address string) (other string, found bool) {
	if _, seen := r.sender[address]; !seen {
		return "", false
	}
	other = farEnd(address, r.pairs31)
	if _, seen := r.sender[other]; !seen {
		return other, false
	}
	same := func(a, b int32) bool { return r.routers.Find(a) == r.routers.Find(b) }
	if same(r.sender[address], r.sender[other]) || same(r.owner[address], r.owner[other]) {
		return other, false
	}
	return other, same(r.sender[address], r.owner[other]) || same(r.sender[other], r.owner[address])
}

// hasLoops reports whether a probe that arrived would have crossed a router twice.
func (r *reading) hasLoops() bool {
	return slices.ContainsFunc(r.ways, func(w *way) bool {
		for i := 1; i < len(w.routers) && w.arrived; i++ {
			for j := range i {
				if router := r.routerAt(w, i); router >= 0 && router == r.routerAt(w, j) {
					return true
				}
			}
		}
		return false
	})
}

// mergesSpines reports whether several routers above the leaves were taken for one, as happens if an address that is
// no cable's end is read as one. They then have several names, or a leaf seems to have parallel cables to just one.
func (r *reading) mergesSpines() bool {
	nameOf := map[int32]string{}
	unnamed := map[[2]int32]map[string]bool{} // by leaf and spine: the spine's addresses
	for _, w := range r.ways {
		for i := 1; i < len(w.routers)-1 && w.arrived; i++ {
			router, name := r.routerAt(w, i), switchOf(r.names[w.routers[i]])
			switch link := [2]int32{r.routerAt(w, 0), router}; {
			case name != "" && nameOf[router] != "" && nameOf[router] != name:
				return true
			case name != "":
				nameOf[router] = name
			case i == 1 && router >= 0 && unnamed[link] == nil:
				unnamed[link] = map[string]bool{w.routers[i]: true}
			case i == 1 && router >= 0:
				unnamed[link][w.routers[i]] = true
			}
		}
	}
	bundles := map[int32]int{} // by leaf
	for link, addresses := range unnamed {
		if len(addresses) > 1 {
			bundles[link[0]]++
		}
	}
	for _, n := range bundles {
		if n == 1 {
			return true
		}
	}
	return false
}

// identified returns the routers that are not just one port of some router: leaves, those
// with a name, and those that probes both entered from a neighbour and left for it.
func (r *reading) identified() map[int32]bool {
	known, crossed := map[int32]bool{}, map[[2]int32]bool{}
	for _, w := range r.ways {
		known[r.routers.Find(w.from)], known[r.routers.Find(w.to)] = true, true
		for i := 1; i < len(w.routers); i++ {
			a, b := r.routerAt(w, i-1), r.routerAt(w, i)
			crossed[[2]int32{a, b}] = true
			known[b] = known[b] || r.byPort || r.names[w.routers[i]] != ""
			if min(a, b) >= 0 && crossed[[2]int32{b, a}] {
				known[a], known[b] = true, true
			}
		}
	}
	delete(known, -1)
	return known
}

// isEdgeOfFour reports whether an address would be its subnet's own or its broadcast, if that had four.
func isEdgeOfFour(address string) bool {
	a, err := netip.ParseAddr(address)
	last := a.As16()[15] % 4
	return err == nil && (last == 0 || last == 3)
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

func switchOf(port string) string {
	if i := strings.LastIndex(port, ":"); i > 0 {
		return port[:i]
	}
	return port
}
