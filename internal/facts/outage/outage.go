// Package outage tells the loss of a node from the loss of many at once, which points to what they share:
// the management network, the launcher, a rack's power or a suspended job. The run and the verdict both ask it.
package outage

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"linktest/results"
)

// Ended begins the reason of a rank whose process is known to be gone. Any other lost rank fell silent.
const Ended = "its process ended"

// Unanswered begins the reason of a rank to which no control connection could be made.
const Unanswered = "no answer at its control port"

// ManyHosts do not fail at the same moment by chance, in a cluster of any size.
const ManyHosts = 3

// shortestWindow, in seconds, is the least silence after which a rank is lost.
const shortestWindow = 2

// Kind is what became of the ranks of an event.
type Kind int

// The kinds.
const (
	Silent Kind = iota
	Died
	Absent
	Returned
)

// Event is ranks to which the same thing happened at about the same time.
type Event struct {
	Kind  Kind
	Ranks []int // ascending

	// Isolated says that the launcher was left with no host but its own.
	Isolated bool
	// Shared says that the cause is more likely common to the ranks than in their hosts.
	Shared bool
}

// Fault reports whether the event is held against its hosts.
func (e Event) Fault() bool { return !e.Shared && e.Kind != Returned }

func kindOf(r *results.Rank) (kind Kind, affected bool) {
	switch {
	case r.State == results.Absent:
		return Absent, true
	case r.State != results.Lost:
		return Returned, r.Outage.Length > 0
	case strings.HasPrefix(r.Reason, Ended):
		return Died, true
	}
	return Silent, true
}

// Find returns the events of a run, by kind and then by time.
func Find(run *results.Run) []Event {
	if !slices.ContainsFunc(run.Ranks, func(r results.Rank) bool { _, affected := kindOf(&r); return affected }) {
		return nil
	}
	var byKind [Returned + 1][]int
	ranksOn := map[string]int{}
	for i := range run.Ranks {
		ranksOn[run.Ranks[i].Host]++
		if kind, affected := kindOf(&run.Ranks[i]); affected {
			byKind[kind] = append(byKind[kind], i)
		}
	}
	window := float64(shortestWindow)
	if run.Settings.Timeout > window {
		window = run.Settings.Timeout
	}
	at := func(rank int) float64 { return run.Ranks[rank].Outage.At }
	var events []Event
	for kind, ranks := range byKind {
		slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(at(a), at(b)) })
		for len(ranks) > 0 {
			n := 1
			for n < len(ranks) && at(ranks[n])-at(ranks[n-1]) <= window {
				n++
			}
			events = append(events, judge(run, ranksOn, Kind(kind), slices.Sorted(slices.Values(ranks[:n]))))
			ranks = ranks[n:]
		}
	}
	shareMixedLosses(run, events, window)
	return events
}

// shareMixedLosses marks as shared each silence and death that went together.
// When a rack is shut down, some of its ranks get to close their connections and others do not.
func shareMixedLosses(run *results.Run, events []Event, window float64) {
	for i := range events {
		for j := range events {
			silent, died := &events[i], &events[j]
			if silent.Kind == Silent && died.Kind == Died && wentTogether(run, silent, died, window) {
				silent.Shared, died.Shared = true, true
			}
		}
	}
}

// wentTogether reports whether ranks that fell silent and ranks that died are many hosts lost at one time.
func wentTogether(run *results.Run, silent, died *Event, window float64) bool {
	firstSilent, lastSilent := span(run, silent.Ranks)
	firstDied, lastDied := span(run, died.Ranks)
	// Silence takes a time-out to notice, so it gets that much more than the usual window.
	if firstDied-lastSilent > window || firstSilent-lastDied > 2*window {
		return false
	}
	return len(hostsOf(run, slices.Concat(silent.Ranks, died.Ranks))) >= ManyHosts
}

// span returns when the first and the last of some ranks were lost.
func span(run *results.Run, ranks []int) (first, last float64) {
	first, last = math.Inf(1), math.Inf(-1)
	for _, rank := range ranks {
		at := run.Ranks[rank].Outage.At
		first, last = min(first, at), max(last, at)
	}
	return first, last
}

func hostsOf(run *results.Run, ranks []int) map[string]bool {
	hosts := map[string]bool{}
	for _, rank := range ranks {
		hosts[run.Ranks[rank].Host] = true
	}
	return hosts
}

// Launcher returns the launcher's host. Release 1.0.0 did not record it; a batch job runs it beside rank 0.
func Launcher(run *results.Run) string { return cmp.Or(run.Launcher, run.Ranks[0].Host) }

func judge(run *results.Run, ranksOn map[string]int, kind Kind, ranks []int) Event {
	hosts, launcher := hostsOf(run, ranks), Launcher(run)
	remote := 0 // of the event's ranks, those that are not on the launcher's host
	for _, rank := range ranks {
		if run.Ranks[rank].Host != launcher {
			remote++
		}
	}
	e := Event{Kind: kind, Ranks: ranks}
	ownHostHeard := len(ranks) == remote
	e.Isolated = kind != Died && ownHostHeard && remote == len(run.Ranks)-ranksOn[launcher]
	several := len(hosts) > 1
	switch kind {
	case Absent:
		e.Shared = e.Isolated && several
	case Died:
		e.Shared = len(hosts) >= ManyHosts || several && len(ranks) == len(run.Ranks)
	case Silent, Returned:
		halfTheHosts := several && 2*len(hosts) >= len(ranksOn)
		mostOfTheOnlyHost := len(ranksOn) == 1 && 2*len(ranks) > len(run.Ranks)
		e.Shared = len(hosts) >= ManyHosts || e.Isolated || halfTheHosts || mostOfTheOnlyHost
	}
	return e
}
