package place

import (
	"cmp"
	"slices"

	"linktest/internal/facts/inventory"
	"linktest/internal/facts/machine"
	"linktest/results"
)

// markUntested writes into the hosts' descriptions why ports that are up carry none of the run's data.
// Which port a library takes is not known, so none counts as untested then.
func (pl *placer) markUntested(lanes []Lane) {
	lanes = slices.DeleteFunc(slices.Clone(lanes), func(l Lane) bool { return l.OneHost })
	for host, ranks := range pl.hosts {
		h := pl.ranks[ranks[0]].Described
		used := map[string]bool{}
		libraryChooses := false
		for _, l := range lanes {
			libraryChooses = libraryChooses || l.mode.offers[host].libraryChooses
			for _, rank := range ranks {
				if port := l.ports[rank]; port != nil {
					used[port.Name] = true
				}
				underOtherName := l.Devices[rank] != nil && l.Devices[rank].Fabric &&
					portNamed(h, l.Devices[rank].Name) == nil
				libraryChooses = libraryChooses || underOtherName
			}
		}
		for index := range h.Ports {
			port := &h.Ports[index]
			inUse := used[port.Name] || slices.ContainsFunc(port.Interfaces, func(name string) bool {
				return used[name]
			})
			switch {
			case machine.Named(pl.Excluded, port.Name):
				h.Details[index].Untested = inventory.Excluded
			case port.Adapter() && port.Up && !inUse && !libraryChooses && len(lanes) > 0:
				h.Details[index].Untested = pl.whyUntested(lanes, host, index, port)
			}
		}
	}
}

func (pl *placer) whyUntested(lanes []Lane, host, index int, port *results.Port) (why string) {
	for _, l := range lanes {
		o := l.mode.offers[host]
		switch {
		case slices.Contains(o.kept, index) && l.Rail != "":
			return "no rail, since most hosts lack it"
		case slices.Contains(o.kept, index):
			return "more ports than ranks; --rails tests each"
		}
		why = cmp.Or(why, o.leftOut[index])
	}
	unnamed := len(pl.Devices) > 0 && !machine.Named(pl.Devices, port.Name)
	return cmp.Or(why, because(unnamed, notNamed), "not used by mode "+lanes[0].Name)
}
