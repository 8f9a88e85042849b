package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// wire is one direction of a cable.
type wire struct {
	to, port, peerPort int     // the switch it leads to, or -1 for an adapter
	rate, delay        float64 // bytes per second, and seconds
	back               *wire
	load               int // flows on it in the step being simulated
}

type box struct {
	name  string
	wires []*wire // by port, from 1
	below []int   // the switches under it in Slurm's tree
	ports []int   // the adapters plugged into it
	tier  int
	pod   int
}

type adapter struct {
	host, leaf int
	device     string
	up, down   *wire
}

// network is switches, cables and forwarding tables.
type network struct {
	shape    string
	boxes    []*box
	leaves   int // the first boxes
	adapters []adapter
	hosts    []string
	tables   [][]uint8 // by switch and adapter: the port
}

func (n *network) add(name string, tier, pod int) int {
	n.boxes = append(n.boxes, &box{name: name, tier: tier, pod: pod, wires: []*wire{nil}})
	return len(n.boxes) - 1
}

func (n *network) plug(at int, w *wire) {
	w.port, n.boxes[at].wires = len(n.boxes[at].wires), append(n.boxes[at].wires, w)
}

// newNetwork builds a fabric of a shape with at least three leaves, or with a single switch.
func newNetwork(rng *rand.Rand, shape string, hosts, rails int, rate, hop float64) *network {
	n := &network{shape: shape}
	ports := hosts * rails
	perLeaf := []int{4, 8, 16, 32}[rng.IntN(4)]
	for ports/perLeaf < 4 || shape == "three levels" && ports/perLeaf < 8 {
		perLeaf /= 2
	}
	for ports/perLeaf > 128 {
		perLeaf *= 2
	}
	if shape == "one switch" {
		perLeaf = ports
	}
	n.leaves = ports / perLeaf
	perPod := max(2, n.leaves/[]int{4, 8}[rng.IntN(2)])
	for leaf := range n.leaves {
		n.add(fmt.Sprintf("leaf%d", leaf+1), 0, leaf/perPod)
	}
	for i := range ports {
		if i%rails == 0 {
			n.hosts = append(n.hosts, fmt.Sprintf("n%04d", i/rails+1))
		}
		// No two adapters are quite alike.
		own := rate * (1 + 0.01*rng.NormFloat64())
		a := adapter{host: i / rails, leaf: i / perLeaf, device: fmt.Sprintf("mlx5_%d", i%rails),
			up: &wire{to: i / perLeaf, rate: own, delay: 4e-7 * rate / own}, down: &wire{to: -1, rate: own, delay: 4e-7*rate/own + hop}}
		n.plug(a.leaf, a.down)
		n.adapters, n.boxes[a.leaf].ports = append(n.adapters, a), append(n.boxes[a.leaf].ports, i)
	}
	cable := func(lower, upper int) {
		up, down := &wire{to: upper, rate: rate, delay: hop}, &wire{to: lower, rate: rate, delay: hop}
		n.plug(lower, up)
		n.plug(upper, down)
		up.back, up.peerPort, down.back, down.peerPort = down, down.port, up, up.port
		n.boxes[upper].below = append(n.boxes[upper].below, lower)
	}
	width := max(2, min(16, perLeaf>>rng.IntN(3)))
	switch shape {
	case "two levels":
		for s := range width {
			spine := n.add(fmt.Sprintf("spine%d", s+1), 1, -1)
			for leaf := range n.leaves {
				cable(leaf, spine)
			}
		}
	case "three levels":
		for s := range min(width, 4) {
			cores := []int{n.add(fmt.Sprintf("core%d", 2*s+1), 2, -1), n.add(fmt.Sprintf("core%d", 2*s+2), 2, -1)}
			for pod := range n.leaves / perPod {
				spine := n.add(fmt.Sprintf("pod%d-spine%d", pod+1, s+1), 1, pod)
				for leaf := range perPod {
					cable(pod*perPod+leaf, spine)
				}
				cable(spine, cores[0])
				cable(spine, cores[1])
			}
		}
	}
	n.tables = n.routes(rng, []float64{0, 0, 1}[rng.IntN(3)], nil)
	return n
}

