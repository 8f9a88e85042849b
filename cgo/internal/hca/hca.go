// Package hca chooses among the ports of RDMA adapters and their addresses, for the transports that open them.
package hca

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"linktest/cgo/internal/contract"
	"linktest/internal/facts/machine"
)

// Port is one port of an adapter.
type Port struct {
	Adapter   string
	Number    int
	described machine.Port
	sys       fs.FS
}

// Ports lists an adapter's ports, given the file system at /sys. Another kind of adapter has none.
func Ports(sys fs.FS, adapter string) []Port {
	var ports []Port
	for _, described := range machine.RDMAPorts(sys, adapter) {
		number, _ := strconv.Atoi(strings.TrimPrefix(described.Name, adapter+":"))
		ports = append(ports, Port{adapter, number, described, sys})
	}
	return ports
}

// Usable returns the active ports of the adapters, or of those that are wanted.
// Which of them are on one fabric shows only when the launcher compares the hosts.
func Usable(sys fs.FS, adapters, wanted []string) ([]Port, error) {
	var active []Port
	var seen []string
	for _, adapter := range slices.SortedFunc(slices.Values(adapters), machine.CompareNames) {
		for _, port := range Ports(sys, adapter) {
			seen = append(seen, port.Name()+" is "+cmp.Or(port.described.State, "active"))
			if port.described.Up && Wanted(wanted, port.Name()) {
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
		return nil, fmt.Errorf("no port is active: %s; check the cable and the subnet manager",
			strings.Join(seen, ", "))
	}
	return active, nil
}

// Wanted reports whether the user's list of NAME or NAME:PORT is empty or takes in a device.
func Wanted(wanted []string, device string) bool {
	return len(wanted) == 0 || machine.Named(wanted, device)
}

// NUMA returns the node of a PCI device, given its folder, or -1.
func NUMA(sys fs.FS, device string) int { return machine.NUMA(sys, path.Base(device)) }

// Name returns ADAPTER:PORT.
func (p Port) Name() string { return p.described.Name }

// Ethernet reports whether the port speaks RoCE.
func (p Port) Ethernet() bool { return p.described.LinkLayer == machine.Ethernet }

// Device is the port as a transport offers it, but for its address.
func (p Port) Device() contract.Device {
	d := &p.described
	return contract.Device{Name: d.Name, Rate: d.Rate, Link: d.Link, NUMA: d.NUMA, Fabric: d.Physical}
}
