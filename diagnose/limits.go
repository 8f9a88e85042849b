package diagnose

import (
	"fmt"
	"math"
	"slices"

	"linktest/diagnose/internal/locate"
	"linktest/internal/units"
	"linktest/results"
)

// checkLimits holds the sweep to the absolute limits, if it has the largest or the smallest messages.
func (s *sweepChecker) checkLimits() {
	largest, smallest := true, true
	for _, other := range s.Run.Sweeps {
		if locate.OnNetwork(&other) && !s.a.Network() {
			return
		}
		if other.Mode == s.sweep.Mode {
			largest, smallest = largest && other.MessageBytes <= s.sweep.MessageBytes, smallest && other.MessageBytes >= s.sweep.MessageBytes
		}
	}
	size := float64(s.sweep.MessageBytes)
	if limit := s.limits.MinBandwidth; largest && limit > 0 {
		s.checkLimit(size/limit, "the minimum bandwidth of "+units.Rate(limit))
	}
	if limit := s.limits.MaxLatency; smallest && limit > 0 {
		s.checkLimit(limit, "the maximum latency of "+units.Time(limit))
	}
	if share := s.limits.MinPortShare; largest && share > 0 {
		if math.IsNaN(s.rate) {
			s.doubts = append(s.doubts, "The run has no nominal port rates, so the limit on their share cannot be checked.")
			return
		}
		rate := s.rate
		if s.sweep.Kernel == results.Bidirectional {
			rate *= 2
		}
		s.checkLimit(size/(share*rate), fmt.Sprintf("%.0f%% of the ports' %s", 100*share, units.Rate(rate)))
	}
}

// checkLimit reports the good pairs of a tier, or else hosts, that take longer than so many seconds.
func (s *sweepChecker) checkLimit(seconds float64, demand string) {
	tiers := slices.DeleteFunc(slices.Clone(s.a.Tiers), func(t locate.Tier) bool { return t.Inside && s.a.Compared > 0 })
	if len(tiers) == 0 {
		return
	}
	s.judged = true
	worst := tiers[0]
	for _, t := range tiers {
		if t.Normal > worst.Normal {
			worst = t
		}
	}
	if worst.Normal > seconds {
		f := Finding{Kind: KindFabric, Severity: Fault, Sweep: s.a.Sweep, Confirmed: worst.Alone > seconds, Summary: "The fabric misses " + demand,
			Evidence: []string{fmt.Sprintf("Even good pairs%s take %s for %s; the limit allows %s.",
				where(worst, tiers), s.speed(worst.Normal), units.Size(s.sweep.MessageBytes), s.speed(seconds))},
			Remedy: "To meet " + demand + ", check what all hosts share: the interface used, link rates, MTU, firmware and power settings."}
		if !math.IsNaN(worst.Alone) {
			f.Evidence = append(f.Evidence, "Retested alone they take "+s.speed(worst.Alone)+".")
		}
		if worst.Alone <= seconds && !s.Run.Settings.Serial && worst.Alone*(1+s.limits.Threshold) < worst.Normal {
			f.Kind, f.Severity, f.Summary = KindCongestion, Warning, f.Summary+" under load, and meets it alone"
			f.Remedy = "No hardware is at fault. Look at oversubscription and ranks per host; --serial-tests measures without load."
		}
		s.add(f)
		for h := range s.doubted {
			s.doubted[h] = s.doubted[h] || f.Severity == Fault
		}
		return
	}
	var ends []int32
	slowest := 0.0
	for end, standing := range s.a.Standing {
		// One that is further behind has a finding already, of its own or on its switch.
		if standing.Time > seconds && standing.Proven && standing.Slowdown <= 1+s.limits.Threshold {
			ends, slowest = append(ends, int32(end)), max(slowest, standing.Time)
		}
	}
	if len(ends) > 0 {
		f := Finding{Kind: KindHost, Severity: Fault, Sweep: s.a.Sweep, Summary: "Some hosts miss " + demand + ": " + fold(s.hostNames(ends)),
			Evidence: []string{fmt.Sprintf("They take up to %s; the limit allows %s, and good pairs take %s.", s.speed(slowest), s.speed(seconds), s.speed(worst.Normal))},
			Remedy:   "They are close to the others, so check the limit as well as their settings."}
		s.name(&f, s.hostsOf(ends)...)
		s.add(f)
	}
}

// where says which pairs a tier holds, if there are others.
func where(t locate.Tier, tiers []locate.Tier) string {
	switch {
	case t.Inside:
		return " within a host"
	case len(tiers) == 1:
		return ""
	case t.Distance == 0:
		return " on one leaf"
	}
	return " across switches"
}
