package diagnose

import (
	"fmt"
	"math"
	"slices"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/units"
	"linktest/results"
)

// checkLimits holds the sweep to the absolute limits, if it has the largest or the smallest messages.
func (s *sweepChecker) checkLimits() {
	if s.sweep.Pattern != results.Pairs && s.hasPattern(results.Pairs) {
		return
	}
	largest, smallest := true, s.sweep.Pattern == results.Pairs
	for _, other := range s.Run.Sweeps {
		if model.OnNetwork(&other) && !model.OnNetwork(s.sweep) {
			return
		}
		if other.Mode == s.sweep.Mode && other.Pattern == s.sweep.Pattern {
			largest = largest && other.MessageBytes <= s.sweep.MessageBytes
			smallest = smallest && other.MessageBytes >= s.sweep.MessageBytes
		}
	}
	size := float64(s.sweep.MessageBytes)
	if limit := s.limits.MinBandwidth; largest && limit > 0 {
		s.checkLimit("min-bandwidth", size/limit, "the minimum bandwidth of "+s.bandwidth(limit))
	}
	if limit := s.limits.MaxLatency; smallest && limit > 0 {
		s.checkLimit("max-latency", limit, "the maximum latency of "+duration(limit))
	}
	if largest && s.limits.MinPortShare > 0 {
		s.checkPortShare(s.limits.MinPortShare)
	}
	if largest && size >= model.BulkBytes {
		s.checkClasses()
	}
}

// bothWays is the factor between a rate one way and the bandwidth that the sweep's kernel reports.
func (s *sweepChecker) bothWays() float64 {
	if s.sweep.Kernel == results.Bidirectional {
		return 2
	}
	return 1
}

func (s *sweepChecker) checkPortShare(share float64) {
	var rates []float64
	for _, port := range s.ports {
		if port.rate > 0 {
			rates = append(rates, port.rate)
		}
	}
	if len(rates) == 0 {
		s.newLimitTest("min-port-share", inBytesPerSecond, math.NaN())
		s.doubts = append(s.doubts, "The run has no nominal port rates, so the limit on their share cannot be checked.")
		return
	}
	rate := model.Median(rates) * s.bothWays()
	s.checkLimit("min-port-share", float64(s.sweep.MessageBytes)/(share*rate),
		percent(share)+" of the ports' "+s.bandwidth(rate))
}

// checkLimit reports the good pairs at some distance, or else hosts, that take longer than so many seconds.
func (s *sweepChecker) checkLimit(id string, seconds float64, demand string) {
	unit := inBytesPerSecond
	if id == "max-latency" {
		unit = inSeconds
	}
	t := s.newLimitTest(id, unit, seconds)
	study, where := s.a.Between, ""
	if s.hostsCompared() == 0 {
		study, where = s.a.Within, " within a host"
	}
	classes := slices.DeleteFunc(slices.Clone(study.Classes), func(c model.Class) bool { return math.IsNaN(c.Loaded) })
	if len(classes) == 0 {
		return
	}
	s.judged = true
	worst := classes[0]
	for _, class := range classes {
		if class.Loaded > worst.Loaded {
			worst = class
		}
	}
	if where == "" && len(classes) > 1 && worst.Distance > 0 {
		where = " across switches"
	}
	congested := worst.Loaded > seconds && worst.Alone <= seconds && !s.Run.Settings.Serial &&
		worst.Alone*(1+s.limits.Threshold) < worst.Loaded
	s.holdHosts(t, study, congested)
	s.holdLinks(t, study)
	if congested {
		t.hold(worst.Alone)
		t.remarks = append(t.remarks, "That is one pair at a time. With all at once they have "+
			""+s.speed(worst.Loaded)+".")
	} else {
		t.hold(worst.Loaded)
	}
	if worst.Loaded <= seconds {
		s.checkHostsAgainst(id, seconds, demand)
		return
	}
	f := Finding{ID: "fabric:" + id, Kind: KindFabric, Severity: Fault, Sweep: s.a.Sweep,
		Summary:   "The fabric misses " + demand,
		Confirmed: worst.Alone > seconds,
		Evidence: []string{fmt.Sprintf("Even good pairs%s have %s with %s; the limit is %s.",
			where, s.speed(worst.Loaded), units.Size(s.sweep.MessageBytes), s.speed(seconds))},
		Remedy: "Check what all hosts share: the interface used, link rates, MTU, firmware and power settings."}
	f.setTimes(worst.Loaded, seconds)
	if !math.IsNaN(worst.Alone) {
		f.Evidence = append(f.Evidence, "Retested alone they have "+s.speed(worst.Alone)+".")
	}
	if congested {
		f.ID, f.Kind, f.Severity, f.Summary = "congestion", KindCongestion, Warning,
			f.Summary+" under load, and meets it alone"
		f.Remedy = "No hardware is at fault. Look at oversubscription and ranks per host; --serial-tests measures without load."
	}
	if !congested {
		t.remarks = append(t.remarks, f.Evidence[0])
	}
	s.add(f)
	for h := range s.doubted {
		s.doubted[h] = s.doubted[h] || f.Severity == Fault
	}
}

// checkHostsAgainst names the hosts that miss a limit although they are close to their kind.
// Others have a finding already.
func (s *sweepChecker) checkHostsAgainst(id string, seconds float64, demand string) {
	for end, standing := range s.a.Between.Standing {
		host := s.a.Ends[end].Host
		if !(standing.Mean > seconds) || !standing.Sound {
			continue
		}
		f := Finding{ID: "host:" + s.Hosts[host].Name, Kind: KindHost, Severity: Fault, Sweep: s.a.Sweep,
			Summary: fmt.Sprintf("%s: %s, which misses %s", s.endName(int32(end)), s.speed(standing.Mean), demand),
			Remedy:  "It is close to the hosts of its kind, so check --" + id + " as well as its settings."}
		f.setTimes(standing.Mean, seconds)
		s.name(&f, host)
		s.add(f)
	}
}

// checkClasses holds the fastest hosts of each declared class to its bandwidth. Its other hosts are held to those.
func (s *sweepChecker) checkClasses() {
	for _, class := range s.declared.Classes {
		var ends []int32
		var times []float64
		for end, standing := range s.a.Between.Standing {
			if s.a.Ends[end].Generation.Name == declaredAs+class.Name && standing.Sound {
				ends, times = append(ends, int32(end)), append(times, standing.Time)
			}
		}
		if len(ends) == 0 {
			continue
		}
		s.judged = true
		measured, expected := model.Median(times), float64(s.sweep.MessageBytes)/class.Bandwidth/s.bothWays()
		// The class's bandwidth is that of large messages, for which the first byte's latency does not count.
		const latencyHops = 4
		limit := expected*(1+s.limits.Threshold) + latencyHops*s.a.HopTime(expected)
		s.holdClass(class, limit)
		if measured <= limit {
			continue
		}
		f := Finding{ID: "fabric:" + declaredAs + class.Name, Kind: KindFabric, Severity: Fault, Cause: CauseRate,
			Sweep:   s.a.Sweep,
			Summary: "The class " + class.Name + ": " + s.against(s.sweep.MessageBytes, measured, expected, "declared"),
			Remedy:  "Check the declaration, and what these hosts share: link rates, MTU, firmware and power settings."}
		f.setTimes(measured, expected)
		s.name(&f, s.hostsOf(ends)...)
		s.add(f)
	}
}
