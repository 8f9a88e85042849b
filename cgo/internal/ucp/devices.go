package ucp

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/hca"
	"linktest/internal/facts/machine"
)

// firstWithEFA is the release of UCX that brought EFA's transport.
const firstWithEFA = "1.19"

// drivable returns the adapters that a release of UCX can use. None takes iWARP.
func drivable(sys fs.FS, version string) []string {
	return slices.DeleteFunc(machine.RDMAAdapters(sys), func(adapter string) bool {
		return slices.ContainsFunc(machine.RDMAPorts(sys, adapter), func(port machine.Port) bool {
			tooOld := machine.CompareNames(version, firstWithEFA) < 0
			return port.LinkLayer == machine.IWARP || port.LinkLayer == machine.EFA && tooOld
		})
	})
}

// devices returns the RDMA ports that ibverbs would use, so that the two modes can be
// compared, or the network interfaces that the user named. One without a name is UCX's own choice.
func devices(root machine.Root, version string, wanted []string) ([]contract.Device, error) {
	var list []contract.Device
	if len(wanted) > 0 {
		for _, port := range root.Ports() {
			if !port.Adapter() && slices.Contains(wanted, port.Name) {
				list = append(list, contract.Device{Name: port.Name, NUMA: port.NUMA})
			}
		}
	}
	if len(list) > 0 {
		return list, nil
	}
	adapters := drivable(root.Sys, version)
	steered := os.Getenv("UCX_NET_DEVICES") != "" || os.Getenv("UCX_TLS") != ""
	if len(wanted) == 0 && (steered || len(adapters) == 0) {
		return []contract.Device{{NUMA: -1}}, nil
	}
	ports, err := hca.Usable(root.Sys, adapters, wanted)
	for _, port := range ports {
		list = append(list, port.Device())
	}
	return list, err
}

// NetDevices returns the value of UCX_NET_DEVICES that keeps UCX to the wanted devices, or
// failing those to an interface and the RDMA ports behind it. It is empty if neither is given.
func NetDevices(sys fs.FS, wanted []string, iface string) string {
	root := machine.This()
	root.Sys = sys
	return netDevices(root, wanted, iface)
}

func netDevices(root machine.Root, wanted []string, iface string) string {
	var list []string
	for _, name := range wanted {
		ports := machine.RDMAPorts(root.Sys, name)
		for _, port := range ports {
			list = append(list, port.Name)
		}
		if len(ports) == 0 {
			list = append(list, name)
		}
	}
	if len(list) > 0 || iface == "" {
		return strings.Join(list, ",")
	}
	for _, port := range root.Ports() {
		if port.Up && port.LinkLayer != machine.Slingshot && slices.Contains(port.Interfaces, iface) {
			list = append(list, port.Name)
		}
	}
	return strings.Join(append(list, iface), ",")
}

// choose returns the devices for a rank, or "" to leave them to UCX and its variables.
func choose(root machine.Root, version string, config contract.Config) string {
	overTCP := len(drivable(root.Sys, version)) == 0 // where UCX would try every interface, bridges included
	switch {
	case config.Device.Name != "" && (len(config.Devices) > 0 || !config.InterfaceChosen):
		return config.Device.Name
	case os.Getenv("UCX_NET_DEVICES") != "":
		return ""
	case config.InterfaceChosen, overTCP:
		return netDevices(root, nil, config.Interface)
	}
	return ""
}

// inUse picks the network devices from the text of ucp_context_print_info.
// Beside an RDMA adapter, UCX carries no data over TCP.
func inUse(resources string) string {
	var rdma, tcp []string
	for _, match := range regexp.MustCompile(`(?m)^#\s+resource .* (\w+)/(\S+)$`).FindAllStringSubmatch(resources, -1) {
		switch transport, device := match[1], match[2]; {
		case transport == "tcp":
			tcp = append(tcp, device)
		case strings.Contains(device, ":"):
			rdma = append(rdma, device)
		}
	}
	if len(rdma) == 0 {
		rdma = tcp
	}
	slices.Sort(rdma)
	return strings.Join(slices.Compact(rdma), ",")
}
