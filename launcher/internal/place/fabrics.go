package place

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"linktest/internal/facts/inventory"
	"linktest/internal/facts/machine"
	"linktest/launcher/internal/profile"
	"linktest/results"
)

// offer is the ports of a host that one mode could use.
type offer struct {
	*results.Host
	iface   string         // the one under test
	kept    []int          // indices of Ports
	leftOut map[int]string // why

	// libraryChooses says that the ports only guide the choice of core and GPU.
	// MPI and UCX take the adapter nearest to the core.
	libraryChooses bool
}

// leave moves the ports for which there is a reason from kept to leftOut.
func (o *offer) leave(reason func(index int, port *results.Port) string) {
	var kept []int
	for _, index := range o.kept {
		why := reason(index, &o.Ports[index])
		if why == "" {
			kept = append(kept, index)
			continue
		}
		if o.leftOut == nil {
			o.leftOut = map[int]string{}
		}
		o.leftOut[index] = why
	}
	o.kept = kept
}

func (o *offer) keptPorts() []*results.Port {
	ports := make([]*results.Port, len(o.kept))
	for i, index := range o.kept {
		ports[i] = &o.Ports[index]
	}
	return ports
}

// because returns a reason if it applies.
func because(applies bool, reason string) string {
	if applies {
		return reason
	}
	return ""
}

// narrow keeps the ports that the user chose, or else those of the fastest fabric.
func narrow(offers []*offer, p *profile.Profile) {
	var open []*offer
	for _, o := range offers {
		o.leave(func(_ int, port *results.Port) string {
			return because(machine.Named(p.Excluded, port.Name), inventory.Excluded)
		})
		carries := func(port *results.Port) bool { return slices.Contains(port.Interfaces, o.iface) }
		switch {
		case len(p.Devices) > 0:
			o.leave(func(_ int, port *results.Port) string {
				return because(!machine.Named(p.Devices, port.Name), notNamed)
			})
		case len(p.Interfaces) > 0 && slices.ContainsFunc(o.keptPorts(), carries):
			o.leave(func(_ int, port *results.Port) string { return because(!carries(port), "not behind --interface") })
		default:
			open = append(open, o)
		}
	}
	leaveInternal(open)
	leaveServicePorts(open)
	leaveOtherFabrics(open, p.Rails)
}

const notNamed = "not named by --device"

// leaveInternal leaves out the ports that manage a host's own switches. Where their product data cannot be
// read, they show by their LIDs: no two ports of one fabric have the same, and these have it on every host.
func leaveInternal(offers []*offer) {
	type slot struct{ name, model, subnet string }
	type address struct {
		slot
		lid int
	}
	slotOf := func(port *results.Port) slot { return slot{port.Name, port.Model, port.Subnet} }
	inSlot, withLID := map[slot]int{}, map[address]int{}
	counted := map[string]bool{} // containers on one machine show the same port
	for _, o := range offers {
		for _, index := range o.kept {
			port, detail := &o.Ports[index], &o.Details[index]
			if detail.LID == 0 || counted[detail.GUID] {
				continue
			}
			counted[detail.GUID] = true
			inSlot[slotOf(port)]++
			withLID[address{slotOf(port), detail.LID}]++
		}
	}
	for _, o := range offers {
		o.leave(func(index int, port *results.Port) string {
			sharing := withLID[address{slotOf(port), o.Details[index].LID}]
			repeats := sharing > 1 && 2*sharing > inSlot[slotOf(port)]
			if port.Internal {
				return "for managing switches only"
			}
			return because(repeats, inventory.Internal)
		})
	}
}

// leaveServicePorts leaves out storage and management ports that seem to be on the fabric of the compute ports.
// Two InfiniBand fabrics may well have the same prefix and manager's LID, and Ethernet ports state no fabric at all.
//
// A port counts with the best rate that any host has in its place, and one that is merely half as fast as its
// siblings stays: either may be the fault that the user is looking for.
func leaveServicePorts(offers []*offer) {
	type slot struct{ name, model string }
	usual := map[slot]float64{}
	for _, o := range offers {
		for _, port := range o.keptPorts() {
			usual[slot{port.Name, port.Model}] = max(usual[slot{port.Name, port.Model}], port.Rate)
		}
	}
	rate := func(port *results.Port) float64 { return usual[slot{port.Name, port.Model}] }
	for _, o := range offers {
		o.leave(func(_ int, port *results.Port) string {
			return because(strings.HasPrefix(port.Name, "mlx5_an"), "Azure's front-end network, so "+inventory.ForService)
		})
		siblings := func(port *results.Port) []*results.Port {
			return slices.DeleteFunc(o.keptPorts(), func(other *results.Port) bool {
				return fabricOf(other) != fabricOf(port)
			})
		}
		o.leave(func(_ int, port *results.Port) string {
			all := siblings(port)
			near := 0
			for _, other := range all {
				if inventory.BesideGPU(o.Hardware, other) {
					near++
				}
			}
			return because(2*near > len(all) && !inventory.BesideGPU(o.Hardware, port),
				"not beside a GPU, so "+inventory.ForService)
		})
		o.leave(func(_ int, port *results.Port) string {
			best := slices.MaxFunc(siblings(port), func(a, b *results.Port) int {
				return cmp.Compare(rate(a), rate(b))
			})
			otherKind := port.Model != best.Model && rate(port) < rate(best)
			farSlower := port.LinkLayer == machine.Ethernet && 2*rate(port) < rate(best)
			return because(port.Physical && (otherKind || farSlower),
				"slower than the other ports, so "+inventory.ForService)
		})
	}
}

