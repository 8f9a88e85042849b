package machine

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"

	"linktest/results"
)

const (
	pciDevices = "bus/pci/devices"

	// maxLanes is the widest PCIe link. A function without a link of its own states 0, 63 or 255.
	maxLanes = 32
)

var (
	rootComplex = regexp.MustCompile(`^pci[0-9a-f]{4,}:[0-9a-f]{2}$`)
	pciAddress  = regexp.MustCompile(`^[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)
)

// pciePath returns the way to a device, given its entry in a class or on a bus, which links into the device tree.
func pciePath(sys fs.FS, entry string) results.PCIePath {
	var links results.PCIePath
	for element := range strings.SplitSeq(target(sys, entry), "/") {
		switch {
		case rootComplex.MatchString(element):
			links = append(links, results.PCIeLink{Address: element})
		case pciAddress.MatchString(element):
			links = append(links, pcieLink(sys, element))
		}
	}
	return links
}

func pcieLink(sys fs.FS, address string) results.PCIeLink {
	width := func(name string) int {
		lanes := number(sys, pciDevices, address, name)
		if lanes < 0 || lanes > maxLanes {
			return 0
		}
		return int(lanes)
	}
	speed := func(name string) float64 {
		figure, _, _ := strings.Cut(text(sys, pciDevices, address, name), " ") // "16.0 GT/s PCIe", or "Unknown"
		transfers, _ := strconv.ParseFloat(figure, 64)
		return transfers
	}
	link := results.PCIeLink{Address: address, Width: width("current_link_width"),
		MaxWidth: width("max_link_width"), MaxSpeed: speed("max_link_speed")}
	if link.Width > 0 {
		link.Speed = speed("current_link_speed")
	}
	return link
}

// NUMA returns the node of a PCI device, or results.Unknown.
func NUMA(sys fs.FS, address string) int { return int(number(sys, pciDevices, address, "numa_node")) }

func pciModel(sys fs.FS, address string) string {
	vendor, device := number(sys, pciDevices, address, "vendor"), number(sys, pciDevices, address, "device")
	if vendor < 0 || device < 0 {
		return ""
	}
	return fmt.Sprintf("%04x:%04x", vendor, device)
}

// driver returns the name of a device's driver, and its version if it was built outside the kernel.
func driver(sys fs.FS, device string) string {
	link := target(sys, device, "driver")
	if link == "" {
		return ""
	}
	name := path.Base(link)
	return strings.TrimSpace(name + " " + text(sys, "module", name, "version"))
}

// onHardware describes the device behind an entry of a class, such as class/net/eth0.
func onHardware(sys fs.FS, entry string) results.Port {
	device := path.Join(entry, "device")
	port := results.Port{Physical: exists(sys, device), NUMA: results.Unknown}
	if !port.Physical {
		return port
	}
	port.Driver = driver(sys, device)
	port.NUMA = int(number(sys, device, "numa_node"))
	port.PCIe = pciePath(sys, entry)
	if len(port.PCIe) > 0 {
		address := port.PCIe.Device().Address
		port.Model, port.NUMA = pciModel(sys, address), NUMA(sys, address)
	}
	return port
}
