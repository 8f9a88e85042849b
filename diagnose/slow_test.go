package diagnose_test

import (
	"fmt"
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
	o := l.test().is(faulty, "fault host n03").confirmed(true).hosts("hhfhhhhh").
		says("n03: 64.9 Gbit/s, other nodes 84.4 Gbit/s (23% less)", "Alone, in")
	if f := o.Findings[0]; !slices.Equal(f.Nodes, []string{"slurm-n03"}) || !slices.Equal(f.Ranks, []int{2}) {
		t.Errorf("nodes %v, ranks %v", f.Nodes, f.Ranks)
	}
	if f := o.Findings[0]; f.ID != "host:n03" || f.Cause != diagnose.CauseRate || *f.Confidence < 0.99 ||
		*f.Slowdown != *f.Measured / *f.Expected {
		t.Errorf("%+v", f)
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
	const old = "n03 n04 n05 n08 n09 n10"
	isOld := func(rank int) bool { return rank%5 > 1 }
	mixed := func() *lab {
		return newLab(t, 10, 1).slow(2, func(p probe) bool { return isOld(p.from) || isOld(p.to) })
	}
	mixed().test().hosts("hhfffhhfff")

	declared := func(l *lab, bandwidth float64) *lab {
		l.Declared.Classes = []results.NodeClass{{Name: "old", Hosts: strings.Fields(old), Bandwidth: bandwidth}}
		return l
	}
	declared(mixed(), 5e9).test().is(healthy)
	declared(mixed(), 9e9).test().faults("fabric:class old rate")
	declared(mixed().slow(1.4, rank(3)), 5e9).test().faults("host:n04 rate")
	declared(mixed().slow(1.4, func(p probe) bool { return p.touches(0) && !isOld(p.from) && !isOld(p.to) }), 5e9).
		test().faults("host:n01 rate")

	l := mixed()
	l.opt.Baseline = mixed().Run
	l.test().hosts("hhfffhhfff").says("It is unchanged")
}

func TestPortsAtALowerRate(t *testing.T) {
	for name, c := range map[string]struct {
		hosts       int // that have it
		link, model string
		want        string
	}{
		"another model":         {1, "4X EDR", "older", "hhhhhhhh"},
		"the same model":        {3, "4X EDR", "newer", "fffhhhhh"},
		"no model is known":     {3, "4X EDR", "", "iiihhhhh"},
		"too few for older":     {2, "4X EDR", "", "ffhhhhhh"},
		"one lane":              {3, "1X NDR", "older", "fffhhhhh"},
		"perhaps a split cable": {2, "2X HDR", "newer", "iihhhhhh"},
		"half a split cable":    {1, "2X HDR", "newer", "fhhhhhhh"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, 8, 1).slow(2, func(p probe) bool { return min(p.from, p.to) < c.hosts })
			for i, rank := range l.Ranks {
				port := results.Port{Name: "mlx5_0:1", Type: "rdma", Up: true, Rate: 25e9, Link: "4X HDR",
					Model: "newer"}
				if i < c.hosts {
					port.Rate, port.Link, port.Model = 12.5e9, c.link, c.model
				}
				l.Sweeps[0].Devices = append(l.Sweeps[0].Devices,
					results.Device{Name: port.Name, Rate: port.Rate, Link: port.Link})
				if c.model != "" {
					l.Hosts = append(l.Hosts, results.Host{Name: rank.Host, Details: make([]results.PortDetail, 1),
						Hardware: &results.Hardware{Ports: []results.Port{port}}})
				}
			}
			l.test().hosts(c.want)
			l.Declared.Classes = []results.NodeClass{{Name: "slow", Bandwidth: 5e9,
				Hosts: []string{"n01", "n02", "n03"}[:c.hosts]}}
			l.check().hosts("hhhhhhhh")
		})
	}
}

func TestHostsWithOneCauseAreOneFinding(t *testing.T) {
	newLab(t, 16, 1).slow(2, func(p probe) bool { return p.from%3 == 0 || p.to%3 == 0 }).test().
		is(faulty, "fault host n01 n04 n07 n10 n13 n16").confirmed(true)
}

func TestALuckyPairSetsNoNorm(t *testing.T) {
	newLab(t, 8, 1).slow(0.5, pair(1, 2)).slow(0.5, pair(4, 7)).test().is(healthy)
}

