package machine

import (
	"io/fs"
	"slices"
	"strings"
)

// OnBond reports whether an interface is a bond, or lies on one as a VLAN may.
func OnBond(sys fs.FS, iface string) bool { return onBond(sys, iface, maxStacking) }

func onBond(sys fs.FS, iface string, depth int) bool {
	return slices.ContainsFunc(names(sys, netClass, iface), func(entry string) bool {
		lower, isLower := strings.CutPrefix(entry, "lower_")
		return entry == "bonding" || isLower && depth > 0 && onBond(sys, lower, depth-1)
	})
}
