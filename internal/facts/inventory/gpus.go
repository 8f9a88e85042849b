package inventory

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"linktest/internal/facts/machine"
	"linktest/results"
)

const (
	nvLinkRemedy = "`nvidia-smi nvlink --status` shows each link. Reset the GPUs or reboot; " +
		"if the link stays down, have the GPU or its bridge reseated."
	missingGPURemedy = "Look for Xid 79 in `dmesg`, and switch the host off and on. " +
		"If it is meant to have fewer GPUs, declare a class for such hosts."

	// ThrottleRemedy is for a GPU that slows itself down.
	ThrottleRemedy = "Check its cooling and its power supply; `nvidia-smi -q -d PERFORMANCE,TEMPERATURE` shows the reasons."
	// PeerMemRemedy is for a host whose adapters cannot register GPU memory.
	PeerMemRemedy = "Run `modprobe nvidia-peermem`, or install NVIDIA's open kernel modules; " +
		"`lsmod | grep peermem` shows it."
)

// compareGPUs goes by their order, on the hosts that have equally many.
func (g *Group) compareGPUs() {
	count, fewer := len(g.Variants[0].Hosts[0].GPUs), 0
	for _, v := range g.Variants {
		if len(v.Hosts[0].GPUs) < count {
			fewer += len(v.Hosts)
		}
	}
	missing := Difference{Aspect: GPU, what: "GPU count", Remedy: missingGPURemedy, mayPass: g.builtWithout(fewer)}
	g.compare(missing, func(v *Variant) reading { return counted(strconv.Itoa(len(v.Hosts[0].GPUs))) })
	for _, name := range []string{machine.IOMMU, machine.ACS, machine.PeerMem, machine.DMABuf} {
		g.compare(Difference{Aspect: GPUDirect, what: name}, func(v *Variant) reading {
			return setting(v.Hosts[0].Settings[name])
		})
	}
	g.compare(Difference{Aspect: Other, what: "GPU driver"}, func(v *Variant) reading {
		if len(v.Hosts[0].GPUs) == 0 {
			return reading{}
		}
		return reading{text: v.Hosts[0].GPUs[0].Driver}
	})
	for i := range count {
		each := func(template Difference, read func(*results.Host, *results.GPU) reading) {
			g.compare(template, func(v *Variant) reading {
				if len(v.Hosts[0].GPUs) != count {
					return reading{}
				}
				gpu := &v.Hosts[0].GPUs[i]
				r := read(v.Hosts[0], gpu)
				r.gpu, r.where = gpu.PCIe.Device().Address, fmt.Sprintf(" on GPU %d%s", i, r.where)
				return r
			})
		}
		// An idle GPU may narrow its link. A run that uses the GPU reads it again under load.
		each(Difference{Aspect: PCIe, what: "PCIe width", mayPass: true}, func(_ *results.Host, gpu *results.GPU) reading {
			return narrowest(gpu.Model, gpu.PCIe)
		})
		links := Difference{Aspect: NVLink, what: "NVLinks", Remedy: nvLinkRemedy}
		each(links, func(h *results.Host, gpu *results.GPU) reading {
			if fewNVLinks(h, gpu) != "" {
				return reading{} // which says more
			}
			return counted(gpu.Settings[machine.NVLinks])
		})
	}
}

func counted(value string) reading {
	r := setting(value)
	r.figure, _ = strconv.ParseFloat(r.text, 64)
	return r
}

// gpuRules find what is wrong with a GPU whatever its peers have. Each words it, or returns nothing.
var gpuRules = []struct {
	aspect Aspect
	fault  bool
	find   func(*results.Host, *results.GPU) string
	remedy string
}{
	{GPU, true, when(machine.Lost, machine.Yes, "it has fallen off the bus"), missingGPURemedy},
	{GPU, true, when(machine.RowRemapping, machine.Failed, "a row of its memory could not be remapped"),
		"Have the GPU replaced; `nvidia-smi -q -d ROW_REMAPPER` shows it."},
	{GPU, false, when(machine.RowRemapping, machine.Pending, "a row of its memory waits to be remapped"),
		"Reset the GPU with `nvidia-smi -r`, or reboot."},
	{GPU, false, unless(machine.Throttled, "throttled by ", machine.No), ThrottleRemedy},
	{NVLink, true, unless(machine.FabricManager, "registration with the fabric manager: ", machine.Ready),
		"See `systemctl status nvidia-fabricmanager`. It must be running, and have the driver's version."},
	{NVLink, true, fewNVLinks, nvLinkRemedy},
}

