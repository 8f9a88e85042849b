package locate

import (
	"cmp"
	"math"
	"slices"

	"linktest/results"
)

const (
	// minPasses give a cell a norm of its own.
	minPasses = 4
	// keptDips bounds the dips of a sweep in memory; the deepest stay.
	keptDips = 1 << 19
	// maxDipSuspects are named.
	maxDipSuspects = 16
)

// dip is a pass in which a cell was steadily slower than it mostly is.
type dip struct {
	from, to   int32
	pass, step int32
	depth, own float32 // logarithms: of the slowdown, and of the cell's usual time
}

// reduce returns a cell's failed pass or else its median one, and the mean of all. It may reorder them.
func (r *reader) reduce(from int32, passes []results.Cell, noteDips bool) (results.Cell, float64) {
	if i := slices.IndexFunc(passes, func(c results.Cell) bool { return c.Status == results.Failed && c.Cause != results.NoControl }); i >= 0 {
		return passes[i], 0
	}
	first := passes[0]
	if passes = slices.DeleteFunc(passes, func(c results.Cell) bool { return !timed(&c) }); len(passes) == 0 {
		return first, 0
	}
	var sum, samples float64
	r.times = r.times[:0]
	for i := range passes {
		n := float64(max(passes[i].Samples, 1))
		sum, samples, r.times = sum+n*passes[i].Mean, samples+n, append(r.times, r.time(&passes[i]))
	}
	r.passes = max(r.passes, len(passes))
	median, usual := Median(r.times), quantile(r.times, 0.25)
	if noteDips && len(passes) >= minPasses && r.HostOf[from] != r.HostOf[first.To] {
		limit := usual * math.Exp(r.leastAt(math.Log(usual)))
		for i := range passes {
			if c := &passes[i]; c.Mean > limit && r.steady(c) > limit {
				r.dips = append(r.dips, dip{from, c.To, c.Pass, c.Step, float32(math.Log(r.time(c) / usual)), float32(math.Log(usual))})
			}
		}
		if len(r.dips) > keptDips {
			slices.SortFunc(r.dips, func(p, q dip) int { return cmp.Compare(q.depth, p.depth) })
			r.dips = r.dips[:keptDips/2]
		}
	}
	return passes[slices.IndexFunc(passes, func(c results.Cell) bool { return r.time(&c) == median })], sum / samples
}

// pairDips returns one dip for each pair and pass that is clear of the noise; in both cells, if data flow both ways.
func (a *Analysis) pairDips(n *norms) []dip {
	dips := slices.DeleteFunc(a.cells.dips, func(d dip) bool {
		class := &n[a.class(d.from, d.to)]
		return float64(d.depth) < max(1.2*a.least, 4*class.sigma)
	})
	order := func(p, q dip) int {
		return cmp.Or(int(p.pass-q.pass), int(p.step-q.step), int(min(p.from, p.to)-min(q.from, q.to)), int(max(p.from, p.to)-max(q.from, q.to)))
	}
	slices.SortFunc(dips, order)
	if a.oneWay || a.Run.Settings.Serial {
		return dips
	}
	var both []dip
	for i := 1; i < len(dips); i++ {
		if d := dips[i]; order(dips[i-1], d) == 0 {
			d.depth = min(d.depth, dips[i-1].depth)
			both = append(both, d)
		}
	}
	return both
}

// cause is a pair of ends, an end or a group that may dip.
type cause struct {
	shape Shape
	p, q  int32
}

func (a *Analysis) causes(list []cause, from, to int32) []cause {
	p, q := a.endOf[from], a.endOf[to]
	list = append(list, cause{APair, min(p, q), max(p, q)}, cause{AnEnd, p, 0}, cause{AnEnd, q, 0})
	for _, level := range a.Layout.Levels {
		for _, g := range [2]int32{level[p], level[q]} {
			if c := (cause{AnUplink, g, 0}); level[p] != level[q] && g >= 0 && !slices.Contains(list, c) {
				list = append(list, c)
			}
		}
	}
	return list
}

