package diagnose

import (
	"slices"
	"strings"

	"linktest/internal/facts/inventory"
	"linktest/results"
)

// maxConfigHosts that differ in the same way get a finding each. More share one.
const maxConfigHosts = 3

var (
	inventoryCauses = map[inventory.Aspect]Cause{
		inventory.Down: CauseDown, inventory.PCIe: CausePCIe, inventory.Rate: CauseRate,
		inventory.MTU: CauseMTU, inventory.Mask: CauseAddress,
	}
	inventoryRemedies = map[inventory.Aspect]string{
		inventory.Down: "Check the port's cable, switch port and driver. If the host is meant to lack it, " +
			"give --exclude-device or declare a class for such hosts.",
		inventory.PCIe: "Reseat the card and its riser, check the slot's settings in the BIOS, " +
			"and compare `lspci -vv` with a good host.",
		inventory.Rate: "Reseat or replace the cable, and check the speed that the switch port is set to.",
	}
)

// checkInventory reports the hosts that are unlike their peers, and the ports that the run left out.
func (c *checker) checkInventory() {
	index := map[string]int32{}
	for i := range c.Hosts {
		index[c.Hosts[i].Name] = int32(i)
	}
	// A Run that a program has put together may describe hosts that took no part.
	described := slices.DeleteFunc(slices.Clone(c.Run.Hosts), func(h results.Host) bool {
		_, known := index[h.Name]
		return !known || h.Hardware == nil || len(h.Details) != len(h.Ports)
	})
	earlier := map[string][]int{}
	for i, f := range c.result.Findings {
		if len(f.Hosts) == 1 && f.Severity != Note && (f.Kind == KindHost || f.Kind == KindUnreachable) {
			earlier[f.Hosts[0]] = append(earlier[f.Hosts[0]], i)
		}
	}
	for _, group := range inventory.Compare(described, inventory.Classes(c.Run.Ranks, c.declared)) {
		for _, variant := range group.Variants {
			for _, host := range variant.Hosts {
				c.checkOddHost(host, index[host.Name], variant.Differences, earlier[host.Name])
			}
		}
		for _, odd := range group.Warnings() {
			c.warnOfConfig(odd, index, "Make the host like the others, "+
				"or declare a class for hosts that are meant to differ.")
		}
		for _, odd := range group.Throttled() {
			c.warnOfConfig(odd, index, "Check that the card is in a slot of its full width and speed, "+
				"and the slot's settings in the BIOS.")
		}
	}
	if untested := inventory.Untested(described); len(untested) > 0 {
		f := Finding{Kind: KindConfig, Severity: Note, ID: "config:untested", Sweep: results.Unknown,
			Summary: untested[0],
			Remedy: "The verdict says nothing of these ports. " +
				"--mode auto --rails tests each port of the fastest fabric, and --device any other."}
		for _, sentence := range untested[1:] {
			f.Evidence = append(f.Evidence, sentence+".")
		}
		c.add(f)
	}
	c.findPlugs(described)
}

// checkOddHost cites a host's differences in the findings that the times gave. Its faults count even without any.
func (c *checker) checkOddHost(host *results.Host, number int32, differences []inventory.Difference, earlier []int) {
	if len(differences) == 0 {
		return
	}
	accused := false
	for _, i := range earlier {
		f := &c.result.Findings[i]
		accused = accused || f.Severity == Fault
		for _, d := range differences {
			f.Evidence = append(f.Evidence, "Unlike its peers: "+d.Text+".")
		}
		at := slices.IndexFunc(differences, func(d inventory.Difference) bool { return c.explains(d, f, host, number) })
		if at < 0 {
			continue
		}
		d := differences[at]
		f.Cause, f.Summary = inventoryCauses[d.Aspect], f.Summary+"; "+d.Text
		if d.Fault {
			f.Remedy = inventoryRemedies[d.Aspect]
		}
	}
	faults := slices.DeleteFunc(slices.Clone(differences), func(d inventory.Difference) bool { return !d.Fault })
	if accused || len(faults) == 0 {
		return
	}
	f := Finding{Kind: KindHost, Severity: Fault, ID: "host:" + host.Name, Sweep: results.Unknown,
		Cause: inventoryCauses[faults[0].Aspect], Summary: host.Name + ": " + faults[0].Text,
		Remedy: inventoryRemedies[faults[0].Aspect]}
	for i, d := range faults {
		if i > 0 {
			f.Evidence = append(f.Evidence, "Also: "+d.Text+".")
		}
		if d.Port != "" && !slices.Contains(f.Adapters, d.Port) {
			f.Adapters = append(f.Adapters, d.Port)
		}
	}
	f.Evidence = append(f.Evidence, "The host said so when the run began; this does not rest on times.")
	c.name(&f, number)
	c.add(f)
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

// warnOfConfig casts no doubt on the hosts' times.
func (c *checker) warnOfConfig(odd *inventory.Odd, index map[string]int32, remedy string) {
	each := 1
	if len(odd.Hosts) > maxConfigHosts {
		each = len(odd.Hosts)
	}
	for hosts := range slices.Chunk(odd.Hosts, each) {
		f := Finding{Kind: KindConfig, Severity: Note, ID: "config:" + fold(hosts), Sweep: results.Unknown,
			Cause: inventoryCauses[odd.Differences[0].Aspect], Summary: fold(hosts) + ": " + odd.Differences[0].Text,
			Remedy: remedy}
		for _, d := range odd.Differences[1:] {
			f.Evidence = append(f.Evidence, "Also: "+d.Text+".")
		}
		numbers := make([]int32, len(hosts))
		for i, host := range hosts {
			numbers[i] = index[host]
		}
		c.name(&f, numbers...)
		f.Severity = Warning
		c.add(f)
	}
}
