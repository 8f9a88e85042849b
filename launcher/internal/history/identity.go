package history

import (
	"strings"

	"linktest/internal/facts/alike"
	"linktest/internal/facts/hosts"
	"linktest/results"
)

// host is the number by which all runs know the same machine.
type host int

// roster numbers the hosts.
type roster struct {
	fullest []string // by host: its name with the most of its domain
	latest  []string // as the last run spelt it
}

// enrol returns the hosts that one run's names stand for.
func (r *roster) enrol(names []string) []host {
	ids := make([]host, len(names))
	for i, known := range hosts.Match(names, r.fullest) {
		if known < 0 {
			known = len(r.fullest)
			r.fullest, r.latest = append(r.fullest, ""), append(r.latest, "")
		}
		if len(names[i]) > len(r.fullest[known]) {
			r.fullest[known] = names[i]
		}
		ids[i], r.latest[known] = host(known), names[i]
	}
	return ids
}

// test stands for the sweeps whose times compare.
type test struct {
	alike.Test
	conditions string
	widest     *results.Sweep // the one with the most ranks, which others are likeliest to share a device with
}

func (t *test) String() string { return strings.TrimSuffix(t.WithNetwork()+", "+t.conditions, ", ") }

// tests are all that were seen.
type tests []*test

// assign gives each sweep of a run its test.
func (ts *tests) assign(o *observation) {
	for i := range o.Sweeps {
		s := &o.Sweeps[i]
		s.test = ts.find(s.Setup, o.Conditions)
		if len(s.Setup.Devices) >= len(s.test.widest.Devices) {
			s.test.Test, s.test.widest = alike.TestOf(s.Setup), s.Setup
		}
		s.Setup = nil
	}
}

// find keeps sweeps that record no network apart from those that do: else they would join two networks into one test.
func (ts *tests) find(s *results.Sweep, conditions string) *test {
	recorded := alike.TestOf(s).Network != ""
	for _, t := range *ts {
		if t.conditions == conditions && (t.Network != "") == recorded && alike.Same(t.widest, s) {
			return t
		}
	}
	t := &test{conditions: conditions, widest: s}
	*ts = append(*ts, t)
	return t
}
