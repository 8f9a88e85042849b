package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/stats"
	"linktest/internal/base/units"
	"linktest/results"
)

// sweepLimits returns a test for each absolute limit that holds for the sweep, by the size of its messages.
func (s *sweepChecker) sweepLimits() (tests []*limitTest) {
	if s.sweep.Pattern != results.Pairs && s.hasPattern(results.Pairs) || s.isBesideNetwork() {
		return nil
	}
	largest, smallest := true, s.sweep.Pattern == results.Pairs
	for _, other := range s.Run.Sweeps {
		if other.Mode == s.sweep.Mode && other.Pattern == s.sweep.Pattern {
			largest = largest && other.MessageBytes <= s.sweep.MessageBytes
			smallest = smallest && other.MessageBytes >= s.sweep.MessageBytes
		}
	}
	size := float64(s.sweep.MessageBytes)
	if limit := s.limits.MinBandwidth; largest && limit > 0 {
		tests = append(tests, newLimitTest(minBandwidth, size/limit, "the minimum bandwidth of "+s.bandwidth(limit)))
	}
	if limit := s.limits.MaxLatency; smallest && limit > 0 {
		tests = append(tests, newLimitTest(maxLatency, limit, "the maximum latency of "+duration(limit)))
	}
	if share, rate := s.limits.MinPortShare, s.usualPortRate(); largest && share > 0 && rate > 0 {
		demand := percent(share) + " of the ports' " + s.bandwidth(rate)
		tests = append(tests, newLimitTest(minPortShare, size/(share*rate), demand))
	}
	for _, class := range s.declared.Classes {
		if largest && size >= model.BulkBytes {
			tests = append(tests, s.classLimit(class))
		}
	}
	return tests
}

// setLimits gives each end the tightest limit that holds for it, so that a miss is retested.
func (s *sweepChecker) setLimits(ends []model.End) {
	for _, t := range s.sweepLimits() {
		for e := range ends {
			if end := &ends[e]; t.covers == nil || end.Generation.Name == t.id {
				end.Limit = min(cmp.Or(end.Limit, t.limit), t.limit)
			}
		}
	}
}

// missedLimits holds the sweep to its limits.
func (s *sweepChecker) missedLimits() (items []item) {
	for _, t := range s.sweepLimits() {
		t.sweep, s.limitTests = s.a.Sweep, append(s.limitTests, t)
		if t.covers != nil {
			items = append(items, s.holdClass(t)...)
		} else {
			items = append(items, s.holdTo(t)...)
		}
	}
	return items
}

// isBesideNetwork reports whether the sweep stays within hosts, in a run whose limits are meant for the network.
func (s *sweepChecker) isBesideNetwork() bool {
	return !model.OnNetwork(s.sweep) && s.hasNetworkSweep()
}

func (c *checker) hasNetworkSweep() bool {
	return slices.ContainsFunc(c.Run.Sweeps, func(s results.Sweep) bool { return model.OnNetwork(&s) })
}

// bothWays is the factor between a rate one way and the bandwidth that a sweep's kernel reports.
func bothWays(s *results.Sweep) float64 { return float64(1 + count(s.Kernel == results.Bidirectional)) }

// usualPortRate returns the nominal bandwidth of most ports, or NaN.
func (s *sweepChecker) usualPortRate() float64 {
	var rates []float64
	for _, port := range s.ports {
		if port.rate > 0 {
			rates = append(rates, port.rate)
		}
	}
	return stats.Median(rates) * bothWays(s.sweep)
}

// holdTo compares the good pairs at each distance, the hosts and the slow links with a limit.
func (s *sweepChecker) holdTo(t *limitTest) []item {
	study := s.study()
	worst := model.Class{Loaded: math.NaN()}
	for _, class := range study.Classes {
		if class.Loaded > worst.Loaded || math.IsNaN(worst.Loaded) {
			worst = class
		}
	}
	if math.IsNaN(worst.Loaded) {
		return nil
	}
	var means []float64
	for _, endStats := range study.Stats {
		if endStats.Sound && endStats.Expected == endStats.Base {
			means = append(means, endStats.Mean)
		}
	}
	usual := stats.Median(means)
	if usual > worst.Loaded && usual > t.limit {
		worst.Loaded = usual // what most hosts miss is no fault of each
	}
	s.holdLinks(t)
	if worst.Loaded <= t.limit {
		t.hold(worst.Loaded, "")
		return s.holdHosts(t, "", "")
	}
	where := ""
	if study == s.a.Within {
		where = " within a host"
	} else if len(study.Classes) > 1 && worst.Distance > 0 {
		where = " across switches"
	}
	it := s.newItem("fabric:"+t.id, KindFabric, "The fabric misses "+t.demand,
		"Check what all hosts share: the interface used, link rates, MTU, firmware and power settings.")
	it.setTimes(worst.Loaded, t.limit)
	it.cite(fmt.Sprintf("Even good pairs%s have %s with %s; the limit is %s.",
		where, s.speed(worst.Loaded), units.Size(s.sweep.MessageBytes), s.speed(t.limit)))
	if !math.IsNaN(worst.Alone) {
		it.cite("Retested alone they have " + s.speed(worst.Alone) + ".")
	}
	if worst.Alone <= t.limit && !s.Run.Settings.Serial && worst.Alone*(1+s.limits.Threshold) < worst.Loaded {
		it.ID, it.Kind, it.closed = "congestion", KindCongestion, cleared
		it.Summary += " under load, and meets it alone"
		it.Remedy = "No hardware is at fault. Look at oversubscription and ranks per host; " +
			"--serial-tests measures without load."
		t.hold(worst.Alone, "")
		t.remarks = append(t.remarks,
			"That is one pair at a time. With all at once they have "+s.speed(worst.Loaded)+".")
		return []item{it}
	}
	it.samples, it.retested, it.doubted = study.Samples, worst.Alone > t.limit, s.allHosts()
	t.hold(worst.Loaded, it.ID)
	t.remarks = append(t.remarks, it.Evidence[0])
	return append(s.holdHosts(t, "", it.ID), it)
}

