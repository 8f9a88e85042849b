package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The YAML library takes some hundred bytes for each value, and a time that grows with the square of a
// mapping's keys. A tree of 100,000 nodes has about 15,000 keys, and no mapping of Slurm's has ten.
const (
	maxYAMLBytes      = 4 << 20
	maxYAMLKeys       = 100_000 // counted by their colons
	maxYAMLSeparators = 400_000 // which may each begin a value
	maxMappingKeys    = 64
)

// yamlTopology is an entry of topology.yaml, which has one of the kinds.
type yamlTopology struct {
	Topology string
	Default  bool `yaml:"cluster_default"`
	Tree     struct{ Switches []declaration }
	Torus3d  struct{ Toruses []torus }
	Ring     struct{ Rings []declaration }
	Block    struct{ Blocks []declaration }
	Flat     any // true, or options
}

// build returns the map, and a rank that is lower for the kinds that tell more about the network.
func (t *yamlTopology) build(room *budget) (m *Map, rank int, err error) {
	switch {
	case len(t.Tree.Switches) > 0:
		m, err = buildTree(t.Tree.Switches, room)
	case len(t.Torus3d.Toruses) > 0:
		rank = 1
		m, err = buildToruses(t.Torus3d.Toruses, room)
	case len(t.Ring.Rings) > 0:
		rank = 2
		m, err = buildRings(t.Ring.Rings, room)
	case len(t.Block.Blocks) > 0:
		rank = 3
		m, err = buildTree(t.Block.Blocks, room)
	case t.Flat != nil && t.Flat != false:
		return &Map{}, 4, nil
	default:
		err = errNoKind
	}
	if err == nil && len(m.Adapters) == 0 {
		err = errNoHosts
	}
	return m, rank, err
}

var errNoKind = errors.New("it has no switches, blocks, rings or toruses, and is not flat")

// parseYAML reads topology.yaml. It orders the topologies by kind, and puts the cluster's default before its like.
func parseYAML(text string) ([]*Map, error) {
	var topologies []yamlTopology
	if err := decodeYAML(text, &topologies); err != nil {
		return nil, err
	}
	var maps []*Map
	var empty error
	order := map[*Map]int{}
	room := new(budget)
	for _, t := range topologies {
		m, rank, err := t.build(room)
		if err != nil {
			err = fmt.Errorf("topology %.40q: %w", t.Topology, err)
		}
		// One that is of a later kind or is filled by dynamic nodes does not spoil the others.
		if errors.Is(err, errNoKind) || errors.Is(err, errNoHosts) {
			empty = cmp.Or(empty, err)
			continue
		}
		if err != nil {
			return nil, err
		}
		maps, order[m] = append(maps, m), 2*rank
		if t.Default {
			order[m]--
		}
	}
	if len(maps) == 0 {
		return nil, cmp.Or(empty, errNoHosts)
	}
	slices.SortStableFunc(maps, func(a, b *Map) int { return order[a] - order[b] })
	return maps, nil
}

// decodeYAML is yaml.Unmarshal within the limits.
func decodeYAML(text string, into any) error {
	separators := 0
	for _, mark := range []string{",", "[", "{", "?", "- ", "-\t", "-\n"} {
		separators += strings.Count(text, mark)
	}
	switch {
	case len(text) > maxYAMLBytes:
		return fmt.Errorf("a topology.yaml may have %d MiB at most", maxYAMLBytes>>20)
	case strings.Count(text, ":") > maxYAMLKeys:
		return fmt.Errorf("a topology.yaml may have %d keys at most", maxYAMLKeys)
	case separators > maxYAMLSeparators:
		return fmt.Errorf("a topology.yaml may have %d items, commas and brackets at most", maxYAMLSeparators)
	}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		return err
	}
	if err := checkMappings(&root); err != nil {
		return err
	}
	err := root.Decode(into)
	if all, ok := errors.AsType[*yaml.TypeError](err); ok {
		place, _, _ := strings.Cut(all.Errors[0], " into ")
		return fmt.Errorf("%.100s: this is not laid out as topology.yaml is", place)
	}
	return err
}

// checkMappings refuses the mappings over which the library would compare, and report, every pair of keys.
// It also puts the keys in lower case.
func checkMappings(n *yaml.Node) error {
	if n.Kind == yaml.MappingNode {
		if len(n.Content) > 2*maxMappingKeys {
			return fmt.Errorf("line %d: a mapping may have %d keys at most", n.Line, maxMappingKeys)
		}
		var keys []string
		for pair := range slices.Chunk(n.Content, 2) {
			key := pair[0]
			key.Value = strings.ToLower(key.Value)
			if slices.Contains(keys, key.Value) {
				return fmt.Errorf("line %d: the key %.40q is there twice", key.Line, key.Value)
			}
			keys = append(keys, key.Value)
		}
	}
	for _, child := range n.Content {
		if err := checkMappings(child); err != nil {
			return err
		}
	}
	return nil
}
