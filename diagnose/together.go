package diagnose

import (
	"fmt"
	"math"
	"slices"

	"linktest/internal/base/units"
	"linktest/internal/facts/dip"
	"linktest/internal/facts/load"
)

const sharedByPorts = "Check what its ports share: the width and speed of their PCIe links and switch, " +
	"the memory channels, and the cores."

// slowTogether words the hosts whose ports carry less at once than one by one.
func (s *sweepChecker) slowTogether() (items []item, err error) {
	rails, err := load.Together(s.Run, s.a.Sweep)
	if err != nil || len(rails.Hosts) == 0 {
		return nil, err
	}
	kept := map[int]float64{} // by rank
	for _, host := range rails.Hosts {
		kept[host.Rank] = host.Kept()
	}
	standards := s.standards(kept)
	isShort := func(rank int) bool { return kept[rank]*(1+s.limits.Threshold) < min(standards[rank], 1) }
	for _, host := range rails.Hosts {
		if isShort(host.Rank) {
			items = append(items, s.slowOnAllRails(&host, len(rails.Sweeps), min(standards[host.Rank], 1), isShort))
		}
	}
	if usual := rails.Usual(); len(items) == 0 && usual.Kept()*(1+s.limits.Threshold) < 1 {
		items = append(items, s.allSlowTogether(usual, len(rails.Sweeps)))
	}
	return items, nil
}

// slowOnAllRails words a host that keeps less of its rails' sum than the share that others keep.
func (s *sweepChecker) slowOnAllRails(h *load.RailHost, rails int, others float64, isShort func(int) bool) item {
	host, bytes := s.HostOf[h.Rank], float64(s.sweep.MessageBytes)
	name, direction := s.Hosts[host].Name, "receives"
	if h.Sending {
		direction = "sends"
	}
	var partners []int32
	f := s.newItem("together:"+name, KindHost, fmt.Sprintf("%s: %s %s on %s at once, %s one by one (%s)", name,
		direction,
		s.bandwidth(h.Together), units.Count(rails, "rail"), s.bandwidth(h.Alone), lessThan(h.Together, h.Alone)),
		sharedByPorts)
	f.Alternatives = []string{"a link or switch that its rails share"}
	for _, e := range h.Exchanges {
		if e.Sending != h.Sending || isShort(e.Partner) {
			continue
		}
		pair := [2]int{e.Partner, h.Rank}
		if e.Sending {
			slices.Reverse(pair[:])
		}
		partners, f.Pairs = append(partners, s.HostOf[e.Partner]), append(f.Pairs, pair)
	}
	partners = sortedSet(partners)
	f.setTimes(bytes/h.Together, bytes/(h.Alone*others))
	f.Evidence = append([]string{fmt.Sprintf("That is with its best partner. "+
		"Other nodes keep %.0f%% of their rails' sum.", math.Floor(100*others))}, s.citeHost(host)...)
	switch {
	case len(partners) < minPartners:
		f.doubt = "but its partners fall short too, so they may share a link"
	case s.coreExplains(h, others):
		f.doubt = "but its ranks did not have their cores to themselves"
	default:
		f.Cause = CauseRate
		f.cite(fmt.Sprintf("%d of its partners are fast with others. No retest confirms it.", len(partners)))
	}
	s.name(&f, host)
	return f
}

// coreExplains reports whether a host would keep up with the others if its rank, which drives all its rails,
// had not waited for its core. Other work need not have hit every host at the same moment.
func (s *sweepChecker) coreExplains(h *load.RailHost, others float64) bool {
	bytes := float64(s.sweep.MessageBytes)
	withinWait := bytes/h.Together-dip.CoreWait(s.sweep.MessageBytes) <= bytes/(h.Alone*others)
	withinLoad := !s.mostWaitForCores() || h.Kept() >= others*(1-s.coreLoad(h.Rank))
	return s.waitsForCores(s.HostOf[h.Rank]) && withinWait && withinLoad
}

// allSlowTogether words a shortfall that sets no host apart. That is how they are built.
func (s *sweepChecker) allSlowTogether(usual load.Exchange, rails int) item {
	bytes := float64(s.sweep.MessageBytes)
	it := s.newItem("fabric:together", KindFabric, fmt.Sprintf("Most hosts: %s on %s at once, %s one by one (%s)",
		s.bandwidth(usual.Together), units.Count(rails, "rail"), s.bandwidth(usual.Alone),
		lessThan(usual.Together, usual.Alone)),
		"Look at what the rails share by design: a PCIe switch, memory, the rank's cores, or links of the fabric.")
	it.closed = advisory
	it.setTimes(bytes/usual.Together, bytes/usual.Alone)
	return it
}
