package machine

import (
	"io/fs"
	"net/netip"
	"path"
	"slices"
	"strconv"
)

// GID is an entry of a port's address table.
type GID struct {
	Index     int
	Address   netip.Addr // unmapped, if it is one of IPv4
	Type      string     // "RoCE v2" or "IB/RoCE v1"
	Interface string
}

// GIDs returns the entries that are in use, in order.
func GIDs(sys fs.FS, port string) []GID {
	var gids []GID
	entries, _ := fs.ReadDir(sys, path.Join(portFolder(port), "gids"))
	for _, entry := range entries {
		index, _ := strconv.Atoi(entry.Name())
		if gid, used := GIDAt(sys, port, index); used {
			gids = append(gids, gid)
		}
	}
	slices.SortFunc(gids, func(a, b GID) int { return a.Index - b.Index })
	return gids
}

// GIDAt reads one entry. A table may have a thousand.
func GIDAt(sys fs.FS, port string, index int) (gid GID, used bool) {
	folder, entry := portFolder(port), strconv.Itoa(index)
	address, err := netip.ParseAddr(text(sys, folder, "gids", entry))
	if err != nil || address.IsUnspecified() {
		return GID{}, false
	}
	return GID{Index: index, Address: address.Unmap(),
		Type: text(sys, folder, "gid_attrs/types", entry), Interface: text(sys, folder, "gid_attrs/ndevs", entry)}, true
}

// Partition is an entry of an InfiniBand port's table of partition keys.
type Partition struct{ Index, Key int }

// Partitions returns a port's table, in order.
func Partitions(sys fs.FS, port string) []Partition {
	var table []Partition
	for _, entry := range names(sys, portFolder(port), "pkeys") {
		index, _ := strconv.Atoi(entry)
		table = append(table, Partition{index, int(max(number(sys, portFolder(port), "pkeys", entry), 0))})
	}
	return table
}

// IPoIB returns the GUID of the port that an interface lies on, and its partition key.
// The GUID is empty for any other kind of interface.
func IPoIB(sys fs.FS, iface string) (portGUID string, key int) {
	const addressText, guidText = 20*3 - 1, 8*3 - 1 // bytes in hexadecimal, with colons between them
	address := text(sys, netClass, iface, "address")
	if len(address) != addressText {
		return "", 0
	}
	// A bond has the address of its active member, but no key.
	return guid(address[addressText-guidText:]), int(max(number(sys, netClass, iface, "pkey"), 0))
}
