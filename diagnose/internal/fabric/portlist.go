package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const listedEnd = `(SW|CA|RT)\s+(\d{1,5})\s+(\d{1,3})\s+0x([[:xdigit:]]{1,16})`

var (
	// CA 1 1 0x0000000000000100 4x QDR - SW 9 1 0x0000000000000200 ( 'n1 HCA-1' - 'leaf1' )
	linkedPort = regexp.MustCompile(`(?i)^` + listedEnd + `\s+(\S+)\s+(\S+)\s+-\s+` + listedEnd +
		`\s+\(\s*'(.*)'\s+-\s+'(.*)'\s*\)$`)
	// SW 9 5 0x0000000000000200 4x SDR 'leaf1'
	emptyPort = regexp.MustCompile(`(?i)^` + listedEnd + `\s+\S+\s+\S+\s+'.*'$`)
)

// listedPort is one end of a line of `ibnetdiscover -p`.
type listedPort struct {
	kind        string // SW, CA or RT
	lid, port   int
	guid        uint64
	description string
}

func newListedPort(fields []string, description string) listedPort {
	return listedPort{strings.ToUpper(fields[0]), number(fields[1]), number(fields[2]), guid(fields[3]),
		cmp.Or(strings.TrimSpace(description), "0x"+fields[3])}
}

// portList gathers the cables of `ibnetdiscover -p`, which lists each from both of its ends.
type portList struct {
	Map
	switches map[uint64]int
	used     map[[2]int]bool // switch and port
}

// parsePortList reads the output of `ibnetdiscover -p`. Either line of a cable is enough.
func parsePortList(text string) (*Map, error) {
	list := portList{Map: Map{Cabled: true}, switches: map[uint64]int{}, used: map[[2]int]bool{}}
	number := 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		p := linkedPort.FindStringSubmatch(line)
		if p == nil {
			if ibListLine.MatchString(line) && !emptyPort.MatchString(line) {
				return nil, fmt.Errorf("line %d: %.160q is not a port as `ibnetdiscover -p` prints it", number, line)
			}
			continue
		}
		speed := linkSpeed.FindString(strings.ToLower(p[5]) + strings.ToUpper(p[6]))
		if err := list.add(newListedPort(p[1:5], p[11]), newListedPort(p[7:11], p[12]), speed); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	for _, s := range list.Switches {
		slices.SortFunc(s.Links, func(a, b Link) int { return a.Port - b.Port })
	}
	list.distinguishNames()
	return &list.Map, nil
}

func (l *portList) add(near, far listedPort, speed string) error {
	if near.kind != "SW" {
		near, far = far, near
	}
	if near.kind != "SW" || far.kind == "RT" || strings.Contains(far.description, aggregationNode) {
		return nil
	}
	at := l.switchOf(near)
	if l.used[[2]int{at, near.port}] {
		return nil
	}
	l.used[[2]int{at, near.port}] = true
	if far.kind == "CA" {
		host, device := splitDescription(far.description)
		l.Adapters = append(l.Adapters, Adapter{Host: host, Device: device, Port: far.port,
			GUID: far.guid, LID: far.lid,
			Switch: at, SwitchPort: near.port, Speed: speed, Rate: dataRate(speed)})
	} else {
		peer := l.switchOf(far)
		if l.used[[2]int{peer, far.port}] {
			return fmt.Errorf("port %d of %.40q has two cables", far.port, far.description)
		}
		l.used[[2]int{peer, far.port}] = true
		link := Link{Port: near.port, Peer: peer, PeerPort: far.port, Speed: speed, Rate: dataRate(speed)}
		l.Switches[at].Links = append(l.Switches[at].Links, link)
		link.Port, link.Peer, link.PeerPort = far.port, at, near.port
		l.Switches[peer].Links = append(l.Switches[peer].Links, link)
	}
	if len(l.Switches)+len(l.Adapters) > maxLID {
		return errors.New("more switches and adapters than the LIDs of a subnet can address")
	}
	return nil
}

func (l *portList) switchOf(p listedPort) int {
	if _, known := l.switches[p.guid]; !known {
		l.switches[p.guid] = len(l.Switches)
		l.Switches = append(l.Switches, Switch{Name: switchName(p.description), GUID: p.guid})
	}
	return l.switches[p.guid]
}
