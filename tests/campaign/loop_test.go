package campaign

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"linktest/tests/harness"
)

var (
	loopRounds   = flag.Int("loop-rounds", 2, "rounds of drain, repair and recheck; `make campaign-loop` has 200")
	loopClusters = flag.Int("loop-clusters", 2, "clusters that share the rounds")
	loopSeed     = flag.Uint64("loop-seed", 7, "seed of the first round; each further one has the next")
)

const (
	loopNodes  = 6
	mostBroken = 2

	// The threshold is wide, since the machine may be busy.
	loopTest = "--size=256KiB --messages=2 --warmup=1 --retests=3 --threshold=90% --timeout=2s --no-report"
	// loopLimit lies between what a sound and a weak link measure, a third above their rates with the shaper's burst.
	loopLimit = "--min-bandwidth=190Mbit/s"
)

// link is the state of a node's link: its rate, unless it is unplugged.
type link string

const (
	sound     link = "200mbit"
	weak      link = "120mbit" // within the threshold, and below the limit
	slow      link = "70mbit"
	unplugged link = "unplugged"
)

var networks = []string{"data0", "fab0"}

// recheckFlags hold some that would hide a fault, were they to replace the test that found it.
var recheckFlags = []string{"", "", "--interface=data0", "--interface=fab0", "--size=16KiB", "latency.toml",
	"--min-bandwidth=1Mbit/s", "--threshold=100%", "--kernel=unidirectional", "--quick"}

const latencyProfile = "[test]\nsize = 8\nmessages = 200\n"

// loopRound breaks some nodes, and takes them through the loop until all are back.
type loopRound struct {
	*testing.T
	cluster *harness.Cluster
	random  *rand.Rand
	network string
	faults  []link // that the round's test can see
	links   map[string]link
	tally   *loopTally
}

// loopTally shows what a campaign has exercised.
type loopTally struct{ broken, drained, keptBroken, keptRepaired atomic.Int64 }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func nodeName(index int) string { return fmt.Sprintf("n%02d", index+1) }

func (r *loopRound) set(node string, state link) {
	r.Logf("%s of %s is %s", r.network, node, state)
	if r.links[node] == unplugged {
		r.cluster.Fault("port", node, "up", r.network)
	}
	if state == unplugged {
		r.cluster.Fault("port", node, "down", r.network)
	} else {
		r.cluster.Fault("slow-node", node, string(state), r.network)
	}
	r.links[node] = state
	if state == sound {
		delete(r.links, node)
	}
}

func (r *loopRound) linktest(words ...string) harness.Outcome {
	argv := strings.Fields("linktest " + strings.Join(words, " "))
	r.Log(strings.Join(argv, " "))
	return r.cluster.Run(argv...)
}

func (r *loopRound) drained() []string {
	return strings.Fields(r.cluster.Output("sinfo", "-hNR", "-o%N"))
}

// drain tests all nodes. The limit is the run's, or only the check's, or there is none.
func (r *loopRound) drain(file string) {
	limits := pick(r.random, [2]string{}, [2]string{loopLimit, ""}, [2]string{"", loopLimit})
	r.faults = []link{slow, slow, unplugged}
	if limits != [2]string{} {
		r.faults = append(r.faults, weak, weak)
	}
	for _, node := range r.random.Perm(loopNodes)[:1+r.random.IntN(mostBroken)] {
		r.set(nodeName(node), pick(r.random, r.faults...))
	}
	network := "--interface=" + r.network
	if r.network == networks[0] { // a run chooses this one itself
		network = pick(r.random, network, "")
	}
	test := r.linktest("submit --wait --exclusive -o", file, fmt.Sprint("--nodes=", loopNodes), loopTest, network,
		limits[0])
	check := r.linktest("check", file, "--drain-broken", fmt.Sprint("--drain-limit=", loopNodes), limits[1])
	drained := r.drained()
	r.tally.broken.Add(int64(len(r.links)))
	r.tally.drained.Add(int64(len(drained)))
	for _, node := range drained {
		if r.links[node] == "" {
			r.Errorf("%s is sound and was drained\n%s", node, check.Stdout)
		}
	}
	for node, state := range r.links {
		if !slices.Contains(drained, node) {
			// A run does not retest for a limit that it was not given, so nothing may confirm that miss.
			if state != weak || limits[0] != "" {
				r.Logf("not drained: %s, which is %s\n%s%s", node, state, test.Stderr, check.Stdout)
			}
			r.set(node, sound)
		}
	}
}

// recheck returns the repaired nodes that stay drained.
func (r *loopRound) recheck(flags string) (kept []string, output string) {
	out := r.linktest("recheck --no-report", flags)
	output = out.Stdout + out.Stderr
	drained := r.drained()
	for node, state := range r.links {
		if !slices.Contains(drained, node) {
			r.Errorf("%s is %s and was resumed\n%s", node, state, output)
		}
	}
	r.tally.keptBroken.Add(int64(len(r.links)))
	if (out.Status == 0) != (len(drained) == 0) {
		r.Errorf("exit status %d, with %q drained\n%s", out.Status, drained, output)
	}
	return slices.DeleteFunc(drained, func(node string) bool { return r.links[node] != "" }), output
}

func (r *loopRound) play(file string) {
	r.drain(file)
	if len(r.drained()) == 0 {
		return
	}
	for _, node := range r.drained() {
		r.set(node, pick(r.random, sound, pick(r.random, r.faults...), r.faults[len(r.faults)-1]))
	}
	if kept, output := r.recheck(pick(r.random, recheckFlags...)); len(kept) > 0 {
		r.tally.keptRepaired.Add(int64(len(kept)))
		r.Logf("repaired and kept for now: %s\n%s", kept, output)
	}
	if len(r.drained()) == 0 {
		return
	}
	for node := range r.links {
		r.set(node, sound)
	}
	if kept, output := r.recheck(""); len(kept) > 0 {
		r.Errorf("%s is repaired and was not resumed\n%s", kept, output)
	}
}

// reset leaves the cluster fit for the next round, however this one ended.
func (r *loopRound) reset() {
	for node := range r.links {
		r.set(node, sound)
	}
	for _, node := range r.drained() {
		r.cluster.Output("scontrol", "update", "nodename="+node, "state=undrain")
	}
}

// TestLoop never resumes a node that is still broken, never drains a sound one, and resumes every repaired one.
func TestLoop(t *testing.T) {
	var tally loopTally
	t.Cleanup(func() {
		t.Logf("%d rounds broke %d nodes and drained %d; the first recheck kept %d broken and %d repaired ones out",
			*loopRounds, tally.broken.Load(), tally.drained.Load(), tally.keptBroken.Load(), tally.keptRepaired.Load())
	})
	for first := range min(*loopClusters, *loopRounds) {
		t.Run(fmt.Sprint("cluster", first), func(t *testing.T) {
			t.Parallel()
			cluster := harness.NewCluster(t, loopNodes, "MINICLUSTER_FAB=1")
			cluster.Write("latency.toml", latencyProfile)
			for node := range loopNodes {
				for _, network := range networks {
					cluster.Fault("slow-node", nodeName(node), string(sound), network)
				}
			}
			for round := first; round < *loopRounds; round += *loopClusters {
				seed := *loopSeed + uint64(round)
				t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
					random := rand.New(rand.NewPCG(seed, 0))
					r := loopRound{T: t, cluster: cluster.For(t), random: random, links: map[string]link{},
						network: pick(random, networks...), tally: &tally}
					defer r.reset()
					r.play(fmt.Sprintf("seed%d.sion", seed))
				})
			}
		})
	}
}
