package main

// sprayWidth is the number of paths over which adaptive routing spreads a flow.
const sprayWidth = 4

// length makes a dragonfly's shortest paths take one global cable and never two.
func (w *wire) length() int {
	if w.global {
		return 3
	}
	return 1
}

// distancesTo returns each switch's distance from a leaf, plus 1; it is 0 where no path leads.
func (n *network) distancesTo(leaf int) []int {
	distance := make([]int, len(n.boxes))
	distance[leaf] = 1
	for queue := []int{leaf}; len(queue) > 0; queue = queue[1:] {
		for _, w := range n.boxes[queue[0]].wires {
			through := distance[w.from] + w.length()
			if w.to != none && (distance[w.to] == 0 || through < distance[w.to]) {
				distance[w.to] = through
				queue = append(queue, w.to)
			}
		}
	}
	return distance
}

func (n *network) findWays() {
	n.ways = make([][][]*wire, n.leaves)
	for leaf := range n.ways {
		distance := n.distancesTo(leaf)
		n.ways[leaf] = make([][]*wire, len(n.boxes))
		for _, w := range n.wires {
			if w.betweenSwitches() && distance[w.to]+w.length() == distance[w.from] {
				n.ways[leaf][w.from] = append(n.ways[leaf][w.from], w)
			}
		}
	}
}

// drawTables returns forwarding tables of shortest paths. Among equal ports they take that of
// the old tables, or else go by the destination's number; a share of the entries takes any.
func (n *network) drawTables(random float64, old [][]uint8) [][]uint8 {
	tables := make([][]uint8, len(n.boxes))
	for at, b := range n.boxes {
		tables[at] = make([]uint8, len(n.adapters))
		for to, a := range n.adapters {
			ways := n.ways[a.leaf][at]
			var port int
			switch {
			case at == a.leaf:
				port = a.down.port
			case len(ways) == 0:
			case n.rng.Float64() < random:
				port = pick(n.rng, ways...).port
			case old != nil:
				port = int(old[at][to])
			default:
				port = ways[to>>(2*b.tier)%len(ways)].port
			}
			tables[at][to] = uint8(port)
		}
	}
	return tables
}

// pathCount is the number of paths that one flow takes.
func (n *network) pathCount() int {
	if n.routing == adaptive {
		return sprayWidth
	}
	return 1
}

// route returns the wires of one of a flow's paths between two adapters, in buf. It is empty if nothing joins them.
func (n *network) route(buf []*wire, from, to int, label uint32, path int) []*wire {
	source, target := &n.adapters[from], &n.adapters[to]
	buf = append(buf[:0], source.up)
	for at := source.leaf; at != target.leaf; at = buf[len(buf)-1].to {
		ways := n.ways[target.leaf][at]
		if len(ways) == 0 {
			return buf[:0]
		}
		if n.routing == static {
			buf = append(buf, n.boxes[at].wires[n.tables[at][to]-1])
			continue
		}
		hash := roll(uint64(from)<<48 | uint64(to)<<32 | uint64(label) ^ uint64(at)<<20)
		buf = append(buf, ways[(uint64(hash)>>1+uint64(path))%uint64(len(ways))])
	}
	return append(buf, target.down)
}
