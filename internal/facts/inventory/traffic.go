package inventory

import (
	"slices"

	"linktest/internal/facts/machine"
	"linktest/results"
)

// Rises sums by how much the counters of each host rose during a run. Names are as in results.HostSample.
func Rises(run *results.Run) map[string]map[string]uint64 {
	byHost := map[string]map[string]uint64{}
	for _, sample := range run.Samples {
		if sample.Rank < 0 || sample.Rank >= len(run.Ranks) {
			continue
		}
		host := run.Ranks[sample.Rank].Host
		for name, rise := range sample.Counters {
			if byHost[host] == nil {
				byHost[host] = map[string]uint64{}
			}
			byHost[host][name] += rise
		}
	}
	return byHost
}

// Beneath adds to the names of some ports those that their traffic also passes: the members of a bond,
// the adapter of an interface and the interfaces of a RoCE port.
func Beneath(host *results.Host, names []string) []string {
	names = sortedNames(names)
	given := len(names)
	for next := 0; next < len(names); next++ {
		for _, port := range host.Ports {
			var more []string
			switch {
			case port.Name == names[next] && port.LinkLayer == machine.Ethernet && next < given:
				more = slices.Concat(port.Lower, port.Interfaces)
			case port.Name == names[next]:
				more = port.Lower
			case slices.Contains(port.Interfaces, names[next]):
				more = []string{port.Name}
			}
			for _, name := range more {
				if !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	return names
}
