package diagnose_test

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/results"
)

func TestTooLittleData(t *testing.T) {
	newLab(t, 2, 1).test().is(inconclusive).hosts("ii")
	newLab(t, 1, 2).test().is(inconclusive)
	newLab(t, 1, 4).test().is(healthy).hosts("h").says("nothing about the network")
	newLab(t, 1, 4).slow(5, rank(0)).test().is(faulty, "fault host n01").confirmed(false)
	newLab(t, 4, 1).skip(func(probe) bool { return true }).test().is(inconclusive).says("Nothing was measured")

	l := newLab(t, 8, 1)
	l.Complete, l.Stopped = false, "the time limit came"
	l.check().is(inconclusive).says("time limit").hosts("iiiiiiii")
	l.slow(2, rank(1)).check().is(faulty, "fault host n02")
}

func TestUntestedByDesignIsNoDoubt(t *testing.T) {
	l := newLab(t, 8, 1).skip(func(p probe) bool { return !p.alone() && !across(4)(p) })
	l.Settings.Bisection = true
	l.test().is(healthy).hosts("hhhhhhhh")

	l = newLab(t, 8, 1)
	l.Sweeps = []results.Sweep{{Mode: "tcp", Hosts: 2}, {Mode: "tcp", Hosts: 4}, {Mode: "tcp", Hosts: 8}}
	l.effects = append(l.effects, func(sweep int, p probe, c *results.Cell) {
		if max(p.from, p.to) >= 2<<sweep {
			c.Status = results.Untested
		}
	})
	l.test().is(healthy).hosts("hhhhhhhh")
}

func TestSharedMemorySaysNothingOfTheNetwork(t *testing.T) {
	l := newLab(t, 4, 4).skip(across(4))
	l.Sweeps[0].Mode = "shm"
	l.check().is(healthy).says("nothing about the network")
	l.slow(2, func(p probe) bool { return p.from/4 == 1 })
	l.test().is(faulty, "fault host n02").hosts("hfhh").confirmed(false)
}

func TestWaitingForCoresWidensTheNorm(t *testing.T) {
	shared := func(l *lab) *lab {
		for i := range l.Ranks {
			l.Ranks[i].Shared, l.Ranks[i].Core = true, i%2
		}
		l.Sweeps[0].Mode = "mpi"
		return l
	}
	shared(newLab(t, 8, 1).slow(3, rank(1))).test().is(healthy)
	shared(newLab(t, 8, 1).slow(30, rank(1))).test().is(faulty, "fault host n02").says("not means")
	// Ranks on one core take turns, which costs any factor, but only so much time.
	shared(newLab(t, 4, 1).slow(80, pair(0, 2))).test().faults()
	shared(newLab(t, 4, 1).slow(80, pair(0, 1))).test().is(faulty, "fault pair n01 n02")
	shared(newLab(t, 4, 1).slow(400, pair(0, 2))).test().is(faulty, "fault pair n01 n03")
	// Messages of 80 ms hardly feel it.
	shared(newLab(t, 8, 1).slow(800, across(1)).slow(1.5, rank(1))).test().is(faulty, "fault host n02")
	// Two of three pairs are slow, and there are no retests.
	shared(newLab(t, 3, 1).slow(400, rank(2))).check().is(faulty, "fault host n03")
}

func TestASharedCoreWidensOnlyItsOwnCells(t *testing.T) {
	l := newLab(t, 8, 1).slow(20, rank(6)).slow(1.3, rank(1))
	for i := range l.Ranks {
		l.Ranks[i].Core = i
	}
	l.Ranks[6].Shared = true
	l.test().is(faulty, "fault host n02", "warning busy n07").confirmed(true)
}

