package machine

import (
	"os"
	"slices"

	"github.com/prometheus/procfs"

	"linktest/results"
)

// Describe reads all of a host but its name. It sends nothing over any network.
func (r Root) Describe() results.Host {
	cpu := r.cpu()
	hardware := &results.Hardware{
		Product:  text(r.Sys, "class/dmi/id/product_name"),
		CPU:      cpu.ModelName,
		Kernel:   text(os.DirFS(r.Proc), "sys/kernel/osrelease"),
		Governor: text(r.Sys, "devices/system/cpu/cpu0/cpufreq/scaling_governor"),
		GPUs:     gpus(r.Sys),
	}
	host := results.Host{Hardware: hardware}
	links := r.Links()
	r.Links = func() []Link { return links }
	for _, port := range r.Ports() {
		if port.Adapter() && len(port.PCIe) > 0 {
			r.readSettings(&port, links)
		}
		port.Counters = errorsSoFar(r.Sys, &port.Port)
		hardware.Ports = append(hardware.Ports, port.Port)
		host.Details = append(host.Details, port.PortDetail)
	}
	for i := range hardware.GPUs {
		host.GPUDetails = append(host.GPUDetails, r.askDriver(&hardware.GPUs[i]))
	}
	hardware.Settings = r.hostSettings(hardware, cpu.Flags)
	pairGPUs(r.Sys, hardware)
	return host
}

// Port is all that is known of one port of one host.
type Port struct {
	results.Port
	results.PortDetail
}

// Ports reads those of the adapters and then the interfaces, less their GPUs and counters.
func (r Root) Ports() []Port {
	interfaces := r.interfaces()
	adapters := slices.Concat(RDMAPorts(r.Sys, RDMAAdapters(r.Sys)...), otherAdapters(r.Sys))
	for i := range adapters {
		adapters[i].attach(r.Sys, interfaces)
	}
	return slices.Concat(adapters, interfaces)
}

func (r Root) cpu() procfs.CPUInfo {
	proc, err := procfs.NewFS(r.Proc)
	if err != nil {
		return procfs.CPUInfo{}
	}
	cpus, _ := proc.CPUInfo()
	if len(cpus) == 0 {
		return procfs.CPUInfo{}
	}
	return cpus[0]
}

// BootID identifies the running kernel.
func (r Root) BootID() string { return text(os.DirFS(r.Proc), "sys/kernel/random/boot_id") }
