package routed

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"linktest/results"
	"linktest/tests/harness"
)

var (
	placements = flag.Int("placements", 0, "run the campaign with so many placements of each fault")
	healthy    = flag.Int("healthy", 0, "and so many healthy runs")
	labs       = flag.Int("labs", 12, "on so many clusters at once")
	extra      = flag.String("flags", "", "further flags for the runs of the campaign, such as --cover")
	firstSeed  = flag.Int("seed", 1, "of the first placement")
	keep       = flag.String("keep", "", "folder that gets the result file of every run")
)

const (
	nodes, leaves, spines = 12, 4, 3
	portNames             = "ports.txt"
)

func routedLab(t *testing.T) *harness.Cluster {
	c := harness.NewCluster(t, nodes)
	c.Routed("up", fmt.Sprint(leaves), fmt.Sprint(spines), "50mbit")
	c.Routed("ipv6")
	c.Write(portNames, c.Routed("addresses"))
	return c
}

// planted is some faults, as commands of the lab and as the findings that name them.
type planted struct {
	commands [][]string
	faults   []string
}

func (p planted) and(other planted) planted {
	return planted{append(p.commands, other.commands...), append(p.faults, other.faults...)}
}

func (p planted) String() string { return strings.Join(slices.Sorted(slices.Values(p.faults)), "; ") }

// onCable plants a fault on a cable, counted from 0.
func onCable(cable int, command, figure, cause string) planted {
	leaf, spine := cable/spines+1, cable%spines+1
	return planted{[][]string{{command, fmt.Sprint(leaf), fmt.Sprint(spine), figure}},
		[]string{fmt.Sprintf("cable:leaf%d:spine%d,spine%[2]d:leaf%[1]d %[3]s", leaf, spine, cause)}}
}

func slowCable(cable int) planted   { return onCable(cable, "slow-cable", "20mbit", "rate") }
func lossyCable(cable int) planted  { return onCable(cable, "lossy-cable", "10", "loss") }
func deadCable(cable int) planted   { return onCable(cable, "lossy-cable", "1000", "down") }
func narrowCable(cable int) planted { return onCable(cable, "narrow-cable", "1500", "mtu") }

// kinds place their faults by a shuffle of the numbers 0 to 11, which is how many cables and nodes there are.
var kinds = []struct {
	name  string
	plant func(places []int, seed int) planted
}{
	{"slow cable", func(at []int, _ int) planted { return slowCable(at[0]) }},
	{"lossy cable", func(at []int, _ int) planted { return lossyCable(at[0]) }},
	{"black hole", func(at []int, _ int) planted { return deadCable(at[0]) }},
	{"wrong MTU", func(at []int, _ int) planted { return narrowCable(at[0]) }},
	{"two cables", func(at []int, seed int) planted {
		faults := []func(int) planted{slowCable, lossyCable, deadCable, narrowCable}
		return faults[seed%4](at[0]).and(faults[seed/4%4](at[1]))
	}},
	{"slow node", func(at []int, _ int) planted {
		node := fmt.Sprintf("n%02d", at[0]+1)
		return planted{[][]string{{"slow-node", node, "20mbit"}}, []string{"host:" + node + " rate"}}
	}},
}

func shuffle(kind, seed int) []int {
	return rand.New(rand.NewPCG(uint64(kind), uint64(seed))).Perm(nodes)
}

func (p planted) measure(t *testing.T, c *harness.Cluster, seed int, flags ...string) judged {
	t.Helper()
	defer c.Routed("heal")
	for _, command := range p.commands {
		c.Routed(command...)
	}
	if !slices.Contains(flags, "--interface") {
		flags = append(flags, "--interface", "fab0")
	}
	flags = append(flags, "--timeout=2s", "--port-names", portNames, fmt.Sprint("--seed=", seed))
	return measure(t, c, nodes, flags...)
}

func TestFabric(t *testing.T) {
	harness.Need(t, "pdftotext")
	harness.NeedCluster(t)
	t.Parallel()
	t.Run("styles", sampleOfStyles) // first, since more labs at once starve the tests of other packages
	onLabs(t, 4, routedLab, []trial{
		{"slow cable", func(t *testing.T, c *harness.Cluster) {
			p := slowCable(4)
			p.measure(t, c, 1).want(t, p.String())
		}},
		{"black hole", func(t *testing.T, c *harness.Cluster) {
			p := deadCable(9)
			j := p.measure(t, c, 2)
			j.want(t, p.String())
			c.Output("linktest", "report", j.path, "-o", "report.pdf")
			has(t, c.Output("pdftotext", "report.pdf", "-"), "routers and cables that traced flows crossed", "spine3")
		}},
		{"wrong MTU over IPv6", func(t *testing.T, c *harness.Cluster) {
			p := narrowCable(0)
			j := p.measure(t, c, 3, "--interface", "fd80::/16")
			j.want(t, p.String(), "packets above 1500 bytes are dropped")
			wantTrueTraces(t, harness.Result(t, j.path), "fd81:1:1::1", "fd81:1:1::2")
		}},
		{"cover", func(t *testing.T, c *harness.Cluster) {
			p := slowCable(7)
			j := p.measure(t, c, 5, "--cover")
			j.want(t, p.String())
			if j.Cables == nil || len(j.Cables.Covered) != leaves*spines {
				t.Errorf("of %d cables, the run lists %+v", leaves*spines, j.Cables)
			}
			wantNoCollisions(t, harness.Result(t, j.path))
		}},
		{"silent routers", func(t *testing.T, c *harness.Cluster) {
			p := narrowCable(8)
			p.commands = append(p.commands, strings.Fields("silence leaf1 leaf2 leaf3 leaf4 spine1 spine2 spine3"))
			j := p.measure(t, c, 4)
			has(t, j.faults(), `^uplink:[^;]* mtu$`)
			has(t, j.Stdout, "traced paths have gaps", `n\[07-09\]`)
		}},
	})
}