func TestAHostThatTurnsSlow(t *testing.T) {
	for _, step := range []int{3, 6, 7} {
		turned := func(p probe) bool { return p.touches(2) && (p.alone() || p.step >= step) }
		newLab(t, 8, 1).slow(3, turned).test().is(faulty,
			"fault host n03").confirmed(true).says(fmt.Sprint("since step ", step))
	}
}

func TestHostsThatAreSlowAlikeMayShareASwitch(t *testing.T) {
	l := newLab(t, 16, 1).slow(2, func(p probe) bool { return p.touches(3) || p.touches(9) })
	l.test().faults("host:n04 rate", "host:n10 rate").confirmed(true).says("a switch or uplink that it shares with n10")
	l.Sweeps[0].Retests = slices.DeleteFunc(l.Sweeps[0].Retests, func(r results.Retest) bool {
		return probe{from: r.From, to: int(r.Cell.To)}.joins(3, 9)
	})
	l.check().confirmed(false)
}

func TestNeighboursThatAreSlowAlikeMayAsWellBeASwitch(t *testing.T) {
	o := newLab(t, 16, 1).slow(2, func(p probe) bool { return p.from/4 == 1 || p.to/4 == 1 }).test().
		is(faulty, "fault pair").confirmed(false).hosts("hhhhiiiihhhhhhhh").says("a switch or uplink that they share")
	if len(o.Open) != 1 || strings.Join(o.Open[0].Hosts, " ") != "n05 n06 n07 n08" {
		t.Errorf("open: %+v", o.Open)
	}
}

func TestLatencyThatAFurtherSwitchWouldAddHasNoConfidence(t *testing.T) {
	l := newLab(t, 8, 1)
	l.Sweeps = []results.Sweep{{Mode: "ibverbs", MessageBytes: 8}, {Mode: "ibverbs", MessageBytes: 4 << 20}}
	l.effects = append(l.effects, func(sweep int, p probe, c *results.Cell) {
		c.Mean *= []float64{0.02, 2}[sweep]
		if p.touches(5) {
			c.Mean += 0.8e-6
		}
	})
	l.test()
	// Streams would tell the two apart.
	l.Sweeps[0].Retests = slices.DeleteFunc(l.Sweeps[0].Retests, func(r results.Retest) bool {
		return r.Purpose == results.OneWay
	})
	o := l.check().is(inconclusive, "warning host n06").says("A longer cable or a further switch would add as much")
	if confidence := o.Findings[0].Confidence; confidence != nil {
		t.Errorf("the confidence is %v", *confidence)
	}
}

func TestAHostThatIsFastWithItsNeighboursIsNotSlow(t *testing.T) {
	// One cable carries all that goes to n03 from other leaves.
	o := newLab(t, 32, 1).slow(3, func(p probe) bool { return p.touches(2) && across(4)(p) }).test()
	if o.Verdict != faulty || slices.ContainsFunc(o.Findings,
		func(f diagnose.Finding) bool { return f.Kind == diagnose.KindHost }) {
		t.Error(o.text())
	}
}

func TestExtraLatencyWithFullBandwidthIsAFault(t *testing.T) {
	l := newLab(t, 8, 1).leaves(4)
	l.Sweeps = []results.Sweep{{Mode: "ibverbs", MessageBytes: 8}, {Mode: "ibverbs", MessageBytes: 4 << 20}}
	l.effects = append(l.effects, func(sweep int, p probe, c *results.Cell) {
		c.Mean *= []float64{0.02, 2}[sweep]
		if p.touches(5) {
			c.Mean += 3e-6
		}
	})
	l.test().is(faulty, "fault host n06").says("at 8 B", "It has the full bandwidth")
}

func TestHostUnderTheWrongLeaf(t *testing.T) {
	l := newLab(t, 16, 1).leaves(4).small().far(across(4))
	l.Ranks[5].Place = "spine.leaf1." + l.Ranks[5].Node
	l.test().is(healthy, "note fabric n06").says("has n06 on leaf1, but its times show it on leaf2")
}

