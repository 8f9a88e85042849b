package locate

import (
	"cmp"
	"math"
	"slices"
)

const (
	// pure is the share of the cells through a suspect that must be slow. A fault
	// slows them all; the rest allows for noise. A good host among half bad ones has 0.5.
	pure = 0.75
	// keptSample of a suspect's cells give its level.
	keptSample = 64
	// maxExamples are shown for a suspect and offered for retests.
	maxExamples = 12
)

// field is a sample of cells, and the suspects that explain some of them.
type field struct {
	*Analysis
	edges    []edge
	norms    *norms
	suspects []*Suspect
	routed   bool   // the routes are believed
	loaded   bool   // flows collide
	quiet    *quiet // if they do

	byEnd, byRank, byGroup, byLane, bySwitch map[int32][]*Suspect

	candidates []*Suspect // pairs, whether or not they end as suspects
	reserve    [][2]int   // a cell of each pair beyond those
	screen     [][2]int   // the retests that collisions call for, the most telling first
	pairs      int        // how many there were before the choice of candidates
	coincident float64    // how many of them lone spikes would make
	offset     []float32  // by end: its own harmless excess
	controls   [classes][]edge
	lanes      []int32
}

func (a *Analysis) newField(edges []edge, n *norms) *field {
	for i := range edges {
		edges[i].gone = false
	}
	index := func() map[int32][]*Suspect { return map[int32][]*Suspect{} }
	return &field{Analysis: a, edges: edges, norms: n,
		byEnd: index(), byRank: index(), byGroup: index(), byLane: index(), bySwitch: index()}
}

// live yields the cells that no suspect explains yet.
func (f *field) live(yield func(*edge) bool) {
	for i := range f.edges {
		if e := &f.edges[i]; !e.gone && !yield(e) {
			return
		}
	}
}

// scattered returns the i-th cell in an order that jumps about the sample.
func (f *field) scattered(i int) *edge {
	return &f.edges[(uint64(i)*2654435761+1)%uint64(len(f.edges))]
}

func (f *field) register(s *Suspect) {
	s.order, f.suspects = len(f.suspects), append(f.suspects, s)
	note := func(index map[int32][]*Suspect, key int32) { index[key] = append(index[key], s) }
	switch {
	case s.Shape == AnEnd:
		note(f.byEnd, s.Ends[0])
	case s.Shape == ARank:
		note(f.byRank, int32(s.Rank))
	case s.Shape == ACable:
		if note(f.byLane, s.Lane); s.Side == Both {
			note(f.byLane, s.Lane^1)
		}
	case s.Shape == ASwitch && len(s.Groups) == 0:
		note(f.bySwitch, int32(s.Switch))
	case s.Shape == ASwitch || s.Shape == AnUplink:
		note(f.byGroup, int32(s.Groups[0]))
	}
}

// covering appends the suspects that a cell passes, each once. Lanes is scratch space.
func (f *field) covering(found []*Suspect, from, to int32, lanes *[]int32) []*Suspect {
	add := func(list []*Suspect, side Side) {
		for _, s := range list {
			if (side == Both || s.Side == Both || s.Side == side) && !slices.Contains(found, s) {
				found = append(found, s)
			}
		}
	}
	p, q := f.endOf[from], f.endOf[to]
	add(f.byEnd[p], Out)
	add(f.byEnd[q], In)
	add(f.byRank[from], Out)
	add(f.byRank[to], In)
	for _, level := range f.Layout.Levels {
		if len(f.byGroup) == 0 {
			break
		}
		if level[p] != level[q] || level[p] < 0 {
			add(f.byGroup[level[p]], Out)
			add(f.byGroup[level[q]], In)
			continue
		}
		for _, s := range f.byGroup[level[p]] {
			if s.Shape == ASwitch && !slices.Contains(found, s) {
				found = append(found, s)
			}
		}
		break
	}
	if len(f.byLane)+len(f.bySwitch) > 0 {
		*lanes, _ = f.route((*lanes)[:0], p, q)
		for _, lane := range *lanes {
			add(f.byLane[lane], Both)
			add(f.bySwitch[int32(f.Router.Lanes[lane].To)], Both)
		}
	}
	return found
}

