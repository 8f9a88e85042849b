package diagnose

import (
	"fmt"
	"math"
	"slices"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/units"
)

// standingBefore returns what the baseline shows of the same port of the same host.
func (s *sweepChecker) standingBefore(end *model.End) (model.Standing, bool) {
	if s.before == nil {
		return model.Standing{}, false
	}
	slot := s.baseline.sides[0].slot[end.Host]
	if slot < 0 {
		return model.Standing{}, false
	}
	host := s.baseline.sides[1].common[slot]
	// The ends of a host follow each other.
	ends := s.before.a.Ends
	first, _ := slices.BinarySearchFunc(ends, host, func(e model.End, host int32) int { return int(e.Host - host) })
	found := first
	for e := first; e < len(ends) && ends[e].Host == host; e++ {
		if ends[e].Device.Name == end.Device.Name {
			found = e
		}
	}
	standing := s.before.a.Between.Standing[found]
	return standing, !math.IsNaN(standing.Time)
}

// slowdownBefore returns how many times slower than the fastest an end was in the baseline, or 0.
func (s *sweepChecker) slowdownBefore(end *model.End) float64 {
	standing, known := s.standingBefore(end)
	if !known || standing.Shared && standing.Sound {
		return 0
	}
	return standing.Time / standing.Base
}

// citeBaseline says so if a part between hosts was just as slow in the baseline.
func (s *sweepChecker) citeBaseline(id string, c *model.Culprit) []string {
	if old := s.before.slowPart(id); old != nil && c.Measured < old.Measured*(1+s.limits.Threshold) {
		return []string{"It was just as slow in the baseline: " + s.speed(old.Measured) + "."}
	}
	return nil
}

// slowPart returns the sweep's slow culprit that has an ID, or nil.
func (s *sweepChecker) slowPart(id string) *model.Culprit {
	if s == nil {
		return nil
	}
	for _, c := range s.a.Between.Slow {
		if c.Status >= model.Suspected && s.subject(c.Part, c.Share < 1).id == id {
			return c
		}
	}
	return nil
}

// compareWithBaseline reports what got worse and what got better.
func (s *sweepChecker) compareWithBaseline() {
	if s.before == nil {
		return
	}
	found := len(s.result.Findings)
	study, old := s.a.Between, s.before.a.Between
	if s.hostsCompared() == 0 {
		study, old = s.a.Within, s.before.a.Within
	}
	if math.IsInf(old.FastestTime(), 1) && !math.IsInf(study.FastestTime(), 1) {
		s.doubts = append(s.doubts, "The baseline measured none of the run's pairs of hosts, "+
			"so nothing could be compared with it.")
		return
	}
	s.judged, s.baselineUsed = true, true
	drift := s.compareHosts()
	if drift == 0 {
		drift = study.FastestTime() / old.FastestTime()
	}
	s.compareAll(study.Nearest(), drift, old.Nearest().Slack)
	s.compareParts()
	// The report draws the first sweep that changed, or else the first.
	changed := len(s.result.Findings) > found
	if s.result.Comparison == nil || changed && !s.changed {
		s.result.Comparison = s.baseline.comparison(s.a.Sweep)
	}
	s.changed = s.changed || changed
}

// change returns a finding on something that takes so many seconds now, if that differs from before
// by more than the threshold.
func (s *sweepChecker) change(id, subject string, now, before, slack float64) (f Finding, differs bool) {
	f = Finding{ID: "regression:" + id, Kind: KindRegression, Sweep: s.a.Sweep}
	f.setTimes(now, before)
	figures := fmt.Sprintf("%s: %s, in the baseline %s", subject, s.speed(now), s.speed(before))
	bar := max(s.a.Between.Bar(), s.before.a.Between.Bar())
	switch {
	case now > before*bar+slack:
		f.Severity, f.Summary = Fault, figures+" ("+slower(now/before)+")"
		f.Remedy = "Look at what was changed since the baseline: firmware, drivers, routing, cabling."
	case before > now*bar+slack:
		f.Severity, f.Summary, f.Remedy = Note, figures+" ("+units.Factor(before/now)+" faster)", "None is needed."
	}
	return f, f.Severity != ""
}

