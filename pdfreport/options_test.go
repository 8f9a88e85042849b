package pdfreport_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"linktest/diagnose"
	"linktest/pdfreport"
	"linktest/results"
)

// wantText checks that a report holds the wanted texts, and none of those that start with "!".
func wantText(t *testing.T, run *results.Run, opt pdfreport.Options, wants ...string) {
	t.Helper()
	text := printed(t, run, opt)
	for _, want := range wants {
		if piece, absent := strings.CutPrefix(want, "!"); strings.Contains(text, piece) == absent {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func TestWarningsNeedARealChange(t *testing.T) {
	const clipped, replaced, trueMaximum = "Figures Clipped", "Retest Times Plotted", "298.97 us (3.2664 GiB/s)"
	slow := fabric{ranks: 4, edit: slowPair(1, 2)}
	wantText(t, slow.run(), pdfreport.Options{MinTime: 1e-6, MaxTime: 1}, "!"+clipped)
	wantText(t, slow.run(), pdfreport.Options{MaxTime: 150e-6}, clipped, trueMaximum, "!200 us")
	wantText(t, slow.run(), pdfreport.Options{MinTime: 150e-6}, clipped, "99.656 us")
	wantText(t, retest(slow.run(), 0.4, [2]int{1, 2}), pdfreport.Options{}, "!"+replaced, "200 us")
	wantText(t, retest(slow.run(), 1.1, [2]int{1, 2}), pdfreport.Options{ReplaceSlowest: true}, "!"+replaced)
	wantText(t, retest(slow.run(), 0.4, [2]int{1, 2}), pdfreport.Options{ReplaceSlowest: true}, replaced, trueMaximum,
		"!200 us")
}

func TestOrderOfRows(t *testing.T) {
	run := fabric{ranks: 4, host: func(i int) string { return []string{"n10", "n9", "n1", "n9"}[i] }}.run()
	wantText(t, run, pdfreport.Options{}, "n10.0 n9.1 n1.2 n9.3 n10.0 n9.1 n1.2 n9.3")
	wantText(t, run, pdfreport.Options{Order: "host"}, "n1.2 n9.1 n9.3 n10.0 n1.2 n9.1", "Ordered by host name")
	verdict := &diagnose.Result{Verdict: diagnose.Healthy, Switches: []diagnose.Switch{
		{Name: "s10", Hosts: []string{"n1"}}, {Name: "s2", Hosts: []string{"n10"}},
	}}
	wantText(t, run, pdfreport.Options{Order: "switch", Verdict: verdict}, "n10.0 n1.2 n9.1 n9.3 n10.0")
	for rank, place := range []string{"top.b.n10", "top.a.n9", "top.b.n1", "top.a.n9"} {
		run.Ranks[rank].Place = place
	}
	wantText(t, run, pdfreport.Options{Order: "switch"}, "n9.1 n9.3 n1.2 n10.0 n9.1")
}

func TestTheLargerFactorThinsLabels(t *testing.T) {
	labels := func(ranks, every int) int {
		opt := pdfreport.Options{Domain: ".Example.org", LabelEvery: every, Pages: []string{"summary"}}
		// on both axes
		return len(regexp.MustCompile(`node\d+\.\d+`).FindAllString(printed(t, fabric{ranks: ranks}.run(), opt),
			-1)) / 2
	}
	if all, fifth, computed := labels(20, 0), labels(20, 5), labels(64, 1); all != 20 || fifth != 4 || computed != 32 {
		t.Errorf("%d, %d and %d labels; want 20, 4 and 32", all, fifth, computed)
	}
}

func TestTheSweepOfPageOne(t *testing.T) {
	run := fabric{ranks: 3, sweeps: []results.Sweep{sweepOf("shm", 8), sweepOf("shm", 64), sweepOf("shm", 16),
		sweepOf("tcp", 128)}}.run()
	verdict := &diagnose.Result{Verdict: diagnose.Faulty,
		Findings: []diagnose.Finding{{Severity: diagnose.Fault, Sweep: 2}}}
	wantText(t, run, pdfreport.Options{}, "(sweep 1,")
	wantText(t, run, pdfreport.Options{Verdict: verdict}, "(sweep 2,")
	wantText(t, run, pdfreport.Options{Verdict: verdict, Sweep: new(0)}, "(sweep 0,")
	// A fault that counters show has no sweep.
	verdict.Findings = append([]diagnose.Finding{{Severity: diagnose.Fault, Sweep: results.Unknown}}, verdict.Findings...)
	wantText(t, run, pdfreport.Options{Verdict: verdict}, "(sweep 2,")
	run.Sweeps[1].Steps = nil
	wantText(t, run, pdfreport.Options{}, "(sweep 2,")
}

func TestPagesNeedSomethingToShow(t *testing.T) {
	run := fabric{ranks: 4}.run()
	for i := range run.Ranks {
		run.Ranks[i].Core = results.Unknown
	}
	wantText(t, run, pdfreport.Options{Verdict: &diagnose.Result{Verdict: diagnose.Healthy}}, "HEALTHY", "!Page 1 of")
}

func TestAMillionSampledRanks(t *testing.T) {
	const ranks = 1 << 20
	run := fabric{ranks: ranks, perHost: 64, host: func(int) string { return "" }}.run()
	for rank := 0; rank < ranks; rank += 64 {
		for i, name := 0, fmt.Sprint("n", rank/64); i < 64; i++ {
			run.Ranks[rank+i].Host = name
		}
	}
	var reads atomic.Int64
	run.Cells = func(dst []results.Cell, _, from int) ([]results.Cell, error) {
		reads.Add(1)
		return append(dst, results.Cell{To: int32(from ^ 0x5a5a5), Status: results.OK, Samples: 9,
			Mean: 1e-4 * (1 + scatter(from, 0, 0)/9), StdDev: 1e-6}), nil
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	wantText(t, run, pdfreport.Options{}, "1,048,576 cells", "Each block of 4096 × 4096 cells",
		"Number of hosts 16,384")
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; reads.Load() != ranks || allocated > 256<<20 {
		t.Errorf("%d rows were read, and %d MiB allocated", reads.Load(), allocated>>20)
	}
}

// A reader passes on whatever numbers a foreign file holds.
func TestAbsurdNumbersStillGiveAReport(t *testing.T) {
	absurd := []float64{math.NaN(), math.Inf(1), math.Inf(-1), -1, 0, 5e-324, 2e-15, 1e-6, 1, 9e8, 1e300}
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 1))
		pick := func() float64 { return absurd[random.IntN(len(absurd))] }
		times := [...]float64{pick(), pick(), pick(), 1e-5}
		sweeps := []results.Sweep{sweepOf("a", 0), sweepOf("a", 1<<62), sweepOf("b", 0), sweepOf("b", -1),
			sweepOf("a", 1)}
		sweeps[4].Hosts = 2
		run := fabric{ranks: 4, perHost: 2, passes: 3, sweeps: sweeps, edit: func(sweep, from int, c *results.Cell) {
			c.Mean, c.StdDev = times[(from*int(seed)+int(c.Pass)*sweep)%4], times[c.To]
		}}.run()
		for i := range run.Sweeps {
			s := &run.Sweeps[i]
			s.Steps[1] = results.Step{Pairing: 1, Start: pick(), Duration: pick(), Measured: 2, Min: pick(),
				Avg: pick(), Max: pick()}
			s.Retests = []results.Retest{{First: pick(), Cell: results.Cell{To: 1, Status: results.OK, Mean: pick()}}}
			s.AllToAll = []results.AllToAll{{MessageBytes: s.MessageBytes, Min: pick(), Avg: pick(), Max: pick()}}
			run.Samples = append(run.Samples,
				results.HostSample{At: pick(), Load: pick(), Steal: pick(), MemoryPressure: pick()})
		}
		opt := pdfreport.Options{Sweep: new(int(seed % 5)), ReplaceSlowest: true, MaskLow: 1e-6, Pages: []string{"all"}}
		svg := contents(t, write(t, "absurd.svg", run, opt))
		text := regexp.MustCompile(`base64,[^"]*`).ReplaceAllString(svg, "")
		if stray := regexp.MustCompile(`[ ,">+](NaN|Inf)\b.{0,60}`).FindString(text); stray != "" {
			t.Errorf("seed %d: %s", seed, stray)
		}
	}
}