// explains says whether a suspect accounts for a cell that passes it. One that
// is too small to matter does not hide a larger fault.
func (f *field) explains(s *Suspect, e *edge) bool {
	return s.Status != Minor || f.norms.excess(e) < s.Level+f.norms[e.class].pairBar()
}

// adopt measures new suspects on the live cells that pass no other of them, and takes their cells out of play.
func (f *field) adopt(suspects ...*Suspect) {
	if len(suspects) == 0 {
		return
	}
	first := len(f.suspects)
	for _, s := range suspects {
		f.register(s)
	}
	var found []*Suspect
	passed := func(e *edge) []*Suspect {
		found = slices.DeleteFunc(f.covering(found[:0], e.from, e.to, &f.lanes), func(s *Suspect) bool { return s.order < first })
		return found
	}
	for e := range f.live {
		if len(passed(e)) == 1 {
			f.measure(found[0], e)
		}
	}
	for _, s := range suspects {
		s.settle()
	}
	for e := range f.live {
		e.gone = slices.ContainsFunc(passed(e), func(s *Suspect) bool { return f.explains(s, e) })
	}
}

// measure counts a cell through a suspect, and keeps an even sample of them.
func (f *field) measure(s *Suspect, e *edge) {
	n, slow := &f.norms[e.class], f.norms.isSlow(e)
	if s.Partial {
		slow = f.stark(e)
	}
	s.Cells++
	s.least += (n.least - s.least) / float64(s.Cells)
	s.sigma += (n.sigma - s.sigma) / float64(s.Cells)
	if e.class == sameLeaf {
		s.nearCells++
	}
	seen := s.Cells
	if slow {
		s.Slow++
	}
	if s.Partial {
		if seen = s.Slow; !slow {
			return
		}
	}
	cell := sampled{e.from, e.to, e.x, float32(f.norms.excess(e)), e.class}
	if len(s.sample) < keptSample {
		s.sample = append(s.sample, cell)
	} else if slot := pairHash(int32(seen), ^e.to) % uint64(seen); slot < keptSample {
		s.sample[slot] = cell
	}
}

// settle gives a measured suspect its level and examples, and tells whether it is large enough to go on with.
func (s *Suspect) settle() {
	if len(s.sample) == 0 {
		return
	}
	slices.SortFunc(s.sample, func(p, q sampled) int { return cmp.Compare(p.excess, q.excess) })
	middle := s.sample[(len(s.sample)-1)/2]
	s.Level, s.Through, s.Normal = float64(middle.excess), math.Exp(float64(middle.x)), math.Exp(float64(middle.x-middle.excess))
	// The examples are the cells just above the median, which are typical and no spikes.
	upper := s.sample[(len(s.sample)-1)/2:]
	lower := slices.Clone(s.sample[:(len(s.sample)-1)/2])
	slices.Reverse(lower)
	for _, c := range slices.Concat(upper, lower)[:min(len(s.sample), maxExamples)] {
		s.Examples = append(s.Examples, [2]int{int(c.from), int(c.to)})
	}
	if s.Level >= s.bar() {
		s.Status = Unclear
	}
}

// bar is the excess that the suspect's cells must show.
func (s *Suspect) bar() float64 {
	switch {
	case s.Shape == APair:
		return max(s.least, 3*s.sigma)
	case s.Partial:
		// Its cells were chosen for being slow, which raises their median.
		return 1.1 * max(s.least, 3*s.sigma)
	}
	return bar(s.least, s.sigma, float64(s.Cells)/2)
}

// stark says whether a cell is slow enough to count where most like it are normal.
func (f *field) stark(e *edge) bool { return f.norms.excess(e) > 0.85*f.norms[e.class].pairBar() }

// sided tallies cells by whether they start or end at something.
type sided [2]count

func (c sided) of(side Side) count {
	if side == Both {
		return c[0].plus(c[1])
	}
	return c[side-Out]
}

// slowSide returns the side on which nearly all cells are slow. Only the one-way kernel tells the sides apart.
func (f *field) slowSide(c sided) (side Side, slow bool) {
	out, in := c[0].share() >= pure, c[1].share() >= pure
	switch {
	case !f.oneWay:
		return Both, c.of(Both).share() >= pure
	case out == in:
		return Both, out
	case out:
		return Out, true
	}
	return In, true
}
