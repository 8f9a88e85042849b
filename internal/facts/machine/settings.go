package machine

import (
	"encoding/binary"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"linktest/results"
)

// The settings of a host, with their values. Any setting may be Unknown.
const (
	Virtual    = "virtual"    // Yes or No
	IOMMU      = "iommu"      // Off, Passthrough or Translated, for the GPUs and adapters
	ACS        = "acs"        // On if a PCIe switch above a GPU redirects traffic to the processor, else Off
	PeerMem    = "peermem"    // Yes or No: the module through which adapters register GPU memory is loaded
	DMABuf     = "dma_buf"    // Yes or No: NVIDIA's driver is the open one, which alone exports GPU memory so
	NVSwitches = "nvswitches" // how many are on PCI
)

// The settings of an adapter's port.
const (
	Part             = "part"              // the maker's part number; a GPU has one too
	PartitionKeys    = "partition_keys"    // such as "0x7fff 0x8001"
	PFC              = "pfc"               // the priorities that have it, or Off
	ECN              = "ecn"               // likewise
	Trust            = "trust"             // "dscp" or "pcp"
	LosslessDSCP     = "lossless_dscp"     // those that lead to a priority with PFC, if DSCP is trusted
	TrafficClass     = "traffic_class"     // that the driver forces on all connections
	PhysicalFunction = "physical_function" // the PCI address, for an SR-IOV function
	DataDirect       = "data_direct"       // the PCI address of a second function, through which it reaches a GPU
)

// The settings of a GPU, which its driver tells.
const (
	Lost          = "lost"           // Yes or No: it has fallen off the bus
	NVLinks       = "nvlinks"        // how many are up
	NVLinkErrors  = "nvlink_errors"  // Counted, if the GPU's counters have them
	FabricManager = "fabric_manager" // Ready, or why the GPU has not joined the fabric
	RowRemapping  = "row_remapping"  // Done, Pending or Failed
	Throttled     = "throttled"      // No, or by what
)

// The values of settings.
const (
	Unknown     = "unknown"
	Yes         = "yes"
	No          = "no"
	On          = "on"
	Off         = "off"
	Passthrough = "passthrough"
	Translated  = "translated"
	Ready       = "ready"
	Counted     = "counted"
	Done        = "done"
	Pending     = "pending"
	Failed      = "failed"
)

// Known reports whether a setting applies and could be read.
func Known(value string) bool { return value != "" && value != Unknown }

// YesOrNo words a setting that could be read.
func YesOrNo(yes bool) string {
	if yes {
		return Yes
	}
	return No
}

func (r Root) hostSettings(h *results.Hardware, cpuFlags []string) map[string]string {
	settings := map[string]string{Virtual: r.virtual(cpuFlags)}
	if len(h.GPUs) == 0 {
		return settings
	}
	settings[IOMMU], settings[ACS] = iommu(r.Sys, h), acs(r.Sys, h.GPUs)
	if !slices.ContainsFunc(h.GPUs, isNVIDIA) {
		return settings
	}
	settings[NVSwitches] = strconv.Itoa(nvSwitches(r.Sys))
	settings[PeerMem], settings[DMABuf] = Unknown, Unknown
	if taint, err := fs.ReadFile(r.Sys, "module/nvidia/taint"); err == nil {
		const proprietary = "P"
		settings[DMABuf] = YesOrNo(!strings.Contains(string(taint), proprietary))
		settings[PeerMem] = YesOrNo(exists(r.Sys, "module/nvidia_peermem") ||
			exists(r.Sys, "kernel/mm/memory_peers/nv_mem/version"))
	}
	return settings
}

// virtual is known for certain only on x86, whose processors have a flag for it.
func (r Root) virtual(flags []string) string {
	switch {
	case slices.Contains(flags, "hypervisor"), exists(r.Sys, "hypervisor/type"):
		return Yes
	case slices.Contains(flags, "sse2"):
		return No
	}
	return Unknown
}

func iommu(sys fs.FS, h *results.Hardware) string {
	var devices []results.PCIePath
	for _, gpu := range h.GPUs {
		devices = append(devices, gpu.PCIe)
	}
	for _, port := range h.Ports {
		if port.Adapter() && len(port.PCIe) > 0 {
			devices = append(devices, port.PCIe)
		}
	}
	mode := Off
	for _, device := range devices {
		group := path.Join(pciDevices, device.Device().Address, "iommu_group")
		switch kind := text(sys, group, "type"); {
		case strings.HasPrefix(kind, "DMA"):
			return Translated
		case kind == "identity" && mode == Off:
			mode = Passthrough
		case kind != "identity" && exists(sys, group):
			mode = Unknown // before Linux 5.11
		}
	}
	return mode
}

// From the PCI Express specification.
const (
	extendedConfig = 0x100 // where the extended capabilities start; an ordinary user can read only 64 bytes
	capabilityACS  = 0x000d
	acsControl     = 6           // the offset of its control register
	acsRedirects   = 1<<2 | 1<<3 // requests and completions between peers
)

// acs looks at the switch port right above each GPU.
func acs(sys fs.FS, gpus []results.GPU) string {
	const belowSwitch = 5 // root complex, root port, the switch's two ports and the GPU
	state := Off
	for _, gpu := range gpus {
		if len(gpu.PCIe) < belowSwitch {
			continue
		}
		config, _ := fs.ReadFile(sys, path.Join(pciDevices, gpu.PCIe[len(gpu.PCIe)-2].Address, "config"))
		if len(config) <= extendedConfig {
			state = Unknown
		} else if redirects(config) {
			return On
		}
	}
	return state
}

func redirects(config []byte) bool {
	const nextShift = 20
	at := extendedConfig
	// The count ends a list that runs in a circle.
	for left := len(config); left > 0 && at >= extendedConfig && at+acsControl+2 <= len(config); left-- {
		header := binary.LittleEndian.Uint32(config[at:])
		if uint16(header) == capabilityACS {
			return binary.LittleEndian.Uint16(config[at+acsControl:])&acsRedirects != 0
		}
		at = int(header >> nextShift)
	}
	return false
}

func nvSwitches(sys fs.FS) (count int) {
	const classOtherBridge = 0x0680
	for _, address := range names(sys, pciDevices) {
		device := path.Join(pciDevices, address)
		if number(sys, device, "vendor") == vendorNVIDIA && number(sys, device, "class")>>8 == classOtherBridge {
			count++
		}
	}
	return count
}
