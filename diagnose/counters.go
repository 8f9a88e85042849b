package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"linktest/diagnose/internal/locate"
	"linktest/results"
)

// How far above most other hosts a host must be, as a share of its time, to count as busy.
const (
	busyLoad   = 0.2
	busySteal  = 0.05
	busyMemory = 0.05
)

// hostHealth is what the workers saw on a host over the run.
type hostHealth struct {
	busy     []string // what else kept it occupied
	counters map[string]uint64
}

func sumSamples(site *locate.Site) []hostHealth {
	health := make([]hostHealth, len(site.Hosts))
	samples := site.Run.Samples
	if len(samples) == 0 {
		return health
	}
	samples = slices.DeleteFunc(slices.Clone(samples), func(s results.HostSample) bool { return s.Rank < 0 || s.Rank >= len(site.HostOf) })
	for _, s := range samples {
		h := &health[site.HostOf[s.Rank]]
		for name, rise := range s.Counters {
			if h.counters == nil {
				h.counters = map[string]uint64{}
			}
			h.counters[name] += rise
		}
	}
	for _, gauge := range []struct {
		words  string
		margin float64
		value  func(*results.HostSample) float64
	}{
		{"other processes used %.0f%% of its CPU time", busyLoad, func(s *results.HostSample) float64 { return s.Load }},
		{"a hypervisor took %.0f%% of its CPU time", busySteal, func(s *results.HostSample) float64 { return s.Steal }},
		{"it stalled on memory for %.0f%% of the time", busyMemory, func(s *results.HostSample) float64 { return s.MemoryPressure }},
	} {
		sum, seconds, last := make([]float64, len(health)), make([]float64, len(health)), make([]float64, len(health))
		for i := range samples {
			h, value := site.HostOf[samples[i].Rank], gauge.value(&samples[i])
			if span := samples[i].At - last[h]; value >= 0 && span > 0 {
				sum[h], seconds[h] = sum[h]+value*span, seconds[h]+span
			}
			last[h] = samples[i].At
		}
		var means []float64
		for h := range sum {
			if sum[h] /= seconds[h]; seconds[h] > 0 {
				means = append(means, sum[h])
			}
		}
		usual := locate.Median(means)
		for h, mean := range sum {
			if mean > usual+gauge.margin {
				health[h].busy = append(health[h].busy, fmt.Sprintf(gauge.words+" (most hosts: %.0f%%)", 100*mean, 100*usual))
			}
		}
	}
	return health
}

// linkErrors says whether a counter rose that a busy host does not explain, as it does drops, waits and retransmits.
func (h *hostHealth) linkErrors() bool {
	for name, rise := range h.counters {
		for _, sign := range []string{"error", "link_downed", "crc", "carrier"} {
			if rise > 0 && strings.Contains(name, sign) {
				return true
			}
		}
	}
	return false
}

// cite returns what was seen on a host, as sentences.
func (h *hostHealth) cite(host string) []string {
	var sentences, rises []string
	for _, name := range slices.Sorted(maps.Keys(h.counters)) {
		rises = append(rises, fmt.Sprintf("%s by %d", name, h.counters[name]))
	}
	if len(rises) > 0 {
		sentences = append(sentences, "Counters rose on "+host+": "+list(rises)+".")
	}
	if len(h.busy) > 0 {
		sentences = append(sentences, host+" was busy: "+list(h.busy)+".")
	}
	return sentences
}
