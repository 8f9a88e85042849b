package fabric

import (
	"errors"
	"fmt"
	"strconv"
)

// maxHops is far beyond any real route; a longer one is a loop.
const maxHops = 16

// Cable joins two switches. Channel 2c leads along cable c from the first to the second, and channel 2c+1 back.
type Cable struct {
	Switches [2]int    // indexes into Map.Switches
	Ports    [2]string // names or addresses; empty where one is not known
	Speed    string
}

// Guess is a channel that a path may take.
type Guess struct {
	Channel int32
	Chance  float32
}

// Router traces routes through a cabled map.
type Router struct {
	Map    *Map
	Cables []Cable
	tables [][]uint8 // by switch and LID
	exits  [][]int32 // by switch and port: the channel that leaves there, plus 1
}

// NewRouter joins tables to the map of their subnet. It fails if the two disagree.
func NewRouter(m *Map, t *Tables) (*Router, error) {
	r := &Router{Map: m, tables: make([][]uint8, len(m.Switches)), exits: make([][]int32, len(m.Switches))}
	found := false
	for i, s := range m.Switches {
		r.tables[i] = t.ports[s.GUID]
		found = found || r.tables[i] != nil
		for _, l := range s.Links {
			if i < l.Peer {
				r.addExit(i, l.Port, 2*len(r.Cables))
				r.addExit(l.Peer, l.PeerPort, 2*len(r.Cables)+1)
				r.Cables = append(r.Cables, m.Cable(i, l))
			}
		}
	}
	if !found {
		return nil, errors.New("the forwarding tables are of other switches than the topology")
	}
	for _, a := range m.Adapters {
		if owner := t.owners[a.LID]; owner != 0 && a.GUID != 0 && owner != a.GUID {
			return nil, fmt.Errorf("LID %d belongs to %s in the topology and to another port in the forwarding tables, so one of them is stale", a.LID, a.Host)
		}
	}
	return r, nil
}

func (r *Router) addExit(from, port, channel int) {
	for len(r.exits[from]) <= port {
		r.exits[from] = append(r.exits[from], 0)
	}
	r.exits[from][port] = int32(channel + 1)
}

// Route appends the channels that lead from one adapter to another, all of them certain.
// It appends none, and reports false, if the tables lead nowhere, elsewhere or in a circle.
func (r *Router) Route(route []Guess, from, to int) ([]Guess, bool) {
	before := len(route)
	at, goal := r.Map.Adapters[from].Switch, &r.Map.Adapters[to]
	for range maxHops {
		if goal.LID >= len(r.tables[at]) {
			break
		}
		port := int(r.tables[at][goal.LID])
		if at == goal.Switch && port == goal.SwitchPort {
			return route, true
		}
		if port >= len(r.exits[at]) || r.exits[at][port] == 0 {
			break
		}
		channel := r.exits[at][port] - 1
		route = append(route, Guess{Channel: channel, Chance: 1})
		at = r.Cables[channel/2].Switches[1-channel%2]
	}
	return route[:before], false
}

// Cable returns the one that a link of a switch is an end of.
func (m *Map) Cable(from int, l Link) Cable {
	return Cable{[2]int{from, l.Peer}, [2]string{m.Port(from, l.Port), m.Port(l.Peer, l.PeerPort)}, l.Speed}
}

// Port names a port of a switch, as in "leaf3:21".
func (m *Map) Port(of, port int) string { return m.Switches[of].Name + ":" + strconv.Itoa(port) }
