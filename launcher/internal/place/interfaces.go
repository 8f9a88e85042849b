package place

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"linktest/internal/base/hostlist"
	"linktest/internal/facts/inventory"
	"linktest/results"
)

// Network is the interface that a rank tests, or why it has none.
type Network struct {
	Name    string
	Prefix  netip.Prefix // the address, with the length of its subnet
	Rate    float64
	NUMA    int
	Problem string
}

// addresses yields each address of a host with its interface, whether that is up or not.
func addresses(h *results.Host) iter.Seq2[*results.Port, netip.Prefix] {
	return func(yield func(*results.Port, netip.Prefix) bool) {
		for i := range h.Ports {
			for _, prefix := range h.Details[i].Addresses {
				if !h.Ports[i].Adapter() && !yield(&h.Ports[i], prefix) {
					return
				}
			}
		}
	}
}

// Interfaces picks each rank's interface: the first that matches one of wanted,
// which are exact names or subnets, or without any the best that most hosts have.
// An address that two hosts both hold, such as loopback or a container bridge's,
// would lead a rank back to its own host, and is never picked.
func Interfaces(ranks []Rank, wanted []string) []Network {
	hosts := oneRankOfEachHost(ranks)
	holders := map[netip.Addr][]string{}
	for _, r := range hosts {
		for port, prefix := range addresses(r.Described) {
			// A host's link-local address may repeat on its VLANs.
			held := holders[prefix.Addr()]
			if port.Up && (len(held) == 0 || held[len(held)-1] != r.Host) {
				holders[prefix.Addr()] = append(held, r.Host)
			}
		}
	}
	switch {
	case len(wanted) > 0:
	case len(hosts) == 1:
		wanted = []string{"127.0.0.1/32"}
	default:
		wanted = bestCommon(hosts)
	}
	m := matcher{wanted: wanted, holders: holders, alone: len(hosts) == 1}
	networks := make([]Network, len(ranks))
	for i := range ranks {
		networks[i] = m.match(&ranks[i])
	}
	refuseOddFamilies(networks)
	nameAllIfNoneHasIt(ranks, networks)
	return networks
}

func oneRankOfEachHost(ranks []Rank) (hosts []*Rank) {
	seen := map[string]bool{}
	for i := range ranks {
		if !seen[ranks[i].Host] {
			seen[ranks[i].Host] = true
			hosts = append(hosts, &ranks[i])
		}
	}
	return hosts
}

func family(address netip.Addr) string {
	switch {
	case address.Is4():
		return "IPv4"
	case address.IsLinkLocalUnicast():
		return "link-local IPv6"
	}
	return "IPv6"
}

// refuseOddFamilies is for a host that lacks its usual address, and so could reach nobody.
func refuseOddFamilies(networks []Network) {
	counts, usual := map[string]int{}, ""
	for _, n := range networks {
		if n.Problem == "" {
			counts[family(n.Prefix.Addr())]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] > counts[usual] {
			usual = name
		}
	}
	for i, n := range networks {
		if n.Problem == "" && family(n.Prefix.Addr()) != usual {
			instead := fmt.Sprintf("of %s, as most hosts do, but %v", usual, n.Prefix.Addr())
			networks[i] = Network{NUMA: results.Unknown, Problem: n.Name + inventory.AddressLacking + instead}
		}
	}
}

// nameAllIfNoneHasIt extends the first rank's problem, which is the one that ends such a run.
func nameAllIfNoneHasIt(ranks []Rank, networks []Network) {
	var hosts []string
	for i, n := range networks {
		if n.Problem == "" {
			return
		}
		hosts = append(hosts, ranks[i].Host)
	}
	if len(hosts) > 0 {
		networks[0].Problem += fmt.Sprintf(". None of %s can use that network; --interface chooses another",
			hostlist.Fold(hostlist.Sorted(hosts)))
	}
}

type matcher struct {
	wanted  []string
	holders map[netip.Addr][]string // the hosts on which an address is up
	alone   bool                    // all ranks are on one host
}

// match falls back on the management address if nothing is wanted.
func (m matcher) match(r *Rank) Network {
	wanted := m.wanted
	if len(wanted) == 0 {
		wanted = []string{netip.PrefixFrom(r.Management, r.Management.BitLen()).String()}
	}
	problem := ""
	for _, want := range wanted {
		subnet, _ := netip.ParsePrefix(want)
		for _, v6 := range []bool{false, true} {
			for port, prefix := range addresses(r.Described) {
				if prefix.Addr().Is6() != v6 || port.Name != want && !subnet.Contains(prefix.Addr()) {
					continue
				}
				obstacle := m.obstacle(port, prefix.Addr())
				if obstacle == "" {
					return Network{Name: port.Name, Prefix: prefix, Rate: port.Rate, NUMA: port.NUMA}
				}
				problem = cmp.Or(problem, obstacle)
			}
		}
		if port := portNamed(r.Described, want); port != nil {
			problem = cmp.Or(problem, m.obstacle(port, netip.Addr{}))
		}
	}
	return Network{NUMA: results.Unknown, Problem: cmp.Or(problem, noMatch(r.Described, wanted))}
}

