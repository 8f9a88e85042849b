// Package wiring prints a made-up InfiniBand fabric as ibnetdiscover and dump_fts would.
package wiring

import (
	"fmt"
	"strconv"
	"strings"
)

// firstAdapterGUID lies above the GUID of every switch, which is its index plus 1.
const firstAdapterGUID = 1 << 20

// Fabric is switches, adapters and the cables between them. Ports count from 1.
type Fabric struct {
	Switches []Switch
	Adapters []Adapter
}

// Switch has its adapters on its first ports.
type Switch struct {
	Name     string
	Adapters []int
	Links    []Link
}

// Link is a cable, as one of its two switches sees it.
type Link struct {
	Port     int
	Peer     int // the switch at the other end
	PeerPort int
	Speed    string // such as "HDR"
}

// Adapter is a host's port. Its LID is its index plus 1.
type Adapter struct {
	Host, Device string
	Switch, Port int // that it is plugged into
	Speed        string
}

func (f *Fabric) lid(at int) int { return len(f.Adapters) + at + 1 }

func (f *Fabric) peer(at int, speed string) string {
	return fmt.Sprintf("%q lid %d 4x%s", f.Switches[at].Name, f.lid(at), speed)
}

// Netdiscover returns the fabric as ibnetdiscover prints it.
func (f *Fabric) Netdiscover() string {
	var text strings.Builder
	for at, s := range f.Switches {
		fmt.Fprintf(&text, "\nSwitch\t%d \"S-%016x\"\t\t# %q base port 0 lid %d lmc 0\n",
			len(s.Adapters)+len(s.Links), at+1, s.Name, f.lid(at))
		for _, i := range s.Adapters {
			a, guid := f.Adapters[i], firstAdapterGUID+i
			fmt.Fprintf(&text, "[%d]\t\"H-%016x\"[1](%x) \t\t# \"%s %s\" lid %d 4x%s\n",
				a.Port, guid, guid, a.Host, a.Device, i+1, a.Speed)
		}
		for _, l := range s.Links {
			fmt.Fprintf(&text, "[%d]\t\"S-%016x\"[%d]\t\t# %s\n", l.Port, l.Peer+1, l.PeerPort, f.peer(l.Peer, l.Speed))
		}
	}
	for i, a := range f.Adapters {
		guid := firstAdapterGUID + i
		fmt.Fprintf(&text, "\nCa\t1 \"H-%016x\"\t\t# \"%s %s\"\n", guid, a.Host, a.Device)
		fmt.Fprintf(&text, "[1](%x) \t\"S-%016x\"[%d]\t\t# lid %d lmc 0 %s\n",
			guid, a.Switch+1, a.Port, i+1, f.peer(a.Switch, a.Speed))
	}
	return text.String()
}

// DumpTables returns forwarding tables as `dump_fts -n` prints them. They hold a port by switch and adapter.
func (f *Fabric) DumpTables(tables [][]uint8) string {
	var text []byte
	for at, table := range tables {
		text = fmt.Appendf(text, "Unicast lids [0x0-0x%x] of switch Lid %d guid 0x%016x (%s):\n",
			len(table), f.lid(at), at+1, f.Switches[at].Name)
		for to, port := range table {
			text = strconv.AppendInt(append(text, "0x"...), int64(to+1), 16)
			text = strconv.AppendInt(append(text, ' '), int64(port), 10)
			text = append(text, '\n')
		}
	}
	return string(text)
}
