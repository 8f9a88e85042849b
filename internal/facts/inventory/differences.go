package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"linktest/internal/base/units"
	"linktest/internal/facts/machine"
	"linktest/results"
)

// Aspect is what a difference is about.
type Aspect int

// The aspects. Those before MTU can be faults.
const (
	Down Aspect = iota // or missing
	PCIe
	Rate
	NVLink // or the fabric manager
	GPU    // its memory, its cooling, or its absence
	MTU
	Mask
	Partition
	QoS       // PFC, ECN and what leads to them
	GPUDirect // the way between adapter and GPU
	Other
)

// Difference is one way in which a host is unlike most of its peers.
type Difference struct {
	Aspect Aspect
	Fault  bool
	Port   string  // the host's name for it, or the others' if it is missing; empty for the host itself
	GPU    string  // the PCI address, if it is about one
	Text   string  // such as "MTU 1280 on data0 (others 1500)"
	Ratio  float64 // the others' figure over this host's; 0 if there is no figure
	Remedy string  // if it has its own

	// Absolute says that it is wrong whatever the peers have, so that all hosts may have it.
	Absolute bool

	slot    *slot
	what    string
	mayPass bool // a sound host can show it
}

// Join puts differences into one sentence.
func Join(differences []Difference) string {
	texts := make([]string, len(differences))
	for i, d := range differences {
		texts[i] = d.Text
	}
	return strings.Join(texts, "; ")
}

func faultsFirst(a, b Difference) int {
	switch {
	case a.Fault == b.Fault:
		return 0
	case a.Fault:
		return -1
	}
	return 1
}

// reading is a variant's value in one respect. One without a text is not compared.
type reading struct {
	text      string
	figure    float64 // more is better; 0 if there is no order
	like      string  // it is compared only with readings that have the same
	where     string  // the port or GPU
	port, gpu string
}

// property is something that like ports have in common.
type property struct {
	what   string
	aspect Aspect
	read   func(*results.Port, *results.PortDetail) reading
}

var portProperties = []property{
	{"PCIe width", PCIe, func(p *results.Port, _ *results.PortDetail) reading { return narrowest(p.Model, p.PCIe) }},
	{"PCIe speed", PCIe, func(p *results.Port, _ *results.PortDetail) reading { return slowest(p.Model, p.PCIe) }},
	// Cards of different rates can have the same chip.
	{"rate", Rate, func(p *results.Port, _ *results.PortDetail) reading {
		return reading{text: Gigabits(p.Rate), figure: p.Rate, like: p.Model + p.Board + p.LinkLayer}
	}},
	{"MTU", MTU, func(p *results.Port, _ *results.PortDetail) reading {
		if p.Adapter() {
			return reading{}
		}
		return reading{text: fmt.Sprint(p.MTU), figure: float64(p.MTU)}
	}},
	{"mask", Mask, func(_ *results.Port, d *results.PortDetail) reading { return reading{text: mask(d)} }},
	{"link layer", Other, func(p *results.Port, _ *results.PortDetail) reading { return reading{text: p.LinkLayer} }},
	portSetting("partition keys", Partition, machine.PartitionKeys),
	portSetting("PFC", QoS, machine.PFC),
	portSetting("trust", QoS, machine.Trust),
	portSetting("lossless DSCP", QoS, machine.LosslessDSCP),
	portSetting("forced traffic class", QoS, machine.TrafficClass),
	portSetting("ECN", QoS, machine.ECN),
	{"subnet", Other, func(p *results.Port, _ *results.PortDetail) reading { return reading{text: p.Subnet} }},
	{"adapter", Other, func(p *results.Port, _ *results.PortDetail) reading {
		return reading{text: strings.TrimSpace(p.Model + " " + p.Board)}
	}},
	{"firmware", Other, func(p *results.Port, _ *results.PortDetail) reading {
		return reading{text: p.Firmware, like: p.Model + p.Board}
	}},
	{"driver", Other, func(p *results.Port, _ *results.PortDetail) reading {
		return reading{text: p.Driver, like: p.Model}
	}},
}

