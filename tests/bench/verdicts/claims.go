package main

import (
	"regexp"
	"slices"
	"strings"

	"linktest/diagnose"
	"linktest/internal/base/hostlist"
	"linktest/results"
)

// claim is one part that a finding accuses. A finding on several hosts makes a claim on each.
type claim struct {
	*diagnose.Finding
	part  diagnose.Kind // empty if it names nothing
	hosts []string
}

func claimsOf(result *diagnose.Result) []claim {
	var claims []claim
	for i := range result.Findings {
		f := &result.Findings[i]
		switch f.Kind {
		case diagnose.KindCongestion, diagnose.KindBusy, diagnose.KindJitter, diagnose.KindConfig, diagnose.KindControl:
			continue
		}
		if f.Severity == diagnose.Note {
			continue
		}
		part := partOf(f)
		if part != diagnose.KindHost {
			claims = append(claims, claim{f, part, slices.Sorted(slices.Values(f.Hosts))})
			continue
		}
		for _, host := range f.Hosts {
			claims = append(claims, claim{f, part, []string{host}})
		}
	}
	return claims
}

// partOf says what sort of part a finding names. Kinds such as unreachable tell it by their fields alone.
func partOf(f *diagnose.Finding) diagnose.Kind {
	switch f.Kind {
	case diagnose.KindHost, diagnose.KindUplink, diagnose.KindSwitch, diagnose.KindRail, diagnose.KindFabric:
		return f.Kind
	case diagnose.KindLost:
		return diagnose.KindHost
	}
	switch {
	case len(f.Ports) > 0 && len(f.Hosts) != 1:
		return diagnose.KindCable
	case len(f.Hosts) == 2:
		return diagnose.KindPair
	case len(f.Hosts) > 0:
		return diagnose.KindHost
	case f.Kind == diagnose.KindRegression && len(f.Switches) == 0:
		return f.Kind
	case len(f.Switches) > 0 || f.Kind == diagnose.KindUnreachable && len(f.Ranks) > 0:
		return diagnose.KindUplink
	}
	return ""
}

// namesNothing says that a claim sends nobody to any part.
func (c claim) namesNothing() bool {
	byRanks := (c.part == diagnose.KindUplink || c.part == diagnose.KindSwitch) && len(c.Ranks) > 0
	return len(c.Hosts)+len(c.Switches)+len(c.Ports)+len(c.Adapters) == 0 && !byRanks
}

