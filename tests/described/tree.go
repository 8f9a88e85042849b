// Package described builds the sysfs trees of machines that tests cannot have. They follow the vendors'
// manuals and the kernel's layout, and are not captured from hardware.
package described

import (
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"path"
	"strings"
	"testing/fstest"

	"linktest/internal/facts/machine"
	"linktest/results"
)

// Machine is one host of a cluster of like ones.
type Machine struct {
	Sys   fstest.MapFS
	Links []machine.Link

	// GPUs is what NVIDIA's driver would say of each, by PCI address. DataDirect is the same for libmlx5.
	GPUs       map[string]map[string]string
	DataDirect map[string]string

	number int // makes its GUIDs and addresses differ from those of the others
	ports  int
}

func newMachine(product string, number int) *Machine {
	m := &Machine{Sys: fstest.MapFS{}, number: number, GPUs: map[string]map[string]string{}}
	m.Set("class/dmi/id/product_name", product)
	m.Set("devices/system/cpu/cpu0/cpufreq/scaling_governor", "performance")
	m.Links = []machine.Link{{Name: "lo", Kind: "loopback", Enabled: true, Carrier: true, MTU: 65536,
		Addresses: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/8")}}}
	return m
}

// Root returns what to read the machine from.
func (m *Machine) Root() machine.Root {
	return machine.Root{Sys: m.Sys, Proc: os.DevNull, Links: func() []machine.Link { return m.Links },
		DataDirect: func(adapter string) string { return m.DataDirect[adapter] },
		GPU: func(address string) (map[string]string, results.GPUDetail) {
			if m.GPUs[address] == nil {
				return nil, results.GPUDetail{}
			}
			return m.GPUs[address], results.GPUDetail{Serial: fmt.Sprintf("16549%02d%s", m.number, address[5:7])}
		}}
}

// Describe reads the machine, and names it n01, n02 and so on.
func (m *Machine) Describe() results.Host {
	host := m.Root().Describe()
	host.Name = fmt.Sprintf("n%02d", m.number)
	return host
}

// resolve follows the links in a path.
func (m *Machine) resolve(name string) string {
	for entry := name; entry != "."; entry = path.Dir(entry) {
		if link := m.Sys[entry]; link != nil && link.Mode&fs.ModeSymlink != 0 {
			return m.resolve(path.Join(path.Dir(entry), string(link.Data), strings.TrimPrefix(name, entry)))
		}
	}
	return name
}

// Set writes an attribute, such as "class/infiniband/mlx5_0/fw_ver".
func (m *Machine) Set(name string, value any) *Machine {
	m.Sys[m.resolve(name)] = &fstest.MapFile{Data: fmt.Appendln(nil, value), Mode: 0o644}
	return m
}

func (m *Machine) link(name, to string) {
	up := strings.Repeat("../", strings.Count(name, "/"))
	m.Sys[name] = &fstest.MapFile{Data: []byte(up + to), Mode: fs.ModeSymlink}
}

// Link returns an interface, to change it.
func (m *Machine) Link(name string) *machine.Link {
	for i := range m.Links {
		if m.Links[i].Name == name {
			return &m.Links[i]
		}
	}
	panic("no interface " + name)
}

// Unplug pulls the cable of an adapter, and of its interfaces.
func (m *Machine) Unplug(adapter string, interfaces ...string) *Machine {
	port := "class/infiniband/" + adapter + "/ports/1/"
	m.Set(port+"state", "1: DOWN").Set(port+"phys_state", "2: Polling").Set(port+"rate", "10 Gb/sec (4X SDR)")
	for _, name := range interfaces {
		m.Link(name).Carrier = false
	}
	return m
}

// Remove takes an adapter away, and gives each of the later ones the name of the one before, as the kernel would.
func (m *Machine) Remove(adapter string, later ...string) *Machine {
	for _, next := range later {
		m.Sys["class/infiniband/"+adapter] = m.Sys["class/infiniband/"+next]
		adapter = next
	}
	maps.DeleteFunc(m.Sys, func(name string, _ *fstest.MapFile) bool { return name == "class/infiniband/"+adapter })
	return m
}

// RemoveGPUs takes those of some PCI addresses off the bus.
func (m *Machine) RemoveGPUs(addresses ...string) *Machine {
	for _, address := range addresses {
		delete(m.Sys, "bus/pci/devices/"+address)
	}
	return m
}

// Save writes the tree into a folder, for LINKTEST_SYSFS.
func (m *Machine) Save(folder string) error { return os.CopyFS(folder, m.Sys) }

// chip is a kind of PCI device.
type chip struct {
	class, vendor, device int
	driver                string
	speed                 string
	width                 int
}

// function adds a PCI device at the end of a chain such as "17:01.0/18:00.0", and returns its folder.
func (m *Machine) function(chain string, numa int, c chip) string {
	folder := "devices/pci0000:" + chain[:2]
	for address := range strings.SplitSeq(chain, "/") {
		folder += "/0000:" + address
		m.link("bus/pci/devices/0000:"+address, folder)
		m.Set(folder+"/class", "0x060400").Set(folder+"/numa_node", numa)
		for _, when := range []string{"current", "max"} {
			m.Set(folder+"/"+when+"_link_speed", c.speed+" GT/s PCIe").Set(folder+"/"+when+"_link_width", c.width)
		}
	}
	m.Set(folder+"/class", fmt.Sprintf("%#06x", c.class<<8))
	m.Set(folder+"/vendor", fmt.Sprintf("%#04x", c.vendor)).Set(folder+"/device", fmt.Sprintf("%#04x", c.device))
	m.Set("bus/pci/drivers/"+c.driver+"/uevent", "")
	m.link(folder+"/driver", "bus/pci/drivers/"+c.driver)
	return folder
}

// gpu adds a sound one of NVIDIA's, with so many NVLinks, in an IOMMU group of some type or in none.
func (m *Machine) gpu(chain string, numa int, c chip, nvLinks int, fabricManager, iommu string) {
	folder := m.function(chain, numa, c)
	if iommu != "" {
		m.Set(folder+"/iommu_group/type", iommu)
	}
	m.Set("module/nvidia/taint", "OE").Set("module/nvidia_peermem/version", "570.86.15")
	m.GPUs[path.Base(folder)] = map[string]string{machine.Part: "692-2G520-0200-000", machine.Lost: machine.No,
		machine.NVLinks: fmt.Sprint(nvLinks), machine.FabricManager: fabricManager,
		machine.NVLinkErrors: machine.Counted, machine.RowRemapping: machine.Done, machine.Throttled: machine.No}
}

// lossless sets an interface up for RoCE as is usual: PFC on priority 3, to which DSCP 24 to 31 lead, and ECN.
func (m *Machine) lossless(iface string) {
	dcb := &machine.DCB{PFC: 1 << 3, Priority: map[int]int{}}
	for dscp := range 64 {
		dcb.Priority[dscp] = dscp / 8
	}
	m.Link(iface).DCB = dcb
	m.SetECN(iface, 1)
}

// SetECN switches it on (1) or off (0) for all priorities.
func (m *Machine) SetECN(iface string, state int) {
	for priority := range 8 {
		m.Set(fmt.Sprintf("class/net/%s/ecn/roce_np/enable/%d", iface, priority), state)
		m.Set(fmt.Sprintf("class/net/%s/ecn/roce_rp/enable/%d", iface, priority), state)
	}
}

// member adds a device's entry to a class, and returns its path there.
func (m *Machine) member(class, name, device string) string {
	folder := path.Join(device, class, name)
	m.link(folder+"/device", device)
	m.link(path.Join("class", class, name), folder)
	return path.Join("class", class, name)
}

// subnet returns the machine's address in 10.SUBNET.0.0/16.
func (m *Machine) subnet(subnet int) []netip.Prefix {
	address := netip.AddrFrom4([4]byte{10, byte(subnet), byte(m.number >> 8), byte(m.number)})
	return []netip.Prefix{netip.PrefixFrom(address, 16)}
}

func (m *Machine) addLink(link machine.Link) {
	link.Enabled, link.Carrier = true, true
	m.Links = append(m.Links, link)
}

// ethernet adds an interface. It has no address if the subnet is negative.
func (m *Machine) ethernet(name, device string, gigabits, subnet int) {
	m.Set(m.member("net", name, device)+"/speed", gigabits*1000)
	link := machine.Link{Name: name, Kind: "device", MTU: 9000,
		MAC: fmt.Sprintf("02:00:00:%02x:%02x:%02x", len(m.Links), m.number>>8, m.number&0xff)}
	if subnet >= 0 {
		link.Addresses = m.subnet(subnet)
	}
	m.addLink(link)
}

// adapter adds an RDMA adapter with one active port, and returns the port's folder and GUID.
func (m *Machine) adapter(name, device, linkLayer, rate string) (port, guid string) {
	m.ports++
	entry := m.member("infiniband", name, device)
	guid = fmt.Sprintf("a088:c203:%04x:%04x", m.number, m.ports)
	m.Set(entry+"/fw_ver", "28.39.3560").Set(entry+"/board_id", "MT_0000000838").Set(entry+"/node_guid", guid)
	port = entry + "/ports/1/"
	m.Set(port+"state", "4: ACTIVE").Set(port+"phys_state", "5: LinkUp")
	m.Set(port+"link_layer", linkLayer).Set(port+"rate", rate)
	m.Set(port+"gids/0", "fe80:0000:0000:0000:"+guid).Set(port+"counters/symbol_error", 0)
	return port, guid
}

// infiniBand adds a port whose subnet manager has LID 1, and returns its folder and GUID.
func (m *Machine) infiniBand(name, device, rate string) (port, guid string) {
	const lidsPerHost = 16
	port, guid = m.adapter(name, device, "InfiniBand", rate)
	m.Set(port+"lid", fmt.Sprintf("%#x", m.number*lidsPerHost+m.ports))
	m.Set(port+"sm_lid", "0x1").Set(port+"pkeys/0", "0xffff")
	return port, guid
}

// roce adds a port that has a GID for each of some interfaces.
func (m *Machine) roce(name, device, rate string, interfaces ...string) {
	port, _ := m.adapter(name, device, "Ethernet", rate)
	for i, iface := range interfaces {
		index := fmt.Sprint(i + 1)
		m.Set(port+"gids/"+index, netip.AddrFrom16(m.Link(iface).Addresses[0].Addr().As16()).StringExpanded())
		m.Set(port+"gid_attrs/types/"+index, "RoCE v2").Set(port+"gid_attrs/ndevs/"+index, iface)
	}
}
