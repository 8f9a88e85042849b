package fabric

import (
	"fmt"
	"slices"
	"testing"

	"linktest/results"
)

// leafSpine returns the paths among three leaves of one rank each, over both of two spines. The label is the spine.
func leafSpine(answer func(leaf, spine int) [3]string) []results.Path {
	var paths []results.Path
	for from := range 3 {
		for to := from + 1; to < 3; to++ {
			for spine := 1; spine <= 2; spine++ {
				a, b := answer(from, spine), answer(to, spine)
				paths = append(paths, results.Path{From: from, To: to, Label: uint32(spine), OutArrived: true,
					BackArrived: true,
					Out:         []string{a[0], a[1], b[2]}, Back: []string{b[0], b[1], a[2]}})
			}
		}
	}
	return paths
}

// Each convention gives a leaf's gateway, the spine as seen from that leaf, and the leaf as seen from that spine.
var conventions = map[string]func(leaf, spine int) [3]string{
	"subnets of four": func(l, s int) [3]string {
		return [3]string{fmt.Sprintf("10.0.%d.254", l), fmt.Sprintf("10.1.%d.%d", l, 4*s+2),
			fmt.Sprintf("10.1.%d.%d", l, 4*s+1)}
	},
	"subnets of two": func(l, s int) [3]string {
		return [3]string{fmt.Sprintf("10.0.%d.254", l), fmt.Sprintf("10.1.%d.%d", l, 2*s),
			fmt.Sprintf("10.1.%d.%d", l, 2*s+1)}
	},
	"IPv6": func(l, s int) [3]string {
		return [3]string{fmt.Sprintf("fd00:%d::fe", l+1), fmt.Sprintf("fd01:%d:%d::2", l+1, s),
			fmt.Sprintf("fd01:%d:%d::1", l+1, s)}
	},
	"one address a router": func(l, s int) [3]string {
		leaf := fmt.Sprintf("10.9.0.%d", l+1)
		return [3]string{leaf, fmt.Sprintf("10.9.1.%d", s), leaf}
	},
}

func TestDiscoverFindsSwitchesAndCables(t *testing.T) {
	for name, answer := range conventions {
		traces := Discover(leafSpine(answer), []int32{0, 1, 2}, 3, nil)
		if switches, cables := len(traces.Layout.Map.Switches), len(traces.Cables); switches != 5 || cables != 6 {
			t.Errorf("%s: %d switches and %d cables", name, switches, cables)
		}
		out, back := traces.Route(nil, 0, 2, 1), traces.Route(nil, 2, 0, 1)
		if len(out) != 2 || out[0].Chance != 1 || out[0].Channel != back[1].Channel^1 {
			t.Errorf("%s: out %v, back %v", name, out, back)
		}
	}
}

func TestHopsThatWereNotSeenAreGuessed(t *testing.T) {
	paths := leafSpine(conventions["subnets of four"])
	silent := paths[0]
	silent.Label, silent.Out = 7, []string{silent.Out[0], "", silent.Out[2]}
	traces := Discover(append(paths, silent), []int32{0, 1, 2}, 3, nil)
	// The hop after the silent one shows which spine it was.
	if route, want := traces.Route(nil, 0, 1, 7), traces.Route(nil, 0, 1, 1); len(route) != 2 ||
		route[0].Channel != want[0].Channel {
		t.Errorf("got %v, want %v", route, want)
	}
	untraced := traces.Route(nil, 0, 1, 99)
	if len(untraced) != 4 || slices.ContainsFunc(untraced, func(g Guess) bool { return g.Chance > 0.5 }) {
		t.Errorf("untraced: %v", untraced)
	}
}

func TestNoAnswerIsNoFabric(t *testing.T) {
	if Discover([]results.Path{{From: 0, To: 1, Out: []string{"", ""}}, {From: 9, To: -1}}, []int32{0, 1}, 2,
		nil) != nil {
		t.Error("a fabric was made of nothing")
	}
}
