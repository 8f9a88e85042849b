package main

import (
	"fmt"
	"math"
)

const (
	// A cable carries nearly its nominal rate. A host reaches less, so that hosts limit a healthy path.
	cableEfficiency = 0.98
	hostEfficiency  = 0.9

	adapterDelay = 400e-9
	fibreDelay   = 100 * 5e-9 // of 100 m

	// none is the switch at an adapter's end of a wire, and the group of a switch that is in no pod.
	none = -1
)

// wire is one direction of a cable.
type wire struct {
	from, to int // switches
	port     int // on from
	back     *wire
	id       uint64
	nominal  float64 // bytes per second, as the port states it
	rate     float64 // bytes per second that it carries when sound
	delay    float64 // seconds
	global   bool    // between two groups of a dragonfly
	faults   []*fault

	load    float64 // flows on it in the step being simulated
	cleared bool    // a pair of the sweep crossed it and met no fault
}

func (w *wire) betweenSwitches() bool { return w.from != none && w.to != none }

// box is a switch.
type box struct {
	name     string
	tier     int
	group    int     // its pod, or its group in a dragonfly
	wires    []*wire // that leave it, by port less 1
	adapters []int
}

type adapter struct {
	host, rail, leaf int
	up, down         *wire
}

func (a *adapter) device() string { return fmt.Sprintf("mlx5_%d", a.rail) }

// network is hosts, switches and cables.
type network struct {
	*setting
	boxes    []*box
	leaves   int // the first boxes, which have the hosts
	groups   int
	adapters []adapter // by host, then rail
	names    []string  // of the hosts
	wires    []*wire

	ways   [][][]*wire // by destination leaf and switch: the wires that start a shortest path
	tables [][]uint8   // by switch and adapter: the port of the static route, or 0
}

func newNetwork(s *setting) *network {
	n := &network{setting: s}
	switch s.shape {
	case oneSwitch:
		n.addLeaves(1, 1, min(s.hosts, 64))
	case twoLevels:
		n.buildTwoLevels()
	case threeLevels:
		n.buildThreeLevels()
	case dragonfly:
		n.buildDragonfly()
	case torus:
		n.buildTorus()
	}
	if s.fibre {
		for range 1 + n.leaves/4 {
			for _, w := range n.cablesOf(s.rng.IntN(n.leaves)) {
				w.delay = s.hop + fibreDelay
			}
		}
	}
	n.findWays()
	n.tables = n.drawTables(pick(s.rng, 0.0, 0, 1), nil)
	return n
}

func (n *network) addBox(name string, tier, group int) int {
	n.boxes = append(n.boxes, &box{name: name, tier: tier, group: group})
	return len(n.boxes) - 1
}

// connect lays a cable, and returns its direction from a to b.
func (n *network) connect(a, b int) *wire {
	out, back := &wire{from: a, to: b}, &wire{from: b, to: a}
	out.back, back.back = back, out
	for _, w := range []*wire{out, back} {
		w.id = uint64(len(n.wires))
		w.nominal, w.rate, w.delay = n.rate, cableEfficiency*n.rate, n.hop
		n.wires = append(n.wires, w)
		if w.from != none {
			at := n.boxes[w.from]
			at.wires = append(at.wires, w)
			w.port = len(at.wires)
		}
	}
	return out
}

// addLeaves adds groups of leaves with their hosts.
// Where each rail has its own leaves, there is one of each for a rail.
func (n *network) addLeaves(groups, perGroup, perLeaf int) {
	planes := n.rails
	if n.railsLeaf {
		planes = 1
	}
	n.groups = groups
	for i := range groups * perGroup {
		first := len(n.boxes)
		for range planes {
			n.addBox(fmt.Sprintf("leaf%d", len(n.boxes)+1), 0, i/perGroup)
		}
		hosts := perLeaf
		if n.uneven {
			hosts -= n.rng.IntN(1 + perLeaf/4)
		}
		if n.loneHost && i == 0 {
			hosts = 1
		}
		for range hosts {
			n.addHost(first, planes)
		}
	}
	n.leaves = len(n.boxes)
}

func (n *network) addHost(firstLeaf, planes int) {
	const mostDeviations = 2
	speed := 1 + n.spread*max(-mostDeviations, min(mostDeviations, n.rng.NormFloat64()))
	for rail := range n.rails {
		leaf := firstLeaf + rail%planes
		up := n.connect(none, leaf)
		up.rate, up.back.rate = hostEfficiency*n.rate*speed, hostEfficiency*n.rate*speed
		up.delay, up.back.delay = adapterDelay/speed, adapterDelay/speed+n.hop
		n.boxes[leaf].adapters = append(n.boxes[leaf].adapters, len(n.adapters))
		n.adapters = append(n.adapters, adapter{host: len(n.names), rail: rail, leaf: leaf, up: up, down: up.back})
	}
	n.names = append(n.names, fmt.Sprintf("n%04d", len(n.names)+1))
}

