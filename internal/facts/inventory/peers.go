package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"linktest/internal/facts/machine"
	"linktest/results"
)

// Group is hosts that should be alike: of one declared class, product, processor and GPU.
type Group struct {
	Class    string
	Variants []*Variant // the commonest first
	hosts    int
	slots    []*slot
}

// Variant is hosts of a group that are the same in all that is compared.
type Variant struct {
	Hosts       []*results.Host
	Differences []Difference // from most of the group; faults first

	ports map[*slot]int // indices of the hosts' Ports
}

// slot is the same port on the hosts of a group.
type slot struct {
	*results.Port      // as the commonest variant that has it up describes it
	needed        bool // something runs over it, so that it is a fault to lack it
	excluded      bool
	up, aside     int // hosts that have it up, and those of them on which the run took it for another network
}

// Compare sorts hosts into groups, and finds how they differ within each. Classes is by host name, and may be nil.
func Compare(hosts []results.Host, classes map[string]string) []*Group {
	type build struct {
		group    *Group
		hardware *results.Hardware
		details  string
	}
	var groups []*Group
	byPlatform, byBuild := map[platform]*Group{}, map[build]*Variant{}
	for i, p := range platforms(hosts, classes) {
		host := &hosts[i]
		if byPlatform[p] == nil {
			byPlatform[p] = &Group{Class: p.class}
			groups = append(groups, byPlatform[p])
		}
		g := byPlatform[p]
		g.hosts++
		b := build{g, host.Hardware, comparedDetails(host)}
		if byBuild[b] == nil {
			byBuild[b] = &Variant{}
			g.Variants = append(g.Variants, byBuild[b])
		}
		byBuild[b].Hosts = append(byBuild[b].Hosts, host)
	}
	for _, g := range groups {
		slices.SortStableFunc(g.Variants, func(a, b *Variant) int { return len(b.Hosts) - len(a.Hosts) })
		g.matchPorts()
		g.findDifferences()
	}
	return groups
}

type platform struct{ class, product, cpu, gpu string }

// platforms returns that of each host. One without GPUs may have lost them, so it takes the GPU model of
// the hosts that are otherwise like it, if those are more.
func platforms(hosts []results.Host, classes map[string]string) []platform {
	list, count := make([]platform, len(hosts)), map[platform]int{}
	commonest := map[platform]platform{} // by the platform without its GPU
	for i, host := range hosts {
		bare := platform{class: classes[host.Name], product: host.Product, cpu: host.CPU}
		list[i] = bare
		if len(host.GPUs) > 0 {
			list[i].gpu = host.GPUs[0].Model
		}
		count[list[i]]++
		if best, known := commonest[bare]; !known || count[list[i]] > count[best] {
			commonest[bare] = list[i]
		}
	}
	for i, p := range list {
		if p.gpu == "" && count[commonest[p]] > count[p] {
			list[i] = commonest[p]
		}
	}
	return list
}

func comparedDetails(host *results.Host) string {
	var text []byte
	for i := range host.Details {
		text = fmt.Append(text, mask(&host.Details[i]), host.Details[i].Untested == Excluded, isAside(&host.Details[i]))
	}
	return string(text)
}

// mask returns that of an interface's first address, of IPv4 if it has one. Further addresses come and go with
// services.
func mask(detail *results.PortDetail) string {
	for _, address := range detail.Addresses {
		if address.Addr().Is4() {
			return fmt.Sprint("/", address.Bits())
		}
	}
	if len(detail.Addresses) > 0 {
		return fmt.Sprint("/", detail.Addresses[0].Bits())
	}
	return "none"
}

// Names returns those of the hosts.
func (v *Variant) Names() []string {
	names := make([]string, len(v.Hosts))
	for i, host := range v.Hosts {
		names[i] = host.Name
	}
	return names
}

// compared leaves out loopback, tunnels, the bridges of containers and the way to the board's controller.
func compared(port *results.Port) bool {
	return port.Type != "usb" && (port.Adapter() || port.Physical || port.Type == "veth")
}

// portKeys are the ways to recognise a port on another host, the surest first. The PCI address comes before the name,
// since names move up when an adapter is missing. The last two are for a card in another slot and under another name.
var portKeys = []func(*results.Port) string{
	func(p *results.Port) string { return pciKey(p) + " " + p.Name },
	pciKey,
	func(p *results.Port) string { return p.Name },
	func(p *results.Port) string { return fmt.Sprint(p.Type, p.LinkLayer, p.Model, p.Up) },
	func(p *results.Port) string { return fmt.Sprint(p.Type, p.LinkLayer, p.Up) },
}

