package locate

import (
	"cmp"
	"maps"
	"slices"

	"linktest/results"
)

// failed is the least excess among cells that stand at 1 for a failure and 0 for a success.
const failed = 0.5

// blamesPath says whether a failure is one that the path between two ranks can cause for all who take it.
func blamesPath(cause results.Cause) bool {
	return cause != results.Corrupt && cause != results.RankLost && cause != results.NoControl
}

// findFailures explains the failed cells as the slow ones are explained.
func (a *Analysis) findFailures() {
	var unreachable, corrupt, lost []failure
	for _, c := range a.cells.failures {
		switch {
		case blamesPath(c.cause):
			unreachable = append(unreachable, c)
		case c.cause == results.Corrupt:
			corrupt = append(corrupt, c)
		case a.active(c.from) && a.active(c.to):
			// Else the rank's own state tells of it.
			lost = append(lost, c)
		}
	}
	if len(unreachable) > 0 {
		a.Failures, unreachable = a.wideFailures(unreachable)
	}
	for _, cells := range [][]failure{unreachable, corrupt, lost} {
		a.Failures = append(a.Failures, a.narrowFailures(cells)...)
	}
	a.mergeIslands()
	for _, s := range a.Failures {
		s.Status = Clear
		slices.Sort(s.Steps)
		s.Steps = slices.Compact(s.Steps)
	}
}

// mergeIslands replaces unreachable ends that reach each other in a probe by
// the way up that they share.
func (a *Analysis) mergeIslands() {
	cutOff := map[int32]*Suspect{}
	for _, s := range a.Failures {
		if s.Shape == AnEnd && s.Causes[results.Corrupt]+s.Causes[results.RankLost] == 0 && !a.active(int32(a.Ends[s.Ends[0]].Ranks[0])) {
			cutOff[s.Ends[0]] = s
		}
	}
	islands := map[int32]*Suspect{} // by leaf
	for i := range a.sweep.Retests {
		t := &a.sweep.Retests[i]
		if !IsCell(t, len(a.HostOf)) || !timed(&t.Cell) || a.HostOf[t.From] == a.HostOf[t.Cell.To] {
			continue
		}
		ends := [2]int32{a.endOf[t.From], a.endOf[t.Cell.To]}
		if cutOff[ends[0]] == nil || cutOff[ends[1]] == nil {
			continue
		}
		leaf := int32(-1)
		if levels := a.Layout.Levels; len(a.Layout.Groups) > 1 && levels[0][ends[0]] == levels[0][ends[1]] {
			leaf = levels[0][ends[0]]
		}
		if islands[leaf] == nil {
			islands[leaf] = &Suspect{Shape: AnUplink, Causes: map[results.Cause]int{}, Examples: cutOff[ends[0]].Examples}
			if a.Failures = append(a.Failures, islands[leaf]); leaf >= 0 {
				islands[leaf].Groups = []int{int(leaf)}
			}
		}
		for _, end := range ends {
			if k := slices.Index(a.Failures, cutOff[end]); k >= 0 {
				island := islands[leaf]
				island.Ends, island.Steps = append(island.Ends, end), append(island.Steps, cutOff[end].Steps...)
				for cause, n := range cutOff[end].Causes {
					island.Causes[cause] += n
				}
				a.Failures = slices.Delete(a.Failures, k, k+1)
			}
		}
	}
	a.Failures = slices.DeleteFunc(a.Failures, func(s *Suspect) bool { return len(s.Causes) == 0 })
}

// wideFailures finds the switches, uplinks, hosts and cables through which cells fail, and returns the cells left over.
func (a *Analysis) wideFailures(cells []failure) ([]*Suspect, []failure) {
	edges := slices.Concat(a.cells.network, a.cells.failedSample)
	for i := range a.cells.network {
		edges[i].x, edges[i].spiky = 0, false
	}
	slices.SortFunc(edges, byRanks)
	n := &norms{}
	for class := range n {
		n[class] = norm{least: failed, cut: failed}
	}
	f := a.newField(edges, n)
	f.routed = a.slow.routed
	f.findWide()
	f.findPartialUplinks()
	var found []*Suspect
	cells = slices.DeleteFunc(cells, func(c failure) bool {
		if found = f.covering(found[:0], c.from, c.to, &f.lanes); len(found) > 0 {
			slices.MinFunc(found, func(p, q *Suspect) int { return p.order - q.order }).noteFailure(c)
		}
		return len(found) > 0
	})
	return slices.DeleteFunc(f.suspects, func(s *Suspect) bool { return s.Causes == nil }), cells
}

func (s *Suspect) noteFailure(c failure) {
	if s.Causes == nil {
		s.Causes, s.Examples = map[results.Cause]int{}, nil
	}
	if s.Causes[c.cause]++; len(s.Examples) < maxExamples {
		s.Examples = append(s.Examples, [2]int{int(c.from), int(c.to)})
	}
	s.Steps = append(s.Steps, c.step)
}

// narrowFailures blames an end that fails with three others or was set aside, and else the pairs.
func (a *Analysis) narrowFailures(cells []failure) []*Suspect {
	pairs := map[[2]int32][]failure{}
	partners := map[int32][]int32{}
	for _, c := range cells {
		p, q := min(a.endOf[c.from], a.endOf[c.to]), max(a.endOf[c.from], a.endOf[c.to])
		if pairs[[2]int32{p, q}] == nil && p != q {
			partners[p], partners[q] = append(partners[p], q), append(partners[q], p)
		}
		pairs[[2]int32{p, q}] = append(pairs[[2]int32{p, q}], c)
	}
	var suspects []*Suspect
	take := func(s *Suspect, p, q int32) {
		key := [2]int32{min(p, q), max(p, q)}
		for _, c := range pairs[key] {
			s.noteFailure(c)
		}
		delete(pairs, key)
	}
	byPartners := func(p, q int32) int { return cmp.Or(len(partners[q])-len(partners[p]), int(p-q)) }
	// Where next to nothing works, no host stands out.
	everywhere := len(a.cells.network) == 0 && a.Network()
	for _, end := range slices.SortedFunc(maps.Keys(partners), byPartners) {
		left := slices.DeleteFunc(slices.Clone(partners[end]), func(q int32) bool { return pairs[[2]int32{min(end, q), max(end, q)}] == nil })
		aside := a.Run.Ranks[a.Ends[end].Ranks[0]].State == results.SetAside
		if !everywhere && (len(left) >= 3 || aside && len(left) > 0) {
			s := &Suspect{Shape: AnEnd, Ends: []int32{end}, Partial: true}
			for _, q := range left {
				take(s, end, q)
			}
			suspects = append(suspects, s)
		}
	}
	many := &Suspect{Shape: AScatter, Slow: len(pairs)}
	for _, ends := range slices.SortedFunc(maps.Keys(pairs), func(p, q [2]int32) int { return slices.Compare(p[:], q[:]) }) {
		s := many
		if many.Slow < manyPairs && (!everywhere || many.Slow == 1) {
			s = &Suspect{Shape: APair, Ends: ends[:]}
			suspects = append(suspects, s)
		}
		take(s, ends[0], ends[1])
	}
	if many.Causes != nil {
		suspects = append(suspects, many)
	}
	return suspects
}
