package drain

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"linktest/diagnose"
	"linktest/launcher/internal/profile"
	"linktest/results"
)

func TestTheLimit(t *testing.T) {
	for limit, want := range map[string]int{"10%": 2, "1 %": 1, "0%": 0, "0": 0, "7": 7, "100%": 29, "": -1, "-1": -1, "1.5": -1, "NaN%": -1, "101%": -1} {
		p := profile.Default()
		err := p.Set("drain-limit", limit)
		if got := p.DrainLimit.Of(29); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q allows %d, %v; want %d", limit, got, err, want)
		}
	}
}

// Slurm cannot be reached here, so a finding that would be drained ends in an error.
func TestOnlyConfirmedHostFaultsWithinTheLimitReachSlurm(t *testing.T) {
	t.Setenv("PATH", os.DevNull)
	run := &results.Run{}
	for i := range 8 {
		run.Ranks = append(run.Ranks, results.Rank{Node: fmt.Sprint("n", i)})
	}
	for want, change := range map[string]func(*diagnose.Finding){
		"cannot read the name of the cluster": func(*diagnose.Finding) {},
		"(n[1-2]), and the limit is 1":        func(f *diagnose.Finding) { f.Nodes = []string{"n2", "n1"} },
		"no retest confirmed":                 func(f *diagnose.Finding) { f.Confirmed = false },
		"no Slurm node name":                  func(f *diagnose.Finding) { f.Nodes = nil },
		"Nothing to drain":                    func(f *diagnose.Finding) { f.Severity = diagnose.Warning },
		"kind host are drained: uplink":       func(f *diagnose.Finding) { f.Kind = diagnose.KindUplink },
		"kind host are drained: switch":       func(f *diagnose.Finding) { f.Kind = diagnose.KindSwitch },
		"kind host are drained: congestion":   func(f *diagnose.Finding) { f.Kind = diagnose.KindCongestion },
	} {
		f := diagnose.Finding{Kind: diagnose.KindHost, Severity: diagnose.Fault, Confirmed: true, Nodes: []string{"n1"}}
		change(&f)
		f.Summary = string(f.Kind)
		var out strings.Builder
		p := profile.Default()
		p.Drain = true
		err := AsAsked(t.Context(), p, run, &diagnose.Result{Findings: []diagnose.Finding{f}}, Source{File: "f.sion"}, &out)
		if got := fmt.Sprint(out.String(), err); !strings.Contains(got, want) || (err != nil) != strings.HasPrefix(want, "cannot") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestASuspectNeedsHealthyWitnesses(t *testing.T) {
	r := &diagnose.Result{Hosts: []diagnose.Host{
		{Node: "suspect", Verdict: diagnose.Healthy}, {Node: "a", Verdict: diagnose.Healthy},
		{Node: "b", Verdict: diagnose.Healthy}, {Node: "c", Verdict: diagnose.Faulty},
	}}
	for _, c := range []struct {
		node, partners string
		want           diagnose.Verdict
	}{{"suspect", "a b c", diagnose.Healthy}, {"suspect", "a c", diagnose.Inconclusive}, {"absent", "a b", diagnose.Inconclusive}, {"c", "a b", diagnose.Faulty}} {
		if got := verdictOn(c.node, strings.Fields(c.partners), r); got != c.want {
			t.Errorf("%s against %s is %s, want %s", c.node, c.partners, got, c.want)
		}
	}
}

func TestABrokenNodeIsDrainedOnlyOnRequestAndWithProof(t *testing.T) {
	type scene struct {
		f      diagnose.Finding
		row    []results.Cell
		others diagnose.Verdict
		asked  bool
	}
	failed := func(to int32, cause results.Cause) results.Cell {
		return results.Cell{To: to, Status: results.Failed, Cause: cause}
	}
	flapping := func(s *scene) { s.f.Kind, s.f.Cause, s.row = diagnose.KindHost, diagnose.CauseFlapping, nil }
	for _, c := range []struct {
		want   string
		change func(*scene)
	}{
		{"", func(*scene) {}},
		{"", flapping},
		{"", func(s *scene) { s.f.Kind, s.f.Cause, s.row = diagnose.KindHost, diagnose.CauseDown, nil }},
		{"without --drain-broken", func(s *scene) { s.asked = false }},
		{"may as well be a switch", func(s *scene) { flapping(s); s.f.Alternatives = []string{"a switch"} }},
		{"fewer than two other hosts", func(s *scene) { s.others = diagnose.Inconclusive }},
		{"still reaches", func(s *scene) { s.row = append(s.row, results.Cell{To: 3, Status: results.OK}) }},
		{"fewer than two healthy", func(s *scene) { s.row[1] = failed(2, results.NoControl) }},
		{"no failed connection", func(s *scene) { s.f.Sweep = results.Unknown }},
		{"only findings of kind host", func(s *scene) { s.f.Hosts = []string{"n0", "n1"} }},
		{"only findings of kind host", func(s *scene) { s.f.Kind = diagnose.KindLost }},
		{"no retest confirmed", func(s *scene) { s.f.Kind, s.f.Cause = diagnose.KindHost, diagnose.CauseErrors }},
	} {
		s := scene{asked: true, others: diagnose.Healthy,
			f: diagnose.Finding{Kind: diagnose.KindUnreachable, Hosts: []string{"n0"}, Nodes: []string{"n0"},
				Ranks: []int{0}},
			row: []results.Cell{failed(1, results.Timeout), failed(2, results.Unreachable)}}
		c.change(&s)
		run := &results.Run{Ranks: []results.Rank{{Host: "n0"}, {Host: "n1"}, {Host: "n2"}, {Host: "n3"}},
			Cells: func(dst []results.Cell, _, _ int) ([]results.Cell, error) { return append(dst, s.row...), nil }}
		r := &diagnose.Result{Hosts: []diagnose.Host{{Name: "n1", Verdict: s.others}, {Name: "n2", Verdict: s.others}}}
		got, err := objectionTo(&s.f, run, r, s.asked)
		if err != nil || !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
	}
}