// holdHosts compares each end, or those of a generation, with a limit. It returns an
// item for each that misses it, unless there is one for them all whose ID is given.
func (s *sweepChecker) holdHosts(t *limitTest, generation, forAll string) (items []item) {
	for e, endStats := range s.study().Stats {
		end := &s.a.Ends[e]
		name, seconds := s.Hosts[end.Host].Name, endStats.Mean
		if generation != "" {
			seconds = endStats.Time
		}
		switch {
		case generation != "" && end.Generation.Name != generation, endStats.Hidden:
		case math.IsNaN(seconds) && s.sweep.Hosts == 0 && s.wasAskedAbout(name):
			t.unmeasured = append(t.unmeasured, end.Host)
		case seconds > t.limit && forAll == "":
			it := s.newItem("host:"+name, KindHost,
				fmt.Sprintf("%s: %s, which misses %s", s.endName(int32(e)), s.speed(seconds), t.demand),
				"Check its link rate and settings. If the hosts of its kind are hardly faster, check the limit too.")
			it.setTimes(seconds, t.limit)
			it.samples = endStats.Samples
			it.retested = endStats.Fastest > t.limit && endStats.Retested >= model.LimitPartners &&
				s.study() == s.a.Between
			switch {
			case endStats.Flows == 1 && len(s.Hosts) >= minHosts:
				it.doubt = "but only one partner shows that"
			case endStats.Collided:
				it.doubt, it.Remedy = "but other pairs may have been in its way", retestRemedy
			}
			s.name(&it, end.Host)
			t.hold(seconds, it.ID, name)
			// What the search found says more, and has its own retests.
			if endStats.Sound || s.byID[it.ID] == nil {
				items = append(items, it)
			}
		case !math.IsNaN(seconds):
			t.hold(seconds, forAll, name)
		}
	}
	return items
}

// holdLinks compares the slow parts that are not whole hosts, and the slow pairs that nothing explains, with a limit.
func (s *sweepChecker) holdLinks(t *limitTest) {
	for _, study := range []*model.Study{s.a.Between, s.a.Within} {
		for _, c := range study.Slow {
			x := s.slowSubject(c, study)
			if s.byID[x.id] == nil && c.Kind == model.Pair {
				x = s.pathsSubject() // it is one of several
			}
			if it := s.byID[x.id]; it == nil || it.closed != unclosed {
				continue
			}
			t.hold(c.Measured, x.id, s.namesOf(x.hosts)...)
			if c.Measured > t.limit && c.Kind != model.Port {
				t.remarks = append(t.remarks, x.title()+" has "+s.speed(c.Measured)+".")
			}
		}
	}
	for _, it := range s.slowPairs() {
		t.hold(*it.Measured, it.ID)
	}
}

func (s *sweepChecker) classLimit(class results.NodeClass) *limitTest {
	// The class's bandwidth is that of large messages, for which the first byte's latency does not count.
	const latencyHops = 4
	bandwidth := class.Bandwidth * bothWays(s.sweep)
	expected := float64(s.sweep.MessageBytes) / bandwidth
	limit := expected*(1+s.limits.Threshold) + latencyHops*model.HopTime(s.sweep, expected)
	t := newLimitTest(declaredAs+class.Name, limit, "the "+s.bandwidth(bandwidth)+" of its class")
	t.covers, t.declared = class.Hosts, expected
	t.remarks = []string{"Required is the declared " + s.bandwidth(bandwidth) +
		", less the threshold and the switches' latency."}
	return t
}

// holdClass holds the hosts of a declared class to its bandwidth.
func (s *sweepChecker) holdClass(t *limitTest) []item {
	name, expected := t.id, t.declared
	it := s.newItem("fabric:"+name, KindFabric, "",
		"Check the declaration, and what these hosts share: link rates, MTU, firmware and power settings.")
	var hosts []int32
	var times []float64
	for e, endStats := range s.a.Between.Stats {
		if s.a.Ends[e].Generation.Name == name && endStats.Sound {
			hosts, times = append(hosts, s.a.Ends[e].Host), append(times, endStats.Time)
			it.samples += endStats.Samples
		}
	}
	measured := stats.Median(times)
	if !(measured > t.limit) {
		return s.holdHosts(t, name, "")
	}
	it.Cause = CauseRate
	it.Summary = "The " + name + ": " + s.against(s.sweep.MessageBytes, measured, expected, "declared")
	it.setTimes(measured, expected)
	s.name(&it, hosts...)
	return append(s.holdHosts(t, name, it.ID), it)
}
