package place

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"linktest/cgo"
	"linktest/internal/facts/machine"
	"linktest/results"
)

// rail is the same port on every host.
type rail struct {
	name string
	slot pciSlot // where most hosts have it
}

// pciSlot is a port by its place. Names move up when an adapter before it is missing.
type pciSlot struct{ address, port string }

func slotOf(h *results.Host, device string) pciSlot {
	port := portNamed(h, device)
	if port == nil || len(port.PCIe) == 0 {
		return pciSlot{}
	}
	return pciSlot{port.PCIe.Device().Address, machine.PortNumber(port.Name)}
}

// rails returns the adapters that at least half of the hosts have.
func (pl *placer) rails(m *mode) []rail {
	hosts, inSlot := map[string]int{}, map[rail]int{}
	commonest := map[string]rail{}
	for host, ranks := range pl.hosts {
		r := &pl.ranks[ranks[0]]
		for _, device := range m.usable(host, r.Modes[m.index].Devices, pl.Excluded) {
			seen := rail{device.Name, slotOf(r.Described, device.Name)}
			hosts[seen.name]++
			inSlot[seen]++
			if inSlot[seen] > inSlot[commonest[seen.name]] {
				commonest[seen.name] = seen
			}
		}
	}
	var rails []rail
	for _, name := range slices.SortedFunc(maps.Keys(hosts), machine.CompareNames) {
		r := commonest[name]
		renamed := r.slot != pciSlot{} && slices.ContainsFunc(rails, func(other rail) bool {
			return other.slot == r.slot
		})
		if name != "" && 2*hosts[name] >= len(pl.hosts) && !renamed {
			rails = append(rails, r)
		}
	}
	return rails
}

func (pl *placer) railLanes(m *mode) []Lane {
	rails := pl.rails(m)
	lanes := make([]Lane, len(rails))
	for i, rail := range rails {
		lanes[i] = pl.newLane(m, rail.name)
	}
	for host, ranks := range pl.hosts {
		for _, rank := range ranks {
			r := &pl.ranks[rank]
			surveyed := r.Modes[m.index]
			for i, device := range matchRails(rails, r.Described, m.usable(host, surveyed.Devices, pl.Excluded)) {
				if device == nil || surveyed.Problem != "" {
					lanes[i].Problems[rank] = cmp.Or(surveyed.Problem,
						fmt.Sprintf("its adapter %s is missing or not active", rails[i].name))
					continue
				}
				lanes[i].Devices[rank], lanes[i].ports[rank] = device, portNamed(r.Described, device.Name)
			}
		}
	}
	return lanes
}

// matchRails finds each rail's device: by its place, else by its name, else in order, for a host of another build.
func matchRails(rails []rail, h *results.Host, devices []*cgo.Device) []*cgo.Device {
	matched := make([]*cgo.Device, len(rails))
	for _, fits := range []func(rail, *cgo.Device) bool{
		func(r rail, d *cgo.Device) bool { return r.slot != pciSlot{} && r.slot == slotOf(h, d.Name) },
		func(r rail, d *cgo.Device) bool { return r.name == d.Name },
		func(r rail, _ *cgo.Device) bool { return portNamed(h, r.name) == nil || portNamed(h, r.name).Up },
	} {
		for i, rail := range rails {
			if matched[i] != nil {
				continue
			}
			if found := slices.IndexFunc(devices, func(d *cgo.Device) bool { return fits(rail, d) }); found >= 0 {
				matched[i] = devices[found]
				devices = slices.Delete(devices, found, found+1)
			}
		}
	}
	return matched
}
