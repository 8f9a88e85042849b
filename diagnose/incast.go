package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/units"
	"linktest/internal/facts/load"
)

// checkIncast reports the receivers that take less than others of their kind. An incast has no retests,
// and congestion can hold a sound port below its rate, so by itself this is never a fault.
func (s *sweepChecker) checkIncast() error {
	incasts, err := load.Incasts(s.Run, s.a.Sweep)
	if err != nil {
		return err
	}
	best := map[int]load.Incast{} // by receiver, since disturbances only take away
	for _, in := range incasts {
		if in.Failed == 0 && in.Total > best[in.Receiver].Total {
			best[in.Receiver] = in
		}
	}
	kinds, totals := s.kinds(), map[string][]float64{}
	for receiver, in := range best {
		totals[kinds[receiver]] = append(totals[kinds[receiver]], in.Total)
	}
	standards := map[string]float64{}
	for kind, figures := range totals {
		standards[kind] = nearBest(figures)
	}
	for _, receiver := range slices.Sorted(maps.Keys(best)) {
		in, others := best[receiver], standards[kinds[receiver]]
		if in.Total*(1+s.limits.Threshold) < others && len(s.Hosts) > 1 {
			s.reportReceiver(&in, others)
		}
	}
	return nil
}

func (s *sweepChecker) reportReceiver(in *load.Incast, others float64) {
	host := s.HostOf[in.Receiver]
	name, bytes := s.Hosts[host].Name, float64(s.sweep.MessageBytes)
	figures := fmt.Sprintf("takes %s from %s at once, other nodes %s (%s)", s.bandwidth(in.Total),
		units.Count(len(in.Flows), "sender"), s.bandwidth(others), slower(others/in.Total))
	if known := s.finding("host:" + name); known != nil && known.Severity == Fault {
		known.Evidence = append(known.Evidence, "In an incast it "+figures+".")
		return
	}
	f := Finding{ID: "incast:" + name, Kind: KindHost, Severity: Warning, Sweep: s.a.Sweep,
		Summary: name + ": " + figures}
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
	if alone := s.loneRates[s.port(host)]; alone*(1+s.limits.Threshold) >= others {
		f.Kind = KindCongestion
		f.Evidence = append(f.Evidence, "With one partner it has "+
			s.bandwidth(alone)+", so its port has the full rate.")
		f.Remedy = "Look at the buffers, flow control and congestion control of its switch port, and at the uplinks."
		s.add(f)
		return
	}
	f.Alternatives = []string{"congestion on the way to it"}
	f.Remedy = "Test it in pairs with enough streams to fill its port (--streams auto); " +
		"check its link rate and PCIe link."
	s.addDoubt(f, "which is its port or congestion")
}

// hostPort is a host's port in one mode.
type hostPort struct {
	host       int32
	mode, rail string
}

func (s *sweepChecker) port(host int32) hostPort { return hostPort{host, s.sweep.Mode, s.sweep.Rail} }

// noteLoneRates keeps the most that each sound port carried one way with one partner.
func (s *sweepChecker) noteLoneRates() {
	if s.sweep.MessageBytes < model.BulkBytes {
		return
	}
	for end, standing := range s.a.Between.Standing {
		if standing.Sound {
			port := s.port(s.a.Ends[end].Host)
			s.loneRates[port] = max(s.loneRates[port], s.sweep.Bandwidth(standing.Time)/s.bothWays())
		}
	}
}
