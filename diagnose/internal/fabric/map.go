package fabric

import (
	"math"
	"slices"
)

// maxLevels is twice the depth of the deepest fat trees.
const maxLevels = 8

// Map is a network: its switches, and where the hosts are plugged in. That of a flat topology is empty.
type Map struct {
	Switches []Switch
	Adapters []Adapter
	Cabled   bool // ports, GUIDs and LIDs are known
	Racks    bool // the switches are Slurm's blocks, which say nothing of how the adapters are cabled
	Direct   bool // the switches are peers that Links join, as in a ring or a torus, and form no tree
}

// Switch is one switch chip, or one of Slurm's switches, blocks or positions in a ring or torus.
type Switch struct {
	Name   string
	GUID   uint64
	Links  []Link // to other switches; each is listed from both ends
	height int    // in Slurm's tree: 1 for a leaf
}

// Link is a cable as one of its ends sees it.
type Link struct {
	Port     int
	Peer     int // index into Map.Switches
	PeerPort int
	Speed    string  // such as "4xNDR"
	Rate     float64 // data bytes per second one way; 0 if unknown
}

// Adapter is a host's port. Slurm's topology gives only Host and Switch.
type Adapter struct {
	Host       string
	Device     string // such as "mlx5_0" or "HCA-1"
	Port       int
	GUID       uint64 // of the port
	LID        int
	Switch     int // index into Map.Switches
	SwitchPort int
	Speed      string  // of its cable, such as "4xNDR"
	Rate       float64 // data bytes per second one way; 0 if unknown
}

// AdaptersOf returns the adapters of the hosts with these names, as indexes into Adapters.
func (m *Map) AdaptersOf(hosts []string) []int {
	wanted := make(map[string]bool, len(hosts))
	for _, host := range hosts {
		wanted[ShortName(host)] = true
	}
	var found []int
	for i, a := range m.Adapters {
		if wanted[ShortName(a.Host)] {
			found = append(found, i)
		}
	}
	return found
}

// unconnected is the distance of switches that no cables join.
const unconnected = math.MaxInt

// Distances returns how many cables lie between one switch and each.
func (m *Map) Distances(from int) []int {
	distances := slices.Repeat([]int{unconnected}, len(m.Switches))
	distances[from] = 0
	for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
		for _, link := range m.Switches[queue[0]].Links {
			if distances[link.Peer] == unconnected {
				distances[link.Peer] = distances[queue[0]] + 1
				queue = append(queue, link.Peer)
			}
		}
	}
	return distances
}

func (m *Map) link(a, b int) {
	m.Switches[a].Links = append(m.Switches[a].Links, Link{Peer: b})
	m.Switches[b].Links = append(m.Switches[b].Links, Link{Peer: a})
}
