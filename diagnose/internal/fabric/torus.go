package fabric

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"linktest/internal/base/hostlist"
)

// point is a position in a torus, or a size.
type point struct{ X, Y, Z int }

// volume returns the positions of a size, or 0 if it has none or too many.
func (p point) volume() int {
	if min(p.X, p.Y, p.Z) < 1 || max(p.X, p.Y, p.Z) > hostlist.MaxHosts {
		return 0
	}
	return p.X * p.Y * p.Z
}

// at returns the i-th position of a size. X varies fastest.
func (p point) at(i int) point { return point{i % p.X, i / p.X % p.Y, i / (p.X * p.Y)} }

// index is the inverse of at, and wraps around.
func (p point) index(q point) int { return q.X%p.X + p.X*(q.Y%p.Y+p.Y*(q.Z%p.Z)) }

func (p point) plus(q point) point { return point{p.X + q.X, p.Y + q.Y, p.Z + q.Z} }

var dimsText = regexp.MustCompile(`(?i)^(\d{1,6})x(\d{1,6})x(\d{1,6})$`)

func parseDims(text string) (point, error) {
	d := dimsText.FindStringSubmatch(text)
	if d == nil {
		return point{}, fmt.Errorf("Dims=%.40s is not a size such as 4x4x2", text)
	}
	return point{number(d[1]), number(d[2]), number(d[3])}, nil
}

// torus is one as topology.yaml states it.
type torus struct {
	Name    string
	Dims    point
	Nodes   string
	Regions []region

	sorted bool // Nodes are in the order of Slurm's node table, as scontrol prints them
}

// region is a box in a torus with the nodes that fill it.
type region struct {
	Anchor, Dims point
	Nodes        string
}

// addGrid adds a switch for each position, linked to its neighbours, and returns the index of the first.
func (m *Map) addGrid(size point, name func(point) string) int {
	first := len(m.Switches)
	for i := range size.volume() {
		m.Switches = append(m.Switches, Switch{Name: name(size.at(i)), height: 1})
	}
	for i := range size.volume() {
		for _, step := range []point{{X: 1}, {Y: 1}, {Z: 1}} {
			here, next := first+i, first+size.index(size.at(i).plus(step))
			linked := slices.ContainsFunc(m.Switches[here].Links, func(l Link) bool { return l.Peer == next })
			if next != here && !linked {
				m.link(here, next)
			}
		}
	}
	return first
}

// buildRings names each position as SLURM_TOPOLOGY_ADDR does, such as "ring0:3".
func buildRings(rings []declaration, room *budget) (*Map, error) {
	m := &Map{Direct: true}
	for i, r := range rings {
		if r.Ring == "" {
			return nil, fmt.Errorf("entry %d has no ring name", i+1)
		}
		nodes, err := room.expand(r.Nodes)
		if err == nil {
			err = room.addSwitches(len(nodes))
		}
		if err != nil {
			return nil, fmt.Errorf("ring %.40q: %w", r.Ring, err)
		}
		first := m.addGrid(point{len(nodes), 1, 1}, func(p point) string { return fmt.Sprintf("%s:%d", r.Ring, p.X) })
		for position, node := range nodes {
			m.Adapters = append(m.Adapters, Adapter{Host: node, Switch: first + position})
		}
	}
	return m, m.checkPositions()
}

// buildToruses names each position as SLURM_TOPOLOGY_ADDR does, such as "pod1:3:0:1".
func buildToruses(toruses []torus, room *budget) (*Map, error) {
	m := &Map{Direct: true}
	for i, t := range toruses {
		if t.Name == "" {
			return nil, fmt.Errorf("torus %d has no name", i+1)
		}
		if err := m.addTorus(t, room); err != nil {
			return nil, fmt.Errorf("torus %.40q: %w", t.Name, err)
		}
	}
	return m, m.checkPositions()
}

func (m *Map) addTorus(t torus, room *budget) error {
	if t.Dims.volume() == 0 {
		return fmt.Errorf("its dims need x, y and z from 1 to %d", hostlist.MaxHosts)
	}
	if err := room.addSwitches(t.Dims.volume()); err != nil {
		return err
	}
	first := m.addGrid(t.Dims, func(p point) string { return fmt.Sprintf("%s:%d:%d:%d", t.Name, p.X, p.Y, p.Z) })
	if t.Nodes != "" {
		t.Regions = append(t.Regions, region{Dims: t.Dims, Nodes: t.Nodes})
	}
	for _, r := range t.Regions {
		nodes, err := room.expand(r.Nodes)
		if err != nil {
			return err
		}
		inside := min(r.Anchor.X, r.Anchor.Y, r.Anchor.Z) >= 0 && r.Dims.volume() > 0 &&
			r.Anchor.X <= t.Dims.X-r.Dims.X && r.Anchor.Y <= t.Dims.Y-r.Dims.Y && r.Anchor.Z <= t.Dims.Z-r.Dims.Z
		switch {
		case !inside:
			return errors.New("a region does not lie within it")
		case len(nodes) > r.Dims.volume():
			return fmt.Errorf("%d nodes do not fit %d positions", len(nodes), r.Dims.volume())
		case t.sorted && len(nodes) < r.Dims.volume():
			// scontrol does not say which positions are empty, only that the nodes belong together.
			m.Switches = append(m.Switches, Switch{Name: t.Name, height: 1})
			for _, node := range nodes {
				m.Adapters = append(m.Adapters, Adapter{Host: node, Switch: len(m.Switches) - 1})
			}
			continue
		}
		for i, node := range nodes {
			position := r.Anchor.plus(r.Dims.at(i))
			m.Adapters = append(m.Adapters, Adapter{Host: node, Switch: first + t.Dims.index(position)})
		}
	}
	return nil
}

// checkPositions refuses two rings or toruses of one name.
func (m *Map) checkPositions() error {
	seen := make(map[string]bool, len(m.Switches))
	for _, s := range m.Switches {
		if seen[s.Name] {
			return fmt.Errorf("%.40q is declared twice", positionSuffix.ReplaceAllString(s.Name, ""))
		}
		seen[s.Name] = true
	}
	return nil
}

// positionSuffix ends the name of a position in a ring or a torus.
var positionSuffix = regexp.MustCompile(`:\d+(:\d+:\d+)?$`)

// AtAddresses returns a ring or torus with each node where its SLURM_TOPOLOGY_ADDR puts it.
// That mends the order in which scontrol lists the nodes of a torus, which need not be that of their positions.
func (m *Map) AtAddresses(addresses iter.Seq2[string, string]) *Map {
	if !m.Direct {
		return m
	}
	positions := make(map[string]int, len(m.Switches))
	for i, s := range m.Switches {
		positions[s.Name] = i
	}
	moves := map[string]int{}
	for node, address := range addresses {
		if position, known := positions[strings.TrimSuffix(address, "."+node)]; known {
			moves[node] = position
		}
	}
	moved := *m
	moved.Adapters = slices.Clone(m.Adapters)
	for i, a := range moved.Adapters {
		if position, known := moves[a.Host]; known {
			moved.Adapters[i].Switch = position
		}
	}
	return &moved
}
