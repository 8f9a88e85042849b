package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/stats"
	"linktest/internal/base/units"
	"linktest/results"
)

const (
	// minHosts give a pair something to be compared with.
	minHosts = 3
	// minPartners is how many cleared partners it takes to clear a suspect. One alone could be just as slow.
	minPartners = 2
	// detectableLimit is the slowdown that a run must have been able to show, to clear a host.
	detectableLimit = 100
	// A host is an exception to the stated sensitivity if it needs this many times the median host's.
	exceptionFactor = 2
)

// hostRecord is what the sweeps show of a host.
type hostRecord struct {
	measured, sound, unsound bool
	slowdown                 float64 // the highest, or NaN
	detectable               float64 // in the sweep that is most sensitive
}

// testsNetwork reports whether a run is about the links between hosts.
func (c *checker) testsNetwork() bool {
	return len(c.Hosts) > 1 && c.hasNetworkSweep()
}

// hostRecords sums up the sweeps of the network, or if there is none, those within hosts.
func (c *checker) hostRecords() []hostRecord {
	records := slices.Repeat([]hostRecord{{slowdown: math.NaN(), detectable: math.Inf(1)}}, len(c.Hosts))
	onNetwork := c.testsNetwork()
	for _, s := range c.studied {
		if s.onNetwork != onNetwork {
			continue
		}
		detectable := make([]float64, len(c.Hosts))
		for e, endStats := range s.endStats {
			if math.IsNaN(endStats.Time) {
				continue
			}
			h := s.ends[e].Host
			record := &records[h]
			record.measured, record.sound = true, record.sound || endStats.Sound
			record.unsound = record.unsound || !endStats.Sound && !endStats.Hidden
			if !(record.slowdown > endStats.Slowdown) {
				record.slowdown = endStats.Slowdown
			}
			detectable[h] = max(detectable[h], endStats.Detectable)
		}
		for h, factor := range detectable {
			if factor > 0 {
				records[h].detectable = min(records[h].detectable, factor)
			}
		}
	}
	return records
}

// runGaps returns what a run as a whole leaves open.
func (c *checker) runGaps() []item {
	again := "Measure the rest."
	if c.Run.Tool == "linktest" {
		again = "Resume it, or run it again."
	}
	var gaps []item
	gap := func(id, summary, remedy string) {
		gaps = append(gaps, gapItem("run:"+id, summary, remedy, c.allHosts()))
	}
	switch {
	case !c.Run.Complete && c.Run.Stopped != "":
		gap("stopped", "The run is incomplete ("+strings.TrimSuffix(c.Run.Stopped, ".")+")", again)
	case !c.Run.Complete:
		gap("stopped", "The run did not reach its end", again)
	case c.measured == 0:
		gap("empty", "Nothing was measured", "See why in `linktest inspect`.")
	case len(c.studied) == 0:
		gap("loads", "Under load a slow link looks like a busy one", "Add pairs, as in --pattern pairs,incast.")
	}
	return gaps
}

// clearHosts says which hosts the measurements clear. It returns a gap for those of the others that nothing doubts yet.
func (c *checker) clearHosts(doubted map[string]bool) (isCleared []bool, gaps []item) {
	measured, partners := 0, 0
	for h, record := range c.records {
		name := c.Hosts[h].Name
		measured += count(record.measured)
		partners += count(record.sound && !record.unsound && !doubted[name] && !c.isSuspect(name))
	}
	// A pair is compared with a limit, with a baseline or with other pairs.
	hasLimit := slices.ContainsFunc(c.limitTests, func(t *limitTest) bool { return !math.IsNaN(t.worst) })
	hasStandard := hasLimit || slices.ContainsFunc(c.studied, func(s *studied) bool { return s.compared }) ||
		measured >= minHosts || !c.testsNetwork() && len(c.Run.Ranks) >= minHosts
	// Each has a summary with a place for the hosts, and a remedy.
	reasons := []struct {
		id, summary, remedy string
		holds               func(host string, r hostRecord) bool
	}{
		{"unmeasured", "Nothing was measured between %s and any other host", "See why in `linktest inspect`.",
			func(_ string, r hostRecord) bool { return !r.measured }},
		{"uncompared", "A single pair has nothing to be compared with: %s",
			"Add a third, a limit such as --min-bandwidth, or a baseline.",
			func(string, hostRecord) bool { return !hasStandard }},
		{"uncleared", "Never seen at full speed: %s", "Mend any fault, and run the test again with more retests.",
			func(_ string, r hostRecord) bool { return !r.sound || r.unsound }},
		{"scatter", "The times of %s scatter so widely that a host " + slower(detectableLimit) +
			" might not have shown",
			"Use more or larger messages, and give each rank a core.",
			func(_ string, r hostRecord) bool { return r.detectable > detectableLimit && !hasLimit }},
		{"partners", "Fewer than two partners of %s are healthy", "Test with other partners.",
			func(host string, _ hostRecord) bool { return c.isSuspect(host) && partners < minPartners }},
	}
	isCleared = slices.Repeat([]bool{true}, len(c.Hosts))
	for _, reason := range reasons {
		var hosts []int32
		for h, record := range c.records {
			name := c.Hosts[h].Name
			if !isCleared[h] || !reason.holds(name, record) {
				continue
			}
			isCleared[h] = false
			if !doubted[name] && c.wasAskedAbout(name) {
				hosts = append(hosts, int32(h))
			}
		}
		if len(hosts) > 0 {
			summary := fmt.Sprintf(reason.summary, fold(c.namesOf(hosts)))
			gaps = append(gaps, gapItem("hosts:"+reason.id, summary, reason.remedy, hosts))
		}
	}
	return isCleared, gaps
}