// drawLeafSize returns a number of hosts for a leaf that gives at least so many leaves, where two hosts a leaf do.
func (n *network) drawLeafSize(leaves int) int {
	const mostLeaves = 128
	perLeaf := pick(n.rng, 4, 8, 16, 32)
	for perLeaf > 2 && n.hosts/perLeaf < leaves {
		perLeaf /= 2
	}
	return max(perLeaf, n.hosts/mostLeaves)
}

// drawWidth returns a leaf's number of uplinks, for an oversubscription of up to 4.
func (n *network) drawWidth(perLeaf int) int { return max(2, min(16, perLeaf>>n.rng.IntN(3))) }

func (n *network) buildTwoLevels() {
	perLeaf := n.drawLeafSize(4)
	n.addLeaves(1, n.hosts/perLeaf, perLeaf)
	planes := 1
	if n.railsCut {
		planes = n.rails
	}
	for i := range planes * n.drawWidth(perLeaf) {
		spine := n.addBox(fmt.Sprintf("spine%d", i+1), 1, none)
		for leaf := i % planes; leaf < n.leaves; leaf += planes {
			n.connect(leaf, spine)
		}
	}
}

func (n *network) buildThreeLevels() {
	perLeaf := n.drawLeafSize(8)
	pods := pick(n.rng, 3, 4)
	if n.hosts > 256 {
		pods = 8
	}
	perPod := max(2, n.hosts/perLeaf/pods)
	n.addLeaves(pods, perPod, perLeaf)
	for i := range min(4, n.drawWidth(perLeaf)) {
		left := n.addBox(fmt.Sprintf("core%d", 2*i+1), 2, none)
		right := n.addBox(fmt.Sprintf("core%d", 2*i+2), 2, none)
		for pod := range pods {
			spine := n.addBox(fmt.Sprintf("pod%d-spine%d", pod+1, i+1), 1, pod)
			for leaf := range perPod {
				n.connect(pod*perPod+leaf, spine)
			}
			n.connect(spine, left)
			n.connect(spine, right)
		}
	}
}

// buildDragonfly links all switches of a group, and each two groups by a bundle of two long cables.
func (n *network) buildDragonfly() {
	groups, perGroup := pick(n.rng, 4, 5), pick(n.rng, 3, 4)
	n.addLeaves(groups, perGroup, max(2, n.hosts/groups/perGroup))
	for a := range n.leaves {
		for b := a + 1; b < (a/perGroup+1)*perGroup; b++ {
			n.connect(a, b)
		}
	}
	used := make([]int, groups)
	nextSwitch := func(group int) int {
		used[group]++
		return group*perGroup + used[group]%perGroup
	}
	for a := range groups {
		for b := range a {
			for range 2 {
				w := n.connect(nextSwitch(a), nextSwitch(b))
				w.global, w.back.global = true, true
				w.delay, w.back.delay = n.hop+fibreDelay/4, n.hop+fibreDelay/4
			}
		}
	}
}

func (n *network) buildTorus() {
	columns := pick(n.rng, 3, 4)
	rows := max(3, int(math.Sqrt(float64(n.hosts)/4)))
	n.addLeaves(1, rows*columns, max(2, n.hosts/rows/columns))
	for at := range n.leaves {
		n.connect(at, at/columns*columns+(at+1)%columns)
		n.connect(at, (at+columns)%n.leaves)
	}
}

// cablesOf returns both directions of a switch's cables to other switches.
func (n *network) cablesOf(at int) []*wire {
	var wires []*wire
	for _, w := range n.boxes[at].wires {
		if w.to != none {
			wires = append(wires, w, w.back)
		}
	}
	return wires
}

// inGroup returns the switches of one tier of a pod or group.
func (n *network) inGroup(group, tier int) []int {
	var found []int
	for at, b := range n.boxes {
		if b.group == group && b.tier == tier {
			found = append(found, at)
		}
	}
	return found
}

func (n *network) boxNames(boxes ...int) []string {
	var names []string
	for _, at := range boxes {
		names = append(names, n.boxes[at].name)
	}
	return names
}

func (n *network) hostOf(adapter int) string { return n.names[n.adapters[adapter].host] }

func (n *network) portName(w *wire) string { return fmt.Sprintf("%s:%d", n.boxes[w.from].name, w.port) }

// address is that of the router's port at which a wire ends. All hosts of a leaf have the same gateway.
func (n *network) address(w *wire) string {
	if w.from == none {
		return fmt.Sprintf("10.1.%d.254", w.to)
	}
	return fmt.Sprintf("10.200.%d.%d", w.id/256, w.id%256)
}
