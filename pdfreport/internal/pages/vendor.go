package pages

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"linktest/diagnose"
	"linktest/internal/facts/inventory"
	"linktest/internal/facts/machine"
	"linktest/pdfreport/internal/chart"
	"linktest/results"
)

// maxVendorHosts of one finding are described.
const maxVendorHosts = 4

// vendor sets out what a ticket must say of each part at fault. Findings keep their numbers.
func (b *book) vendor() {
	if b.Verdict == nil {
		return
	}
	rises, started := inventory.Rises(b.Run), ""
	if !b.Run.Started.IsZero() {
		started = "As described at " + b.Run.Started.UTC().Format(time.DateTime) + " UTC"
	}
	for i, f := range b.Verdict.Findings[:min(len(b.Verdict.Findings), maxFindings)] {
		hosts, ends := b.describedHosts(&f), b.cableEnds(&f)
		if f.Severity != diagnose.Fault || len(hosts)+len(ends.Rows) == 0 {
			continue
		}
		b.follow("For the vendor", shortTopic)
		const leastRows = 4
		culprit := cmp.Or(strings.Join(f.Hosts, ", "), strings.Join(f.Ports, " to "))
		summary := inventory.Words(". ", f.Summary, inventory.Labelled("Cause:", string(f.Cause)), started) + "."
		b.section(fmt.Sprintf("Finding %d: %s", i+1, culprit), summary, leastRows*chart.RowHeight)
		b.rows(ends)
		for _, host := range hosts {
			kernel := inventory.Labelled("Linux", host.Kernel)
			place := inventory.Labelled("below the switch", b.plug(host.Name, "").Switch)
			b.write(chart.Body.Strong(), inventory.Words(", ", host.Name, host.Product, host.CPU, kernel, place), 2)
			for _, port := range b.culpritPorts(&f, host) {
				b.fields(b.portFacts(host, port, rises[host.Name]))
			}
			b.rows(gpuTable(&f, host))
		}
	}
}

func (b *book) describedHosts(f *diagnose.Finding) (hosts []*results.Host) {
	for i := range b.Run.Hosts {
		if len(hosts) < maxVendorHosts && slices.Contains(f.Hosts, b.Run.Hosts[i].Name) {
			hosts = append(hosts, &b.Run.Hosts[i])
		}
	}
	return hosts
}

func switchGUID(plug diagnose.Plug) string {
	if plug.SwitchGUID == 0 {
		return ""
	}
	return fmt.Sprintf("0x%016x", plug.SwitchGUID)
}

func (b *book) cableEnds(f *diagnose.Finding) *chart.Table {
	t := chart.NewTable(chart.Words("Switch"), chart.Words("Port"), chart.Words("Switch GUID"), chart.Words("Link"))
	for _, plug := range b.Verdict.Plugs {
		if plug.Host == "" && slices.Contains(f.Ports, fmt.Sprint(plug.Switch, ":", plug.SwitchPort)) {
			t.Add(plug.Switch, fmt.Sprint(plug.SwitchPort), switchGUID(plug), plug.Speed)
		}
	}
	return t
}

// culpritPorts returns the indices of the ports that a finding names, or else of those that the host's ranks used,
// with the hardware beneath them. If neither is known, it returns all of the host's hardware.
// A GPU's own fault has no port.
func (b *book) culpritPorts(f *diagnose.Finding, host *results.Host) (indices []int) {
	if len(f.Adapters) == 0 && (f.Cause == diagnose.CauseGPU || f.Cause == diagnose.CauseNVLink) {
		return nil
	}
	names := slices.Clone(f.Adapters)
	for i, sweep := range b.Run.Sweeps {
		for rank, device := range sweep.Devices {
			if len(f.Adapters) == 0 && (f.Sweep == i || f.Sweep == results.Unknown) &&
				b.Run.Ranks[rank].Host == host.Name {
				names = append(names, strings.Split(device.Name, ",")...)
			}
		}
	}
	names = inventory.Beneath(host, names)
	var all []int
	for i, port := range host.Ports {
		// The adapter's column says all that its own interface's would.
		repeats := slices.ContainsFunc(host.Ports, func(p results.Port) bool {
			return p.Adapter() && len(p.PCIe) > 0 && !port.Adapter() && p.PCIe.Device() == port.PCIe.Device()
		})
		member := slices.ContainsFunc(host.Ports, func(p results.Port) bool {
			return p.Type == "bond" && slices.Contains(p.Lower, port.Name)
		})
		repeats = repeats && !member
		if slices.Contains(names, port.Name) && (!repeats || slices.Contains(f.Adapters, port.Name)) {
			indices = append(indices, i)
		}
		if (port.Physical || port.Type == "veth") && !repeats {
			all = append(all, i)
		}
	}
	if len(indices) == 0 {
		return all
	}
	return indices
}

