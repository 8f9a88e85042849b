package machine

import (
	"fmt"
	"io/fs"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
)

const (
	rdmaClass = "class/infiniband"
	cxiClass  = "class/cxi"
)

// AssumedRate ranks an adapter that does not state its own above a management port: 100 Gbit/s.
const AssumedRate = 12.5e9

// The link layers.
const (
	InfiniBand = "InfiniBand"
	Ethernet   = "Ethernet"
	OmniPath   = "Omni-Path"
	Slingshot  = "Slingshot"
	EFA        = "EFA"
	IWARP      = "iWARP"
	BXI        = "BXI"
)

// RDMAAdapters names the adapters of the kernel's RDMA subsystem.
func RDMAAdapters(sys fs.FS) []string { return names(sys, rdmaClass) }

// RDMAPorts reads the ports of some adapters, less their interfaces and GPUs. Any other name has none.
func RDMAPorts(sys fs.FS, adapters ...string) []Port {
	var ports []Port
	for _, adapter := range adapters {
		entry := path.Join(rdmaClass, adapter)
		for _, portNumber := range names(sys, entry, "ports") {
			port := Port{Port: onHardware(sys, entry)}
			port.Name, port.Type = adapter+":"+portNumber, "rdma"
			port.Board, port.Firmware = text(sys, entry, "board_id"), text(sys, entry, "fw_ver")
			port.GUID = guid(text(sys, entry, "node_guid"))
			port.readLink(sys, entry)
			port.Internal = port.LinkLayer == InfiniBand && managesSwitches(sys, adapter)
			ports = append(ports, port)
		}
	}
	return ports
}

// portFolder returns the folder of a port that is named ADAPTER:NUMBER.
func portFolder(name string) string {
	adapter, portNumber, _ := strings.Cut(name, ":")
	return path.Join(rdmaClass, adapter, "ports", portNumber)
}

// guid writes "0c42:a103:0001:0002" as the InfiniBand tools do.
func guid(groups string) string {
	if groups == "" {
		return ""
	}
	return "0x" + strings.ReplaceAll(groups, ":", "")
}

// stateWord turns "4: ACTIVE" into "active".
func stateWord(state string) string {
	_, word, _ := strings.Cut(state, ": ")
	return strings.ToLower(word)
}

func (p *Port) readLink(sys fs.FS, adapter string) {
	folder := portFolder(p.Name)
	p.LinkLayer = text(sys, folder, "link_layer")
	switch driver, _, _ := strings.Cut(p.Driver, " "); {
	case driver == "efa":
		p.LinkLayer = EFA
	case driver == "hfi1":
		p.LinkLayer = OmniPath
	case stateWord(text(sys, adapter, "node_type")) == "rnic":
		p.LinkLayer = IWARP
	}
	const halfGID = len("fe80:0000:0000:0000")
	gid := text(sys, folder, "gids/0")
	hasLID := (p.LinkLayer == InfiniBand || p.LinkLayer == OmniPath) && len(gid) > halfGID
	if hasLID {
		p.GUID = guid(gid[halfGID+1:])
	}

	state := stateWord(text(sys, folder, "state"))
	p.Up = state == "active"
	if !p.Up {
		p.State = state
		if physical := stateWord(text(sys, folder, "phys_state")); physical != "" {
			p.State += " (" + physical + ")"
		}
		return
	}
	if hasLID {
		p.LID = int(max(number(sys, folder, "lid"), 0))
		prefix, _ := netip.ParseAddr(gid[:halfGID] + "::")
		p.Subnet = fmt.Sprintf("%v, manager at LID %d", prefix, number(sys, folder, "sm_lid"))
	}
	gigabits, link, _ := strings.Cut(text(sys, folder, "rate"), " Gb/sec (") // 100 Gb/sec (4X EDR)
	rate, _ := strconv.ParseFloat(gigabits, 64)
	p.Rate, p.Link = rate*1e9/8, strings.TrimSuffix(link, ")")
	// Old kernels name no speed for SDR.
	_, speed, _ := strings.Cut(p.Link, " ")
	if p.LinkLayer == InfiniBand && slices.Contains([]string{"", "SDR", "DDR", "QDR"}, speed) {
		p.Rate *= 0.8 // these are named for their signal, in which ten bits carry eight
	}
}

