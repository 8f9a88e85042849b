package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"linktest/diagnose/internal/locate"
	"linktest/internal/units"
	"linktest/results"
)

// sweepChecker turns the analysis of a sweep into findings.
type sweepChecker struct {
	*checker
	a        *locate.Analysis
	sweep    *results.Sweep
	rate     float64        // the nominal rate of most ports, or NaN
	excused  map[int32]bool // hosts that were slow because they were busy, or only under load
	flapping map[string]bool
}

func (s *sweepChecker) check() {
	var rates []float64
	for i := range s.a.Ends {
		if rate := s.a.Ends[i].Device.Rate; rate > 0 {
			rates = append(rates, rate)
		}
	}
	s.rate, s.excused, s.flapping = locate.Median(rates), map[int32]bool{}, map[string]bool{}
	s.measured += s.a.Measured
	s.drawSwitches()
	s.reportFailures()
	s.reportDips()
	s.reportSlow()
	s.checkLimits()
	s.reportOddities()
	s.noteStanding()
}

func (s *sweepChecker) noteStanding() {
	s.compared, s.loaded = max(s.compared, s.a.Compared), s.loaded || s.a.Loaded
	var unreached []string
	for end, standing := range s.a.Standing {
		h := s.a.Ends[end].Host
		if math.IsNaN(standing.Slowdown) {
			unreached = append(unreached, s.Hosts[h].Name)
			continue
		}
		if host := &s.result.Hosts[h]; !(host.Slowdown > standing.Slowdown) {
			host.Slowdown = standing.Slowdown
		}
		if s.a.Compared >= minHosts {
			s.proven[h], s.doubted[h] = true, s.doubted[h] || !standing.Proven || standing.Slowdown > max(2, math.Exp(s.a.Least))
		}
	}
	if s.a.Compared >= minHosts {
		s.bar = min(s.bar, s.a.HostBar)
	}
	if s.a.NoControl == 0 {
		return
	}
	s.add(Finding{Kind: KindFabric, Severity: Note, Sweep: s.a.Sweep,
		Summary: units.Count(int(s.a.NoControl), "cell") + " went untested because the ranks could not meet on the management network",
		Remedy:  "Check the management network and its firewall; this says nothing about the fabric."})
	if len(unreached) > 0 && s.a.Network() && len(s.Hosts) > 1 && s.sweep.Hosts == 0 {
		s.doubts = append(s.doubts, fold(unreached)+" could not be tested, for want of a control connection.")
	}
}

// reportSlow words the suspects for slowness.
func (s *sweepChecker) reportSlow() {
	var ranks, ends []*locate.Suspect
	for _, x := range s.a.Suspects {
		switch {
		case x.Shape == locate.ARank:
			ranks = append(ranks, x)
		case x.Shape == locate.AnEnd && x.Status != locate.Cleared:
			ends = append(ends, x)
		case x.Status == locate.Cleared:
			s.reportCleared(x)
		default:
			s.reportSuspect(x)
		}
	}
	s.reportEnds(ends)
	s.reportRanks(ranks)
	if s.a.Unplaced && s.a.Compared > 0 {
		s.add(Finding{Kind: KindFabric, Severity: Note, Sweep: s.a.Sweep,
			Summary: "The topology is left aside: hosts have adapters on several switches, and none has the name or LID that the run recorded",
			Remedy:  "Test with --mode ibverbs, which records LIDs, and save the topology right after the run."})
	}
	if doubt := cmp.Or(s.routesDoubt, s.a.RoutesDoubt); doubt != "" && s.a.Compared > 0 {
		s.add(Finding{Kind: KindFabric, Severity: Note, Sweep: s.a.Sweep, Summary: "No cable is accused, since " + doubt,
			Remedy: "To name cables, save ibnetdiscover's and dump_fts's output right after a run with static routing."})
	}
}