// compareHosts reports the hosts that changed by more than most did. It returns the factor by which most did, or 0.
func (s *sweepChecker) compareHosts() (drift float64) {
	type pair struct {
		end         int32
		now, before model.Standing
	}
	var pairs []pair
	var ratios []float64
	for end, now := range s.a.Between.Standing {
		before, known := s.standingBefore(&s.a.Ends[end])
		if !known || math.IsNaN(now.Time) || now.Hidden || before.Hidden {
			continue
		}
		pairs = append(pairs, pair{int32(end), now, before})
		if now.Sound && before.Sound {
			ratios = append(ratios, now.Time/before.Time)
		}
	}
	if len(ratios) == 0 {
		return 0
	}
	drift = model.Median(ratios)
	for _, p := range pairs {
		x := s.subject(model.Part{Kind: model.Port, A: p.end}, false)
		slack := max(p.now.Slack, p.before.Slack)
		f, differs := s.change(x.id, x.words, p.now.Time, p.before.Time, slack)
		beyondDrift, _ := s.change(x.id, x.words, p.now.Time, p.before.Time*drift, slack)
		// A host that the model did not find slow, now or then, was at most unlucky with its partners.
		own := s.finding(x.id)
		borneOut := f.Severity == Note && !p.before.Sound || own != nil && own.Severity == Fault
		if differs && beyondDrift.Severity == f.Severity && borneOut {
			f.Adapters = x.adapters
			s.name(&f, x.hosts...)
			s.add(f)
		}
	}
	return drift
}

// compareAll reports a change of the whole fabric.
func (s *sweepChecker) compareAll(good model.Class, drift, slackBefore float64) {
	f, differs := s.change("all", "Good pairs", good.Time, good.Time/drift, max(good.Slack, slackBefore))
	if !differs {
		return
	}
	f.Evidence = []string{"That holds for most hosts, with messages of " + units.Size(s.sweep.MessageBytes) + "."}
	now, before := &s.baseline.sides[0], &s.baseline.sides[1]
	moreRanks := len(now.HostOf)*len(before.Hosts) > len(before.HostOf)*len(now.Hosts)
	moreLoad := !now.Run.Settings.Serial && (before.Run.Settings.Serial || moreRanks)
	if f.Severity == Fault && moreLoad && math.IsNaN(good.Alone) {
		s.doubts = append(s.doubts, "All pairs are slower than in the baseline, "+
			"but it had fewer of them running at once.")
		return
	}
	s.add(f)
}

// compareParts reports the parts between hosts that were faulty in the baseline and are no longer.
func (s *sweepChecker) compareParts() {
	for _, c := range s.before.a.Between.Slow {
		x := s.before.subject(c.Part, c.Share < 1)
		wasFaultyLink := !c.IsEndpoint() && c.Status >= model.Found
		stillInDoubt := s.finding(x.id) != nil || len(s.a.Between.Slow) > 0
		if !wasFaultyLink || stillInDoubt || !s.hasHostsOf(x.ranks) {
			continue
		}
		s.add(Finding{ID: "regression:" + x.id, Kind: KindRegression, Severity: Note, Sweep: s.a.Sweep,
			Remedy: "None is needed.", Switches: x.switches, Ports: x.ports,
			Summary: x.title() + " had " + s.speed(c.Measured) + " in the baseline, and is no longer slow"})
	}
}

// hasHostsOf reports whether the run has the hosts of some ranks of the baseline.
func (s *sweepChecker) hasHostsOf(ranks []int) bool {
	before := &s.baseline.sides[1]
	return !slices.ContainsFunc(ranks, func(rank int) bool { return before.slot[before.HostOf[rank]] < 0 })
}
