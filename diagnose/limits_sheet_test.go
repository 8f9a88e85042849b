package diagnose_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/results"
)

// A sound pair of the lab has 100 us for 1 MiB, which is 10.5 GB/s.
func TestAcceptanceSheet(t *testing.T) {
	const sound, limit = (1 << 20) / 100e-6, 8e9
	stopped := newLab(t, 8, 1)
	stopped.Complete = false
	for name, c := range map[string]struct {
		lab      *lab
		want     string
		measured float64
	}{
		"met":             {newLab(t, 8, 1), "pass", sound},
		"a slow host":     {newLab(t, 8, 1).slow(2, rank(5)), "fail n06", sound / 2},
		"slow within it":  {newLab(t, 8, 1).slow(1.25, rank(5)), "pass", sound / 1.25},
		"a slow pair":     {newLab(t, 8, 1).slow(4, pair(1, 6)), "fail n02 n07", sound / 4},
		"a slow uplink":   {newLab(t, 9, 1).leaves(3).slow(4, leaving(3, 1)), "fail", sound / 4},
		"slow everywhere": {newLab(t, 3, 1).slow(2, across(1)), "fail n01 n02 n03", sound / 2},
		"a dead host":     {newLab(t, 8, 1).fail(results.Timeout, rank(2)), "fail n03", sound},
		"a host left out": {newLab(t, 8, 1).skip(rank(2)), "open", sound},
		"stopped early":   {stopped, "open", sound},
	} {
		c.lab.opt.Limits.MinBandwidth = limit
		c.lab.retest(10)
		r, err := diagnose.Check(c.lab.Run, c.lab.opt)
		if err != nil || len(r.Criteria) != 1 {
			t.Fatalf("%s: %+v, %v", name, r, err)
		}
		line := r.Criteria[0]
		if got := strings.Join(append([]string{line.Outcome}, line.Hosts...), " "); got != c.want {
			t.Errorf("%s: %s %q, want %s", name, got, line.Remarks, c.want)
		}
		margin := *line.Measured/limit - 1
		if math.Abs(*line.Measured/c.measured-1) > 0.05 || math.Abs(*line.Margin-margin) > 1e-9 {
			t.Errorf("%s: measured %g with the margin %g, want %g", name, *line.Measured, *line.Margin, c.measured)
		}
	}
}

func TestEveryKindOfLimitHasALine(t *testing.T) {
	l := newLab(t, 6, 1)
	l.opt.Limits = results.Limits{MaxLatency: 50e-6, MinPortShare: 0.8}
	l.opt.Declared = &results.Declared{Classes: []results.NodeClass{
		{Name: "new", Hosts: []string{"n01", "n02", "n03"}, Bandwidth: 10e9}}}
	r, err := diagnose.Check(l.Run, l.opt)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range r.Criteria {
		got = append(got, fmt.Sprint(c.ID, " ", c.Unit, " ", c.Outcome))
	}
	const want = "max-latency s fail; class new bytes_per_s pass; min-port-share bytes_per_s open"
	if strings.Join(got, "; ") != want {
		t.Errorf("got %q", got)
	}
}

func TestABaselineOfOtherHostsIsAWarning(t *testing.T) {
	l, other := newLab(t, 6, 1), newLab(t, 6, 1)
	for i := range other.Ranks {
		other.Ranks[i].Host = fmt.Sprint("gpu", i)
	}
	l.opt.Baseline = other.Run
	l.test().is(healthy, "warning config").says("none of the run's hosts")
}
