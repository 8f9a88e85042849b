package rank

import (
	"errors"
	"os"
	"runtime"
	"slices"

	"linktest/cgo"
	"linktest/internal/protocol"
	"linktest/kernels"
)

func (r *rank) survey(order *protocol.Survey) protocol.Inventory {
	inventory := protocol.Inventory{Interfaces: r.host.Interfaces(), Memory: r.host.Memory()}
	var cpuErr error
	inventory.CPUs, cpuErr = r.host.CPUs()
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
	return inventory
}

func (r *rank) setUp(order *protocol.Setup, place protocol.Placement) []protocol.Opened {
	r.timeout, r.iface = order.Timeout, place.Interface
	r.links = make([]*kernels.Link, len(order.Lanes))
	config := cgo.Config{Options: order.Options, Rank: int(r.number), Ranks: order.Ranks,
		LocalRank: place.LocalRank, LocalRanks: place.LocalRanks, Shared: place.Shared, Timeout: order.Timeout,
		Job:       [16]byte(r.network.Secret.Derive("job")),
		Interface: place.Interface, InterfaceChosen: order.Chosen, Address: place.Address}
	// Every wait of a goroutine that is locked to its thread costs two switches of thread.
	// Where no library insists on the main thread, the whole process is pinned instead.
	unlocked := runtime.GOMAXPROCS(0) == 1 && !slices.ContainsFunc(order.Lanes, func(l protocol.Lane) bool {
		transport, _ := cgo.Find(l.Mode)
		return !transport.AnyThread
	})
	pinErr := r.host.Pin(place.CPU, unlocked)
	if unlocked {
		runtime.UnlockOSThread()
	}

	// Lanes share their buffers, of which there is one set on the host and one on the GPU.
	type set struct {
		memory  cgo.Memory
		buffers *kernels.Buffers
	}
	sets := map[bool]set{}
	open := func(lane int) (_ *cgo.Endpoint, err error) {
		transport, _ := cgo.Find(order.Lanes[lane].Mode)
		onGPU := transport.NeedsGPU || order.Options.GPUMemory
		s, ok := sets[onGPU]
		if !ok {
			if onGPU {
				s.memory, err = cgo.GPUMemory(place.LocalRank, order.From+order.To)
			} else {
				s.memory, err = cgo.HostMemory(order.From + order.To)
			}
			if err != nil {
				return nil, err
			}
			if s.buffers, err = kernels.NewBuffers(s.memory, order.From, order.Seed); err != nil {
				s.memory.Free()
				return nil, err
			}
			sets[onGPU] = s
		}
		config.Device, config.Data, config.GPUMemory = *place.Devices[lane], s.memory, onGPU
		if config.Devices = order.Options.Devices; order.Lanes[lane].Rail != "" {
			config.Devices = []string{order.Lanes[lane].Rail}
		}
		if config.Token, err = cgo.HostMemory(int64(os.Getpagesize())); err != nil {
			return nil, err
		}
		endpoint, err := transport.Open(config)
		if err == nil {
			r.endpoints = append(r.endpoints, endpoint)
			r.links[lane] = kernels.NewLink(endpoint, s.buffers, place.Shared, order.Timeout)
		}
		return endpoint, err
	}

	opened := make([]protocol.Opened, len(order.Lanes))
	for lane, device := range place.Devices {
		if device == nil {
			continue
		}
		if pinErr != nil {
			opened[lane].Problem = pinErr.Error()
		} else if endpoint, err := open(lane); err != nil {
			opened[lane].Problem = err.Error()
		} else {
			opened[lane].Device = endpoint.Device
		}
	}
	return opened
}
