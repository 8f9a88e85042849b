package place

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"linktest/internal/run/protocol"
)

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
	if err := CheckMemory([]Rank{r, r, r}, nil, 1<<30); err == nil ||
		!strings.Contains(err.Error(), "memory of n1: 3 ranks") {
		t.Errorf("got %v", err)
	}
}
