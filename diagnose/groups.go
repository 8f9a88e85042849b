package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxSeparate hosts that are wrong in the same way get a finding each. More share one.
const maxSeparate = 3

// grouped returns the items, with one for each set of hosts that are slow alike and for one cause.
func (c *checker) grouped() []*item {
	alike := map[string][]*item{}
	for _, it := range c.items {
		prefix, name, _ := strings.Cut(it.ID, ":")
		isOneHost := it.Kind == KindHost && slices.Equal(it.Hosts, []string{name}) && (prefix == "host" || prefix == "within")
		if isOneHost && it.Slowdown != nil && !it.hasOnset {
			key := fmt.Sprint(prefix, rule(it), it.Cause, it.Sweep, it.Adapters, it.Remedy)
			alike[key] = append(alike[key], it)
		}
	}
	standsFor := map[*item]*item{} // the group for its first member, and nil for the others
	for _, members := range alike {
		slices.SortStableFunc(members, func(p, q *item) int { return cmp.Compare(*p.Slowdown, *q.Slowdown) })
		for len(members) > 0 {
			n := 1
			for n < len(members) && *members[n].Slowdown < *members[0].Slowdown*(1+2*c.limits.Threshold) {
				n++
			}
			unlocated := members[0].isFault() && rule(members[0]).open
			if n > maxSeparate || unlocated && n > 1 {
				for _, it := range members[:n] {
					standsFor[it] = nil
				}
				standsFor[members[0]] = groupOf(members[:n])
			}
			members = members[n:]
		}
	}
	var items []*item
	for _, it := range c.items {
		if group, isMember := standsFor[it]; !isMember {
			items = append(items, it)
		} else if group != nil {
			items = append(items, group)
		}
	}
	return items
}

// groupOf words some items on single hosts as one, with the figures and evidence of the median.
func groupOf(members []*item) *item {
	median := members[(len(members)-1)/2]
	group := *median
	group.Hosts, group.Nodes, group.Ranks, group.Pairs = nil, nil, nil, nil
	byName := slices.SortedFunc(slices.Values(members), func(p, q *item) int { return cmp.Compare(p.ID, q.ID) })
	for _, it := range byName {
		group.Hosts = append(group.Hosts, it.Hosts...)
		group.Nodes = append(group.Nodes, it.Nodes...)
		group.Ranks = append(group.Ranks, it.Ranks...)
		group.Pairs = append(group.Pairs, it.Pairs[:min(len(it.Pairs), 1)]...)
	}
	hosts := fold(group.Hosts)
	group.ID, group.Summary = "host:"+hosts, strings.Replace(median.Summary, median.Hosts[0], hosts, 1)
	if strings.HasPrefix(median.ID, "within:") {
		group.ID, group.Summary = "within:"+hosts, median.Summary+", and the like on each of "+hosts
	}
	spread := fmt.Sprintf("These %d hosts take from %s to %s times as long. The figures are those of %s.", len(members),
		threeDigits(*members[0].Slowdown), threeDigits(*members[len(members)-1].Slowdown), median.Hosts[0])
	group.Evidence = append([]string{spread}, median.Evidence...)
	group.Alternatives = slices.Clone(median.Alternatives)
	for i, words := range group.Alternatives {
		if strings.HasPrefix(words, sharedSwitch) {
			group.Alternatives[i] = "a switch or uplink that they share"
		}
	}
	return &group
}