// wantNoCollisions checks that no two flows of a step enter a router by the same port.
func wantNoCollisions(t *testing.T, run *results.Run) {
	type use struct {
		step int32
		port string
	}
	used := map[use]bool{}
	matrix := harness.Matrix(t, run, 0)
	for _, p := range run.Sweeps[0].Paths {
		cell := matrix[p.From][p.To]
		if cell.Status != results.OK || cell.Label != p.Label {
			continue
		}
		for _, port := range slices.Concat(p.Out[1:], p.Back[1:]) { // the first is the leaf's own address
			if used[use{cell.Step, port}] {
				t.Errorf("two flows of step %d cross %s", cell.Step, port)
			}
			used[use{cell.Step, port}] = true
		}
	}
	if len(used) < 2*leaves*spines {
		t.Errorf("the flows show only %d hops", len(used))
	}
}

// wantTrueTraces checks that cells and retests fail exactly if their traced path has one of a cable's addresses.
func wantTrueTraces(t *testing.T, run *results.Run, cable ...string) {
	sweep := run.Sweeps[0]
	measured := slices.Clone(sweep.Retests)
	for from, row := range harness.Matrix(t, run, 0) {
		for _, cell := range row {
			measured = append(measured, results.Retest{From: from, Cell: cell})
		}
	}
	compared := map[results.Status]int{}
	for _, p := range sweep.Paths {
		hops := slices.Concat(p.Out, p.Back)
		crosses := slices.ContainsFunc(hops, func(hop string) bool { return slices.Contains(cable, hop) })
		for _, m := range measured {
			low, high := min(m.From, int(m.Cell.To)), max(m.From, int(m.Cell.To))
			if low != p.From || high != p.To || m.Cell.Label != p.Label || p.Hidden() {
				continue
			}
			compared[m.Cell.Status]++
			if crosses != (m.Cell.Status == results.Failed) {
				t.Errorf("%+v took the path %+v", m.Cell, p)
			}
		}
	}
	if compared[results.OK] < 40 || compared[results.Failed] < 10 {
		t.Errorf("too few cells have a whole path: %v", compared)
	}
}

// TestCampaign wants 19 of 20 faults named with their cause and nothing else, and no fault in a healthy run.
func TestCampaign(t *testing.T) {
	if *placements+*healthy == 0 {
		t.Skip("takes long; run `make campaign-routed`")
	}
	var mu sync.Mutex
	hits := map[string]int{}
	var trials []trial
	add := func(kind string, seed int, p planted) {
		name := strings.ReplaceAll(fmt.Sprint(kind, " ", seed), " ", "-")
		trials = append(trials, trial{name, func(t *testing.T, c *harness.Cluster) {
			j := p.measure(t, c, seed, strings.Fields(*extra)...)
			keepFile(t, j.path, name)
			t.Logf("%s has %q", name, p)
			mu.Lock()
			defer mu.Unlock()
			if j.faults() == p.String() {
				hits[kind]++
				hits[kind+" "+string(j.Verdict)]++
				return
			}
			t.Logf("WRONG: planted %q, found %q", p, j.faults())
		}})
	}
	for i := range max(*placements, *healthy) {
		seed := *firstSeed + i
		for k, kind := range kinds {
			if i < *placements {
				add(kind.name, seed, kind.plant(shuffle(k, seed), seed))
			}
		}
		if i < *healthy {
			add("healthy", seed, planted{})
		}
	}
	onLabs(t, *labs, routedLab, trials)
	for _, kind := range kinds {
		t.Logf("%s: %d of %d", kind.name, hits[kind.name], *placements)
		if 20*hits[kind.name] < 19**placements {
			t.Fail()
		}
	}
	t.Logf("healthy: no fault in %d of %d, of which %d inconclusive",
		hits["healthy"], *healthy, hits["healthy inconclusive"])
	if hits["healthy"] < *healthy {
		t.Fail()
	}
}

func keepFile(t *testing.T, path, name string) {
	if *keep == "" {
		return
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = os.MkdirAll(*keep, 0o777)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(*keep, name+".sion"), data, 0o666)
	}
	if err != nil {
		t.Error(err)
	}
}
