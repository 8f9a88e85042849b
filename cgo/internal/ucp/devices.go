package ucp

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"linktest/cgo/internal/contract"
)

const (
	adapters   = "/sys/class/infiniband"
	interfaces = "/sys/class/net"
)

// number reads a file of sysfs.
func number(fallback int, path ...string) int {
	text, _ := os.ReadFile(filepath.Join(path...))
	if n, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
		return n
	}
	return fallback
}

// devices returns those that the user named. Otherwise there is one without a name: UCX's own choice.
func devices(o contract.Options) ([]contract.Device, error) {
	if len(o.Devices) == 0 {
		return []contract.Device{{NUMA: -1}}, nil
	}
	var list []contract.Device
	for _, name := range o.Devices {
		adapter, _, _ := strings.Cut(name, ":")
		list = append(list, contract.Device{Name: name, NUMA: number(-1, adapters, adapter, "device/numa_node")})
	}
	return list, nil
}

// NetDevices returns the value of UCX_NET_DEVICES that keeps UCX to the named devices, or
// failing those to an interface and the RDMA port behind it. It is empty if neither is given.
func NetDevices(names []string, iface string) string {
	var list []string
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(adapters, name)); err == nil {
			name += ":1"
		}
		list = append(list, name)
	}
	if len(list) > 0 || iface == "" {
		return strings.Join(list, ",")
	}
	behind, _ := os.ReadDir(filepath.Join(interfaces, iface, "device/infiniband"))
	for _, adapter := range behind {
		list = append(list, adapter.Name()+":"+strconv.Itoa(1+number(0, interfaces, iface, "dev_port")))
	}
	return strings.Join(append(list, iface), ",")
}

// choose returns the devices for a rank, or "" to leave them to UCX and its variables.
func choose(config contract.Config) string {
	rdma, _ := os.ReadDir(adapters)
	switch {
	case config.Device.Name != "":
		return NetDevices([]string{config.Device.Name}, "")
	case os.Getenv("UCX_NET_DEVICES") != "":
		return ""
	case config.InterfaceChosen, len(rdma) == 0: // over TCP, UCX would try every interface, bridges included
		return NetDevices(nil, config.Interface)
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
