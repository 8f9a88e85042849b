package diagnose_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/results"
)

// hashForwarding gives each connection one of four spines for each way, whatever the tables say.
// The cable from leaf3 to the first is slow by a factor.
func hashForwarding(t *testing.T, seed uint64, factor float64) *lab {
	l, _ := onInfiniBand(t)
	l.Sweeps[0].Mode = "ibverbs"
	l.effects = append(l.effects, func(_ int, p probe, c *results.Cell) {
		connection := uint64(min(p.from, p.to)<<8 | max(p.from, p.to))
		if p.alone() {
			connection = uint64(1<<16 + len(l.Sweeps[0].Retests))
		}
		rng := rand.New(rand.NewPCG(connection*0x9e3779b97f4a7c15, seed))
		for range 2 {
			if rng.IntN(4) == 0 && leaving(8, 2)(p) {
				c.Mean *= (1 + factor) / 2
			}
		}
	})
	return l
}

func TestANewConnectionDoesNotClearAFault(t *testing.T) {
	for seed := range uint64(8) {
		hashForwarding(t, seed, 2).test().faults("uplink:leaf3 rate").says("hbf_sl_mask")
	}
	hashForwarding(t, 0, 1).test().is(healthy)
}

// traced gives a lab leaves of four below one spine, as traces show them.
func (l *lab) traced() *lab {
	way := func(from, to int) []string {
		return []string{fmt.Sprintf("10.0.%d.1", from/4), fmt.Sprintf("10.1.%d.2", from/4), fmt.Sprintf("10.1.%d.1", to/4)}
	}
	for from := range l.Ranks {
		for to := from/4*4 + 4; to < len(l.Ranks); to++ {
			l.Sweeps[0].Paths = append(l.Sweeps[0].Paths, results.Path{From: from, To: to, Label: 1,
				Out: way(from, to), Back: way(to, from), OutArrived: true, BackArrived: true})
		}
	}
	return l.when(func(probe) bool { return true }, func(c *results.Cell) { c.Label = 1 })
}

func (l *lab) given(topology string) *lab {
	var err error
	if l.opt.Topology, err = diagnose.ReadTopology(strings.NewReader(topology)); err != nil {
		l.t.Fatal(err)
	}
	return l
}

func TestWhatOutranksATrace(t *testing.T) {
	slowLeaf := func() *lab { return newLab(t, 16, 1).traced().slow(2, leaving(4, 1)) }
	slowLeaf().leaves(2).test().faults("cable:10.1.1.1,10.1.1.2 rate")
	adaptive := slowLeaf()
	adaptive.opt.Adaptive = true
	adaptive.test().faults("uplink:10.0.1.1 rate")

	const halves = "SwitchName=a Nodes=n[01-02]\nSwitchName=b Nodes=n[03-04]\nSwitchName=c Nodes=n[05-08]\n" +
		"SwitchName=d Nodes=n[09-16]\nSwitchName=top Switches=a,b,c,d"
	slowLeaf().given(halves).test().faults("uplink:c rate").says("the given topology has on several")
}

func TestAStalledQueueIsNamed(t *testing.T) {
	l := newLab(t, 16, 1).traced().fail(results.Timeout, leaving(4, 1))
	l.Sweeps[0].Verbs = &results.Verbs{TrafficClass: 106}
	for i := range l.Sweeps[0].Paths {
		if p := &l.Sweeps[0].Paths[i]; leaving(4, 1)(probe{from: p.From, to: p.To}) {
			p.Out, p.Back, p.OutArrived, p.BackArrived, p.ClassStalls = p.Out[:1], p.Back[:1], false, false, true
		}
	}
	l.check().says("10.0.1.1", "the queue of traffic class 106")
}

func TestABlockIsARack(t *testing.T) {
	l := newLab(t, 24, 1).given("BlockName=r1 Nodes=n[01-12]\nBlockName=r2 Nodes=n[13-24]")
	l.slow(10, leaving(4, 1)).test().is(faulty, "fault uplink").says("n[05-08] seem to share in the rack r1")
}

