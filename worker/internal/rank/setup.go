package rank

import (
	"os"
	"runtime"
	"slices"

	"linktest/cgo"
	"linktest/internal/run/protocol"
	"linktest/kernels"
	"linktest/results"
	"linktest/worker/internal/host"
)

// seats is where a rank works in each lane. Rails have their own, near their adapters.
type seats struct {
	cpus         []int                             // by lane
	memories     []cgo.Memory                      // by lane; nil where it could not be opened
	allocators   map[int]func() (bufferSet, error) // for the lanes that may need fresh buffers
	wholeProcess bool                              // every thread is pinned, not only the main one
	cpu          int                               // the one that the rank is on
	lane         int
	spare        []int32 // CPUs for the threads of several streams
	anyThread    []bool  // by lane: its transport allows such threads
}

// bufferPlace tells sets of buffers apart. Lanes whose buffers belong in the same place share them.
type bufferPlace struct {
	onGPU  bool
	number int // of the GPU, or else of the NUMA node
	apart  int // 1 + the number of a lane that shares with none, since a failed link may go on writing; else 0
}

type bufferSet struct {
	memory  cgo.Memory
	buffers *kernels.Buffers
}

func (r *rank) setUp(order *protocol.Setup, place protocol.Placement) []protocol.Opened {
	r.timeout, r.iface = order.Timeout, place.Interface
	r.links = make([]*kernels.Link, len(order.Lanes))
	r.onHost = make([]*hostLane, len(order.Lanes))
	config := cgo.Config{Options: order.Options, Rank: int(r.number), Ranks: order.Ranks,
		LocalRank: place.LocalRank, LocalRanks: place.LocalRanks, Shared: place.Shared, Timeout: order.Timeout,
		Bundles:   order.Links > 0,
		Job:       [16]byte(r.network.Secret.Derive("job")),
		Interface: place.Interface, InterfaceChosen: order.Chosen, Address: place.Address}
	r.seats = seats{memories: make([]cgo.Memory, len(order.Lanes)), cpu: results.Unknown, lane: results.Unknown}
	r.useNetwork(&config)
	r.seats.spare = place.Spare
	for _, l := range order.Lanes {
		transport, _ := cgo.Find(l.Mode)
		r.seats.anyThread = append(r.seats.anyThread, transport.AnyThread)
	}
	r.seats.allocators = map[int]func() (bufferSet, error){}
	// Every wait of a goroutine that is locked to its thread costs two switches of thread.
	// Where no library insists on the main thread, the whole process is pinned instead.
	r.seats.wholeProcess = runtime.GOMAXPROCS(0) == 1 && !slices.Contains(r.seats.anyThread, false)
	sets := map[bufferPlace]bufferSet{}
	opened := make([]protocol.Opened, len(order.Lanes))
	for lane, seat := range place.Lanes {
		r.seats.cpus = append(r.seats.cpus, int(seat.CPU.ID))
		if seat.Device == nil {
			continue
		}
		endpoint, err := r.openLane(order, lane, seat, config, sets)
		if err != nil {
			opened[lane].Problem = err.Error()
			continue
		}
		opened[lane].Device, opened[lane].Links = endpoint.Device, endpoint.Links
	}
	if r.seats.wholeProcess {
		runtime.UnlockOSThread()
	}
	return opened
}

// openLane pins the rank first, so that the buffers and the library's queues lie on the seat's NUMA node.
func (r *rank) openLane(order *protocol.Setup, lane int, seat protocol.Seat, config cgo.Config,
	sets map[bufferPlace]bufferSet) (*cgo.Endpoint, error) {
	if err := r.pin(int(seat.CPU.ID)); err != nil {
		return nil, err
	}
	transport, _ := cgo.Find(order.Lanes[lane].Mode)
	where := bufferPlace{number: int(seat.CPU.NUMA)}
	if transport.NeedsGPU || order.Options.GPUMemory {
		where = bufferPlace{onGPU: true, number: seat.GPU}
	}
	if order.Checked && transport.Taints {
		where.apart = 1 + lane
		r.seats.allocators[lane] = func() (bufferSet, error) {
			return buffersAt(where, order, map[bufferPlace]bufferSet{})
		}
	}
	set, err := buffersAt(where, order, sets)
	if err != nil {
		return nil, err
	}
	config.Device, config.Data, config.GPUMemory = *seat.Device, set.memory, where.onGPU
	if order.Lanes[lane].Rail != "" {
		config.Devices = []string{seat.Device.Name}
	}
	config.Token, err = tokenMemory(order.Links)
	if err != nil {
		return nil, err
	}
	endpoint, err := transport.Open(config)
	if err != nil {
		return nil, err
	}
	r.endpoints = append(r.endpoints, endpoint)
	r.links[lane] = kernels.NewLink(endpoint, set.buffers, config.Shared, order.Timeout)
	r.seats.memories[lane] = set.memory
	r.onHost[lane] = &hostLane{transport: transport, config: config, links: order.Links}
	return endpoint, nil
}

func tokenMemory(links int) (cgo.Memory, error) {
	page := int64(os.Getpagesize())
	return cgo.HostMemory((kernels.TokenBytes(links) + page - 1) / page * page)
}

// buffersAt returns the set for a place, which it makes the first time.
func buffersAt(where bufferPlace, order *protocol.Setup, sets map[bufferPlace]bufferSet) (set bufferSet, err error) {
	if set, made := sets[where]; made {
		return set, makeCurrent(set.memory)
	}
	if where.onGPU {
		set.memory, err = cgo.GPUMemory(where.number, order.From+order.To)
	} else {
		set.memory, err = cgo.HostMemory(order.From + order.To)
	}
	if err != nil {
		return set, err
	}
	set.buffers, err = kernels.NewBuffers(set.memory, order.From, order.Seed)
	if err != nil {
		set.memory.Free()
		return set, err
	}
	sets[where] = set
	return set, nil
}

func makeCurrent(memory cgo.Memory) error {
	if gpu, ok := memory.(interface{ MakeCurrent() error }); ok {
		return gpu.MakeCurrent()
	}
	return nil
}

func (r *rank) pin(cpu int) error {
	if cpu == r.seats.cpu {
		return nil
	}
	if err := host.Pin(cpu, r.seats.wholeProcess); err != nil {
		return err
	}
	r.seats.cpu = cpu
	return nil
}

// takeSeat moves the rank to a lane's core and GPU. Both calls worked when the lane was opened. If Slurm has since
// taken the core away the rank stays where it is, and a GPU that has failed shows in the next transfer.
func (r *rank) takeSeat(lane int) {
	if lane == r.seats.lane {
		return
	}
	r.seats.lane = lane
	_ = r.pin(r.seats.cpus[lane])
	_ = makeCurrent(r.seats.memories[lane])
}