// obstacle says why an address cannot be tested, if it cannot.
func (m matcher) obstacle(port *results.Port, address netip.Addr) string {
	switch {
	case !port.Up:
		return port.Name + inventory.InterfaceDown + "(" + port.State + ")"
	case !address.IsValid():
		return port.Name + inventory.AddressLacking + "at all"
	case m.alone:
		return ""
	case address.IsLoopback():
		return fmt.Sprintf("other hosts cannot reach %s at %v", port.Name, address)
	case len(m.holders[address]) > 1:
		return fmt.Sprintf("the address %v of %s", address, port.Name) + inventory.AddressHeld +
			hostlist.Fold(hostlist.Sorted(m.holders[address][:min(len(m.holders[address]), maxHolders)]))
	}
	return ""
}

// maxHolders of an address are named. All hosts of a large run may have the same.
const maxHolders = 8

func noMatch(h *results.Host, wanted []string) string {
	var has []string
	for port, prefix := range addresses(h) {
		if port.Up {
			has = append(has, port.Name+" "+prefix.String())
		}
	}
	return fmt.Sprintf("no interface matches %s; it has %s", strings.Join(wanted, " or "), strings.Join(has, ", "))
}

// managementPort returns the interface by which a rank reached the launcher.
func managementPort(r *Rank) results.Port {
	for port, prefix := range addresses(r.Described) {
		if prefix.Addr() == r.Management {
			return *port
		}
	}
	return results.Port{}
}

// The kinds of candidate, in order of preference.
const (
	subnetV4 = iota
	physicalName
	subnetV6
)

// candidate is a subnet, or the name of a physical interface, that a run might test.
type candidate struct {
	name           string
	kind           int
	configured, up int // hosts that have an address there
	unplugged      int // hosts whose interface of that name is down, and so may have lost its address
	management     int // 1 if it is some host's management network
	rate           float64
	address        netip.Addr // of one host
	distinct       bool       // another host has another, so it is no bridge or link within each host
}

// bestCommon returns the candidate that more than half of the hosts have: the fastest, and among
// equals not the management network. A host on which it is missing or down is at fault, so neither
// one such host nor all of them quietly move the run to another network.
func bestCommon(hosts []*Rank) []string {
	candidates := map[string]*candidate{}
	for _, r := range hosts {
		countCandidates(candidates, r)
	}
	common := slices.DeleteFunc(slices.Collect(maps.Values(candidates)), func(c *candidate) bool {
		return !c.distinct || 2*c.configured < len(hosts) || 2*(c.configured+c.unplugged) <= len(hosts)
	})
	if len(common) == 0 {
		return nil
	}
	dead := func(c *candidate) int { return 1 - min(c.up, 1) }
	return []string{slices.MinFunc(common, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(b.rate, a.rate), a.management-b.management, dead(a)-dead(b),
			b.configured-a.configured, a.kind-b.kind, strings.Compare(a.name, b.name))
	}).name}
}

func countCandidates(candidates map[string]*candidate, r *Rank) {
	management := managementPort(r)
	seen := map[string]bool{}
	find := func(name string, kind int) *candidate {
		if candidates[name] == nil {
			candidates[name] = &candidate{name: name, kind: kind}
		}
		return candidates[name]
	}
	count := func(c *candidate, port *results.Port, address netip.Addr) {
		if seen[c.name] {
			return
		}
		seen[c.name] = true
		c.configured++
		c.distinct = c.distinct || c.address.IsValid() && c.address != address
		c.address = address
		if port.Name == management.Name {
			c.management = 1
		}
		if port.Up {
			c.up++
			c.rate = max(c.rate, port.Rate)
		} else if port.Physical {
			c.rate = max(c.rate, management.Rate) // a port that is down does not state its own
		}
	}
	for port, prefix := range addresses(r.Described) {
		address := prefix.Addr()
		// Every port that is up has a link-local address, whether it leads to the other hosts or not.
		if address.IsLoopback() || address.Is6() && address.IsLinkLocalUnicast() {
			continue
		}
		kind := subnetV4
		if address.Is6() {
			kind = subnetV6
		}
		count(find(prefix.Masked().String(), kind), port, address)
		if port.Physical {
			count(find(port.Name, physicalName), port, address)
		}
	}
	for _, port := range r.Described.Ports {
		if port.Physical && !port.Up && !seen[port.Name] {
			find(port.Name, physicalName).unplugged++
		}
	}
}
