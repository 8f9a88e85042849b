package hca

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"linktest/internal/facts/machine"
)

// Address is what a port sends from.
type Address struct {
	GIDIndex, PKeyIndex int
	Text                string
}

// Preference is the network interface under test.
type Preference struct {
	Interface string
	IP        netip.Addr
	Binding   bool // no other will do
	GIDIndex  *int // if set, no other entry of the GID table will do
	Partition int  // a key to take if the port has it
}

// Address chooses among the port's addresses.
func (p Port) Address(want Preference) (Address, error) {
	if layer := p.described.LinkLayer; layer == machine.EFA || layer == machine.IWARP {
		return Address{}, fmt.Errorf("%s is an %s port, which this mode cannot connect; use --mode ofi", p.Name(),
			layer)
	}
	choose := p.infiniBandAddress
	if p.Ethernet() {
		choose = p.roceAddress
	}
	address, found := choose(want)
	switch {
	case found:
		return address, nil
	case want.GIDIndex != nil && want.Binding:
		return address, fmt.Errorf("%s has no GID of the interface %s at index %d",
			p.Name(), want.Interface, *want.GIDIndex)
	case want.GIDIndex != nil:
		return address, fmt.Errorf("%s has no GID at index %d", p.Name(), *want.GIDIndex)
	case want.Binding:
		return address, fmt.Errorf("%s does not carry the interface %s", p.Name(), want.Interface)
	}
	return address, fmt.Errorf("%s has no GID; give its network interface an IP address", p.Name())
}

// gids returns the entries of the port's GID table that may be chosen.
func (p Port) gids(want Preference) []machine.GID {
	return slices.DeleteFunc(machine.GIDs(p.sys, p.Name()), func(gid machine.GID) bool {
		return want.GIDIndex != nil && gid.Index != *want.GIDIndex
	})
}

func (p Port) infiniBandAddress(want Preference) (Address, bool) {
	address := Address{Text: fmt.Sprintf("LID %d", p.described.LID)}
	if want.GIDIndex != nil {
		if len(p.gids(want)) == 0 {
			return address, false
		}
		address.GIDIndex = *want.GIDIndex
	}
	wanted := want.Partition
	if want.Binding {
		guid, partition := machine.IPoIB(p.sys, want.Interface)
		if guid == "" || guid != p.described.GUID {
			return address, false
		}
		wanted = cmp.Or(partition, wanted)
	}
	best := ranking(false, false)
	for _, partition := range machine.Partitions(p.sys, p.Name()) {
		isWanted := wanted != 0 && partition.Key|machine.FullMember == wanted|machine.FullMember
		if merits := ranking(isWanted, partition.Key > machine.FullMember); slices.Compare(merits, best) > 0 {
			best, address.PKeyIndex = merits, partition.Index
		}
	}
	return address, true
}

// roceAddress goes by type and address, never by index, which differs between hosts.
func (p Port) roceAddress(want Preference) (best Address, found bool) {
	var bestMerits []int
	for _, gid := range p.gids(want) {
		index, ip := gid.Index, gid.Address
		kind, preferred := gid.Type, ip == want.IP.Unmap().WithZone("")
		if kind == "" || want.Binding && !preferred {
			continue
		}
		merits := ranking(kind == "RoCE v2", !ip.IsLinkLocalUnicast(), ip.Is4(), preferred)
		if slices.Compare(merits, bestMerits) > 0 {
			bestMerits = merits
			best = Address{GIDIndex: index, Text: fmt.Sprintf("GID %d, %s, %s", index, ip, strings.TrimPrefix(kind, "IB/"))}
		}
	}
	return best, bestMerits != nil
}

// ranking turns merits, the weightiest first, into something to compare.
func ranking(merits ...bool) []int {
	ranks := make([]int, len(merits))
	for i, has := range merits {
		if has {
			ranks[i] = 1
		}
	}
	return ranks
}
