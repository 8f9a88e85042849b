package hosts

import (
	"net/netip"
	"slices"
	"strings"
)

// Match returns, for each of the names, the index of the same host among the known ones, or -1.
//
// Case does not count, and a name stands for itself with any domain: n03 is n03.example.org, but node1.n03 is not
// node1.n04. A name that could mean several hosts matches none, and no host is matched twice.
func Match(names, known []string) []int {
	byLabel := map[string][]int{}
	for i, name := range known {
		label := firstLabel(name)
		byLabel[label] = append(byLabel[label], i)
	}
	matches := slices.Repeat([]int{-1}, len(names))
	taken := make([]bool, len(known))
	for _, same := range []func(a, b string) bool{strings.EqualFold, differInDomain} {
		claims := map[int][]int{} // by known host: the names that can mean no other
		for i, name := range names {
			if matches[i] >= 0 {
				continue
			}
			fits := slices.Clone(byLabel[firstLabel(name)])
			fits = slices.DeleteFunc(fits, func(k int) bool { return taken[k] || !same(name, known[k]) })
			if len(fits) == 1 {
				claims[fits[0]] = append(claims[fits[0]], i)
			}
		}
		for k, claimants := range claims {
			if len(claimants) == 1 {
				matches[claimants[0]], taken[k] = k, true
			}
		}
	}
	return matches
}

// firstLabel returns what all names of one host have in common. An address has no domain.
func firstLabel(name string) string {
	if _, err := netip.ParseAddr(name); err != nil {
		name, _, _ = strings.Cut(name, ".")
	}
	return strings.ToLower(name)
}

// differInDomain reports whether one name is the other with more labels.
func differInDomain(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return len(a) < len(b) && b[len(a)] == '.' && strings.EqualFold(a, b[:len(a)])
}
