package fabric

import (
	"errors"
	"fmt"
	"strconv"
)

// maxHops is far beyond any real route; a longer one is a loop.
const maxHops = 16

// Lane is one direction of a cable between two switches. Lanes 2c and 2c+1 make cable c.
type Lane struct {
	From, To         int // indexes into Map.Switches
	FromPort, ToPort int
	Speed            string
}

// Cable joins two switches. Its first lane leads from the first to the second.
type Cable struct {
	Switches [2]int    // indexes into Map.Switches
	Ports    [2]string // names or addresses; empty where one is not known
	Speed    string
}

// Guess is a lane that a path may take.
type Guess struct {
	Lane   int32
	Chance float32
}

// Router traces routes through a cabled map.
type Router struct {
	Map    *Map
	Lanes  []Lane
	tables [][]uint8 // by switch and LID
	exits  [][]int32 // by switch and port: the lane that leaves there, plus 1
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
				r.addLane(Lane{i, l.Peer, l.Port, l.PeerPort, l.Speed})
				r.addLane(Lane{l.Peer, i, l.PeerPort, l.Port, l.Speed})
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

func (r *Router) addLane(l Lane) {
	r.Lanes = append(r.Lanes, l)
	for len(r.exits[l.From]) <= l.FromPort {
		r.exits[l.From] = append(r.exits[l.From], 0)
	}
	r.exits[l.From][l.FromPort] = int32(len(r.Lanes))
}

// Trace appends the lanes that lead from one adapter to another. It reports
// false if the tables lead nowhere, elsewhere or in a circle.
func (r *Router) Trace(lanes []int32, from, to int) ([]int32, bool) {
	at, goal := r.Map.Adapters[from].Switch, &r.Map.Adapters[to]
	for range maxHops {
		if goal.LID >= len(r.tables[at]) {
			break
		}
		port := int(r.tables[at][goal.LID])
		if at == goal.Switch && port == goal.SwitchPort {
			return lanes, true
		}
		if port >= len(r.exits[at]) || r.exits[at][port] == 0 {
			break
		}
		lane := r.exits[at][port] - 1
		lanes, at = append(lanes, lane), r.Lanes[lane].To
	}
	return lanes, false
}

// Route appends the lanes between two adapters, all of them certain, and reports whether the tables have a route.
func (r *Router) Route(route []Guess, from, to int) ([]Guess, bool) {
	var buffer [maxHops]int32
	lanes, ok := r.Trace(buffer[:0], from, to)
	if !ok {
		return route, false
	}
	for _, lane := range lanes {
		route = append(route, Guess{Lane: lane, Chance: 1})
	}
	return route, true
}

// Cables returns the cables that the lanes make.
func (r *Router) Cables() []Cable {
	cables := make([]Cable, len(r.Lanes)/2)
	for c := range cables {
		lane := r.Lanes[2*c]
		cables[c] = Cable{Switches: [2]int{lane.From, lane.To}, Speed: lane.Speed,
			Ports: [2]string{r.Map.Port(lane.From, lane.FromPort), r.Map.Port(lane.To, lane.ToPort)}}
	}
	return cables
}

// Port names a port of a switch, as in "leaf3:21".
func (m *Map) Port(of, port int) string { return m.Switches[of].Name + ":" + strconv.Itoa(port) }
