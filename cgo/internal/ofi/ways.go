package ofi

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path"
	"slices"
	"strings"

	"linktest/cgo/internal/contract"
	"linktest/cgo/internal/hca"
)

// way is one entry of libfabric's list: a provider on an adapter, with one of its addresses.
type way struct {
	index             int
	provider, adapter string
	pci               string
	ip                netip.Addr
	rate              float64
	down              bool
	device            contract.Device
}

// is reports whether the way's core provider, the tcp of "tcp;ofi_rxm", is one of these.
func (w way) is(providers ...string) bool {
	core, _, _ := strings.Cut(w.provider, ";")
	return slices.Contains(providers, core)
}

// overIP reports whether the way's adapters are merely the host's network interfaces.
func (w way) overIP() bool { return w.is("tcp", "net", "udp", "sockets") }

func (w way) oneHost() bool { return w.is("shm", "sm2") }

func (w way) describe(sys fs.FS) contract.Device {
	device := contract.Device{Name: w.adapter, Rate: w.rate, NUMA: hca.NUMA(sys, path.Join("bus/pci/devices", w.pci))}
	if ports := hca.Ports(sys, w.adapter); len(ports) == 1 {
		device = ports[0].Device()
	}
	device.Fabric = device.Fabric || w.is("cxi", "efa", "opx", "psm2", "gni")
	device.Address = w.provider
	if w.ip.IsValid() {
		device.Address += " " + w.ip.String()
	}
	return device
}

// usable keeps the working ways of one provider: the fastest, or else libfabric's favourite among those that reach
// other hosts, unless the user named one. They are sorted by adapter, each with its best address first.
func usable(sys fs.FS, all []way, options contract.Options) ([]way, error) {
	asked := cmp.Or(options.Provider, os.Getenv("FI_PROVIDER"))
	var ways []way
	var seen []string
	for _, w := range fastestProvider(sys, all, options.Devices) {
		if w.oneHost() && asked == "" || len(ways) > 0 && w.provider != ways[0].provider {
			continue
		}
		w.device = w.describe(sys)
		if w.down {
			seen = append(seen, w.device.Name+" (down)")
			continue
		}
		seen = append(seen, w.device.Name)
		if hca.Wanted(options.Devices, w.device.Name) {
			ways = append(ways, w)
		}
	}
	which := "no provider"
	if asked != "" {
		which += fmt.Sprintf(" named %q", asked)
	}
	switch slices.Sort(seen); {
	case len(ways) == 0 && len(seen) > 0:
		return nil, fmt.Errorf("libfabric has %s with a working device %s; it sees %s", which,
			cmp.Or(strings.Join(options.Devices, " or "), "here"), strings.Join(slices.Compact(seen), ", "))
	case len(ways) == 0 && options.GPUMemory:
		return nil, fmt.Errorf("libfabric has %s that takes GPU memory (FI_HMEM); use a build with CUDA support, or leave out --use-gpu-memory", which)
	case len(ways) == 0:
		return nil, fmt.Errorf("libfabric has %s that works here; `fi_info -t FI_EP_RDM -c FI_TAGGED` lists those that do", which)
	}
	slices.SortStableFunc(ways, func(a, b way) int {
		return cmp.Or(cmp.Compare(a.device.Name, b.device.Name), cmp.Compare(a.demerit(), b.demerit()))
	})
	return ways, nil
}

// demerit orders an adapter's addresses alike on all hosts, since ranks of different families cannot meet.
func (w way) demerit() int {
	switch {
	case w.ip.IsLinkLocalUnicast():
		return 3
	case w.ip.Is4():
		return 0
	case w.ip.Is6():
		return 1
	}
	return 2
}

// distinct returns the devices to spread ranks over. Network interfaces count only if the user names them.
func distinct(ways []way, options contract.Options) []contract.Device {
	if ways[0].overIP() && len(options.Devices) == 0 {
		return []contract.Device{{Name: ways[0].provider, NUMA: -1}}
	}
	var devices []contract.Device
	for _, w := range ways {
		devices = append(devices, w.device)
	}
	return slices.CompactFunc(devices, func(a, b contract.Device) bool { return a.Name == b.Name })
}

// choose returns a rank's way: on the interface under test where that decides, else on the rank's device.
func choose(sys fs.FS, ways []way, config contract.Config) (way, error) {
	named := len(config.Devices) > 0
	byInterface := !ways[0].oneHost() && (config.InterfaceChosen || ways[0].overIP() && !named)
	// Slingshot's cxi0 has no IP address, but is the same PCI function as the interface hsn0.
	pci, _ := fs.ReadLink(sys, path.Join("class/net", config.Interface, "device"))
	for _, w := range ways {
		onDevice := config.Device.Name == "" || config.Device.Name == w.device.Name
		onInterface := w.ip == config.Address.Unmap().WithZone("")
		if !w.ip.IsValid() {
			onInterface = w.pci == path.Base(pci)
		}
		if byInterface && onInterface && (onDevice || !named) || !byInterface && onDevice {
			return w, nil
		}
	}
	if byInterface {
		return way{}, fmt.Errorf("the provider %s has no device on the interface %s (%s); choose again with --provider, --device or --interface",
			ways[0].provider, config.Interface, config.Address)
	}
	return way{}, errors.New("libfabric no longer offers " + config.Device.Name)
}
