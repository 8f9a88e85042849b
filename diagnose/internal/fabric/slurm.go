package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"linktest/internal/hostlist"
)

// declaration is a switch or block as Slurm's files state it.
type declaration struct {
	Switch   string
	Block    string
	Nodes    string
	Children string
}

// setting matches the next KEY=VALUE of a line.
var setting = regexp.MustCompile(`^\s*(\w+)\s*=[ \t]*("[^"]*"|'[^']*'|(?:,\s+|\S)*)`)

// parseConf reads topology.conf, and the output of `scontrol show topology`.
func parseConf(text string) (*Map, error) {
	var all []declaration
	number, pending := 0, ""
	for line := range strings.Lines(text + "\n\n") {
		number++
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if start, continued := strings.CutSuffix(line, `\`); continued && len(pending) < 1<<16 {
			pending += start
			continue
		}
		d, err := parseDeclaration(pending + line)
		if pending = ""; err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		if d.Switch != "" {
			if all = append(all, d); len(all) > hostlist.MaxHosts {
				return nil, fmt.Errorf("a topology may have %d switches at most", hostlist.MaxHosts)
			}
		}
	}
	return buildTree(all)
}

func parseDeclaration(line string) (d declaration, err error) {
	aggregate := false
	for line != "" {
		m := setting.FindStringSubmatch(line)
		if m == nil {
			return d, fmt.Errorf("%.40q is not KEY=VALUE; expected topology.conf, topology.yaml, "+
				"or the output of `scontrol show topology` or ibnetdiscover", strings.TrimSpace(line))
		}
		line = line[len(m[0]):]
		value := strings.TrimSuffix(strings.Trim(m[2], `"'`), "(null)")
		switch strings.ToLower(m[1]) {
		case "switchname", "blockname":
			d.Switch = value
		case "nodes":
			d.Nodes = value
		case "switches":
			d.Children = value
		case "aggregatedblock":
			aggregate = true
		case "level", "linkspeed", "blockindex", "blocksize", "blocksizes":
		default:
			return d, fmt.Errorf("unknown key %.40q; expected SwitchName, BlockName, Nodes or Switches", m[1])
		}
	}
	if d.Switch == "" && d.Nodes+d.Children != "" && !aggregate {
		return d, errors.New("SwitchName or BlockName is missing")
	}
	return d, nil
}

// parseYAML reads topology.yaml. Of several topologies it takes a tree before
// blocks, since a tree says more about the network, and then the cluster's default.
func parseYAML(text string) (*Map, error) {
	if len(text) > maxYAMLBytes {
		return nil, fmt.Errorf("a topology.yaml may have %d MiB at most", maxYAMLBytes>>20)
	}
	var topologies []struct {
		Default bool `yaml:"cluster_default"`
		Tree    struct{ Switches []declaration }
		Block   struct{ Blocks []declaration }
	}
	if err := yaml.Unmarshal([]byte(text), &topologies); err != nil {
		return nil, err
	}
	var tree, blocks []declaration
	for _, t := range topologies {
		if len(t.Tree.Switches) > 0 && (tree == nil || t.Default) {
			tree = t.Tree.Switches
		}
		if len(t.Block.Blocks) > 0 && (blocks == nil || t.Default) {
			blocks = t.Block.Blocks
		}
	}
	if tree == nil {
		tree = blocks
	}
	return buildTree(tree)
}

func buildTree(all []declaration) (*Map, error) {
	m := &Map{}
	index := map[string]int{}
	for i, d := range all {
		name := cmp.Or(d.Switch, d.Block)
		if name == "" {
			return nil, fmt.Errorf("entry %d has no switch or block name", i+1)
		}
		if _, twice := index[name]; twice {
			return nil, fmt.Errorf("switch %.40q is declared twice", name)
		}
		index[name] = i
		m.Switches = append(m.Switches, Switch{Name: name, height: 1})
	}
	children := make([][]int, len(all))
	entries := 0
	for i, d := range all {
		// For an upper switch scontrol also prints all nodes below it.
		names, err := hostlist.Expand(cmp.Or(d.Children, d.Nodes))
		if err != nil {
			return nil, fmt.Errorf("switch %.40q: %w", m.Switches[i].Name, err)
		}
		if entries += len(names); entries > maxEntries {
			return nil, fmt.Errorf("a topology may name %d nodes and switches at most", maxEntries)
		}
		for _, name := range names {
			if d.Children == "" {
				m.Adapters = append(m.Adapters, Adapter{Host: name, Switch: i})
				continue
			}
			child, known := index[name]
			if !known {
				return nil, fmt.Errorf("switch %.40q lists %.40q, which is not declared", m.Switches[i].Name, name)
			}
			children[i] = append(children[i], child)
			m.link(i, child)
		}
	}
	return m, m.setHeights(children)
}

func (m *Map) setHeights(children [][]int) error {
	for changed := true; changed; {
		changed = false
		for i := range m.Switches {
			s := &m.Switches[i]
			if !slices.ContainsFunc(children[i], func(c int) bool { return m.Switches[c].height >= s.height }) {
				continue
			}
			if s.height++; s.height > maxLevels {
				return fmt.Errorf("switch %.40q lies below itself, or more than %d levels up", s.Name, maxLevels)
			}
			changed = true
		}
	}
	return nil
}

// FromAddresses builds a tree from values of SLURM_TOPOLOGY_ADDR, such as
// "spine.leaf2.n03", given with the name under which each node is to be placed.
func FromAddresses(addresses iter.Seq2[string, string]) (*Map, error) {
	m := &Map{}
	index := map[string]int{}
	var children [][]int
	for node, address := range addresses {
		path := strings.Split(strings.TrimSuffix(address, "."+node), ".")
		if address == "" || address == node || len(path) > maxLevels {
			continue
		}
		parent := -1
		for _, name := range path {
			s, known := index[name]
			if !known {
				s, index[name] = len(m.Switches), len(m.Switches)
				m.Switches, children = append(m.Switches, Switch{Name: name, height: 1}), append(children, nil)
				if parent >= 0 {
					children[parent] = append(children[parent], s)
					m.link(parent, s)
				}
			}
			parent = s
		}
		m.Adapters = append(m.Adapters, Adapter{Host: node, Switch: parent})
	}
	return m, m.setHeights(children)
}

func (m *Map) link(a, b int) {
	m.Switches[a].Links = append(m.Switches[a].Links, Link{Peer: b})
	m.Switches[b].Links = append(m.Switches[b].Links, Link{Peer: a})
}
