package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/units"
	"linktest/internal/facts/load"
)

// slowReceivers words the receivers that take less than others of their kind. An incast has no retests,
// and congestion can hold a sound port below its rate, so by itself this is never a fault.
func (s *sweepChecker) slowReceivers() (items []item, err error) {
	incasts, err := load.Incasts(s.Run, s.a.Sweep)
	if err != nil {
		return nil, err
	}
	best, totals := map[int]load.Incast{}, map[int]float64{} // by receiver, since disturbances only take away
	for _, in := range incasts {
		if in.Failed == 0 && in.Total > totals[in.Receiver] {
			best[in.Receiver], totals[in.Receiver] = in, in.Total
		}
	}
	standards := s.standards(totals)
	for _, receiver := range slices.Sorted(maps.Keys(best)) {
		in, others := best[receiver], standards[receiver]
		if in.Total*(1+s.limits.Threshold) < others && len(s.Hosts) > 1 {
			items = append(items, s.slowReceiver(&in, others))
		}
	}
	return items, nil
}

func (s *sweepChecker) slowReceiver(in *load.Incast, others float64) item {
	host := s.HostOf[in.Receiver]
	name, bytes := s.Hosts[host].Name, float64(s.sweep.MessageBytes)
	figures := fmt.Sprintf("takes %s from %s at once, other nodes %s (%s)", s.bandwidth(in.Total),
		units.Count(len(in.Flows), "sender"), s.bandwidth(others), lessThan(in.Total, others))
	if s.hasFault("host:" + name) {
		return runItem("host:"+name, KindHost, remark, "In an incast it "+figures, "") // which becomes its evidence
	}
	f := s.newItem("incast:"+name, KindHost, name+": "+figures, "")
	f.setTimes(bytes/in.Total, bytes/others)
	for _, flow := range in.Flows[:min(len(in.Flows), maxListed)] {
		f.Pairs = append(f.Pairs, [2]int{flow.From, in.Receiver})
	}
	if in.Resent > 0 {
		f.Evidence = append(f.Evidence, "Its senders sent "+percent(in.Resent)+" of the packets again.")
	}
	if counters := load.CounterList(load.Counters(*in)); counters != "" {
		f.Evidence = append(f.Evidence, "Counters rose on the hosts of that step: "+counters+".")
	}
	f.Evidence = append(f.Evidence, s.citeLoad(host)...)
	s.name(&f, host)
	if alone := s.loneRate(host); alone*(1+s.limits.Threshold) >= others {
		f.Kind, f.closed = KindCongestion, cleared
		f.Evidence = append(f.Evidence, "With one partner it has "+
			s.bandwidth(alone)+", so its port has the full rate.")
		f.Remedy = "Look at the buffers, flow control and congestion control of its switch port, and at the uplinks."
		return f
	}
	f.Alternatives = []string{"congestion on the way to it"}
	f.Remedy = "Test it in pairs with enough streams to fill its port (--streams auto); " +
		"check its link rate and PCIe link."
	f.doubt = "which is its port or congestion"
	return f
}

// loneRate returns the most that a host's port carried one way with one partner, while it was sound.
func (s *sweepChecker) loneRate(host int32) (rate float64) {
	for _, other := range s.studied {
		if !model.SameLane(other.sweep, s.sweep) || other.sweep.MessageBytes < model.BulkBytes {
			continue
		}
		for e, endStats := range other.endStats {
			if other.ends[e].Host == host && endStats.Sound {
				rate = max(rate, other.sweep.Bandwidth(endStats.Time)/bothWays(other.sweep))
			}
		}
	}
	return rate
}
