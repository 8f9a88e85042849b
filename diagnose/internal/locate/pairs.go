package locate

import (
	"cmp"
	"math"
	"slices"

	"linktest/results"
)

const (
	// maxCandidates are looked at closely, and offered for retests.
	maxCandidates = 48
	// maxReserve further pairs are retested once.
	maxReserve = 4096
	// maxRowsPerEnd are read to measure a candidate.
	maxRowsPerEnd = 4
)

// hit is a slow cell between two ends, the lower first.
type hit struct {
	ends   [2]int32
	way    uint8 // 1 if it starts at the higher
	class  uint8
	excess float32
	cell   [2]int32
}

// findPairs chooses, among the cells that are still unexplained, the pairs of ends that look lastingly slow.
func (f *field) findPairs() error {
	f.takeOffsets()
	hits, err := f.hits()
	if err != nil {
		return err
	}
	type scored struct {
		ends, cell [2]int32
		score      float64
	}
	var pairs []scored
	lone := 0
	for len(hits) > 0 {
		var worst [2]float64
		n := 0
		for ; n < len(hits) && hits[n].ends == hits[0].ends; n++ {
			way := hits[n].way
			worst[way] = max(worst[way], float64(hits[n].excess))
		}
		low, high := min(worst[0], worst[1]), max(worst[0], worst[1])
		weight := float64(n)
		if f.loaded && hits[0].class == sameLeaf {
			// Flows do not collide there, so these mean more than all the others.
			weight *= 10
		}
		switch {
		case f.oneWay:
			pairs = append(pairs, scored{hits[0].ends, hits[0].cell, weight + min(high, 1)})
		case low > 0:
			// A fault slows both cells alike, which two spikes seldom do.
			pairs = append(pairs, scored{hits[0].ends, hits[0].cell, weight + low/high + min(low, 1)/20})
		default:
			lone++
		}
		hits = hits[n:]
	}
	f.pairs, f.coincident = len(pairs), float64(lone)*float64(lone)/(2*float64(max(f.Measured, 1)))
	slices.SortStableFunc(pairs, func(p, q scored) int { return cmp.Compare(q.score, p.score) })
	var chosen [][2]int32
	for _, p := range pairs[:min(len(pairs), maxCandidates)] {
		chosen = append(chosen, p.ends)
	}
	// A large run has more pairs that a passing disturbance slowed. A retest for every second
	// rank adds a quarter to the sweep's time, and those that stay slow become candidates.
	if room := min(len(f.endOf)/2, maxReserve); len(pairs) <= 2*room && !f.loaded {
		for _, p := range pairs[len(chosen):max(len(chosen), min(len(pairs), room))] {
			f.reserve = append(f.reserve, [2]int{int(p.cell[0]), int(p.cell[1])})
		}
	}
	for _, ends := range f.retestedPairs() {
		if !slices.Contains(chosen, ends) {
			chosen = append(chosen, ends)
		}
	}
	r := &reader{Analysis: f.Analysis}
	for _, ends := range chosen {
		s, err := f.measurePair(r, ends)
		if err != nil {
			return err
		}
		if s.Status != Minor {
			f.candidates = append(f.candidates, s)
		}
	}
	return nil
}

// takeOffsets measures each end's harmless excess, so that two hosts that are each a little slow make no slow pair.
func (f *field) takeOffsets() {
	f.offset = make([]float32, len(f.Ends))
	cells := make([]float32, len(f.Ends))
	for e := range f.live {
		if r := f.norms.excess(e); math.Abs(r) < f.norms[e.class].pairBar() {
			for _, end := range [2]int32{f.endOf[e.from], f.endOf[e.to]} {
				f.offset[end] += float32(r)
				cells[end]++
			}
		}
	}
	for end, n := range cells {
		f.offset[end] = max(0, f.offset[end]/(n+4))
	}
}

func (f *field) pairExcess(e *edge) float64 {
	return f.norms.excess(e) - float64(f.offset[f.endOf[e.from]]+f.offset[f.endOf[e.to]])
}

// explainer returns a test of whether a suspect accounts for a cell. Each goroutine needs its own.
func (f *field) explainer() func(edge) bool {
	var found []*Suspect
	var lanes []int32
	return func(e edge) bool {
		found = f.covering(found[:0], e.from, e.to, &lanes)
		for _, s := range found {
			if f.explains(s, &e) {
				return true
			}
		}
		return false
	}
}

// hits returns the unexplained slow cells in order of their ends.
func (f *field) hits() ([]hit, error) {
	outliers, err := f.unexplainedOutliers()
	var hits []hit
	note := func(e *edge) {
		if r := f.pairExcess(e); r > 0.85*f.norms[e.class].pairBar() && (!e.spiky || !f.oneWay && r > 3*f.norms[e.class].pairBar()) {
			p, q := f.endOf[e.from], f.endOf[e.to]
			hits = append(hits, hit{[2]int32{min(p, q), max(p, q)}, uint8(max(0, cmp.Compare(p, q))), e.class, float32(r), [2]int32{e.from, e.to}})
		}
	}
	for e := range f.live {
		note(e)
	}
	for i := range outliers {
		if e := &outliers[i]; find(f.edges, e.from, e.to) == nil {
			note(e)
		}
	}
	slices.SortFunc(hits, func(p, q hit) int { return slices.Compare(p.ends[:], q.ends[:]) })
	return hits, err
}

