package hostlist

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// host is a name split before its final digits. Without a number, width is 0.
type host struct {
	prefix string
	number uint64
	width  int
}

func split(name string) host {
	prefix := strings.TrimRight(name, "0123456789")
	number, err := strconv.ParseUint(name[len(prefix):], 10, 63)
	if err != nil {
		return host{prefix: name}
	}
	return host{prefix, number, len(name) - len(prefix)}
}

// Fold writes names as a list that expands to the same names in the same order.
// Only neighbours are folded, so a set should go through [Sorted] first.
func Fold(names []string) string {
	var entries []string
	for len(names) > 0 {
		first := split(names[0])
		spans := []span{{first.number, first.number, first.width}}
		taken := 1
		for ; first.width > 0 && taken < len(names); taken++ {
			next := split(names[taken])
			if next.width == 0 || next.prefix != first.prefix {
				break
			}
			if s := &spans[len(spans)-1]; next.number == s.high+1 && len(pad(next.number, s.width)) == next.width {
				s.high++
			} else {
				spans = append(spans, span{next.number, next.number, next.width})
			}
		}
		if taken == 1 {
			entries = append(entries, names[0])
		} else {
			entries = append(entries, first.prefix+bracket(spans))
		}
		names = names[taken:]
	}
	return strings.Join(entries, ",")
}

func bracket(spans []span) string {
	parts := make([]string, len(spans))
	for i, s := range spans {
		parts[i] = pad(s.low, s.width)
		if s.high > s.low {
			parts[i] += "-" + pad(s.high, s.width)
		}
	}
	return "[" + strings.Join(parts, ",") + "]"
}

// Sorted returns the distinct names, ordered by their text and then by their final number.
func Sorted(names []string) []string {
	sorted := slices.Clone(names)
	slices.SortFunc(sorted, func(x, y string) int {
		a, b := split(x), split(y)
		return cmp.Or(cmp.Compare(a.prefix, b.prefix), cmp.Compare(a.width, b.width), cmp.Compare(a.number, b.number))
	})
	return slices.Compact(sorted)
}
