package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/units"
	"linktest/results"
)

// sweepChecker turns the analysis of a sweep into findings.
type sweepChecker struct {
	*checker
	a      *model.Analysis
	sweep  *results.Sweep
	before *sweepChecker // of the like sweep of the baseline, or nil

	ports   []nominalPort // by end
	topRate float64       // of the fastest port, or 0
}

func (s *sweepChecker) check() {
	s.measured += s.a.Measured
	s.drawSwitches()
	s.reportFailures()
	s.reportSlow()
	s.reportLoss()
	s.reportDips()
	s.reportCableSpeeds()
	s.reportGenerations()
	s.checkLimits()
	s.reportUnexplained()
	s.reportCongestion()
	s.reportWithinHosts()
	s.reportBusyAndJitter()
	s.reportTopology()
	s.noteStanding()
	s.noteSpeeds()
	s.noteRail()
	s.noteLoneRates()
	s.reportAllReduce()
	s.noteCoverage()
	s.compareWithBaseline()
}

// hostsCompared returns how many hosts have a time to another.
func (s *sweepChecker) hostsCompared() int {
	var ends []int32
	for end, standing := range s.a.Between.Standing {
		if !math.IsNaN(standing.Time) && model.OnNetwork(s.sweep) {
			ends = append(ends, int32(end))
		}
	}
	return len(s.hostsOf(ends))
}

func (s *sweepChecker) noteStanding() {
	compared := s.hostsCompared()
	s.compared = max(s.compared, compared)
	blind := map[int32]float64{}
	for end, standing := range s.a.Between.Standing {
		h := s.a.Ends[end].Host
		if math.IsNaN(standing.Slowdown) {
			continue
		}
		if host := &s.result.Hosts[h]; !(host.Slowdown > standing.Slowdown) {
			host.Slowdown = standing.Slowdown
		}
		if compared >= minHosts {
			s.proven[h] = s.proven[h] || standing.Sound
			blind[h] = max(blind[h], standing.Blind)
		}
	}
	for h, factor := range blind {
		s.blind[h] = min(s.blind[h], factor)
	}
}

// reportUnexplained words what was slow, and neither explained nor cleared. Such a run is not healthy.
func (s *sweepChecker) reportUnexplained() {
	study := s.a.Between
	// Where retests cleared some slow pairs, or many have a finding already, those that got none
	// are taken to be more of the same.
	leads := slices.DeleteFunc(slices.Clone(study.Unexplained), func(l model.Lead) bool {
		return l.Retests == 0 && (study.Congestion != nil || s.finding(s.pathsSubject().id) != nil)
	})
	if len(leads) > 0 && !s.hasFullBandwidth("") {
		f := Finding{ID: "pair:unexplained", Kind: KindPair, Severity: Warning, Sweep: s.a.Sweep, Remedy: retestRemedy,
			Alternatives: []string{"congestion or a passing disturbance"}}
		for _, l := range leads[:min(len(leads), maxListed)] {
			f.Pairs = append(f.Pairs, [2]int{l.From, l.To})
		}
		subject := fmt.Sprintf("%s, the worst %s", units.Count(len(leads), "slow pair"), s.pairNames(f.Pairs[:1]))
		if len(leads) == 1 {
			s.name(&f, s.HostOf[leads[0].From], s.HostOf[leads[0].To])
			f.ID, subject = "pair:"+joinSorted(f.Hosts), "The link between "+list(f.Hosts)
		}
		f.setTimes(leads[0].Measured, leads[0].Expected)
		f.Summary = subject + ": " + s.against(s.sweep.MessageBytes, leads[0].Measured, leads[0].Expected,
			"other pairs")
		s.addDoubt(f, "but too few measurements show it")
	}
	var untested []string
	f := Finding{ID: "fabric:untested", Kind: KindFabric, Severity: Warning, Sweep: s.a.Sweep, Remedy: retestRemedy}
	for _, part := range study.Untested {
		if part.Kind == model.Port {
			s.doubted[s.a.Ends[part.A].Host] = true
		}
		if part.Kind != model.Cable && part.Kind != model.Bundle && part.Kind != model.Core {
			untested = append(untested, s.subject(part, false).words)
		}
	}
	if len(untested) > 0 {
		f.Summary, f.Alternatives = "Never seen at full speed: "+list(untested), untested
		s.addDoubt(f, "and the retests did not settle why")
	}
}

const retestRemedy = "Run the test again with more retests (--num-slowest), or with --serial-tests."

// addDoubt adds a finding that makes the verdict inconclusive.
func (c *checker) addDoubt(f Finding, why string) {
	// The model weighs one part against another. It has no odds for a fault against load, noise or distance.
	f.Confidence = nil
	c.doubts = append(c.doubts, f.Summary+", "+why+".")
	c.add(f)
}

