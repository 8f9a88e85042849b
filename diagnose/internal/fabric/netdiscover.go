package fabric

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxLID is the last unicast LID, and so bounds the switches and adapters of a subnet.
const maxLID = 0xbfff

var (
	// Switch 36 "S-0000000000200003" # "leaf4" base port 0 lid 6 lmc 0
	nodeLine = regexp.MustCompile(`(?i)^(Switch|Ca|Rt)\s+\d+\s+"([^"]+)"(?:[^#]*#[^"]*"(.*)")?`)
	// [1](100003) "S-0000000000200000"[2] # lid 5 lmc 0 "leaf1" lid 2 4xSDR
	portLine = regexp.MustCompile(`^\[(\d{1,3})\](?:\[ext \d+\])?(?:\(([[:xdigit:]]+)\))?\s*"([^"]+)"\[(\d{1,3})\][^#]*(?:#\s*(?:lid (\d{1,5})\b)?(.*))?$`)
	// MF0;leaf1:MQM9701/U1, or MF0;director:CS7500/L03/U1
	managedName = regexp.MustCompile(`^MF\d+;([^:]+):[^/]*((?:/\w+)*?)(?:/U1)?$`)
	linkSpeed   = regexp.MustCompile(`\b\d+x[A-Z]+\d*\b`)
)

// laneGigabits is what a lane carries at each speed, as Linux states a port's rate. SDR, DDR and QDR
// are named for a signal in which ten bits carry eight, so they count with eight tenths of that.
var laneGigabits = map[string]float64{
	"SDR": 2, "DDR": 4, "QDR": 8, "FDR10": 10, "FDR": 14, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200,
}

// dataRate returns the bytes per second of a speed such as "4xNDR", or 0 for one that it does not know.
func dataRate(speed string) float64 {
	lanes, name, _ := strings.Cut(speed, "x")
	return float64(number(lanes)) * laneGigabits[name] * 1e9 / 8
}

// ibPort is a port line, with the node that it stands under.
type ibPort struct {
	line, port, peerPort, lid int
	owner                     int // a switch, or -1 for an adapter
	description, peer, speed  string
	guid                      uint64
}

// parseNetdiscover reads the output of ibnetdiscover.
func parseNetdiscover(text string) (*Map, error) {
	m := &Map{Cabled: true}
	switches := map[string]int{}
	var ports []ibPort
	var node ibPort
	skip := true
	for line := range strings.Lines(text) {
		node.line++
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			p := portLine.FindStringSubmatch(line)
			if p == nil {
				return nil, fmt.Errorf("line %d: %.60q is not a port as ibnetdiscover prints it", node.line, line)
			}
			if !skip {
				port := node
				port.port, port.peerPort, port.lid = number(p[1]), number(p[4]), number(p[5])
				port.guid, port.peer, port.speed = guid(p[2]), p[3], linkSpeed.FindString(p[6][strings.LastIndex(p[6], `"`)+1:])
				ports = append(ports, port)
			}
		} else if n := nodeLine.FindStringSubmatch(line); n != nil {
			node.owner, node.description = -1, cmp.Or(strings.TrimSpace(n[3]), n[2])
			skip = strings.EqualFold(n[1], "Rt") || strings.Contains(n[3], aggregationNode)
			if !strings.EqualFold(n[1], "Switch") {
				continue
			}
			if _, twice := switches[n[2]]; twice {
				return nil, fmt.Errorf("line %d: switch %.40q is listed twice", node.line, n[2])
			}
			node.owner = len(m.Switches)
			switches[n[2]] = node.owner
			name := switchName(node.description)
			m.Switches = append(m.Switches, Switch{Name: name, GUID: guid(strings.TrimPrefix(n[2], "S-"))})
		}
		if len(m.Switches) > maxLID || len(ports) > maxEntries {
			return nil, fmt.Errorf("line %d: more than the %d LIDs of a subnet can address", node.line, maxLID)
		}
	}
	m.distinguishNames()
	return m, m.connect(ports, switches)
}

func (m *Map) connect(ports []ibPort, switches map[string]int) error {
	plugged := 0
	for _, p := range ports {
		peer, known := switches[p.peer]
		switch {
		case !known && strings.HasPrefix(p.peer, "S-"):
			return fmt.Errorf("line %d: switch %.40q is not listed; is the file cut short?", p.line, p.peer)
		case !known:
			plugged++
		case p.owner >= 0:
			s := &m.Switches[p.owner]
			s.Links = append(s.Links, Link{Port: p.port, Peer: peer, PeerPort: p.peerPort, Speed: p.speed,
				Rate: dataRate(p.speed)})
		default:
			host, device := splitDescription(p.description)
			m.Adapters = append(m.Adapters, Adapter{Host: host, Device: device,
				Port: p.port, GUID: p.guid, LID: p.lid, Switch: peer, SwitchPort: p.peerPort,
				Speed: p.speed, Rate: dataRate(p.speed)})
		}
	}
	if plugged > 0 && len(m.Adapters) == 0 {
		return fmt.Errorf("the switches have %d adapters, but none is listed; is the file cut short?", plugged)
	}
	return nil
}

// aggregationNode describes the adapter inside a switch that does collectives, which is no host.
const aggregationNode = "Aggregation Node"

// switchName shortens the description of a managed switch to the name that its admin gave it.
func switchName(description string) string { return managedName.ReplaceAllString(description, "$1$2") }

// splitDescription takes "n01 mlx5_0" apart.
func splitDescription(description string) (host, device string) {
	host, device, _ = strings.Cut(description, " ")
	return host, strings.TrimSpace(device)
}

// distinguishNames adds the GUID to names that several switches have, as unmanaged ones do.
func (m *Map) distinguishNames() {
	uses := map[string]int{}
	for _, s := range m.Switches {
		uses[s.Name]++
	}
	for i := range m.Switches {
		if s := &m.Switches[i]; uses[s.Name] > 1 {
			s.Name = fmt.Sprintf("%s/0x%016x", s.Name, s.GUID)
		}
	}
}

// number reads digits that a pattern has matched; none are 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// guid reads hexadecimal digits; anything else is 0.
func guid(digits string) uint64 {
	n, _ := strconv.ParseUint(digits, 16, 64)
	return n
}