func TestFailures(t *testing.T) {
	newLab(t, 8, 1).fail(results.Timeout, pair(0, 5)).test().is(faulty, "fault unreachable n01 n06")
	newLab(t, 8, 1).fail(results.Unreachable, rank(3)).test().is(faulty, "fault unreachable n04").hosts("hhhfhhhh")
	newLab(t, 8, 1).fail(results.TooSlow, rank(3)).test().is(faulty, "fault host n04")
	newLab(t, 12, 1).leaves(4).fail(results.Unreachable, leaving(4, 1)).test().is(faulty, "fault unreachable leaf2")
	newLab(t, 8, 1).fail(results.Unreachable, across(1)).test().is(faulty, "fault unreachable").says("right interface")
	newLab(t, 8, 1).fail(results.Corrupt, func(p probe) bool { return p.from == 2 && p.to%2 == 1 }).test().
		is(faulty, "fault corruption n03")

	// A host is set aside after three failures, and its other cells stay untested.
	l := newLab(t, 8, 1).skip(rank(7)).fail(results.Timeout, func(p probe) bool {
		return p.touches(7) && p.from+p.to < 10
	})
	l.Ranks[7].State = results.SetAside
	l.test().is(faulty, "fault unreachable n08")
}

func TestHostsBehindADeadUplink(t *testing.T) {
	// The uplink dies in mid-run. The hosts are set aside, and in the probes reach only each other.
	cutOff := func() *lab {
		behind := func(p probe) bool { return !p.alone() && p.step > 5 && (p.from/4 == 1 || p.to/4 == 1) }
		l := newLab(t, 12, 1).skip(behind).fail(results.Timeout, func(p probe) bool {
			return behind(p) && leaving(4, 1)(p) && p.step < 8
		})
		for i := 4; i < 8; i++ {
			l.Ranks[i].State = results.SetAside
			l.Sweeps[0].Retests = append(l.Sweeps[0].Retests,
				results.Retest{From: i, Purpose: results.Reference, First: math.NaN(),
					Cell: results.Cell{Status: results.Failed, Cause: results.Timeout}},
				results.Retest{From: i, Purpose: results.Reference, First: math.NaN(),
					Cell: l.measure(0, probe{from: i, to: i ^ 1, step: -1}, 0)})
		}
		return l
	}
	l := cutOff().leaves(4)
	if rounds := l.retest(10); len(rounds) != 1 || len(rounds[0]) != 10 {
		t.Errorf("retests: %+v", rounds)
	}
	l.check().is(faulty, "fault unreachable leaf2").hosts("hhhhiiiihhhh")
	cutOff().test().is(faulty, "fault unreachable").says("n[05-08]")
}

func TestScatterThatHidesAnythingClearsNobody(t *testing.T) {
	scattered := func(sigma float64) *lab {
		l := newLab(t, 5, 1)
		l.effects = append(l.effects, func(_ int, p probe, c *results.Cell) {
			c.Mean *= math.Exp(sigma * rand.New(rand.NewPCG(uint64(p.from*77+p.to), uint64(p.step))).NormFloat64())
		})
		return l
	}
	scattered(0.2).check().is(healthy).hosts("hhhhh")
	scattered(3).check().is(inconclusive).hosts("iiiii").says("scatter so widely")
}

func TestNoControlSaysNothingOfTheFabric(t *testing.T) {
	newLab(t, 8, 1).fail(results.NoControl, pair(0, 5)).test().is(healthy)
	newLab(t, 8, 1).fail(results.NoControl, rank(5)).test().is(inconclusive).hosts("hhhhhihh").
		says("between n06 and any other")
}

func TestRanksThatDropOut(t *testing.T) {
	l := newLab(t, 8, 1).fail(results.RankLost, rank(1)).skip(rank(2)).skip(rank(3))
	l.Ranks[1].State, l.Ranks[2].State, l.Ranks[3].State = results.Lost, results.Absent, results.SetupFailed
	l.Ranks[3].Reason = "no active port"
	l.Job.Omitted = []results.OmittedNode{{Node: "n09", Reason: "slurmd does not answer", Fault: true},
		{Node: "n10", Reason: "allocated"}}
	l.test().is(faulty, "fault lost n02", "fault lost n03", "fault unreachable n04", "fault lost n09").
		says("no active port")
}

