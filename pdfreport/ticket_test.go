package pdfreport_test

import (
	"fmt"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/pdfreport"
	"linktest/results"
	"linktest/tests/harness"
)

func TestTheTitleNamesTheJob(t *testing.T) {
	run := fabric{ranks: 2}.run()
	opt := pdfreport.Options{Source: "night.sion", Pages: []string{"summary"}}
	wantText(t, run, opt, "night.sion tcp")
	run.Job = results.Job{ID: "7", Cluster: "juniper"}
	wantText(t, run, opt, "juniper, job 7, 2026-03-14 tcp", "night.sion", "!Slurm job")
	opt.Title = "Rack 12"
	wantText(t, run, opt, "Rack 12 tcp", "Slurm job 7 on juniper")
}

// slowHosts returns 64 hosts of which the first so many are slow, each with all its pairs retested.
func slowHosts(slow int) (*results.Run, *diagnose.Result) {
	run := fabric{ranks: 64, noise: 0.03, host: func(i int) string { return fmt.Sprintf("n%02d", i) },
		edit: func(_, from int, c *results.Cell) {
			if min(from, int(c.To)) < slow {
				c.Mean *= 2
			}
		}}.run()
	verdict := &diagnose.Result{Verdict: diagnose.Faulty, Reason: "The first: n00 is slow."}
	for host := range slow {
		name := run.Ranks[host].Host
		verdict.Findings = append(verdict.Findings, diagnose.Finding{
			Kind: diagnose.KindHost, Severity: diagnose.Fault, Hosts: []string{name}, Ranks: []int{host},
			Summary: name + " is slow", Cause: diagnose.CauseRate, Confirmed: true,
		})
		for to := host + 1; to < len(run.Ranks); to++ {
			retest(run, 1, [2]int{host, to})
		}
	}
	return run, verdict
}

func TestPageOneHasEveryFault(t *testing.T) {
	run, verdict := slowHosts(14)
	opt := pdfreport.Options{Verdict: verdict, Pages: []string{"summary"}}
	wantText(t, run, opt, "14 faults in a test of 64 hosts.", "14 n13 is slow cause: rate; confirmed by retests",
		"retested (16 of 791 are marked)")
	run, opt.Verdict = slowHosts(50)
	wantText(t, run, opt, "13 n12 is slow", "37 more faults, listed under Findings, on n[13-49]")
	opt.Pages = []string{"findings"}
	wantText(t, run, opt, "50 n49 is slow")
}

func TestAPDFLeavesOutWhatSaysNothing(t *testing.T) {
	harness.Need(t, "pdftotext")
	text := func(run *results.Run, pages ...string) string {
		path := write(t, "quiet.pdf", run, pdfreport.Options{Pages: pages})
		return harness.Run(t, ".", "pdftotext", path, "-").Want(t, 0).Stdout
	}
	steady := retest(fabric{ranks: 4, perHost: 4, noise: 0.03}.run(), 1, [2]int{0, 1})
	steady.Samples = []results.HostSample{{At: 1}, {At: 2}}
	got := text(steady)
	if strings.Count(got, "\f") != 1 || !strings.Contains(got, "to show: deviation, pairs, timeline, ranks.") {
		t.Errorf("a steady run gives:\n%s", got)
	}
	if got := text(steady, "all"); !strings.Contains(got, "Standard deviation") || strings.Contains(got, "Left out") {
		t.Errorf("all its pages are:\n%s", got)
	}
	flaky := fabric{ranks: 4, noise: 0.03, edit: func(_, from int, c *results.Cell) {
		if from == 2 {
			c.StdDev *= 20
		}
	}}.run()
	if got := text(flaky); !strings.Contains(got, "Standard deviation") {
		t.Errorf("a flaky rank gives:\n%s", got)
	}
}