func (c *checker) isSuspect(host string) bool {
	return c.Run.Settings.Focus != "" && slices.Contains(c.Run.Settings.Suspects(), host)
}

// wasAskedAbout is false for the hosts of a focused run that could at most have served as partners.
func (c *checker) wasAskedAbout(host string) bool {
	return c.Run.Settings.Focus == "" || c.isSuspect(host)
}

// untested returns the nodes that were asked for and have no time.
func (c *checker) untested() []Untested {
	untested := []Untested{}
	for _, node := range c.Run.Job.Omitted {
		untested = append(untested, Untested{node.Node, node.Reason})
	}
	for h, host := range c.Hosts {
		if len(c.studied) > 0 && !c.records[h].measured && c.wasAskedAbout(host.Name) {
			reason := cmp.Or(c.Run.Ranks[host.Ranks[0]].Reason, "none of its pairs got a time")
			untested = append(untested, Untested{cmp.Or(host.Node, host.Name), reason})
		}
	}
	return untested
}

// assurance says what a healthy verdict covers: hosts, network, sizes, and how slow a host could be unseen.
func (c *checker) assurance(r *Result) string {
	var factors []float64
	for _, record := range c.records {
		if record.measured {
			factors = append(factors, record.detectable)
		}
	}
	switch {
	case !c.testsNetwork():
		return "No fault among ranks on one host" + c.tests() + "; this run says nothing about the network."
	case len(factors) < minHosts:
		return "The two hosts meet the standard that was given" + c.tests() + "."
	}
	limit, worst := 1+exceptionFactor*(stats.Median(factors)-1), 1.0
	var exceptions []string
	for h, record := range c.records {
		if record.detectable <= limit {
			worst = max(worst, record.detectable)
		} else if record.measured {
			exceptions = append(exceptions, c.Hosts[h].Name)
		}
	}
	text := fmt.Sprintf("No fault among %d hosts; a host %s would have shown", len(factors), slower(roundUp(worst)))
	if len(exceptions) > 0 {
		text += ", except for " + fold(exceptions)
	}
	return strings.Join(append([]string{text + ".", "Tested" + c.tests() + "."}, c.caveats(r)...), " ")
}

// tests words the networks and sizes of the sweeps, as in " with tcp on data0 at 8 B and 1 MiB".
func (c *checker) tests() string {
	var modes, networks, sizes []string
	for _, s := range slices.Backward(c.studied) {
		modes, sizes = append(modes, s.sweep.Mode), append(sizes, units.Size(s.sweep.MessageBytes))
		for _, end := range s.ends {
			if s.onNetwork && !slices.Contains(networks, end.Device.Name) {
				networks = append(networks, end.Device.Name)
			}
		}
	}
	text := ""
	for _, part := range []struct {
		word  string
		names []string
	}{{" with ", sortedSet(modes)}, {" on ", sortedSet(networks)}, {" at ", slices.Compact(sizes)}} {
		if names := slices.DeleteFunc(part.names, func(name string) bool { return name == "" }); len(names) > 0 {
			text += part.word + list(names)
		}
	}
	return text
}

// caveats says what a healthy verdict does not cover.
func (c *checker) caveats(r *Result) (sentences []string) {
	some := func(is func(*studied) bool) bool { return slices.ContainsFunc(c.studied, is) }
	if cables := r.Cables; cables != nil {
		sentences = append(sentences, fmt.Sprintf("%d of %d known cables were crossed in both directions.",
			len(cables.Covered), len(cables.Covered)+len(cables.Missed)))
	}
	if some(func(s *studied) bool { return s.congested }) {
		sentences = append(sentences, "Collisions may hide a slow pair or cable.")
	}
	if !c.hasPattern(results.Pairs) {
		sentences = append(sentences, "Only the hops of rings were tested.")
	}
	oneStream := some(func(s *studied) bool { return s.sweep.Streams <= 1 && s.sweep.MessageBytes >= model.BulkBytes })
	if !oneStream && some(func(s *studied) bool { return s.sweep.Streams > 1 }) {
		sentences = append(sentences, "Several streams may hide one slow cable among sound ones.")
	}
	return sentences
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}
