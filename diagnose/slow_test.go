package diagnose_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/results"
)

func TestSlowHost(t *testing.T) {
	l := newLab(t, 8, 1).slow(1.3, rank(2))
	l.check().is(faulty, "fault host n03").confirmed(false)
	o := l.test().is(faulty, "fault host n03").confirmed(true).hosts("hhfhhhhh").says("14 of 14", "Alone, in")
	if f := o.Findings[0]; !slices.Equal(f.Nodes, []string{"slurm-n03"}) || !slices.Equal(f.Ranks, []int{2}) {
		t.Errorf("nodes %v, ranks %v", f.Nodes, f.Ranks)
	}
	if slowdown := o.Hosts[2].Slowdown; slowdown < 1.25 || slowdown > 1.35 {
		t.Errorf("slowdown %v", slowdown)
	}
	newLab(t, 3, 1).slow(2, rank(0)).test().is(faulty, "fault host n01").confirmed(true)
	newLab(t, 6, 4).slow(1.3, leaving(4, 5)).test().is(faulty, "fault host n06")
}

func TestThreshold(t *testing.T) {
	l := newLab(t, 32, 1).slow(1.1, rank(2))
	l.test().is(healthy)
	l.opt.Limits.Threshold, l.Sweeps[0].Retests = 0.05, nil
	l.test().is(faulty, "fault host n03")
	newLab(t, 32, 1).slow(1.1, rank(2)).slow(1.1, rank(7)).test().is(healthy)
}

func TestNearlyHalfTheHostsAreBad(t *testing.T) {
	l := newLab(t, 9, 1).slow(1.5, func(p probe) bool { return p.from%2 == 1 || p.to%2 == 1 })
	l.test().hosts("hfhfhfhfh")
}

func TestTwoKindsOfHosts(t *testing.T) {
	newLab(t, 20, 1).slow(1.3, func(p probe) bool { return p.from%5 > 1 || p.to%5 > 1 }).test().is(inconclusive, "warning fabric")
}

func TestSendingOrReceiving(t *testing.T) {
	for words, hit := range map[string]func(probe) bool{
		"when sending":   func(p probe) bool { return p.from == 4 },
		"when receiving": func(p probe) bool { return p.to == 4 },
	} {
		l := newLab(t, 8, 1).slow(2, func(p probe) bool { return !p.oneWay && p.touches(4) }).slow(3, func(p probe) bool { return p.oneWay && hit(p) })
		l.test().is(faulty, "fault host n05").says(words)
		l = newLab(t, 8, 1).slow(3, hit)
		l.Sweeps[0].Kernel = results.Unidirectional
		l.test().is(faulty, "fault host n05").says(words)
	}
}

func TestAdapters(t *testing.T) {
	withDevices := func(l *lab) *lab {
		for i := range l.Ranks {
			l.Sweeps[0].Devices = append(l.Sweeps[0].Devices, results.Device{Name: []string{"ib0", "ib1"}[i%2]})
		}
		return l
	}
	withDevices(newLab(t, 8, 2).slow(2, rank(5))).test().is(faulty, "fault host n03 ib1")
	withDevices(newLab(t, 8, 2).slow(2, leaving(2, 2))).test().is(faulty, "fault host n03")
	// The other rank on the same adapter is fine, so the link is.
	newLab(t, 8, 2).slow(2, rank(5)).test().is(healthy, "warning busy n03")

	l := newLab(t, 8, 1)
	l.Sweeps = []results.Sweep{{Mode: "ibverbs", MessageBytes: 8, Rail: "ib0"}, {Mode: "ibverbs", MessageBytes: 8, Rail: "ib1"}}
	l.effects = append(l.effects, func(sweep int, p probe, c *results.Cell) {
		if sweep == 1 && p.touches(3) {
			c.Mean *= 2
		}
	})
	if f := l.test().is(faulty, "fault host n04 ib1").Findings[0]; f.Sweep != 1 {
		t.Errorf("sweep %d", f.Sweep)
	}
}

