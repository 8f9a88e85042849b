package model

import (
	"net/netip"
	"slices"

	"linktest/diagnose/internal/fabric"
	"linktest/results"
)

// place arranges the ends by the best knowledge there is: traced paths, unless a given map contradicts them, then the map.
func (a *Analysis) place() {
	a.Layout = &fabric.Layout{}
	paths := a.paths()
	a.Varying = a.Varying || probesVary(paths)
	pathless := a.Varying || a.Adaptive || a.sweep.Adaptive
	if pathless && a.Router != nil {
		a.Router, a.RoutesDoubt = nil, "a pair has no one path, as with adaptive routing or hash-based forwarding"
	}
	mapped := a.placeInMap()
	given := a.MapGiven && mapped != nil
	if a.Router == nil && len(paths) > 0 {
		traces := fabric.Discover(paths, a.endOf, len(a.Ends), a.PortNames, pathless)
		a.TracesDoubt, a.width = traces.Doubt, traces.Width
		switch {
		case traces.Layout == nil:
		case given && mapped.Splits(traces.Layout):
			a.TracesDoubt = fabric.OtherLeaves
		default:
			a.Layout, a.Cables, a.Routed, a.Unplaced = traces.Layout, traces.Cables, true, nil
			if len(a.Cables) > 0 {
				a.traces = traces
			}
			return
		}
	}
	// Slurm's tree is of another network if one of its leaves is in several subnets.
	if subnets := a.bySubnet(); subnets != nil && !given && (mapped == nil || subnets.Splits(mapped)) {
		a.Layout, a.Routed = subnets, true
		return
	}
	if mapped != nil {
		a.Layout, a.Routed = mapped, len(paths) > 0
	}
	switch {
	case a.Router == nil:
	case mapped == nil || !mapped.Exact:
		a.Router, a.RoutesDoubt = nil, "the run's adapters or LIDs do not match the topology"
	default:
		a.Cables, a.underRate = slices.Clip(a.Router.Cables), map[[2]string]bool{}
		for _, slow := range a.Layout.UnderRate(1 + a.Threshold) {
			a.underRate[slow.Ports] = true
		}
	}
}

// placeInMap returns the ends' places in the map, or nil if that tells nothing of their switches.
func (a *Analysis) placeInMap() *fabric.Layout {
	if a.Map == nil || a.Map.Racks {
		return nil
	}
	layout := a.Place(a.Map, a.Ends)
	a.Unplaced = layout.Guessed
	layout = layout.WithoutGuesses()
	// Slurm often gets one switch for all nodes from sites that have many.
	if len(layout.Groups) > 1 || a.Map.Cabled && layout.Placed == len(a.Ends) {
		return layout
	}
	return nil
}

// paths returns the traces of the sweep. Those of several streams show too little, and get the whole lane's.
func (a *Analysis) paths() []results.Path {
	if a.sweep.Streams <= 1 {
		return a.sweep.Paths
	}
	var paths []results.Path
	for i := range a.Run.Sweeps {
		if other := &a.Run.Sweeps[i]; SameLane(other, a.sweep) {
			paths = append(paths, other.Paths...)
		}
	}
	return paths
}

// SameLane reports whether the flows of two sweeps take the same paths.
func SameLane(a, b *results.Sweep) bool { return a.Mode == b.Mode && a.Rail == b.Rail }

// bySubnet takes each subnet for a leaf. It returns nil if that tells nothing.
func (a *Analysis) bySubnet() *fabric.Layout {
	var leaves []fabric.Group
	index := map[netip.Prefix]int{}
	for e := range a.Ends {
		subnet := a.Ends[e].Subnet
		if !subnet.IsValid() {
			continue
		}
		if _, known := index[subnet]; !known {
			index[subnet], leaves = len(leaves), append(leaves, fabric.Group{})
		}
		leaves[index[subnet]].Ends = append(leaves[index[subnet]].Ends, int32(e))
	}
	// Where routes lead right up to the hosts, each has a subnet of its own.
	if len(leaves) < 2 || 2*len(leaves) > len(a.Ends) {
		return nil
	}
	layout := &fabric.Layout{}
	layout.AddLevel(len(a.Ends), leaves)
	return layout
}
