package diagnose

import (
	"fmt"

	"linktest/diagnose/internal/model"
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

// hostLoad is what else a host did during the run, as shares of the time.
type hostLoad struct {
	cpu, steal, memory mean
	coreSeconds        map[int]float64 // taken from each of the ranks' cores
	perCoreSeconds     float64         // for which the cores were watched
}

// loads are those of all hosts, and what is usual among them.
type loads struct {
	hosts              []hostLoad
	cpu, steal, memory float64 // medians
}

// hostSamples yields each sample with its host, and the seconds that it covers.
func (c *checker) hostSamples(visit func(host int32, s *results.HostSample, seconds float64)) {
	last := make([]float64, len(c.Hosts))
	for i := range c.Run.Samples {
		s := &c.Run.Samples[i]
		if s.Rank < 0 || s.Rank >= len(c.HostOf) {
			continue
		}
		host := c.HostOf[s.Rank]
		seconds := 0.0
		if s.At > last[host] {
			seconds, last[host] = s.At-last[host], s.At
		}
		visit(host, s, seconds)
	}
}

// loads averages the samples when it is first called.
func (c *checker) loads() *loads {
	if c.watched.loads != nil {
		return c.watched.loads
	}
	l := &loads{hosts: make([]hostLoad, len(c.Hosts))}
	c.hostSamples(func(host int32, s *results.HostSample, seconds float64) {
		h := &l.hosts[host]
		h.cpu.add(s.Load, seconds)
		h.steal.add(s.Steal, seconds)
		h.memory.add(s.MemoryPressure, seconds)
		if !s.PerCore {
			return
		}
		if h.coreSeconds == nil {
			h.coreSeconds = map[int]float64{}
		}
		h.perCoreSeconds += seconds
		for core, share := range s.CoreLoad {
			h.coreSeconds[core] += share * seconds
		}
	})
	l.cpu = l.median(func(h *hostLoad) mean { return h.cpu })
	l.steal = l.median(func(h *hostLoad) mean { return h.steal })
	l.memory = l.median(func(h *hostLoad) mean { return h.memory })
	c.watched.loads = l
	return l
}

func (l *loads) median(of func(*hostLoad) mean) float64 {
	var values []float64
	for i := range l.hosts {
		if m := of(&l.hosts[i]); m.weight > 0 {
			values = append(values, m.value())
		}
	}
	return model.Median(values)
}

// coreLoad returns the share of a rank's core that other work took over the run. Where the run did not
// watch the cores, it is the share of the whole host.
func (c *checker) coreLoad(rank int) float64 {
	h := &c.loads().hosts[c.HostOf[rank]]
	if h.perCoreSeconds == 0 {
		return (h.cpu.sum + h.steal.sum) / h.cpu.weight
	}
	return h.coreSeconds[c.Run.Ranks[rank].Core] / h.perCoreSeconds
}

// busyCore says whether other work held a rank up: it took a real share of the rank's core, or of the host's memory.
func (c *checker) busyCore(rank int) bool {
	l := c.loads()
	h := &l.hosts[c.HostOf[rank]]
	switch {
	case l.shortOfMemory(h):
		return true
	case h.perCoreSeconds > 0:
		return c.coreLoad(rank) >= busyShare
	}
	return l.loaded(h) || l.robbed(h)
}

func (l *loads) loaded(h *hostLoad) bool {
	return h.cpu.value() >= min(busyHostLoad, l.cpu+busyHostMargin)
}

func (l *loads) robbed(h *hostLoad) bool { return h.steal.value() > l.steal+stealMargin }

func (l *loads) shortOfMemory(h *hostLoad) bool { return h.memory.value() > l.memory+memoryMargin }

// citeLoad returns a sentence on what kept a host busy, if anything did.
func (c *checker) citeLoad(host int32) []string {
	l := c.loads()
	h := &l.hosts[host]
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
	} else if l.loaded(h) {
		compare("other processes used %.0f%% of its CPU time", h.cpu, l.cpu)
	}
	if l.robbed(h) {
		compare("a hypervisor took %.0f%% of its CPU time", h.steal, l.steal)
	}
	if l.shortOfMemory(h) {
		compare("it stalled on memory for %.0f%% of the time", h.memory, l.memory)
	}
	if len(reasons) == 0 {
		return nil
	}
	return []string{c.Hosts[host].Name + " was busy: " + list(reasons) + "."}
}
