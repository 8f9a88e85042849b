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

// sweepChecker turns the analysis of a sweep into items.
type sweepChecker struct {
	*checker
	a      *model.Analysis
	sweep  *results.Sweep
	before *sweepChecker // of the like sweep of the baseline, or nil

	ports   []nominalPort // by end
	topPort nominalPort   // the fastest
}

// studied is what is kept of a sweep of pairs or rings, for what compares sweeps or sums them up.
type studied struct {
	index     int
	sweep     *results.Sweep
	ends      []model.End
	onNetwork bool             // it has times between hosts; else what follows is of those within hosts
	endStats  []model.EndStats // by end
	good      model.Class      // the nearest
	samples   int              // behind that
	topRate   float64          // nominal, of the fastest port; or 0
	slowParts []string         // their IDs
	congested bool
	compared  bool // with the baseline
}

// study returns the flows between hosts, or if there are none, those within hosts.
func (s *sweepChecker) study() *model.Study {
	if model.OnNetwork(s.sweep) && !math.IsInf(s.a.Between.FastestTime(), 1) {
		return s.a.Between
	}
	return s.a.Within
}

func (s *sweepChecker) summary() *studied {
	study := s.study()
	summary := &studied{index: s.a.Sweep, sweep: s.sweep, ends: s.a.Ends, onNetwork: study == s.a.Between,
		endStats: study.Stats, good: study.Nearest(), samples: study.Samples, topRate: s.topPort.rate,
		congested: study.Congestion.Widespread(), compared: s.canCompare()}
	for _, c := range s.a.Between.Slow {
		summary.slowParts = append(summary.slowParts, s.subject(c.Part, c.Share < 1).id)
	}
	return summary
}

// detectors returns those of a sweep of pairs or rings. Each sees the items of the ones before it.
func (s *sweepChecker) detectors() []func() []item {
	return []func() []item{s.failures, s.slowParts, s.lossyParts, s.dips, s.slowCables, s.slowPorts, s.slowPairs,
		s.neverFast, s.fastPair, s.lastingSlowdown, s.doubtedUplinks, s.oneSided, s.missedLimits, s.congestion,
		s.busyAndJitter, s.topologyNotes, s.failedAllReduce, s.changes}
}

// newItem returns one that this sweep shows.
func (s *sweepChecker) newItem(id string, kind Kind, summary, remedy string) item {
	return item{Finding: Finding{ID: id, Kind: kind, Sweep: s.a.Sweep, Summary: summary, Remedy: remedy}}
}

const retestRemedy = "Run the test again with more retests (--num-slowest, --retest-time), or with --serial-tests."

// outliers returns the slow flows that nothing explains or clears.
func (s *sweepChecker) outliers() []model.Outlier {
	// Once so many slow pairs were fast when retested, those that got no retest are taken to be more of the same.
	const enoughCleared = 32
	congestion := s.a.Between.Congestion
	sampled := congestion.Widespread() || congestion != nil && len(congestion.FastAlone) >= enoughCleared
	return slices.DeleteFunc(slices.Concat(s.a.Between.Unexplained, s.a.Within.Unexplained), func(l model.Outlier) bool {
		return l.Retests == 0 && sampled || s.HostOf[l.From] == s.HostOf[l.To] && s.isSlowOnNetwork(l.From, l.To)
	})
}

// slowPairs returns an item for each outlier, or one for them all if they are many.
func (s *sweepChecker) slowPairs() (items []item) {
	outliers := s.outliers()
	each := 1
	if len(outliers) > maxSeparate {
		each = len(outliers)
	}
	for some := range slices.Chunk(outliers, each) {
		it := s.newItem("pair:unexplained", KindPair, "", retestRemedy)
		it.doubt, it.Alternatives = "but too few measurements show it", []string{"congestion or a passing disturbance"}
		for i, l := range some {
			it.doubted = append(it.doubted, s.HostOf[l.From], s.HostOf[l.To])
			it.Connections = append(it.Connections, [2]int{l.From, l.To})
			if i < maxListed {
				it.Pairs = append(it.Pairs, [2]int{l.From, l.To})
			}
		}
		subject := fmt.Sprintf("%s, the worst %s", units.Count(len(some), "slow pair"), s.pairNames(it.Pairs[:1]))
		if len(some) == 1 && it.doubted[0] != it.doubted[1] {
			s.name(&it, it.doubted...)
			it.ID, subject = "pair:"+joinSorted(it.Hosts), "The link between "+list(it.Hosts)
		}
		it.setTimes(some[0].Measured, some[0].Expected)
		it.Summary = subject + ": " + s.against(s.sweep.MessageBytes, some[0].Measured, some[0].Expected, "other pairs")
		items = append(items, it)
	}
	return items
}

