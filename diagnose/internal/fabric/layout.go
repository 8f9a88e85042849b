package fabric

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// maxHopTable bounds the leaves whose distances are tabulated, at a byte a pair.
const maxHopTable = 4096

// End is an adapter of a host as a run recorded it. Any field may be empty.
type End struct {
	Node, Host string
	Device     string // such as "mlx5_0:1"
	Address    string
	GUID       string // of the port, such as "0x0002c90300fed670"
}

// Group is a set of ends that reach each other without going higher: a leaf, a pod.
type Group struct {
	Switches []int // its topmost ones, as indexes into Map.Switches; none if it was inferred
	Level    int   // 0 for a leaf
	Parent   int   // or -1
	Ends     []int32
}

// Layout arranges the ends of a run in nested groups.
type Layout struct {
	Map     *Map // nil if the groups were inferred from times
	Groups  []Group
	Levels  [][]int32 // by level and end: the group, or -1
	Adapter []int     // by end: index into Map.Adapters, or -1
	Exact   bool      // the adapter of every placed end is certain
	Guessed []int32   // the ends of which even the switch is uncertain
	Placed  int
	exact   []bool        // by end
	widest  int           // the greatest distance within one connected map, which stands for that of an end it lacks
	level   []int         // by switch; -1 for one that the run has no need of
	leafAt  map[int]int32 // by switch: the group that it is the leaf of
	hops    [][]uint8     // between leaves, if cables are known
}

// Distance ranks how far apart two ends are: 0 on one leaf, and at most Farthest.
// Ends at the same distance have equally long routes. The map must know both.
func (l *Layout) Distance(a, b int32) int {
	if l.hops != nil && l.Levels[0][a] >= 0 && l.Levels[0][b] >= 0 {
		return int(l.hops[l.Levels[0][a]][l.Levels[0][b]])
	}
	for level, groups := range l.Levels {
		if groups[a] == groups[b] && groups[a] >= 0 && l.hops == nil {
			return level
		}
	}
	return cmp.Or(l.widest, Farthest)
}

// Farthest is the distance of ends that the map does not connect.
const Farthest = maxLevels

// AddLevel adds a level above the others. Each set of ends becomes a group, unless
// it is one already.
func (l *Layout) AddLevel(ends int, sets []Group) {
	level := slices.Repeat([]int32{-1}, ends)
	for _, set := range sets {
		id := int32(len(l.Groups))
		if len(l.Levels) > 0 {
			below := l.Levels[len(l.Levels)-1]
			if g := below[set.Ends[0]]; g >= 0 && len(l.Groups[g].Ends) == len(set.Ends) {
				id = g
			}
			for _, end := range set.Ends {
				if g := below[end]; g >= 0 && g != id {
					l.Groups[g].Parent = int(id)
				}
			}
		}
		if int(id) == len(l.Groups) {
			set.Level, set.Parent = len(l.Levels), -1
			l.Groups = append(l.Groups, set)
		}
		for _, end := range set.Ends {
			level[end] = id
		}
	}
	l.Levels = append(l.Levels, level)
}

// Place finds the ends in the map and groups them.
func (m *Map) Place(ends []End) *Layout {
	l := &Layout{Map: m}
	byHost, byGUID := map[string][]int{}, map[uint64]int{}
	for i, a := range m.Adapters {
		byHost[ShortName(a.Host)], byGUID[a.GUID] = append(byHost[ShortName(a.Host)], i), i
	}
	delete(byGUID, 0)
	for e, end := range ends {
		candidates := byHost[ShortName(end.Node)]
		if candidates == nil {
			candidates = byHost[ShortName(end.Host)]
		}
		adapter, exact := m.choose(candidates, end)
		if own, found := byGUID[guid(strings.TrimPrefix(end.GUID, "0x"))]; found {
			candidates, adapter, exact = nil, own, lidOf(end) == 0 || lidOf(end) == m.Adapters[own].LID
		}
		l.Adapter, l.exact = append(l.Adapter, adapter), append(l.exact, exact)
		elsewhere := func(other int) bool { return m.Adapters[other].Switch != m.Adapters[adapter].Switch }
		if m.Cabled && !exact && slices.ContainsFunc(candidates, elsewhere) {
			l.Guessed = append(l.Guessed, int32(e))
		}
	}
	l.arrange()
	return l
}

// WithoutGuesses returns a layout in which the ends whose switch is uncertain have no place.
func (l *Layout) WithoutGuesses() *Layout {
	if len(l.Guessed) == 0 {
		return l
	}
	sure := &Layout{Map: l.Map, Adapter: slices.Clone(l.Adapter), exact: l.exact}
	for _, end := range l.Guessed {
		sure.Adapter[end] = -1
	}
	sure.arrange()
	return sure
}

// Splits reports whether the ends of one of another layout's leaves are on several of this one's.
func (l *Layout) Splits(other *Layout) bool {
	for _, group := range other.Groups {
		placed := slices.DeleteFunc(slices.Clone(group.Ends), func(end int32) bool { return l.Leaf(end) < 0 })
		if group.Level == 0 && slices.ContainsFunc(placed, func(end int32) bool { return !l.SameLeaf(end, placed[0]) }) {
			return true
		}
	}
	return false
}