func TestSendingOrReceiving(t *testing.T) {
	for words, hit := range map[string]func(probe) bool{
		"when sending":   func(p probe) bool { return p.from == 4 },
		"when receiving": func(p probe) bool { return p.to == 4 },
	} {
		l := newLab(t, 8, 1).slow(2, func(p probe) bool { return !p.oneWay && p.touches(4) }).
			slow(3, func(p probe) bool { return p.oneWay && hit(p) })
		l.test().is(faulty, "fault host n05").says(words)
		l = newLab(t, 8, 1).slow(3, hit)
		l.Sweeps[0].Kernel = results.Unidirectional
		l.test().is(faulty, "fault host n05").says(words)
	}
}

// Each direction has one stream, and either may be disturbed.
func TestDirectionOfALargeFault(t *testing.T) {
	const fault, disturbance = 100, 5
	sends := func(p probe) bool { return p.oneWay && p.from == 4 }
	receives := func(p probe) bool { return p.oneWay && p.to == 4 }
	pingPongs := func(p probe) bool { return !p.oneWay && p.touches(4) }

	l := newLab(t, 8, 1).slow(fault/2, pingPongs).slow(fault, sends).slow(disturbance, receives)
	l.test().is(faulty, "fault host n05").says("times slower) when sending")

	l = newLab(t, 8, 1).slow(fault, pingPongs).slow(fault*disturbance, sends).slow(fault, receives)
	l.test().is(faulty, "fault host n05").says("times slower).")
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
	newLab(t, 8, 2).slow(2, rank(5)).test().is(faulty, "fault host n03").confirmed(false)

	l := newLab(t, 8, 1)
	l.Sweeps = []results.Sweep{{Mode: "ibverbs", MessageBytes: 8, Rail: "ib0"},
		{Mode: "ibverbs", MessageBytes: 8, Rail: "ib1"}}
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
	newLab(t, 640, 1).leaves(64).slow(3, leaving(64, 0)).slow(1.4, pair(300, 600)).test().
		is(faulty, "fault uplink leaf1", "fault pair n301 n601")
}

// Waits for a core that happen to fall on a host's other retests must not make it the culprit.
func TestSlowPairIsNotItsHost(t *testing.T) {
	l := newLab(t, 9, 1).leaves(3).slow(200, pair(1, 6)).slow(8, func(p probe) bool {
		return p.alone() && p.from == 1 && p.to != 6
	})
	for i := range l.Ranks {
		l.Ranks[i].Shared, l.Ranks[i].Core = true, i
	}
	l.retest(3)
	l.check().is(faulty, "fault pair n02 n07")
}

func TestPassingSpikes(t *testing.T) {
	newLab(t, 16, 1).slow(9, func(p probe) bool { return p.from == 3 && p.to == 7 && !p.alone() }).check().is(healthy)
	newLab(t, 16, 1).slow(9, func(p probe) bool { return p.joins(3, 7) && !p.alone() }).test().is(healthy)
}

func TestCongestionBlamesNoHardware(t *testing.T) {
	loaded := func(p probe) bool { return leaving(4, 1)(p) && !p.alone() }
	newLab(t, 16, 1).leaves(4).slow(3, loaded).test().is(healthy, "warning congestion leaf2").
		says("leaf2", "fine alone")
	newLab(t, 8, 1).leaves(4).slow(8, loaded).far(across(4)).test().is(healthy, "warning congestion")
}

func TestTiers(t *testing.T) {
	tiered := func() *lab { return newLab(t, 64, 1).small().far(across(4)).far(across(16)) }
	o := tiered().test().is(healthy)
	if n := len(o.Switches); n != 16+4 || !o.Switches[0].Inferred || len(o.Switches[0].Hosts) != 4 ||
		len(o.Switches[0].Parents) != 1 {
		t.Errorf("%d switches: %+v", n, o.Switches)
	}
	// This pair is faster than most healthy ones.
	tiered().slow(1.3, pair(8, 9)).test().is(faulty, "fault pair n09 n10")
	tiered().when(rank(20), func(c *results.Cell) { c.Mean += 3e-6 }).test().is(inconclusive, "warning host n21")
	tiered().when(rank(20), func(c *results.Cell) { c.Mean += 8e-6 }).test().faults("host:n21")
	newLab(t, 8, 4).small().slow(0.05, func(p probe) bool { return !across(4)(p) }).far(across(16)).test().is(healthy)
}

