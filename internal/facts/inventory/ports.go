package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"linktest/internal/facts/machine"
	"linktest/results"
)

var settingRemedies = map[Aspect]string{
	Partition: "Give all hosts' ports the same membership in the subnet manager's partitions.conf; " + showKeys,
	QoS:       "Set the host up like the others; `mlnx_qos -i INTERFACE` shows PFC and trust.",
}

const showKeys = "`grep . /sys/class/infiniband/*/ports/*/pkeys/*` shows the keys."

// portRules find what is set up wrongly on a port whatever its peers have.
var portRules = []struct {
	aspect       Aspect
	holds        func(*results.Port) bool
	text, remedy string
}{
	{Partition, onlyLimited, "a full member of no partition, so it cannot reach other limited members",
		"Make it one in the subnet manager's partitions.conf; " + showKeys},
	{QoS, func(p *results.Port) bool {
		return p.Settings[machine.PFC] == machine.Off && p.Settings[machine.ECN] == machine.Off
	}, "RoCE with neither PFC nor ECN", "Switch on one or both, here and on the switches; `mlnx_qos -i INTERFACE` shows PFC."},
	{QoS, missesPFC, "PFC is on, but no traffic is led to its priority",
		"Trust DSCP and map it to that priority; `mlnx_qos -i INTERFACE` shows both."},
}

func keysOf(p *results.Port) (keys []int) {
	for field := range strings.FieldsSeq(p.Settings[machine.PartitionKeys]) {
		if key, err := strconv.ParseUint(field, 0, 16); err == nil {
			keys = append(keys, int(key))
		}
	}
	return keys
}

func onlyLimited(p *results.Port) bool {
	keys := keysOf(p)
	return len(keys) > 0 && slices.Max(keys) < machine.FullMember
}

func listHas(list string, n int) bool {
	return slices.Contains(strings.Split(list, ","), strconv.Itoa(n))
}

// missesPFC knows that traffic without a VLAN tag has priority 0, unless DSCP is trusted.
func missesPFC(p *results.Port) bool {
	pfc := p.Settings[machine.PFC]
	switch {
	case !machine.Known(pfc) || pfc == machine.Off:
		return false
	case p.Settings[machine.Trust] == "dscp":
		return p.Settings[machine.LosslessDSCP] == machine.Off
	}
	mayBeTagged := len(p.Interfaces) > 1
	return !mayBeTagged && !listHas(pfc, 0)
}

// portsWhere names a variant's ports on the fabric under test for which something holds.
func (g *Group) portsWhere(v *Variant, holds func(*results.Port) bool) (names []string) {
	for _, s := range g.slots {
		if port, _ := v.port(s); port != nil && port.Up && s.needed && !s.excluded && holds(port) {
			names = append(names, port.Name)
		}
	}
	return names
}

func (g *Group) portConditions(v *Variant) (found []Difference) {
	for _, rule := range portRules {
		if names := g.portsWhere(v, rule.holds); len(names) > 0 {
			found = append(found, Difference{Aspect: rule.aspect, Absolute: true, Port: names[0],
				Text: strings.Join(names, ", ") + ": " + rule.text, Remedy: rule.remedy})
		}
	}
	return found
}

// Lossy finds the hosts on which RoCE traffic of a class passes by the priorities that have PFC.
func (g *Group) Lossy(trafficClass int) []*Odd {
	const perDSCP = 4 // the two low bits are ECN's
	return g.gather(func(v *Variant) []Difference {
		var dscp int
		var lossless string
		names := g.portsWhere(v, func(p *results.Port) bool {
			class, err := strconv.Atoi(p.Settings[machine.TrafficClass])
			if err != nil {
				class = trafficClass
			}
			list := cmp.Or(p.Settings[machine.LosslessDSCP], machine.Off)
			if list == machine.Off || listHas(list, class/perDSCP) {
				return false
			}
			dscp, lossless = class/perDSCP, list
			return true
		})
		if len(names) == 0 {
			return nil
		}
		return []Difference{{Aspect: QoS, Port: names[0],
			Text: fmt.Sprintf("%s: the test ran with DSCP %d, and PFC covers only %s",
				strings.Join(names, ", "), dscp, lossless),
			Remedy: "Give --traffic-class as your jobs do (NCCL_IB_TC): four times the DSCP, plus 2 for ECN."}}
	})
}

// CommonPartition returns the key of which most of the InfiniBand ports under test are full members, or 0.
// Of equals it takes the highest, which the default partition is.
func CommonPartition(hosts []results.Host) (best int) {
	members := map[int]int{}
	for _, host := range hosts {
		for i := range host.Ports {
			if !host.Ports[i].Up || host.Details[i].Untested != "" {
				continue
			}
			for _, key := range keysOf(&host.Ports[i]) {
				if key > machine.FullMember {
					members[key]++
				}
			}
		}
	}
	for key := range members {
		if cmp.Or(members[key]-members[best], key-best) > 0 {
			best = key
		}
	}
	return best
}
