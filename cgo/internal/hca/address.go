package hca

import (
	"fmt"
	"io/fs"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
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
}

const fullMember = 0x8000 // of a partition; two limited members cannot talk

// Address chooses among the port's addresses.
func (p Port) Address(want Preference) (Address, error) {
	choose := p.infiniBandAddress
	if p.Ethernet() {
		choose = p.roceAddress
	}
	address, found := choose(want)
	switch {
	case found:
		return address, nil
	case want.Binding:
		return address, fmt.Errorf("%s does not carry the interface %s", p.Name(), want.Interface)
	}
	return address, fmt.Errorf("%s has no GID; give its network interface an IP address", p.Name())
}

// entries returns the indices of one of the port's tables, in rising order.
func (p Port) entries(table string) []int {
	files, _ := fs.ReadDir(p.sys, path.Join("class/infiniband", p.Adapter, "ports", strconv.Itoa(p.Number), table))
	indices := make([]int, len(files))
	for i, file := range files {
		indices[i], _ = strconv.Atoi(file.Name())
	}
	slices.Sort(indices)
	return indices
}

func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 0, 32)
	return n
}

func (p Port) infiniBandAddress(want Preference) (Address, bool) {
	address := Address{Text: fmt.Sprintf("LID %d", number(p.read("lid")))}
	fits := func(key uint64) bool { return key > fullMember }
	if want.Binding {
		// The hardware address of an IPoIB interface ends in its port's GUID.
		const guidDigits = 16
		gid := strings.ReplaceAll(p.read("gids/0"), ":", "")
		hardware := strings.ReplaceAll(read(p.sys, "class/net", want.Interface, "address"), ":", "")
		if len(gid) < guidDigits || !strings.HasSuffix(hardware, gid[len(gid)-guidDigits:]) {
			return address, false
		}
		partition := number(read(p.sys, "class/net", want.Interface, "pkey"))
		fits = func(key uint64) bool { return key|fullMember == partition|fullMember }
	}
	for _, index := range p.entries("pkeys") {
		if fits(number(p.read("pkeys", strconv.Itoa(index)))) {
			address.PKeyIndex = index
			break
		}
	}
	return address, true
}

// roceAddress goes by type and address, never by index, which differs between hosts.
func (p Port) roceAddress(want Preference) (best Address, found bool) {
	var bestMerits []int
	for _, index := range p.entries("gids") {
		entry := strconv.Itoa(index)
		ip, err := netip.ParseAddr(p.read("gids", entry))
		if err != nil || ip.IsUnspecified() {
			continue
		}
		ip = ip.Unmap()
		kind, preferred := p.read("gid_attrs/types", entry), ip == want.IP.Unmap().WithZone("")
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
