package diagnose

import (
	"math"
	"slices"

	"linktest/diagnose/internal/model"
	"linktest/results"
)

// Criterion is a line of the acceptance sheet: one limit, held against one sweep.
type Criterion struct {
	ID    string `json:"id"` // the limit's flag, such as "min-bandwidth", or "class NAME"
	Sweep int    `json:"sweep"`

	// Unit is that of Required and Measured: "bytes_per_s", of which they are the least, or "s", the most.
	Unit     string   `json:"unit"`
	Required *float64 `json:"required"` // nil for a share of a port rate that is not known
	Measured *float64 `json:"measured"` // at the worst host or link; nil if nothing was
	Margin   *float64 `json:"margin"`   // as a share of Required; below 0 if that is missed

	// Outcome is "pass", "fail", or "open" if nothing misses the limit and not all was measured.
	Outcome string   `json:"outcome"`
	Hosts   []string `json:"hosts"`   // that fail it
	Remarks []string `json:"remarks"` // sentences
}

const (
	passed, missed, undecided = "pass", "fail", "open"
	inBytesPerSecond          = "bytes_per_s"
	inSeconds                 = "s"
)

// limitTest is a criterion until all findings are known. Times are seconds for a message.
type limitTest struct {
	id, unit     string
	sweep        int
	limit, worst float64 // NaN if not known
	failing      []string
	unmeasured   []string
	covers       func(host string) bool // nil for all hosts
	remarks      []string
}

// newLimitTest returns a test that nothing has been held to yet.
func (s *sweepChecker) newLimitTest(id, unit string, seconds float64) *limitTest {
	t := &limitTest{id: id, unit: unit, sweep: s.a.Sweep, limit: seconds, worst: math.NaN()}
	s.limitTests = append(s.limitTests, t)
	return t
}

// hold compares the time of some hosts with the limit. A link that is no host's has none.
func (t *limitTest) hold(seconds float64, hosts ...string) {
	if math.IsNaN(t.worst) || seconds > t.worst {
		t.worst = seconds
	}
	if seconds > t.limit {
		t.failing = append(t.failing, hosts...)
	}
}

// holdHosts compares each end with the limit. If collisions slowed the sweep, those that are sound count as retested.
func (s *sweepChecker) holdHosts(t *limitTest, study *model.Study, congested bool) {
	for end, standing := range study.Standing {
		host := s.Hosts[s.a.Ends[end].Host].Name
		switch {
		case math.IsNaN(standing.Mean) && s.sweep.Hosts == 0 && s.wasAskedAbout(host):
			t.unmeasured = append(t.unmeasured, host)
		case math.IsNaN(standing.Mean), congested && standing.Sound:
		default:
			t.hold(standing.Mean, host)
		}
	}
}

// holdLinks compares the faulty links between hosts with the limit.
func (s *sweepChecker) holdLinks(t *limitTest, study *model.Study) {
	for _, c := range study.Slow {
		if c.IsEndpoint() || c.Status < model.Found {
			continue
		}
		x := s.subject(c.Part, c.Share < 1)
		t.hold(c.Measured)
		for _, h := range x.hosts {
			t.hold(c.Measured, s.Hosts[h].Name)
		}
		if c.Measured > t.limit {
			t.remarks = append(t.remarks, x.title()+" has "+s.speed(c.Measured)+".")
		}
	}
}

// fillSheet turns the tests into criteria, once all findings are known.
func (c *checker) fillSheet() {
	for _, t := range c.limitTests {
		dead := c.holdDeadParts(t)
		criterion := Criterion{ID: t.id, Sweep: t.sweep, Unit: t.unit, Outcome: passed,
			Hosts: append([]string{}, sortedSet(t.failing)...), Remarks: append([]string{}, t.remarks...)}
		required, measured, margin := t.limit, t.worst, 1-t.worst/t.limit
		if t.unit == inBytesPerSecond {
			bytes := float64(c.Run.Sweeps[t.sweep].MessageBytes)
			required, measured, margin = bytes/t.limit, bytes/t.worst, t.limit/t.worst-1
		}
		criterion.Required, criterion.Measured, criterion.Margin = figure(required), figure(measured), figure(margin)
		doubt := c.doubtOf(t)
		switch {
		case dead || t.worst > t.limit:
			criterion.Outcome = missed
		case doubt != "":
			criterion.Outcome, criterion.Remarks = undecided, append(criterion.Remarks, doubt)
		}
		c.result.Criteria = append(c.result.Criteria, criterion)
	}
	slices.SortStableFunc(c.result.Criteria, func(a, b Criterion) int { return a.Sweep - b.Sweep })
}

// holdDeadParts reports whether something that a test covers carried no data at all, which misses any limit.
func (c *checker) holdDeadParts(t *limitTest) (dead bool) {
	for _, f := range c.result.Findings {
		noData := f.Kind == KindUnreachable || f.Kind == KindLost
		if f.Severity != Fault || !noData || t.covers != nil && !slices.ContainsFunc(f.Hosts, t.covers) {
			continue
		}
		dead, t.failing = true, append(t.failing, f.Hosts...)
		if len(t.remarks) < maxListed {
			t.remarks = append(t.remarks, f.Summary+".")
		}
	}
	return dead
}

// doubtOf says why a limit that nothing misses is still not shown to be met, if it is not.
func (c *checker) doubtOf(t *limitTest) string {
	switch {
	case math.IsNaN(t.limit):
		return "The run has no nominal port rates."
	case math.IsNaN(t.worst):
		return "Nothing was measured."
	case len(t.unmeasured) > 0:
		return "Not measured: " + fold(t.unmeasured) + "."
	case !c.Run.Complete:
		return "The run did not reach its end."
	}
	return ""
}

// holdClass compares the hosts of a declared class with the seconds that its bandwidth allows.
func (s *sweepChecker) holdClass(class results.NodeClass, seconds float64) {
	t := s.newLimitTest(declaredAs+class.Name, inBytesPerSecond, seconds)
	t.covers = func(host string) bool { return slices.Contains(class.Hosts, host) }
	t.remarks = []string{"Required is the declared " + s.bandwidth(class.Bandwidth*s.bothWays()) +
		", less the threshold and the switches' latency."}
	for e, standing := range s.a.Between.Standing {
		end := &s.a.Ends[e]
		switch {
		case end.Generation.Name != t.id:
		case math.IsNaN(standing.Time):
			t.unmeasured = append(t.unmeasured, s.Hosts[end.Host].Name)
		default:
			t.hold(standing.Time, s.Hosts[end.Host].Name)
		}
	}
}
