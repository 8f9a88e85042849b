package fabric

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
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
		traces := Discover(leafSpine(answer), []int32{0, 1, 2}, 3, nil, false)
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
	traces := Discover(append(paths, silent), []int32{0, 1, 2}, 3, nil, false)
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
	paths := []results.Path{{From: 0, To: 1, Out: []string{"", ""}}, {From: 9, To: -1}}
	if Discover(paths, []int32{0, 1}, 2, nil, false).Layout != nil {
		t.Error("a fabric was made of nothing")
	}
}

// clos is four leaves of four ranks below three spines, whose addresses are as in tests/lab/routed-fabric.
type clos struct {
	lanes int // parallel cables between a leaf and a spine
	// answer changes the three addresses of a way between two leaves, and may drop it by returning nil.
	answer func(hops []string, from, to, spine int, rng *rand.Rand) []string
}

const closLeaves, closSpines, closRanks = 4, 3, 16

func closPort(leaf, spine, lane, end int) string {
	return fmt.Sprintf("10.81.%d.%d", leaf, 16*spine+4*lane+end)
}

func (c clos) names() map[string]string {
	names := map[string]string{}
	for l := range closLeaves {
		names[fmt.Sprintf("10.80.%d.254", l)] = fmt.Sprintf("leaf%d:hosts", l)
		names[fmt.Sprint("10.82.0.", l)] = fmt.Sprintf("leaf%d:lo", l)
		for s := range closSpines {
			names[fmt.Sprint("10.83.0.", s)] = fmt.Sprintf("spine%d:lo", s)
			for lane := range c.lanes {
				names[closPort(l, s, lane, 1)] = fmt.Sprintf("leaf%d:%d/%d", l, s, lane)
				names[closPort(l, s, lane, 2)] = fmt.Sprintf("spine%d:%d/%d", s, l, lane)
			}
		}
	}
	return names
}

// discover also returns, by way, the leaf and spine of its two cables.
func (c clos) discover(seed uint64, names map[string]string) (*Traces, map[wayKey][2][2]int) {
	rng := rand.New(rand.NewPCG(seed, 0))
	truth := map[wayKey][2][2]int{}
	trace := func(a, b int) []string {
		from, to, spine := a/4, b/4, rng.IntN(closSpines)
		hops := []string{fmt.Sprintf("10.80.%d.254", from), closPort(from, spine, rng.IntN(c.lanes), 2),
			closPort(to, spine, rng.IntN(c.lanes), 1)}
		truth[wayKey{int32(a), int32(b), 1}] = [2][2]int{{from, spine}, {to, spine}}
		return c.answer(hops, from, to, spine, rng)
	}
	var paths []results.Path
	var endOf []int32
	for a := range closRanks {
		endOf = append(endOf, int32(a))
		for b := a/4*4 + 4; b < closRanks; b++ {
			if out, back := trace(a, b), trace(b, a); out != nil {
				paths = append(paths, results.Path{From: a, To: b, Label: 1, Out: out, Back: back,
					OutArrived: true, BackArrived: true})
			}
		}
	}
	return Discover(paths, endOf, closRanks, names, false), truth
}

// In each style the leaves must be the true ones, and no cable of the map may stand for those of two pairs of switches.
func TestAMapHasOnlyWhatTheTracesBearOut(t *testing.T) {
	plain := func(hops []string, _, _, _ int, _ *rand.Rand) []string { return hops }
	for name, c := range map[string]struct {
		clos
		unnamed, named int // cables
	}{
		"numbered":        {clos{1, plain}, 12, 12},
		"parallel cables": {clos{2, plain}, 24, 24},
		"egress": {clos{1, func(hops []string, _, to, _ int, rng *rand.Rand) []string {
			return []string{hops[0], hops[1], closPort(to, rng.IntN(closSpines), 0, 1)}
		}}, 0, 12},
		"unnumbered": {clos{2, func(hops []string, _, to, spine int, _ *rand.Rand) []string {
			return []string{hops[0], fmt.Sprint("10.83.0.", spine), fmt.Sprint("10.82.0.", to)}
		}}, 12, 12},
		"unnumbered leaves": {clos{1, func(hops []string, _, to, _ int, _ *rand.Rand) []string {
			return []string{hops[0], hops[1], fmt.Sprint("10.82.0.", to)}
		}}, 0, 12},
		"lost probes": {clos{1, func(hops []string, _, _, _ int, rng *rand.Rand) []string {
			return append(hops, "")[:3+rng.IntN(20)/19]
		}}, 12, 12},
		"anycast": {clos{1, func(hops []string, _, _, _ int, _ *rand.Rand) []string {
			return []string{"10.80.0.254", hops[1], hops[2]}
		}}, 12, 12},
		"overlay": {clos{1, func(hops []string, _, _, _ int, _ *rand.Rand) []string {
			return []string{hops[0], hops[2]}
		}}, 0, 0},
		"stretched": {clos{1, func(hops []string, from, to, _ int, _ *rand.Rand) []string {
			if from+to == 1 {
				return nil
			}
			return []string{strings.Replace(hops[0], ".1.", ".0.", 1), hops[1], hops[2]}
		}}, 12, 12},
	} {
		for seed := range uint64(40) {
			names, cables := c.names(), c.named
			if seed%2 == 0 {
				names, cables = nil, c.unnamed
			}
			traces, truth := c.discover(seed, names)
			if len(traces.Cables) != cables || (cables == 0) != (traces.Doubt.Why != "") {
				t.Fatalf("%s, seed %d: %d cables, since %q", name, seed, len(traces.Cables), traces.Doubt.Why)
			}
			standsFor := map[int32][2]int{}
			for key, crossed := range truth {
				if traces.Layout.SameLeaf(key.from, key.to) || !traces.Layout.SameLeaf(key.from, key.from/4*4) {
					t.Fatalf("%s, seed %d: the leaves are %v", name, seed, traces.Layout.Levels[0])
				}
				for i, hop := range traces.Route(nil, key.from, key.to, key.label) {
					if hop.Chance < 1 {
						break
					}
					if other, seen := standsFor[hop.Channel/2]; seen && other != crossed[i] {
						t.Fatalf("%s, seed %d: one cable stands for %v and %v", name, seed, other, crossed[i])
					}
					standsFor[hop.Channel/2] = crossed[i]
				}
			}
		}
	}
}