// plug returns where a host's port is plugged in. Without a port, it returns the host's switch in Slurm's topology.
func (b *book) plug(host, port string) diagnose.Plug {
	for _, plug := range b.Verdict.Plugs {
		if plug.Host == host && plug.Port == port {
			return plug
		}
	}
	return diagnose.Plug{}
}

func (b *book) portFacts(host *results.Host, index int, rises map[string]uint64) []Field {
	port, detail := &host.Ports[index], &host.Details[index]
	plug := b.plug(host.Name, port.Name)
	known := func(n, least int) string {
		if n < least {
			return ""
		}
		return fmt.Sprint(n)
	}
	facts := []Field{
		{"Port", port.Name},
		{"State", inventory.State(port)},
		{"Link", inventory.Words(", ", port.LinkLayer, b.rate(port.Rate), port.Link)},
		{"GUID or MAC address", detail.GUID},
		{"Address", inventory.Addresses(detail)},
		{"MTU", known(port.MTU, 1)},
		{"Switch", inventory.Words(", ", plug.Switch, switchGUID(plug))},
		{"Switch port", inventory.Words(", ", known(plug.SwitchPort, 1), plug.Speed)},
		{"Adapter", inventory.Words(", ", port.Model, port.Board)},
		{"Part number", port.Settings[machine.Part]},
		{"Serial number", detail.Serial},
		{"Firmware", port.Firmware},
		{"Driver", port.Driver},
		{"PCI address", port.PCIe.Device().Address},
		{"PCIe link", inventory.Link(port.PCIe.Device())},
		{"Narrow PCIe link above it", narrowBridge(port.PCIe)},
		{"NUMA node", known(port.NUMA, 0)},
	}
	facts = slices.DeleteFunc(facts, func(f Field) bool { return f.Value == "" })
	return append(facts, counterFacts(port, detail, rises)...)
}

// narrowBridge describes the first link above a device that has fewer lanes than it could.
func narrowBridge(path results.PCIePath) string {
	const ownLink = 2 // both of its ends are on the path
	for _, link := range path[:max(len(path)-ownLink, 0)] {
		if link.Width > 0 && link.Width < link.MaxWidth {
			return link.Address + ": " + inventory.Link(link)
		}
	}
	return ""
}

func counterFacts(port *results.Port, detail *results.PortDetail, rises map[string]uint64) []Field {
	own := map[string]uint64{}
	for name := range detail.Counters {
		own[name] = 0
	}
	for recorded, rise := range rises {
		devices := strings.Split(recorded, "/")
		name := devices[len(devices)-1]
		if owner := devices[max(len(devices)-2, 0)]; owner != port.Name {
			name += " on " + owner // such as a bond's member
		}
		carried := slices.ContainsFunc(port.Interfaces, func(iface string) bool {
			return slices.Contains(devices, iface)
		})
		if slices.Contains(devices, port.Name) || carried {
			own[name] = max(own[name], rise)
		}
	}
	if len(own) == 0 {
		return []Field{{"Error counters", "none recorded above zero"}}
	}
	var facts []Field
	for _, name := range slices.Sorted(maps.Keys(own)) {
		value := fmt.Sprintf("+%d in the run", own[name])
		if before := detail.Counters[name]; before > 0 {
			value = fmt.Sprintf("%d at the start, %s", before, value)
		}
		facts = append(facts, Field{name, value})
	}
	return facts
}

// gpuTable lists the GPUs that a finding identifies.
func gpuTable(f *diagnose.Finding, host *results.Host) *chart.Table {
	t := chart.NewTable(chart.Words("GPU"), chart.Words("Part number"), chart.Words("Serial number"),
		chart.Words("Driver"), chart.Words("PCIe link"))
	for _, gpu := range host.GPUs {
		link := gpu.PCIe.Device()
		if slices.Contains(f.Evidence, inventory.Identity(host, link.Address)) {
			_, detail := inventory.GPUAt(host, link.Address)
			t.Add(link.Address, gpu.Settings[machine.Part], detail.Serial, gpu.Driver, inventory.Link(link))
		}
	}
	return t
}
