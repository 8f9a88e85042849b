package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"linktest/internal/facts/inventory"
	"linktest/results"
)

var (
	inventoryCauses = map[inventory.Aspect]Cause{
		inventory.Down: CauseDown, inventory.PCIe: CausePCIe, inventory.Rate: CauseRate,
		inventory.MTU: CauseMTU, inventory.Mask: CauseAddress, inventory.NVLink: CauseNVLink, inventory.GPU: CauseGPU,
		inventory.GPUDirect: CauseGPUDirect, inventory.QoS: CauseQoS, inventory.Partition: CausePartition,
	}
	inventoryRemedies = map[inventory.Aspect]string{
		inventory.Down: "Check the port's cable, switch port and driver. If the host is meant to lack it, " +
			"give --exclude-device or declare a class for such hosts.",
		inventory.PCIe: "Reseat the card and its riser, check the slot's settings in the BIOS, " +
			"and compare `lspci -vv` with a good host.",
		inventory.Rate: "Reseat or replace the cable, and check the speed that the switch port is set to.",
	}
)

// describedHosts returns the inventory. A Run that a program has put together may describe hosts that took no part.
func (c *checker) describedHosts() []results.Host {
	return slices.DeleteFunc(slices.Clone(c.Run.Hosts), func(h results.Host) bool {
		return c.hostNamed(h.Name) < 0 || h.Hardware == nil || len(h.Details) != len(h.Ports)
	})
}

func (c *checker) comparedHosts() []*inventory.Group {
	if c.watched.peers == nil {
		c.watched.peers = inventory.Compare(c.describedHosts(), inventory.Classes(c.Run.Ranks, c.declared))
	}
	return c.watched.peers
}

// oddHosts words the hosts that are unlike their peers, and the ports that the run left out.
func (c *checker) oddHosts() (items []item) {
	for _, group := range c.comparedHosts() {
		for _, variant := range group.Variants {
			items = append(items, c.weakHosts(variant)...)
		}
		for _, odd := range group.Warnings() {
			items = append(items, c.oddConfig(odd, "Make the host like the others, "+
				"or declare a class for hosts that are meant to differ.")...)
		}
		for _, odd := range group.Throttled() {
			items = append(items, c.oddConfig(odd, "Check that the card is in a slot of its full width and speed, "+
				"and the slot's settings in the BIOS.")...)
		}
		if i := slices.IndexFunc(c.Run.Sweeps, func(s results.Sweep) bool { return s.Verbs != nil }); i >= 0 {
			for _, odd := range group.Lossy(c.Run.Sweeps[i].Verbs.TrafficClass) {
				items = append(items, c.oddConfig(odd, "")...)
			}
		}
	}
	if untested := inventory.Untested(c.describedHosts()); len(untested) > 0 {
		it := runItem("config:untested", KindConfig, remark, untested[0], "The verdict says nothing of these ports. "+
			"--mode auto --rails tests each port of the fastest fabric, and --device any other.")
		for _, sentence := range untested[1:] {
			it.cite(sentence + ".")
		}
		items = append(items, it)
	}
	return items
}

// weakHosts returns an item on each host that can do less than it should, unless it has a fault already.
// Many that have the same, whatever their peers have, share one.
func (c *checker) weakHosts(variant *inventory.Variant) (items []item) {
	each := 1
	if len(variant.Hosts) > maxSeparate && len(variant.Differences) > 0 && variant.Differences[0].Absolute {
		each = len(variant.Hosts)
	}
	for names := range slices.Chunk(variant.Names(), each) {
		faults := slices.DeleteFunc(slices.Clone(variant.Differences), func(d inventory.Difference) bool {
			return !d.Fault || d.Aspect == inventory.Rate && c.maySplit(c.hostNamed(names[0]))
		})
		if len(faults) == 0 || c.hasFault("host:"+fold(names)) {
			continue
		}
		it := c.differing("host:", KindHost, names, faults, inventoryRemedies[faults[0].Aspect])
		for _, d := range faults {
			if d.Port != "" && !slices.Contains(it.Adapters, d.Port) {
				it.Adapters = append(it.Adapters, d.Port)
			}
		}
		it.cite("The host said so when the run began; this does not rest on times.")
		items = append(items, it)
	}
	return items
}

// differing words the differences of some hosts. The remedy is for a first one that has none of its own.
func (c *checker) differing(idPrefix string, kind Kind, hosts []string, differences []inventory.Difference,
	remedy string) item {
	first := differences[0]
	it := runItem(idPrefix+fold(hosts), kind, unclosed, fold(hosts)+": "+first.Text, cmp.Or(first.Remedy, remedy))
	it.Cause = inventoryCauses[first.Aspect]
	for _, d := range differences[1:] {
		it.cite("Also: " + d.Text + ".")
	}
	for _, d := range differences {
		c.identify(&it, hosts[0], d.Port, d.GPU)
	}
	for _, host := range hosts {
		c.name(&it, c.hostNamed(host))
	}
	return it
}

// described returns a host's inventory, or nil.
func (c *checker) described(name string) *results.Host {
	if c.watched.described == nil {
		c.watched.described = map[string]*results.Host{}
		for _, host := range c.describedHosts() {
			c.watched.described[host.Name] = &host
		}
	}
	return c.watched.described[name]
}

// identify cites the PCI address, part number and serial number of some ports and GPUs of a host.
func (c *checker) identify(it *item, host string, parts ...string) {
	for _, part := range parts {
		if sentence := inventory.Identity(c.described(host), part); sentence != "" {
			it.cite(sentence)
		}
	}
}

