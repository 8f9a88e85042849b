package main

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"linktest/diagnose"
	"linktest/views"
)

// build draws a scenario's machine for a seed, and plants its faults.
func (s scenario) build(seed uint64) *machine {
	name := fnv.New64()
	name.Write([]byte(s.name))
	setting := drawSetting(rand.New(rand.NewPCG(uint64(roll(seed)), name.Sum64())))
	for _, change := range s.changes {
		change(setting)
	}
	m := newMachine(setting)
	if s.plant != nil {
		s.plant(m)
	}
	return m
}

// trial is one run with its verdict.
type trial struct {
	*machine
	scenario scenario
	result   *diagnose.Result
	claims   []claim

	tally    tally
	mistakes []string
}

func try(s scenario, seed uint64) (*trial, error) {
	m := s.build(seed)
	result, err := m.test()
	if err != nil {
		return nil, fmt.Errorf("%s, seed %d: %w", s.name, seed, err)
	}
	return judge(s, m, result), nil
}

func judge(s scenario, m *machine, result *diagnose.Result) *trial {
	t := &trial{machine: m, scenario: s, result: result, claims: claimsOf(result)}
	for _, sweep := range m.run.Sweeps {
		t.tally.retests += len(sweep.Retests)
	}
	t.tally.inconclusive.add(result.Verdict == diagnose.Inconclusive)
	if s.healthy {
		t.judgeHealthy()
	}
	for _, f := range m.faults {
		t.judgeFault(f)
	}
	t.judgeClaims()
	t.tally.right.add(len(t.mistakes) == 0)
	return t
}

// expect counts an outcome that should be good, and notes the mistake if it is not.
func (t *trial) expect(r *ratio, good bool, mistake string) {
	r.add(good)
	if !good {
		t.mistakes = append(t.mistakes, mistake)
	}
}

func (t *trial) judgeHealthy() {
	confirmed := slices.ContainsFunc(t.result.Findings, func(f diagnose.Finding) bool {
		return f.Severity == diagnose.Fault && f.Confirmed
	})
	t.expect(&t.tally.unconfirmed, !confirmed, "a fault is confirmed")
	if t.knowledge != noTopology && !t.noRetests && !t.scenario.doubtful {
		t.expect(&t.tally.calledHealthy, t.result.Verdict == diagnose.Healthy, "not called healthy")
	} else if t.result.Verdict == diagnose.Faulty {
		t.mistakes = append(t.mistakes, "called faulty")
	}
	if t.scenario.remark == "" {
		return
	}
	word := strings.Replace(t.scenario.remark, "HOST", t.hostOf(t.misfiled()), 1)
	remarked := slices.ContainsFunc(t.result.Findings, func(f diagnose.Finding) bool {
		return strings.Contains(fmt.Sprint(f.Kind, f.Hosts, f.Summary, f.Remedy), word)
	})
	if !remarked {
		t.mistakes = append(t.mistakes, "no finding mentions "+word)
	}
}

// named says that the verdict names a fault exactly.
// A warning will do where no retest could confirm a loss of bandwidth.
func (t *trial) named(f *fault) bool {
	slowedNothing := f.cable != nil && f.hits == 0
	warningWillDo := t.noRetests || f.delay > 0 || slowedNothing
	return slices.ContainsFunc(t.claims, func(c claim) bool {
		return t.exact(f, c) && (c.Severity == diagnose.Fault || warningWillDo)
	})
}

// held says that some finding names a fault, stands for it or has it as an alternative.
func (t *trial) held(f *fault) bool {
	return slices.ContainsFunc(t.claims, func(c claim) bool {
		return t.identifies(f, c) || t.offers(f, c) || !t.pathsKnown() && t.standsFor(f, c)
	})
}

func (t *trial) judgeFault(f *fault) {
	if min(f.alone, f.planted) >= 1+2*t.threshold {
		t.expect(&t.tally.noticed, t.result.Verdict != diagnose.Healthy, "called healthy despite "+t.describeFault(f))
	}
	switch {
	case !t.asked(f):
		t.tally.unasked.add(t.held(f))
	case t.distinct(f):
		t.expect(&t.tally.exact, t.named(f), "not named: "+t.describeFault(f))
	default:
		t.expect(&t.tally.held, t.held(f), "not among the alternatives: "+t.describeFault(f))
	}
}

func (t *trial) judgeClaims() {
	var sound []string
	for _, c := range t.claims {
		touched := slices.ContainsFunc(t.faults, func(f *fault) bool { return t.touches(f, c) })
		if c.Severity == diagnose.Fault && !touched && !c.namesNothing() {
			sound = append(sound, fmt.Sprint(c.Kind, c.hosts, c.Switches, c.Ports))
		}
		// What a doubtful row adds is really there, though it is no fault.
		remark := t.scenario.doubtful && c.Severity != diagnose.Fault
		if c.Confidence != nil && !c.namesNothing() && !remark {
			right := slices.ContainsFunc(t.faults, func(f *fault) bool {
				return t.identifies(f, c) || !t.pathsKnown() && t.standsFor(f, c)
			})
			t.tally.addConfidence(*c.Confidence, right)
		}
	}
	t.expect(&t.tally.fair, len(sound) == 0, "sound parts named: "+strings.Join(sound, ", "))
}

func (m *machine) describeFault(f *fault) string {
	words := slices.Concat([]string{string(f.kind)}, f.hosts, f.devices, f.switches, f.farSide)
	if len(f.switches) == 0 && f.leaves != nil {
		words = append(words, fmt.Sprint("of ranks ", m.ranksBehind(f.leaves...)))
	}
	if w := f.cable; w != nil {
		words = append(words, m.portName(w), m.portName(w.back))
		if m.routing == hashed {
			words = append(words, m.address(w.back), m.address(w))
		}
	}
	if f.cause != "" {
		words = append(words, "cause", string(f.cause))
	}
	return fmt.Sprintf("%s (planted %.2f, shows %.2f)", strings.Join(words, " "), f.planted, f.size())
}

// explain returns the setting, the truth and the verdict in full.
func (t *trial) explain(seed uint64) string {
	var text strings.Builder
	fmt.Fprintf(&text, "=== %s, seed %d: %d hosts on %d leaves, %s; %d retests\n",
		t.scenario.name, seed, len(t.names), t.leaves, t.setting, t.tally.retests)
	for _, f := range t.faults {
		fmt.Fprintf(&text, "truth: %s, asked %t, distinct %t\n", t.describeFault(f), t.asked(f), t.distinct(f))
	}
	for _, mistake := range t.mistakes {
		fmt.Fprintln(&text, "WRONG:", mistake)
	}
	_ = views.Write(&text, t.run, t.result) // a Builder does not fail
	return text.String()
}