func TestSlowPair(t *testing.T) {
	l := newLab(t, 16, 1).slow(1.4, pair(1, 9))
	l.check().is(inconclusive, "warning pair n02 n10")
	l.test().is(faulty, "fault pair n02 n10").confirmed(true)
	// Of 640 ranks only a sample is kept, and a slow leaf crowds each row's outliers.
	newLab(t, 640, 1).leaves(64).slow(3, leaving(64, 0)).slow(1.4, pair(300, 600)).test().is(faulty, "fault uplink leaf1", "fault pair n301 n601")
}

// Waits for a core that happen to fall on a host's other retests must not make it the culprit.
func TestSlowPairIsNotItsHost(t *testing.T) {
	l := newLab(t, 9, 1).leaves(3).slow(200, pair(1, 6)).slow(8, func(p probe) bool { return p.alone() && p.from == 1 && p.to != 6 })
	for i := range l.Ranks {
		l.Ranks[i].Shared, l.Ranks[i].Core = true, i
	}
	l.retest(3)
	l.check().is(faulty, "fault pair n02 n07")
}

func TestPassingSpikes(t *testing.T) {
	newLab(t, 16, 1).slow(9, func(p probe) bool { return p.from == 3 && p.to == 7 && !p.alone() }).check().is(healthy)
	newLab(t, 16, 1).slow(9, func(p probe) bool { return p.joins(3, 7) && !p.alone() }).test().is(healthy, "note congestion")
}

func TestCongestionBlamesNoHardware(t *testing.T) {
	loaded := func(p probe) bool { return leaving(4, 1)(p) && !p.alone() }
	newLab(t, 16, 1).leaves(4).slow(3, loaded).test().is(healthy, "warning congestion").says("leaf2", "fine alone")
	newLab(t, 8, 1).leaves(4).slow(8, loaded).slow(1.5, across(4)).test().is(healthy, "warning congestion")
}

func TestTiers(t *testing.T) {
	tiered := func() *lab { return newLab(t, 64, 1).slow(1.4, across(4)).slow(1.3, across(16)) }
	o := tiered().test().is(healthy)
	if n := len(o.Switches); n != 16+4 || !o.Switches[0].Inferred || len(o.Switches[0].Hosts) != 4 || len(o.Switches[0].Parents) != 1 {
		t.Errorf("%d switches: %+v", n, o.Switches)
	}
	// This pair is faster than most healthy ones.
	tiered().slow(1.3, pair(8, 9)).test().is(faulty, "fault pair n09 n10")
	tiered().slow(1.3, rank(20)).test().is(faulty, "fault host n21")
	newLab(t, 8, 4).slow(20, across(4)).slow(1.5, across(16)).test().is(healthy)
}

func TestUplinksAndSwitches(t *testing.T) {
	tree := func(hosts int) *lab { return newLab(t, hosts, 1).leaves(4).slow(1.3, across(4)) }
	tree(16).slow(1.3, leaving(4, 2)).test().is(faulty, "fault uplink leaf3").hosts(strings.Repeat("h", 16))
	tree(16).slow(1.3, func(p probe) bool { return p.from/4 == 2 || p.to/4 == 2 }).test().is(faulty, "fault switch leaf3").says("each of n[09-12]")
	tree(8).slow(10, across(4)).test().is(faulty, "fault uplink leaf1 leaf2").says("the uplink of leaf1 alone")
	tree(16).slow(10, across(4)).test().is(faulty, "fault switch spine")
	tree(16).slow(2, leaving(4, 0)).slow(2, rank(9)).slow(2, pair(5, 14)).test().is(faulty, "fault uplink leaf1", "fault pair n06 n15", "fault host n10")
	// Nothing tells a host that is alone on its leaf from the leaf, so it may not be drained.
	tree(13).slow(2, rank(12)).test().is(faulty, "fault host n13").confirmed(false).says("leaf4 or its uplink")
	tree(5).slow(2, rank(4)).test().hosts("hhhhi")
}

