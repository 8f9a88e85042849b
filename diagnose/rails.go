package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"linktest/diagnose/internal/model"
	"linktest/results"
)

// railTime is how fast the good pairs of a sweep on one rail were.
type railTime struct {
	index   int
	sweep   *results.Sweep
	good    model.Class
	topRate float64
}

func railSubject(adapter string) *subject {
	return &subject{id: "rail:" + adapter, kind: KindRail, words: "rail " + adapter, others: "other rails",
		adapters: []string{adapter}, ranks: []int{},
		remedy: "Check what this adapter has in common on all hosts: its PCIe slot and NUMA node, firmware, " +
			"MTU and switches."}
}

func (s *sweepChecker) noteRail() {
	study := s.a.Between
	if s.sweep.Rail == "" || s.hostsCompared() == 0 {
		return
	}
	s.rails = append(s.rails, railTime{s.a.Sweep, s.sweep, study.Nearest(), s.topRate})
}

// checkRails compares sweeps that differ only in their rail, and says so if a host is slow on all of them.
func (c *checker) checkRails() {
	var names []string
	for _, rail := range c.rails {
		names = append(names, rail.sweep.Rail)
		best := rail
		for _, other := range c.rails {
			if differOnlyInRail(rail.sweep, other.sweep) && other.good.Time < best.good.Time {
				best = other
			}
		}
		if rail.good.Time > best.good.Time*(1+c.limits.Threshold) && rail.good.Time > best.good.Time+rail.good.Slack {
			c.reportRail(rail, best)
		}
	}
	names = sortedSet(names)
	for i := range c.result.Findings {
		f := &c.result.Findings[i]
		if f.Kind == KindHost && len(names) > 1 && slices.Equal(f.Adapters, names) {
			_, f.Summary, _ = strings.Cut(f.Summary, " of ")
			f.Summary, f.Adapters = f.Summary+fmt.Sprintf(", on all %d rails", len(names)), []string{}
			f.Remedy = "Check what its adapters share: the host's load, clock rates, memory, " +
				"PCIe root and BIOS settings."
		}
	}
}

func differOnlyInRail(a, b *results.Sweep) bool {
	sameMessages := a.Mode == b.Mode && a.Kernel == b.Kernel && a.MessageBytes == b.MessageBytes
	return sameMessages && a.Hosts == b.Hosts && a.Pattern == b.Pattern && a.Streams == b.Streams
}

func (c *checker) reportRail(rail, best railTime) {
	x, bytes := railSubject(rail.sweep.Rail), rail.sweep.MessageBytes
	f := Finding{ID: x.id, Kind: x.kind, Severity: Fault, Cause: CauseRate, Sweep: rail.index, Adapters: x.adapters,
		Remedy:   x.remedy,
		Summary:  x.title() + ": " + c.against(bytes, rail.good.Time, best.good.Time, "rail "+best.sweep.Rail),
		Evidence: []string{"That holds for its fastest pairs, so for every host."}}
	f.setTimes(rail.good.Time, best.good.Time)
	if rail.topRate > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("Its ports are nominally at %s, and those of %s at %s.",
			c.bandwidth(rail.topRate), best.sweep.Rail, c.bandwidth(best.topRate)))
	}
	// Rails differ in latency by how far they are from the cores.
	if bytes < model.BulkBytes {
		f.Severity, f.Cause = Warning, ""
	}
	c.add(f)
}
