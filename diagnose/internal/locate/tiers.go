package locate

import (
	"math"
	"slices"

	"linktest/diagnose/internal/fabric"
)

const (
	// probeEnds are compared with each other to learn the noise before anything else is read.
	probeEnds = 16
	// maxTierNoise is the scatter beyond which no tier can be told from chance.
	maxTierNoise = 0.12
	// maxTiers are looked for: leaves, pods and islands.
	maxTiers = 3
)

// tierFinder groups ends by their times. It reads about one row a group: those
// that the row's end reaches clearly faster than the rest are its neighbours. As
// that compares within a row, a slow host still finds its place.
type tierFinder struct {
	*reader
	noise float64
	items [][]int32 // the ends of each thing to group: single ends at first, then groups
	err   error
}

// inferTiers returns the groups that the times show. It needs rows that are about complete.
func (a *Analysis) inferTiers() (*fabric.Layout, error) {
	layout := &fabric.Layout{}
	if len(a.Hosts) < 4 || a.Run.Settings.Bisection {
		return layout, nil
	}
	t := &tierFinder{reader: &reader{Analysis: a}}
	if !t.probe() {
		return layout, t.err
	}
	for end := range a.Ends {
		t.items = append(t.items, []int32{int32(end)})
	}
	for range maxTiers {
		sets := t.cluster()
		var groups []fabric.Group
		var next [][]int32
		merged, largest := 0, 0
		for _, set := range sets {
			var ends []int32
			for _, item := range set {
				ends = append(ends, t.items[item]...)
			}
			if next = append(next, ends); len(ends) > 1 {
				groups = append(groups, fabric.Group{Ends: ends})
			}
			if len(set) > 1 {
				merged, largest = merged+1, max(largest, len(set))
			}
		}
		// One large group among loners is the good hosts among the bad.
		if merged == 0 || merged == 1 && (3*largest > len(t.items) || len(layout.Levels) > 0) || t.err != nil {
			break
		}
		layout.AddLevel(len(a.Ends), groups)
		if t.items = next; merged == 1 {
			break
		}
	}
	return layout, t.err
}

// timesFrom returns the logarithm of the best time from an end to each other, or NaN.
func (t *tierFinder) timesFrom(end int32) []float32 {
	times := slices.Repeat([]float32{float32(math.NaN())}, len(t.Ends))
	if t.err == nil {
		t.err = t.read(t.Ends[end].Ranks[0], false)
	}
	for i := range t.row {
		if c := &t.row[i]; timed(c) && t.HostOf[c.To] != t.Ends[end].Host {
			if q, x := t.endOf[c.To], float32(math.Log(c.Mean)); !(times[q] < x) {
				times[q] = x
			}
		}
	}
	return times
}

func known(x float32) bool { return !math.IsNaN(float64(x)) }

// probe measures the noise, and says whether it is low and the rows full enough.
func (t *tierFinder) probe() bool {
	n := min(probeEnds, len(t.Ends))
	var edges []edge
	for i := range n {
		from := int32(i * len(t.Ends) / n)
		times := t.timesFrom(from)
		for k := range n {
			if to := int32(k * len(t.Ends) / n); known(times[to]) {
				edges = append(edges, edge{from: from, to: to, x: times[to]})
			}
		}
	}
	t.noise = asymmetry(edges)
	return t.err == nil && 10*len(edges) >= 6*n*(n-1) && t.noise < maxTierNoise
}

// distances returns the time from an item to each other. Between groups it is a low
// quantile, so that slow members do not move a group.
func (t *tierFinder) distances(item int) []float32 {
	times := t.timesFrom(t.items[item][0])
	distances := make([]float32, len(t.items))
	var values []float32
	for i, ends := range t.items {
		values = values[:0]
		for _, end := range ends {
			if known(times[end]) && i != item {
				values = append(values, times[end])
			}
		}
		distances[i] = float32(quantile(values, 0.3))
	}
	return distances
}

// neighbours returns the items in the fastest heap of distances, and whether a gap sets them apart from at least as many others.
func (t *tierFinder) neighbours(distances []float32) (near []int, apart bool) {
	values := slices.DeleteFunc(slices.Clone(distances), func(x float32) bool { return !known(x) })
	if len(values) == 0 {
		return nil, false
	}
	reach := float32(max(3.3*t.noise, 0.6*t.least))
	limit := slices.Min(values) + reach
	var sum float32
	for size := -1; size != len(near); {
		size, near, sum = len(near), near[:0], 0
		for i, x := range distances {
			if x <= limit {
				near, sum = append(near, i), sum+x
			}
		}
		limit = max(limit, sum/float32(len(near))+reach)
	}
	doubtful := 0
	for _, x := range values {
		if x > limit && x <= limit+reach/4 {
			doubtful++
		}
	}
	return near, 2*len(near) < len(values)+1 && 5*doubtful <= len(values)-len(near)
}