func TestBusyHostOrBadLink(t *testing.T) {
	sampled := func(own results.HostSample) *lab {
		l := newLab(t, 8, 1).slow(2, rank(2))
		for i := range l.Ranks {
			l.Samples = append(l.Samples, results.HostSample{Rank: i, At: 10, Load: 0.3})
		}
		own.Rank, own.At = 2, 10
		l.Samples[2] = own
		return l
	}
	sampled(results.HostSample{Load: 0.35}).test().is(faulty, "fault host n03")
	sampled(results.HostSample{Load: 0.9}).test().is(inconclusive, "warning busy n03").confirmed(false).
		hosts("hhihhhhh").says("90% of its CPU")
	sampled(results.HostSample{Steal: 0.2}).test().is(inconclusive, "warning busy n03").says("hypervisor")

	l := sampled(results.HostSample{Load: 0.9, Counters: map[string]uint64{"mlx5_0:1/symbol_error": 412}})
	l.Sweeps[0].Devices = slices.Repeat([]results.Device{{Name: "mlx5_0:1"}}, 8)
	l.test().faults("host:n03 errors").says("mlx5_0:1/symbol_error by 412")

	l = sampled(results.HostSample{Load: 0.9})
	l.Sweeps[0].Devices = slices.Repeat([]results.Device{{Rate: 25e9, Link: "4X HDR"}}, 8)
	l.Sweeps[0].Devices[2] = results.Device{Rate: 12.5e9, Link: "2X HDR"}
	l.test().faults("host:n03 rate").says("runs at 2X HDR")
}

func TestJitter(t *testing.T) {
	newLab(t, 8, 1).when(rank(6), func(c *results.Cell) { c.StdDev = c.Mean / 2 }).test().
		is(healthy, "warning jitter n07")
}

func TestSoak(t *testing.T) {
	during := func(is func(probe) bool, steps ...int) func(probe) bool {
		return func(p probe) bool { return is(p) && slices.Contains(steps, p.step) }
	}
	soak := func() *lab { return newLab(t, 12, 1).leaves(4).soak(40) }
	soak().test().is(healthy)
	soak().slow(3, during(rank(3), 100, 101, 103, 104, 300, 301, 302)).test().is(faulty, "fault host n04").
		says("2 dips", "100.0 s for 5.0000 s", "300.0 s for 3.0000 s")
	soak().slow(3, during(pair(1, 6), 7, 67, 127, 247)).test().is(faulty, "fault pair n02 n07")
	soak().slow(3, during(leaving(4, 1), 50, 51, 52, 53, 54, 55, 200, 201, 202, 203, 204, 205, 400, 401, 402, 403, 404,
		405, 406, 407)).test().is(faulty, "fault uplink leaf2")
	soak().slow(50, during(rank(3), 100)).test().is(healthy, "note jitter").says("100.0 s")
	soak().slow(3, during(rank(3), 100, 101, 103, 104, 105, 106)).test().is(inconclusive, "warning jitter n04")
	soak().fail(results.Timeout, during(pair(1, 6), 67)).test().is(faulty, "fault unreachable n02 n07").says("67.0 s")
}

func TestLimits(t *testing.T) {
	// The lab's 1 MiB in 100 us are 10.5 GB/s.
	limited := func(hosts int, limits results.Limits) *lab {
		l := newLab(t, hosts, 1)
		l.Settings.Limits = limits
		l.Sweeps[0].Devices = slices.Repeat([]results.Device{{Rate: 12.5e9}}, hosts)
		return l
	}
	limited(8, results.Limits{MinBandwidth: 9e9, MaxLatency: 120e-6, MinPortShare: 0.7}).test().is(healthy)
	limited(2, results.Limits{MinBandwidth: 9e9}).test().is(healthy)
	limited(2, results.Limits{MinBandwidth: 12e9}).test().is(faulty, "fault fabric")
	limited(8, results.Limits{MaxLatency: 80e-6}).test().is(faulty, "fault fabric").hosts("iiiiiiii").
		says("maximum latency")
	limited(8, results.Limits{MinPortShare: 0.9}).test().is(faulty, "fault fabric").says("90% of the ports")
	limited(8, results.Limits{MinBandwidth: 9e9}).slow(2, rank(1)).test().is(faulty, "fault host n02")
	limited(8, results.Limits{MaxLatency: 105e-6}).slow(1.1, rank(1)).test().is(faulty, "fault host n02").
		confirmed(true)
	limited(8, results.Limits{MinBandwidth: 9e9}).slow(2, func(p probe) bool { return !p.alone() }).test().
		is(healthy, "warning congestion")

	two := limited(8, results.Limits{MaxLatency: 105e-6}).slow(1.1, func(p probe) bool {
		return p.touches(1) || p.touches(4)
	})
	two.retest(2)
	if o := two.check().is(faulty, "fault host n02", "fault host n05").confirmed(true); !o.Findings[1].Confirmed {
		t.Error("the second miss is not confirmed")
	}

	l := limited(8, results.Limits{MinBandwidth: 12e9})
	l.opt.Limits.MinBandwidth = 9e9
	l.test().is(healthy)
	l.Sweeps[0].Devices, l.opt.Limits.MinPortShare = nil, 0.5
	l.check().is(inconclusive).says("no nominal port rates")
}

