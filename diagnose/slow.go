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

// slowParts words the culprits for slowness, between hosts and within them.
func (s *sweepChecker) slowParts() (items []item) {
	pairsOf := map[int32][]*model.Culprit{} // by end
	for _, c := range s.a.Between.Slow {
		if c.Kind == model.Pair {
			pairsOf[c.A], pairsOf[c.B] = append(pairsOf[c.A], c), append(pairsOf[c.B], c)
		}
	}
	for _, c := range s.a.Between.Slow {
		if s.isLossy(c) {
			continue
		}
		x := s.slowSubject(c, s.a.Between)
		for _, end := range []int32{c.A, c.B} {
			if c.Kind == model.Pair && s.haveOneCause(pairsOf[end]) {
				x = s.pathsSubject()
				x.words += " of " + s.endName(end)
			}
		}
		items = append(items, s.slowPart(c, x, false))
	}
	for _, c := range s.a.Within.Slow {
		if x := s.slowSubject(c, s.a.Within); !s.isSlowOnNetwork(x.ranks...) {
			items = append(items, s.slowPart(c, x, true))
		}
	}
	return items
}

// haveOneCause reports whether the slow pairs of a port are many, or equally slow. The run does not locate that cause.
func (s *sweepChecker) haveOneCause(pairs []*model.Culprit) bool {
	return len(pairs) >= maxSeparate || len(pairs) > 1 && s.a.Between.EquallySlow(pairs[0], pairs[1])
}

// isSlowOnNetwork reports whether a culprit between hosts holds one of some ranks. That explains them within their
// host too.
func (s *sweepChecker) isSlowOnNetwork(ranks ...int) bool {
	return slices.ContainsFunc(s.a.Between.Slow, func(c *model.Culprit) bool {
		return c.IsEndpoint() && slices.ContainsFunc(s.subject(c.Part, false).ranks, func(rank int) bool {
			return slices.Contains(ranks, rank)
		})
	})
}

// slowSubject is a culprit's subject. One in which the network plays no part has an ID of its own.
func (s *sweepChecker) slowSubject(c *model.Culprit, study *model.Study) *subject {
	x := s.subject(c.Part, c.Share < 1)
	if len(x.hosts) == 1 && (study == s.a.Within || c.Kind == model.Core) {
		x.id = "within:" + s.Hosts[x.hosts[0]].Name
	}
	if study == s.a.Within && c.Kind != model.Core {
		x.words += ", within the host"
		x.remedy = "The network plays no part in this: check the host's load, clock rates, memory and devices."
	}
	return x
}

func (s *sweepChecker) slowPart(c *model.Culprit, x *subject, within bool) item {
	it := s.start(c, x)
	it.setTimes(c.Measured, c.Expected)
	it.Summary = x.title() + ": " + s.against(s.sweep.MessageBytes, c.Measured, c.Expected, x.others) + s.direction(c) +
		s.atSize(x.id) + s.since(c.Since)
	it.Evidence = slices.Concat(s.slowEvidence(c), s.cite(c), s.citeBaseline(x.id, c))
	it.hasOnset = c.Since != nil
	it.inCore = (within || c.Kind == model.Core) && !s.usesGPUs()
	if c.Kind == model.Core && !within {
		it.cite("The other ranks on its adapter are fast, so its link is sound.")
	}
	soundWhenLarger := s.isSoundWhenLarger(x.id)
	switch {
	case c.WithinHops && within, c.LongerPath && (soundWhenLarger || c.FastStreams):
		return s.longerPath(c, x)
	case c.Through != nil:
		it.doubt = "which may be paths through " + s.subject(c.Through.Part, c.Through.Share < 1).words
		it.Remedy = "Repair that first, and run the test again."
	case c.WithinHops && (soundWhenLarger || !c.SlowStreams):
		it.doubt, it.Remedy = "which is a fault or a longer path",
			"Test with large messages too, and give a --topology."
		it.cite("A longer cable or a further switch would add as much.")
	case c.Erratic && c.IsEndpoint() && c.Kind != model.Rail && !s.linkErrors(x.hosts[0]):
		it.ID, it.Kind, it.Remedy, it.doubt = "jitter:"+it.Hosts[0], KindJitter, jitterRemedy,
			"which may be its cores or its link"
		it.cite("Its fastest messages are as fast as those of others, so its link has the full rate.")
	case c.Status == model.Suspected:
		it.Alternatives, it.Remedy = append(it.Alternatives, "congestion or a passing disturbance"), retestRemedy
	case within || c.Kind == model.Core:
	case soundWhenLarger || c.FastStreams:
		it.cite("It has the full bandwidth with larger messages or in a stream.")
		it.Remedy = "Look at cable lengths, error correction, interrupt coalescing, power saving and protocol settings."
	case s.sweep.MessageBytes >= model.BulkBytes:
		it.Cause = CauseRate
	}
	return it
}

func (s *sweepChecker) usesGPUs() bool { return s.sweep.Mode == "cuda" || s.Run.Settings.GPUMemory }