// neverFast returns an item for the parts that collisions hid in the sweep, and that got no retest.
func (s *sweepChecker) neverFast() []item {
	it := s.newItem("fabric:untested", KindFabric, "", retestRemedy)
	for _, part := range s.a.Between.Untested {
		if part.Kind == model.Port {
			it.doubted = append(it.doubted, s.a.Ends[part.A].Host)
		}
		if part.Kind != model.Bundle && part.Kind != model.Core {
			it.Alternatives = append(it.Alternatives, s.subject(part, false).words)
		}
	}
	if len(it.Alternatives) == 0 {
		return nil
	}
	it.Summary, it.doubt = "Never seen at full speed: "+list(it.Alternatives), "and the retests did not settle why"
	return []item{it}
}

// fastPair returns an item if a few flows show that the norm may be slow, and no limit says what is enough.
func (s *sweepChecker) fastPair() []item {
	fast := s.a.Between.Outrunning
	holdsForAll := func(t *limitTest) bool { return t.covers == nil }
	if fast == nil || slices.ContainsFunc(s.sweepLimits(), holdsForAll) {
		return nil
	}
	flag := minBandwidth
	if s.sweep.MessageBytes < model.BulkBytes {
		flag = maxLatency
	}
	pair := [][2]int{{fast.From, fast.To}}
	it := s.newItem("fabric:norm", KindFabric,
		"Most pairs: "+s.against(s.sweep.MessageBytes, fast.Expected, fast.Measured, s.pairNames(pair)),
		"Compare the hosts with those two, or test this size with what they should reach as --"+flag+".")
	it.Pairs, it.doubt, it.doubted = pair, "so most hosts may be slow", s.allHosts()
	it.setTimes(fast.Expected, fast.Measured)
	return []item{it}
}

// lastingSlowdown returns an item if pairs that had been fast were all slow in the last retests.
func (s *sweepChecker) lastingSlowdown() []item {
	lasting := slices.SortedFunc(slices.Values(s.a.Between.Lasting), func(p, q model.Outlier) int {
		return cmp.Compare(p.Measured, q.Measured)
	})
	if len(lasting) == 0 {
		return nil
	}
	median := lasting[(len(lasting)-1)/2]
	figures := s.against(s.sweep.MessageBytes, median.Measured, median.Expected, "good pairs")
	it := s.newItem("jitter:lasting", KindJitter, "The last "+units.Count(len(lasting), "pair")+" to be retested: "+figures,
		"Look for other traffic or work at that time, and run the test again.")
	it.doubt, it.doubted = "and nothing shows that this has passed", s.allHosts()
	it.setTimes(median.Measured, median.Expected)
	return []item{it}
}

// oneSided returns an item for each host whose row of the matrix is slow and whose column is not, or the other way
// round.
func (s *sweepChecker) oneSided() (items []item) {
	for e, endStats := range s.a.Between.Stats {
		if host := s.a.Ends[e].Host; endStats.OneSided {
			it := s.newItem("host:"+s.Hosts[host].Name, KindHost,
				s.endName(int32(e))+": with nearly every partner, the same one of the two cells is slow",
				"Test with --kernel unidirectional, which times each direction by itself.")
			it.doubt = "though both cross the same path"
			s.name(&it, host)
			items = append(items, it)
		}
	}
	return items
}

// congestion words what was slow in the sweep and is fine alone. It blames no hardware.
func (s *sweepChecker) congestion() []item {
	c := s.a.Between.Congestion
	if !c.Widespread() {
		return nil
	}
	subject, x := percent(c.Share)+" of the pairs", s.subject(c.Part, false)
	if c.Part.Kind == model.Port && s.hasFault(x.id) {
		return nil // flows queue at a faulty port, and that is no news
	}
	if c.Part.Kind != model.Fabric && c.Part.Kind != model.Pair {
		subject += ", through " + x.words + ","
	}
	it := s.newItem("congestion", KindCongestion, subject+" were slow under load, and are fine alone",
		"Look at routing and oversubscription, not at hardware. --serial-tests measures without collisions.")
	it.closed, it.Pairs = cleared, examples(c.FastAlone)
	it.cite(fmt.Sprintf("Of those, %s had %s in the sweep and %s alone.",
		units.Count(len(c.FastAlone), "retested pair"), s.speed(c.Loaded), s.speed(c.Alone)))
	it.setTimes(c.Loaded, c.Alone)
	if c.Part.Kind == model.Uplink {
		it.Switches = x.switches
	}
	if factor := s.declared.Oversubscription; factor > 1 {
		it.closed = declared
		it.cite("The site declares an oversubscription of " + threeDigits(factor) + ".")
	}
	if c.Uncontrolled {
		it.closed, it.doubt = unclosed, "but too few good pairs were retested to compare them with"
		it.doubted, it.Remedy = x.hosts, retestRemedy
		if !c.Part.IsEndpoint() {
			it.doubted = s.allHosts()
		}
	}
	if s.Run.Settings.Serial {
		it.ID, it.Kind, it.Summary = "jitter", KindJitter,
			subject+" were slow for a while, and fine when measured again"
		it.Remedy = "Look for other traffic or work at that time; a soak shows whether it comes back."
	}
	return []item{it}
}