// reportEnds names hosts, unless they are most of them and not far behind: then they may just be the older ones.
func (s *sweepChecker) reportEnds(ends []*locate.Suspect) {
	var hosts []int32
	var levels []float64
	slowEnds := map[int32]int{}
	for _, x := range ends {
		h := s.a.Ends[x.Ends[0]].Host
		if slowEnds[h] == 0 {
			hosts = append(hosts, x.Ends[0])
		}
		slowEnds[h], levels = slowEnds[h]+len(s.a.Ends[x.Ends[0]].Ranks), append(levels, x.Level)
	}
	if level := locate.Median(levels); 2*len(hosts) > s.a.Compared && level < math.Ln2 {
		f := Finding{Kind: KindFabric, Severity: Warning, Sweep: s.a.Sweep,
			Summary: fmt.Sprintf("Most hosts are %s than the rest: %s", slower(level), fold(s.hostNames(hosts))),
			Remedy:  "If the hosts or adapters are of two kinds, test each kind by itself; else compare their settings."}
		s.doubts = append(s.doubts, f.Summary+".")
		s.add(f)
		return
	}
	for _, x := range ends {
		h := s.a.Ends[x.Ends[0]].Host
		if s.sweep.Rail == "" && slowEnds[h] == len(s.Hosts[h].Ranks) {
			// All its adapters are slow, so it is the host.
			s.a.Ends[x.Ends[0]].Ranks = s.Hosts[h].Ranks
		}
		s.reportSuspect(x)
	}
}

func (s *sweepChecker) reportSuspect(x *locate.Suspect) {
	severity := Fault
	if x.Status == locate.Unclear || x.Tier {
		severity = Warning
	}
	f, subject := s.culprit(x, severity)
	f.Summary = subject + " is " + slower(x.Level) + " than its like" + s.side(x)
	f.Evidence = append(s.evidence(x), f.Evidence...)
	switch {
	case s.blameLoad(&f, x):
	case x.Tier && x.Shape == locate.AScatter && len(x.Groups) == 0:
		f.Kind, f.Severity, f.Confirmed = KindFabric, Note, false
		f.Summary = fmt.Sprintf("%.0f%% of the pairs are %s than the others, and are taken for a further tier", 100*x.Background, slower(x.Level))
		f.Remedy = "Give --topology to have each tier judged by itself."
	case x.Tier:
		f.Alternatives = append(f.Alternatives, "a healthy tier that no topology shows")
		s.doubts = append(s.doubts, f.Summary+", which is a fault or a further tier; a full topology tells which.")
	case x.Status == locate.Unclear && x.Quiet:
		f.Alternatives = append(f.Alternatives, "something else on those pairs' paths")
		f.Remedy = "Run the test again with more retests (--num-slowest), or with --serial-tests."
		s.doubts = append(s.doubts, f.Summary+", but too few measurements show it.")
	case x.Status == locate.Unclear:
		f.Alternatives = append(f.Alternatives, "congestion or a passing disturbance")
		f.Remedy = "Run the test again with retests (--num-slowest), or with --serial-tests."
		s.doubts = append(s.doubts, f.Summary+", but too few measurements show it.")
	case x.Status == locate.Clear && !s.Run.Settings.Serial && x.Shape != locate.AnEnd:
		f.Alternatives = append(f.Alternatives, "congestion, since it was not retested alone")
	}
	s.add(f)
}

// blameLoad turns a finding on a host or pair into one on a busy host, if the host was busy and its link shows nothing wrong.
func (s *sweepChecker) blameLoad(f *Finding, x *locate.Suspect) bool {
	if x.Shape != locate.AnEnd {
		return false
	}
	h := s.a.Ends[x.Ends[0]].Host
	if !slices.ContainsFunc(s.a.Ends[x.Ends[0]].Ranks, s.busyCore) || s.linkErrors(h) || s.underRate(x.Ends[0]) {
		return false
	}
	f.Kind, f.Severity, f.Confirmed, s.excused[h] = KindBusy, Warning, false, true
	f.Summary += ", but it was busy"
	f.Remedy = "End what else runs on the host, and run the test again."
	return true
}

