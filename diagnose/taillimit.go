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

// missedTailLimit holds the 99th percentile to its limit, in the sweep with the smallest messages.
// A host is judged by its median connection, which its partners' faults do not move.
func (s *sweepChecker) missedTailLimit(tails *load.Tails) (items []item, err error) {
	limit, usual := s.limits.MaxTail, s.usualTails(tails)
	smaller := slices.ContainsFunc(s.Run.Sweeps, func(other results.Sweep) bool {
		alike := other.Pattern == results.Pairs && other.Tails && other.Mode == s.sweep.Mode
		return alike && other.MessageBytes < s.sweep.MessageBytes
	})
	timed := slices.DeleteFunc(slices.Clone(usual), math.IsNaN)
	if limit <= 0 || smaller || s.isBesideNetwork() || len(timed) == 0 {
		return nil, nil
	}
	t := newLimitTest(maxTail, limit, "the limit of "+duration(limit)+" on the "+load.Percentiles[load.P99].Name)
	t.sweep, s.limitTests = s.a.Sweep, append(s.limitTests, t)
	t.remarks = []string{"A host's figure is that of its median connection."}
	best := slices.Min(timed)
	for h, tail := range usual {
		host, name := int32(h), s.Hosts[h].Name
		switch {
		case math.IsNaN(tail) && s.sweep.Hosts == 0:
			t.unmeasured = append(t.unmeasured, host)
		case math.IsNaN(tail):
		case tail > limit && best <= limit:
			it := s.newItem("tail:"+name, KindHost, fmt.Sprintf("%s: %s, which misses %s", name, duration(tail),
				t.demand),
				jitterRemedy)
			it.Evidence = append([]string{"Half of its connections or more are that slow."}, s.citeHost(host)...)
			s.name(&it, host)
			touches := func(r *results.Retest) bool { return s.HostOf[r.From] == host || s.HostOf[r.Cell.To] == host }
			items = append(items, s.missedTail(it, tail, touches))
			t.hold(tail, it.ID, name)
		default:
			t.hold(tail, "fabric:"+maxTail, name)
		}
	}
	if best <= limit {
		pairs, err := s.pairTails(t, usual)
		return append(items, pairs...), err
	}
	it := s.newItem("fabric:"+maxTail, KindFabric, "The fabric misses "+t.demand,
		"Check what all hosts share: power saving, interrupts and daemons on the ranks' cores, and other traffic.")
	it.cite(fmt.Sprintf("Even the best host has %s with %s.", duration(best), units.Size(s.sweep.MessageBytes)))
	it.doubted = s.allHosts()
	return []item{s.missedTail(it, best, func(*results.Retest) bool { return true })}, nil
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

// missedTail completes the item on a miss. If the retests that count did not repeat it, it may be congestion.
func (s *sweepChecker) missedTail(it item, tail float64, counts func(*results.Retest) bool) item {
	it.setTimes(tail, s.limits.MaxTail)
	if s.meetsTailLimitAlone(counts) {
		it.Kind, it.doubt = KindCongestion, "but not when retested alone"
		it.Remedy = "Run the test again with --serial-tests, which measures without collisions."
		it.cite("Retested alone, the connections meet the limit.")
	}
	return it
}

// meetsTailLimitAlone reports whether some of the retests have a 99th percentile, and most of those meet the limit.
func (s *sweepChecker) meetsTailLimitAlone(counts func(*results.Retest) bool) bool {
	p99 := load.Percentiles[load.P99]
	met, missed := 0, 0
	for i := range s.sweep.Retests {
		r := &s.sweep.Retests[i]
		switch {
		case !model.IsCell(r, len(s.HostOf)) || !counts(r) || !p99.Resolves(r.Cell.Tail.Count()):
		case r.Cell.Quantile(p99.Share) <= s.limits.MaxTail:
			met++
		default:
			missed++
		}
	}
	return met > missed
}

// pairTails words the connections that miss the limit although their hosts, whose tails are given, meet it.
func (s *sweepChecker) pairTails(t *limitTest, usual []float64) ([]item, error) {
	p99 := load.Percentiles[load.P99]
	it := s.newItem("pair:"+maxTail, KindPair, "",
		"Run the test again with more messages. If the same pairs miss it, look at the links between them.")
	worst, missed := 0.0, 0
	err := load.EachTail(s.Run, s.a.Sweep, func(from int, c *results.Cell) {
		tail, a, b := c.Quantile(p99.Share), s.HostOf[from], s.HostOf[c.To]
		if tail <= t.limit || !p99.Resolves(c.Tail.Count()) || a == b || usual[a] > t.limit || usual[b] > t.limit {
			return
		}
		missed++
		if tail > worst {
			worst, it.Pairs = tail, [][2]int{{from, int(c.To)}}
		}
	})
	if missed == 0 {
		return nil, err
	}
	it.Summary = fmt.Sprintf("%s beyond %s, the worst %s: %s",
		units.Count(missed, "connection"), t.demand, s.pairNames(it.Pairs), duration(worst))
	it.doubt, t.items = "though each host meets it with most partners", append(t.items, it.ID)
	it.setTimes(worst, t.limit)
	return []item{it}, err
}
