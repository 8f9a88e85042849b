// Package machine describes a host: its ports, interfaces, PCIe paths, GPUs, settings, CPUs, memory and counters.
// It is the only reader of sysfs. What the kernel does not offer is left out, and is no error.
//
// Ports and PCI devices are read file by file. The readers of prometheus/procfs give up on all
// devices when one attribute fails, which is what a broken adapter's do.
package machine
