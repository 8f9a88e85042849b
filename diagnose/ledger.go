package diagnose

import (
	"math"
	"slices"

	"linktest/results"
)

// item is an entry of the ledger: something that an admin would point at in the raw data, with what is known about it.
// Detectors return items, and leave Severity and Confirmed to the gate.
type item struct {
	Finding

	closed closure
	doubt  string // an innocent explanation that the data leave, as the clause that ends the summary
	gap    bool   // it is something that the run does not show, and no finding

	samples  int  // that show it, if it rests on times
	retested bool // the sequential test of its retests came out against it
	rivals   int  // other parts that the same data fit
	mixed    bool // another sweep shows a fault of another kind on the same part
	hasOnset bool // it was sound at first
	inCore   bool // it is a rank's processor, and the host's link is sound

	doubted []int32 // hosts that it keeps from being cleared, besides those that it names
}

// closure is a reason why an item blames nothing. An item that has none is a fault, or stays open.
type closure int

const (
	unclosed closure = iota
	cleared          // the paths in question were as fast as others, when retested or all along
	advisory         // it concerns how the site or the test is set up, and sets no part apart
	declared         // the site said so, or these are adapters of another model
	distance         // it adds no more than hops and fibre do, at any size
	remark           // nothing was slow, failed or left out
)

// gapItem is something that keeps some hosts from being cleared, and that needs no finding.
func gapItem(id, summary, remedy string, hosts []int32) item {
	return item{gap: true, doubted: hosts, Finding: Finding{ID: id, Summary: summary, Remedy: remedy}}
}

// runItem is one that belongs to no sweep.
func runItem(id string, kind Kind, closed closure, summary, remedy string) item {
	return item{closed: closed,
		Finding: Finding{ID: id, Kind: kind, Summary: summary, Remedy: remedy, Sweep: results.Unknown}}
}

// ledger holds one item for each ID, so that a part is one finding however many sweeps and detectors show it.
type ledger struct {
	items []*item
	byID  map[string]*item
}

// add enters items. Of two with one ID the graver stays, or else the first, and the other becomes its evidence.
func (l *ledger) add(items ...item) {
	for _, it := range items {
		kept := l.byID[it.ID]
		if kept == nil {
			l.items, l.byID[it.ID] = append(l.items, &it), &it
			continue
		}
		if gravity(&it) > gravity(kept) {
			it, *kept = *kept, it
		}
		kept.absorb(&it)
	}
}

// addFirst enters items whose IDs are new before all others.
func (l *ledger) addFirst(items ...item) {
	before := len(l.items)
	l.add(items...)
	l.items = slices.Concat(l.items[before:], l.items[:before])
}

// absorb takes over what another item on the same part adds.
func (it *item) absorb(other *item) {
	otherAdapter := len(it.Adapters) > 0 && !slices.Equal(other.Adapters, it.Adapters)
	otherCause := other.Kind != it.Kind || other.Cause != it.Cause && other.Cause != ""
	fromCounters := other.Sweep == results.Unknown
	if fromCounters {
		it.cite(append([]string{other.Summary + "."}, other.Evidence...)...)
	}
	if !other.isFault() {
		return
	}
	if !fromCounters && (otherAdapter || otherCause) {
		it.cite("Also: " + other.Summary + ".")
	}
	it.mixed = it.mixed || other.Kind != it.Kind
	if otherAdapter {
		it.Adapters = sortedSet(slices.Concat(it.Adapters, other.Adapters))
	}
	// Errors explain these causes; any other was found by a closer look.
	errors := other.Cause == CauseErrors || other.Cause == CauseFlapping
	if fromCounters && errors && slices.Contains([]Cause{"", CauseRate, CauseLoss}, it.Cause) {
		it.Cause, it.Remedy = other.Cause, other.Remedy
	}
}

// cite adds the sentences that an item's evidence lacks.
func (it *item) cite(sentences ...string) {
	for _, sentence := range sentences {
		if !slices.Contains(it.Evidence, sentence) && sentence != it.Summary+"." {
			it.Evidence = append(it.Evidence, sentence)
		}
	}
}

// hasFault reports whether the item with an ID is a fault.
func (l *ledger) hasFault(id string) bool { return l.byID[id] != nil && l.byID[id].isFault() }

// name puts hosts into an item as its culprits.
func (c *checker) name(it *item, hosts ...int32) {
	for _, h := range sortedSet(hosts) {
		host := &c.Hosts[h]
		it.Hosts, it.Ranks = append(it.Hosts, host.Name), append(it.Ranks, host.Ranks...)
		if host.Node != "" {
			it.Nodes = append(it.Nodes, host.Node)
		}
	}
}

// hostNamed returns the host of this name, or -1.
func (c *checker) hostNamed(name string) int32 {
	if c.watched.hosts == nil {
		c.watched.hosts = map[string]int32{}
		for h, host := range c.Hosts {
			c.watched.hosts[host.Name] = int32(h) + 1
		}
	}
	return c.watched.hosts[name] - 1
}

func (c *checker) allHosts() []int32 {
	hosts := make([]int32, len(c.Hosts))
	for h := range hosts {
		hosts[h] = int32(h)
	}
	return hosts
}

func (c *checker) namesOf(hosts []int32) []string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = c.Hosts[h].Name
	}
	return names
}

func sortedSet[T int32 | string](items []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

// setTimes gives a finding its figures, in seconds for a message.
func (f *Finding) setTimes(measured, expected float64) {
	f.Measured, f.Expected, f.Slowdown = figure(measured), figure(expected), figure(measured/expected)
}

// figure returns nil for a number that JSON cannot hold.
func figure(value float64) *float64 {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return &value
}
