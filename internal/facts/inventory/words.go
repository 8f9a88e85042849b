package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"linktest/internal/base/hostlist"
	"linktest/internal/facts/machine"
	"linktest/results"
)

// Gigabits writes a port's rate as its label does, or nothing if it is not known.
func Gigabits(bytesPerSecond float64) string {
	if !(bytesPerSecond > 0) {
		return ""
	}
	return fmt.Sprintf("%.4g Gbit/s", bytesPerSecond*8/1e9)
}

// State is "up", or says why a port is not.
func State(port *results.Port) string {
	switch {
	case port.Up:
		return "up"
	case strings.HasPrefix(port.State, "down") || port.State == "":
		return cmp.Or(port.State, "down")
	}
	return "down (" + port.State + ")"
}

// Link writes the state of a PCIe link, with what it could do if that is more: "x8 of x16, 16 GT/s".
func Link(link results.PCIeLink) string {
	if link.Width == 0 {
		return ""
	}
	text := fmt.Sprint("x", link.Width)
	if link.MaxWidth > link.Width {
		text += fmt.Sprint(" of x", link.MaxWidth)
	}
	switch {
	case link.Speed == 0:
		return text
	case link.MaxSpeed > link.Speed:
		return fmt.Sprintf("%s, %g of %g GT/s", text, link.Speed, link.MaxSpeed)
	}
	return fmt.Sprintf("%s, %g GT/s", text, link.Speed)
}

func fold(hosts []string) string { return hostlist.Fold(hostlist.Sorted(hosts)) }

func sortedNames(names []string) []string {
	return slices.Compact(slices.SortedFunc(slices.Values(names), machine.CompareNames))
}

// Words joins those of some words that are not empty.
func Words(separator string, words ...string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), separator)
}

// Labelled puts a label before a value, if there is one.
func Labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}

// Identity words what a vendor asks first of a host's port or GPU, given its name or PCI address.
// It is empty for one that is not on PCI, and without a host.
func Identity(h *results.Host, name string) string {
	if h == nil {
		return ""
	}
	word := func(what, model string, settings map[string]string, serial, guid string) string {
		return fmt.Sprintf("%s of %s: %s.", what, h.Name, Words(", ", model,
			"part number "+cmp.Or(settings[machine.Part], machine.Unknown),
			"serial number "+cmp.Or(serial, machine.Unknown), Labelled("GUID", guid)))
	}
	if gpu, detail := GPUAt(h, name); gpu != nil {
		return word("The GPU at PCI "+name, gpu.Model, gpu.Settings, detail.Serial, "")
	}
	for i, port := range h.Ports {
		if port.Name == name && port.Adapter() && len(port.PCIe) > 0 {
			return word(name+" at PCI "+port.PCIe.Device().Address, Words(" ", port.Model, port.Board), port.Settings,
				h.Details[i].Serial, h.Details[i].GUID)
		}
	}
	return ""
}