// reportCongestion words what was slow in the sweep and is fine alone. It blames no hardware.
func (s *sweepChecker) reportCongestion() {
	c := s.a.Between.Congestion
	if !c.Widespread() {
		return
	}
	s.congested = true
	subject := percent(c.Share) + " of the pairs"
	if c.Part.Kind != model.Fabric && c.Part.Kind != model.Pair {
		x := s.subject(c.Part, false)
		if own := s.finding(x.id); c.Part.Kind == model.Port && own != nil && own.Severity == Fault {
			return // flows queue at a faulty port, and that is no news
		}
		subject += ", through " + x.words + ","
	}
	f := Finding{ID: "congestion", Kind: KindCongestion, Severity: Warning, Sweep: s.a.Sweep, Pairs: c.Examples,
		Summary: subject + " were slow under load, and are fine alone",
		Evidence: []string{fmt.Sprintf("Of those, %s had %s in the sweep and %s alone.",
			units.Count(c.Eased, "retested pair"), s.speed(c.Loaded), s.speed(c.Alone))},
		Remedy: "Look at routing and oversubscription, not at hardware. --serial-tests measures without collisions."}
	f.setTimes(c.Loaded, c.Alone)
	if c.Part.Kind == model.Uplink {
		f.Switches = s.subject(c.Part, false).switches
	}
	if factor := s.declared.Oversubscription; factor > 1 {
		f.Severity = Note
		f.Evidence = append(f.Evidence, "The site declares an oversubscription of "+threeDigits(factor)+".")
	}
	if s.Run.Settings.Serial {
		f.ID, f.Kind, f.Summary = "jitter", KindJitter, subject+" were slow for a while, and fine when measured again"
		f.Remedy = "Look for other traffic or work at that time; a soak shows whether it comes back."
	}
	s.add(f)
}

// reportWithinHosts words what is slow among the ranks of one host, in which the network plays no part.
func (s *sweepChecker) reportWithinHosts() {
	for _, c := range s.a.Within.Slow {
		if c.Status < model.Found || len(s.Hosts) == 1 {
			continue
		}
		f, x := s.start(c, Warning)
		f.ID, f.Kind = "within:"+f.Hosts[0], KindHost
		f.setTimes(c.Measured, c.Expected)
		f.Summary = x.title() + ", within the host: " +
			s.against(s.sweep.MessageBytes, c.Measured, c.Expected, x.others)
		f.Remedy = "The network plays no part in this: check the host's load, clock rates, memory and devices."
		s.add(f)
	}
}

// reportBusyAndJitter words the hosts whose links are sound, but whose cores make them slow or unsteady.
func (s *sweepChecker) reportBusyAndJitter() {
	// Samples that deviate by this share of their mean, and by so many times what is usual, scatter.
	const scatterShare, scatterFactor = 0.2, 5
	var scatters []float64
	shared := 0
	for _, standing := range s.a.Between.Standing {
		if standing.Scatter >= 0 {
			scatters = append(scatters, standing.Scatter)
		}
		if standing.Shared {
			shared++
		}
	}
	usual := model.Median(scatters)
	for e, standing := range s.a.Between.Standing {
		end, host := int32(e), s.a.Ends[e].Host
		f := Finding{Severity: Warning, Sweep: s.a.Sweep}
		switch {
		case !standing.Sound || 2*shared > len(s.a.Ends):
			continue // where most ranks wait for cores, all means scatter
		case standing.Shared && standing.Slowdown > 1+s.limits.Threshold:
			f.ID, f.Kind = "busy:"+s.Hosts[host].Name, KindBusy
			f.setTimes(standing.Mean, standing.Expected)
			f.Summary = s.endName(end) + ": " +
				s.against(s.sweep.MessageBytes, standing.Mean, standing.Expected, "other nodes") +
				", but its ranks did not have their cores to themselves"
			f.Remedy = "End what else runs on the host, give each rank a core, and run the test again."
		case s.finding("tail:"+s.Hosts[host].Name) != nil:
			continue // which says why its times scatter
		case standing.Scatter > max(scatterShare, scatterFactor*usual):
			f.ID, f.Kind = "jitter:"+s.Hosts[host].Name, KindJitter
			f.Summary = fmt.Sprintf("%s: its times scatter by %s, those of other nodes by %s",
				s.endName(end), percent(standing.Scatter), percent(usual))
			f.Remedy = jitterRemedy
		default:
			continue
		}
		f.Evidence = s.citeHost(host)
		s.name(&f, host)
		s.add(f)
	}
}

const jitterRemedy = "Look for daemons, interrupts and power saving on its cores, and for retransmissions on its link."

// reportTopology words where the topology or the routes were not believed.
func (s *sweepChecker) reportTopology() {
	if s.hostsCompared() == 0 {
		return
	}
	note := func(id, summary, remedy string) Finding {
		return Finding{ID: "topology:" + id, Kind: KindFabric, Severity: Note, Sweep: s.a.Sweep, Summary: summary,
			Remedy: remedy}
	}
	if s.a.Unplaced {
		s.add(note("adapters",
			"The topology is left aside: hosts have adapters on several switches, "+
				"and none has the name or LID that the run recorded",
			"Test with --mode ibverbs, which records LIDs, and save the topology right after the run."))
	}
	if doubt := cmp.Or(s.routesDoubt, s.a.RoutesDoubt); doubt != "" {
		s.add(note("routes", "No cable is accused, since "+doubt,
			"To name cables, save ibnetdiscover's and dump_fts's output right after a run with static routing."))
	}
	for _, end := range s.a.Misplaced {
		host, layout := s.a.Ends[end].Host, s.a.Layout
		where := "another leaf"
		if layout.Knows(end) {
			where = list(s.groupNames(int(layout.Leaf(end))))
		}
		listed := layout.Map.Switches[layout.Map.Adapters[layout.Adapter[end]].Switch].Name
		f := note(s.Hosts[host].Name, fmt.Sprintf("The topology has %s on %s, but its times show it on %s",
			s.endName(end), listed, where), "Check where it is plugged in, and correct the topology.")
		s.name(&f, host)
		s.add(f)
	}
}
