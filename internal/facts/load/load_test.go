package load_test

import (
	"strings"
	"testing"

	"linktest/internal/base/units"
	"linktest/internal/facts/load"
	"linktest/results"
	"linktest/tests/synthetic"
)

func TestLines(t *testing.T) {
	gbit, micros, eight := synthetic.Gbit, synthetic.Micros, func() *synthetic.Loaded { return synthetic.NewLoaded(8) }
	reduced := eight().Ring(gbit(96).Except(24, synthetic.OutOf(2)))
	reduced.Sweeps[0].AllReduce = []results.AllReduce{{MessageBytes: 1e6, Ranks: 8, Max: 1e-3}}
	sameLeaf := func(from, to int) bool { return from/synthetic.LeafSize == to/synthetic.LeafSize }
	parkingLot := eight().Incast(7, gbit(6).Except(24, sameLeaf))
	parkingLot.Sweeps[0].Rises = []results.Rise{{Counter: "eth0/rx_pause", Count: 2},
		{Counter: "eth1/rx_pause", Count: 3}}

	for _, c := range []struct {
		run   *synthetic.Loaded
		sweep int
		want  []string
	}{
		{reduced, 0, []string{"sustains 24 Gbit/s, held by n03 -> n04; median hop 96 Gbit/s",
			"bus bandwidth 14 Gbit/s"}},
		{eight().Ring(gbit(96).Except(0, synthetic.OutOf(7))), 0, []string{"broke at n08 -> n01"}},
		{parkingLot, 0, []string{
			"median 96 Gbit/s (96% of the port's 100 Gbit/s)",
			"6.2% to 25% of the total for each of 7 senders (index 0.70)",
			"175% on the same switch, 44% across 3 switches", "rx_pause +5",
		}},
		{eight().Rails(gbit(96), gbit(96).Except(48, synthetic.OutOf(1))), 2, []string{
			"2 rails at once carry 192 Gbit/s a host, 100% of their sum alone; lowest n02, 96 Gbit/s",
		}},
		{eight().UnderLoad(micros(2, 2), micros(20, 520), gbit(90)), 1, []string{
			"mean 30 us, alone 2 us (15 times)", "540 Gbit/s in all",
		}},
		{eight().Tails(micros(2, 9)), 0, []string{"median 1.98 us", "99th percentile 9.03 us", "of 56000 round trips"}},
		{eight().Pairs(8, gbit(80)), 0, []string{"8 together carry 80 Gbit/s from the median rank (80% of the port's"}},
	} {
		lines, err := load.Lines(c.run.Run, c.sweep, units.Bits)
		var text strings.Builder
		for _, line := range lines {
			text.WriteString(line.Text + "\n")
		}
		for _, want := range c.want {
			if err != nil || !strings.Contains(text.String(), want) {
				t.Errorf("no %q in %q, %v", want, &text, err)
			}
		}
	}
}