func portSetting(what string, aspect Aspect, name string) property {
	return property{what, aspect, func(p *results.Port, _ *results.PortDetail) reading {
		return setting(p.Settings[name])
	}}
}

// setting leaves one that is not known uncompared.
func setting(value string) reading {
	if !machine.Known(value) {
		return reading{}
	}
	return reading{text: value}
}

// leastOnPath returns the least figure of the links on a path, the device's own among equals.
func leastOnPath(model string, path results.PCIePath, format string, figure func(results.PCIeLink) float64) reading {
	device := path.Device()
	least := reading{like: fmt.Sprint(model, device.MaxWidth, device.MaxSpeed)}
	for _, link := range slices.Backward(path) {
		if f := figure(link); f > 0 && (least.text == "" || f < least.figure) {
			least.text, least.figure, least.where = fmt.Sprintf(format, f), f, " at "+link.Address
		}
	}
	return least
}

func narrowest(model string, path results.PCIePath) reading {
	return leastOnPath(model, path, "x%g", func(link results.PCIeLink) float64 { return float64(link.Width) })
}

func slowest(model string, path results.PCIePath) reading {
	return leastOnPath(model, path, "%g GT/s", func(link results.PCIeLink) float64 { return link.Speed })
}

func (g *Group) findDifferences() {
	g.comparePresence()
	for _, s := range g.slots {
		if !s.excluded {
			g.comparePorts(s)
		}
	}
	g.compareGPUs()
	g.compare(Difference{Aspect: Other, what: "kernel"}, func(v *Variant) reading {
		return reading{text: v.Hosts[0].Kernel}
	})
	g.compare(Difference{Aspect: Other, what: "governor"}, func(v *Variant) reading {
		return reading{text: v.Hosts[0].Governor}
	})
	for _, v := range g.Variants {
		v.Differences = slices.Concat(gpuConditions(v.Hosts[0]), v.Differences, g.portConditions(v))
		all := slices.Clone(v.Differences)
		v.Differences = slices.DeleteFunc(v.Differences, func(d Difference) bool {
			return slices.ContainsFunc(all, d.follows)
		})
		slices.SortStableFunc(v.Differences, func(a, b Difference) int {
			return cmp.Or(faultsFirst(a, b), int(a.Aspect-b.Aspect))
		})
	}
}

// follows reports whether a difference only repeats another: an interface's that of its adapter, or a bond's that
// of a member.
func (d Difference) follows(cause Difference) bool {
	if d.slot == nil || cause.slot == nil || d.Fault && !cause.Fault {
		return false
	}
	if slices.Contains(cause.slot.Interfaces, d.slot.Name) {
		return d.what == cause.what
	}
	weakened := cause.Aspect == Down || cause.Aspect == Rate
	return slices.Contains(d.slot.Lower, cause.slot.Name) && (d.what == cause.what || d.Aspect == Rate && weakened)
}

func (g *Group) comparePorts(s *slot) {
	for _, property := range portProperties {
		template := Difference{Aspect: property.aspect, what: property.what, slot: s}
		template.Remedy = settingRemedies[property.aspect]
		g.compare(template, func(v *Variant) reading {
			// A port that is down has no rate, and may have put its PCIe link to sleep.
			port, detail := v.port(s)
			if port == nil || !port.Up {
				return reading{}
			}
			r := property.read(port, detail)
			r.port, r.where = port.Name, " on "+port.Name+r.where
			return r
		})
	}
}

