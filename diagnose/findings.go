package diagnose

import (
	"math"
	"slices"
)

// add records a finding. Of several with one ID the gravest stays, and of equally grave ones the first.
func (c *checker) add(f Finding) {
	lists := []*[]string{&f.Hosts, &f.Switches, &f.Ports, &f.Adapters, &f.Nodes, &f.Evidence, &f.Alternatives}
	for _, list := range lists {
		if *list == nil {
			*list = []string{}
		}
	}
	i, known := c.index[f.ID]
	if !known {
		c.index[f.ID] = len(c.result.Findings)
		c.result.Findings = append(c.result.Findings, f)
		return
	}
	kept := &c.result.Findings[i]
	if gravity(&f) > gravity(kept) {
		f, *kept = *kept, f
	}
	if f.Severity != kept.Severity {
		return
	}
	otherAdapter := len(kept.Adapters) > 0 && !slices.Equal(f.Adapters, kept.Adapters)
	if otherAdapter || f.Kind != kept.Kind || f.Cause != kept.Cause && f.Cause != "" {
		kept.Evidence = append(kept.Evidence, "Also: "+f.Summary+".")
	}
	if otherAdapter {
		kept.Adapters = sortedSet(append(kept.Adapters, f.Adapters...))
	}
}

// finding returns the one with an ID, or nil.
func (c *checker) finding(id string) *Finding {
	if i, known := c.index[id]; known {
		return &c.result.Findings[i]
	}
	return nil
}

func gravity(f *Finding) int {
	g := 2 * slices.Index([]Severity{Note, Warning, Fault}, f.Severity)
	if f.Confirmed {
		g++
	}
	return g
}

// name puts hosts into a finding as its culprits. Unless it is a note, they are no longer healthy.
func (c *checker) name(f *Finding, hosts ...int32) {
	for _, h := range sortedSet(hosts) {
		host := &c.Hosts[h]
		f.Hosts, f.Ranks = append(f.Hosts, host.Name), append(f.Ranks, host.Ranks...)
		if host.Node != "" {
			f.Nodes = append(f.Nodes, host.Node)
		}
		c.doubted[h] = c.doubted[h] || f.Severity != Note
	}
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
