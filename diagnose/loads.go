package diagnose

import (
	"cmp"
	"math"
	"slices"

	"linktest/diagnose/internal/model"
	"linktest/internal/facts/load"
	"linktest/results"
)

// isModelled reports whether a sweep's times say how fast its links are. That takes retests,
// which only pairs and rings get. In the other patterns flows hold each other up on purpose.
func isModelled(s *results.Sweep) bool {
	return s.Pattern == results.Pairs || s.Pattern == results.Ring
}

// underLoad returns the items of a sweep that the model does not study, once it has studied the others.
func (s *sweepChecker) underLoad() ([]item, error) {
	detect := func() ([]item, error) { return nil, nil }
	switch {
	case s.sweep.Pattern == results.Incast && s.sweep.MessageBytes >= model.BulkBytes:
		detect = s.slowReceivers
	case load.LeadsRails(s.Run, s.a.Sweep):
		detect = s.slowTogether
	case load.IsLoaded(s.sweep):
		detect = s.latencyUnderLoad
	}
	items, err := detect()
	changed, errChanged := s.changedLoad()
	return slices.Concat(s.failures(), changed, items), cmp.Or(err, errChanged)
}

// analyzeFailures applies the model to a sweep as if all its flows were equally fast. The
// launcher records a flow as failed only after it has failed alone too, so failures count as ever.
func (c *checker) analyzeFailures(sweep int) (*sweepChecker, error) {
	const sameTime = 1e-3
	run, site := *c.Run, *c.Site
	site.Run = &run
	run.Cells = func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
		cells, err := c.Run.Cells(dst, sweep, from)
		for i := len(dst); i < len(cells); i++ {
			cell := &cells[i]
			cell.Mean, cell.Min, cell.Max, cell.StdDev = sameTime, sameTime, sameTime, 0
		}
		return cells, err
	}
	s := &sweepChecker{checker: c, sweep: &c.Run.Sweeps[sweep]}
	ends := c.Ends(s.sweep)
	s.setGenerations(ends)
	s.setSubnets(ends)
	in := c.input(sweep, ends)
	in.Site = &site
	var err error
	s.a, err = model.Analyze(in)
	return s, err
}

// kinds returns, for each rank, the name of the generation or class that its port is compared within.
func (s *sweepChecker) kinds() []string {
	kinds := make([]string, len(s.HostOf))
	for _, end := range s.a.Ends {
		for _, rank := range end.Ranks {
			kinds[rank] = end.Generation.Name
		}
	}
	return kinds
}

// nearBest returns what the best tenth of some figures reach, and two at least, so that
// neither a slow majority nor one lucky figure sets the standard. It is NaN for fewer than minHosts.
func nearBest(figures []float64) float64 {
	const tenth = 10
	if len(figures) < minHosts {
		return math.NaN()
	}
	falling := slices.SortedFunc(slices.Values(figures), func(a, b float64) int { return cmp.Compare(b, a) })
	return falling[max(len(falling)/tenth, 1)]
}

// waitsForCores reports whether a rank of a host did not have its core to itself.
func (c *checker) waitsForCores(host int32) bool {
	return slices.ContainsFunc(c.Hosts[host].Ranks, func(rank int) bool {
		return c.Run.Ranks[rank].Shared || c.busyCore(rank)
	})
}

// mostWaitForCores reports whether that holds for most hosts, so that it sets none apart.
func (c *checker) mostWaitForCores() bool {
	waiting := 0
	for host := range c.Hosts {
		if c.waitsForCores(int32(host)) {
			waiting++
		}
	}
	return 2*waiting > len(c.Hosts)
}

// hasPattern reports whether the run has a sweep of a pattern.
func (c *checker) hasPattern(pattern results.Pattern) bool {
	return slices.ContainsFunc(c.Run.Sweeps, func(s results.Sweep) bool { return s.Pattern == pattern })
}
