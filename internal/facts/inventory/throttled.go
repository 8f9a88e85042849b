package inventory

import (
	"fmt"
	"slices"

	"linktest/internal/facts/machine"
	"linktest/results"
)

// Throttled finds the hosts that have a port whose PCIe path is below what the card can do, and too slow for the port.
// That needs no peers, so it shows when every host has it. Those that differ in their PCIe links are left to Odd.
func (g *Group) Throttled() []*Odd {
	return g.gather(func(v *Variant) (limits []Difference) {
		if slices.ContainsFunc(v.Differences, func(d Difference) bool { return d.Aspect == PCIe && d.Ratio > 1 }) {
			return nil
		}
		for _, port := range v.Hosts[0].Ports {
			own, link := port.PCIe.Device(), Bottleneck(v.Hosts[0].Hardware, port.PCIe)
			belowBest := link.Width < own.MaxWidth || link.Speed < own.MaxSpeed
			if carries := Capacity(link); port.Adapter() && belowBest && carries > 0 && carries < port.Rate {
				state := Link(link)
				if link.Address != own.Address {
					state += " at " + link.Address
				}
				text := fmt.Sprintf("PCIe (%s) holds %s to %s of its %s", state, port.Name, Gigabits(carries),
					Gigabits(port.Rate))
				limits = append(limits, Difference{Aspect: PCIe, Port: port.Name, Text: text})
			}
		}
		return limits
	})
}

// Bottleneck returns the link of a path that carries least, the device's own among equals.
// A virtual machine's bridges state made-up figures, and are passed over.
func Bottleneck(h *results.Hardware, path results.PCIePath) results.PCIeLink {
	least := path.Device()
	if h.Settings[machine.Virtual] == machine.Yes {
		return least
	}
	for _, link := range slices.Backward(path) {
		if carries := Capacity(link); carries > 0 && carries < Capacity(least) {
			least = link
		}
	}
	return least
}

// Capacity returns the bytes per second that a link carries one way, before the packets' headers.
func Capacity(link results.PCIeLink) float64 {
	const thirdGeneration = 8 // GT/s, from which 130 bits carry 128; before, ten carried eight
	coding := 128.0 / 130
	if link.Speed < thirdGeneration {
		coding = 0.8
	}
	return float64(link.Width) * link.Speed * 1e9 / 8 * coding
}

// BuiltFor returns the capacity that a path has when each of its links is at its best.
// A virtual machine hides the slot, so there only the device's lanes are known.
func BuiltFor(h *results.Hardware, path results.PCIePath) float64 {
	best := slices.Clone(path)
	for i, link := range best {
		best[i].Width = link.MaxWidth
		if h.Settings[machine.Virtual] != machine.Yes {
			best[i].Speed = link.MaxSpeed
		}
	}
	return Capacity(Bottleneck(h, best))
}
