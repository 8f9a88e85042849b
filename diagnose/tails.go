package diagnose

import (
	"fmt"
	"math"
	"slices"

	"linktest/internal/facts/dip"
	"linktest/internal/facts/load"
)

// tailFactor is how many times as long as others' a host's tail must be to stand out.
// Tails scatter far more than means, so the threshold does not apply.
const tailFactor = 3

// tails returns the items on the single round trips of a sweep that has them.
func (s *sweepChecker) tails() ([]item, error) {
	if !s.sweep.Tails {
		return nil, nil
	}
	tails, err := load.TailsOf(s.Run, s.a.Sweep, s.HostOf)
	if err != nil {
		return nil, err
	}
	missed, err := s.missedTailLimit(tails)
	return slices.Concat(s.longTails(tails.Hosts, load.P99), s.longTails(tails.Hosts, load.P999), missed), err
}

// lowerQuartile is the standard among two or more hosts' times, since delays only add.
// It is interpolated, or else the luckiest of four hosts would set it.
func lowerQuartile(times []float64) float64 {
	slices.Sort(times)
	whole, part := math.Modf(float64(len(times)-1) / 4)
	return times[int(whole)]*(1-part) + times[int(whole)+1]*part
}

// longTails words the hosts whose round trips are mostly as fast as others', and now and then far slower.
func (s *sweepChecker) longTails(hosts []load.HostTails, percentile int) (items []item) {
	var tails, medians []float64
	for i := range hosts {
		if tail := hosts[i].Usual(percentile); !math.IsNaN(tail) {
			tails, medians = append(tails, tail), append(medians, hosts[i].Usual(load.P50))
		}
	}
	if len(tails) < minHosts {
		return nil
	}
	others, othersMedian := lowerQuartile(tails), lowerQuartile(medians)
	slack := 0.0
	if s.mostWaitForCores() {
		slack = dip.CoreWait(s.sweep.MessageBytes)
	}
	for i := range hosts {
		host, tail, median := int32(i), hosts[i].Usual(percentile), hosts[i].Usual(load.P50)
		// A host that is slow or far away has a longer tail in proportion.
		expected := others * max(median/othersMedian, 1)
		if !(tail > tailFactor*(expected+slack)) {
			continue
		}
		name := s.Hosts[host].Name
		f := s.newItem("tail:"+name, KindJitter, fmt.Sprintf("%s: %s %s, other nodes %s (%s)", name,
			load.Percentiles[percentile].Name, duration(tail), duration(others), slower(tail/others)), jitterRemedy)
		f.doubt = "which may be its cores or its link"
		f.setTimes(tail, others)
		f.Evidence = append([]string{fmt.Sprintf("Its median is %s, and that of other nodes %s, "+
			"so it is held up now and then.", duration(median), duration(othersMedian))}, s.citeHost(host)...)
		s.name(&f, host)
		items = append(items, f)
	}
	return items
}
