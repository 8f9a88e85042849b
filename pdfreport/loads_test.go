package pdfreport_test

import (
	"testing"

	"linktest/diagnose"
	"linktest/pdfreport"
	"linktest/results"
	"linktest/tests/synthetic"
)

// loadExamples has one run for each pattern, with its verdict.
func loadExamples() []example {
	gbit, micros := synthetic.Gbit, synthetic.Micros
	judged := func(hosts int, add func(*synthetic.Loaded)) func(*pdfreport.Options) *results.Run {
		return func(opt *pdfreport.Options) *results.Run {
			l := synthetic.NewLoaded(hosts)
			add(l)
			opt.Verdict, _ = diagnose.Check(l.Run, diagnose.Options{})
			return l.Run
		}
	}
	sameLeaf := func(from, to int) bool { return from/synthetic.LeafSize == to/synthetic.LeafSize }
	return []example{
		{"streams", judged(8, func(l *synthetic.Loaded) { l.Pairs(8, gbit(80)) }),
			[]string{"80 Gbit/s, 80% of the port"}},
		{"rails-together", judged(8, func(l *synthetic.Loaded) {
			l.Rails(gbit(96), gbit(96).Except(48, synthetic.OutOf(1)))
		}), []string{"n02 96 Gbit/s, 50% of 192 Gbit/s"}},
		{"ring", judged(300, func(l *synthetic.Loaded) {
			l.Ring(gbit(96).Except(24, synthetic.OutOf(2)))
			l.Sweeps[0].AllReduce = []results.AllReduce{{MessageBytes: 1 << 20, Ranks: 300, Repeats: 9, Min: 9e-4,
				Max: 1e-3}}
		}), []string{"rank order 300 24 Gbit/s 24%", "the slowest of 2 hops", "16.7 Gbit/s"}},
		{"broken-ring", judged(8, func(l *synthetic.Loaded) {
			l.Ring(gbit(96).Except(0, synthetic.OutOf(2)))
		}), []string{"rank order 8 failed: timeout"}},
		{"incast", judged(8, func(l *synthetic.Loaded) {
			l.Incast(7, gbit(6).Except(24, sameLeaf).Except(0, synthetic.Into(5)))
		}), []string{"96 Gbit/s, 96% of the port", "across 3 switches 28 44%", "n06 failed"}},
		{"under-load", judged(8, func(l *synthetic.Loaded) {
			l.UnderLoad(micros(2, 2), micros(20, 520), gbit(90))
		}), []string{"mean 2 us 30 us 15 times"}},
		{"tails", judged(8, func(l *synthetic.Loaded) {
			l.Tails(micros(20, 22).Except(micros(20, 100), synthetic.Touching(4)))
		}), []string{"56,000", "n05: 99th percentile"}},
	}
}

func TestPagesFollowTheUnits(t *testing.T) {
	run := synthetic.NewLoaded(4).Ring(synthetic.Gbit(96)).Run
	const box = "(11.176 GiB/s)"
	wantText(t, run, pdfreport.Options{}, "96 Gbit/s", box)
	run.Settings.Units = "bytes"
	wantText(t, run, pdfreport.Options{}, "12 GB/s", box, "!bit/s")
	wantText(t, run, pdfreport.Options{Verdict: &diagnose.Result{Units: "binary"}}, "11.2 GiB/s", "!bit/s", "!GB/s")
}
