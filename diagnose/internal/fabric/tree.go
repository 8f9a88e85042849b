package fabric

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// buildTree makes a map of switches or of blocks.
func buildTree(all []declaration, room *budget) (*Map, error) {
	if err := room.addSwitches(len(all)); err != nil {
		return nil, err
	}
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
		index[name], m.Racks = i, d.Switch == ""
		m.Switches = append(m.Switches, Switch{Name: name, height: 1})
	}
	children := make([][]int, len(all))
	for i, d := range all {
		// For an upper switch scontrol also prints all nodes below it.
		names, err := room.expand(cmp.Or(d.Children, d.Nodes))
		if err != nil {
			return nil, fmt.Errorf("switch %.40q: %w", m.Switches[i].Name, err)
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
			s.height++
			if s.height > maxLevels {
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
	nodes := 0
	for range addresses {
		nodes++
	}
	m := &Map{Adapters: make([]Adapter, 0, nodes)}
	index := map[string]int{}
	var children [][]int
	for node, address := range addresses {
		path := strings.Split(strings.TrimSuffix(address, "."+node), ".")
		if address == "" || address == node || len(path) > maxLevels {
			continue
		}
		parent := -1
		for _, name := range path {
			name = positionSuffix.ReplaceAllString(name, "") // without the shape, a position tells nothing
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
