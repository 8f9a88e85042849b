package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/stats"
	"linktest/internal/base/units"
)

// statsBefore returns what the baseline shows of the same port of the same host.
func (s *sweepChecker) statsBefore(end *model.End) (model.EndStats, bool) {
	if s.before == nil || s.baseline.hosts[end.Host] < 0 {
		return model.EndStats{}, false
	}
	host := int32(s.baseline.hosts[end.Host])
	// The ends of a host follow each other.
	ends := s.before.a.Ends
	first, _ := slices.BinarySearchFunc(ends, host, func(e model.End, host int32) int { return int(e.Host - host) })
	found := first
	for e := first; e < len(ends) && ends[e].Host == host; e++ {
		if ends[e].Device.Name == end.Device.Name {
			found = e
		}
	}
	endStats := s.before.a.Between.Stats[found]
	return endStats, !math.IsNaN(endStats.Time)
}

// citeBaseline says so if a part was just as slow in the baseline.
func (s *sweepChecker) citeBaseline(id string, c *model.Culprit) []string {
	if s.before == nil {
		return nil
	}
	for _, old := range s.before.a.Between.Slow {
		isUnchanged := math.Abs(math.Log(c.Measured/old.Measured)) < math.Log1p(s.limits.Threshold)
		if isUnchanged && s.before.subject(old.Part, old.Share < 1).id == id {
			return []string{"It is unchanged: it was just as slow in the baseline, with " + s.speed(old.Measured) + "."}
		}
	}
	return nil
}

// canCompare reports whether the baseline has times for the pairs of the sweep.
func (s *sweepChecker) canCompare() bool {
	if s.before == nil {
		return false
	}
	old := s.before.study()
	return (old == s.before.a.Between) == (s.study() == s.a.Between) && !math.IsInf(old.FastestTime(), 1)
}

// uncomparedBaseline returns a gap if a baseline was given, and no sweep could be compared with it.
func (c *checker) uncomparedBaseline() []item {
	if c.baseline == nil || slices.ContainsFunc(c.studied, func(s *studied) bool { return s.compared }) {
		return nil
	}
	return []item{gapItem("input:baseline", "The baseline measured none of the run's pairs or rings, "+
		"so no link was compared with it", "Give a baseline of the same test, or none.", nil)}
}

// changes returns what got worse and what got better since the baseline. It closes no other item.
func (s *sweepChecker) changes() []item {
	if !s.canCompare() {
		return nil
	}
	good, old := s.study().Nearest(), s.before.study().Nearest()
	items, drift := s.changedHosts()
	return slices.Concat(items, s.changedFabric(good, cmp.Or(drift, good.Time/old.Time), old.Slack), s.repairedParts())
}

// change returns an item on something that takes so many seconds now, and 1 or -1 if that is
// longer or shorter than before by more than the threshold.
func (s *sweepChecker) change(id, subject string, now, before, slack float64) (it item, sign int) {
	it = s.newItem("regression:"+id, KindRegression, fmt.Sprintf("%s: %s, in the baseline %s", subject, s.speed(now),
		s.speed(before)), "Look at what was changed since the baseline: firmware, drivers, routing, cabling.")
	it.setTimes(now, before)
	bar := max(s.a.Between.Cutoff(), s.before.a.Between.Cutoff())
	switch {
	case now > before*bar+slack:
		it.Summary += " (" + units.Contrast(s.sweep.MessageBytes, now/before) + ")"
		return it, 1
	case before > now*bar+slack:
		it.Summary += " (" + units.Contrast(s.sweep.MessageBytes, now/before) + ")"
		it.closed, it.Remedy = remark, "None is needed."
		return it, -1
	}
	return it, 0
}

// changedHosts returns the hosts that changed by more than most did, and the factor by which most did or 0.
func (s *sweepChecker) changedHosts() (items []item, drift float64) {
	type pair struct {
		end         int32
		now, before model.EndStats
	}
	var pairs []pair
	var ratios, ofFastest []float64
	for end, now := range s.a.Between.Stats {
		before, known := s.statsBefore(&s.a.Ends[end])
		if !known || math.IsNaN(now.Time) || now.Hidden || before.Hidden {
			continue
		}
		pairs = append(pairs, pair{int32(end), now, before})
		if now.Sound && before.Sound {
			ratios, ofFastest = append(ratios, now.Time/before.Time), append(ofFastest, now.Fastest/before.Fastest)
		}
	}
	if len(ratios) == 0 {
		return nil, 0
	}
	drift = stats.Median(ratios)
	// The hosts' usual partners may be nearer in one run than in the other. A real change shows with their fastest too.
	if fastest := stats.Median(ofFastest); 2*math.Abs(math.Log(fastest)) < math.Abs(math.Log(drift)) {
		drift = fastest
	}
	for _, p := range pairs {
		x := s.subject(model.Part{Kind: model.Port, A: p.end}, false)
		slack := max(p.now.Slack, p.before.Slack)
		it, sign := s.change(x.id, x.words, p.now.Time, p.before.Time, slack)
		_, beyondDrift := s.change(x.id, x.words, p.now.Time, p.before.Time*drift, slack)
		// A host that the search did not find slow, now or then, was at most unlucky with its partners.
		isAccused := s.hasFault(x.id) && !rule(s.byID[x.id]).open
		if sign == beyondDrift && (sign < 0 && !p.before.Sound && p.now.Sound || sign > 0 && isAccused) {
			it.Adapters = x.adapters
			s.name(&it, x.hosts...)
			items = append(items, it)
		}
	}
	return items, drift
}

// changedFabric returns an item if most hosts changed.
func (s *sweepChecker) changedFabric(good model.Class, drift, slackBefore float64) []item {
	it, sign := s.change("all", "Good pairs", good.Time, good.Time/drift, max(good.Slack, slackBefore))
	if sign == 0 {
		return nil
	}
	it.samples, it.doubted = s.study().Samples, s.allHosts()
	it.cite("That holds for most hosts, with messages of " + units.Size(s.sweep.MessageBytes) + ".")
	now, before := s.Site, s.before.Site
	moreRanks := len(now.HostOf)*len(before.Hosts) > len(before.HostOf)*len(now.Hosts)
	if !now.Run.Settings.Serial && (before.Run.Settings.Serial || moreRanks) && math.IsNaN(good.Alone) {
		it.doubt = "but the baseline had fewer of them running at once"
	}
	return []item{it}
}

// repairedParts returns the parts between hosts that were faulty in the baseline and are no longer.
func (s *sweepChecker) repairedParts() (items []item) {
	for _, c := range s.before.a.Between.Slow {
		x := s.before.subject(c.Part, c.Share < 1)
		wasFaultyLink := !c.IsEndpoint() && c.Status >= model.Found && !c.WithinHops
		stillInDoubt := s.byID[x.id] != nil || len(s.a.Between.Slow)+len(s.outliers()) > 0
		isAbsent := func(rank int) bool { return !slices.Contains(s.baseline.hosts, int(s.before.HostOf[rank])) }
		if wasFaultyLink && !stillInDoubt && !slices.ContainsFunc(x.ranks, isAbsent) {
			it := s.newItem("regression:"+x.id, KindRegression,
				x.title()+" had "+s.speed(c.Measured)+" in the baseline, and is no longer slow", "None is needed.")
			it.closed, it.Switches, it.Ports = remark, x.switches, x.ports
			items = append(items, it)
		}
	}
	return items
}