func TestRepairedUplinkIsRemarked(t *testing.T) {
	before := newLab(t, 16, 1).leaves(4).slow(3, leaving(4, 1))
	before.test().is(faulty, "fault uplink leaf2")
	now := newLab(t, 16, 1).leaves(4)
	now.opt.Baseline = before.Run
	now.test().is(healthy, "note regression leaf2").says("no longer slow")
}

func TestBaseline(t *testing.T) {
	// The baseline has its ranks the other way round, and n01 and n02 are not in it.
	before := newLab(t, 12, 1).slow(2, rank(0))
	for i := range before.Ranks {
		before.Ranks[i].Host = newLab(t, 14, 1).Ranks[13-i].Host + ".example.org"
	}
	compared := func(l *lab) outcome {
		l.opt.Baseline = before.Run
		return l.test()
	}
	compared(newLab(t, 12, 1)).is(healthy)
	compared(newLab(t, 14, 1)).is(healthy, "note regression n14").says("in the baseline 41.9 Gbit/s (2.0 times faster)")
	compared(newLab(t, 12, 1).slow(1.3, across(1))).is(faulty, "fault regression").
		says("Good pairs: 64.7 Gbit/s, in the baseline 84.1 Gbit/s (23% less)")
	compared(newLab(t, 12, 1).slow(0.5, across(1))).is(healthy, "note regression")
	o := compared(newLab(t, 12, 1).slow(3, rank(4))).is(faulty, "fault host n05", "fault regression n05")
	row, err := o.Comparison.Row(nil, 0)
	if c := o.Comparison; err != nil || len(c.Hosts) != 10 || c.Hosts[2] != "n05" || !math.IsNaN(row[0]) ||
		math.Abs(row[1]-1) > 0.1 || math.Abs(row[2]-3) > 0.3 {
		t.Errorf("hosts %v, row %v, error %v", c.Hosts, row, err)
	}

	before.Sweeps[0].MessageBytes = 8
	if _, err := diagnose.Check(newLab(t, 12, 1).Run, diagnose.Options{Baseline: before.Run}); err == nil ||
		!strings.Contains(err.Error(), "no sweep like") {
		t.Errorf("error %v", err)
	}
}

func TestHostsOfABaselineMayDifferAfterADot(t *testing.T) {
	named := func(l *lab) *lab {
		for i := range l.Ranks {
			l.Ranks[i].Host = "node1." + l.Ranks[i].Host
		}
		return l
	}
	before := named(newLab(t, 6, 1).slow(2, rank(3)))
	before.Ranks[2].Host = "node1.other"
	l := named(newLab(t, 6, 1))
	l.opt.Baseline = before.Run
	if o := l.test().is(healthy, "note regression node1.n04"); len(o.Comparison.Hosts) != 5 {
		t.Errorf("compared: %v", o.Comparison.Hosts)
	}
}

func TestASlowRowIsNotHealthy(t *testing.T) {
	newLab(t, 8, 1).slow(2, func(p probe) bool { return p.from == 3 }).check().is(inconclusive, "warning host n04")
}

func TestThinEvidenceAccusesNobody(t *testing.T) {
	l := newLab(t, 4, 1).slow(2, rank(1)).when(across(1), func(c *results.Cell) { c.Samples = 2 })
	l.check().is(inconclusive, "warning host n02").says("rests on 12 samples")
	l.test().is(faulty, "fault host n02")
}