func pciKey(p *results.Port) string {
	if len(p.PCIe) == 0 {
		return ""
	}
	return fmt.Sprint(p.Type, p.LinkLayer, p.PCIe.Device().Address, ":", machine.PortNumber(p.Name))
}

// matchPorts finds the slots of a group, and each variant's port in them.
func (g *Group) matchPorts() {
	known := make([]map[string][]*slot, len(portKeys))
	for i := range known {
		known[i] = map[string][]*slot{}
	}
	for _, v := range g.Variants {
		host := v.Hosts[0]
		v.ports = map[*slot]int{}
		var open []int
		for i := range host.Ports {
			if compared(&host.Ports[i]) {
				open = append(open, i)
			}
		}
		for way, key := range portKeys {
			open = slices.DeleteFunc(open, func(i int) bool { return v.take(i, known[way][key(&host.Ports[i])]) })
		}
		for _, i := range open {
			s := &slot{Port: &host.Ports[i]}
			g.slots, v.ports[s] = append(g.slots, s), i
			for way, key := range portKeys {
				if k := key(s.Port); k != "" {
					known[way][k] = append(known[way][k], s)
				}
			}
		}
		for s, i := range v.ports {
			s.learn(host, i, len(v.Hosts))
		}
	}
	for _, s := range g.slots {
		s.needed = s.needed && 2*s.aside <= s.up
	}
}

// take puts a port into the first of some slots that the variant has not filled, if there is one.
func (v *Variant) take(port int, slots []*slot) bool {
	for _, s := range slots {
		if _, filled := v.ports[s]; !filled {
			v.ports[s] = port
			return true
		}
	}
	return false
}

func (s *slot) learn(host *results.Host, index, hosts int) {
	port := &host.Ports[index]
	if port.Up && !s.Up {
		s.Port = port
	}
	s.needed = s.needed || port.Adapter() && !port.Internal || len(host.Details[index].Addresses) > 0
	s.excluded = s.excluded || host.Details[index].Untested == Excluded
	aside := isAside(&host.Details[index])
	for i, other := range host.Ports {
		aside = aside || isAside(&host.Details[i]) && slices.Contains(other.Interfaces, port.Name)
		s.needed = s.needed || other.Type == "bond" && slices.Contains(other.Lower, port.Name)
		s.excluded = s.excluded || host.Details[i].Untested == Excluded && slices.Contains(other.Interfaces, port.Name)
	}
	if port.Up {
		s.up += hosts
	}
	if port.Up && aside {
		s.aside += hosts
	}
}

// port returns a variant's port in a slot, or nil.
func (v *Variant) port(s *slot) (*results.Port, *results.PortDetail) {
	i, has := v.ports[s]
	if !has {
		return nil, nil
	}
	return &v.Hosts[0].Ports[i], &v.Hosts[0].Details[i]
}

// Odd is hosts that differ from their peers in the same way.
type Odd struct {
	Hosts       []string
	Differences []Difference
}

// Odd returns the hosts of a group that differ, those with a fault first.
func (g *Group) Odd() []*Odd {
	return g.gather(func(v *Variant) []Difference { return v.Differences })
}

// Warnings is Odd without the faults.
func (g *Group) Warnings() []*Odd {
	return g.gather(func(v *Variant) []Difference {
		return slices.DeleteFunc(slices.Clone(v.Differences), func(d Difference) bool { return d.Fault })
	})
}

func (g *Group) gather(of func(*Variant) []Difference) []*Odd {
	var list []*Odd
	byText := map[string]*Odd{}
	for _, v := range g.Variants {
		differences := of(v)
		if len(differences) == 0 {
			continue
		}
		text := Join(differences)
		if byText[text] == nil {
			byText[text] = &Odd{Differences: differences}
			list = append(list, byText[text])
		}
		byText[text].Hosts = append(byText[text].Hosts, v.Names()...)
	}
	slices.SortStableFunc(list, func(a, b *Odd) int {
		return cmp.Or(faultsFirst(a.Differences[0], b.Differences[0]), machine.CompareNames(a.Hosts[0], b.Hosts[0]))
	})
	return list
}

// Classes returns the declared class of each of a run's hosts that has one.
func Classes(ranks []results.Rank, site results.Declared) map[string]string {
	declared := map[string]string{}
	for _, class := range site.Classes {
		for _, name := range class.Hosts {
			declared[name] = class.Name
		}
	}
	classes := map[string]string{}
	for _, rank := range ranks {
		short, _, _ := strings.Cut(rank.Host, ".")
		if class := cmp.Or(declared[rank.Host], declared[rank.Node], declared[short]); class != "" {
			classes[rank.Host] = class
		}
	}
	return classes
}
