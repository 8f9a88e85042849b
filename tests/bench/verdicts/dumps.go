package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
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

// netdiscover returns the fabric as ibnetdiscover prints it. An adapter's LID is its number plus 1.
func (n *network) netdiscover() string {
	const firstAdapterGUID = 1 << 20
	var text strings.Builder
	lid := func(at int) int { return len(n.adapters) + at + 1 }
	peer := func(w *wire) string {
		return fmt.Sprintf("%q lid %d 4x%s", n.boxes[w.to].name, lid(w.to), linkNames[w.nominal])
	}
	for at, b := range n.boxes {
		fmt.Fprintf(&text, "\nSwitch\t%d \"S-%016x\"\t\t# %q base port 0 lid %d lmc 0\n",
			len(b.wires), at+1, b.name, lid(at))
		for _, i := range b.adapters {
			a, guid := &n.adapters[i], firstAdapterGUID+i
			fmt.Fprintf(&text, "[%d]\t\"H-%016x\"[1](%x) \t\t# \"%s %s\" lid %d 4x%s\n",
				a.down.port, guid, guid, n.hostOf(i), a.device(), i+1, linkNames[a.down.nominal])
		}
		for _, w := range b.wires {
			if w.to != none {
				fmt.Fprintf(&text, "[%d]\t\"S-%016x\"[%d]\t\t# %s\n", w.port, w.to+1, w.back.port, peer(w))
			}
		}
	}
	for i, a := range n.adapters {
		guid := firstAdapterGUID + i
		fmt.Fprintf(&text, "\nCa\t1 \"H-%016x\"\t\t# \"%s %s\"\n", guid, n.hostOf(i), a.device())
		fmt.Fprintf(&text, "[1](%x) \t\"S-%016x\"[%d]\t\t# lid %d lmc 0 %s\n",
			guid, a.leaf+1, a.down.port, i+1, peer(a.up))
	}
	return text.String()
}

// dumpTables returns tables as `dump_fts -n` prints them.
func (n *network) dumpTables(tables [][]uint8) string {
	var text []byte
	for at, table := range tables {
		text = fmt.Appendf(text, "Unicast lids [0x0-0x%x] of switch Lid %d guid 0x%016x (%s):\n",
			len(table), len(table)+at+1, at+1, n.boxes[at].name)
		for to, port := range table {
			text = strconv.AppendInt(append(text, "0x"...), int64(to+1), 16)
			text = strconv.AppendInt(append(text, ' '), int64(port), 10)
			text = append(text, '\n')
		}
	}
	return string(text)
}