func when(name, value, text string) func(*results.Host, *results.GPU) string {
	return func(_ *results.Host, gpu *results.GPU) string {
		if gpu.Settings[name] != value {
			return ""
		}
		return text
	}
}

func unless(name, text, sound string) func(*results.Host, *results.GPU) string {
	return func(_ *results.Host, gpu *results.GPU) string {
		if value := gpu.Settings[name]; machine.Known(value) && value != sound {
			return text + value
		}
		return ""
	}
}

// fewNVLinks holds a GPU to the others of its host, if NVSwitches join them. Without those, links are
// down by design: a card that has no bridge has none up, and an H100 NVL has 12 of 18.
func fewNVLinks(h *results.Host, gpu *results.GPU) string {
	switched := counted(h.Settings[machine.NVSwitches]).figure > 0 || gpu.Settings[machine.FabricManager] == machine.Ready
	own, most := counted(gpu.Settings[machine.NVLinks]), 0.0
	for _, other := range h.GPUs {
		if other.Model == gpu.Model {
			most = max(most, counted(other.Settings[machine.NVLinks]).figure)
		}
	}
	switch {
	case !switched || own.text == "":
		return ""
	case own.figure < most:
		return fmt.Sprintf("%g of %g NVLinks are up", own.figure, most)
	case most == 0 && len(h.GPUs) > 1:
		return "no NVLink is up"
	}
	return ""
}

// gpuConditions applies the rules, and words each thing once for all GPUs that have it.
func gpuConditions(h *results.Host) (found []Difference) {
	for _, rule := range gpuRules {
		var texts []string
		addresses := map[string][]string{}
		for i := range h.GPUs {
			if text := rule.find(h, &h.GPUs[i]); text != "" {
				texts, addresses[text] = append(texts, text), append(addresses[text], h.GPUs[i].PCIe.Device().Address)
			}
		}
		for _, text := range sortedNames(texts) {
			which := "GPU " + strings.Join(addresses[text], ", ")
			if len(addresses[text]) == len(h.GPUs) && len(h.GPUs) > 1 {
				which = "every GPU"
			}
			found = append(found, Difference{Aspect: rule.aspect, Fault: rule.fault, Absolute: true,
				GPU: addresses[text][0], Text: which + ": " + text, Remedy: rule.remedy})
		}
	}
	usesVerbs := slices.ContainsFunc(h.Ports, func(p results.Port) bool {
		hasOwnWay := p.LinkLayer == machine.Slingshot || p.LinkLayer == machine.EFA
		return p.Adapter() && p.Up && !hasOwnWay && BesideGPU(h.Hardware, &p)
	})
	if usesVerbs && LacksGPUDirect(h.Hardware) {
		found = append(found, Difference{Aspect: GPUDirect, Absolute: true, Remedy: PeerMemRemedy,
			Text: "adapters cannot reach GPU memory: nvidia-peermem is not loaded, and the driver has no dma-buf"})
	}
	return found
}

// LacksGPUDirect reports whether a host is known to have neither way for an adapter to register GPU memory.
func LacksGPUDirect(h *results.Hardware) bool {
	return h.Settings[machine.PeerMem] == machine.No && h.Settings[machine.DMABuf] == machine.No
}

// BesideGPU reports whether a port is below one PCIe switch with a GPU.
func BesideGPU(h *results.Hardware, port *results.Port) bool {
	for i := range h.GPUs {
		if machine.Closeness(port, &h.GPUs[i]) >= machine.SameSwitch {
			return true
		}
	}
	return false
}

// GPUAt returns the GPU with a PCI address, or nil.
func GPUAt(h *results.Host, address string) (*results.GPU, results.GPUDetail) {
	i := slices.IndexFunc(h.GPUs, func(gpu results.GPU) bool { return gpu.PCIe.Device().Address == address })
	switch {
	case i < 0:
		return nil, results.GPUDetail{}
	case i >= len(h.GPUDetails):
		return &h.GPUs[i], results.GPUDetail{}
	}
	return &h.GPUs[i], h.GPUDetails[i]
}
