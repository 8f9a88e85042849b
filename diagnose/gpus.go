package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"linktest/diagnose/internal/model"
	"linktest/internal/base/stats"
	"linktest/internal/facts/counter"
	"linktest/internal/facts/inventory"
	"linktest/internal/facts/machine"
	"linktest/results"
)

const (
	// leastCopyShare of its PCIe link's capacity is far below what sound copies reach: 55 of 63 GB/s on an H100.
	leastCopyShare = 1.0 / 3

	gpuLinkRemedy = "Have the GPU and its riser reseated; `sudo lspci -vv` shows LnkSta for it and the bridges above it."
	copyRemedy    = "Compare with nvbandwidth's host_to_device_memcpy_ce; look at NUMA placement and the IOMMU."
	gpuPathRemedy = "Compare `ib_write_bw` with and without --use_cuda, and look for a library that stages through host memory."
)

// testedGPU is a test with what else is known of its GPU.
type testedGPU struct {
	*results.GPUTest
	sweep  int
	host   int32
	device string // the adapter, or nothing

	described *results.Host // never nil, like gpu
	gpu       *results.GPU
	before    results.GPUDetail

	copies float64 // the best rate of the slower direction in any test of this GPU, since a rail's core is nearest
	usual  float64 // the median of that for the same GPU of like hosts; 0 if they are too few
}

func (c *checker) testedGPUs() (tests []*testedGPU) {
	type place struct{ host, product, model, address string }
	placeOf := func(t *testedGPU) place { return place{t.described.Name, t.described.Product, t.gpu.Model, t.GPU} }
	best := map[place]float64{}
	for sweep, s := range c.Run.Sweeps {
		for i, test := range s.GPUTests {
			t := &testedGPU{GPUTest: &s.GPUTests[i], sweep: sweep, host: c.HostOf[test.Rank]}
			name := c.Hosts[t.host].Name
			t.described = cmp.Or(c.described(name), &results.Host{Name: name, Hardware: &results.Hardware{}})
			t.gpu, t.before = inventory.GPUAt(t.described, t.GPU)
			t.gpu = cmp.Or(t.gpu, &results.GPU{})
			if test.Rank < len(s.Devices) && model.OnNetwork(&s) {
				t.device = s.Devices[test.Rank].Name
			}
			tests, best[placeOf(t)] = append(tests, t), max(best[placeOf(t)], min(t.ToGPU, t.FromGPU))
		}
	}
	peers, usual := map[place][]float64{}, map[place]float64{}
	for p, rate := range best {
		if p.host = ""; rate > 0 {
			peers[p] = append(peers[p], rate)
		}
	}
	for p, rates := range peers {
		if len(rates) >= minHosts {
			usual[p] = stats.Median(rates)
		}
	}
	for _, t := range tests {
		p := placeOf(t)
		t.copies, p.host = best[p], ""
		t.usual = usual[p]
	}
	return tests
}

// gpus words what the tests of GPUs show.
func (c *checker) gpus() (items []item) {
	var untested []int32
	var why string
	first := map[int32]int{} // the item of each host that the ledger will keep, of those on rates
	for _, t := range c.testedGPUs() {
		if t.Failure != "" {
			untested, why = append(untested, t.host), t.Failure
		}
		if it, found := c.slowGPU(t); found {
			if i, known := first[t.host]; known {
				items[i].cite("Also: " + it.Summary + ".")
				c.identify(&items[i], t.described.Name, t.device, t.GPU)
			} else {
				first[t.host] = len(items)
			}
			items = append(items, it)
		}
		items = append(items, c.troubledGPU(t)...)
	}
	if untested = sortedSet(untested); len(untested) > 0 {
		items = append(items, gapItem("run:gpus", "The way to a GPU was not tested on "+fold(c.namesOf(untested))+": "+why,
			"Mend that, and run the test again.", untested))
	}
	return items
}

func (c *checker) gpuItem(t *testedGPU, cause Cause, summary, remedy string) item {
	it := runItem("host:"+t.described.Name, KindHost, unclosed, t.described.Name+": "+summary, remedy)
	it.Cause = cause
	c.name(&it, t.host)
	c.identify(&it, t.described.Name, t.GPU)
	return it
}

