package fabric

import "slices"

// Leaf returns the lowest group of an end, or -1 if it has none.
func (l *Layout) Leaf(end int32) int32 {
	if len(l.Levels) == 0 {
		return -1
	}
	return l.Levels[0][end]
}

// SameLeaf reports whether two ends are in one lowest group.
func (l *Layout) SameLeaf(a, b int32) bool { return l.Leaf(a) >= 0 && l.Leaf(a) == l.Leaf(b) }

// Knows reports whether an end is on a switch of the map.
func (l *Layout) Knows(end int32) bool {
	return l.Leaf(end) >= 0 && len(l.Groups[l.Leaf(end)].Switches) > 0
}

// LeafAt returns the group that a switch is the leaf of, or -1.
func (l *Layout) LeafAt(of int) int32 {
	if g, isLeaf := l.leafAt[of]; isLeaf {
		return g
	}
	return -1
}

// Common returns the lowest group that holds two others, or -1.
// For a group that is -1 it returns the root of the other.
func (l *Layout) Common(a, b int32) int32 {
	if a < 0 || b < 0 {
		return l.root(max(a, b))
	}
	for ; a >= 0; a = int32(l.Groups[a].Parent) {
		for g := b; g >= 0; g = int32(l.Groups[g].Parent) {
			if g == a {
				return a
			}
		}
	}
	return -1
}

// root returns the topmost group above another, or -1 if there is none above it.
func (l *Layout) root(g int32) int32 {
	root := int32(-1)
	for g >= 0 && l.Groups[g].Parent >= 0 {
		g = int32(l.Groups[g].Parent)
		root = g
	}
	return root
}

// Children counts the groups right below each group, and under -1 those that are below none.
func (l *Layout) Children() map[int]int {
	children := map[int]int{}
	for _, g := range l.Groups {
		children[g.Parent]++
	}
	return children
}

// AddLeaf makes a group of ends that the map lacks, below its root.
func (l *Layout) AddLeaf(ends []int32) {
	l.Groups = append(l.Groups, Group{Parent: int(l.root(0))})
	l.Move(ends, int32(len(l.Groups)-1))
}

// AddTier puts a group that the map lacks between some leaves and their parent,
// if they have the same and are not all its children.
func (l *Layout) AddTier(leaves []int32) {
	tier := Group{Level: 1, Parent: l.Groups[leaves[0]].Parent}
	for _, leaf := range leaves {
		if l.Groups[leaf].Parent != tier.Parent {
			return
		}
		tier.Ends = append(tier.Ends, l.Groups[leaf].Ends...)
	}
	if l.Children()[tier.Parent] == len(leaves) {
		return
	}
	for _, leaf := range leaves {
		l.Groups[leaf].Parent = len(l.Groups)
	}
	l.Groups = append(l.Groups, tier)
}

// Move puts ends on another leaf, or with -1 on none.
func (l *Layout) Move(ends []int32, leaf int32) {
	for _, end := range ends {
		for g := l.Leaf(end); g >= 0; g = int32(l.Groups[g].Parent) {
			l.Groups[g].Ends = slices.DeleteFunc(l.Groups[g].Ends, func(e int32) bool { return e == end })
		}
		for level := range l.Levels {
			l.Levels[level][end] = -1
		}
		for g := leaf; g >= 0; g = int32(l.Groups[g].Parent) {
			l.Groups[g].Ends = append(l.Groups[g].Ends, end)
			for level := l.Groups[g].Level; level < len(l.Levels); level++ {
				l.Levels[level][end] = g
			}
		}
	}
}
