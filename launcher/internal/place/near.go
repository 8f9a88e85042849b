package place

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"linktest/internal/base/hostlist"
	"linktest/internal/base/units"
	"linktest/internal/facts/machine"
	"linktest/internal/run/protocol"
	"linktest/results"
)

// shareOut gives each of a host's ranks one of its ports. Every port gets a rank before any gets a second.
// A port takes a rank that sees its GPU, if there is one, or else one that may run on its NUMA node.
func (pl *placer) shareOut(ranks []int, ports []*results.Port) []*results.Port {
	share := make([]*results.Port, len(ranks))
	if len(ports) == 0 {
		return share
	}
	ports = acrossGPUs(ports)
	onNode := func(r *Rank, port *results.Port) bool {
		return slices.ContainsFunc(r.CPUs, func(cpu protocol.CPU) bool { return int(cpu.NUMA) == port.NUMA })
	}
	seesGPU := func(r *Rank, port *results.Port) bool { return pl.ownGPU(r, port) >= 0 }
	preferences := []func(*Rank, *results.Port) bool{
		func(r *Rank, port *results.Port) bool { return seesGPU(r, port) && onNode(r, port) },
		seesGPU,
		onNode,
		func(*Rank, *results.Port) bool { return true },
	}
	for slices.Contains(share, nil) {
		taken := make([]bool, len(ports))
		for _, suits := range preferences {
			for i, port := range ports {
				for local := 0; local < len(ranks) && !taken[i]; local++ {
					if share[local] == nil && suits(&pl.ranks[ranks[local]], port) {
						share[local], taken[i] = port, true
					}
				}
			}
		}
	}
	return share
}

// acrossGPUs puts the first port of every GPU before the second of any.
func acrossGPUs(ports []*results.Port) []*results.Port {
	before, turn := map[string]int{}, map[*results.Port]int{}
	for _, port := range ports {
		turn[port] = before[port.GPU]
		before[port.GPU]++
	}
	return slices.SortedStableFunc(slices.Values(ports), func(a, b *results.Port) int { return turn[a] - turn[b] })
}

// mappedGPU returns the GPU that the user gave a port, or nothing.
func (pl *placer) mappedGPU(port *results.Port) string {
	for _, pair := range pl.GPUMap {
		if port != nil && machine.Named([]string{pair.Adapter}, port.Name) {
			return pair.GPU
		}
	}
	return ""
}

// ownGPU returns the number under which a rank sees a port's GPU, or -1.
func (pl *placer) ownGPU(r *Rank, port *results.Port) int {
	if port == nil {
		return -1
	}
	return gpuNumber(r, cmp.Or(pl.mappedGPU(port), port.GPU))
}

func unseenGPU(r *Rank, adapter, gpu string) error {
	return fmt.Errorf("--gpu-map gives %s the GPU %s, but a rank on %s sees only %s", adapter, gpu, r.Host,
		strings.Join(r.GPUs, ", "))
}

// gpuNumber returns the number under which a rank sees a GPU that is given by number or PCI address, or -1.
func gpuNumber(r *Rank, gpu string) int {
	if number, err := strconv.Atoi(gpu); err == nil && number < len(r.GPUs) {
		return number
	}
	return slices.Index(r.GPUs, gpu)
}

// visibleGPU returns the description of a GPU that a rank sees, or nil if sysfs does not show it.
func visibleGPU(r *Rank, number int) *results.GPU {
	for i := range r.Described.GPUs {
		if number < len(r.GPUs) && r.Described.GPUs[i].PCIe.Device().Address == r.GPUs[number] {
			return &r.Described.GPUs[i]
		}
	}
	return nil
}

// chooseGPUs gives each rank the GPU of its port. Ranks that share a port take the other GPUs, the nearest first,
// except on a rail, which is to be measured at its best.
func (pl *placer) chooseGPUs(l *Lane) error {
	for _, ranks := range pl.hosts {
		users := map[string]int{}
		var unserved []int
		for local, rank := range ranks {
			r := &pl.ranks[rank]
			l.GPUs[rank] = local
			if len(r.GPUs) == 0 {
				continue
			}
			own, mapped := pl.ownGPU(r, l.ports[rank]), pl.mappedGPU(l.ports[rank])
			if own < 0 && mapped != "" {
				return unseenGPU(r, l.ports[rank].Name, mapped)
			}
			if own < 0 || users[r.GPUs[own]] > 0 && l.Rail == "" && mapped == "" {
				unserved = append(unserved, rank)
				continue
			}
			l.GPUs[rank] = own
			users[r.GPUs[own]]++
		}
		for _, rank := range unserved {
			r := &pl.ranks[rank]
			l.GPUs[rank] = spareGPU(r, l.ports[rank], users, l.Rail != "")
			users[r.GPUs[l.GPUs[rank]]]++
		}
	}
	return nil
}

func spareGPU(r *Rank, port *results.Port, users map[string]int, nearestFirst bool) (best int) {
	closeness := func(number int) int {
		if gpu := visibleGPU(r, number); gpu != nil && port != nil {
			return machine.Closeness(port, gpu)
		}
		return 0
	}
	for number := range r.GPUs {
		nearer, freer := closeness(number)-closeness(best), users[r.GPUs[best]]-users[r.GPUs[number]]
		better := cmp.Or(freer, nearer)
		if nearestFirst {
			better = cmp.Or(nearer, freer)
		}
		if better > 0 {
			best = number
		}
	}
	return best
}

// near returns the NUMA node that each rank should work on in a lane, or results.Unknown.
func (pl *placer) near(l *Lane) []int {
	nodes := make([]int, len(pl.ranks))
	for rank := range nodes {
		nodes[rank] = results.Unknown
		device, port, gpu := l.Devices[rank], l.ports[rank], visibleGPU(&pl.ranks[rank], l.GPUs[rank])
		switch {
		case device != nil && device.NUMA >= 0:
			nodes[rank] = device.NUMA
		case port != nil && port.NUMA >= 0:
			nodes[rank] = port.NUMA
		case gpu != nil:
			nodes[rank] = gpu.NUMA
		}
	}
	return nodes
}

// chooseCores gives each rail cores of its own. All other lanes have the same, which the result records and by which
// pairs within a host are judged: those near the first adapter.
func (pl *placer) chooseCores(lanes []Lane) {
	common := pl.near(&lanes[0])
	for i := 1; i < len(lanes) && slices.Max(common) < 0; i++ {
		common = pl.near(&lanes[i])
	}
	chosen := map[string][]Core{}
	var remote []string
	for i := range lanes {
		near := common
		if lanes[i].Rail != "" && slices.Max(pl.near(&lanes[i])) >= 0 {
			near = pl.near(&lanes[i])
		}
		key := fmt.Sprint(near)
		if chosen[key] == nil {
			chosen[key] = Cores(pl.ranks, near)
		}
		lanes[i].Cores = chosen[key]
		for rank, r := range pl.ranks {
			allowed := func(cpu protocol.CPU) bool { return int(cpu.NUMA) == near[rank] || cpu.NUMA < 0 }
			alone := lanes[i].Rail != "" || len(pl.ranks) == len(pl.hosts)
			if alone && near[rank] >= 0 && !slices.ContainsFunc(r.CPUs, allowed) {
				remote = append(remote, r.Host)
			}
		}
	}
	if len(remote) > 0 {
		hosts := hostlist.Sorted(remote)
		pl.note("on %s (%s) the CPU mask keeps a rank off its adapter's NUMA node; give it all cores of the host",
			units.Count(len(hosts), "host"), hostlist.Fold(hosts))
	}
}
