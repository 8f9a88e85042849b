package inventory

import (
	"fmt"
	"slices"

	"linktest/results"
)

// Throttled finds the hosts that have a port whose PCIe link is below what the card can do, and too slow for the port.
// That needs no peers, so it shows when every host has it. Those that differ in their PCIe links are left to Odd.
func (g *Group) Throttled() []*Odd {
	return g.gather(func(v *Variant) (limits []Difference) {
		if slices.ContainsFunc(v.Differences, func(d Difference) bool { return d.Aspect == PCIe && d.Ratio > 1 }) {
			return nil
		}
		for _, port := range v.Hosts[0].Ports {
			link := port.PCIe.Device()
			belowBest := link.Width < link.MaxWidth || link.Speed < link.MaxSpeed
			if carries := capacity(link); port.Adapter() && belowBest && carries > 0 && carries < port.Rate {
				text := fmt.Sprintf("PCIe (%s) holds %s to %s of its %s", Link(link), port.Name, Gigabits(carries),
					Gigabits(port.Rate))
				limits = append(limits, Difference{Aspect: PCIe, Port: port.Name, Text: text})
			}
		}
		return limits
	})
}

// capacity returns the bytes per second that a link carries one way, before the packets' headers.
func capacity(link results.PCIeLink) float64 {
	const thirdGeneration = 8 // GT/s, from which 130 bits carry 128; before, ten carried eight
	coding := 128.0 / 130
	if link.Speed < thirdGeneration {
		coding = 0.8
	}
	return float64(link.Width) * link.Speed * 1e9 / 8 * coding
}