// In this fabric no adapter has its host's name, but for those of n13, which are on two switches.
func TestAdaptersAreFoundByGUID(t *testing.T) {
	const leaves = 3
	l := newLab(t, 13, 1)
	l.Sweeps[0].Devices = make([]results.Device, len(l.Ranks))
	var text, top strings.Builder
	for leaf := range leaves {
		fmt.Fprintf(&text, "Switch 8 \"S-%x\" # \"leaf%d\"\n[8] \"S-f\"[%d] # \n", leaf+1, leaf+1, leaf+1)
		fmt.Fprintf(&top, "[%d] \"S-%x\"[8] # \n", leaf+1, leaf+1)
	}
	text.WriteString("Switch 8 \"S-f\" # \"top\"\n" + top.String())
	plug := func(name string, guid, leaf int) {
		fmt.Fprintf(&text, "Ca 1 \"H-%x\" # %q\n[1](%[1]x) \"S-%[3]x\"[1] # lid %[1]d\n", guid, name, leaf+1)
	}
	for rank := range l.Ranks {
		l.Sweeps[0].Devices[rank].Name = "mlx5_0:1"
		if rank == 12 {
			plug("n13 HCA-1", 200, 0)
			plug("n13 HCA-2", 201, 2)
			continue
		}
		plug("ConnectX-7 Mellanox", 100+rank, rank/4)
		l.Hosts = append(l.Hosts, results.Host{Name: l.Ranks[rank].Host,
			Hardware: &results.Hardware{Ports: []results.Port{{Name: "mlx5_0:1"}}},
			Details:  []results.PortDetail{{GUID: fmt.Sprintf("0x%016x", 100+rank)}}})
	}
	o := l.given(text.String()).slow(2, leaving(4, 1)).test().faults("uplink:leaf2 rate").says("does not place n13")
	if strings.Contains(o.text(), "lacks") {
		t.Error(o.text())
	}
}

// Each way takes one of three spines. Two cables fail all their flows, but probes pass the one that is only narrow.
func TestAWrongMTUBesideADeadCable(t *testing.T) {
	const spines = 3
	for seed := range uint64(24) {
		spineOf := func(from, to int) int {
			return rand.New(rand.NewPCG(uint64(from<<8|to)*0x9e3779b97f4a7c15, seed)).IntN(spines)
		}
		crosses := func(leaf, spine int) func(probe) bool {
			return func(p probe) bool {
				return leaving(3, leaf)(p) && (spineOf(p.from, p.to) == spine || spineOf(p.to, p.from) == spine)
			}
		}
		narrowLeaf := 1 + int(seed%2)
		dead, narrow := crosses(1, 0), crosses(narrowLeaf, 1)
		l := newLab(t, 12, 1).fail(results.Timeout, narrow).fail(results.Unreachable, dead)
		l.when(func(probe) bool { return true }, func(c *results.Cell) { c.Label = 1 })
		way := func(from, to int) []string {
			spine := spineOf(from, to)
			hops := []string{fmt.Sprintf("10.0.%d.1", from/3), fmt.Sprintf("10.1.%d.%d", from/3, 4*spine+2),
				fmt.Sprintf("10.1.%d.%d", to/3, 4*spine+1)}
			switch {
			case spine == 0 && from/3 == 1:
				return hops[:1]
			case spine == 0 && to/3 == 1:
				return hops[:2]
			}
			return hops
		}
		for from := range l.Ranks {
			for to := from/3*3 + 3; to < len(l.Ranks); to++ {
				arrived := !dead(probe{from: from, to: to})
				l.Sweeps[0].Paths = append(l.Sweeps[0].Paths, results.Path{From: from, To: to, Label: 1,
					Out: way(from, to), Back: way(to, from), OutArrived: arrived, BackArrived: arrived})
			}
		}
		o := l.test()
		if len(o.Findings) != 2 || !strings.Contains(o.text(), fmt.Sprintf("10.1.%d.5 - 10.1.%[1]d.6", narrowLeaf)) {
			t.Errorf("seed %d: %s", seed, o.text())
		}
	}
}