// side says in which direction a suspect is slow, if only in one.
func (s *sweepChecker) side(x *locate.Suspect) string {
	side := x.OneSided()
	switch {
	case side == locate.Both:
		return ""
	case x.Shape == locate.APair:
		return ", in the direction from " + s.endName(x.Ends[side-locate.Out])
	case x.Shape == locate.ACable:
		lane := s.router.Lanes[x.Lane]
		return ", in the direction from " + s.topology.Switches[lane.From].Name
	case side == locate.Out:
		return " when sending"
	}
	return " when receiving"
}

func (s *sweepChecker) evidence(x *locate.Suspect) []string {
	size := units.Size(s.sweep.MessageBytes)
	sentences := []string{fmt.Sprintf("%d of %s through it are slow: %s takes %s, against %s in like cells that avoid it, of which %.0f%% are slow.",
		x.Slow, units.Count(x.Cells, "examined cell"), size, s.speed(x.Through), s.speed(x.Normal), 100*x.Background)}
	if x.Shape == locate.AScatter {
		sentences[0] = fmt.Sprintf("At least %s: %s takes %s, against %s in like pairs.", units.Count(x.Slow, "pair"), size, s.speed(x.Through), s.speed(x.Normal))
	}
	if x.Quiet {
		sentences[0] = fmt.Sprintf("Pairs collided in the sweep, so only retests count: %d of %s through it are slow with %s.",
			x.Slow, units.Count(x.Cells, "retested pair"), size)
	}
	if x.Retests > 0 {
		sentences = append(sentences, fmt.Sprintf("Alone, in %s, it takes %s, against %s for good pairs.",
			units.Count(x.Retests, "retest"), s.speed(x.Retested), s.speed(x.Control)))
	}
	if x.Sending > 0 && x.Receiving > 0 {
		sentences = append(sentences, fmt.Sprintf("One way, %s sends in %s and receives in %s.", s.endName(x.Ends[0]), s.speed(x.Sending), s.speed(x.Receiving)))
	}
	if s.a.Shared {
		sentences = append(sentences, "Ranks shared cores. To leave out the wait for one, these figures are not means: each is a cell's mean less one deviation.")
	}
	return sentences
}

// reportCleared words what was slow in the sweep and is fine alone. It blames no hardware.
func (s *sweepChecker) reportCleared(x *locate.Suspect) {
	named, subject := s.culprit(x, Note)
	if s.flapping[subject] {
		return
	}
	named.Summary, named.Evidence = subject+" was "+slower(x.Level)+" than its like", append(s.evidence(x), named.Evidence...)
	if s.blameLoad(&named, x) {
		s.add(named)
		return
	}
	f := Finding{Kind: KindCongestion, Severity: Warning, Sweep: s.a.Sweep, Pairs: x.Examples, Evidence: named.Evidence,
		Summary: named.Summary + " under load, and is fine alone",
		Remedy:  "Look at routing and oversubscription, not at hardware. Collisions can hide a weak cable; --serial-tests measures without them."}
	if x.Shape == locate.AScatter && (x.Background < 0.02 || s.a.Shared) {
		f.Severity = Note
	}
	if s.Run.Settings.Serial {
		f.Kind, f.Summary = KindJitter, named.Summary+" for a while, and was fine when measured again"
		f.Remedy = "Look for other traffic or work at that time; a soak shows whether it comes back."
	}
	if x.Shape == locate.AnEnd {
		s.excused[s.a.Ends[x.Ends[0]].Host] = true
	}
	s.add(f)
}