// isSoundWhenLarger reports whether the run has larger messages over the same ports, with which a part was not slow.
func (s *sweepChecker) isSoundWhenLarger(id string) bool {
	return slices.ContainsFunc(s.studied, func(other *studied) bool {
		larger := other.sweep.MessageBytes > s.sweep.MessageBytes && other.sweep.MessageBytes >= model.BulkBytes
		samePorts := model.SameLane(other.sweep, s.sweep) && other.sweep.Hosts == s.sweep.Hosts
		return larger && samePorts && !slices.Contains(other.slowParts, id)
	})
}

// atSize names the size of the messages, if a part is slow with these and not with larger ones.
func (s *sweepChecker) atSize(id string) string {
	if !s.isSoundWhenLarger(id) {
		return ""
	}
	return " at " + units.Size(s.sweep.MessageBytes)
}

// since says when a part turned slow or died, if it was sound before.
func (s *sweepChecker) since(step *int32) string {
	switch {
	case step == nil:
		return ""
	case *step == results.Unknown:
		return ", since the end of the sweep"
	case int(*step) >= len(s.sweep.Steps):
		return fmt.Sprint(", since step ", *step)
	}
	return ", since " + s.clock(s.sweep.Steps[*step].Start)
}

// longerPath words latency that the topology does not account for, and that is no more than hops and fibre add.
func (s *sweepChecker) longerPath(c *model.Culprit, x *subject) item {
	it := s.newItem("topology:distance", KindFabric,
		fmt.Sprintf("%s: %s more latency than %s, as a longer path would add", x.title(),
			duration(c.Measured-c.Expected),
			x.others), "None is needed if it is built so. Large messages show whether the bandwidth is there.")
	it.closed, it.Pairs = distance, examples(c.Connections)
	it.setTimes(c.Measured, c.Expected)
	return it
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

// lossyParts words the parts that lose packets while nothing else runs.
func (s *sweepChecker) lossyParts() (items []item) {
	for _, c := range s.a.Between.Lossy {
		x := s.subject(c.Part, c.Share < 1)
		it := s.start(c, x)
		it.Cause, it.inCore = CauseLoss, c.Kind == model.Core
		it.Summary = x.title() + ": loses " + percent(c.Rate) + " of the packets" + s.direction(c)
		it.Evidence = append([]string{fmt.Sprintf("Senders had to send packets again in %s through it, "+
			"each with the fabric to itself.", units.Count(c.Retests, "retest"))}, s.cite(c)...)
		it.Remedy = "Read the CRC, FEC and drop counters at both ends of the link; " +
			"clean or replace the cable and its transceivers."
		if c.Share < 1 {
			it.cite("About " + percent(c.Share) + " of its paths are affected.")
		}
		for _, slow := range s.a.Between.Slow {
			if slow.Part == c.Part {
				it.setTimes(slow.Measured, slow.Expected)
			}
		}
		items = append(items, it)
	}
	if rate := s.a.Between.UnexplainedLoss(); rate > 0 {
		it := s.newItem("fabric:loss", KindFabric, "Retests lost "+percent(rate)+" of their packets", retestRemedy)
		it.Cause, it.doubt = CauseLoss, "and no part explains that"
		items = append(items, it)
	}
	return items
}

// lastingDips is the share of a soak's passes from which dips are no longer passing.
const lastingDips = 0.2

// dips words what a soak saw come and go.
func (s *sweepChecker) dips() (items []item) {
	for _, c := range s.a.Between.Dipping {
		x := s.subject(c.Part, c.Share < 1)
		it := s.start(c, x)
		it.Cause = CauseFlapping
		it.setTimes(c.Measured, c.Expected)
		it.Summary = fmt.Sprintf("%s: %s, to %s", x.title(), units.Count(len(model.Episodes(c.Steps)), "dip"),
			s.against(s.sweep.MessageBytes, c.Measured, c.Expected, "usually"))
		it.Evidence = slices.Concat(s.when(c.Steps), s.cite(c))
		// Ranks that wait for their cores dip too, and so does a link that other traffic crosses.
		mayBeChance := c.Status == model.Suspected || c.Shared || c.Kind == model.Core || c.Kind == model.Fabric
		if mayBeChance && s.hasFault(x.id) {
			continue
		}
		if mayBeChance {
			it.ID, it.Kind, it.Cause = "jitter:"+x.id[strings.Index(x.id, ":")+1:], KindJitter, ""
			it.doubt = "which may be chance"
			it.Remedy = "A longer soak, with a core for each rank, shows whether it comes back."
		}
		items = append(items, it)
	}
	if steps := s.a.Between.Dips; len(steps) > 0 {
		it := s.newItem("jitter:dips", KindJitter, units.Count(len(steps), "passing dip")+", with no common cause",
			"None is needed unless they gather on one link in a longer soak.")
		it.closed, it.Evidence = remark, s.when(steps)
		if share := s.a.Between.DipShare; share >= lastingDips {
			it.Summary = "All over the fabric, " + percent(share) + " of the passes were slow"
			it.closed, it.doubt = unclosed, "which may be other traffic or a fault that the hosts share"
			it.Remedy = "Look at what happened at those times: other jobs, temperatures, power, the subnet manager."
		}
		items = append(items, it)
	}
	return items
}
