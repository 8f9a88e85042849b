package plain

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"linktest/diagnose"
	"linktest/tests/wiring"
)

const (
	speed     = "HDR"
	device    = "mlx5_0"
	groupSize = 3 // switches of a dragonfly's group
)

// network has one adapter on each host, and static routes of the fewest hops.
type network struct {
	wiring.Fabric
	shape  Shape
	leaves int       // the first switches, which have the hosts
	tables [][]uint8 // by switch and host: the port
}

// newNetwork draws a network of 24 to 64 hosts.
func newNetwork(shape Shape, rng *rand.Rand) *network {
	n := &network{shape: shape}
	switch shape {
	case FatTree:
		n.buildFatTree(pick(rng, 6, 8), pick(rng, 4, 6, 8), pick(rng, 4, 6))
	case Dragonfly:
		n.buildDragonfly(pick(rng, 4, 5), pick(rng, 2, 4))
	case Torus:
		n.buildTorus(pick(rng, 3, 4), pick(rng, 3, 4), 4)
	}
	n.route()
	return n
}

func (n *network) addLeaves(leaves, perLeaf int) {
	n.leaves = leaves
	for leaf := range leaves {
		s := wiring.Switch{Name: fmt.Sprint(Leaf, leaf+1)}
		for i := range perLeaf {
			host := fmt.Sprintf("n%02d", len(n.Adapters)+1)
			s.Adapters = append(s.Adapters, len(n.Adapters))
			a := wiring.Adapter{Host: host, Device: device, Switch: leaf, Port: i + 1, Speed: speed}
			n.Adapters = append(n.Adapters, a)
		}
		n.Switches = append(n.Switches, s)
	}
}

func (n *network) connect(a, b int) {
	near, far := &n.Switches[a], &n.Switches[b]
	nearPort := len(near.Adapters) + len(near.Links) + 1
	farPort := len(far.Adapters) + len(far.Links) + 1
	near.Links = append(near.Links, wiring.Link{Port: nearPort, Peer: b, PeerPort: farPort, Speed: speed})
	far.Links = append(far.Links, wiring.Link{Port: farPort, Peer: a, PeerPort: nearPort, Speed: speed})
}

func (n *network) buildFatTree(leaves, perLeaf, spines int) {
	n.addLeaves(leaves, perLeaf)
	for spine := range spines {
		n.Switches = append(n.Switches, wiring.Switch{Name: fmt.Sprint(Spine, spine+1)})
		for leaf := range leaves {
			n.connect(leaf, leaves+spine)
		}
	}
}

// buildDragonfly links all switches of a group, and each two groups by one cable.
func (n *network) buildDragonfly(groups, perLeaf int) {
	n.addLeaves(groups*groupSize, perLeaf)
	for a := range n.leaves {
		for b := a - a%groupSize; b < a; b++ {
			n.connect(a, b)
		}
	}
	for a := range groups {
		for b := range a {
			n.connect(a*groupSize+b%groupSize, b*groupSize+(a-1)%groupSize)
		}
	}
}

func (n *network) buildTorus(rows, columns, perLeaf int) {
	n.addLeaves(rows*columns, perLeaf)
	for at := range n.leaves {
		n.connect(at, at-at%columns+(at+1)%columns)
		n.connect(at, (at+columns)%n.leaves)
	}
}

// route fills the tables. Among equal ports it goes by the number of the destination.
func (n *network) route() {
	n.tables = make([][]uint8, len(n.Switches))
	for host, a := range n.Adapters {
		hops := n.hopsTo(a.Switch)
		for at, s := range n.Switches {
			port := a.Port
			if at != a.Switch {
				leadsAway := func(l wiring.Link) bool { return hops[l.Peer] >= hops[at] }
				ways := slices.DeleteFunc(slices.Clone(s.Links), leadsAway)
				port = ways[host%len(ways)].Port
			}
			n.tables[at] = append(n.tables[at], uint8(port))
		}
	}
}

func (n *network) hopsTo(leaf int) map[int]int {
	hops := map[int]int{leaf: 0}
	for queue := []int{leaf}; len(queue) > 0; queue = queue[1:] {
		for _, l := range n.Switches[queue[0]].Links {
			if _, seen := hops[l.Peer]; !seen {
				hops[l.Peer] = hops[queue[0]] + 1
				queue = append(queue, l.Peer)
			}
		}
	}
	return hops
}

// path is what a message crosses on its way from one host to another.
type path struct {
	parts []Part
	hops  int // cables between switches
}

func (n *network) path(from, to int) path {
	source, target := n.Adapters[from], n.Adapters[to]
	p := path{parts: []Part{
		{diagnose.KindHost, source.Host},
		{diagnose.KindHost, target.Host},
		NewPart(diagnose.KindPair, source.Host, target.Host),
		{diagnose.KindSwitch, n.Switches[source.Switch].Name},
	}}
	for at := source.Switch; at != target.Switch; p.hops++ {
		near := n.Switches[at]
		link := near.Links[int(n.tables[at][to])-len(near.Adapters)-1]
		far := n.Switches[link.Peer]
		cable := NewPart(diagnose.KindCable,
			fmt.Sprint(near.Name, ":", link.Port), fmt.Sprint(far.Name, ":", link.PeerPort))
		p.parts = append(p.parts, cable, Part{diagnose.KindSwitch, far.Name})
		if n.shape == FatTree {
			p.parts = append(p.parts, Part{diagnose.KindUplink, n.Switches[min(at, link.Peer)].Name})
		}
		at = link.Peer
	}
	return p
}

// parent names what Slurm's tree has above a leaf of a dragonfly or torus. It is made up, since they are no trees.
func (n *network) parent(leaf int) string {
	if n.shape == Dragonfly {
		return fmt.Sprint("group", leaf/groupSize+1)
	}
	return "top"
}

// slurmTree returns the network as topology.conf states it.
func (n *network) slurmTree() string {
	var text strings.Builder
	line := func(name, key string, members []string) {
		fmt.Fprintf(&text, "SwitchName=%s %s=%s\n", name, key, strings.Join(members, ","))
	}
	var leaves, groups []string
	for _, s := range n.Switches[:n.leaves] {
		var hosts []string
		for _, a := range s.Adapters {
			hosts = append(hosts, n.Adapters[a].Host)
		}
		line(s.Name, "Nodes", hosts)
		leaves = append(leaves, s.Name)
	}
	switch n.shape {
	case FatTree:
		for _, spine := range n.Switches[n.leaves:] {
			line(spine.Name, "Switches", leaves)
		}
	case Dragonfly:
		for first := 0; first < n.leaves; first += groupSize {
			line(n.parent(first), "Switches", leaves[first:first+groupSize])
			groups = append(groups, n.parent(first))
		}
		line("top", "Switches", groups)
	case Torus:
		line("top", "Switches", leaves)
	}
	return text.String()
}