const jitterRemedy = "Look for daemons, interrupts and power saving on its cores, and for retransmissions on its link."

// busyAndJitter words the hosts whose links seem sound, but whose cores make them slow or unsteady.
func (s *sweepChecker) busyAndJitter() (items []item) {
	// Samples that deviate by this share of their mean, and by so many times what is usual, scatter.
	const scatterShare, scatterFactor = 0.2, 5
	var scatters []float64
	shared := 0
	for _, endStats := range s.a.Between.Stats {
		if endStats.Scatter >= 0 {
			scatters = append(scatters, endStats.Scatter)
		}
		shared += count(endStats.Shared)
	}
	if 2*shared > len(s.a.Ends) {
		return nil // where most ranks wait for cores, all means scatter
	}
	usual := stats.Median(scatters)
	for e, endStats := range s.a.Between.Stats {
		end, host := int32(e), s.a.Ends[e].Host
		var it item
		switch name := s.Hosts[host].Name; {
		case !endStats.Sound:
			continue
		case endStats.Shared && endStats.Slowdown > 1+s.limits.Threshold:
			it = s.newItem("busy:"+name, KindBusy,
				s.endName(end)+": "+s.against(s.sweep.MessageBytes, endStats.Mean, endStats.Expected, "other nodes")+
					", but its ranks did not have their cores to themselves",
				"End what else runs on the host, give each rank a core, and run the test again.")
			it.setTimes(endStats.Mean, endStats.Expected)
			it.doubt = "so a slow link is not ruled out"
			if endStats.Time < endStats.Expected*(1+s.limits.Threshold) {
				it.closed = cleared // by its fastest messages
			}
		case endStats.Scatter > max(scatterShare, scatterFactor*usual) && s.byID["tail:"+name] == nil:
			it = s.newItem("jitter:"+name, KindJitter,
				fmt.Sprintf("%s: its times scatter by %s, those of other nodes by %s",
					s.endName(end), percent(endStats.Scatter), percent(usual)), jitterRemedy)
			it.closed = cleared
		default:
			continue
		}
		it.Evidence = s.citeHost(host)
		s.name(&it, host)
		items = append(items, it)
	}
	return items
}

// topologyNotes words where the topology or the routes were not believed.
func (s *sweepChecker) topologyNotes() (items []item) {
	if s.study() != s.a.Between {
		return nil
	}
	note := func(id, summary, remedy string, hosts ...int32) {
		it := s.newItem("topology:"+id, KindFabric, summary, remedy)
		it.closed = remark
		s.name(&it, hosts...)
		items = append(items, it)
	}
	if len(s.a.Unplaced) > 0 {
		note("adapters", "The topology does not place "+fold(s.hostNames(s.a.Unplaced))+
			": it has adapters of theirs on several switches, and none with the GUID, name or LID that the run recorded",
			"Test with --mode ibverbs, which records them, and save the topology right after the run.")
	}
	if doubt := cmp.Or(s.routesDoubt, s.a.RoutesDoubt); doubt != "" {
		note("routes", "No cable is accused, since "+doubt, s.howToNameCables())
	}
	if doubt := s.a.TracesDoubt; doubt.Why != "" {
		note("traces", "No cable is accused, since "+doubt.Why, doubt.Remedy)
	}
	for _, end := range s.a.Misplaced {
		host, layout := s.a.Ends[end].Host, s.a.Layout
		where := "another leaf"
		if layout.Knows(end) {
			where = list(s.groupNames(int(layout.Leaf(end))))
		}
		listed := layout.Map.Switches[layout.Map.Adapters[layout.Adapter[end]].Switch].Name
		note(s.Hosts[host].Name, fmt.Sprintf("The topology has %s on %s, but its times show it on %s",
			s.endName(end), listed, where), "Check where it is plugged in, and correct the topology.", host)
	}
	return items
}

// failedAllReduce words a library's all-reduce that got no time. It names no part.
func (s *sweepChecker) failedAllReduce() (items []item) {
	for _, a := range s.sweep.AllReduce {
		if a.Failure != "" {
			it := s.newItem("fabric:all-reduce", KindFabric,
				"The library's all-reduce of "+units.Size(a.MessageBytes)+" got no time",
				"Mend what the other findings name. If there are none, check the MPI library's settings.")
			it.doubt, it.Evidence = "so it is not shown to work", []string{"Why: " + a.Failure + "."}
			items = append(items, it)
		}
	}
	return items
}
