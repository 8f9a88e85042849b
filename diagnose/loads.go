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

// checkLoad judges a sweep that the model does not, once it has judged the others.
func (c *checker) checkLoad(sweep int) error {
	s, err := c.analyzeFailures(sweep)
	if err != nil {
		return err
	}
	c.measured += s.a.Measured
	s.drawSwitches()
	s.reportFailures()
	if err := s.compareLoadWithBaseline(); err != nil {
		return err
	}
	switch {
	case s.sweep.Pattern == results.Incast && s.sweep.MessageBytes >= model.BulkBytes:
		return s.checkIncast()
	case load.LeadsRails(c.Run, sweep):
		return s.checkRailsTogether()
	case load.IsLoaded(s.sweep):
		return s.checkLatencyUnderLoad()
	}
	return nil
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

// loadDoubt says why a run's patterns cannot show that it is healthy, if they cannot.
func (c *checker) loadDoubt() string {
	switch {
	case !c.hasPattern(results.Pairs) && !c.hasPattern(results.Ring):
		return "No fault showed, but under load a slow link looks like a busy one; add pairs, " +
			"as in --pattern pairs,incast."
	case c.baseline != nil && !c.baselineUsed:
		return "The baseline has no pairs or rings like the run's, so no link was compared with it."
	case !c.hasPattern(results.Pairs) && c.limits.MaxLatency > 0:
		return "A ring has no latency to hold to --max-latency; add pairs, as in --pattern pairs,ring."
	case c.limits.MaxTail > 0 && !c.tailsJudged:
		return "The run timed too few single round trips to check --max-tail; " +
			"it takes --tails and 100 messages at least."
	}
	return ""
}

// loadCaveat says what a healthy verdict does not cover for the patterns that it rests on.
func (c *checker) loadCaveat() string {
	oneStream := slices.ContainsFunc(c.Run.Sweeps, func(s results.Sweep) bool {
		return isModelled(&s) && s.Streams <= 1 && s.MessageBytes >= model.BulkBytes
	})
	several := slices.ContainsFunc(c.Run.Sweeps, func(s results.Sweep) bool { return s.Streams > 1 })
	caveat := ""
	if !c.hasPattern(results.Pairs) && c.compared > 0 {
		caveat += " Only the hops of rings were tested."
	}
	if several && !oneStream && c.compared > 0 {
		caveat += " Several streams may hide one slow cable among sound ones."
	}
	return caveat
}
