package results

import "net/netip"

// Host describes one host as it was when a run began.
type Host struct {
	Name string

	// Hardware is shared by the hosts that are alike in every respect, and must not be changed.
	*Hardware

	// Details has one entry for each of Ports.
	Details []PortDetail

	// GPUDetails has one entry for each of GPUs, or none.
	GPUDetails []GPUDetail
}

// Hardware is the part of a host's description that like hosts have in common.
type Hardware struct {
	Product  string // the maker's name for the machine
	CPU      string // the processor's model
	Kernel   string
	Governor string // of the CPU frequency
	Ports    []Port // those of fabric adapters, then the network interfaces
	GPUs     []GPU  // in order of PCI address

	// Settings, here and of a Port or GPU, are those that docs/gpu.md lists, such as "iommu": "passthrough".
	// One that could not be read is "unknown", and one that does not apply is absent.
	Settings map[string]string `cbor:",omitempty"`
}

// Port is a port of a fabric adapter, or a network interface.
type Port struct {
	Name string // "mlx5_0:1", "cxi0" or "eth0"

	// Type is "rdma" for a fabric adapter's port, "nic" for an interface with hardware of its own, "usb",
	// "loopback", or the kernel's word for a virtual interface, such as "bond", "vlan", "bridge" or "veth".
	Type      string
	LinkLayer string // "InfiniBand", "Ethernet", "Omni-Path", "Slingshot", "EFA", "iWARP" or "BXI"
	Up        bool
	State     string  // why it is not up, such as "down (polling)" or "no carrier"
	Physical  bool    // it is hardware, or lies on some
	Internal  bool    // it only manages switches, and carries no data to other hosts
	Rate      float64 // nominal, in bytes per second one way; 0 when not known or not up
	Link      string  // width and speed as the port states them, such as "4X HDR"
	MTU       int     // for an adapter's port, that of its first interface; 0 when not known
	Subnet    string  // on InfiniBand, the GID prefix and the subnet manager's LID

	Lower      []string // the interfaces that this one lies on: a bond's members, a VLAN's parent
	Interfaces []string // those whose traffic an adapter's port carries, bonds and VLANs included

	Model    string // the PCI vendor and device, such as "15b3:1021"
	Board    string // the maker's name for the card
	Firmware string
	Driver   string // name and version
	NUMA     int    // or Unknown
	PCIe     PCIePath
	GPU      string // the PCI address of the nearest

	Settings map[string]string `cbor:",omitempty"`
}

// Adapter reports whether the port belongs to a fabric adapter, and is not a network interface.
func (p *Port) Adapter() bool { return p.Type == "rdma" }

// PortDetail is what a port does not share with the same port of like hosts.
type PortDetail struct {
	GUID string `cbor:",omitempty"` // or the MAC address of an Ethernet interface
	LID  int    `cbor:",omitempty"`

	Serial string `cbor:",omitempty"` // the card's; only root can read it

	// Addresses have their masks. Link-local ones of IPv6 are listed only if there is no other.
	Addresses []netip.Prefix `cbor:",omitempty"`

	// Counters are those of the link's errors that were not zero. A HostSample has their rise.
	Counters map[string]uint64 `cbor:",omitempty"`

	// Untested says why the run did not use an adapter's port that was up, or an interface.
	Untested string `cbor:",omitempty"`
}

// GPU is a graphics processor or accelerator.
type GPU struct {
	Model  string // the PCI vendor and device
	Driver string
	NUMA   int      // or Unknown
	PCIe   PCIePath // without the present speeds, which fall while a GPU is idle

	Settings map[string]string `cbor:",omitempty"`
}

// GPUDetail is what a GPU does not share with the same GPU of like hosts.
type GPUDetail struct {
	Serial    string `cbor:",omitempty"`
	Partition string `cbor:",omitempty"` // the same for GPUs that NVLink joins across hosts

	// Counters are those of NVLink's errors and of remapped rows that were not zero.
	Counters map[string]uint64 `cbor:",omitempty"`
}

// PCIePath leads from a root complex through the bridges to a device. It is empty for a device that is not on PCI.
type PCIePath []PCIeLink

// PCIeLink is a PCI function and the state of its link. A figure that it does not state is 0.
type PCIeLink struct {
	Address         string
	Width, MaxWidth int     // lanes
	Speed, MaxSpeed float64 // GT/s
}

// Device returns the end of the path, or nothing for an empty one.
func (p PCIePath) Device() PCIeLink {
	if len(p) == 0 {
		return PCIeLink{}
	}
	return p[len(p)-1]
}
