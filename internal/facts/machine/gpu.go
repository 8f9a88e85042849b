package machine

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"linktest/results"
)

// PCI classes and vendors.
const (
	classVGA         = 0x0300
	class3D          = 0x0302
	classDisplay     = 0x0380
	classAccelerator = 0x1200

	vendorAMD    = 0x1002
	vendorNVIDIA = 0x10de

	connectX8 = "15b3:1023"
)

// isGPU leaves out the display of the board's management controller.
func isGPU(sys fs.FS, device string) bool {
	switch number(sys, device, "class") >> 8 {
	case class3D, classDisplay, classAccelerator:
		return true
	case classVGA:
		vendor := number(sys, device, "vendor")
		return vendor == vendorNVIDIA || vendor == vendorAMD
	}
	return false
}

func gpus(sys fs.FS) []results.GPU {
	var list []results.GPU
	entries, _ := fs.ReadDir(sys, pciDevices)
	for _, entry := range entries {
		device := path.Join(pciDevices, entry.Name())
		if !isGPU(sys, device) {
			continue
		}
		gpu := results.GPU{Model: pciModel(sys, entry.Name()), Driver: driver(sys, device),
			NUMA: NUMA(sys, entry.Name()), PCIe: pciePath(sys, device)}
		for i := range gpu.PCIe {
			gpu.PCIe[i].Speed = 0
		}
		list = append(list, gpu)
	}
	return list
}

func isNVIDIA(gpu results.GPU) bool { return strings.HasPrefix(gpu.Model, "10de:") }

// askDriver gives an NVIDIA GPU its settings.
func (r Root) askDriver(gpu *results.GPU) results.GPUDetail {
	if !isNVIDIA(*gpu) {
		return results.GPUDetail{}
	}
	gpu.Settings = map[string]string{Part: Unknown, Lost: Unknown, NVLinks: Unknown, FabricManager: Unknown,
		NVLinkErrors: Unknown, RowRemapping: Unknown, Throttled: Unknown}
	if r.GPU == nil {
		return results.GPUDetail{}
	}
	settings, detail := r.GPU(gpu.PCIe.Device().Address)
	maps.Copy(gpu.Settings, settings)
	return detail
}

// GPUPath returns the way to a GPU with its present speeds, which mean something only under load.
func (r Root) GPUPath(address string) results.PCIePath {
	return pciePath(r.Sys, path.Join(pciDevices, address))
}

// Degrees of Closeness. Each further bridge in common adds one.
const (
	OtherNUMA = iota
	SameNUMA
	SameRootComplex
	SameSwitch
)

// Closeness says how much of the way to the processor a port and a GPU have in common.
func Closeness(port *results.Port, gpu *results.GPU) int {
	if port.Settings[DataDirect] != "" && port.GPU == gpu.PCIe.Device().Address {
		return SameSwitch
	}
	// A virtual machine may show all devices below one root complex, and still state their nodes.
	if port.NUMA != gpu.NUMA {
		return OtherNUMA
	}
	shared := 0
	for shared < min(len(port.PCIe), len(gpu.PCIe)) && port.PCIe[shared].Address == gpu.PCIe[shared].Address {
		shared++
	}
	return SameNUMA + shared
}

// pairGPUs gives each port its nearest GPU. Like ports that are equally near to several share them out.
func pairGPUs(sys fs.FS, h *results.Hardware) {
	if len(h.GPUs) == 0 {
		return
	}
	var ports []*results.Port
	for i := range h.Ports {
		port := &h.Ports[i]
		if function := port.Settings[DataDirect]; function != "" {
			second := results.Port{NUMA: NUMA(sys, function), PCIe: pciePath(sys, path.Join(pciDevices, function))}
			port.GPU = slices.MaxFunc(h.GPUs, func(a, b results.GPU) int {
				return Closeness(&second, &a) - Closeness(&second, &b)
			}).PCIe.Device().Address
		} else if len(port.PCIe) > 0 && !port.Internal {
			ports = append(ports, port)
		}
	}
	closest := map[*results.Port]int{}
	for _, port := range ports {
		for i := range h.GPUs {
			closest[port] = max(closest[port], Closeness(port, &h.GPUs[i]))
		}
	}
	slices.SortStableFunc(ports, func(a, b *results.Port) int {
		return cmp.Or(closest[b]-closest[a], cmp.Compare(a.PCIe.Device().Address, b.PCIe.Device().Address))
	})
	type use struct{ portType, linkLayer, model, gpu string }
	taken := map[use]int{}
	for _, port := range ports {
		useOf := func(gpu results.GPU) use {
			return use{port.Type, port.LinkLayer, port.Model, gpu.PCIe.Device().Address}
		}
		best := slices.MinFunc(h.GPUs, func(a, b results.GPU) int {
			return cmp.Or(Closeness(port, &b)-Closeness(port, &a), taken[useOf(a)]-taken[useOf(b)])
		})
		taken[useOf(best)]++
		port.GPU = best.PCIe.Device().Address
	}
}
