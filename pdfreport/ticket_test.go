package pdfreport_test

import (
	"fmt"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/pdfreport"
	"linktest/pdfreport/internal/sheet"
	"linktest/results"
	"linktest/tests/described"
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

// pdfPages returns the text of each page of a PDF.
func pdfPages(t *testing.T, name string, run *results.Run, opt pdfreport.Options) []string {
	t.Helper()
	harness.Need(t, "pdftotext")
	path := write(t, name+".pdf", run, opt)
	checkLayout(t, path, sheet.A4Width, sheet.A4Height)
	text := harness.Run(t, ".", "pdftotext", "-layout", path, "-").Want(t, 0).Stdout
	return strings.Split(strings.TrimSuffix(text, "\f"), "\f")
}

// fourFaults has described GPU nodes on the fat tree, at three sizes. A cable and a host are slow, another host is
// slow with small messages only, and one has lost a GPU.
func fourFaults() (*results.Run, pdfreport.Options) {
	run, opt := fabric{ranks: leaves * perLeaf,
		sweeps: []results.Sweep{sweepOf("tcp", 8), sweepOf("tcp", 32<<10), sweepOf("tcp", 1<<20)},
		edit: func(sweep, from int, c *results.Cell) {
			switch to := int(c.To); {
			case sweep == 0 && (from == 70 || to == 70):
				slowBy(9, c)
			case sweep > 0 && (from == 41 || to == 41):
				slowBy(3, c)
			case sweep > 0 && overCable(from, to):
				slowBy(2, c)
			}
		}}.judged(fatTree())
	machine := described.DGXH100(1)
	sound := machine.Describe()
	machine.RemoveGPUs("0000:1b:00.0")
	for i, rank := range run.Ranks {
		host := sound
		if i == 5 {
			host = machine.Describe()
		}
		host.Name = rank.Host
		run.Hosts = append(run.Hosts, host)
	}
	opt.Verdict = must(diagnose.Check(run, fatTree()))
	return run, opt
}

func TestATicketHasThreePagesAtMost(t *testing.T) {
	run, opt := fourFaults()
	pages := pdfPages(t, "ticket", run, opt)
	if len(pages) > 3 || !strings.Contains(pages[0], "4 faults") {
		t.Fatalf("%d pages:\n%s", len(pages), strings.Join(pages, "\n"))
	}
	for _, f := range opt.Verdict.Findings[:4] {
		if !strings.Contains(pages[0], f.Summary) || !strings.Contains(pages[0], f.Remedy[:40]) {
			t.Errorf("page 1 lacks %q or its remedy", f.Summary)
		}
	}
	// Only the sweep that alone shows a fault has a further matrix.
	rest := strings.Join(pages[1:], "")
	for want, count := range map[string]int{"Evidence": 4, "Switch GUID": 1, "Firmware": 2, "Sweep 0:": 1, "Sweep 1:": 0,
		"Sweep 2:": 0, "n01.00": 0, "iB/s": 0} {
		if strings.Count(rest, want) != count {
			t.Errorf("want %d of %q in:\n%s", count, want, rest)
		}
	}
	opt.Pages = []string{"all"}
	wantText(t, run, opt, "Sweep 1:", "Standard deviation", "Retested: ", "Message sizes", "Placement", "!--pages all")
}

func TestAPDFHasWhatTheRunWasMadeFor(t *testing.T) {
	wanted := map[string]string{"soak": "Links that dipped", "sizes-and-modes": "Message sizes", "scaling": "Scaling",
		"pairings": "Shuffled pairings", "troubled": "Masked times", "streams": "Several streams", "ring": "Rings",
		"rails-together": "All rails at once", "incast": "Incast", "under-load": "Latency under load", "tails": "Tails"}
	for _, e := range examples() {
		if wanted[e.name] == "" {
			continue
		}
		var opt pdfreport.Options
		run := e.make(&opt)
		if pages := pdfPages(t, "asked-"+e.name, run, opt); !strings.Contains(strings.Join(pages[1:], ""), wanted[e.name]) {
			t.Errorf("%s lacks %q", e.name, wanted[e.name])
		}
	}
	if pages := pdfPages(t, "steady", fabric{ranks: 8, perHost: 4}.run(), pdfreport.Options{}); len(pages) != 1 {
		t.Errorf("a steady run has %d pages", len(pages))
	}
}

// Four slow neighbours may as well share a slow switch.
func TestPageOneAccusesNoMoreThanTheVerdict(t *testing.T) {
	run, opt := fabric{ranks: 24, edit: func(_, from int, c *results.Cell) {
		if from/4 == 2 || c.To/4 == 2 {
			slowBy(3, c)
		}
	}}.judged(diagnose.Options{})
	opt.Pages = []string{"summary"}
	wantText(t, run, opt, "Could be: ", "a switch or uplink that they share", "--topology", "!Check the adapter")
}

func TestLabelsKeepAWholeName(t *testing.T) {
	for _, c := range []struct{ host, node, want string }{
		{"n%02[1]d.rack-%[1]d.a-long-hall.example.org", "", "n06.5 n07.6"},
		{"compute-accelerated-partition-%04d", "n%02d", "n06.5 n07.6"},
		{"10.128.100.1%02d", "", "10.128.100.106.5"},
	} {
		run := fabric{ranks: 8, host: func(i int) string { return fmt.Sprintf(c.host, i+1) }}.run()
		for i := 0; i < len(run.Ranks) && c.node != ""; i++ {
			run.Ranks[i].Node = fmt.Sprintf(c.node, i+1)
		}
		wantText(t, run, pdfreport.Options{Pages: []string{"summary"}}, " "+c.want)
	}
}
