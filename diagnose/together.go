package diagnose

import (
	"fmt"
	"math"
	"slices"

	"linktest/internal/base/units"
	"linktest/internal/facts/load"
)

const sharedByPorts = "Check what its ports share: the width and speed of their PCIe links and switch, " +
	"the memory channels, and the cores."

// checkRailsTogether reports the hosts whose ports carry less at once than one by one.
func (s *sweepChecker) checkRailsTogether() error {
	rails, err := load.Together(s.Run, s.a.Sweep)
	if err != nil || len(rails.Hosts) == 0 {
		return err
	}
	kinds, kept := s.kinds(), map[string][]float64{}
	for _, host := range rails.Hosts {
		kept[kinds[host.Rank]] = append(kept[kinds[host.Rank]], host.Kept())
	}
	standards := map[string]float64{}
	for kind, shares := range kept {
		standards[kind] = min(nearBest(shares), 1)
	}
	short := map[int]bool{} // by rank
	for _, host := range rails.Hosts {
		short[host.Rank] = host.Kept()*(1+s.limits.Threshold) < standards[kinds[host.Rank]]
	}
	found := false
	for _, host := range rails.Hosts {
		if short[host.Rank] {
			s.reportSlowTogether(&host, len(rails.Sweeps), standards[kinds[host.Rank]], short)
			found = true
		}
	}
	if usual := rails.Usual(); !found && usual.Kept()*(1+s.limits.Threshold) < 1 {
		s.reportAllSlowTogether(usual, len(rails.Sweeps))
	}
	return nil
}

// reportSlowTogether words a host that keeps less of its rails' sum than the share that others keep.
func (s *sweepChecker) reportSlowTogether(h *load.RailHost, rails int, others float64, short map[int]bool) {
	// A host is accused on the word of so many partners that are fast with somebody else.
	const witnesses = 2
	host, bytes := s.HostOf[h.Rank], float64(s.sweep.MessageBytes)
	name, direction := s.Hosts[host].Name, "receives"
	if h.Sending {
		direction = "sends"
	}
	var partners []int32
	f := Finding{ID: "together:" + name, Kind: KindHost, Severity: Fault, Cause: CauseRate, Sweep: s.a.Sweep,
		Summary: fmt.Sprintf("%s: %s %s on %s at once, %s one by one (%s)", name, direction, s.bandwidth(h.Together),
			units.Count(rails, "rail"), s.bandwidth(h.Alone), slower(1/h.Kept())),
		Alternatives: []string{"a link or switch that its rails share"}, Remedy: sharedByPorts}
	for _, e := range h.Exchanges {
		if e.Sending != h.Sending || short[e.Partner] {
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
	doubt := ""
	switch {
	case len(partners) < witnesses:
		doubt = "but its partners fall short too, so they may share a link"
	case s.waitsForCores(host) && (!s.mostWaitForCores() || s.coreExplains(h, others)):
		doubt = "but its ranks did not have their cores to themselves"
	}
	if doubt != "" {
		f.Severity, f.Cause = Warning, ""
		s.name(&f, host)
		s.addDoubt(f, doubt)
		return
	}
	f.Evidence = append(f.Evidence, fmt.Sprintf("%d of its partners are fast with others. No retest confirms it.",
		len(partners)))
	s.name(&f, host)
	s.add(f)
}

// coreExplains reports whether a host would keep up with the others, given the time that other work took of its core.
// One rank drives all its rails, and the other work need not have hit every host at the same moment.
func (s *sweepChecker) coreExplains(h *load.RailHost, others float64) bool {
	return h.Kept() >= others*(1-s.coreLoad(h.Rank))
}

// reportAllSlowTogether words a shortfall that sets no host apart. That is how they are built.
func (s *sweepChecker) reportAllSlowTogether(usual load.Exchange, rails int) {
	bytes := float64(s.sweep.MessageBytes)
	f := Finding{ID: "fabric:together", Kind: KindFabric, Severity: Warning, Sweep: s.a.Sweep,
		Summary: fmt.Sprintf("Most hosts: %s on %s at once, %s one by one (%s)", s.bandwidth(usual.Together),
			units.Count(rails, "rail"), s.bandwidth(usual.Alone), slower(1/usual.Kept())),
		Remedy: "Look at what the rails share by design: a PCIe switch, memory, the rank's cores, " +
			"or links of the fabric."}
	f.setTimes(bytes/usual.Together, bytes/usual.Alone)
	s.add(f)
}