func TestUplinksAndSwitches(t *testing.T) {
	tree := func(hosts int) *lab { return newLab(t, hosts, 1).leaves(4).far(across(4)) }
	tree(16).slow(1.3, leaving(4, 2)).test().is(faulty, "fault uplink leaf3").hosts(strings.Repeat("h", 16))
	tree(16).slow(1.3, func(p probe) bool { return p.from/4 == 2 || p.to/4 == 2 }).test().
		is(faulty, "fault switch leaf3").says("each of n[09-12]")
	tree(8).slow(10, across(4)).test().is(faulty, "fault uplink leaf1 leaf2").says("the uplink of leaf1 alone")
	tree(16).slow(10, across(4)).test().is(faulty, "fault switch spine")
	tree(16).slow(2, leaving(4, 0)).slow(2, pair(5, 14)).
		when(rank(9), func(c *results.Cell) { c.Mean = max(c.Mean, 300e-6) }).
		test().faults("host:n10 rate", "pair:n06,n15 rate", "uplink:leaf1 rate")
	// Nothing tells a host that is alone on its leaf from the leaf, so it may not be drained.
	tree(13).slow(2, rank(12)).test().is(faulty, "fault host n13").confirmed(false).says("the uplink of leaf4")
	tree(5).slow(2, rank(4)).test().hosts("hhhhf").confirmed(false)
	tree(16).slow(2, func(p probe) bool { return across(4)(p) && p.from/4+p.to/4 == 1 }).test().
		is(faulty, "fault uplink leaf1 leaf2")
}

func TestUplinkWithoutTopologyAccusesNoHost(t *testing.T) {
	newLab(t, 24, 1).slow(10, leaving(4, 1)).test().is(faulty, "fault uplink").says("n[05-08]")
	newLab(t, 24, 1).slow(1.5, leaving(4, 1)).test().is(faulty, "fault uplink").says("n[05-08]")
	sampled := func(p probe) bool { return !p.alone() && p.step != 20 && p.step != 23 && p.step != 30 && p.step != 31 }
	newLab(t, 40, 1).slow(10, leaving(4, 1)).skip(sampled).test().is(faulty, "fault uplink").says("n[05-08]")
}

