package diagnose

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/units"
	"linktest/results"
)

func joinSorted(names []string) string { return strings.Join(sortedSet(names), ",") }

// reportSlow words the culprits for slowness.
func (s *sweepChecker) reportSlow() {
	for _, c := range s.a.Between.Slow {
		couldBeHost := c.IsEndpoint() || slices.ContainsFunc(c.Alternatives, model.Part.IsEndpoint)
		switch {
		case c.Status == model.Minor || s.isLossy(c):
		case c.Status == model.Distant && (!couldBeHost || c.LongerPath):
			s.noteDistance(c)
		default:
			s.reportSlowPart(c)
		}
	}
}

func (s *sweepChecker) reportSlowPart(c *model.Culprit) {
	id := s.subject(c.Part, c.Share < 1).id
	latencyOnly := c.Status == model.Distant || c.FullBandwidth || s.hasFullBandwidth(id)
	unsteady := c.Erratic && c.IsEndpoint() && !s.linkErrors(s.hostsOf(s.a.EndsOf(c.Part))[0])
	severity := Fault
	if c.Status < model.Found || c.Kind == model.Core || latencyOnly || unsteady {
		severity = Warning
	}
	f, x := s.start(c, severity)
	f.setTimes(c.Measured, c.Expected)
	f.Summary = x.title() + ": " + s.against(s.sweep.MessageBytes, c.Measured, c.Expected, x.others) + s.direction(c)
	f.Evidence = slices.Concat(s.slowEvidence(c), s.cite(c), s.citeBaseline(id, c))
	switch {
	case c.Kind == model.Core:
		f.Evidence = append(f.Evidence, "The other ranks on its adapter are fast, so its link is sound.")
	case unsteady:
		f.ID, f.Kind, f.Remedy = "jitter:"+f.Hosts[0], KindJitter, jitterRemedy
		f.Evidence = append(f.Evidence, "Its fastest messages are as fast as those of others, "+
			"so its link has the full rate.")
		s.addDoubt(f, "which may be its cores or its link")
		return
	case c.Status == model.Distant:
		f.Evidence = append(f.Evidence, "A longer cable or a further switch would add as much.")
		f.Remedy = "Test with large messages, which hops and fibre do not slow."
		f.Confidence = nil // the model has no odds for a fault against distance
		if !c.FullBandwidth && !s.hasFullBandwidth(id) {
			s.addDoubt(f, "which is a fault or a longer path")
			return
		}
	case latencyOnly:
		f.Evidence = append(f.Evidence, "It has the full bandwidth, so this is latency alone.")
		f.Remedy = "Look at cable lengths, error correction, interrupt coalescing and power saving."
	case c.Status == model.Suspected:
		f.Alternatives, f.Remedy = append(f.Alternatives, "congestion or a passing disturbance"), retestRemedy
		s.addDoubt(f, "but too few retests show it")
		return
	case s.sweep.MessageBytes >= model.BulkBytes:
		f.Cause = CauseRate
	}
	s.add(f)
}

// hasFullBandwidth reports whether the run has larger messages over the same ports, with which a part had no fault.
func (s *sweepChecker) hasFullBandwidth(id string) bool {
	larger := slices.ContainsFunc(s.Run.Sweeps, func(other results.Sweep) bool {
		samePorts := other.Mode == s.sweep.Mode && other.Rail == s.sweep.Rail && other.Hosts == s.sweep.Hosts
		return samePorts && isModelled(&other) && other.MessageBytes > s.sweep.MessageBytes &&
			other.MessageBytes >= model.BulkBytes
	})
	f := s.finding(id)
	return larger && (f == nil || f.Severity != Fault)
}

// noteDistance words latency that the topology does not account for, and that is no more than hops and fibre add.
func (s *sweepChecker) noteDistance(c *model.Culprit) {
	x := s.subject(c.Part, c.Share < 1)
	f := Finding{ID: "topology:distance", Kind: KindFabric, Severity: Note, Sweep: s.a.Sweep, Pairs: c.Examples,
		Summary: fmt.Sprintf("%s: %s more latency than %s, as a long cable or a further switch would add",
			x.title(), duration(c.Measured-c.Expected), x.others),
		Remedy: "None is needed if the cabling is so. Large messages show whether the bandwidth is there."}
	f.setTimes(c.Measured, c.Expected)
	s.add(f)
}

// direction says in which direction a culprit is at fault, if only in one.
func (s *sweepChecker) direction(c *model.Culprit) string {
	from := 0
	if c.Side == model.Reverse {
		from = 1
	}
	switch {
	case c.Side == model.Both:
		return ""
	case c.Kind == model.Pair:
		return ", in the direction from " + s.endName([2]int32{c.A, c.B}[from])
	case c.Kind == model.Cable:
		return ", in the direction from " + s.a.Layout.Map.Switches[s.a.Cables[c.A].Switches[from]].Name
	case c.Kind == model.Bundle:
		words, _, _ := s.groupWords([2]int32{c.A, c.B}[from])
		return ", in the direction from " + words
	}
	return [2]string{" when sending", " when receiving"}[from]
}

