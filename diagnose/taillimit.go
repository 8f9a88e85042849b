package diagnose

import (
	"fmt"
	"math"
	"slices"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/units"
	"linktest/internal/facts/load"
	"linktest/results"
)

// checkTailLimit holds the 99th percentile to its limit, in the sweep with the smallest messages.
// A host is judged by its median connection, which its partners' faults do not move.
func (s *sweepChecker) checkTailLimit(tails *load.Tails) error {
	limit, p99 := s.limits.MaxTail, load.Percentiles[load.P99]
	smaller := slices.ContainsFunc(s.Run.Sweeps, func(other results.Sweep) bool {
		alike := other.Pattern == results.Pairs && other.Tails && other.Mode == s.sweep.Mode
		return alike && other.MessageBytes < s.sweep.MessageBytes
	})
	besideNetwork := !model.OnNetwork(s.sweep) && slices.ContainsFunc(s.Run.Sweeps, func(other results.Sweep) bool {
		return model.OnNetwork(&other)
	})
	if limit <= 0 || smaller || besideNetwork {
		return nil
	}
	usual, test := s.usualTails(tails), s.newLimitTest("max-tail", inSeconds, limit)
	test.remarks = []string{"A host's figure is that of its median connection."}
	var over []int32
	var timed []float64
	var untimed []string
	for host, tail := range usual {
		if math.IsNaN(tail) {
			untimed = append(untimed, s.Hosts[host].Name)
			continue
		}
		timed = append(timed, tail)
		test.hold(tail, s.Hosts[host].Name)
		if tail > limit {
			over = append(over, int32(host))
		}
	}
	if len(timed) == 0 {
		return nil
	}
	s.tailsJudged, s.judged = true, true
	if len(untimed) > 0 && s.sweep.Hosts == 0 {
		test.unmeasured = untimed
		s.doubts = append(s.doubts, "Too few round trips of "+fold(untimed)+" were timed to check --max-tail.")
	}
	demand := "the limit of " + duration(limit) + " on the " + p99.Name
	if len(over) == len(timed) {
		s.reportFabricTail(slices.Min(timed), demand)
		return nil
	}
	for _, host := range over {
		s.reportHostTail(host, usual[host], demand)
	}
	return s.reportPairTails(over, demand)
}

// usualTails returns the 99th percentile of each host. That of a lone host is among its own ranks.
func (s *sweepChecker) usualTails(tails *load.Tails) []float64 {
	if len(s.Hosts) == 1 && load.Percentiles[load.P99].Resolves(tails.All.Count()) {
		return []float64{tails.All.Tail()}
	}
	usual := make([]float64, len(tails.Hosts))
	for host := range usual {
		usual[host] = tails.Hosts[host].Usual(load.P99)
	}
	return usual
}

func (s *sweepChecker) reportFabricTail(best float64, demand string) {
	f := Finding{ID: "fabric:max-tail", Kind: KindFabric, Severity: Fault, Sweep: s.a.Sweep,
		Summary: "The fabric misses " + demand,
		Evidence: []string{fmt.Sprintf("Even the best host has %s with %s.",
			duration(best), units.Size(s.sweep.MessageBytes))},
		Remedy: "Check what all hosts share: power saving, interrupts and daemons on the ranks' cores, " +
			"and other traffic."}
	f.setTimes(best, s.limits.MaxTail)
	if s.meetsTailLimitAlone(func(*results.Retest) bool { return true }) {
		s.addTailUnderLoad(f)
		return
	}
	s.add(f)
	for h := range s.doubted {
		s.doubted[h] = true
	}
}

func (s *sweepChecker) reportHostTail(host int32, tail float64, demand string) {
	name := s.Hosts[host].Name
	f := Finding{ID: "tail:" + name, Kind: KindHost, Severity: Fault, Sweep: s.a.Sweep, Remedy: jitterRemedy,
		Summary:  fmt.Sprintf("%s: %s, which misses %s", name, duration(tail), demand),
		Evidence: append([]string{"Half of its connections or more are that slow."}, s.citeHost(host)...)}
	f.setTimes(tail, s.limits.MaxTail)
	s.name(&f, host)
	touches := func(r *results.Retest) bool { return s.HostOf[r.From] == host || s.HostOf[r.Cell.To] == host }
	if s.meetsTailLimitAlone(touches) {
		s.addTailUnderLoad(f)
		return
	}
	s.add(f)
}

// addTailUnderLoad adds a miss that retests did not repeat.
// Congestion is never a fault, and the limit is not met either.
func (s *sweepChecker) addTailUnderLoad(f Finding) {
	f.Kind, f.Severity = KindCongestion, Warning
	f.Evidence = append(f.Evidence, "Retested alone, the connections meet the limit.")
	f.Remedy = "Run the test again with --serial-tests, which measures without collisions."
	s.addDoubt(f, "but not when retested alone")
}

// meetsTailLimitAlone reports whether some of the retests have a 99th percentile, and most of those meet the limit.
func (s *sweepChecker) meetsTailLimitAlone(counts func(*results.Retest) bool) bool {
	p99 := load.Percentiles[load.P99]
	var tails []float64
	for i := range s.sweep.Retests {
		r := &s.sweep.Retests[i]
		if model.IsCell(r, len(s.HostOf)) && counts(r) && p99.Resolves(r.Cell.Tail.Count()) {
			tails = append(tails, r.Cell.Quantile(p99.Share))
		}
	}
	return load.Median(tails) <= s.limits.MaxTail
}

// reportPairTails words the connections that miss the limit although their hosts meet it.
func (s *sweepChecker) reportPairTails(accused []int32, demand string) error {
	p99 := load.Percentiles[load.P99]
	f := Finding{ID: "pair:max-tail", Kind: KindPair, Severity: Warning, Sweep: s.a.Sweep,
		Remedy: "Run the test again with more messages. If the same pairs miss it, look at the links between them."}
	worst, missed := 0.0, 0
	err := load.EachTail(s.Run, s.a.Sweep, func(from int, c *results.Cell) {
		tail := c.Quantile(p99.Share)
		if tail <= s.limits.MaxTail || !p99.Resolves(c.Tail.Count()) || len(s.Hosts) == 1 {
			return
		}
		_, fromAccused := slices.BinarySearch(accused, s.HostOf[from])
		_, toAccused := slices.BinarySearch(accused, s.HostOf[c.To])
		if fromAccused || toAccused || s.HostOf[from] == s.HostOf[c.To] {
			return
		}
		missed++
		if tail > worst {
			worst, f.Pairs = tail, [][2]int{{from, int(c.To)}}
		}
	})
	if missed > 0 {
		f.Summary = fmt.Sprintf("%s beyond %s, the worst %s: %s",
			units.Count(missed, "connection"), demand, s.pairNames(f.Pairs), duration(worst))
		f.setTimes(worst, s.limits.MaxTail)
		s.addDoubt(f, "though each host meets it with most partners")
	}
	return err
}
