package main

import (
	"slices"
	"testing"

	"linktest/diagnose"
)

func accusing(kind diagnose.Kind, hosts ...string) diagnose.Finding {
	return diagnose.Finding{Kind: kind, Severity: diagnose.Fault, Hosts: hosts}
}

func judged(m *machine, findings ...diagnose.Finding) tally {
	result := &diagnose.Result{Verdict: diagnose.Healthy, Findings: findings}
	if len(findings) > 0 {
		result.Verdict = diagnose.Faulty
	}
	return judge(scenario{}, m, result).tally
}

// trueFinding is what a check that knew the truth would report.
func (m *machine) trueFinding(f *fault) diagnose.Finding {
	finding := accusing(f.kind, f.hosts...)
	finding.Cause, finding.Adapters = f.cause, f.devices
	finding.Switches, finding.Ranks = slices.Concat(f.switches, f.farSide), m.ranksBehind(f.leaves...)
	if w := f.cable; w != nil {
		finding.Ports = []string{m.portName(w), m.portName(w.back)}
		if m.routing == hashed {
			finding.Ports = []string{m.address(w)}
		}
	}
	return finding
}

func TestTruthIsRightAndSilenceIsWrong(t *testing.T) {
	for _, s := range faultyScenarios() {
		for seed := range uint64(2) {
			m := swept(s, seed)
			var findings []diagnose.Finding
			for _, f := range m.faults {
				findings = append(findings, m.trueFinding(f))
			}
			if judged(m, findings...).right.good != 1 {
				t.Errorf("%s, seed %d: the truth is taken for wrong", s.name, seed)
			}
			if slices.ContainsFunc(m.faults, m.asked) && judged(m).right.good != 0 {
				t.Errorf("%s, seed %d: healthy is taken for right", s.name, seed)
			}
		}
	}
}

func TestOnlyTheCulpritIsRight(t *testing.T) {
	m := swept(faulty("", func(m *machine) { m.slowHostBy(0, 2) }, tree, bandwidth, calm), 1)
	warning := accusing(diagnose.KindHost, "n0001")
	warning.Severity = diagnose.Warning
	for name, c := range map[string]struct {
		finding     diagnose.Finding
		exact, fair int
	}{
		"the host":        {accusing(diagnose.KindHost, "n0001"), 1, 1},
		"another":         {accusing(diagnose.KindHost, "n0002"), 0, 0},
		"it and another":  {accusing(diagnose.KindHost, "n0001", "n0002"), 1, 0},
		"one of its pair": {accusing(diagnose.KindPair, "n0001", "n0002"), 0, 0},
		"only a warning":  {warning, 0, 1},
	} {
		got := judged(m, c.finding)
		if got.exact != (ratio{c.exact, 1}) || got.fair.good != c.fair {
			t.Errorf("%s: exact %v, fair %v", name, got.exact, got.fair)
		}
	}
	if judged(m).noticed != (ratio{0, 1}) {
		t.Error("healthy passes, with a host twice as slow")
	}
}

func TestLoneHostMayBeAnAlternative(t *testing.T) {
	m := swept(faulty("", func(m *machine) { m.slowHostBy(0, 2) }, tree, bandwidth, loneHost), 1)
	uplink := accusing(diagnose.KindUplink)
	uplink.Switches = []string{"leaf1"}
	for phrase, want := range map[string]int{"the host n0001": 1, "each of n[0001-0002]": 1, "the host n00010": 0} {
		uplink.Alternatives = []string{phrase}
		if got := judged(m, uplink); got.held != (ratio{want, 1}) || got.fair.good != want {
			t.Errorf("%q: held %v, fair %v", phrase, got.held, got.fair)
		}
	}
}

func TestFaultBehindAWorseOneIsNotAsked(t *testing.T) {
	m := swept(faulty("", func(m *machine) {
		m.harmUplink(m.freeLeaves[0], m.slower(4, m.hostRate()))
		m.slowCableBy(1.5)
	}, tree, routes), 1)
	if !m.asked(m.faults[0]) || m.asked(m.faults[1]) {
		t.Errorf("the uplink shows as %.2f, and its cable as %.2f", m.faults[0].size(), m.faults[1].size())
	}
}

func TestReadsTheStatedSensitivity(t *testing.T) {
	slowdown, except, _ := statedSensitivity("No fault; a host 25% slower would have shown, except for n[01-02],n07.")
	if slowdown != 1.25 || !slices.Equal(except, []string{"n01", "n02", "n07"}) {
		t.Errorf("got %v, except for %v", slowdown, except)
	}
	slowdown, except, _ = statedSensitivity("No fault; a host 2.5 times slower would have shown.")
	if slowdown != 2.5 || except != nil {
		t.Errorf("got %v, except for %v", slowdown, except)
	}
}