// unexplainedOutliers reads those rows again in which a wide fault has crowded out other outliers.
func (f *field) unexplainedOutliers() ([]edge, error) {
	explained := f.explainer()
	var outliers []edge
	masked := map[int32]int{}
	for _, e := range f.cells.outliers {
		if explained(e) {
			masked[e.from]++
		} else {
			outliers = append(outliers, e)
		}
	}
	rows := slices.DeleteFunc(slices.Clone(f.cells.crowded), func(row int) bool { return masked[int32(row)] < maxOutliers/2 })
	if len(rows) == 0 {
		return outliers, nil
	}
	var normal, margin [classes]float64
	for class := range normal {
		if normal[class] = math.NaN(); class >= sameLeaf && f.norms[class].cells > 0 {
			normal[class], margin[class] = f.norms[class].base, f.norms[class].pairBar()
		}
	}
	readers, err := f.eachRow(len(rows), func(r *reader, i int) error {
		from, err := int32(rows[i]), r.read(rows[i], false)
		r.classOf = r.classOf[:0]
		for k := range r.row {
			r.classOf = append(r.classOf, f.class(from, r.row[k].To))
		}
		r.keepOutliers(from, &normal, &margin, f.explainer())
		return err
	})
	outliers = append(outliers, gather(readers, func(r *reader) []edge { return r.outliers })...)
	slices.SortFunc(outliers, byRanks)
	return slices.CompactFunc(outliers, func(p, q edge) bool { return byRanks(p, q) == 0 }), err
}

// retestedPairs returns the unexplained pairs that were slow in the sweep and steadily so in a retest.
func (f *field) retestedPairs() [][2]int32 {
	var pairs [][2]int32
	explained := f.explainer()
	for _, t := range f.retests() {
		limit := f.norms[t.class].pairBar()
		if p, q := f.endOf[t.from], f.endOf[t.to]; t.first > limit && !t.spiky && f.pairExcess(&t.edge) > limit && !explained(t.edge) {
			pairs = append(pairs, [2]int32{min(p, q), max(p, q)})
		}
	}
	return pairs[:min(len(pairs), maxCandidates)]
}

// measurePair reads the cells between two ends.
func (f *field) measurePair(r *reader, ends [2]int32) (*Suspect, error) {
	var ways [2][]edge
	var steady [2][]float64
	steps, explained := map[[2]int32]bool{}, f.explainer()
	for way, end := range ends {
		ranks := f.Ends[end].Ranks
		for _, from := range ranks[:min(len(ranks), maxRowsPerEnd)] {
			if err := r.read(from, false); err != nil {
				return nil, err
			}
			for i := range r.row {
				if c := &r.row[i]; f.endOf[c.To] == ends[1-way] && timed(c) {
					e := f.edge(int32(from), c, f.class(int32(from), c.To))
					if explained(e) {
						continue
					}
					ways[way] = append(ways[way], e)
					steady[way] = append(steady[way], f.pairExcess(&e)+math.Log(f.steady(c)/f.time(c)))
					steps[[2]int32{min(e.from, e.to), max(e.from, e.to)}] = true
				}
			}
		}
	}
	s := &Suspect{Shape: APair, Ends: ends[:], passes: len(steps) * (1 + f.cells.passes/2)}
	both := slices.Concat(ways[0], ways[1])
	if len(both) == 0 {
		return s, nil
	}
	limit := 0.85 * f.norms[both[0].class].pairBar()
	there, back := Median(steady[0]) > limit, Median(steady[1]) > limit
	retested := slices.Contains(f.retestedPairs(), ends)
	switch {
	case there && back:
	case !retested && (!f.oneWay || there == back):
		return s, nil
	case there:
		s.Side, both = Out, ways[0]
	case back:
		s.Side, both = In, ways[1]
	}
	for i := range both {
		f.measure(s, &both[i])
	}
	if s.settle(); f.takeTurns(both[0].from, both[0].to) && s.Through-s.Normal < f.longestWait() {
		s.Status = Minor
	}
	return s, nil
}

// retest is a retest of the sweep's own kernel across the network.
type retest struct {
	edge
	first   float64 // its excess in the sweep, or NaN
	purpose results.Purpose
}

func (f *field) retests() []retest {
	var all []retest
	for i := range f.sweep.Retests {
		t := &f.sweep.Retests[i]
		from, c := int32(t.From), t.Cell
		if t.Purpose == results.OneWay || !IsCell(t, len(f.HostOf)) || f.HostOf[from] == f.HostOf[c.To] || !f.active(from) || !f.active(c.To) {
			continue
		}
		if c.Status == results.Failed && (c.Cause == results.TooSlow || c.Cause == results.Timeout) {
			c = results.Cell{To: c.To, Status: results.OK, Mean: max(f.Run.Settings.Timeout, 1)}
		}
		if class := f.class(from, c.To); timed(&c) && f.norms[class].cells > 0 {
			all = append(all, retest{f.edge(from, &c, class), math.Log(t.First) - f.norms[class].base, t.Purpose})
		}
	}
	return all
}

// IsCell says whether a retest lies within a matrix of so many ranks, as one from a damaged file may not.
func IsCell(t *results.Retest, ranks int) bool {
	return t.From >= 0 && t.From < ranks && t.Cell.To >= 0 && int(t.Cell.To) < ranks
}