// arrange groups the ends, once each has its adapter.
func (l *Layout) arrange() {
	l.Exact = true
	for end, adapter := range l.Adapter {
		if adapter >= 0 {
			l.Placed++
			l.Exact = l.Exact && l.exact[end]
		}
	}
	l.level = slices.Repeat([]int{-1}, len(l.Map.Switches))
	l.group()
	l.leafAt = map[int]int32{}
	for g, group := range l.Groups {
		if group.Level == 0 {
			l.leafAt[group.Switches[0]] = int32(g)
		}
	}
	if l.Map.hasLinksOnly() && l.Placed > 0 {
		l.measureHops()
	}
}

// hasLinksOnly reports whether the levels of a map follow from its links, and are not declared as in Slurm's tree.
func (m *Map) hasLinksOnly() bool { return m.Cabled || m.Direct }

// ShortName returns a host's name in lower case and without its domain.
func ShortName(host string) string {
	if short, _, _ := strings.Cut(host, "."); strings.Trim(short, "0123456789") != "" {
		host = short
	}
	return strings.ToLower(host)
}

// lidOf returns the LID that a run recorded, or 0.
func lidOf(end End) int {
	lid, _ := strconv.ParseInt(strings.TrimSpace(strings.TrimPrefix(strings.ToLower(end.Address), "lid")), 0, 32)
	return int(lid)
}

// choose picks among a host's adapters the one that an end used.
func (m *Map) choose(candidates []int, end End) (adapter int, exact bool) {
	if len(candidates) == 0 {
		return -1, false
	}
	device, port, _ := strings.Cut(end.Device, ":")
	lid := lidOf(end)
	for _, i := range candidates {
		if a := &m.Adapters[i]; device != "" && a.Device == device && (port == "" || port == strconv.Itoa(a.Port)) {
			return i, lid == 0 || lid == a.LID || !m.Cabled
		}
	}
	for _, i := range candidates {
		if lid != 0 && m.Adapters[i].LID == lid {
			return i, true
		}
	}
	first := slices.MinFunc(candidates, func(a, b int) int { return strings.Compare(m.Adapters[a].Device, m.Adapters[b].Device) })
	return first, len(candidates) == 1 && lid == 0
}

// group climbs from the leaves of the run until one group holds all ends.
func (l *Layout) group() {
	switches := l.Map.Switches
	joined := NewSets(len(switches))
	find := func(s int) int { return int(joined.Find(int32(s))) }
	var reached []int
	for _, a := range l.Adapter {
		if a >= 0 && l.level[l.Map.Adapters[a].Switch] < 0 {
			l.level[l.Map.Adapters[a].Switch] = 0
			reached = append(reached, l.Map.Adapters[a].Switch)
		}
	}
	for level, tops := 0, reached; len(tops) > 0 && level < maxLevels; level++ {
		var sets []Group
		index := map[int]int{}
		for end, a := range l.Adapter {
			if a < 0 {
				continue
			}
			r := find(l.Map.Adapters[a].Switch)
			if _, known := index[r]; !known {
				index[r], sets = len(sets), append(sets, Group{})
			}
			sets[index[r]].Ends = append(sets[index[r]].Ends, int32(end))
		}
		for _, s := range tops {
			set := &sets[index[find(s)]]
			set.Switches = append(set.Switches, s)
		}
		if l.AddLevel(len(l.Adapter), sets); len(sets) == 1 {
			l.widest = level
			return
		}
		tops = nil
		for _, s := range reached {
			for _, link := range switches[s].Links {
				peer := link.Peer
				if l.level[peer] < 0 && (l.Map.hasLinksOnly() ||
					switches[peer].height == level+2 && switches[s].height <= level+1) {
					l.level[peer], tops = level+1, append(tops, peer)
				}
				if l.level[peer] >= 0 {
					joined.Join(int32(peer), int32(s))
				}
			}
		}
		reached = append(reached, tops...)
	}
}

// measureHops tabulates the distances between leaves by cables, which is right
// for a dragonfly or a torus as well as for a tree.
func (l *Layout) measureHops() {
	leaves := int(slices.Max(l.Levels[0])) + 1
	if leaves > maxHopTable {
		return
	}
	l.hops = make([][]uint8, leaves)
	l.widest = 0
	for leaf := range l.hops {
		distances := l.Map.Distances(l.Groups[leaf].Switches[0])
		l.hops[leaf] = slices.Repeat([]uint8{Farthest}, leaves)
		for other := range leaves {
			if d := distances[l.Groups[other].Switches[0]]; d != unconnected {
				l.hops[leaf][other] = uint8(min(d, Farthest))
				l.widest = max(l.widest, min(d, Farthest))
			}
		}
	}
}

// Level returns how far a switch is above the leaves of the run, or -1 if the run has no need of it.
func (l *Layout) Level(of int) int { return l.level[of] }

// Uplinks returns the cables that leave a group upwards, with the switch that each leaves.
func (l *Layout) Uplinks(group int) (from []int, links []Link) {
	for _, s := range l.Groups[group].Switches {
		for _, link := range l.Map.Switches[s].Links {
			if l.level[link.Peer] >= l.level[s] {
				from, links = append(from, s), append(links, link)
			}
		}
	}
	return from, links
}

// Parents returns the names of the switches above one that it is linked to.
func (l *Layout) Parents(of int) []string {
	var names []string
	for _, link := range l.Map.Switches[of].Links {
		if name := l.Map.Switches[link.Peer].Name; l.level[link.Peer] > l.level[of] && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
