package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/units"
)

// The gate is the only code that sets a severity, confirms a fault, or gives a verdict or the outcome of a criterion.

const (
	// evenOdds is the confidence below which a culprit is about as likely as its alternatives.
	evenOdds = 0.6
	// sure is the confidence that it takes to confirm one.
	sure = 0.8
)

// ruling is what the gate makes of an item.
type ruling struct {
	severity  Severity
	open      bool // it keeps the run from being healthy until it is settled
	confirmed bool
}

// rule is the gate's table. The first row that holds decides.
func rule(it *item) ruling {
	confidence := 1.0
	if it.Confidence != nil {
		confidence = *it.Confidence
	}
	switch {
	case it.closed == declared, it.closed == distance, it.closed == remark:
		return ruling{severity: Note}
	case it.closed == cleared, it.closed == advisory:
		return ruling{severity: Warning}
	case it.gap, it.doubt != "", it.isThin():
		return ruling{severity: Warning, open: true}
	case confidence < evenOdds:
		return ruling{severity: Fault, open: true} // something is wrong, and no host is accused of it
	case it.retested && it.rivals == 0 && confidence >= sure && !it.inCore:
		return ruling{severity: Fault, confirmed: true}
	}
	return ruling{severity: Fault}
}

func (it *item) isThin() bool { return it.samples > 0 && it.samples < model.EnoughSamples }

func (it *item) isFault() bool { return rule(it).severity == Fault }

// gravity orders items: notes, warnings, open ones, faults that are not located, faults, confirmed ones.
func gravity(it *item) int {
	return slices.Index([]ruling{{Note, false, false}, {Warning, false, false}, {Warning, true, false},
		{Fault, true, false}, {Fault, false, false}, {Fault, false, true}}, rule(it))
}

// judge fills in a result from the ledger. It is healthy only if no item is a fault or open, and every host is cleared.
func (c *checker) judge(r *Result) {
	accused, doubted := map[string]bool{}, map[string]bool{}
	enter := func(it *item) {
		ruled := rule(it)
		involved := sortedSet(append(c.namesOf(it.doubted), it.Hosts...))
		for _, host := range involved {
			doubted[host] = doubted[host] || ruled.open || ruled.severity == Fault
		}
		if ruled.open {
			r.Open = append(r.Open, it.asOpen(involved))
		}
		if it.gap {
			return
		}
		f := it.asFinding(ruled)
		r.Findings = append(r.Findings, f)
		for _, host := range f.Hosts {
			accused[host] = accused[host] || ruled.severity == Fault
		}
	}
	for _, it := range c.grouped() {
		enter(it)
	}
	isCleared, gaps := c.clearHosts(doubted)
	for i := range gaps {
		enter(&gaps[i])
	}
	for h := range r.Hosts {
		switch host := &r.Hosts[h]; {
		case accused[host.Name]:
			host.Verdict = Faulty
		case isCleared[h] && !doubted[host.Name]:
			host.Verdict = Healthy
		default:
			host.Verdict = Inconclusive
		}
	}
	for _, t := range c.limitTests {
		r.Criteria = append(r.Criteria, c.criterion(t, c.outcome(t)))
	}
	order := []Severity{Fault, Warning, Note}
	slices.SortStableFunc(r.Findings, func(p, q Finding) int {
		return slices.Index(order, p.Severity) - slices.Index(order, q.Severity)
	})
	r.Verdict, r.Reason = c.verdict(r)
}

func (c *checker) verdict(r *Result) (Verdict, string) {
	faults := 0
	for _, f := range r.Findings {
		faults += count(f.Severity == Fault)
	}
	switch {
	case faults == 1:
		return Faulty, r.Findings[0].Summary + "."
	case faults > 1:
		return Faulty, fmt.Sprintf("%d faults, the first: %s.", faults, r.Findings[0].Summary)
	case len(r.Open) > 0:
		return Inconclusive, r.Open[0].Summary + "."
	}
	return Healthy, c.assurance(r)
}

// outcome fails a criterion if a fault misses it, and passes it only if nothing that bears on it is open.
func (c *checker) outcome(t *limitTest) string {
	outcome := passed
	for _, id := range t.items {
		switch ruled := rule(c.byID[id]); {
		case ruled.severity == Fault:
			return missed
		case ruled.open:
			outcome = undecided
		}
	}
	return outcome
}

const locateRemedy = "Test again with a --topology, or with more hosts on the switches in question."

func (it *item) asOpen(hosts []string) OpenItem {
	open := OpenItem{ID: it.ID, Hosts: append([]string{}, hosts...), Summary: it.Summary, Remedy: it.Remedy}
	switch {
	case it.gap:
	case it.isFault():
		open.Summary += ", or else " + list(it.Alternatives)
		open.Remedy = locateRemedy
	default:
		open.Summary += ", " + cmp.Or(it.doubt, "but that rests on "+units.Count(it.samples, "sample"))
	}
	if it.doubt == "" && it.isThin() {
		open.Remedy = "Run the test again with more messages, and with retests (--num-slowest)."
	}
	return open
}

func (it *item) asFinding(ruled ruling) Finding {
	f := it.Finding
	f.Severity, f.Confirmed = ruled.severity, ruled.confirmed
	switch {
	case ruled.severity != Fault:
		f.Confidence = nil // there are odds for one part against another, and none against load, noise or distance
	case ruled.open && len(f.Hosts) > 0:
		noun := "the host "
		if len(f.Hosts) > 1 {
			noun = "the hosts "
		}
		f.Alternatives = append([]string{noun + fold(f.Hosts)}, f.Alternatives...)
		f.Hosts, f.Nodes, f.Remedy = nil, nil, locateRemedy
		if f.Kind == KindHost {
			f.Kind = KindPair // which also stands for paths that have nothing known in common
		}
	}
	// In JSON an empty list is not null.
	lists := []*[]string{&f.Hosts, &f.Switches, &f.Ports, &f.Adapters, &f.Nodes, &f.Evidence, &f.Alternatives}
	for _, list := range lists {
		*list = append([]string{}, *list...)
	}
	return f
}
