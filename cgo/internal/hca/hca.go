// Package hca reads the ports of RDMA adapters from sysfs, and chooses among them and their addresses.
package hca

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"linktest/cgo/internal/contract"
)

// Port is one port of an adapter.
type Port struct {
	Adapter string
	Number  int
	sys     fs.FS
}

// Ports lists an adapter's ports, given the file system at /sys.
func Ports(sys fs.FS, adapter string) []Port {
	entries, _ := fs.ReadDir(sys, path.Join("class/infiniband", adapter, "ports")) // none, for another kind of adapter
	var ports []Port
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil {
			ports = append(ports, Port{adapter, number, sys})
		}
	}
	return ports
}

// Usable returns the active ports of the adapters, or of those that are wanted. Left to itself it
// prefers InfiniBand to Ethernet, since ranks on different fabrics could not reach each other.
// A slow port stays in the list: it may be the fault that the user is looking for.
func Usable(sys fs.FS, adapters, wanted []string) ([]Port, error) {
	var active []Port
	var seen []string
	for _, adapter := range slices.Sorted(slices.Values(adapters)) {
		for _, port := range Ports(sys, adapter) {
			_, state, _ := strings.Cut(port.read("state"), ": ")
			seen = append(seen, port.Name()+" is "+strings.ToLower(state))
			if state == "ACTIVE" && Wanted(wanted, port.Name()) {
				active = append(active, port)
			}
		}
	}
	switch {
	case len(seen) == 0:
		return nil, errors.New("this host has no InfiniBand or RoCE adapter")
	case len(active) == 0 && len(wanted) > 0:
		return nil, fmt.Errorf("%s is not an active port: %s", strings.Join(wanted, " or "), strings.Join(seen, ", "))
	case len(active) == 0:
		return nil, fmt.Errorf("no port is active: %s; check the cable and the subnet manager", strings.Join(seen, ", "))
	case len(wanted) == 0 && slices.ContainsFunc(active, func(p Port) bool { return !p.Ethernet() }):
		return slices.DeleteFunc(active, Port.Ethernet), nil
	}
	return active, nil
}

// Wanted reports whether the user's list of NAME or NAME:PORT is empty or takes in a device.
func Wanted(wanted []string, device string) bool {
	adapter, _, _ := strings.Cut(device, ":")
	return len(wanted) == 0 || slices.Contains(wanted, device) || slices.Contains(wanted, adapter)
}

// NUMA returns the node of a device, given its folder, or -1.
func NUMA(sys fs.FS, device string) int {
	node, err := strconv.Atoi(read(sys, device, "numa_node"))
	if err != nil {
		return -1
	}
	return node
}

// read returns an attribute, or nothing for one that is absent or unset.
func read(sys fs.FS, elements ...string) string {
	text, _ := fs.ReadFile(sys, path.Join(elements...))
	return strings.TrimSpace(string(text))
}

func (p Port) read(elements ...string) string {
	return read(p.sys, "class/infiniband", p.Adapter, "ports", strconv.Itoa(p.Number), path.Join(elements...))
}

// Name returns ADAPTER:PORT.
func (p Port) Name() string { return p.Adapter + ":" + strconv.Itoa(p.Number) }

// Ethernet reports whether the port speaks RoCE.
func (p Port) Ethernet() bool { return p.read("link_layer") == "Ethernet" }

// Device describes the port, but for its address.
func (p Port) Device() contract.Device {
	hardware := path.Join("class/infiniband", p.Adapter, "device")
	_, emulated := fs.Stat(p.sys, hardware)
	device := contract.Device{Name: p.Name(), NUMA: NUMA(p.sys, hardware), Fabric: emulated == nil}
	gigabits, link, _ := strings.Cut(p.read("rate"), " Gb/sec (") // 100 Gb/sec (4X EDR)
	rate, _ := strconv.ParseFloat(gigabits, 64)
	device.Rate, device.Link = rate*1e9/8, strings.TrimSuffix(link, ")")
	_, speed, _ := strings.Cut(device.Link, " ")
	if !p.Ethernet() && slices.Contains([]string{"SDR", "DDR", "QDR"}, speed) {
		device.Rate *= 0.8 // these are named for their signal, in which ten bits carry eight
	}
	return device
}
