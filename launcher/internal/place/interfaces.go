package place

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"linktest/internal/protocol"
)

// Network is the interface that a rank tests, or why it has none.
type Network struct {
	protocol.Interface
	Problem string
}

// Interfaces picks each rank's interface: the first that matches one of wanted,
// which are exact names or subnets, or without any the best that most hosts have.
// An address that two hosts both hold, such as loopback or a container bridge's,
// would lead a rank back to its own host, and is never picked.
func Interfaces(ranks []Rank, wanted []string) []Network {
	holder, shared := map[netip.Addr]string{}, map[netip.Addr]bool{}
	hosts := map[string]Rank{}
	for _, r := range ranks {
		hosts[r.Host] = r
		for _, i := range r.Interfaces {
			if other, held := holder[i.Prefix.Addr()]; held && other != r.Host {
				shared[i.Prefix.Addr()] = true
			}
			holder[i.Prefix.Addr()] = r.Host
		}
	}
	usable := func(i protocol.Interface) bool {
		return len(hosts) == 1 || !shared[i.Prefix.Addr()] && !i.Prefix.Addr().IsLoopback()
	}
	switch {
	case len(wanted) > 0:
	case len(hosts) == 1:
		wanted = []string{"127.0.0.1/32"}
	default:
		wanted = bestCommon(hosts, usable)
	}
	networks := make([]Network, len(ranks))
	for i, r := range ranks {
		networks[i] = match(r, wanted, usable)
	}
	return networks
}

// match falls back on the management address if nothing is wanted.
func match(r Rank, wanted []string, usable func(protocol.Interface) bool) Network {
	if len(wanted) == 0 {
		wanted = []string{netip.PrefixFrom(r.Management, r.Management.BitLen()).String()}
	}
	note := ""
	for _, want := range wanted {
		subnet, _ := netip.ParsePrefix(want)
		for _, v6 := range []bool{false, true} {
			for _, i := range r.Interfaces {
				if i.Prefix.Addr().Is6() != v6 || i.Name != want && !subnet.Contains(i.Prefix.Addr()) {
					continue
				}
				if usable(i) {
					return Network{Interface: i}
				}
				note = fmt.Sprintf(" (other hosts cannot reach it at %v)", i.Prefix.Addr())
			}
		}
	}
	var has []string
	for _, i := range r.Interfaces {
		has = append(has, i.Name+" "+i.Prefix.String())
	}
	return Network{Interface: protocol.Interface{NUMA: -1},
		Problem: fmt.Sprintf("no interface that is up matches %s%s; it has %s", strings.Join(wanted, " or "), note, strings.Join(has, ", "))}
}

// bestCommon returns the subnet, or the name of a physical interface, that more than
// half of the hosts have: the fastest, and among equals not the management network.
// A host that lacks it is at fault, so it does not quietly move to another network.
func bestCommon(hosts map[string]Rank, usable func(protocol.Interface) bool) []string {
	type candidate struct {
		name       string
		hosts      int
		management int
		rate       float64
		rank       int // IPv4 subnets, then names, then IPv6 subnets
	}
	candidates := map[string]candidate{}
	for _, r := range hosts {
		management := ""
		for _, i := range r.Interfaces {
			if i.Prefix.Addr() == r.Management {
				management = i.Name
			}
		}
		seen := map[string]bool{}
		count := func(name string, rank int, i protocol.Interface) {
			if seen[name] {
				return
			}
			seen[name] = true
			c := candidates[name]
			c.name, c.rank, c.rate = name, rank, max(c.rate, i.Rate)
			if c.hosts++; i.Name == management {
				c.management = 1
			}
			candidates[name] = c
		}
		for _, i := range r.Interfaces {
			if usable(i) {
				count(i.Prefix.Masked().String(), i.Prefix.Addr().BitLen()/64, i)
				if i.Physical {
					count(i.Name, 1, i)
				}
			}
		}
	}
	common := slices.DeleteFunc(slices.Collect(maps.Values(candidates)), func(c candidate) bool { return 2*c.hosts <= len(hosts) })
	if len(common) == 0 {
		return nil
	}
	return []string{slices.MinFunc(common, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.rate, a.rate), a.management-b.management, b.hosts-a.hosts, a.rank-b.rank, strings.Compare(a.name, b.name))
	}).name}
}