// cluster returns the items in sets; one that has no neighbours is alone in its.
func (t *tierFinder) cluster() [][]int {
	setOf := slices.Repeat([]int{-1}, len(t.items))
	claims := make([]int, len(t.items))
	passed := make([]bool, len(t.items))
	sets := 0
	for item := range t.items {
		if setOf[item] >= 0 || passed[item] {
			continue
		}
		near, apart := t.neighbours(t.distances(item))
		if !apart {
			for _, other := range near {
				passed[other] = true
			}
			continue
		}
		set := majority(near, setOf)
		if set < 0 {
			if !t.vouched(item, near) {
				continue
			}
			set, sets = sets, sets+1
			for _, other := range near {
				if claims[other]++; setOf[other] < 0 {
					setOf[other] = set
				}
			}
		}
		setOf[item] = set
	}
	members := make([][]int, sets)
	for item, set := range setOf {
		if set >= 0 {
			members[set] = append(members[set], item)
		}
	}
	for item, n := range claims {
		if n > 1 {
			setOf[item] = t.closest(item, members)
		}
	}
	clear(members)
	for item, set := range setOf {
		if set < 0 {
			members = append(members, []int{item})
		} else {
			members[set] = append(members[set], item)
		}
	}
	return slices.DeleteFunc(members, func(set []int) bool { return len(set) == 0 })
}

// majority returns the set that holds more than half of the items, or -1.
func majority(items, setOf []int) int {
	votes := map[int]int{}
	for _, item := range items {
		if votes[setOf[item]]++; 2*votes[setOf[item]] > len(items) {
			return setOf[item]
		}
	}
	return -1
}

// vouched says whether one of an item's neighbours has the same neighbours, as collisions under load would not give.
func (t *tierFinder) vouched(item int, near []int) bool {
	witness := near[len(near)/2]
	theirs, _ := t.neighbours(t.distances(witness))
	var shared count
	for _, other := range near {
		if other == witness {
			other = item
		}
		_, found := slices.BinarySearch(theirs, other)
		shared.add(found)
	}
	return shared.share() >= 0.8 || len(near) >= 2 && shared.slow >= shared.n-1
}

// closest returns the set whose members an item reaches fastest.
func (t *tierFinder) closest(item int, members [][]int) int {
	distances := t.distances(item)
	best, shortest := -1, math.Inf(1)
	for set, items := range members {
		var values []float32
		for _, other := range items {
			if known(distances[other]) {
				values = append(values, distances[other])
			}
		}
		if d := quantile(values, 0.3); d < shortest {
			best, shortest = set, d
		}
	}
	return best
}

// loosen finds the ends that inference has put into a wrong group, as it may where tiers
// lie close: slow with several of their supposed neighbours, and normal with far ends.
// Their cells all count as far from then on. It reports whether there are any.
func (a *Analysis) loosen(n *norms) bool {
	if a.Layout.Map != nil || len(a.Layout.Groups) == 0 {
		return false
	}
	far := make([]count, len(a.Ends))
	for i := range a.cells.network {
		if e := &a.cells.network[i]; e.class == farthest {
			far[a.endOf[e.from]].add(n.isSlow(e))
			far[a.endOf[e.to]].add(n.isSlow(e))
		}
	}
	near := make([][maxTiers]count, len(a.Ends))
	partners := make([]variety, len(a.Ends))
	for i := range a.cells.network {
		e := &a.cells.network[i]
		p, q := a.endOf[e.from], a.endOf[e.to]
		if e.class == farthest || far[p].share() > 0.9 || far[q].share() > 0.9 {
			continue
		}
		slow := n.isSlow(e) && !e.spiky && float64(e.x) < n[farthest].base+n[farthest].cut
		for _, ends := range [2][2]int32{{p, q}, {q, p}} {
			if near[ends[0]][e.class-sameLeaf].add(slow); slow {
				partners[ends[0]].see(ends[1])
			}
		}
	}
	a.loose = make([]bool, len(a.Ends))
	for end := range a.loose {
		a.loose[end] = partners[end].several && slices.ContainsFunc(near[end][:], func(c count) bool { return c.slow >= 3 && c.share() >= 0.2 })
	}
	for _, edges := range [][]edge{a.cells.network, a.cells.outliers, a.cells.failedSample} {
		for i := range edges {
			edges[i].class = a.class(edges[i].from, edges[i].to)
		}
	}
	return slices.Contains(a.loose, true)
}