// onInfiniBand gives a lab the fat tree of the test data, where cable 21 of leaf3 leads to spine3, which
// carries all that goes to the third and the seventh host of a leaf.
func onInfiniBand(t *testing.T) (l *lab, overCable func(probe) bool) {
	l = newLab(t, 32, 1).far(across(8))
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

// slowCable slows cable 21 of leaf3.
func (l *lab) slowCable(factor float64) *lab {
	return l.slowWays(factor, func(from, to int) bool { return to%4 == 2 && (from/8 == 2) != (to/8 == 2) })
}

// slowWays slows each way of a ping-pong by itself.
func (l *lab) slowWays(factor float64, crosses func(from, to int) bool) *lab {
	l.effects = append(l.effects, func(_ int, p probe, c *results.Cell) {
		ways := map[bool]float64{true: factor, false: 1}
		out, back := ways[crosses(p.from, p.to)], ways[crosses(p.to, p.from)]
		if p.oneWay {
			back = out
		}
		c.Mean *= (out + back) / 2
	})
	return l
}

func TestCables(t *testing.T) {
	l, _ := onInfiniBand(t)
	l.slowCable(1.6).check().is(faulty, "fault cable leaf3 spine3 leaf3:21 spine3:3").confirmed(false)
	l.test().is(faulty, "fault cable leaf3 spine3 leaf3:21 spine3:3").confirmed(true)
	l.opt.Adaptive = true
	l.check().is(faulty, "fault uplink leaf3", "note fabric").says("routing is adaptive")
	l.opt.Routes = nil
	l.check().is(faulty, "fault uplink leaf3").says("--routes")

	l, overCable := onInfiniBand(t)
	l.fail(results.Timeout, overCable).test().is(faulty, "fault unreachable leaf3 spine3 leaf3:21 spine3:3")

	l, _ = onInfiniBand(t)
	l.slowWays(1.6, func(from, to int) bool { return from/8 != to/8 && to%4 == 1 })
	l.test().is(faulty, "fault switch spine2")
	l.opt.Routes = nil
	l.test().is(faulty, "fault pair").says("spine1, spine2, spine3 and spine4")
}

func TestRoutesThatDoNotFit(t *testing.T) {
	l, _ := onInfiniBand(t)
	hashed := func(p probe) bool { return leaving(8, 2)(p) && (p.from*p.to+p.from+p.to)%7 < 2 }
	l.slow(1.5, hashed).test().is(faulty, "fault uplink leaf3", "note fabric").says("do not follow the routes")

	l, _ = onInfiniBand(t)
	l.Sweeps[0].Devices = slices.Repeat([]results.Device{{Name: "mlx5_0:1", Address: "99"}}, 32)
	l.slowCable(2).test().is(faulty, "fault uplink leaf3", "note fabric").says("LIDs do not match")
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

// The other ranks on its adapter take the same paths, so no distance explains it.
func TestRankWithTwiceTheLatencyIsAFault(t *testing.T) {
	newLab(t, 6, 4).small().slow(2, rank(9)).check().is(faulty, "fault host n03").says("Rank 9")
}

func TestLikeRanksOfManyHostsAreOneFinding(t *testing.T) {
	l := newLab(t, 4, 4).slow(2, func(p probe) bool { return p.from%4 == 0 || p.to%4 == 0 })
	l.check().is(faulty, "fault host n01 n02 n03 n04").says("the like on each of n[01-04]")
}

func TestNoPartIsAccusedWhenEverythingTurnsSlow(t *testing.T) {
	if o := newLab(t, 16, 1).leaves(4).slow(2, from(8, across(1))).test(); o.Verdict != inconclusive {
		t.Error(o.text())
	}
}

// Two hosts set no norm, but no luck makes a pair four times as fast as sound ones.
func TestOnePairFarAboveTheNormIsOpen(t *testing.T) {
	l := newLab(t, 8, 1).slow(4, func(p probe) bool { return !p.joins(0, 1) })
	l.test().is(inconclusive, "warning fabric").says("n01 with n02", "most hosts may be slow")
	l.opt.Limits.MinBandwidth = 1e9
	l.check().is(healthy)
}

func TestLastSoundHostOnItsSideOfABisection(t *testing.T) {
	l := newLab(t, 8, 1).skip(func(p probe) bool { return !p.alone() && !across(4)(p) })
	l.Settings.Bisection = true
	l.slow(2, func(p probe) bool { return min(p.from, p.to) < 3 })
	l.check().is(inconclusive, "warning fabric").says("n04 with")
}

func TestWholeFabricThatTurnsSlowInASoakIsOpen(t *testing.T) {
	l := newLab(t, 8, 1).soak(8).slow(2, from(32, across(1)))
	l.test().is(inconclusive, "warning jitter", "warning jitter").says("50% of the passes were slow")
}

func TestFabricThatTurnsSlowAfterTheSweepIsOpen(t *testing.T) {
	newLab(t, 16, 1).slow(2, probe.alone).test().is(inconclusive, "warning jitter").says("this has passed")
}

func TestLimitOfAnotherSizeDoesNotSettleTheNorm(t *testing.T) {
	l := newLab(t, 64, 1)
	l.Sweeps = append(l.Sweeps, l.Sweeps[0])
	l.Sweeps[1].MessageBytes /= 2
	l.opt.Limits.MinBandwidth = 1e9
	l.effects = append(l.effects, func(sweep int, p probe, c *results.Cell) {
		if sweep == 1 && (p.from%22 != 0 || p.to%22 != 0) {
			c.Mean *= 2
		}
	})
	l.check().is(inconclusive, "warning fabric").says("most hosts may be slow")
}

func TestFewSoundHostsAmongManyLeaveTheRunOpen(t *testing.T) {
	allButThree := func(p probe) bool { return p.from%22 != 0 || p.to%22 != 0 }
	newLab(t, 64, 1).slow(2, allButThree).check().is(inconclusive, "warning fabric").says("--min-bandwidth")
	newLab(t, 64, 1).small().slow(5, allButThree).check().is(inconclusive, "warning fabric").says("--max-latency")
}

func TestPortsThatTrainedDownExplainTheirLeaf(t *testing.T) {
	l := newLab(t, 12, 1).leaves(2).slow(4, func(p probe) bool { return min(p.from, p.to) < 2 })
	for rank := range l.Ranks {
		device := results.Device{Name: "mlx5_0:1", Rate: 12.5e9, Link: "4X EDR"}
		if rank < 2 {
			device.Rate, device.Link = device.Rate/4, "1X EDR"
		}
		l.Sweeps[0].Devices = append(l.Sweeps[0].Devices, device)
	}
	l.test().is(faulty, "fault host n01", "fault host n02")
}
