package inventory

import (
	"fmt"
	"strings"

	"linktest/internal/base/units"
	"linktest/results"
)

// Excluded is the reason for a port that the user does not want tested or compared.
const Excluded = "excluded by --exclude-device"

// These are in the reasons for ports that belong to another network than the one under test.
const (
	ForService  = "taken for storage or management"
	OtherFabric = "on another fabric"
	Internal    = "internal: the same LID on every host"
)

func isAside(detail *results.PortDetail) bool {
	why := detail.Untested
	return strings.HasSuffix(why, ForService) || strings.HasPrefix(why, OtherFabric) || why == Internal
}

// Untested says how many active ports of adapters a run left out, and then which and why, a sentence for each reason.
func Untested(hosts []results.Host) []string {
	type group struct {
		why          string
		ports, hosts []string
	}
	var groups []*group
	byReason := map[string]*group{}
	active, untested := 0, 0
	for _, host := range hosts {
		for i, port := range host.Ports {
			why := host.Details[i].Untested
			if !port.Adapter() || !port.Up {
				continue
			}
			active++
			if why == "" {
				continue
			}
			untested++
			if byReason[why] == nil {
				byReason[why] = &group{why: why}
				groups = append(groups, byReason[why])
			}
			g := byReason[why]
			g.ports, g.hosts = append(g.ports, port.Name), append(g.hosts, host.Name)
		}
	}
	if untested == 0 {
		return nil
	}
	sentences := []string{fmt.Sprintf("not tested: %d of %s", untested, units.Count(active, "active port"))}
	for _, g := range groups {
		sentences = append(sentences, fmt.Sprintf("%s on %s: %s", strings.Join(sortedNames(g.ports), ", "),
			fold(g.hosts), g.why))
	}
	return sentences
}