// reportRanks words ranks that are slow although others on the same adapter are not.
func (s *sweepChecker) reportRanks(suspects []*locate.Suspect) {
	suspects = slices.DeleteFunc(suspects, func(x *locate.Suspect) bool { return x.Status < locate.Clear })
	if len(suspects) == 0 {
		return
	}
	f := Finding{Kind: KindBusy, Severity: Warning, Sweep: s.a.Sweep, Evidence: s.evidence(suspects[0]), Pairs: suspects[0].Examples,
		Remedy: "Look at what shares those ranks' cores, and at how far the cores are from the adapter."}
	var ends []int32
	var ranks []int
	var names []string
	for _, x := range suspects {
		ends, ranks, names = append(ends, x.Ends[0]), append(ranks, x.Rank), append(names, fmt.Sprint(x.Rank))
	}
	s.name(&f, s.hostsOf(ends)...)
	f.Ranks = ranks
	f.Summary = fmt.Sprintf("On %s, some ranks (%s) are %s than the others of their host", fold(f.Hosts), list(names), slower(suspects[0].Level))
	s.add(f)
}

// reportDips words what a soak saw come and go.
func (s *sweepChecker) reportDips() {
	for _, x := range s.a.Dips {
		f, subject := s.culprit(x, map[locate.Status]Severity{locate.Minor: Note, locate.Unclear: Warning, locate.Clear: Fault}[x.Status])
		evidence := []string{fmt.Sprintf("In %s of %d, a message took %s instead of the same pairs' usual %s.",
			units.Count(len(x.Steps), "step"), len(s.sweep.Steps), s.speed(x.Through), s.speed(x.Normal))}
		if when := s.when(x.Steps); when != "" {
			evidence = append(evidence, when)
		}
		f.Evidence = append(evidence, f.Evidence...)
		f.Summary = fmt.Sprintf("%s had %s, in which it was %s", subject, units.Count(x.Episodes, "dip"), slower(x.Level))
		switch {
		case x.Status == locate.Minor:
			f.Kind, f.Summary = KindJitter, units.Count(x.Slow, "passing dip")+", with no common cause"
			f.Remedy = "None is needed unless they gather on one link in a longer soak."
		case s.blameLoad(&f, x):
		case x.Status == locate.Unclear:
			f.Kind, f.Remedy = KindJitter, "That is too seldom to call it a fault; a longer soak shows whether it comes back."
		}
		s.flapping[subject] = true
		s.add(f)
	}
}

// reportOddities words what is worth knowing and no fault of the network.
func (s *sweepChecker) reportOddities() {
	for _, x := range s.a.Inside {
		f := Finding{Kind: KindHost, Severity: Warning, Sweep: s.a.Sweep, Pairs: x.Examples, Evidence: s.evidence(x)[:1],
			Remedy: "The network plays no part in this: check the host's load, clock rates, memory and devices."}
		s.name(&f, s.a.Ends[x.Ends[0]].Host)
		f.Summary = fmt.Sprintf("Among its own ranks, %s is %s than other hosts", f.Hosts[0], slower(x.Level))
		if x.Shape == locate.ARank {
			f.Summary = fmt.Sprintf("Rank %d is %s than its like with the other ranks of %s", x.Rank, slower(x.Level), f.Hosts[0])
			f.Ranks = []int{x.Rank}
		}
		s.add(f)
	}
	for _, j := range s.a.Jittery {
		f := Finding{Kind: KindJitter, Severity: Warning, Sweep: s.a.Sweep, Summary: s.endName(j.End) + " has a normal mean, but its times scatter",
			Remedy: "Look for daemons, interrupts and power saving on its cores, and for retransmissions on its link."}
		f.Evidence = append([]string{fmt.Sprintf("Their standard deviation is %.0f%% of the mean, against %.0f%% elsewhere.", 100*j.Spread, 100*j.Usual)}, s.citeEnd(j.End)...)
		s.name(&f, s.a.Ends[j.End].Host)
		s.add(f)
	}
	for end := range int32(len(s.a.Ends)) {
		if s.underRate(end) && s.a.Standing[end].Proven {
			f := Finding{Kind: KindHost, Severity: Warning, Sweep: s.a.Sweep, Evidence: s.citeEnd(end),
				Summary: "The port of " + s.endName(end) + " has a lower rate than most, though this test does not feel it",
				Remedy:  "Test with large messages, and check the port's cable and settings."}
			s.name(&f, s.a.Ends[end].Host)
			s.add(f)
		}
	}
}
