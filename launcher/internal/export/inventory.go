package export

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"
	"net/netip"
	"slices"

	"linktest/internal/facts/inventory"
	"linktest/internal/facts/machine"
	"linktest/results"
)

type host struct {
	Host        string         `json:"host"`
	Product     *string        `json:"product"`
	CPU         *string        `json:"cpu"`
	Kernel      *string        `json:"kernel"`
	Governor    *string        `json:"governor"`
	Settings    deviceSettings `json:"settings"`
	Ports       []port         `json:"ports"`
	GPUs        []gpu          `json:"gpus"`
	Differences []difference   `json:"differences"`
}

type port struct {
	Name       string            `json:"name"`
	Type       string            `json:"type"` // rdma, nic, bond, vlan and so on
	Up         bool              `json:"up"`
	State      string            `json:"state"`
	LinkLayer  *string           `json:"link_layer"`
	Rate       *float64          `json:"bytes_per_s"`
	Link       *string           `json:"link"` // such as 4X NDR
	MTU        *int              `json:"mtu"`
	Addresses  []netip.Prefix    `json:"addresses"`
	GUID       *string           `json:"guid"`
	LID        *int              `json:"lid"`
	Subnet     *string           `json:"subnet"`
	Lower      []string          `json:"lower,omitempty"`      // a bond's members, or a VLAN's parent
	Interfaces []string          `json:"interfaces,omitempty"` // that the port carries
	Board      *string           `json:"board"`
	Firmware   *string           `json:"firmware"`
	GPU        *string           `json:"gpu"` // the PCI address of the nearest
	Errors     map[string]uint64 `json:"errors_at_start,omitempty"`
	Untested   string            `json:"untested,omitempty"` // why the run did not use it
	pciDevice
}

type gpu struct {
	Partition *string           `json:"nvlink_partition"` // the same for GPUs that NVLink joins across hosts
	Counters  map[string]uint64 `json:"counters"`
	pciDevice
}

// deviceSettings has null for one that could not be read.
type deviceSettings map[string]*string

func describeSettings(stated map[string]string) deviceSettings {
	described := deviceSettings{}
	for name, value := range stated {
		described[name] = known(value, machine.Unknown)
	}
	return described
}

type pciDevice struct {
	Model    *string        `json:"model"`
	Driver   *string        `json:"driver"`
	NUMA     *int           `json:"numa"`
	Serial   *string        `json:"serial"`
	Settings deviceSettings `json:"settings"`
	pcieLink
	Bridges []pcieLink `json:"pcie_bridges,omitempty"` // the links above its own
}

type pcieLink struct {
	Address  *string  `json:"pci"`
	Width    *int     `json:"pcie_width"`
	MaxWidth *int     `json:"pcie_max_width"`
	Speed    *float64 `json:"pcie_gt_per_s"`
	MaxSpeed *float64 `json:"pcie_max_gt_per_s"`
}

type difference struct {
	Text  string  `json:"text"`
	Port  *string `json:"port"`
	Fault bool    `json:"fault"`
}

// Inventory writes the descriptions of hosts as JSON, a line for each. Classes is by host name, and may be nil.
func Inventory(w io.Writer, hosts []results.Host, classes map[string]string) error {
	out := bufio.NewWriter(w)
	_, _ = out.WriteString(`{"hosts":`) // Flush repeats an error
	if err := writeHosts(out, hosts, classes); err != nil {
		return err
	}
	_, _ = out.WriteString("}\n")
	return out.Flush()
}

// writeHosts writes a list, without holding more than one host of it.
func writeHosts(out *bufio.Writer, hosts []results.Host, classes map[string]string) error {
	differences := map[*results.Host][]inventory.Difference{}
	for _, group := range inventory.Compare(hosts, classes) {
		for _, variant := range group.Variants {
			for _, h := range variant.Hosts {
				differences[h] = variant.Differences
			}
		}
	}
	_, _ = out.WriteString("[\n")
	lines, separator := json.NewEncoder(out), byte(' ')
	for i := range hosts {
		_, separator = out.WriteByte(separator), ','
		if err := lines.Encode(describeHost(&hosts[i], differences[&hosts[i]])); err != nil {
			return err
		}
	}
	return out.WriteByte(']')
}

