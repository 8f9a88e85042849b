package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"linktest/launcher/internal/profile"
	"linktest/results"
)

func everyoneFits(int, int32) bool { return true }

func TestAutoStreamsOnlyLargeMessages(t *testing.T) {
	p := profile.Default()
	p.Streams, p.Sizes = profile.AutoStreams, []int64{8, 1 << 20}
	plan, err := New(p, make([]results.Rank, 2), []Lane{{Mode: "tcp", Streams: 8}, {Mode: "psm2", Links: 1}})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range plan.Sweeps {
		got = append(got, fmt.Sprint(s.Kernel, " ", s.Streams))
	}
	want := []string{"semidirectional 0", "unidirectional 8", "semidirectional 0", "semidirectional 0"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRingsCloseWithoutALostRank(t *testing.T) {
	const ranks, lost = 9, 4
	plan := planFor(t, ranks, 1, func(p *profile.Profile) { p.Patterns, p.Seed = []results.Pattern{results.Ring}, 7 })
	orders := map[string]bool{}
	for pairing := range plan.Pairings(0) {
		next := map[int32]int32{}
		for _, f := range plan.Pass(0, 0, pairing).Flows(0, func(_ int, rank int32) bool { return rank != lost }) {
			next[f.From] = f.To
		}
		order := []int32{0}
		for next[order[len(order)-1]] != 0 && len(order) <= ranks {
			order = append(order, next[order[len(order)-1]])
		}
		if len(order) != ranks-1 || slices.Contains(order, lost) || slices.IsSorted(order) != (pairing == 0) {
			t.Errorf("ring %d is %v", pairing, order)
		}
		orders[fmt.Sprint(order)] = true
	}
	if len(orders) != 4 {
		t.Errorf("the rings are %v", orders)
	}
}

func TestAnIncastIsBetweenHosts(t *testing.T) {
	plan := planFor(t, 80, 2, func(p *profile.Profile) { p.Patterns = []results.Pattern{results.Incast} })
	pass := plan.Pass(0, 0, 0)
	if steps := pass.StepNumbers(); len(steps) != 40 {
		t.Fatalf("the steps are %v", steps)
	}
	for _, step := range pass.StepNumbers() {
		flows := pass.Flows(step, everyoneFits)
		strays := slices.ContainsFunc(flows, func(f Flow) bool { return f.To != int32(2*step) || f.From%2 != 0 })
		if len(flows) != 32 || strays {
			t.Errorf("step %d: %v", step, flows)
		}
	}
}

func TestRefusedLoads(t *testing.T) {
	for want, change := range map[string]func(*profile.Profile){
		"needs 4 ranks at least":     func(p *profile.Profile) { p.Loads = []results.Load{results.BulkLoad} },
		"needs two rails":            func(p *profile.Profile) { p.RailsTogether = true },
		"holds 8 links at a time":    func(p *profile.Profile) { p.Streams = 9 },
		"--tails needs a size below": func(p *profile.Profile) { p.Streams, p.Tails = 2, true },
	} {
		p := profile.Default()
		change(p)
		_, err := New(p, make([]results.Rank, 3), []Lane{{Mode: "ofi", Rail: "cxi0", Links: 8}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