// wire is the same for the SR-IOV functions that share a port, each of which states its full rate.
func wire(port *results.Port) string {
	function := cmp.Or(port.Settings[machine.PhysicalFunction], port.PCIe.Device().Address, port.Name)
	return function + ":" + machine.PortNumber(port.Name)
}

// fabricID is the same for ports that may reach each other.
type fabricID struct{ linkLayer, subnet string }

func fabricOf(port *results.Port) fabricID { return fabricID{port.LinkLayer, port.Subnet} }

func (id fabricID) String() string { return strings.TrimSpace(id.linkLayer + " " + id.subnet) }

// fabric sums up the ports that all hosts have on one.
type fabric struct {
	fabricID
	names        map[string]bool
	hosts, ports int
	reach        int     // hosts, with those whose port for it is down or in another subnet
	top          float64 // the highest rate
	besideGPUs   bool
}

func (f *fabric) perHost() int { return (f.ports + f.hosts/2) / f.hosts }

// planeOf reports whether two fabrics are built alike, as the rails of a cluster are if each is a subnet of its own.
func (f *fabric) planeOf(g *fabric) bool {
	return f.linkLayer == g.linkLayer && f.top == g.top && f.besideGPUs == g.besideGPUs && f.perHost() == g.perHost()
}

func (f *fabric) hasPlaceOn(h *results.Hardware) bool {
	for i := range h.Ports {
		if h.Ports[i].LinkLayer == f.linkLayer && f.names[h.Ports[i].Name] {
			return true
		}
	}
	return false
}

func gatherFabrics(offers []*offer) []*fabric {
	byID := map[fabricID]*fabric{}
	var fabrics []*fabric
	for _, o := range offers {
		seen, wires := map[*fabric]bool{}, map[string]bool{}
		for _, port := range o.keptPorts() {
			f := byID[fabricOf(port)]
			if f == nil {
				f = &fabric{fabricID: fabricOf(port), names: map[string]bool{}}
				byID[f.fabricID] = f
				fabrics = append(fabrics, f)
			}
			if !seen[f] {
				seen[f] = true
				f.hosts++
			}
			f.names[port.Name] = true
			if !wires[wire(port)] {
				wires[wire(port)] = true
				f.ports++
			}
			f.top = max(f.top, cmp.Or(port.Rate, machine.AssumedRate))
			f.besideGPUs = f.besideGPUs || inventory.BesideGPU(o.Hardware, port)
		}
	}
	for _, o := range offers {
		for _, f := range fabrics {
			onIt := slices.ContainsFunc(o.keptPorts(), func(port *results.Port) bool {
				return fabricOf(port) == f.fabricID
			})
			if onIt || f.hasPlaceOn(o.Hardware) {
				f.reach++
			}
		}
	}
	return fabrics
}

// fastest returns the fabric with the highest sum of rates, its planes included, and then those planes.
// One that a good part of the hosts are not on, such as that of the GPU nodes in a mixed job, is passed over.
// So is Ethernet beside InfiniBand, unless it is the GPUs' own: several ports for storage may well add up to more.
func fastest(fabrics []*fabric) []*fabric {
	const leastReach = 0.75 // of the widest fabric's
	widest := slices.MaxFunc(fabrics, func(f, g *fabric) int { return f.reach - g.reach }).reach
	fabrics = slices.DeleteFunc(slices.Clone(fabrics), func(f *fabric) bool {
		return float64(f.reach) < leastReach*float64(widest)
	})
	if slices.ContainsFunc(fabrics, func(f *fabric) bool { return f.linkLayer == machine.InfiniBand }) {
		fabrics = slices.DeleteFunc(fabrics, func(f *fabric) bool { return f.linkLayer == machine.Ethernet && !f.besideGPUs })
	}
	planes := func(f *fabric) []*fabric {
		return slices.DeleteFunc(slices.Clone(fabrics), func(g *fabric) bool { return !f.planeOf(g) })
	}
	total := map[*fabric]float64{}
	for _, f := range fabrics {
		for _, plane := range planes(f) {
			total[f] += plane.top * float64(plane.perHost()) // a slow or dead port must not tip the choice
		}
	}
	ethernet := func(f *fabric) int { return strings.Count(f.linkLayer, machine.Ethernet) }
	slices.SortStableFunc(fabrics, func(f, g *fabric) int {
		return cmp.Or(cmp.Compare(total[g], total[f]), ethernet(f)-ethernet(g))
	})
	return planes(fabrics[0])
}

// leaveOtherFabrics keeps one fabric, or if every rail gets a sweep of its own, all its planes. A host that is not on
// it keeps the subnet that it has in its place, if any: a router may join the two, which only the test can show.
func leaveOtherFabrics(offers []*offer, rails bool) {
	fabrics := gatherFabrics(offers)
	if len(fabrics) == 0 {
		return
	}
	planes := fastest(fabrics)
	reasons := map[fabricID]string{}
	for _, f := range fabrics {
		reasons[f.fabricID] = fmt.Sprintf("%s (%v)", inventory.OtherFabric, f.fabricID)
	}
	for i, plane := range planes {
		reasons[plane.fabricID] = because(i > 0 && !rails,
			fmt.Sprintf("on a rail of its own (%v), which --rails tests", plane.fabricID))
	}
	for _, o := range offers {
		ports := o.keptPorts()
		var routed fabricID
		onIt := slices.ContainsFunc(ports, func(port *results.Port) bool { return reasons[fabricOf(port)] == "" })
		alike := slices.IndexFunc(ports, func(port *results.Port) bool {
			return port.LinkLayer == planes[0].linkLayer && planes[0].names[port.Name]
		})
		if !onIt && alike >= 0 {
			routed = fabricOf(ports[alike])
		}
		o.leave(func(_ int, port *results.Port) string {
			return because(fabricOf(port) != routed, reasons[fabricOf(port)])
		})
	}
}
