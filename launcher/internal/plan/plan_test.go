package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"linktest/launcher/internal/profile"
	"linktest/results"
)

func planFor(t *testing.T, n, perHost int, change func(*profile.Profile)) *Plan {
	t.Helper()
	p := profile.Default()
	change(p)
	ranks := make([]results.Rank, n)
	for i := range ranks {
		ranks[i] = results.Rank{Host: fmt.Sprint("n", i/perHost), Place: fmt.Sprintf("spine.leaf%d.n%d", i*2/n, i/perHost)}
	}
	plan, err := New(p, ranks, []Lane{{Mode: "tcp"}})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func collect(pass Pass) (steps [][]Pair) {
	for step := range pass.Steps() {
		steps = append(steps, step)
	}
	return steps
}

func TestEveryOrderMeetsEachPairOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	coin := func() bool { return random.IntN(2) == 0 }
	for n := 2; n <= 300; n++ {
		plan := planFor(t, n, 1+random.IntN(min(n-1, 4)), func(p *profile.Profile) {
			p.Serial, p.Bisection, p.ShuffleSteps, p.AcrossHosts, p.Pairings, p.Seed = coin(), coin(), coin(), coin(), random.IntN(3), random.Uint64()
			p.Budget = time.Duration(random.IntN(2))
		})
		s, met := plan.Settings, make([]int, n*n)
		for _, pairs := range collect(plan.Pass(0, 0, plan.Pairings(0)-1)) {
			busy := map[int32]bool{}
			for _, p := range pairs {
				if busy[p.A] || busy[p.B] || s.Serial && len(pairs) > 1 {
					t.Fatalf("%d ranks, %+v: step %v", n, s, pairs)
				}
				busy[p.A], busy[p.B] = true, true
				met[int(p.A)*n+int(p.B)]++
			}
		}
		for i, times := range met {
			a, b := i/n, i%n
			wanted := a < b && (!s.Bisection || a < n/2 && b >= n/2) && (!s.AcrossHosts || plan.hosts[a] != plan.hosts[b])
			if wanted && times != 1 || !wanted && times != 0 {
				t.Fatalf("%d ranks, %+v: %d meets %d %d times", n, s, a, b, times)
			}
		}
	}
}

func TestTheSeedDecides(t *testing.T) {
	steps := func(seed uint64, pairing int, change func(*profile.Profile)) string {
		return fmt.Sprint(collect(planFor(t, 12, 1, func(p *profile.Profile) { p.Seed = seed; change(p) }).Pass(0, 0, pairing)))
	}
	for name, change := range map[string]func(*profile.Profile){
		"pairings": func(p *profile.Profile) { p.Pairings = 2 },
		"steps":    func(p *profile.Profile) { p.ShuffleSteps, p.Pairings = true, 0 },
		"rounds":   func(p *profile.Profile) { p.Rounds = 3 },
	} {
		if first := steps(1, 0, change); first != steps(1, 0, change) || first == steps(2, 0, change) || first == steps(1, 1, change) {
			t.Errorf("%s do not follow the seed and the pass", name)
		}
	}
	natural := collect(planFor(t, 12, 1, func(*profile.Profile) {}).Pass(0, 0, 0))
	sampled := collect(planFor(t, 12, 1, func(p *profile.Profile) { p.Rounds = 3 }).Pass(0, 0, 0))
	for _, step := range sampled {
		if len(sampled) != 3 || !slices.ContainsFunc(natural, func(s []Pair) bool { return slices.Equal(s, step) }) {
			t.Errorf("sampling broke a step up: %v", sampled)
		}
	}
}

func TestScalingAndComponents(t *testing.T) {
	plan := planFor(t, 12, 2, func(p *profile.Profile) { p.Scaling = true })
	var sizes []int
	for sweep := range plan.Sweeps {
		sizes = append(sizes, len(plan.Members(sweep)))
	}
	if !slices.Equal(sizes, []int{4, 8, 12}) || plan.Whole(1) || !plan.Whole(2) {
		t.Errorf("ranks by sweep: %v", sizes)
	}
	if got := split([]results.Rank{{}, {Component: 1}, {Component: 1}, {Component: 1}}); got != 1 {
		t.Errorf("two components are split at %d", got)
	}
}

func TestBudget(t *testing.T) {
	pace := Pace{Message: 1e-3, Overhead: 1e-3}
	fit := func(left time.Duration) (*Plan, Sweep) {
		plan := planFor(t, 64, 1, func(p *profile.Profile) { p.Budget = left })
		plan.Fit(left, []Pace{pace})
		return plan, plan.Sweeps[0]
	}
	if _, s := fit(time.Hour); s.Messages != 100 || s.Warmup != 10 {
		t.Errorf("an ample budget gave %+v", s)
	}
	if _, s := fit(10 * time.Second); s.Messages >= 100 || s.Messages <= fewestMessages || 63*s.StepSeconds(Pace{Message: 1, Overhead: pace.Overhead}) > s.Slice.Seconds() {
		t.Errorf("a tight budget gave %+v", s)
	}
	plan, s := fit(time.Second)
	if s.Messages != fewestMessages || s.Slice > time.Second {
		t.Errorf("a tiny budget gave %+v", s)
	}
	across := func(steps [][]Pair) (n int) {
		for _, p := range slices.Concat(steps...) {
			n += plan.distance(p) - 1
		}
		return n
	}
	if steps := collect(plan.Pass(0, 0, 0)); across(steps[:10]) < 2*across(steps[53:]) {
		t.Errorf("the first ten steps cross the spine %d times, the last ten %d times", across(steps[:10]), across(steps[53:]))
	}
}

func TestBesideModeCUDAOneRankOfAHostTestsARail(t *testing.T) {
	ranks := []results.Rank{{Host: "a"}, {Host: "a"}, {Host: "b"}, {Host: "a"}, {Host: "c"}, {Host: "b"}}
	p := profile.Default()
	p.Sizes = p.Sizes[:1]
	plan, err := New(p, ranks, []Lane{{Mode: "ibverbs", Rail: "mlx5_0:1"}, {Mode: "cuda", OneHost: true}})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(plan.Members(0), plan.Members(1)); got != "[0 2 4] [0 1 2 3 4 5]" {
		t.Error(got)
	}
}