func sameSet[T int | string](a, b []T) bool {
	set := func(list []T) []T { return slices.Compact(slices.Sorted(slices.Values(list))) }
	return slices.Equal(set(a), set(b))
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

func within(a, b []string) bool {
	return !slices.ContainsFunc(a, func(name string) bool { return !slices.Contains(b, name) })
}

// exact says that a claim names a fault's part, with the right kind and cause.
func (m *machine) exact(f *fault, c claim) bool {
	sinceBaseline := c.Kind == diagnose.KindRegression && m.options.Baseline != nil
	cableOfBundle := f.farSide != nil && c.Kind == diagnose.KindCable
	rightKind := c.Kind == f.kind || sinceBaseline || cableOfBundle
	return rightKind && (f.cause == "" || c.Cause == f.cause) && m.identifies(f, c)
}

// identifies says that a claim names a fault's part.
func (m *machine) identifies(f *fault, c claim) bool {
	if f.farSide != nil && c.part == diagnose.KindCable {
		return m.namesCableOf(f, c)
	}
	if c.part != f.part {
		return false
	}
	switch f.part {
	case diagnose.KindHost:
		wholeHost := len(f.devices) == 0 && (len(c.Adapters) == 0 || len(c.Adapters) == m.rails)
		return slices.Equal(c.hosts, f.hosts) && (wholeHost || sameSet(c.Adapters, f.devices))
	case diagnose.KindPair:
		return slices.Equal(c.hosts, f.hosts)
	case diagnose.KindRail:
		return sameSet(c.Adapters, f.devices)
	case diagnose.KindCable:
		return m.namesCableOf(f, c)
	case diagnose.KindUplink, diagnose.KindSwitch:
		return m.namesSwitches(&f.culprit, c)
	}
	return true
}

func (m *machine) namesSwitches(f *culprit, c claim) bool {
	switch {
	case f.farSide != nil:
		ends := slices.Concat(f.switches, f.farSide)
		return overlap(c.Switches, f.switches) && overlap(c.Switches, f.farSide) && within(c.Switches, ends)
	case m.traced() && len(c.Ranks) > 0: // a traced switch goes by one of its addresses
		return sameSet(c.Ranks, m.ranksBehind(f.leaves...))
	case len(f.switches) > 0:
		return sameSet(c.Switches, f.switches)
	case len(c.Switches) > 0: // a pod that the tree omits may go by its leaves
		return sameSet(c.Switches, m.boxNames(f.leaves...))
	}
	return sameSet(c.Ranks, m.ranksBehind(f.leaves...))
}

// namesCableOf says that a claim names one of the cables that a fault is on.
func (m *machine) namesCableOf(f *fault, c claim) bool {
	return slices.ContainsFunc(f.wires, func(w *wire) bool {
		if !w.betweenSwitches() {
			return false
		}
		if m.routing != hashed {
			return sameSet(c.Ports, []string{m.portName(w), m.portName(w.back)})
		}
		// A cable that passes nothing shows neither of its addresses, so any of its upper switch will do.
		wanted := []string{m.address(w), m.address(w.back)}
		if f.failure != results.NoCause && f.passes == 0 && f.cable != nil {
			wanted = append(wanted, m.addressesOf(f.cable.to)...)
		}
		return overlap(c.Ports, wanted) && within(c.Ports, append(m.addressesOf(w.from), m.addressesOf(w.to)...))
	})
}

func (m *machine) addressesOf(at int) []string {
	var addresses []string
	for _, w := range m.boxes[at].wires {
		addresses = append(addresses, m.address(w.back))
	}
	return addresses
}

// standsFor says that a claim is as near to a cable as one gets without its pairs:
// the uplink that it is in, or nothing.
func (m *machine) standsFor(f *fault, c claim) bool {
	if f.cable == nil {
		return false
	}
	if c.namesNothing() {
		return true
	}
	leaves, tops := []int{f.cable.from}, []int{f.cable.from}
	if lower := m.boxes[f.cable.from]; lower.tier > 0 {
		leaves, tops = m.inGroup(lower.group, 0), m.inGroup(lower.group, lower.tier)
	}
	uplink := m.switchCulprit(diagnose.KindUplink, leaves, tops...)
	ownSwitch := sameSet(c.Switches, m.boxNames(f.cable.from))
	return c.part == diagnose.KindUplink && (ownSwitch || m.namesSwitches(&uplink, c))
}

// touches says that a claim is no false accusation, since the fault is in or around the part that it names.
func (m *machine) touches(f *fault, c claim) bool {
	switch {
	case m.identifies(f, c) || m.standsFor(f, c) || m.offers(f, c):
		return true
	case f.part == diagnose.KindFabric || f.part == diagnose.KindRegression:
		return c.Kind == f.kind
	case c.part == diagnose.KindCable:
		return m.namesCableOf(f, c)
	case c.part == diagnose.KindHost && f.part == diagnose.KindRail:
		return sameSet(c.Adapters, f.devices)
	case c.part == diagnose.KindHost && f.part == diagnose.KindHost:
		return slices.Equal(c.hosts, f.hosts)
	case c.part == diagnose.KindPair && f.cable != nil && !m.pathsKnown():
		pair := [2]int{slices.Index(m.names, c.hosts[0]), slices.Index(m.names, c.hosts[1])}
		return f.slowdowns[pair] > 1
	case c.part == diagnose.KindUplink || c.part == diagnose.KindSwitch:
		return (f.part == diagnose.KindUplink || f.part == diagnose.KindSwitch) && m.namesSwitches(&f.culprit, c)
	}
	return false
}

var nameInPhrase = regexp.MustCompile(`(?:[\w.:-]|\[[\d,-]+\])+`)

// wordsOf splits a phrase, and expands its host lists.
func wordsOf(phrase string) []string {
	var words []string
	for _, word := range nameInPhrase.FindAllString(phrase, -1) {
		if names, err := hostlist.Expand(strings.TrimRight(word, ".:")); err == nil {
			words = append(words, names...)
		}
	}
	return words
}

// offers says that a claim has a fault's part among its alternatives.
func (m *machine) offers(f *fault, c claim) bool {
	return slices.ContainsFunc(c.Alternatives, func(phrase string) bool {
		words := wordsOf(phrase)
		switch f.part {
		case diagnose.KindHost, diagnose.KindPair:
			return within(f.hosts, words)
		case diagnose.KindCable:
			w := f.cable
			return within([]string{m.portName(w), m.portName(w.back)}, words) ||
				overlap([]string{m.address(w), m.address(w.back)}, words)
		case diagnose.KindUplink, diagnose.KindSwitch:
			if !strings.Contains(phrase, string(f.part)) {
				return false
			}
			if len(f.switches) > 0 {
				return overlap(f.switches, words)
			}
			return m.isBehind(c, f.leaves)
		}
		return false
	})
}

// isBehind says that a claim is on hosts or ranks of some leaves.
func (m *machine) isBehind(c claim, leaves []int) bool {
	return slices.ContainsFunc(m.ranksBehind(leaves...), func(rank int) bool {
		return slices.Contains(c.hosts, m.run.Ranks[rank].Host) || len(c.hosts) == 0 && slices.Contains(c.Ranks, rank)
	})
}