// findDips names what the dips of a soak gather on, beyond its share of the cells.
// What is left over comes last, as a Minor scatter.
func (a *Analysis) findDips(n *norms) {
	dips := a.pairDips(n)
	if len(dips) == 0 || len(a.cells.network) == 0 {
		return
	}
	exposure := map[cause]float64{}
	var list []cause
	for _, e := range a.cells.network {
		for _, c := range a.causes(list[:0], e.from, e.to)[1:] {
			exposure[c] += 1 / float64(len(a.cells.network))
		}
	}
	share := func(c cause) float64 {
		if c.shape != APair {
			return exposure[c]
		}
		even := exposure[cause{AnEnd, c.p, 0}] * exposure[cause{AnEnd, c.q, 0}] / 2
		return max(even, 2/float64(a.Measured))
	}
	for len(dips) > 0 && len(a.Dips) < maxDipSuspects {
		hits := map[cause]float64{}
		for _, d := range dips {
			list = a.causes(list[:0], d.from, d.to)
			for _, c := range list {
				hits[c]++
			}
		}
		best, most := cause{}, -1.0
		for c, k := range hits {
			score := surprise(k, float64(len(dips)), share(c))
			if order := cmp.Or(cmp.Compare(score, most), int(best.shape)-int(c.shape), int(best.p-c.p), int(best.q-c.q)); k >= 2 && order > 0 {
				best, most = c, score
			}
		}
		var own []dip
		rest := slices.DeleteFunc(slices.Clone(dips), func(d dip) bool {
			if list = a.causes(list[:0], d.from, d.to); most > 0 && slices.Contains(list, best) {
				own = append(own, d)
				return true
			}
			return false
		})
		if len(own) == 0 {
			break
		}
		s := a.dipSuspect(best, own, rest, share(best))
		if s.Status == Minor {
			break
		}
		a.Dips, dips = append(a.Dips, s), rest
	}
	if len(dips) > 0 {
		s := &Suspect{Shape: AScatter}
		s.noteDips(dips)
		a.Dips = append(a.Dips, s)
	}
}

// dipSuspect is Clear if it dips again and again or for long, and Unclear if it dipped once.
func (a *Analysis) dipSuspect(c cause, own, rest []dip, share float64) *Suspect {
	s := &Suspect{Shape: c.shape, Ends: []int32{c.p}}
	tried := len(a.Ends)
	switch c.shape {
	case APair:
		s.Ends, tried = []int32{c.p, c.q}, int(1/share)
	case AnUplink:
		s.Ends, s.Groups, tried = nil, []int{int(c.p)}, len(a.Layout.Groups)
		if siblings := a.slow.children(a.Layout.Groups[c.p].Parent); len(siblings) == 2 {
			s.Groups = siblings
		}
	}
	s.noteDips(own)
	rivals := 0.0
	for _, d := range rest {
		if float64(d.depth) > s.Level/2 {
			rivals++
		}
	}
	// One disturbance may hit many pairs of a step, so steps count and not pairs.
	steps := float64(len(s.Steps))
	chance := surprise(steps, steps+rivals, share)
	// Where nothing else ever dips, less proof will do.
	beyondChance := significant(chance, tried) || rivals == 0 && (significant(chance+math.Log(10), tried) || s.Level > math.Log(10))
	recurs := s.Episodes >= 2 || steps > float64(len(a.sweep.Steps))/10
	// Other pairings load the uplinks differently, pass by pass.
	congestible := c.shape == AnUplink && a.Run.Settings.Pairings > 1
	switch {
	case beyondChance && steps >= 3 && recurs && !congestible:
		s.Status = Clear
	case beyondChance || rivals == 0:
		s.Status = Unclear
	}
	return s
}

// noteDips takes dips in order of time.
func (s *Suspect) noteDips(dips []dip) {
	var depths, own []float32
	for i, d := range dips {
		depths, own, s.Steps = append(depths, d.depth), append(own, d.own), append(s.Steps, d.step)
		if i == 0 || s.Shape == APair && d.pass > dips[i-1].pass+1 || s.Shape != APair && d.step > dips[i-1].step+2 {
			s.Episodes++
		}
		if pair := [2]int{int(d.from), int(d.to)}; len(s.Examples) < maxExamples && !slices.Contains(s.Examples, pair) {
			s.Examples = append(s.Examples, pair)
		}
	}
	s.Steps, s.Slow, s.Level = slices.Compact(s.Steps), len(dips), Median(depths)
	s.Normal = math.Exp(Median(own))
	s.Through = s.Normal * math.Exp(s.Level)
}
