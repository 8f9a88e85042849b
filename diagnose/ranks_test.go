package diagnose_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/internal/facts/outage"
	"linktest/results"
	"linktest/sionfile"
	"linktest/views"
)

func TestLauncherCutOffInRelease1(t *testing.T) {
	file, err := sionfile.Open("testdata/cases/launcher-cut-off.sion")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	result, err := diagnose.Check(file.Run, diagnose.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := lossesOf(result); got != "inconclusive: warning control:n01" {
		t.Errorf("got %s", got)
	}
	path := filepath.Join(t.TempDir(), "prom")
	if err := views.WritePrometheus(path, file.Run, result); err != nil {
		t.Fatal(err)
	}
	metrics, _ := os.ReadFile(path)
	for host := 1; host <= 5; host++ {
		for _, series := range []string{"healthy", "faulty"} {
			want := fmt.Sprintf("linktest_host_%s{host=\"n%02d\"} 0\n", series, host)
			if !strings.Contains(string(metrics), want) {
				t.Errorf("the metrics lack %s", want)
			}
		}
	}
}

func lossesOf(result *diagnose.Result) string {
	var findings []string
	for _, f := range result.Findings {
		findings = append(findings, fmt.Sprint(f.Severity, " ", f.ID))
	}
	return fmt.Sprint(result.Verdict, ": ", strings.Join(findings, ", "))
}

// evenRun has hosts n1 to n8 of one rank each, and the same time in every cell but those that unmet names.
func evenRun(unmet func(a, b int) bool) *results.Run {
	run := &results.Run{Complete: true, Launcher: "n1", Settings: results.Settings{Timeout: 10},
		Sweeps: []results.Sweep{{
			Mode: "tcp", Kernel: results.Semidirectional, MessageBytes: 1 << 20, Messages: 100, Batch: 1,
			Steps: []results.Step{{Failed: 1, Start: math.NaN()}},
		}}}
	for i := range 8 {
		run.Ranks = append(run.Ranks, results.Rank{Host: fmt.Sprint("n", i+1)})
	}
	run.Cells = func(dst []results.Cell, _, from int) ([]results.Cell, error) {
		for to := range run.Ranks {
			cell := results.Cell{To: int32(to), Step: results.Unknown, Status: results.OK, Samples: 100,
				Mean: 1e-4, StdDev: 1e-7, Min: 0.99e-4, Max: 1.01e-4}
			if unmet != nil && (unmet(from, to) || unmet(to, from)) {
				cell = results.Cell{To: cell.To, Step: results.Unknown, Status: results.Failed,
					Cause: results.NoControl}
			}
			if to != from {
				dst = append(dst, cell)
			}
		}
		return dst, nil
	}
	return run
}

func TestWhoIsBlamedForLostRanks(t *testing.T) {
	type loss struct {
		rank  results.Rank
		hosts []int // by their numbers
	}
	silent := func(at float64, hosts ...int) loss {
		when := results.Outage{Count: 1, At: at}
		return loss{results.Rank{State: results.Lost, Reason: "silent for 10s", Outage: when}, hosts}
	}
	died := func(hosts ...int) loss { return loss{results.Rank{State: results.Lost, Reason: outage.Ended}, hosts} }
	absent := func(hosts ...int) loss { return loss{results.Rank{State: results.Absent}, hosts} }
	back := func(hosts ...int) loss { return loss{results.Rank{Outage: results.Outage{Count: 1, Length: 5}}, hosts} }
	others := []int{2, 3, 4, 5, 6, 7, 8}
	for _, c := range []struct {
		losses []loss
		want   string
	}{
		{[]loss{silent(20, 3)}, "faulty: fault lost:n3"},
		{[]loss{died(3, 7)}, "faulty: fault lost:n3, fault lost:n7"},
		{[]loss{silent(20, 2), silent(90, 3), silent(200, 4)}, "faulty: fault lost:n2, fault lost:n3, fault lost:n4"},
		{[]loss{silent(20, 2), silent(21, 3, 4)}, "inconclusive: warning control:n[2-4]"},
		{[]loss{silent(20, 2), silent(90, 5, 6, 7)}, "faulty: fault lost:n2, warning control:n[5-7]"},
		{[]loss{died(5, 6, 7)}, "inconclusive: warning control:n[5-7]"},
		{[]loss{died(5, 6, 7), silent(11, 4)}, "inconclusive: warning control:n4, warning control:n[5-7]"},
		{[]loss{died(5), silent(11, 3, 4)}, "inconclusive: warning control:n[3-4], warning control:n5"},
		{[]loss{died(5), silent(11, 4)}, "faulty: fault lost:n4, fault lost:n5"},
		{[]loss{died(5, 6, 7), silent(90, 4)}, "faulty: fault lost:n4, warning control:n[5-7]"},
		{[]loss{silent(20, others...)}, "inconclusive: warning control:n1"},
		{[]loss{absent(2, 3, 4)}, "faulty: fault lost:n2, fault lost:n3, fault lost:n4"},
		{[]loss{absent(others...)}, "inconclusive: warning control:n1"},
		{[]loss{back(others...)}, "healthy: warning control:n1"},
		{[]loss{back(4)}, "healthy: warning control:n4"},
	} {
		run := evenRun(nil)
		for _, l := range c.losses {
			for _, host := range l.hosts {
				r := &run.Ranks[host-1]
				r.State, r.Reason, r.Outage = l.rank.State, l.rank.Reason, l.rank.Outage
			}
		}
		result, err := diagnose.Check(run, diagnose.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := lossesOf(result); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
		for i, host := range result.Hosts {
			if run.Ranks[i].State != results.Active && host.Verdict == diagnose.Healthy {
				t.Errorf("%s: %s is healthy", c.want, host.Name)
			}
		}
	}
}

func TestPairsThatCannotMeetAreAControlFinding(t *testing.T) {
	for want, unmet := range map[string]func(a, b int) bool{
		"control:n3":     func(a, _ int) bool { return a == 2 },
		"control:n[2,5]": func(a, b int) bool { return a == 1 && b == 4 },
	} {
		result, err := diagnose.Check(evenRun(unmet), diagnose.Options{})
		if err != nil {
			t.Fatal(err)
		}
		named := slices.ContainsFunc(result.Findings, func(f diagnose.Finding) bool { return f.ID == want })
		if !named || result.Verdict != diagnose.Inconclusive {
			t.Errorf("got %s, want %s", lossesOf(result), want)
		}
	}
}

func TestARunWithAFailedCellIsNeverHealthy(t *testing.T) {
	for _, shape := range [][2]int{{1, 5}, {2, 3}, {4, 2}, {6, 1}} {
		ranks := shape[0] * shape[1]
		for to := 1; to < ranks; to++ {
			l := newLab(t, shape[0], shape[1]).when(
				func(p probe) bool { return p.from == 0 && p.to == to && !p.alone() },
				func(c *results.Cell) { c.Status, c.Cause = results.Failed, results.Timeout })
			l.retest(3)
			if r, err := diagnose.Check(l.Run, l.opt); err != nil || r.Verdict == diagnose.Healthy {
				t.Errorf("hosts and ranks %v, with the cell from 0 to %d failed: %+v, %v", shape, to, r, err)
			}
		}
	}
}
