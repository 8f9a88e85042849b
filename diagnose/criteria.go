package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"linktest/results"
)

// Criterion is a line of the acceptance sheet: one limit, held against one sweep.
type Criterion struct {
	ID    string `json:"id"`    // the limit's flag, such as "min-bandwidth", or "class NAME"
	Sweep int    `json:"sweep"` // or results.Unknown, if none measured it

	// Unit is that of Required and Measured: "bytes_per_s", of which they are the least, or "s", the most.
	Unit     string   `json:"unit"`
	Required *float64 `json:"required"` // nil for a share of a port rate that is not known
	Measured *float64 `json:"measured"` // at the worst host or link; nil if nothing was
	Margin   *float64 `json:"margin"`   // as a share of Required; below 0 if that is missed

	// Outcome is "pass", "fail", or "open" if no fault misses the limit and the run does not show that it is met.
	Outcome string   `json:"outcome"`
	Hosts   []string `json:"hosts"`   // that fail it
	Remarks []string `json:"remarks"` // sentences
}

const (
	passed, missed, undecided = "pass", "fail", "open"

	minBandwidth, maxLatency, minPortShare, maxTail = "min-bandwidth", "max-latency", "min-port-share", "max-tail"
)

// limitTest is a criterion without its outcome. Times are seconds for a message.
type limitTest struct {
	id, demand   string
	sweep        int
	limit, worst float64  // NaN if not known
	covers       []string // the hosts of a class; nil for all
	declared     float64  // for that class
	remarks      []string

	items      []string            // the IDs of those that miss it, or that keep it from being shown
	hosts      map[string][]string // that miss it, by item
	unmeasured []int32
}

// newLimitTest returns a test that nothing has been held to yet.
func newLimitTest(id string, seconds float64, demand string) *limitTest {
	return &limitTest{id: id, demand: demand, limit: seconds, worst: math.NaN(), hosts: map[string][]string{}}
}

// hold compares a time with the limit. If it is beyond, the item with an ID stands for that, and for some hosts.
func (t *limitTest) hold(seconds float64, id string, hosts ...string) {
	if !(seconds <= t.worst) {
		t.worst = seconds
	}
	if seconds > t.limit {
		t.items, t.hosts[id] = append(t.items, id), append(t.hosts[id], hosts...)
	}
}

// unmetLimits gives a test to each limit that no sweep was held to, and ties to each test
// the items that carried no data or were not measured. It returns the gaps that this takes.
func (c *checker) unmetLimits() (gaps []item) {
	for _, limit := range []struct {
		id, why string
		isSet   bool
	}{
		{minBandwidth, "The run has no pairs or rings to hold to --min-bandwidth", c.limits.MinBandwidth > 0},
		{maxLatency, "The run has no pairs to hold to --max-latency; add them, as in --pattern pairs,ring",
			c.limits.MaxLatency > 0},
		{minPortShare, "The run has no nominal port rates, so the limit on their share cannot be checked",
			c.limits.MinPortShare > 0},
		{maxTail, "The run timed too few single round trips to check --max-tail; " +
			"it takes --tails and 100 messages at least",
			c.limits.MaxTail > 0},
	} {
		if limit.isSet && !slices.ContainsFunc(c.limitTests, func(t *limitTest) bool { return t.id == limit.id }) {
			gaps = append(gaps, gapItem("limit:"+limit.id, limit.why, "Run a test that measures it, or drop the limit.",
				nil))
			t := newLimitTest(limit.id, math.NaN(), "")
			t.sweep, t.items, t.remarks = results.Unknown, []string{"limit:" + limit.id}, []string{limit.why + "."}
			c.limitTests = append(c.limitTests, t)
		}
	}
	for _, t := range c.limitTests {
		if gap, is := c.unmeasuredGap(t); is {
			gaps, t.items, t.remarks = append(gaps, gap), append(t.items, gap.ID), append(t.remarks, gap.Summary+".")
		}
		c.tieMissingData(t)
	}
	// Those of no sweep come last.
	slices.SortStableFunc(c.limitTests, func(a, b *limitTest) int { return cmp.Compare(uint(a.sweep), uint(b.sweep)) })
	return gaps
}

func (c *checker) unmeasuredGap(t *limitTest) (gap item, is bool) {
	gap = gapItem(fmt.Sprint("limit:", t.id, ":", t.sweep), "Nothing was measured for "+t.demand, "Run the test again.",
		t.unmeasured)
	if len(t.unmeasured) > 0 {
		gap.Summary = "Not measured for " + t.demand + ": " + fold(sortedSet(c.namesOf(t.unmeasured)))
	}
	return gap, t.sweep != results.Unknown && (math.IsNaN(t.worst) || len(t.unmeasured) > 0)
}

// tieMissingData adds the items on what carried no data at all, which misses any limit, and on what was left out.
func (c *checker) tieMissingData(t *limitTest) {
	for _, it := range c.items {
		noData := (it.Kind == KindUnreachable || it.Kind == KindLost) && it.closed == unclosed
		leftOut := it.ID == "run:stopped" || it.ID == untestedID
		covered := t.covers == nil || slices.ContainsFunc(it.Hosts, func(h string) bool {
			return slices.Contains(t.covers, h)
		})
		if !leftOut && (!noData || !covered) {
			continue
		}
		t.items, t.hosts[it.ID] = append(t.items, it.ID), it.Hosts
		if len(t.remarks) < maxListed {
			t.remarks = append(t.remarks, it.Summary+".")
		}
	}
}

// criterion words a test whose outcome the gate has given.
func (c *checker) criterion(t *limitTest, outcome string) Criterion {
	var hosts []string
	for id, missing := range t.hosts {
		if c.hasFault(id) && !rule(c.byID[id]).open {
			hosts = append(hosts, missing...)
		}
	}
	criterion := Criterion{ID: t.id, Sweep: t.sweep, Unit: "s", Outcome: outcome,
		Hosts: append([]string{}, sortedSet(hosts)...), Remarks: append([]string{}, t.remarks...)}
	required, measured, margin := t.limit, t.worst, 1-t.worst/t.limit
	if t.id != maxLatency && t.id != maxTail {
		bytes := math.NaN()
		if t.sweep != results.Unknown {
			bytes = float64(c.Run.Sweeps[t.sweep].MessageBytes)
		}
		criterion.Unit = "bytes_per_s"
		required, measured, margin = bytes/t.limit, bytes/t.worst, t.limit/t.worst-1
	}
	given := map[string]float64{minBandwidth: c.limits.MinBandwidth, maxLatency: c.limits.MaxLatency,
		maxTail: c.limits.MaxTail}
	required = cmp.Or(given[t.id], required)
	if outcome == undecided && t.worst > t.limit {
		criterion.Remarks = append(criterion.Remarks, "Too few measurements show the miss.")
	}
	criterion.Required, criterion.Measured, criterion.Margin = figure(required), figure(measured), figure(margin)
	return criterion
}