// troubledGPU words what does not rest on rates.
func (c *checker) troubledGPU(t *testedGPU) (items []item) {
	gpu := "the GPU " + t.GPU
	if t.Corrupt {
		it := c.gpuItem(t, CauseGPU, "data that were copied to "+gpu+" and back had changed",
			"Take the host out of service; `nvidia-smi -q -d ECC` and `dmesg` may tell more.")
		it.Kind = KindCorruption
		items = append(items, it)
	}
	if machine.Known(t.Throttled) && t.Throttled != machine.No {
		summary := gpu + " is throttled by " + t.Throttled + " under load"
		items = append(items, c.gpuItem(t, CauseGPU, summary, inventory.ThrottleRemedy))
	}
	risen := rises{}
	for name, value := range t.Counters {
		if before := t.before.Counters[name]; value > before && name != counter.RemappedRows {
			risen[name] = value - before
		}
	}
	if len(risen) > 0 && t.gpu.Settings[machine.NVLinkErrors] == machine.Counted {
		it := c.gpuItem(t, CauseNVLink, "NVLink's counters rose on "+gpu+": "+risen.String(),
			"`nvidia-smi nvlink -e` shows which link. If its count grows from run to run, have the GPU reseated.")
		if risen[counter.NVLinkRecoveries] == 0 {
			it.closed = advisory // a sound link mends a damaged packet now and then
		}
		items = append(items, it)
	}
	return items
}

// slowGPU tells the GPU's own link from the way between it and its adapter.
func (c *checker) slowGPU(t *testedGPU) (it item, found bool) {
	margin, bytes := 1+c.limits.Threshold, float64(c.Run.Sweeps[t.sweep].MessageBytes)
	link, built := inventory.Bottleneck(t.described.Hardware, t.PCIe), inventory.BuiltFor(t.described.Hardware, t.PCIe)
	carries := inventory.Capacity(link)
	copies := fmt.Sprintf("copies between host memory and the GPU %s have %s", t.GPU, c.bandwidth(t.copies))
	slowOnGPU := t.OnGPU > 0 && t.OnGPU*margin < t.OnHost
	switch {
	case t.copies == 0:
		return it, false
	case t.copies <= carries && carries*margin < built: // faster copies go another way, as on Grace
		it = c.gpuItem(t, CausePCIe, copies+"; under load its PCIe link is "+inventory.Link(link), gpuLinkRemedy)
		it.setTimes(bytes/carries, bytes/built)
	case t.copies*margin < t.usual:
		it = c.gpuItem(t, CausePCIe, copies+", and on other nodes "+c.bandwidth(t.usual), gpuLinkRemedy)
		it.setTimes(bytes/t.copies, bytes/t.usual)
	case t.copies < leastCopyShare*carries:
		it = c.gpuItem(t, CausePCIe, copies+" of its link's "+c.bandwidth(carries), copyRemedy)
		it.doubt = "which may be the host's memory"
		it.setTimes(bytes/t.copies, bytes/carries)
	case slowOnGPU && t.copies < t.OnGPU*margin:
		it = c.gpuItem(t, CausePCIe, copies+", which is less than the network carries",
			"None, if the node was built so: the GPU's own PCIe link is the limit.")
		if carries > 0 && carries < t.OnHost*margin {
			it.closed = advisory
		} else {
			it.doubt, it.Remedy = "and less than its link should", copyRemedy
		}
		it.setTimes(bytes/t.OnGPU, bytes/t.OnHost)
	case slowOnGPU:
		it = c.slowGPUPath(t)
		it.cite(strings.ToUpper(copies[:1]) + copies[1:] + ", so the GPU's own link is not the limit.")
		it.setTimes(bytes/t.OnGPU, bytes/t.OnHost)
	default:
		return it, false
	}
	if it.Sweep = t.sweep; t.OnGPU > 0 {
		it.cite(c.bothMemories(t))
	}
	return it, true
}

func (c *checker) bothMemories(t *testedGPU) string {
	return fmt.Sprintf("Retested, %s has %s from GPU memory and %s from host memory.",
		inventory.Words(" on ", t.device, t.described.Name), c.bandwidth(t.OnGPU), c.bandwidth(t.OnHost))
}

