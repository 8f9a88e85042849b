package diagnose

import (
	"errors"
	"fmt"
	"slices"

	"linktest/internal/facts/alike"
	"linktest/internal/facts/dip"
	"linktest/internal/facts/hosts"
	"linktest/results"
)

// baseline is an earlier run, lined up with this one.
type baseline struct {
	checker *checker
	hosts   []int // by host of this run: the one of the same name in the baseline, or -1
	sweeps  []int // likewise, the like sweep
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
	b := &baseline{checker: earlier, hosts: hosts.Match(c.namesOf(c.allHosts()), earlier.namesOf(earlier.allHosts()))}
	if !slices.ContainsFunc(b.hosts, func(old int) bool { return old >= 0 }) {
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

// timesFrom returns, by host, the mean time of the cells from one host to it.
func (c *checker) timesFrom(sweep, host int) (times []mean, err error) {
	times = make([]mean, len(c.Hosts))
	var row []results.Cell
	for _, rank := range c.Hosts[host].Ranks {
		if row, err = c.Run.Row(row, sweep, rank); err != nil {
			break
		}
		for i := range row {
			if cell := &row[i]; dip.Timed(cell) {
				times[c.HostOf[cell.To]].add(cell.Mean, 1)
			}
		}
	}
	return times, err
}

func (c *checker) comparison(sweep int) *Comparison {
	b := c.baseline
	comparison := &Comparison{Sweep: sweep, BaselineSweep: b.sweeps[sweep], Started: b.checker.Run.Started}
	common := slices.DeleteFunc(c.allHosts(), func(h int32) bool { return b.hosts[h] < 0 })
	comparison.Hosts = c.namesOf(common)
	comparison.Row = func(dst []float64, from int) ([]float64, error) {
		now, errNow := c.timesFrom(sweep, int(common[from]))
		before, errBefore := b.checker.timesFrom(b.sweeps[sweep], b.hosts[common[from]])
		for _, h := range common {
			dst = append(dst, now[h].value()/before[b.hosts[h]].value())
		}
		return dst, errors.Join(errNow, errBefore)
	}
	return comparison
}