// routes returns tables of shortest paths. Among equal ports they take the one of
// the old tables, or else go by the destination's number; for a share of the entries, any.
func (n *network) routes(rng *rand.Rand, random float64, old [][]uint8) [][]uint8 {
	tables := make([][]uint8, len(n.boxes))
	for i := range tables {
		tables[i] = make([]uint8, len(n.adapters))
	}
	for leaf := range n.leaves {
		distance := make([]int, len(n.boxes))
		distance[leaf] = 1
		for queue := []int{leaf}; len(queue) > 0; queue = queue[1:] {
			for _, w := range n.boxes[queue[0]].wires[1:] {
				if w.to >= 0 && distance[w.to] == 0 {
					distance[w.to], queue = distance[queue[0]]+1, append(queue, w.to)
				}
			}
		}
		for at, b := range n.boxes {
			var ports []int
			for _, w := range b.wires[1:] {
				if w.to >= 0 && distance[w.to] < distance[at] {
					ports = append(ports, w.port)
				}
			}
			for _, a := range n.boxes[leaf].ports {
				switch {
				case at == leaf:
					tables[at][a] = uint8(n.adapters[a].down.port)
				case rng.Float64() < random:
					tables[at][a] = uint8(ports[rng.IntN(len(ports))])
				case old != nil:
					tables[at][a] = old[at][a]
				default:
					tables[at][a] = uint8(ports[a>>(2*b.tier)%len(ports)])
				}
			}
		}
	}
	return tables
}

// walk visits the wires from a leaf to an adapter.
func (n *network) walk(at, to int, visit func(*wire)) {
	for at != n.adapters[to].leaf {
		w := n.boxes[at].wires[n.tables[at][to]]
		visit(w)
		at = w.to
	}
	visit(n.adapters[to].down)
}

// slurmTopology returns the fabric as topology.conf states it.
func (n *network) slurmTopology() string {
	var b strings.Builder
	for _, box := range n.boxes {
		key, names := "Switches", []string{}
		for _, below := range box.below {
			names = append(names, n.boxes[below].name)
		}
		for _, a := range box.ports {
			key, names = "Nodes", append(names, n.hosts[n.adapters[a].host])
		}
		fmt.Fprintf(&b, "SwitchName=%s %s=%s\n", box.name, key, strings.Join(names, ","))
	}
	return b.String()
}

// netdiscover returns the fabric as ibnetdiscover prints it. An adapter's LID is its number plus 1.
func (n *network) netdiscover() string {
	var b strings.Builder
	for i, box := range n.boxes {
		fmt.Fprintf(&b, "\nSwitch\t%d \"S-%016x\"\t\t# %q base port 0 lid %d lmc 0\n", len(box.wires), i+1, box.name, len(n.adapters)+i+1)
		for _, w := range box.wires[1:] {
			if w.to >= 0 {
				fmt.Fprintf(&b, "[%d]\t\"S-%016x\"[%d]\t\t# %q lid %d 4xHDR\n", w.port, w.to+1, w.peerPort, n.boxes[w.to].name, len(n.adapters)+w.to+1)
			}
		}
	}
	for i, a := range n.adapters {
		fmt.Fprintf(&b, "\nCa\t1 \"H-%016x\"\t\t# \"%s %s\"\n[1](%x) \t\"S-%016x\"[%d]\t\t# lid %d lmc 0 %q lid %d 4xHDR\n",
			1<<20+i, n.hosts[a.host], a.device, 1<<20+i, a.leaf+1, a.down.port, i+1, n.boxes[a.leaf].name, len(n.adapters)+a.leaf+1)
	}
	return b.String()
}

// dumpTables returns tables as `dump_fts -n` prints them.
func (n *network) dumpTables(tables [][]uint8) string {
	var b []byte
	for i, table := range tables {
		b = fmt.Appendf(b, "Unicast lids [0x0-0x%x] of switch Lid %d guid 0x%016x (%s):\n", len(table), len(table)+i+1, i+1, n.boxes[i].name)
		for a, port := range table {
			b = strconv.AppendInt(append(b, "0x"...), int64(a+1), 16)
			b = append(strconv.AppendInt(append(b, ' '), int64(port), 10), '\n')
		}
	}
	return string(b)
}
