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

// medianExcesses returns each end's median excess with partners that are not suspects.
func (f *field) medianExcesses(suspect []bool) []float64 {
	each := func(use func(end int32, e *edge)) {
		for i := range f.edges {
			e := &f.edges[i]
			p, q := f.endOf[e.from], f.endOf[e.to]
			if !suspect[q] {
				use(p, e)
			}
			if !suspect[p] {
				use(q, e)
			}
		}
	}
	start := make([]int, len(f.Ends)+2)
	each(func(end int32, _ *edge) { start[end+2]++ })
	for i := 1; i < len(start); i++ {
		start[i] += start[i-1]
	}
	values := make([]float32, start[len(start)-1])
	each(func(end int32, e *edge) {
		values[start[end+1]] = float32(f.norms.excess(e))
		start[end+1]++
	})
	medians := make([]float64, len(f.Ends))
	for end := range medians {
		medians[end] = Median(values[start[end]:start[end+1]])
	}
	return medians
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
	a.Least = a.least
	for _, n := range f.norms {
		if a.Shared && n.cells > 0 && (len(f.edges) == 0 || n.base >= bases-a.least) {
			a.Least = max(a.Least, a.leastAt(n.base))
		}
	}
	a.HostBar = bar(a.Least, sigma, float64(len(f.edges))/float64(max(a.Compared, 1)))
	for _, end := range f.soleEnds() {
		doubted[end] = true
	}
	a.Standing = make([]Standing, len(a.Ends))
	for end, excess := range f.medianExcesses(suspect) {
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
	wide := make([]count, len(a.Ends))
	sums := make([]float32, len(a.Ends))
	for e := range a.slow.live {
		for _, end := range [2]int32{a.endOf[e.from], a.endOf[e.to]} {
			if e.spread != unknownSpread {
				wide[end].add(float64(e.spread) > limit)
				sums[end] += float32(e.spread)
			}
		}
	}
	for end, c := range wide {
		if c.n >= 6 && c.share() >= pure {
			a.Jittery = append(a.Jittery, Jitter{int32(end), float64(sums[end]) / float64(c.n) / 100, max(usual, 1) / 100})
		}
	}
}