func (s *sweepChecker) slowEvidence(c *model.Culprit) []string {
	sentences := []string{fmt.Sprintf("It slows %d of the %s through it, with messages of %s.",
		c.Affected, units.Count(c.Flows, "connection"), units.Size(s.sweep.MessageBytes))}
	if c.Share < 1 {
		sentences = append(sentences, "About "+percent(c.Share)+" of its paths are affected.")
	}
	if c.Retests > 0 {
		alone := fmt.Sprintf("Alone, in %s, it has %s", units.Count(c.Retests, "retest"), s.speed(c.Retested))
		if !math.IsNaN(c.Control) {
			alone += "; good pairs, measured in turn with it, have " + s.speed(c.Control)
		}
		sentences = append(sentences, alone+".")
	}
	if c.Sending > 0 && c.Receiving > 0 && (c.Kind == model.Port || c.Kind == model.Pair) {
		sentences = append(sentences, fmt.Sprintf("One way, %s sends at %s and receives at %s.",
			s.endName(c.A), s.speed(c.Sending), s.speed(c.Receiving)))
	}
	if c.Shared {
		sentences = append(sentences, "Ranks shared cores. To leave out the wait for one, "+
			"these figures are of the fastest messages, not means.")
	}
	return sentences
}

// isLossy reports whether a slow part owes that to lost packets. A part that is merely
// slow loses some too, when its queue overflows, but holds all flows to one steady rate.
func (s *sweepChecker) isLossy(slow *model.Culprit) bool {
	return !slow.Steady && slices.ContainsFunc(s.a.Between.Lossy, func(c *model.Culprit) bool {
		return c.Part == slow.Part && c.Status >= model.Found
	})
}

// reportLoss words the parts that lose packets while nothing else runs.
func (s *sweepChecker) reportLoss() {
	for _, c := range s.a.Between.Lossy {
		severity := Fault
		if c.Status == model.Suspected {
			severity = Warning
		}
		f, x := s.start(c, severity)
		f.Cause = CauseLoss
		f.Summary = x.title() + ": loses " + percent(c.Rate) + " of the packets" + s.direction(c)
		f.Evidence = append([]string{fmt.Sprintf("Senders had to send packets again in %s through it, "+
			"each with the fabric to itself.", units.Count(c.Retests, "retest"))}, s.cite(c)...)
		f.Remedy = "Read the CRC, FEC and drop counters at both ends of the link; " +
			"clean or replace the cable and its transceivers."
		if c.Share < 1 {
			f.Evidence = append(f.Evidence, "About "+percent(c.Share)+" of its paths are affected.")
		}
		for _, slow := range s.a.Between.Slow {
			if slow.Part == c.Part && slow.Status >= model.Suspected {
				f.setTimes(slow.Measured, slow.Expected)
			}
		}
		if severity == Warning {
			s.addDoubt(f, "but too few retests show it")
		} else {
			s.add(f)
		}
	}
}

// reportDips words what a soak saw come and go.
func (s *sweepChecker) reportDips() {
	for _, c := range s.a.Between.Dipping {
		// Ranks that wait for their cores dip too, and so does a link that other traffic crosses.
		severity := Fault
		if c.Status == model.Suspected || c.Shared || c.Kind == model.Core || c.Kind == model.Fabric {
			severity = Warning
		}
		f, x := s.start(c, severity)
		f.Cause = CauseFlapping
		f.setTimes(c.Measured, c.Expected)
		f.Summary = fmt.Sprintf("%s: %s, to %s", x.title(), units.Count(len(model.Episodes(c.Steps)), "dip"),
			s.against(s.sweep.MessageBytes, c.Measured, c.Expected, "usually"))
		f.Evidence = slices.Concat(s.when(c.Steps), s.cite(c))
		if severity == Warning {
			f.ID, f.Kind, f.Cause = "jitter:"+f.ID[strings.Index(f.ID, ":")+1:], KindJitter, ""
			f.Remedy = "That does not show a fault. A longer soak, with a core for each rank, " +
				"shows whether it comes back."
		}
		if c.Status == model.Suspected && !c.Shared && len(model.Episodes(c.Steps)) > 1 {
			s.addDoubt(f, "which may be chance")
		} else {
			s.add(f)
		}
	}
	if steps := s.a.Between.Dips; len(steps) > 0 {
		s.add(Finding{ID: "jitter:dips", Kind: KindJitter, Severity: Note, Sweep: s.a.Sweep, Evidence: s.when(steps),
			Summary: units.Count(len(steps), "passing dip") + ", with no common cause",
			Remedy:  "None is needed unless they gather on one link in a longer soak."})
	}
}
