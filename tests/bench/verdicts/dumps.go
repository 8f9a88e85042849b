package main

import (
	"fmt"
	"slices"
	"strings"

	"linktest/tests/wiring"
)

// linkNames are InfiniBand's names for nominal rates, in bytes per second.
var linkNames = map[float64]string{1.25e9: "SDR", 7e9: "FDR", 12.5e9: "EDR", 25e9: "HDR", 50e9: "NDR"}

// missingLeaf is the one that a partial tree lacks.
func (n *network) missingLeaf() int { return n.leaves - 1 }

// misfiled is the adapter that a flawed tree has under the first leaf. It is on the last.
func (n *network) misfiled() int { return len(n.adapters) - 1 }

// inSlurmTree says whether topology.conf has a switch. It knows one leaf for each host, that of the first rail.
func (n *network) inSlurmTree(at int) bool {
	b := n.boxes[at]
	if b.tier > 0 {
		return n.flaw != tierOmitted
	}
	missing := n.flaw == partialTree && at == n.missingLeaf()
	return !missing && n.adapters[b.adapters[0]].rail == 0
}

func groupName(group int) string { return fmt.Sprintf("group%d", group+1) }

// slurmTopology returns the fabric as topology.conf states it.
// That can only be a tree, so the top of a dragonfly or torus is made up.
func (n *network) slurmTopology() string {
	var text strings.Builder
	line := func(name, key string, members []string) {
		if len(members) > 0 {
			fmt.Fprintf(&text, "SwitchName=%s %s=%s\n", name, key, strings.Join(members, ","))
		}
	}
	var leaves []string
	for at, b := range n.boxes {
		if !n.inSlurmTree(at) {
			continue
		}
		if b.tier == 0 {
			leaves = append(leaves, b.name)
			line(b.name, "Nodes", n.slurmNodes(at))
		}
		var below []string
		for _, w := range b.wires {
			if w.to != none && n.boxes[w.to].tier < b.tier && n.inSlurmTree(w.to) {
				below = append(below, n.boxes[w.to].name)
			}
		}
		line(b.name, "Switches", below)
	}
	if n.shape == dragonfly {
		var groups []string
		for group := range n.groups {
			groups = append(groups, groupName(group))
			line(groupName(group), "Switches", n.boxNames(n.inGroup(group, 0)...))
		}
		line("top", "Switches", groups)
	} else if n.shape == torus || n.flaw == tierOmitted {
		line("top", "Switches", leaves)
	}
	return text.String()
}

func (n *network) slurmNodes(leaf int) []string {
	var nodes []string
	for i, a := range n.adapters {
		if n.flaw == wrongLeaf && i == n.misfiled() {
			a.leaf = 0
		}
		if a.leaf == leaf {
			nodes = append(nodes, n.names[a.host])
		}
	}
	return slices.Compact(nodes)
}

// wiring returns what InfiniBand's tools see of the network.
func (n *network) wiring() *wiring.Fabric {
	f := &wiring.Fabric{}
	for _, b := range n.boxes {
		s := wiring.Switch{Name: b.name, Adapters: b.adapters}
		for _, w := range b.wires {
			if w.to != none {
				link := wiring.Link{Port: w.port, Peer: w.to, PeerPort: w.back.port, Speed: linkNames[w.nominal]}
				s.Links = append(s.Links, link)
			}
		}
		f.Switches = append(f.Switches, s)
	}
	for i, a := range n.adapters {
		f.Adapters = append(f.Adapters, wiring.Adapter{Host: n.hostOf(i), Device: a.device(),
			Switch: a.leaf, Port: a.down.port, Speed: linkNames[a.up.nominal]})
	}
	return f
}

func (n *network) netdiscover() string { return n.wiring().Netdiscover() }

func (n *network) dumpTables(tables [][]uint8) string { return n.wiring().DumpTables(tables) }
