package machine

import (
	"net"
	"net/netip"
	"sync"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// kernelLinks asks the kernel. A list that changed while it was read comes with an error, and is good enough.
func kernelLinks() []Link {
	found, _ := netlink.LinkList()
	links := make([]Link, len(found))
	byIndex := map[int]*Link{}
	for i, link := range found {
		a := link.Attrs()
		links[i] = Link{Name: a.Name, Kind: link.Type(), MTU: a.MTU, MAC: a.HardwareAddr.String(),
			Enabled: a.Flags&net.FlagUp != 0, Carrier: a.RawFlags&unix.IFF_RUNNING != 0}
		if a.Flags&net.FlagLoopback != 0 {
			links[i].Kind = "loopback"
		}
		if links[i].Kind == "device" {
			links[i].Firmware, links[i].DCB = firmware(a.Name), askDCB(a.Name)
		}
		byIndex[a.Index] = &links[i]
	}
	for i, link := range found {
		a := link.Attrs()
		if master := byIndex[a.MasterIndex]; master != nil {
			master.Lower = append(master.Lower, a.Name)
		}
		// A veth's "parent" is its other end, and an index of another namespace means nothing here.
		hasParent := link.Type() != "veth" && a.NetNsID < 0 && a.ParentIndex != a.Index
		if parent := byIndex[a.ParentIndex]; parent != nil && hasParent {
			links[i].Lower = append(links[i].Lower, parent.Name)
		}
	}
	addresses, _ := netlink.AddrList(nil, netlink.FAMILY_ALL)
	for _, address := range addresses {
		prefix, err := netip.ParsePrefix(address.IPNet.String())
		if link := byIndex[address.LinkIndex]; link != nil && err == nil {
			link.Addresses = append(link.Addresses, prefix)
		}
	}
	return links
}

// firmware asks what `ethtool -i` does, which needs no privilege.
func firmware(iface string) string {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(socket)
	info, err := unix.IoctlGetEthtoolDrvinfo(socket, iface)
	if err != nil {
		return ""
	}
	return unix.ByteSliceToString(info.Fw_version[:])
}

// From rdma/rdma_netlink.h of Linux 6.11.
const (
	rdmaAttrDeviceType = 99
	rdmaDeviceTypeSMI  = 1
)

// subnetManagementDevices names the RDMA devices of the type SMI, which sysfs does not show.
var subnetManagementDevices = sync.OnceValue(func() []string {
	const getDevices = nl.RDMA_NL_NLDEV<<nl.RDMA_NL_GET_CLIENT_SHIFT | nl.RDMA_NLDEV_CMD_GET
	request := nl.NewNetlinkRequest(getDevices, unix.NLM_F_DUMP)
	messages, _ := request.Execute(unix.NETLINK_RDMA, 0)
	return smiAmong(messages)
})

func smiAmong(messages [][]byte) (devices []string) {
	for _, message := range messages {
		attributes, _ := nl.ParseRouteAttrAsMap(message)
		deviceType := attributes[rdmaAttrDeviceType].Value
		if len(deviceType) > 0 && deviceType[0] == rdmaDeviceTypeSMI {
			devices = append(devices, unix.ByteSliceToString(attributes[nl.RDMA_NLDEV_ATTR_DEV_NAME].Value))
		}
	}
	return devices
}
