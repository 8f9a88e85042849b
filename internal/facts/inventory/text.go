package inventory

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"linktest/internal/base/units"
	"linktest/results"
)

// Write prints each group of like hosts once, and then how the odd ones differ.
func Write(w io.Writer, hosts []results.Host, classes map[string]string) error {
	var out bytes.Buffer
	for i, g := range Compare(hosts, classes) {
		if i > 0 {
			out.WriteByte('\n')
		}
		g.write(&out)
	}
	if untested := Untested(hosts); len(untested) > 0 {
		fmt.Fprintf(&out, "\n%s\n", strings.Join(untested, "\n  "))
	}
	// The texts come from devices and files, and must not steer the terminal.
	_, err := w.Write(bytes.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return unicode.ReplacementChar
		}
		return r
	}, out.Bytes()))
	return err
}

func (g *Group) write(out *bytes.Buffer) {
	// If every host differs somehow, the one that differs least is shown.
	model := slices.MinFunc(g.Variants, func(a, b *Variant) int { return len(a.Differences) - len(b.Differences) })
	var alike []*results.Host
	var names []string
	for _, v := range g.Variants {
		if v == model || len(v.Differences) == 0 {
			alike, names = append(alike, v.Hosts...), append(names, v.Names()...)
		}
	}
	host := alike[0]
	fmt.Fprintf(out, "%s: %s\n", fold(names), Words(", ", Labelled("class", g.Class), host.Product, host.CPU,
		Labelled("Linux", host.Kernel), Labelled("governor", host.Governor), gpuSummary(host.GPUs)))
	if len(host.GPUs) > 0 {
		fmt.Fprintf(out, "  %s\n", Settings(host.Settings))
	}
	writePorts(out, host, len(alike) == 1)
	writeGPUs(out, host, len(alike) == 1)
	for _, odd := range g.Throttled() {
		fmt.Fprintf(out, "%s: %s\n", fold(odd.Hosts), Join(odd.Differences))
	}
	for _, odd := range g.Odd() {
		verb := " differs"
		if !slices.ContainsFunc(odd.Differences, func(d Difference) bool { return !d.Absolute }) {
			verb = ""
		} else if len(odd.Hosts) > 1 {
			verb = " differ"
		}
		texts := make([]string, len(odd.Differences))
		for i, d := range odd.Differences {
			texts[i] = d.Text
			if d.Fault {
				texts[i] += " [fault]"
			}
		}
		fmt.Fprintf(out, "%s%s: %s\n", fold(odd.Hosts), verb, strings.Join(texts, ";\n    "))
	}
}

func gpuSummary(gpus []results.GPU) string {
	if len(gpus) == 0 {
		return ""
	}
	return fmt.Sprintf("%s (%s)", units.Count(len(gpus), "GPU"), Words(", ", gpus[0].Model, gpus[0].Driver))
}

// writePorts shows addresses for a single host, and else their masks.
func writePorts(out io.Writer, host *results.Host, single bool) {
	head := []string{"PORT", "LINK", "STATE", "RATE", "MTU", "ADDRESS", "ON", "PCI", "PCIE", "NUMA", "GPU", "FIRMWARE",
		"DRIVER", "GUID", "SERIAL", "SETTINGS"}
	var rows [][]string
	for i := range host.Ports {
		if host.Ports[i].Type != "loopback" {
			rows = append(rows, portRow(&host.Ports[i], &host.Details[i], single))
		}
	}
	if len(rows) == 0 {
		fmt.Fprintln(out, "  no ports")
		return
	}
	writeTable(out, head, rows)
}

func writeGPUs(out io.Writer, host *results.Host, single bool) {
	var rows [][]string
	for _, gpu := range host.GPUs {
		var own results.GPUDetail
		if single {
			_, own = GPUAt(host, gpu.PCIe.Device().Address)
		}
		var counts []string
		for _, name := range slices.Sorted(maps.Keys(own.Counters)) {
			if own.Counters[name] > 0 {
				counts = append(counts, fmt.Sprint(name, " ", own.Counters[name]))
			}
		}
		rows = append(rows, []string{gpu.PCIe.Device().Address, Link(gpu.PCIe.Device()), own.Serial,
			Settings(gpu.Settings), strings.Join(counts, ", ")})
	}
	if len(rows) > 0 {
		writeTable(out, []string{"GPU", "PCIE", "SERIAL", "SETTINGS", "COUNTERS"}, rows)
	}
}

// Settings lists some by name.
func Settings(settings map[string]string) string {
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		texts = append(texts, name+" "+settings[name])
	}
	return strings.Join(texts, "; ")
}

// writeTable leaves out the columns that no row fills.
func writeTable(out io.Writer, head []string, rows [][]string) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range slices.Concat([][]string{head}, rows) {
		var cells []string
		for column, cell := range row {
			if slices.ContainsFunc(rows, func(other []string) bool { return other[column] != "" }) {
				cells = append(cells, cmp.Or(cell, "-"))
			}
		}
		fmt.Fprintf(table, "  %s\n", strings.Join(cells, "\t"))
	}
	_ = table.Flush() // into memory
}

func portRow(port *results.Port, detail *results.PortDetail, single bool) []string {
	var mtu, numa, address, guid, serial string
	if port.MTU > 0 {
		mtu = fmt.Sprint(port.MTU)
	}
	if port.NUMA >= 0 {
		numa = fmt.Sprint(port.NUMA)
	}
	switch {
	case single:
		address, guid, serial = Addresses(detail), detail.GUID, detail.Serial
	case len(detail.Addresses) > 0:
		address = mask(detail)
	}
	link := port.LinkLayer
	if port.Internal {
		link += " (internal)"
	} else if !port.Adapter() && port.Type != "nic" {
		link = port.Type
	}
	return []string{port.Name, link, State(port), Gigabits(port.Rate), mtu, address, strings.Join(port.Lower, ","),
		port.PCIe.Device().Address, Link(port.PCIe.Device()), numa, port.GPU, port.Firmware, port.Driver, guid,
		serial, Settings(port.Settings)}
}

// Addresses writes a port's LID or its IP addresses.
func Addresses(detail *results.PortDetail) string {
	if detail.LID > 0 {
		return fmt.Sprint("LID ", detail.LID)
	}
	texts := make([]string, len(detail.Addresses))
	for i, address := range detail.Addresses {
		texts[i] = address.String()
	}
	return strings.Join(texts, ",")
}