func TestUplinkWithoutTopologyAccusesNoHost(t *testing.T) {
	newLab(t, 24, 1).slow(10, leaving(4, 1)).test().is(faulty, "fault uplink").says("n[05-08]")
	newLab(t, 24, 1).slow(1.5, leaving(4, 1)).test().is(inconclusive, "warning uplink").says("healthy tier")
	sampled := func(p probe) bool { return !p.alone() && p.step != 20 && p.step != 25 && p.step != 30 }
	newLab(t, 40, 1).slow(10, leaving(4, 1)).skip(sampled).test().is(faulty, "fault uplink").says("n[05-08]")
}

// onInfiniBand gives a lab the fat tree of the test data, where cable 21 of leaf3 leads to spine3, which
// carries all that goes to the third and the seventh host of a leaf.
func onInfiniBand(t *testing.T) (l *lab, overCable func(probe) bool) {
	l = newLab(t, 32, 1).slow(1.3, across(8))
	open := func(name string) *os.File {
		file, err := os.Open("internal/fabric/testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { file.Close() })
		return file
	}
	var err error
	if l.opt.Topology, err = diagnose.ReadTopology(open("ibnetdiscover.txt")); err != nil {
		t.Fatal(err)
	}
	if l.opt.Routes, err = diagnose.ReadRoutes(open("dump_fts.txt")); err != nil {
		t.Fatal(err)
	}
	return l, func(p probe) bool { return leaving(8, 2)(p) && (p.from%4 == 2 || p.to%4 == 2) }
}

func TestCables(t *testing.T) {
	l, overCable := onInfiniBand(t)
	l.slow(1.3, overCable).check().is(faulty, "fault cable leaf3 spine3 leaf3:21 spine3:3").confirmed(false)
	l.test().is(faulty, "fault cable leaf3 spine3 leaf3:21 spine3:3").confirmed(true)
	l.opt.Adaptive = true
	l.check().is(faulty, "fault uplink leaf3", "note fabric").says("routing is adaptive")
	l.opt.Routes = nil
	l.check().is(faulty, "fault uplink leaf3").says("--routes")

	l, overCable = onInfiniBand(t)
	l.fail(results.Timeout, overCable).test().is(faulty, "fault unreachable leaf3 spine3 leaf3:21 spine3:3")

	l, _ = onInfiniBand(t)
	l.slow(1.3, func(p probe) bool { return across(8)(p) && (p.from%4 == 1 || p.to%4 == 1) })
	l.test().is(faulty, "fault switch spine2")
	l.opt.Routes = nil
	l.test().is(faulty, "fault switch").says("any of spine1, spine2, spine3 and spine4")
}

func TestRoutesThatDoNotFit(t *testing.T) {
	l, _ := onInfiniBand(t)
	hashed := func(p probe) bool { return leaving(8, 2)(p) && (p.from*p.to+p.from+p.to)%7 < 2 }
	l.slow(1.5, hashed).test().is(faulty, "fault uplink leaf3", "note fabric").says("do not follow the routes")

	l, overCable := onInfiniBand(t)
	l.Sweeps[0].Devices = slices.Repeat([]results.Device{{Name: "mlx5_0:1", Address: "99"}}, 32)
	l.slow(1.5, overCable).test().is(faulty, "fault uplink leaf3", "note fabric").says("LIDs do not match")
}

func TestTopologyOfAnotherCluster(t *testing.T) {
	l, _ := onInfiniBand(t)
	l.Ranks[0].Host = "spare"
	l.check().is(healthy, "note fabric").says("lacks spare")
	for i := range l.Ranks {
		l.Ranks[i].Host += "x"
	}
	if _, err := diagnose.Check(l.Run, l.opt); err == nil || !strings.Contains(err.Error(), "none of the run's hosts") {
		t.Errorf("error %v", err)
	}
}
