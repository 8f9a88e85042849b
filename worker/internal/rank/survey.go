package rank

import (
	"errors"
	"strings"

	"linktest/cgo"
	"linktest/internal/facts/machine"
	"linktest/internal/run/protocol"
	"linktest/worker/internal/host"
)

func (r *rank) survey(order *protocol.Survey) protocol.Inventory {
	inventory := protocol.Inventory{Memory: machine.This().Memory()}
	var cpuErr error
	inventory.CPUs, cpuErr = host.CPUs()
	for _, name := range order.Modes {
		var mode protocol.Mode
		transport, _ := cgo.Find(name)
		_, err := transport.Library(order.Options)
		if err == nil && transport.Devices != nil {
			mode.Devices, err = transport.Devices(order.Options)
		}
		if err = errors.Join(cpuErr, err); err != nil {
			mode.Problem = err.Error()
		}
		inventory.Modes = append(inventory.Modes, mode)
	}
	if order.Options.GPUMemory {
		inventory.GPUs = visibleGPUs()
	}
	return inventory
}

// visibleGPUs returns their PCI addresses. Why there is none is told when the buffers are allocated.
func visibleGPUs() []string {
	cuda, _ := cgo.Find("cuda")
	gpus, _ := cuda.Devices(cgo.Options{})
	var addresses []string
	for _, gpu := range gpus {
		address, _, _ := strings.Cut(gpu.Address, " ")
		addresses = append(addresses, address)
	}
	return addresses
}