// compare gives a difference to each variant whose reading is not the commonest.
func (g *Group) compare(template Difference, read func(*Variant) reading) {
	type value struct{ like, text string }
	readings := make([]reading, len(g.Variants))
	hosts, total := map[value]int{}, map[string]int{}
	for i, v := range g.Variants {
		r := read(v)
		readings[i] = r
		if r.text != "" {
			hosts[value{r.like, r.text}] += len(v.Hosts)
			total[r.like] += len(v.Hosts)
		}
	}
	count := func(r reading) int { return hosts[value{r.like, r.text}] }
	usual := map[string]reading{}
	for _, r := range readings {
		if best := usual[r.like]; cmp.Or(count(r)-count(best), cmp.Compare(r.figure, best.figure)) > 0 {
			usual[r.like] = r
		}
	}
	for i, r := range readings {
		others := usual[r.like]
		if r.text == "" || r.text == others.text {
			continue
		}
		d := template
		d.Port, d.GPU = r.port, r.gpu
		d.Text = fmt.Sprintf("%s %s%s (others %s)", d.what, r.text, r.where, others.text)
		if r.figure > 0 {
			d.Ratio = others.figure / r.figure
		}
		most := 2*count(others) > total[r.like]
		less := d.Ratio > 1 || r.text == "0" && others.figure > 0
		d.Fault = d.Aspect < MTU && less && most && !d.mayPass && (d.slot == nil || d.slot.needed)
		g.Variants[i].Differences = append(g.Variants[i].Differences, d)
	}
}

// So many hosts, and such a share of their peers, were more likely bought without a card than all lost it.
const (
	builtSoHosts = 3
	builtSoShare = 0.1
)

func (g *Group) builtWithout(hosts int) bool {
	return hosts >= builtSoHosts && float64(hosts) >= builtSoShare*float64(g.hosts)
}

// comparePresence finds the ports that some hosts have up and others have not.
func (g *Group) comparePresence() {
	type kind struct{ portType, linkLayer string }
	up, missing := map[*slot]int{}, map[*slot]int{}
	usual := map[kind]int{}
	for _, s := range g.slots {
		for _, v := range g.Variants {
			port, _ := v.port(s)
			if port == nil {
				missing[s] += len(v.Hosts)
			} else if port.Up {
				up[s] += len(v.Hosts)
			}
		}
		if 2*up[s] > g.hosts {
			usual[kind{s.Type, s.LinkLayer}]++
		}
	}
	for _, v := range g.Variants {
		has := map[kind]int{}
		for s := range v.ports {
			if port, _ := v.port(s); port.Up {
				has[kind{port.Type, port.LinkLayer}]++
			}
		}
		for _, s := range g.slots {
			d, differs := v.presence(s, up[s], g.hosts)
			if !differs || s.excluded {
				continue
			}
			_, present := v.ports[s]
			builtSo := !present && g.builtWithout(missing[s])
			// A host whose cable is in the card's other port lacks nothing.
			short := has[kind{s.Type, s.LinkLayer}] < usual[kind{s.Type, s.LinkLayer}]
			d.Fault = d.Aspect == Down && 2*up[s] > g.hosts && s.needed && short && !builtSo
			v.Differences = append(v.Differences, d)
		}
	}
}

// presence words how a variant's port differs from those of a group, of whose hosts so many have it up.
func (v *Variant) presence(s *slot, up, hosts int) (d Difference, differs bool) {
	port, _ := v.port(s)
	d = Difference{Aspect: Down, Port: s.Name, what: "state", slot: s}
	others := fmt.Sprintf("but up on %s", units.Count(up, "other host"))
	switch {
	case port != nil && port.Up:
		d.Aspect, d.Port, d.Text = Other, port.Name, port.Name+" is up (down or missing on most hosts)"
		return d, 2*up < hosts && port.Adapter()
	case port != nil:
		d.Port, d.Text = port.Name, fmt.Sprintf("%s is %s, %s", port.Name, State(port), others)
	case len(s.PCIe) > 0:
		d.Text = fmt.Sprintf("%s at %s is missing, %s", s.Name, s.PCIe.Device().Address, others)
	default:
		d.Text = fmt.Sprintf("%s is missing, %s", s.Name, others)
	}
	return d, 2*up >= hosts
}
