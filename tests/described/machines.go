package described

import (
	"fmt"
	"strings"

	"linktest/internal/facts/machine"
)

var (
	connectX5 = chip{0x0200, 0x15b3, 0x1017, "mlx5_core", "8.0", 8}
	connectX6 = chip{0x0207, 0x15b3, 0x101b, "mlx5_core", "16.0", 16}
	connectX7 = chip{0x0207, 0x15b3, 0x1021, "mlx5_core", "32.0", 16}
	connectX8 = chip{0x0207, 0x15b3, 0x1023, "mlx5_core", "32.0", 16}
	cx8Direct = chip{0x0801, 0x15b3, 0x2100, "mlx5_ib", "64.0", 16}
	nvSwitch  = chip{0x0680, 0x10de, 0x22a3, "nvidia-nvswitch", "8.0", 2}
	cassini   = chip{0x0200, 0x17db, 0x0501, "cxi_ss1", "16.0", 16}
	efa       = chip{0x0200, 0x1d0f, 0xefa1, "efa", "32.0", 8}
	onboard   = chip{0x0200, 0x8086, 0x1563, "ixgbe", "8.0", 4}
	a100      = chip{0x0302, 0x10de, 0x20b0, "nvidia", "16.0", 16}
	h100      = chip{0x0302, 0x10de, 0x2330, "nvidia", "32.0", 16}
	b200      = chip{0x0302, 0x10de, 0x2901, "nvidia", "32.0", 16}
	bmcVideo  = chip{0x0300, 0x1a03, 0x2000, "ast", "5.0", 1}
)

const (
	ndr = "400 Gb/sec (4X NDR)"
	hdr = "200 Gb/sec (4X HDR)"
	edr = "100 Gb/sec (4X EDR)"
)

// hgxBuses are the buses of the eight compute adapters of a DGX H100. GPU n is three buses above the nth.
var hgxBuses = []int{0x18, 0x40, 0x4f, 0x5e, 0x9a, 0xc0, 0xce, 0xdc}

// belowSwitch returns the chain to a device that is so many buses above the first one below a PCIe switch.
func belowSwitch(bus, offset int) string {
	return fmt.Sprintf("%02x:01.0/%02x:00.0/%02x:%02x.0/%02x:00.0", bus-3, bus-2, bus-1, offset, bus+offset)
}

func (m *Machine) management() {
	m.ethernet("eno1", m.function("00:1c.0/03:00.0", 0, onboard), 10, 0)
	m.function("00:1d.0/04:00.0", 0, bmcVideo)
}

// DGXH100 has eight compute ports, each below one switch with its GPU, and two cards with an InfiniBand port for
// storage and an Ethernet one. Storage is the hardest case: as fast, and with the same prefix and manager's LID.
func DGXH100(number int) *Machine {
	m := newMachine("DGXH100", number)
	m.management()
	for gpu, name := range strings.Fields("mlx5_0 mlx5_3 mlx5_4 mlx5_5 mlx5_6 mlx5_9 mlx5_10 mlx5_11") {
		m.gpu(belowSwitch(hgxBuses[gpu], 3), gpu/4, h100, 18, machine.Ready, "identity")
		m.infiniBand(name, m.function(belowSwitch(hgxBuses[gpu], 0), gpu/4, connectX7), ndr)
	}
	for i := range 4 {
		m.function(fmt.Sprintf("00:%02x.0/%02x:00.0", 7+i, 7+i), 0, nvSwitch)
	}
	for socket, card := range []struct{ chain, storage, inBand string }{
		{"26:01.0/29:00.", "mlx5_1", "mlx5_2"}, {"a7:01.0/aa:00.", "mlx5_7", "mlx5_8"},
	} {
		m.infiniBand(card.storage, m.function(card.chain+"0", socket, connectX7), ndr)
		device, iface := m.function(card.chain+"1", socket, connectX7), fmt.Sprint("enp", socket)
		m.ethernet(iface, device, 100, 1+socket)
		m.roce(card.inBand, device, edr, iface)
	}
	return m
}

// RoCEB200 has eight RoCE ports beside its GPUs, and four InfiniBand functions that manage the NVSwitches.
// It is as an ordinary user sees it, who cannot read their product data.
func RoCEB200(number int) *Machine {
	m := newMachine("HGX B200", number)
	m.management()
	for i := range 4 {
		device := m.function(fmt.Sprint("70:01.0/71:00.", i), 0, connectX7)
		port, _ := m.infiniBand(fmt.Sprint("mlx5_", i), device, "100 Gb/sec (2X HDR)")
		m.Set(port+"lid", i+1)
	}
	for gpu, bus := range hgxBuses {
		m.gpu(belowSwitch(bus, 3), gpu/4, b200, 18, machine.Ready, "identity")
		device, iface := m.function(belowSwitch(bus, 0), gpu/4, connectX7), fmt.Sprint("rail", gpu)
		m.ethernet(iface, device, 400, 100+gpu)
		m.lossless(iface)
		m.roce(fmt.Sprint("mlx5_", 4+gpu), device, ndr, iface)
	}
	return m
}