func describeHost(h *results.Host, differences []inventory.Difference) host {
	d := host{Host: h.Name, Product: known(h.Product, ""), CPU: known(h.CPU, ""), Kernel: known(h.Kernel, ""),
		Governor: known(h.Governor, ""), Settings: describeSettings(h.Settings),
		Ports: []port{}, GPUs: []gpu{}, Differences: []difference{}}
	for i := range h.Ports {
		if h.Ports[i].Type != "loopback" {
			d.Ports = append(d.Ports, describePort(&h.Ports[i], &h.Details[i]))
		}
	}
	for _, g := range h.GPUs {
		_, own := inventory.GPUAt(h, g.PCIe.Device().Address)
		d.GPUs = append(d.GPUs, gpu{known(own.Partition, ""), own.Counters,
			describeDevice(g.Model, g.Driver, own.Serial, g.NUMA, g.PCIe, g.Settings)})
	}
	for _, one := range differences {
		d.Differences = append(d.Differences, difference{one.Text, known(one.Port, ""), one.Fault})
	}
	return d
}

func describePort(p *results.Port, detail *results.PortDetail) port {
	return port{
		Name: p.Name, Type: p.Type, Up: p.Up, State: inventory.State(p), LinkLayer: known(p.LinkLayer, ""),
		Rate: known(p.Rate, 0), Link: known(p.Link, ""), MTU: known(p.MTU, 0),
		Addresses: append([]netip.Prefix{}, detail.Addresses...), GUID: known(detail.GUID, ""),
		LID:    known(detail.LID, 0),
		Subnet: known(p.Subnet, ""), Lower: p.Lower, Interfaces: p.Interfaces,
		Board: known(p.Board, ""), Firmware: known(p.Firmware, ""), GPU: known(p.GPU, ""),
		Errors: detail.Counters, Untested: detail.Untested,
		pciDevice: describeDevice(p.Model, p.Driver, detail.Serial, p.NUMA, p.PCIe, p.Settings),
	}
}

func describeDevice(model, driver, serial string, numa int, path results.PCIePath, stated map[string]string) pciDevice {
	link := func(l results.PCIeLink) pcieLink {
		return pcieLink{known(l.Address, ""), known(l.Width, 0), known(l.MaxWidth, 0), known(l.Speed, 0),
			known(l.MaxSpeed, 0)}
	}
	d := pciDevice{Model: known(model, ""), Driver: known(driver, ""), NUMA: known(numa, results.Unknown),
		Serial: known(serial, ""), Settings: describeSettings(stated), pcieLink: link(path.Device())}
	for i := range len(path) - 1 {
		d.Bridges = append(d.Bridges, link(path[i]))
	}
	return d
}

// hostCounters is by how much the counters of a host rose during a run.
type hostCounters struct {
	Host      string            `json:"host"`
	Rises     map[string]uint64 `json:"rises"`
	Saturated []string          `json:"saturated"`
}

// describeCounters lists every host whose counters were read.
func describeCounters(run *results.Run) []hostCounters {
	list := []hostCounters{}
	rises, index := inventory.Rises(run), map[string]int{}
	for _, sample := range run.Samples {
		name := run.Ranks[sample.Rank].Host
		if _, listed := index[name]; !listed {
			index[name] = len(list)
			list = append(list, hostCounters{Host: name, Rises: map[string]uint64{}, Saturated: []string{}})
			maps.Copy(list[index[name]].Rises, rises[name])
		}
		entry := &list[index[name]]
		for _, counter := range sample.Saturated {
			if !slices.Contains(entry.Saturated, counter) {
				entry.Saturated = append(entry.Saturated, counter)
			}
		}
	}
	return list
}
