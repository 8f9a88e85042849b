package place

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"linktest/internal/protocol"
)

// host makes a rank from entries such as "ib0 10.1.0.1/16 100", where a speed marks a
// physical interface. The first is the management one. All have loopback and a container bridge.
func host(name string, entries ...string) Rank {
	r := Rank{Host: name, Machine: name}
	for _, entry := range append(entries, "lo 127.0.0.1/8", "docker0 172.17.0.1/16") {
		var i protocol.Interface
		var prefix string
		n, _ := fmt.Sscan(entry, &i.Name, &prefix, &i.Rate)
		i.Prefix, i.Physical = netip.MustParsePrefix(prefix), n == 3
		r.Interfaces = append(r.Interfaces, i)
	}
	r.Management = r.Interfaces[0].Prefix.Addr()
	return r
}

func TestInterfaces(t *testing.T) {
	a, b := host("a", "eth0 10.0.0.1/24 1", "ib0 10.1.0.1/16 100", "ib01 10.2.0.1/16 10"), host("b", "eno1 10.0.0.2/24 1", "ibp5 10.1.0.2/16 100", "ib01 10.2.0.2/16 10")
	for name, c := range map[string]struct {
		ranks  []Rank
		wanted []string
		want   string
	}{
		"one host":               {[]Rank{a, a}, nil, "lo lo"},
		"the fastest":            {[]Rank{a, b}, nil, "ib0 ibp5"},
		"a list of names":        {[]Rank{a, b}, []string{"ib0", "ibp5"}, "ib0 ibp5"},
		"a name is no prefix":    {[]Rank{a, b}, []string{"ib0"}, "ib0 -"},
		"a subnet":               {[]Rank{a, b}, []string{"10.0.0.0/24"}, "eth0 eno1"},
		"never loopback":         {[]Rank{a, b}, []string{"lo"}, "- -"},
		"never a shared address": {[]Rank{a, b}, []string{"docker0"}, "- -"},
		"a host without it":      {[]Rank{a, b, host("c", "eth0 10.0.0.3/24 1")}, nil, "ib0 ibp5 -"},
		"equal speeds":           {[]Rank{host("a", "m 10.0.0.1/24", "d 10.9.0.1/24"), host("b", "m 10.0.0.2/24", "d 10.9.0.2/24")}, nil, "d d"},
		"management is fastest":  {[]Rank{host("a", "m 10.0.0.1/24 100", "bmc 10.9.0.1/24 1"), host("b", "m 10.0.0.2/24 100", "bmc 10.9.0.2/24 1")}, nil, "m m"},
		"a subnet for each rack": {[]Rank{host("a", "m 10.0.0.1/24 1", "d 10.8.0.1/24 100"), host("b", "m 10.0.0.2/24 1", "d 10.9.0.2/24 100")}, nil, "d d"},
		"nothing in common":      {[]Rank{host("a", "x 10.0.0.1/32", "cni0 10.8.0.1/24"), host("b", "y 10.0.0.2/32", "cni0 10.9.0.1/24")}, nil, "x y"},
		"IPv6":                   {[]Rank{host("a", "m 10.0.0.1/24 1", "d fd00::1/64 10"), host("b", "m 10.0.0.2/24 1", "e fd00::2/64 10")}, nil, "d e"},
	} {
		var got []string
		for _, n := range Interfaces(c.ranks, c.wanted) {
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

// masked makes a rank on a machine with two NUMA nodes of two cores, whose second threads are CPUs 4 to 7.
func masked(machine string, ids ...int32) Rank {
	r := Rank{Host: machine, Machine: machine}
	for _, id := range ids {
		r.CPUs = append(r.CPUs, protocol.CPU{ID: id, Core: id % 4, NUMA: id % 4 / 2})
	}
	return r
}

func TestCores(t *testing.T) {
	all := masked("m", 0, 1, 2, 3, 4, 5, 6, 7)
	for name, c := range map[string]struct {
		ranks []Rank
		near  int
		want  string
	}{
		"near the adapter":        {[]Rank{all, all}, 1, "2 3"},
		"whole cores first":       {[]Rank{all, all, all, all, all}, 1, "2 3 1 0 6"},
		"the mask beats nearness": {[]Rank{masked("m", 0, 1)}, 1, "1"},
		"least choice first":      {[]Rank{masked("m", 1, 2), masked("m", 1)}, -1, "2 1"},
		"oversubscribed":          {[]Rank{masked("m", 1, 2), masked("m", 1, 2), masked("m", 1, 2)}, -1, "1* 2 1*"},
		"two machines":            {[]Rank{masked("m", 1), masked("n", 1)}, -1, "1 1"},
	} {
		var got []string
		for _, core := range Cores(c.ranks, slices.Repeat([]int{c.near}, len(c.ranks))) {
			got = append(got, fmt.Sprint(core.ID)+map[bool]string{true: "*"}[core.Shared])
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestMemory(t *testing.T) {
	r := Rank{Host: "n1", Machine: "m", Inventory: protocol.Inventory{Memory: 3 << 30}}
	if err := CheckMemory([]Rank{r, r}, nil, 1<<30); err != nil {
		t.Error(err)
	}
	if err := CheckMemory([]Rank{r, r, r}, nil, 1<<30); err == nil || !strings.Contains(err.Error(), "memory of n1: 3 ranks") {
		t.Errorf("got %v", err)
	}
}
