package plain

import (
	"slices"
	"testing"

	"linktest/diagnose"
)

func TestJudge(t *testing.T) {
	trial, err := Simulate(Setting{Shape: FatTree, Knowledge: Routes, Retests: NoRetests, Sizes: []int64{large},
		Plants: []Plant{Host, Cable}})
	if err != nil {
		t.Fatal(err)
	}
	slow, ports := trial.Faults[0].Part.Name, trial.Faults[1].Part.Names()
	half := 0.5
	type findings = []diagnose.Finding
	cable := diagnose.Finding{Kind: diagnose.KindCable, Severity: diagnose.Warning, Ports: ports}
	host := diagnose.Finding{Kind: diagnose.KindHost, Severity: diagnose.Fault, Hosts: []string{slow}}
	warned, confirmed, group, guess := host, host, host, host
	warned.Severity = diagnose.Warning
	confirmed.Confirmed = true
	group.Hosts = []string{slow, "n99"}
	guess.Confidence = &half
	for name, c := range map[string]struct {
		verdict  diagnose.Verdict
		findings findings
		want     []Rule
	}{
		"right":                     {diagnose.Faulty, findings{host, cable}, nil},
		"healthy":                   {diagnose.Healthy, nil, []Rule{CalledHealthy, NotNamed, NotNamed}},
		"only a warning for a host": {diagnose.Inconclusive, findings{warned, cable}, []Rule{NotNamed}},
		"confirmed without retests": {diagnose.Faulty, findings{confirmed, cable}, []Rule{Overstated}},
		"a sound host in a group":   {diagnose.Faulty, findings{group, cable}, []Rule{SoundAccused}},
		"a guess":                   {diagnose.Faulty, findings{guess, cable}, []Rule{NotNamed, Overstated}},
	} {
		var got []Rule
		for _, m := range trial.Judge(Answer{Verdict: c.verdict, Findings: c.findings}) {
			got = append(got, m.Rule)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestFaultBehindAnotherIsNotAskedFor(t *testing.T) {
	trial, err := Simulate(Setting{Shape: Torus, Retests: NoRetests, Sizes: []int64{large}})
	if err != nil {
		t.Fatal(err)
	}
	host := Fault{Part: NewPart(diagnose.KindHost, "n01"), Factor: 2}
	behind := Fault{Part: NewPart(diagnose.KindPair, "n01", "n02"), Factor: 2}
	apart := Fault{Part: NewPart(diagnose.KindPair, "n03", "n04"), Factor: 2}
	trial.Faults = []Fault{host, behind, apart}
	for _, f := range trial.Faults {
		if got := trial.Distinct(f); got != (f != behind) {
			t.Errorf("%s: distinct is %t", f.Part, got)
		}
	}
}
