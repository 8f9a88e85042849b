package rank

import (
	"cmp"
	"errors"
	"os"

	"linktest/cgo"
	"linktest/internal/facts/machine"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/results"
)

// gpuMemory is what memory on a GPU can do besides holding messages.
type gpuMemory interface {
	PCIAddress() string
	TimeCopies(underLoad func()) (toGPU, fromGPU float64, intact bool, err error)
}

// hostLane is a lane whose buffers are on a GPU, opened once more from host memory.
type hostLane struct {
	transport cgo.Transport
	config    cgo.Config
	links     int           // as in protocol.Setup
	link      *kernels.Link // nil until it is needed
}

func (r *rank) testGPU(order *protocol.GPU) results.GPUTest {
	test := results.GPUTest{Rank: int(r.number)}
	gpu, onGPU := r.seats.memories[order.Lane].(gpuMemory)
	if !onGPU {
		test.Failure = "its buffers are on no GPU"
		return test
	}
	test.GPU = gpu.PCIAddress()
	var intact bool
	var err error
	test.ToGPU, test.FromGPU, intact, err = gpu.TimeCopies(func() {
		host := cgo.ThisHost()
		test.PCIe = host.GPUPath(test.GPU)
		settings, detail := host.GPU(test.GPU)
		test.Throttled, test.Counters = cmp.Or(settings[machine.Throttled], machine.Unknown), detail.Counters
	})
	test.Corrupt = err == nil && !intact
	if order.Control != nil {
		err = errors.Join(err, r.openOnHost(r.onHost[order.Lane], *order.Control))
	}
	if err != nil {
		test.Failure = err.Error()
	}
	return test
}

// openOnHost keeps the options for GPU memory, so that a library takes the same transports as its partners' do.
func (r *rank) openOnHost(l *hostLane, test kernels.Test) error {
	if l.link != nil {
		return nil
	}
	page := int64(os.Getpagesize())
	from, to := test.Footprint()
	sizes := protocol.Setup{From: (from + page - 1) / page * page, To: to}
	set, err := buffersAt(bufferPlace{}, &sizes, map[bufferPlace]bufferSet{})
	if err != nil {
		return err
	}
	l.config.Data = set.memory
	if l.config.Token, err = tokenMemory(l.links); err != nil {
		return err
	}
	endpoint, err := l.transport.Open(l.config)
	if err != nil {
		return err
	}
	if l.transport.World == nil { // a world is left only once
		r.endpoints = append(r.endpoints, endpoint)
	}
	l.link = kernels.NewLink(endpoint, set.buffers, l.config.Shared, r.timeout)
	return nil
}

// laneLink returns the link on which the rank is to meet a partner.
func (r *rank) laneLink(order *protocol.Meet, other protocol.Partner) *kernels.Link {
	leads := other.Address != ""
	if leads && order.OnHost.Leader || !leads && order.OnHost.Follower {
		return r.onHost[order.Lane].link
	}
	return r.links[order.Lane]
}
