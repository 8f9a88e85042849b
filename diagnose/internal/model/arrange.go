package model

import (
	"net/netip"

	"linktest/diagnose/internal/fabric"
	"linktest/results"
)

// place arranges the ends by the best knowledge there is: traced paths, then the map.
func (a *Analysis) place() {
	a.Layout = &fabric.Layout{}
	if a.sweep.Adaptive && a.Router != nil {
		a.Router, a.RoutesDoubt = nil, "adaptive routing may have spread the packets"
	}
	if !a.sweep.Adaptive && a.Router == nil {
		a.traces = fabric.Discover(a.paths(), a.endOf, len(a.Ends), a.PortNames)
	}
	if a.traces != nil {
		a.Layout, a.Cables, a.Routed = a.traces.Layout, a.traces.Cables, true
		return
	}
	if len(a.sweep.Paths) > 0 && a.placeBySubnet() || a.Map == nil {
		return
	}
	layout := a.Place(a.Map, a.Ends)
	// Slurm often gets one switch for all nodes from sites that have many.
	tells := len(layout.Groups) > 1 || a.Map.Cabled && layout.Placed == len(a.Ends)
	if tells && !layout.Guessed {
		a.Layout = layout
	}
	a.Unplaced = layout.Guessed
	switch {
	case a.Router == nil:
	case a.Layout.Map == nil || !layout.Exact:
		a.Router, a.RoutesDoubt = nil, "the run's adapters or LIDs do not match the topology"
	default:
		a.Cables, a.underRate = a.Router.Cables(), map[[2]string]bool{}
		for _, slow := range a.Layout.UnderRate(1 + a.Threshold) {
			a.underRate[slow.Ports] = true
		}
	}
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

// placeBySubnet takes each subnet for a leaf, where flows are routed and no router answers.
// It reports whether that tells anything.
func (a *Analysis) placeBySubnet() bool {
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
		return false
	}
	a.Layout.AddLevel(len(a.Ends), leaves)
	a.Routed = true
	return true
}