// slowGPUPath names the likeliest setting.
func (c *checker) slowGPUPath(t *testedGPU) item {
	const showACS = "`sudo lspci -vvv | grep ACSCtl` shows SrcValid+ where it is on."
	host := t.described
	is := func(name, value string) bool { return host.Settings[name] == value }
	apart := slices.ContainsFunc(host.Ports, func(p results.Port) bool {
		return p.Name == t.device && machine.Closeness(&p, t.gpu) < machine.SameSwitch
	})
	it := c.gpuItem(t, CauseGPUDirect, fmt.Sprintf("the way between %s and the GPU %s has %s, and host memory %s",
		cmp.Or(t.device, "its adapter"), t.GPU, c.bandwidth(t.OnGPU), c.bandwidth(t.OnHost)), gpuPathRemedy)
	likely := func(setting, remedy string) { it.Summary, it.Remedy = it.Summary+"; likely "+setting, remedy }
	switch {
	case inventory.LacksGPUDirect(host.Hardware):
		likely("nvidia-peermem, which is not loaded", inventory.PeerMemRemedy)
	case is(machine.Virtual, machine.Yes):
		likely("the virtual machine's ACS without ATS, or another GPU is nearer",
			"Ask the provider for ATS, and for the topology to give --gpu-map; `sudo lspci -vvv | grep ATSCtl` shows it.")
	case is(machine.IOMMU, machine.Translated):
		likely("the IOMMU, which translates", "Boot with iommu=pt, or switch it off; "+
			"`cat /sys/bus/pci/devices/"+t.GPU+"/iommu_group/type` then says identity, or nothing. See to ACS too: "+showACS)
	case apart:
		it.doubt = "which may be all that they can do without a PCIe switch in common"
		it.Remedy = "See `nvidia-smi topo -m`. Choose a nearer GPU with --gpu-map, or test such nodes from host memory."
	case is(machine.ACS, machine.On), is(machine.ACS, machine.Unknown):
		likely("ACS on the PCIe switch", "Switch ACS off in the BIOS or with setpci; "+showACS)
	}
	if t.device != "" {
		it.Adapters = []string{t.device}
	}
	c.identify(&it, host.Name, t.device)
	it.cite("The host's settings: " + cmp.Or(inventory.Settings(host.Settings), machine.Unknown) + ".")
	return it
}

// explainByGPUs says of what was slow from GPU memory whether that is the network, a GPU, or the way between them.
func (c *checker) explainByGPUs() {
	tests := c.testedGPUs()
	for _, it := range c.items {
		if it.Slowdown == nil || it.closed != unclosed || len(tests) == 0 || it.Cause != "" && it.Cause != CauseRate {
			continue
		}
		// Halfway between what was measured and what was expected.
		slowRate := func(s *results.Sweep) float64 { return s.Bandwidth(math.Sqrt(*it.Measured**it.Expected)) / bothWays(s) }
		var own, slowOnHost []*testedGPU
		for _, t := range tests {
			if !c.isAbout(it, t) {
				continue
			}
			own = append(own, t)
			if t.OnHost > 0 && t.OnHost < slowRate(&c.Run.Sweeps[t.sweep]) {
				slowOnHost = append(slowOnHost, t)
			}
		}
		if 2*len(slowOnHost) > len(own) {
			it.cite(c.bothMemories(slowOnHost[0]), "Host memory is slow too, so it is the network and not the way to the GPU.")
			continue
		}
		c.blameGPUs(it, own)
	}
}

// isAbout reports whether an item is on the sweep, host, rank and adapter of a test, as far as it names any.
func (c *checker) isAbout(it *item, t *testedGPU) bool {
	return it.Sweep == t.sweep && (len(it.Ranks) == 0 || slices.Contains(it.Ranks, t.Rank)) &&
		(len(it.Adapters) == 0 || slices.Contains(it.Adapters, t.device))
}

// blameGPUs gives an item the cause that its tests show: any one's if it is on a single host, and else that of most.
func (c *checker) blameGPUs(it *item, tests []*testedGPU) {
	var causes []item
	sound := 0
	for _, t := range tests {
		if cause, found := c.slowGPU(t); found {
			causes = append(causes, cause)
		} else {
			sound += count(t.OnGPU > 0)
		}
		if len(it.Ranks) == 1 {
			c.identify(it, t.described.Name, t.GPU)
		}
	}
	switch {
	case len(causes) > 0 && (len(it.Hosts) == 1 || 2*len(causes) > len(tests)):
		it.Cause, it.Remedy = causes[0].Cause, causes[0].Remedy
		for _, cause := range causes {
			if cause.ID == causes[0].ID {
				it.cite(append([]string{"Also: " + cause.Summary + "."}, cause.Evidence...)...)
			}
		}
	case sound > 0 && len(causes) == 0:
		it.cite("Retested, GPU memory is as fast as host memory there, so it is not the way to the GPU.")
	}
}
