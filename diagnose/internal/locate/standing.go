package locate

import (
	"math"
	"slices"
)

// Standing is how an end fared with the hosts that are not suspects.
type Standing struct {
	Slowdown float64 // its median time over its classes' norms; NaN if it has none
	Time     float64 // its median time
	Proven   bool    // normal with two other hosts or more, and under no suspicion
}

// Tier is a class of cells.
type Tier struct {
	Inside   bool    // within a host
	Distance int     // otherwise, as fabric.Layout gives it
	Cells    int     // sampled
	Typical  float64 // median seconds
	Normal   float64 // of the good ones
	Alone    float64 // median of the retests that pass no suspect, or NaN
	Bar      float64 // logarithm of the least slowdown that would be seen in the class as a whole
}

// Jitter is an end whose samples scatter although its mean is normal.
type Jitter struct {
	End           int32
	Spread, Usual float64 // standard deviation over mean
}

// byEnd returns the values that pick gives for the cells of each end.
func (a *Analysis) byEnd(pick func(e *edge, end, partner int32) (float32, bool)) func(end int) []float32 {
	start := make([]int32, len(a.Ends)+2)
	each := func(use func(end int32, value float32)) {
		for i := range a.cells.network {
			e := &a.cells.network[i]
			p, q := a.endOf[e.from], a.endOf[e.to]
			for _, ends := range [2][2]int32{{p, q}, {q, p}} {
				if value, ok := pick(e, ends[0], ends[1]); ok {
					use(ends[0], value)
				}
			}
		}
	}
	each(func(end int32, _ float32) { start[end+2]++ })
	for i := 1; i < len(start); i++ {
		start[i] += start[i-1]
	}
	values := make([]float32, start[len(start)-1])
	each(func(end int32, value float32) {
		values[start[end+1]] = value
		start[end+1]++
	})
	return func(end int) []float32 { return values[start[end]:start[end+1]] }
}

func (a *Analysis) takeStanding() {
	f := a.slow
	suspect, doubted := make([]bool, len(a.Ends)), make([]bool, len(a.Ends))
	for _, s := range f.suspects {
		for _, end := range s.Ends {
			suspect[end] = suspect[end] || s.Shape == AnEnd && s.Status != Minor
			doubted[end] = doubted[end] || s.Shape != AnUplink && (s.Status != Minor || s.Level > s.least)
		}
	}
	normal, cells := make([]variety, len(a.Ends)), make([]count, len(a.Ends))
	compared := make([]bool, len(a.Hosts))
	var bases, sigma float64
	for i := range f.edges {
		e := &f.edges[i]
		compared[a.HostOf[e.from]], compared[a.HostOf[e.to]] = true, true
		bases += f.norms[e.class].base / float64(len(f.edges))
		sigma += f.norms[e.class].sigma / float64(len(f.edges))
		slow := f.norms.excess(e) > max(f.norms[e.class].least, f.norms[e.class].cut)
		for _, ranks := range [2][2]int32{{e.from, e.to}, {e.to, e.from}} {
			if !slow {
				normal[a.endOf[ranks[0]]].see(a.HostOf[ranks[1]])
			}
			if !e.gone {
				cells[a.endOf[ranks[0]]].add(slow)
			}
		}
	}
	a.Compared = len(slices.DeleteFunc(compared, func(c bool) bool { return !c }))
	a.HostBar = bar(a.least, sigma, float64(len(f.edges))/float64(max(a.Compared, 1)))
	for _, end := range f.soleEnds() {
		doubted[end] = true
	}
	excesses := a.byEnd(func(e *edge, _, partner int32) (float32, bool) { return float32(f.norms.excess(e)), !suspect[partner] })
	a.Standing = make([]Standing, len(a.Ends))
	for end := range a.Standing {
		excess := Median(excesses(end))
		a.Standing[end] = Standing{math.Exp(excess), math.Exp(bases + excess), normal[end].several && cells[end].share() < pure && !doubted[end]}
	}
	a.takeTiers()
}

// soleEnds returns the ends that set a slower tier's norm all by themselves, and so were compared with nothing.
func (f *field) soleEnds() []int32 {
	var sole []int32
	nearest := slices.IndexFunc(f.norms[sameLeaf:], func(n norm) bool { return n.cells > 0 }) + sameLeaf
	for class := nearest + 1; class < classes && len(f.edges) > 0; class++ {
		if n := &f.norms[class]; n.cells == 0 || n.base < f.norms[nearest].base+n.pairBar() {
			continue
		}
		first := f.edges[slices.IndexFunc(f.edges, func(e edge) bool { return int(e.class) == class })]
		for _, end := range []int32{f.endOf[first.from], f.endOf[first.to]} {
			if !slices.ContainsFunc(f.edges, func(e edge) bool { return int(e.class) == class && f.endOf[e.from] != end && f.endOf[e.to] != end }) {
				sole = append(sole, end)
			}
		}
	}
	return sole
}

func (a *Analysis) takeTiers() {
	var alone [classes][]float32
	explained := a.slow.explainer()
	for _, t := range a.slow.retests() {
		if !explained(t.edge) {
			alone[t.class] = append(alone[t.class], t.x)
		}
	}
	for class, n := range a.slow.norms {
		if n.cells > 0 {
			a.Tiers = append(a.Tiers, Tier{Inside: class < sameLeaf || !a.Network(), Distance: class - sameLeaf, Cells: n.cells,
				Typical: math.Exp(n.typical), Normal: math.Exp(n.base), Alone: math.Exp(Median(alone[class])),
				Bar: bar(n.least, n.sigma, float64(n.cells)/2)})
		}
	}
}

func (a *Analysis) findJitter() {
	var spreads []float32
	for i := 0; i < len(a.cells.network); i += 1 + len(a.cells.network)/fitCells {
		if e := &a.cells.network[i]; e.spread != unknownSpread {
			spreads = append(spreads, float32(e.spread))
		}
	}
	if a.Shared || len(spreads) == 0 {
		return
	}
	usual := quantile(spreads, 0.25)
	limit := max(5*usual, 20)
	if quantile(spreads, 1) < limit && len(spreads) == len(a.cells.network) {
		return
	}
	own := a.byEnd(func(e *edge, _, _ int32) (float32, bool) {
		return float32(e.spread), e.spread != unknownSpread && !e.gone
	})
	for end := range a.Ends {
		if values := own(end); len(values) >= 6 && float64(slices.Max(values)) > limit && quantile(values, 1-pure) > limit {
			a.Jittery = append(a.Jittery, Jitter{int32(end), Median(values) / 100, max(usual, 1) / 100})
		}
	}
}
