package ucp

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/hca"
)

const adapters = "class/infiniband"

func names(sys fs.FS, folder string) (list []string) {
	entries, _ := fs.ReadDir(sys, folder) // none, on a host without RDMA
	for _, entry := range entries {
		list = append(list, entry.Name())
	}
	return list
}

// devices returns the RDMA ports that ibverbs would use, so that the two modes can be
// compared, or the network interfaces that the user named. One without a name is UCX's own choice.
func devices(sys fs.FS, wanted []string) ([]contract.Device, error) {
	var list []contract.Device
	for _, name := range wanted {
		if _, err := fs.Stat(sys, path.Join("class/net", name)); err == nil {
			list = append(list, contract.Device{Name: name, NUMA: hca.NUMA(sys, path.Join("class/net", name, "device"))})
		}
	}
	if len(list) > 0 {
		return list, nil
	}
	ports, err := hca.Usable(sys, names(sys, adapters), wanted)
	for _, port := range ports {
		list = append(list, port.Device())
	}
	steered := os.Getenv("UCX_NET_DEVICES") != "" || os.Getenv("UCX_TLS") != ""
	if len(wanted) == 0 && (steered || len(names(sys, adapters)) == 0) {
		return []contract.Device{{NUMA: -1}}, nil
	}
	return list, err
}

// NetDevices returns the value of UCX_NET_DEVICES that keeps UCX to the wanted devices, or
// failing those to an interface and the RDMA port behind it. It is empty if neither is given.
func NetDevices(sys fs.FS, wanted []string, iface string) string {
	var list []string
	for _, name := range wanted {
		ports := hca.Ports(sys, name)
		for _, port := range ports {
			list = append(list, port.Name())
		}
		if len(ports) == 0 {
			list = append(list, name)
		}
	}
	if len(list) > 0 || iface == "" {
		return strings.Join(list, ",")
	}
	text, _ := fs.ReadFile(sys, path.Join("class/net", iface, "dev_port"))
	port, _ := strconv.Atoi(strings.TrimSpace(string(text))) // counted from 0
	for _, adapter := range names(sys, path.Join("class/net", iface, "device/infiniband")) {
		list = append(list, adapter+":"+strconv.Itoa(port+1))
	}
	return strings.Join(append(list, iface), ",")
}

// choose returns the devices for a rank, or "" to leave them to UCX and its variables.
func choose(sys fs.FS, config contract.Config) string {
	switch {
	case config.Device.Name != "" && (len(config.Devices) > 0 || !config.InterfaceChosen):
		return config.Device.Name
	case os.Getenv("UCX_NET_DEVICES") != "":
		return ""
	case config.InterfaceChosen, len(names(sys, adapters)) == 0: // over TCP, UCX would try every interface, bridges included
		return NetDevices(sys, nil, config.Interface)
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