// A shaper lets a burst through, and on a shared core the fastest sample stands for the cell.
func TestABurstOnOneRailAccusesNoOther(t *testing.T) {
	l := newLab(t, 4, 1)
	l.Sweeps = []results.Sweep{{Mode: "tcp", MessageBytes: 1 << 20, Rail: "rail1"},
		{Mode: "tcp", MessageBytes: 1 << 20, Rail: "rail2"}}
	for i := range l.Ranks {
		l.Ranks[i].Shared, l.Ranks[i].Core = true, i
	}
	l.slow(1000, across(1))
	cells := l.Cells
	l.Cells = func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
		dst, err := cells(dst, sweep, from)
		for i := range dst[:len(dst)*sweep] {
			dst[i].Min = 0.6 * dst[i].Mean
		}
		return dst, err
	}
	l.check().is(healthy)
}

func TestReadErrorsArePassedOn(t *testing.T) {
	l, broken := newLab(t, 8, 1), errors.New("bad frame")
	l.Cells = func([]results.Cell, int, int) ([]results.Cell, error) { return nil, broken }
	if _, err := diagnose.Check(l.Run, l.opt); !errors.Is(err, broken) {
		t.Errorf("error %v", err)
	}
}

// TestAnyRunGetsAVerdict mixes faults, odd values and settings at random.
func TestAnyRunGetsAVerdict(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 6))
		l := newLab(t, rng.IntN(14), 1+rng.IntN(2))
		if seed%10 == 0 {
			l, _ = onInfiniBand(t)
		} else if rng.IntN(2) == 0 {
			l.leaves(1 + rng.IntN(5))
		}
		n := max(len(l.Ranks), 1)
		l.noise = []float64{0, 0.02, 0.3}[rng.IntN(3)]
		l.Sweeps[0].Kernel = []results.Kernel{results.Semidirectional, results.Unidirectional}[rng.IntN(2)]
		l.Settings.Serial, l.Settings.Limits.MinBandwidth = rng.IntN(4) == 0, float64(rng.IntN(2))*1e10
		if seed%2 == 1 {
			l.when(func(probe) bool { return true }, func(c *results.Cell) { c.Label = 1 })
		}
		if rng.IntN(5) == 0 {
			l.soak(5)
		}
		for range rng.IntN(5) {
			k := 2 + rng.IntN(5)
			is := []func(probe) bool{rank(rng.IntN(n)), pair(rng.IntN(n), rng.IntN(n)), across(k),
				leaving(k, rng.IntN(3)), func(p probe) bool { return p.step%k == 0 },
				func(p probe) bool { return (p.from*7+p.to*13)%k == 0 }}[rng.IntN(6)]
			switch rng.IntN(5) {
			case 0:
				l.fail(results.Cause(rng.IntN(10)), is)
			case 1:
				l.skip(is)
			default:
				l.slow([]float64{1.2, 2, 2, 9, 0.1, 0, -1, math.NaN(), math.Inf(1), 1e300, 1e-300}[rng.IntN(11)], is)
			}
		}
		if len(l.Ranks) > 0 && rng.IntN(3) == 0 {
			l.Ranks[rng.IntN(n)].State, l.Ranks[0].Shared = results.State(rng.IntN(6)), rng.IntN(2) == 0
			l.opt.Baseline = newLab(t, 8, 1).slow(2, rank(1)).Run
			l.opt.Baseline.Sweeps[0].Kernel = l.Sweeps[0].Kernel
		}
		l.retest(rng.IntN(12))
		l.Sweeps[0].Retests = append(l.Sweeps[0].Retests,
			results.Retest{From: rng.IntN(3*n) - n, Cell: results.Cell{To: int32(rng.IntN(3*n) - n)}})
		o := l.check()
		text, err := json.Marshal(o.Result)
		isFault := func(f diagnose.Finding) bool { return f.Severity == diagnose.Fault }
		nullList := regexp.MustCompile(`"[a-z]+s":null`).Match(text)
		if err != nil || nullList || strings.Contains(string(text), "NaN") ||
			slices.ContainsFunc(o.Findings, isFault) != (o.Verdict == faulty) {
			t.Fatalf("seed %d: %v\n%s", seed, err, text)
		}
	}
}
