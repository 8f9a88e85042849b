package model

import (
	"cmp"
	"math"
	"slices"

	"linktest/diagnose/internal/fabric"
)

// inferGroups finds the sets of ends that are faster among themselves. Without a
// map they stand in for switches; with one they correct and complete it.
func (s *Study) inferGroups() {
	if s.Routed || !OnNetwork(s.sweep) {
		return
	}
	levels, nearest := s.cluster()
	if s.Layout.Map != nil {
		if len(levels) > 0 {
			s.reconcile(levels[0])
			s.addOmittedTier(levels[len(levels)-1])
		}
		return
	}
	for _, sets := range levels {
		s.Layout.AddLevel(len(s.Ends), withUngrouped(sets, nearest))
	}
	if len(levels) > 0 {
		grouped := indexSets(levels[0])
		s.ungrouped = map[int32]bool{}
		for end := range int32(len(s.Ends)) {
			_, known := grouped[end]
			s.ungrouped[end] = !known
		}
	}
}

// cluster joins ends by their fastest flows first (single linkage), and cuts wherever the times leave a
// gap. It returns the sets of two or more ends at each cut, and each end's fastest partner or -1.
func (s *Study) cluster() (levels [][][]int32, nearest []int32) {
	type edge struct {
		a, b       int32
		time, sure float64 // sure is without the slack
	}
	edges := make([]edge, 0, len(s.flows))
	for i := range s.flows {
		f := &s.flows[i]
		if m := f.best(); m != nil {
			edges = append(edges, edge{s.endOf[f.from], s.endOf[f.to], m.time, m.time - s.coreWait(f, m, math.Inf(1))})
		}
	}
	slices.SortFunc(edges, func(p, q edge) int { return cmp.Compare(p.time, q.time) })
	sets := fabric.NewSets(len(s.Ends))
	nearest = slices.Repeat([]int32{-1}, len(s.Ends))
	gap := math.Exp(max(math.Log1p(s.Threshold)/2, 2*s.Noise))
	last, merged := math.Inf(1), false
	for _, e := range edges {
		if sets.Find(e.a) == sets.Find(e.b) {
			continue
		}
		if e.sure > last*gap && merged {
			if groups := sets.Groups(); len(groups) > 1 {
				levels, merged = append(levels, groups), false
			}
		}
		// An end that joins by itself makes no new level.
		merged = merged || len(levels) == 0 || nearest[e.a] >= 0 && nearest[e.b] >= 0
		if nearest[e.a] < 0 {
			nearest[e.a] = e.b
		}
		if nearest[e.b] < 0 {
			nearest[e.b] = e.a
		}
		sets.Join(e.a, e.b)
		last = e.time
	}
	// Sets between which nothing worked are the farthest apart of all.
	if groups := sets.Groups(); len(groups) > 1 && merged && s.anyFailed() {
		levels = append(levels, groups)
	}
	return nested(levels), nearest
}

// nested leaves out the levels that do not merge groups of the one below.
func nested(levels [][][]int32) [][][]int32 {
	var kept [][][]int32
	for _, level := range levels {
		// More groups than below are late arrivals, such as the hosts of a slow leaf, and belong to the same level.
		if n := len(kept); n > 0 && len(level) >= len(kept[n-1]) {
			kept = kept[:n-1]
		}
		kept = append(kept, level)
	}
	return kept
}

// withUngrouped puts each end that is in no set, such as a slow host, with its fastest partner.
func withUngrouped(sets [][]int32, nearest []int32) []fabric.Group {
	groups := make([]fabric.Group, len(sets))
	setOf := indexSets(sets)
	for end := range int32(len(nearest)) {
		at := end
		for hops := 0; at >= 0 && hops < 8; at, hops = nearest[at], hops+1 {
			if set, known := setOf[at]; known {
				groups[set].Ends = append(groups[set].Ends, end)
				break
			}
		}
	}
	return groups
}

func indexSets(sets [][]int32) map[int32]int {
	setOf := map[int32]int{}
	for i, set := range sets {
		for _, end := range set {
			setOf[end] = i
		}
	}
	return setOf
}

// reconcile places the ends that the map lacks, and moves a single end whose whole leaf is in another set.
func (s *Study) reconcile(sets [][]int32) {
	setOf := indexSets(sets)
	for _, set := range sets {
		var strangers, members []int32
		for _, end := range set {
			switch {
			case s.Layout.Leaf(end) < 0:
				strangers = append(strangers, end)
			case s.leftBehind(end, setOf):
				strangers, s.Misplaced = append(strangers, end), append(s.Misplaced, end)
			default:
				members = append(members, end)
			}
		}
		oneLeaf := !slices.ContainsFunc(members, func(end int32) bool { return !s.Layout.SameLeaf(end, members[0]) })
		switch {
		case len(strangers) == 0:
		case len(members) == 0:
			s.Layout.AddLeaf(strangers)
		case oneLeaf:
			s.Layout.Move(strangers, s.Layout.Leaf(members[0]))
		default:
			s.Layout.Move(strangers, -1)
		}
	}
}

// addOmittedTier makes a group of each set that is several whole leaves, but not all those of their switch.
// Of two sets the larger is only the rest of the cluster.
func (s *Study) addOmittedTier(sets [][]int32) {
	if s.Map.Cabled {
		return
	}
	for i, set := range sets {
		var leaves []int32
		for _, end := range set {
			leaves = append(leaves, s.Layout.Leaf(end))
		}
		slices.Sort(leaves)
		leaves = slices.Compact(leaves)
		isRest := len(sets) == 2 && len(set) > len(sets[1-i])
		// A slow host is in no set, so a leaf counts as whole if no other set has any of it.
		split := slices.ContainsFunc(slices.Concat(slices.Delete(slices.Clone(sets), i, i+1)...), func(end int32) bool {
			return slices.Contains(leaves, s.Layout.Leaf(end))
		})
		if len(leaves) > 1 && leaves[0] >= 0 && !isRest && !split {
			s.Layout.AddTier(leaves)
		}
	}
}

// leftBehind reports whether two or more ends of an end's leaf are in other sets, and none is in its own.
// A map with cables was read from the switches, and is believed.
func (s *Study) leftBehind(end int32, setOf map[int32]int) bool {
	elsewhere := map[int]int{}
	for _, mate := range s.Layout.Groups[s.Layout.Leaf(end)].Ends {
		if set, known := setOf[mate]; known && mate != end {
			elsewhere[set]++
		}
	}
	if s.Map.Cabled || elsewhere[setOf[end]] > 0 {
		return false
	}
	for _, mates := range elsewhere {
		if mates > 1 {
			return true
		}
	}
	return false
}
