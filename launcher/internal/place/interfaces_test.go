package place

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"linktest/results"
)

// host makes a rank from entries such as "ib0 10.1.0.1/16 100", where a speed marks a physical interface,
// a speed of 0 one that is down, and "-" no address. The first is the management one. All have loopback
// and a container bridge.
func host(name string, entries ...string) Rank {
	h := &results.Host{Name: name, Hardware: &results.Hardware{}}
	for _, entry := range append(entries, "lo 127.0.0.1/8", "docker0 172.17.0.1/16") {
		var port results.Port
		var detail results.PortDetail
		var address string
		n, _ := fmt.Sscan(entry, &port.Name, &address, &port.Rate)
		port.Physical, port.Up, port.State = n == 3, n < 3 || port.Rate > 0, "no carrier"
		if address != "-" {
			detail.Addresses = []netip.Prefix{netip.MustParsePrefix(address)}
		}
		h.Ports, h.Details = append(h.Ports, port), append(h.Details, detail)
	}
	return Rank{Host: name, Machine: name, Described: h, Management: h.Details[0].Addresses[0].Addr()}
}

// cluster gives each host the management interface m and an entry, in which N is its number. A bar separates entries.
func cluster(entries ...string) (ranks []Rank) {
	for i, entry := range entries {
		number := fmt.Sprint(i + 1)
		ranks = append(ranks, host("n"+number, strings.Split(strings.ReplaceAll(entry, "N", number), "|")...))
	}
	return ranks
}

const (
	management = "m 10.0.0.N/24 1"
	fast       = management + "|d 10.1.0.N/16 100"
	fastDown   = management + "|d 10.1.0.N/16 0"
	unplugged  = management + "|d - 0"
	linkLocal  = management + "|d fe80::N/64 100"
)

func TestInterfaces(t *testing.T) {
	a := "eth0 10.0.0.1/24 1|ib0 10.1.0.1/16 100|ib01 10.2.0.1/16 10"
	b := "eno1 10.0.0.2/24 1|ibp5 10.1.0.2/16 100|ib01 10.2.0.2/16 10"
	twice := func(entry string) []Rank { return cluster(entry, entry) }
	for name, c := range map[string]struct {
		ranks        []Rank
		wanted, want string
	}{
		"one host":               {append(cluster(a), cluster(a)...), "", "lo lo"},
		"the fastest":            {cluster(a, b), "", "ib0 ibp5"},
		"a list of names":        {cluster(a, b), "ib0 ibp5", "ib0 ibp5"},
		"a name is no prefix":    {cluster(a, b), "ib0", "ib0 -"},
		"a subnet":               {cluster(a, b), "10.0.0.0/24", "eth0 eno1"},
		"never loopback":         {cluster(a, b), "lo", "- -"},
		"never a shared address": {cluster(a, b), "docker0", "- -"},
		"a host without it":      {cluster(a, b, management), "", "ib0 ibp5 -"},
		"equal speeds":           {twice("m 10.0.0.N/24|d 10.9.0.N/24"), "", "d d"},
		"management is fastest":  {twice("m 10.0.0.N/24 100|bmc 10.9.0.N/24 1"), "", "m m"},
		"a subnet for each rack": {twice(management + "|d 10.N.0.1/24 100"), "", "d d"},
		"nothing in common": {cluster("x 10.0.0.1/32|cni0 10.8.0.1/24", "y 10.0.0.2/32|cni0 10.9.0.1/24"), "",
			"x y"},
		"IPv6":                  {cluster(management+"|d fd00::1/64 10", management+"|e fd00::2/64 10"), "", "d e"},
		"half are down":         {cluster(fast, fast, fastDown, fastDown), "", "d d - -"},
		"half have no address":  {cluster(fast, fast, unplugged, unplugged), "", "d d - -"},
		"all are down":          {twice(fastDown), "", "- -"},
		"a spare is down":       {twice(fast + "|e 10.2.0.N/16 0"), "", "d d"},
		"few use a second port": {cluster(fast, unplugged, unplugged), "", "m m m"},
		"two hold one address":  {cluster(fast, fast, management+"|d 10.1.0.2/16 100", fast), "", "d - - d"},
		"link-local":            {twice(linkLocal), "", "m m"},
		"one lost its address":  {cluster(fast, linkLocal, fast), "d", "d - d"},
		"link-local by name":    {twice(linkLocal), "d", "d d"},
	} {
		var got []string
		for _, n := range Interfaces(c.ranks, strings.Fields(c.wanted)) {
			if n.Problem != "" {
				n.Name = "-"
			}
			got = append(got, n.Name)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestFallback(t *testing.T) {
	const fallback = "testing m, the management network, for want of another that most hosts can use"
	for entry, want := range map[string]string{
		fast:                        "",
		management:                  fallback,
		"m 10.0.0.N/24 100|bmc - 1": fallback,
		unplugged:                   fallback + "; d on n[1-2] is not tested: it is down (no carrier)",
		management + "|d - 100":     fallback + "; d on n[1-2] is not tested: it has no IP address",
		linkLocal:                   fallback + "; d on n[1-2] is not tested: it has only a link-local address",
		management + "|d 10.1.0.1/16 100": fallback + "; d on n[1-2] is not tested: " +
			"its address is the same on all hosts",
	} {
		ranks := cluster(entry, entry)
		notes := Fallback(ranks, Interfaces(ranks, nil))
		got, _, _ := strings.Cut(strings.Join(notes, "; "), ", which")
		got, _, _ = strings.Cut(got, ", or")
		marked := ranks[1].Described.Details[1].Untested != ""
		if got != want || marked != (len(notes) > 1) {
			t.Errorf("%s: got %q and marked %t, want %q", entry, got, marked, want)
		}
	}
}