// maySplit reports whether the lower rate of a host's port is open already, as that of a split cable.
func (c *checker) maySplit(host int32) bool {
	return slices.ContainsFunc(c.items, func(it *item) bool {
		return it.doubt == splitCable && slices.Contains(it.doubted, host)
	})
}

// explainByInventory cites a host's differences in the items that its times gave, and takes their cause from them.
func (c *checker) explainByInventory() {
	timed := map[string][]*item{}
	for _, it := range c.items {
		measured := it.Sweep != results.Unknown || it.Kind == KindUnreachable
		if len(it.Hosts) == 1 && it.closed == unclosed && measured &&
			(it.Kind == KindHost || it.Kind == KindUnreachable) {
			timed[it.Hosts[0]] = append(timed[it.Hosts[0]], it)
		}
	}
	for _, group := range c.comparedHosts() {
		for _, variant := range group.Variants {
			for _, host := range variant.Hosts {
				for _, it := range timed[host.Name] {
					c.explainByDifferences(it, host, variant.Differences)
				}
			}
		}
	}
}

func (c *checker) explainByDifferences(it *item, host *results.Host, differences []inventory.Difference) {
	explained := false
	for _, d := range differences {
		if d.Absolute {
			it.cite("Also: " + d.Text + ".")
		} else {
			it.cite("Unlike its peers: " + d.Text + ".")
		}
		c.identify(it, host.Name, d.GPU)
		if explained || !c.explains(d, &it.Finding, host, c.hostNamed(host.Name)) {
			continue
		}
		explained, it.Cause, it.Summary = true, inventoryCauses[d.Aspect], it.Summary+"; "+d.Text
		if d.Fault || d.Remedy != "" {
			it.Remedy = cmp.Or(d.Remedy, inventoryRemedies[d.Aspect])
		}
	}
	if len(it.Adapters) > 0 || it.Sweep != results.Unknown {
		used, _ := c.portsInFinding(&it.Finding, host, c.hostNamed(host.Name))
		c.identify(it, host.Name, used.names...)
	}
}

// explains reports whether a difference is the cause of a finding. One that was measured, such as loss, stands.
func (c *checker) explains(d inventory.Difference, f *Finding, host *results.Host, number int32) bool {
	unreachable := f.Kind == KindUnreachable || f.Cause == CauseDown
	open := f.Cause == "" || f.Cause == CauseRate || f.Cause == CauseDown
	used, idle := c.portsInFinding(f, host, number)
	switch {
	case !open:
		return false
	case d.Aspect == inventory.Down:
		// The ranks of a port that is down crowd onto the host's other ports.
		crowded := d.Fault && len(c.Hosts[number].Ranks) > 1 && strings.Contains(d.Port, ":") && used.adapter
		return used.has(d) || idle && d.Fault || crowded
	case d.Aspect == inventory.Partition:
		return used.has(d) && unreachable
	case d.Aspect == inventory.GPUDirect:
		return d.Absolute && idle && c.Run.Settings.GPUMemory
	case d.Aspect == inventory.NVLink:
		return d.Fault && (unreachable && idle || f.Sweep != results.Unknown && c.Run.Sweeps[f.Sweep].Mode == "cuda")
	case d.Aspect == inventory.Mask:
		return used.has(d) && unreachable && f.Cause == ""
	case d.Aspect == inventory.MTU:
		// Smaller packets cost at most in proportion.
		fits := f.Cause == "" || f.Cause == CauseRate && f.Slowdown != nil && *f.Slowdown <= d.Ratio
		return used.has(d) && fits
	case d.Aspect == inventory.PCIe, d.Aspect == inventory.Rate:
		return used.has(d) && d.Ratio > 1 && !unreachable
	}
	return false
}

// usage is the ports and GPUs that some data went through.
type usage struct {
	names   []string
	adapter bool // the ranks used adapters, and not an interface
}

func (u usage) has(d inventory.Difference) bool {
	return d.Port != "" && slices.Contains(u.names, d.Port) || d.GPU != "" && slices.Contains(u.names, d.GPU)
}

// portsInFinding returns what a host's ranks used in a finding's sweep, or in any if it has none, and all that
// lies below.
// Idle says that a rank had no device. If a library chose, any adapter may have been used.
func (c *checker) portsInFinding(f *Finding, host *results.Host, number int32) (used usage, idle bool) {
	for i, sweep := range c.Run.Sweeps {
		if len(sweep.Devices) == 0 || f.Sweep != results.Unknown && f.Sweep != i {
			continue
		}
		for _, rank := range c.Hosts[number].Ranks {
			device := sweep.Devices[rank]
			if len(f.Adapters) > 0 && device.Name != "" && !slices.Contains(f.Adapters, device.Name) {
				continue
			}
			failed := c.Run.Ranks[rank].State == results.SetupFailed
			idle = idle || device.Name == "" && failed
			for _, port := range host.Ports {
				named := slices.Contains(strings.Split(device.Name, ","), port.Name)
				if named || device.Name == "" && !failed && port.Adapter() {
					used.names, used.adapter = append(used.names, port.Name, device.GPU), used.adapter || port.Adapter()
				}
			}
		}
	}
	used.names = inventory.Beneath(host, used.names)
	return used, idle
}

// oddConfig casts no doubt on the hosts' times.
func (c *checker) oddConfig(odd *inventory.Odd, remedy string) (items []item) {
	each := 1
	if len(odd.Hosts) > maxSeparate {
		each = len(odd.Hosts)
	}
	for hosts := range slices.Chunk(odd.Hosts, each) {
		it := c.differing("config:", KindConfig, hosts, odd.Differences, remedy)
		it.closed = advisory
		items = append(items, it)
	}
	return items
}
