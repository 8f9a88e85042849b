package locate

import (
	"math"
	"slices"
)

const (
	// sharedFactor is the least slowdown that counts when ranks wait for cores.
	// Two ranks that happen to sit on one core are lastingly up to about three times slower.
	sharedFactor = 4
	// coreWait and coreRate bound what waiting for a core adds to a message: a time
	// slice, and copying at the pace of a crowded core. A slow link hardly feels that.
	coreWait, coreRate = 4e-3, 100e6
	// tierFactor is the most that a healthy tier is slower than the one below it: five hops against one.
	tierFactor = 4
	// fitCells are enough to know a norm to a hundredth of its scatter.
	fitCells = 20_000
)

// norm is what is normal for a class, in logarithms of seconds.
type norm struct {
	cells   int
	typical float64 // the median of all cells
	base    float64 // the centre of the good ones
	sigma   float64 // their scatter
	least   float64 // the smallest excess that matters
	cut     float64 // an excess above this makes a cell slow
}

type norms [classes]norm

// bar is the excess that so many pairs must show: large enough to matter, and clear of the scatter.
func bar(least, sigma, pairs float64) float64 {
	return max(least, sigma*(1.5+4/math.Sqrt(max(pairs, 1))))
}

// pairBar is the excess that makes a single pair worth a retest.
func (n *norm) pairBar() float64 { return max(n.least, 3*n.sigma) }

func (n *norms) excess(e *edge) float64 { return float64(e.x) - n[e.class].base }
func (n *norms) isSlow(e *edge) bool    { return n.excess(e) > n[e.class].cut }

func (a *Analysis) fitNorms() *norms {
	n := &norms{}
	n.fit(a.cells.inside, a.leastAt, 0.3)
	if a.Network() {
		n.fit(a.cells.network, a.leastAt, a.goodShare())
		n.relateTiers()
	}
	for class := range n {
		n[class].cut = max(0.6*n[class].least, 1.5*n[class].sigma)
	}
	return n
}

// leastAt returns the smallest excess that matters for cells of a time, given as its logarithm.
func (a *Analysis) leastAt(x float64) float64 {
	if !a.Shared {
		return a.least
	}
	return max(a.least, min(math.Log(sharedFactor), math.Log1p(a.longestWait()/math.Exp(x))))
}

// longestWait is the most seconds that waiting for a core adds to a message.
func (a *Analysis) longestWait() float64 { return coreWait + float64(a.sweep.MessageBytes)/coreRate }

// takeTurns says whether two ranks may sit on one core, as those of two containers on a machine can.
// Each message then needs a switch of process, which on a busy core is slower by any factor.
func (a *Analysis) takeTurns(from, to int32) bool {
	p, q := &a.Run.Ranks[from], &a.Run.Ranks[to]
	return p.Shared && q.Shared && p.Core == q.Core
}

// goodShare is how many of a good host's cells must be in a heap for that to be the
// norm. It must be less than bad hosts and cables leave, and more than a fast tier
// has that the layout does not show.
func (a *Analysis) goodShare() float64 {
	switch {
	case a.Layout.Map != nil && a.Layout.Map.Cabled && a.Layout.Placed == len(a.Ends):
		return 0.12
	case len(a.Layout.Groups) < 2 && 2*a.Measured < int64(len(a.endOf))*int64(len(a.endOf)-1):
		return 0.55
	}
	return 0.3
}

// fit sets the norms of the classes that occur in edges.
func (n *norms) fit(edges []edge, leastAt func(float64) float64, goodShare float64) {
	var size, rows [classes]int
	for i := range edges {
		size[edges[i].class]++
	}
	var values, lows, row [classes][]float32
	for i := range edges {
		e := &edges[i]
		row[e.class] = append(row[e.class], e.x)
		if i+1 < len(edges) && edges[i+1].from == e.from {
			continue
		}
		for class, r := range row {
			if len(r) == 0 {
				continue
			}
			if rows[class]++; rows[class]%(1+size[class]/fitCells) == 0 || len(lows[class]) == 0 {
				slices.Sort(r)
				values[class], lows[class] = append(values[class], r...), append(lows[class], r[int(goodShare*float64(len(r)))])
			}
			row[class] = r[:0]
		}
	}
	noise, largest := asymmetry(edges), slices.Index(size[:], slices.Max(size[:]))
	var good [classes]int
	for class, v := range values {
		if len(v) > 0 {
			// The lower quartile of the rows is a good host's, also if half are bad.
			seed := quantile(lows[class], 0.25)
			n[class] = norm{cells: size[class], typical: Median(v), least: leastAt(seed)}
			n[class].base, n[class].sigma, good[class] = mode(v, seed, noise, n[class].least)
		}
	}
	for class, m := range good {
		if m > 0 && m < 24 {
			n[class].sigma = max(n[class].sigma, n[largest].sigma)
		}
	}
	for class, m := range good {
		if m > 0 {
			n[class].sigma *= 1 + 2/float64(m)
		}
	}
}

// mode finds the heap of sorted values around seed. It widens until it meets a
// gap, so it takes in all of a broad scatter, but not a second heap.
func mode(sorted []float32, seed, noise, least float64) (centre, sigma float64, size int) {
	centre, sigma = seed, noise
	var deviations []float32
	for range 20 {
		reach := max(2.5*sigma, 0.6*least)
		low, _ := slices.BinarySearch(sorted, float32(centre-reach))
		high, _ := slices.BinarySearch(sorted, math.Nextafter32(float32(centre+reach), math.MaxFloat32))
		heap := sorted[low:high]
		if len(heap) == 0 || math.Abs(float64(len(heap)-size)) <= float64(size)/500 {
			break
		}
		centre, size, deviations = float64(heap[(len(heap)-1)/2]+heap[len(heap)/2])/2, len(heap), deviations[:0]
		for i := 0; i < len(heap); i += 1 + len(heap)/2000 {
			deviations = append(deviations, float32(math.Abs(float64(heap[i])-centre)))
		}
		sigma = max(noise, madToSigma*Median(deviations))
	}
	return centre, sigma, size
}

// asymmetry estimates the noise from the two cells of each pair, which share every lasting fault.
func asymmetry(edges []edge) float64 {
	var differences []float64
	for i := 0; i < len(edges); i += 1 + len(edges)/2000 {
		if back := find(edges, edges[i].to, edges[i].from); back != nil {
			differences = append(differences, math.Abs(float64(edges[i].x-back.x)))
		}
	}
	if len(differences) == 0 {
		return 0
	}
	// Below the median, since up to half the pairs may have a fault one way. 0.742 is that quantile at σ = 1.
	return quantile(differences, 0.4) / 0.742
}

// relateTiers corrects the norm of a network class that is slow as a whole.
func (n *norms) relateTiers() {
	var tiers []*norm
	for class := sameLeaf; class < classes; class++ {
		if n[class].cells > 0 {
			tiers = append(tiers, &n[class])
		}
	}
	for i := len(tiers) - 2; i >= 0; i-- {
		if near, far := tiers[i], tiers[i+1]; far.cells >= near.cells && near.base > far.base+far.pairBar() {
			near.base, near.least = far.base, far.least
		}
	}
	for i := 1; i < len(tiers); i++ {
		if near, far := tiers[i-1], tiers[i]; far.base > near.base+max(math.Log(tierFactor), 2*near.sigma) {
			far.base, far.sigma, far.least = near.base, near.sigma, max(near.least, math.Log(tierFactor))
		}
	}
}
