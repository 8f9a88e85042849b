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

// withEqualTimes returns the site as if all flows were equally fast, which leaves the model their failures.
// The launcher records a flow as failed only after it has failed alone too, so those count under load as ever.
func (c *checker) withEqualTimes() *model.Site {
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
	return &site
}

// standards returns, for each rank that has a figure, what the best tenth of its generation or class reach, and two at
// least, so that neither a slow majority nor one lucky figure sets it. That is NaN among fewer than minHosts.
func (s *sweepChecker) standards(figures map[int]float64) map[int]float64 {
	const tenth = 10
	kinds := map[string][]int{}
	for _, end := range s.a.Ends {
		for _, rank := range end.Ranks {
			if _, has := figures[rank]; has {
				kinds[end.Generation.Name] = append(kinds[end.Generation.Name], rank)
			}
		}
	}
	standards := map[int]float64{}
	for _, ranks := range kinds {
		slices.SortFunc(ranks, func(a, b int) int { return cmp.Compare(figures[b], figures[a]) })
		for _, rank := range ranks {
			standards[rank] = math.NaN()
			if len(ranks) >= minHosts {
				standards[rank] = figures[ranks[max(len(ranks)/tenth, 1)]]
			}
		}
	}
	return standards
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
		waiting += count(c.waitsForCores(int32(host)))
	}
	return 2*waiting > len(c.Hosts)
}

// hasPattern reports whether the run has a sweep of a pattern.
func (c *checker) hasPattern(pattern results.Pattern) bool {
	return slices.ContainsFunc(c.Run.Sweeps, func(s results.Sweep) bool { return s.Pattern == pattern })
}