// managesSwitches recognises the functions through which an HGX board manages its NVSwitches, of which only
// root can read the product data, and the devices that a multi-plane adapter has for subnet management.
func managesSwitches(sys fs.FS, adapter string) bool {
	return strings.Contains(text(sys, rdmaClass, adapter, "device/vpd"), "SMDL=SW_MNG") ||
		slices.Contains(subnetManagementDevices(), adapter)
}

// BXIAdapters names the adapters that Portals runs on.
func BXIAdapters(sys fs.FS) []string {
	return slices.DeleteFunc(names(sys, "class/bxi"), func(name string) bool {
		_, err := strconv.Atoi(strings.TrimPrefix(name, "bxi"))
		return err != nil
	})
}

// otherAdapters reads those outside the RDMA subsystem. Slingshot's get their state from attach.
// That of BXI's is not known, so they count as up.
func otherAdapters(sys fs.FS) []Port {
	var ports []Port
	add := func(class, linkLayer string, adapters []string) {
		for _, name := range adapters {
			port := onHardware(sys, path.Join(class, name))
			port.Name, port.Type, port.LinkLayer, port.Up = name, "rdma", linkLayer, true
			ports = append(ports, Port{Port: port})
		}
	}
	add(cxiClass, Slingshot, names(sys, cxiClass))
	add("class/bxi", BXI, BXIAdapters(sys))
	return ports
}

// attach finds the interfaces of an adapter's port.
func (p *Port) attach(sys fs.FS, interfaces []Port) {
	named := map[string]bool{}
	if p.LinkLayer == Ethernet {
		for _, gid := range GIDs(sys, p.Name) {
			named[gid.Interface] = true
		}
	}
	for _, i := range interfaces {
		sameGUID := i.LinkLayer != Ethernet && p.GUID != "" && i.GUID == p.GUID
		if named[i.Name] || sameGUID || p.sharesFunction(sys, &i) {
			p.Interfaces = append(p.Interfaces, i.Name)
		}
	}
	// The list grows while it is walked, up to a VLAN on a bond.
	for next := 0; next < len(p.Interfaces); next++ {
		for _, i := range interfaces {
			if slices.Contains(i.Lower, p.Interfaces[next]) && !slices.Contains(p.Interfaces, i.Name) {
				p.Interfaces = append(p.Interfaces, i.Name)
			}
		}
	}
	if len(p.Interfaces) == 0 {
		return
	}
	first := interfaces[slices.IndexFunc(interfaces, func(i Port) bool { return i.Name == p.Interfaces[0] })]
	p.MTU = first.MTU
	if p.LinkLayer == Slingshot {
		p.Up, p.State, p.Rate, p.Firmware, p.GUID = first.Up, first.State, first.Rate, first.Firmware, first.GUID
	}
}

// sharesFunction reports whether an interface is the same port of the same PCI function.
func (p *Port) sharesFunction(sys fs.FS, i *Port) bool {
	if len(p.PCIe) == 0 || p.PCIe.Device().Address != i.PCIe.Device().Address {
		return false
	}
	_, portNumber, numbered := strings.Cut(p.Name, ":")
	fromZero := max(number(sys, netClass, i.Name, "dev_port"), 0)
	return !numbered || portNumber == strconv.FormatInt(fromZero+1, 10)
}

// Named reports whether a user's list of NAME or NAME:PORT has a port.
func Named(list []string, port string) bool {
	adapter, _, _ := strings.Cut(port, ":")
	return slices.Contains(list, port) || slices.Contains(list, adapter)
}