// Slingshot has an adapter and a GPU on each of four NUMA nodes, in opposite orders, and a management port with RoCE.
func Slingshot(number int) *Machine {
	m := newMachine("HPE Cray EX235n", number)
	device := m.function("20:01.1/21:00.0", 0, connectX5)
	m.ethernet("nmn0", device, 25, 0)
	m.roce("mlx5_0", device, "25 Gb/sec (1X EDR)", "nmn0")
	for node := range 4 {
		bus := 0xc0 - 0x40*node
		m.gpu(fmt.Sprintf("%02x:01.1/%02x:00.0", bus, bus+1), node, a100, 12, machine.Unknown, "")
		device := m.function(fmt.Sprintf("%02x:03.1/%02x:00.0", bus, bus+2), node, cassini)
		m.member("cxi", fmt.Sprint("cxi", node), device)
		m.ethernet(fmt.Sprint("hsn", node), device, 200, 100+node)
	}
	return m
}

// BondedRoCE has both ports of a card on the second socket in a bond, with a VLAN on it.
func BondedRoCE(number int) *Machine {
	m := newMachine("PowerEdge R760", number)
	m.management()
	first := m.function("97:01.0/98:00.0", 1, connectX6)
	m.ethernet("ens1f0", first, 100, -1)
	m.ethernet("ens1f1", m.function("97:01.0/98:00.1", 1, connectX6), 100, -1)
	m.addLink(machine.Link{Name: "bond0", Kind: "bond", MTU: 9000, Lower: []string{"ens1f0", "ens1f1"},
		Addresses: m.subnet(1)})
	m.addLink(machine.Link{Name: "bond0.100", Kind: "vlan", MTU: 9000, Lower: []string{"bond0"},
		Addresses: m.subnet(100)})
	m.Set("class/net/bond0/speed", 200000).Set("class/net/bond0.100/speed", 200000)
	m.roce("mlx5_bond_0", first, edr, "bond0", "bond0.100")
	return m
}

// EFA has four adapters and a GPU below each of eight switches, as a p5.48xlarge does.
func EFA(number int) *Machine {
	m := newMachine("p5.48xlarge", number).Set("hypervisor/type", "kvm")
	m.management()
	for gpu := range 8 {
		bus := 0x4f + 0x11*gpu
		m.gpu(belowSwitch(bus, 4), gpu/4, h100, 18, machine.Ready, "")
		for i := range 4 {
			m.adapter(fmt.Sprintf("rdmap%ds0", bus+i), m.function(belowSwitch(bus, i), gpu/4, efa), "Unknown", edr)
		}
	}
	return m
}

// TwoSockets has an InfiniBand adapter on each socket, the first with IPoIB, and a management port with RoCE.
func TwoSockets(number int) *Machine {
	m := newMachine("ThinkSystem SD650", number)
	device := m.function("00:1c.0/03:00.0", 0, connectX5)
	m.ethernet("eno1", device, 25, 0)
	m.roce("mlx5_2", device, "25 Gb/sec (1X EDR)", "eno1")
	m.infiniBand("mlx5_1", m.function("97:01.0/98:00.0", 1, connectX6), hdr)

	device = m.function("16:01.0/17:00.0", 0, connectX6)
	_, guid := m.infiniBand("mlx5_0", device, hdr)
	address := "00:00:10:29:fe:80:00:00:00:00:00:00"
	for group := range strings.SplitSeq(guid, ":") {
		address += ":" + group[:2] + ":" + group[2:]
	}
	entry := m.member("net", "ib0", device)
	m.Set(entry+"/address", address).Set(entry+"/pkey", "0xffff").Set(entry+"/speed", 200000)
	m.addLink(machine.Link{Name: "ib0", Kind: "ipoib", MTU: 2044, Addresses: m.subnet(1)})
	return m
}

// GB300 has two GPUs and two ConnectX-8 on one Grace. Each adapter reaches its GPU through a second PCI function,
// and the order of their addresses is not that of the GPUs.
func GB300(number int) *Machine {
	m := newMachine("GB300 NVL", number)
	m.management()
	m.DataDirect = map[string]string{}
	for i, bus := range []int{0x60, 0x50} {
		name := fmt.Sprint("mlx5_", i)
		m.gpu(belowSwitch(bus, 3), 0, b200, 18, machine.Ready, "DMA-FQ")
		m.DataDirect[name] = "/" + m.function(belowSwitch(bus, 0), 0, cx8Direct)
		m.infiniBand(name, m.function(fmt.Sprintf("1%d:00.0/2%d:00.0", i, i), 0, connectX8), ndr)
	}
	return m
}

// Azure is a virtual machine whose only RDMA adapter is that of its front-end Ethernet.
func Azure(number int) *Machine {
	m := newMachine("Virtual Machine", number).Set("hypervisor/type", "hyperv")
	device := m.function("00:02.0", 0, connectX5)
	m.ethernet("eno1", device, 40, 0)
	m.roce("mlx5_an0", device, "40 Gb/sec (4X QDR)", "eno1")
	return m
}

// VirtualFunctions adds some SR-IOV functions with RoCE to the PCI function at the end of a chain.
func (m *Machine) VirtualFunctions(chain string, count int, rate string) *Machine {
	physical := m.function(chain, 0, connectX5)
	for i := range count {
		device, iface := m.function(fmt.Sprint(chain[:len(chain)-1], 1+i), 0, connectX5), fmt.Sprint("vf", i)
		m.link(device+"/physfn", physical)
		m.ethernet(iface, device, 100, 50+i)
		m.roce(fmt.Sprint("mlx5_", 20+i), device, rate, iface)
	}
	return m
}
