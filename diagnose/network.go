package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"linktest/internal/facts/inventory"
	"linktest/internal/facts/outage"
	"linktest/results"
)

// networkSetUp words where a run could not test the interfaces that it should have, or not see its paths.
func (c *checker) networkSetUp() []item {
	return slices.Concat(c.passedOver(), c.detours(), c.hiddenHops())
}

// explainUnopened gives a cause to hosts that had no usable interface.
func (c *checker) explainUnopened() {
	for _, f := range c.items {
		if f.Kind != KindUnreachable || len(f.Hosts) != 1 || len(f.Ranks) == 0 {
			continue
		}
		rank := c.Run.Ranks[f.Ranks[0]]
		_, problem, _ := strings.Cut(rank.Reason, ": ")
		switch {
		case rank.State != results.SetupFailed:
			continue
		case strings.Contains(problem, inventory.InterfaceDown):
			f.Cause, f.Remedy = CauseDown, interfaceRemedy
		case strings.Contains(problem, inventory.AddressHeld):
			f.Cause, f.Remedy = CauseAddress, "Give each host an address of its own."
		case strings.Contains(problem, inventory.AddressLacking):
			f.Cause, f.Remedy = CauseAddress, "Compare `ip address` with a good host, and set the address."
		default:
			continue
		}
		f.Summary = f.Hosts[0] + ": " + problem
	}
}

// explainUnanswered is for ranks that reached the launcher, and a moment later could not be reached by it.
func (c *checker) explainUnanswered() {
	answered := func(rank int) bool {
		r := &c.Run.Ranks[rank]
		return r.Core != results.Unknown || !strings.HasPrefix(r.Reason, outage.Unanswered)
	}
	for _, f := range c.items {
		if f.Kind != KindLost && f.Kind != KindControl || len(f.Ranks) == 0 || slices.ContainsFunc(f.Ranks, answered) {
			continue
		}
		f.Cause = CauseFilter
		f.Summary = fold(f.Hosts) + " joined the run, but took no connection on the management network"
		f.Remedy = "Allow incoming TCP from the other hosts, or allow a range of ports and give it as --port-range."
		f.Alternatives = []string{"a crash or a freeze just after joining"}
	}
}

// passedOver is for a run that tested the management network. If another was up, that stays open.
func (c *checker) passedOver() (items []item) {
	type port struct {
		hosts []string
		why   string
		up    bool
	}
	ports := map[string]port{}
	for _, host := range c.Run.Hosts {
		for i, detail := range host.Details {
			if strings.HasPrefix(detail.Untested, inventory.PassedOver) && host.Hardware != nil && i < len(host.Ports) {
				p := ports[host.Ports[i].Name]
				p.hosts, p.why, p.up = append(p.hosts, host.Name), detail.Untested, p.up || host.Ports[i].Up
				ports[host.Ports[i].Name] = p
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ports)) {
		p := ports[name]
		it := runItem("config:untested:"+name, KindConfig, remark,
			fmt.Sprintf("%s on %s was not tested: %s", name, fold(p.hosts), p.why),
			"Name the network that you mean with --interface.")
		if p.up {
			it.closed, it.doubt = unclosed, "and may be the network that was meant"
		}
		items = append(items, it)
	}
	return items
}

// detours is for hosts on which an interface's figures may be those of another.
func (c *checker) detours() []item {
	i := slices.IndexFunc(c.Run.Sweeps, func(s results.Sweep) bool { return s.Mode == "tcp" })
	if i < 0 {
		return nil
	}
	hosts := map[string][]string{} // by what is said of them
	for rank, d := range c.Run.Sweeps[i].Devices {
		var ways []string
		if d.LeavesBy != "" {
			ways = append(ways, "leaves by "+d.LeavesBy)
		}
		if d.MayArriveBy != "" {
			ways = append(ways, "may arrive by "+d.MayArriveBy)
		}
		if len(ways) > 0 {
			words := fmt.Sprintf("the traffic of %s %s", d.Name, list(ways))
			hosts[words] = append(hosts[words], c.Hosts[c.HostOf[rank]].Name)
		}
	}
	f := runItem("config:detour", KindConfig, unclosed, "",
		"Where interfaces share a subnet, set net.ipv4.conf.all.arp_ignore=1 and arp_announce=2, "+
			"and give each a routing table of its own. Else check the routes.")
	f.Cause, f.doubt = CauseAddress, "so its figures may be those of another interface"
	for n, words := range slices.Sorted(maps.Keys(hosts)) {
		sentence := fmt.Sprintf("On %s %s", fold(hosts[words]), words)
		if n == 0 {
			f.Summary = sentence
		} else if n <= maxListed {
			f.Evidence = append(f.Evidence, sentence+".")
		}
	}
	if f.Summary == "" {
		return nil
	}
	return []item{f}
}

// hiddenHops says if routers stayed hidden on many paths. Paths that end at a fault do not count.
func (c *checker) hiddenHops() []item {
	paths, gaps, why := 0, 0, ""
	for _, sweep := range c.Run.Sweeps {
		for _, p := range sweep.Paths {
			paths++
			if p.Hidden() {
				gaps++
				why = cmp.Or(why, p.Problem)
			}
		}
	}
	const oneIn = 4 // fewer gaps are bridged by the other paths
	if oneIn*gaps <= paths {
		return nil
	}
	return []item{runItem("fabric:traces", KindFabric, remark,
		fmt.Sprintf("%d of %d traced paths have gaps, so a bad cable may be named only by its leaf: %s",
			gaps, paths, cmp.Or(why, "routers did not answer")),
		`Let the switches send ICMP "time exceeded", and the hosts receive it.`)}
}
