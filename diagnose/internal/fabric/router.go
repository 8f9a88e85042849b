package fabric

import (
	"errors"
	"fmt"
	"strconv"
)

// maxHops is far beyond any real route; a longer one is a loop.
const maxHops = 16

// Channel is one direction of a cable between two switches. Channels 2c and 2c+1 make cable c.
type Channel struct {
	From, To         int // indexes into Map.Switches
	FromPort, ToPort int
	Speed            string
}

// Cable joins two switches. Its first channel leads from the first to the second.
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
	Map      *Map
	Channels []Channel
	tables   [][]uint8 // by switch and LID
	exits    [][]int32 // by switch and port: the channel that leaves there, plus 1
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
				r.addChannel(Channel{i, l.Peer, l.Port, l.PeerPort, l.Speed})
				r.addChannel(Channel{l.Peer, i, l.PeerPort, l.Port, l.Speed})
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

func (r *Router) addChannel(l Channel) {
	r.Channels = append(r.Channels, l)
	for len(r.exits[l.From]) <= l.FromPort {
		r.exits[l.From] = append(r.exits[l.From], 0)
	}
	r.exits[l.From][l.FromPort] = int32(len(r.Channels))
}

// Trace appends the channels that lead from one adapter to another. It reports
// false if the tables lead nowhere, elsewhere or in a circle.
func (r *Router) Trace(channels []int32, from, to int) ([]int32, bool) {
	at, goal := r.Map.Adapters[from].Switch, &r.Map.Adapters[to]
	for range maxHops {
		if goal.LID >= len(r.tables[at]) {
			break
		}
		port := int(r.tables[at][goal.LID])
		if at == goal.Switch && port == goal.SwitchPort {
			return channels, true
		}
		if port >= len(r.exits[at]) || r.exits[at][port] == 0 {
			break
		}
		channel := r.exits[at][port] - 1
		channels, at = append(channels, channel), r.Channels[channel].To
	}
	return channels, false
}

// Route appends the channels between two adapters, all of them certain, and reports whether the tables have a route.
func (r *Router) Route(route []Guess, from, to int) ([]Guess, bool) {
	var buffer [maxHops]int32
	channels, ok := r.Trace(buffer[:0], from, to)
	if !ok {
		return route, false
	}
	for _, channel := range channels {
		route = append(route, Guess{Channel: channel, Chance: 1})
	}
	return route, true
}

// Cables returns the cables that the channels make.
func (r *Router) Cables() []Cable {
	cables := make([]Cable, len(r.Channels)/2)
	for c := range cables {
		channel := r.Channels[2*c]
		cables[c] = Cable{Switches: [2]int{channel.From, channel.To}, Speed: channel.Speed,
			Ports: [2]string{r.Map.Port(channel.From, channel.FromPort), r.Map.Port(channel.To, channel.ToPort)}}
	}
	return cables
}

// Port names a port of a switch, as in "leaf3:21".
func (m *Map) Port(of, port int) string { return m.Switches[of].Name + ":" + strconv.Itoa(port) }
