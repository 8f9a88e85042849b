package diagnose

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"linktest/diagnose/internal/model"
	"linktest/internal/facts/alike"
	"linktest/internal/facts/hosts"
	"linktest/results"
)

// baseline is an earlier run, lined up with this one by host name.
type baseline struct {
	checker *checker
	sides   [2]side // this run, and the baseline
	sweeps  []int   // by sweep of this run: the like one of the baseline, or -1
}

// side is one of the two runs.
type side struct {
	*model.Site
	common []int32 // the hosts that both have
	slot   []int32 // by host: its index into common, or -1
}

// useBaseline lines an earlier run up with this one, unless it is nil.
func (c *checker) useBaseline(run *results.Run) error {
	if run == nil {
		return nil
	}
	earlier, err := newChecker(run, Options{Limits: c.limits, Sample: c.Sample})
	if err != nil {
		return fmt.Errorf("the baseline: %w", err)
	}
	// Its times are judged as they are, with this run's topology. Its routes may have been others.
	earlier.declared, earlier.topology = results.Declared{}, c.topology
	earlier.router = nil
	b := &baseline{checker: earlier, sides: [2]side{{Site: c.Site}, {Site: earlier.Site}}}
	now, before := &b.sides[0], &b.sides[1]
	now.slot, before.slot = slices.Repeat([]int32{-1}, len(now.Hosts)), slices.Repeat([]int32{-1}, len(before.Hosts))
	for h, old := range hosts.Match(c.namesOf(c.allHosts()), earlier.namesOf(earlier.allHosts())) {
		if old >= 0 {
			now.slot[h], before.slot[old] = int32(len(now.common)), int32(len(now.common))
			now.common, before.common = append(now.common, int32(h)), append(before.common, int32(old))
		}
	}
	if len(now.common) == 0 {
		c.add(runItem("input:baseline", KindConfig, advisory,
			"The baseline has none of the run's hosts, so nothing was compared with it",
			"Give a result that has these hosts, or a folder of results, as --baseline."))
		return nil
	}
	for i := range c.Run.Sweeps {
		b.sweeps = append(b.sweeps, alike.Find(run, &c.Run.Sweeps[i]))
	}
	if len(b.sweeps) > 0 && slices.Max(b.sweeps) < 0 {
		return fmt.Errorf("the baseline has no sweep like the run's (%s)", alike.TestOf(&c.Run.Sweeps[0]).WithNetwork())
	}
	c.baseline = b
	return nil
}

// analyze applies the model to the baseline's sweep that is like one of the run. It returns nil if there is none.
func (b *baseline) analyze(sweep int) (*sweepChecker, error) {
	if b == nil || b.sweeps[sweep] < 0 {
		return nil, nil
	}
	return b.checker.analyze(b.sweeps[sweep], 0)
}

// hostTime is the geometric mean of the times from one host to another.
type hostTime struct {
	to      int32 // index into side.common
	seconds float64
}

// row returns the times from a host to those it was measured with, in their order.
func (s *side) row(sweep, from int) ([]hostTime, error) {
	var times []hostTime
	var cells []results.Cell
	for _, rank := range s.Hosts[s.common[from]].Ranks {
		var err error
		if cells, err = s.Run.Row(cells, sweep, rank); err != nil {
			return nil, err
		}
		times = slices.Grow(times, len(cells))
		for i := range cells {
			if c := &cells[i]; c.Status == results.OK && c.Mean > 0 && s.slot[s.HostOf[c.To]] >= 0 {
				times = append(times, hostTime{to: s.slot[s.HostOf[c.To]], seconds: c.Mean})
			}
		}
	}
	slices.SortFunc(times, func(p, q hostTime) int { return int(p.to - q.to) })
	merged := times[:0]
	for len(times) > 0 {
		t, n := times[0], 1
		for n < len(times) && times[n].to == t.to {
			n++
		}
		if n > 1 {
			sum := 0.0
			for _, other := range times[:n] {
				sum += math.Log(other.seconds)
			}
			t.seconds = math.Exp(sum / float64(n))
		}
		merged, times = append(merged, t), times[n:]
	}
	return merged, nil
}

// ratios calls use with the time now over the time before, for each host that both runs measured from one.
func (b *baseline) ratios(sweep, from int, use func(to int32, ratio float64)) error {
	now, errNow := b.sides[0].row(sweep, from)
	before, errBefore := b.sides[1].row(b.sweeps[sweep], from)
	for _, t := range now {
		for len(before) > 0 && before[0].to < t.to {
			before = before[1:]
		}
		if len(before) > 0 && before[0].to == t.to {
			use(t.to, t.seconds/before[0].seconds)
		}
	}
	return errors.Join(errNow, errBefore)
}

func (b *baseline) comparison(sweep int) *Comparison {
	c := &Comparison{Sweep: sweep, BaselineSweep: b.sweeps[sweep], Started: b.sides[1].Run.Started}
	for _, h := range b.sides[0].common {
		c.Hosts = append(c.Hosts, b.sides[0].Hosts[h].Name)
	}
	c.Row = func(dst []float64, from int) ([]float64, error) {
		start := len(dst)
		for range c.Hosts {
			dst = append(dst, math.NaN())
		}
		return dst, b.ratios(sweep, from, func(to int32, ratio float64) { dst[start+int(to)] = ratio })
	}
	return c
}
