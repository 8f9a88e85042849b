package diagnose

import (
	"fmt"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/stats"
	"linktest/internal/facts/counter"
	"linktest/internal/facts/inventory"
	"linktest/results"
)

const (
	// busyShare of a core, taken by other work, slows what runs on it by nearly the default threshold.
	busyShare = 0.1

	// Where a run has only the load of whole hosts, it does not say which cores were taken. A host then counts
	// as busy if so much of it was that a given core probably was, or if it stands out from the others.
	busyHostLoad   = 0.4
	busyHostMargin = 0.2
	// A hypervisor's share and stalls on memory hit all cores alike, so less of them counts.
	stealMargin, memoryMargin = 0.05, 0.05
)

// mean is a weighted average.
type mean struct{ sum, weight float64 }

// add ignores a value that was not recorded.
func (m *mean) add(value, weight float64) {
	if value >= 0 {
		m.sum, m.weight = m.sum+value*weight, m.weight+weight
	}
}

// value is NaN if nothing was added.
func (m mean) value() float64 { return m.sum / m.weight }

// hostWatch is what the workers saw on a host over the run.
type hostWatch struct {
	cpu, steal, memory mean            // what else it did, as shares of the time
	coreSeconds        map[int]float64 // taken from each of the ranks' cores
	perCoreSeconds     float64         // for which the cores were watched

	rises     rises     // of its counters, under their recorded names
	saturated []string  // counters
	downAt    []float64 // times of the samples in which a link had gone down
	seconds   float64   // up to its last sample
}

// watched is what they saw on all hosts.
type watched struct {
	byHost             []hostWatch
	cpu, steal, memory float64 // the medians among those

	// These are made when they are first needed.
	peers     []*inventory.Group
	described map[string]*results.Host // by name
	hosts     map[string]int32         // likewise
}

func watch(site *model.Site) *watched {
	w := &watched{byHost: make([]hostWatch, len(site.Hosts))}
	for i := range site.Run.Samples {
		if s := &site.Run.Samples[i]; s.Rank >= 0 && s.Rank < len(site.HostOf) {
			w.byHost[site.HostOf[s.Rank]].add(s)
		}
	}
	w.cpu = w.median(func(h *hostWatch) mean { return h.cpu })
	w.steal = w.median(func(h *hostWatch) mean { return h.steal })
	w.memory = w.median(func(h *hostWatch) mean { return h.memory })
	return w
}

func (h *hostWatch) add(s *results.HostSample) {
	seconds := 0.0
	if s.At > h.seconds {
		seconds, h.seconds = s.At-h.seconds, s.At
	}
	if h.rises == nil {
		h.rises, h.coreSeconds = rises{}, map[int]float64{}
	}
	h.cpu.add(s.Load, seconds)
	h.steal.add(s.Steal, seconds)
	h.memory.add(s.MemoryPressure, seconds)
	if s.PerCore {
		h.perCoreSeconds += seconds
		for core, share := range s.CoreLoad {
			h.coreSeconds[core] += share * seconds
		}
	}
	h.saturated = append(h.saturated, s.Saturated...)
	for name, rise := range s.Counters {
		h.rises[name] += rise
	}
	if rises(s.Counters).events(counter.Down) > 0 {
		h.downAt = append(h.downAt, s.At)
	}
}

func (w *watched) median(of func(*hostWatch) mean) float64 {
	var values []float64
	for i := range w.byHost {
		if m := of(&w.byHost[i]); m.weight > 0 {
			values = append(values, m.value())
		}
	}
	return stats.Median(values)
}

// coreLoad returns the share of a rank's core that other work took over the run. Where the run did not
// watch the cores, it is the share of the whole host.
func (c *checker) coreLoad(rank int) float64 {
	h := &c.watched.byHost[c.HostOf[rank]]
	if h.perCoreSeconds == 0 {
		return (h.cpu.sum + h.steal.sum) / h.cpu.weight
	}
	return h.coreSeconds[c.Run.Ranks[rank].Core] / h.perCoreSeconds
}

// busyCore says whether other work held a rank up: it took a real share of the rank's core, or of the host's memory.
func (c *checker) busyCore(rank int) bool {
	w := c.watched
	h := &w.byHost[c.HostOf[rank]]
	switch {
	case w.shortOfMemory(h):
		return true
	case h.perCoreSeconds > 0:
		return c.coreLoad(rank) >= busyShare
	}
	return w.loaded(h) || w.robbed(h)
}

func (w *watched) loaded(h *hostWatch) bool {
	return h.cpu.value() >= min(busyHostLoad, w.cpu+busyHostMargin)
}

func (w *watched) robbed(h *hostWatch) bool { return h.steal.value() > w.steal+stealMargin }

func (w *watched) shortOfMemory(h *hostWatch) bool { return h.memory.value() > w.memory+memoryMargin }

// citeLoad returns a sentence on what kept a host busy, if anything did.
func (c *checker) citeLoad(host int32) []string {
	w := c.watched
	h := &w.byHost[host]
	var reasons []string
	compare := func(words string, own mean, usual float64) {
		reasons = append(reasons, fmt.Sprintf(words+" (most hosts: %.0f%%)", 100*own.value(), 100*usual))
	}
	if h.perCoreSeconds > 0 {
		for _, rank := range c.Hosts[host].Ranks {
			if load := c.coreLoad(rank); load >= busyShare {
				const words = "other work took %.0f%% of core %d, where rank %d ran"
				reasons = append(reasons, fmt.Sprintf(words, 100*load, c.Run.Ranks[rank].Core, rank))
			}
		}
	} else if w.loaded(h) {
		compare("other processes used %.0f%% of its CPU time", h.cpu, w.cpu)
	}
	if w.robbed(h) {
		compare("a hypervisor took %.0f%% of its CPU time", h.steal, w.steal)
	}
	if w.shortOfMemory(h) {
		compare("it stalled on memory for %.0f%% of the time", h.memory, w.memory)
	}
	if len(reasons) == 0 {
		return nil
	}
	return []string{c.Hosts[host].Name + " was busy: " + list(reasons) + "."}
}
