package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"linktest/diagnose/internal/model"
	"linktest/results"
)

func railSubject(adapter string) *subject {
	return &subject{id: "rail:" + adapter, kind: KindRail, words: "rail " + adapter, others: "other rails",
		adapters: []string{adapter}, ranks: []int{},
		remedy: "Check what this adapter has in common on all hosts: its PCIe slot and NUMA node, firmware, " +
			"MTU and switches."}
}

// slowRails compares sweeps that differ only in their rail.
func (c *checker) slowRails() (items []item) {
	// On shared cores a rail's time is that of its fastest samples, which a burst may have sped up.
	// So the fastest that one rail can do is held against the means of another.
	mean := func(s *studied) float64 {
		if s.good.Alone < s.good.Loaded {
			return max(s.good.Alone, s.good.Time)
		}
		return max(s.good.Loaded, s.good.Time)
	}
	for _, rail := range c.studied {
		best := rail
		for _, other := range c.studied {
			if other.onNetwork && differOnlyInRail(rail.sweep, other.sweep) && mean(other) < mean(best) {
				best = other
			}
		}
		time, others := rail.good.Time, mean(best)
		if rail.onNetwork && rail.sweep.Rail != "" && time > others*(1+c.limits.Threshold) &&
			time > others+rail.good.Slack {
			items = append(items, c.slowRail(rail, best, others))
		}
	}
	return items
}

// explainAllRails says so if a host is slow on every rail.
func (c *checker) explainAllRails() {
	var rails []string
	for _, s := range c.studied {
		if s.onNetwork && s.sweep.Rail != "" {
			rails = append(rails, s.sweep.Rail)
		}
	}
	rails = sortedSet(rails)
	for _, it := range c.items {
		if it.Kind == KindHost && it.Slowdown != nil && !it.mixed && len(rails) > 1 && slices.Equal(it.Adapters, rails) {
			_, it.Summary, _ = strings.Cut(it.Summary, " of ")
			it.Summary, it.Adapters = it.Summary+fmt.Sprintf(", on all %d rails", len(rails)), nil
			it.Remedy = "Check what its adapters share: the host's load, clock rates, memory, " +
				"PCIe root and BIOS settings."
		}
	}
}

func differOnlyInRail(a, b *results.Sweep) bool {
	sameMessages := a.Mode == b.Mode && a.Kernel == b.Kernel && a.MessageBytes == b.MessageBytes
	return sameMessages && a.Hosts == b.Hosts && a.Pattern == b.Pattern && a.Streams == b.Streams
}

func (c *checker) slowRail(rail, best *studied, others float64) item {
	x, bytes, time := railSubject(rail.sweep.Rail), rail.sweep.MessageBytes, rail.good.Time
	it := runItem(x.id, x.kind, unclosed, x.title()+": "+c.against(bytes, time, others, "rail "+best.sweep.Rail),
		x.remedy)
	it.Sweep, it.Adapters, it.samples = rail.index, x.adapters, min(rail.samples, best.samples)
	it.setTimes(time, others)
	it.cite("That holds for its fastest pairs, so for every host.")
	if rail.topRate > 0 {
		it.cite(fmt.Sprintf("Its ports are nominally at %s, and those of %s at %s.",
			c.bandwidth(rail.topRate), best.sweep.Rail, c.bandwidth(best.topRate)))
	}
	switch {
	case bytes >= model.BulkBytes:
		it.Cause = CauseRate
	case time < model.FarthestFactor*others:
		it.closed = distance // rails differ in latency by how far they are from the cores
	}
	return it
}
