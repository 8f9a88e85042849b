package locate

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"sync"

	"linktest/diagnose/internal/fabric"
	"linktest/results"
)

// The classes of a cell. Those from sameLeaf on cross the network, and are sameLeaf plus the ends' distance.
const (
	sameCoreGroup = iota
	sameNUMA
	sameHost
	sameLeaf
	farthest = sameLeaf + fabric.Farthest
	classes  = farthest + 1
)

const (
	// sampleCells of the commonest class give a cable of a 4,096-host tree some hundreds.
	sampleCells = 250_000
	// minRowSample holds however many ranks there are.
	minRowSample = 24
	// maxOutliers and maxFailures are kept of a row beyond its sample.
	maxOutliers = 40
	maxFailures = 64
	// maxReaders bounds the rows in memory at once.
	maxReaders = 8
	// sizingRows tell how large a reader's sample will be.
	sizingRows = 64
)

// edge is a cell, with its passes reduced to one.
type edge struct {
	from, to int32
	x        float32 // logarithm of the time
	class    uint8
	spread   uint8 // standard deviation in percent of the mean, at most 254; or unknownSpread
	spiky    bool  // a few long samples make up much of the mean
	gone     bool  // a suspect explains it
}

const unknownSpread = 255

// failure is a failed cell.
type failure struct {
	from, to, step int32
	cause          results.Cause
}

// ranked is a cell among the slowest.
type ranked struct {
	from, to int32
	mean     float64
}

// collection is what one pass over the cells keeps. Edges are ordered by from, then to.
type collection struct {
	network, inside []edge // samples, chosen without regard to their times
	outliers        []edge // the slowest cells of rows that were sampled
	crowded         []int  // rows with more outliers than were kept
	failedSample    []edge
	failures        []failure
	dips            []dip
	slowest         []ranked
	passes          int
	measured        int64
	noControl       int64
}

func (a *Analysis) class(from, to int32) uint8 {
	if a.HostOf[from] != a.HostOf[to] {
		if a.loose != nil && (a.loose[a.endOf[from]] || a.loose[a.endOf[to]]) {
			return farthest
		}
		return uint8(sameLeaf + a.Layout.Distance(a.endOf[from], a.endOf[to]))
	}
	switch p, q := &a.Run.Ranks[from], &a.Run.Ranks[to]; {
	case p.CoreGroup == q.CoreGroup:
		return sameCoreGroup
	case p.NUMA == q.NUMA:
		return sameNUMA
	}
	return sameHost
}

// time is what a cell is judged by. Waiting for a core only ever adds to some samples, so there it is left out.
func (a *Analysis) time(c *results.Cell) float64 {
	if a.Shared && c.Samples > 1 && c.Min > 0 {
		return max(c.Min, c.Mean-c.StdDev)
	}
	return c.Mean
}

// steady is a cell's time with the benefit of the doubt: two standard errors take out a lone long sample.
func (a *Analysis) steady(c *results.Cell) float64 {
	if c.Samples > 1 && c.Min > 0 {
		return min(a.time(c), max(c.Min, c.Mean-2*c.StdDev/math.Sqrt(float64(c.Samples))))
	}
	return c.Mean
}

func timed(c *results.Cell) bool {
	return c.Status == results.OK && c.Mean > 0 && c.Mean <= math.MaxFloat32
}

func (a *Analysis) edge(from int32, c *results.Cell, class uint8) edge {
	e := edge{from: from, to: c.To, class: class, x: float32(math.Log(a.time(c))), spread: unknownSpread}
	if c.Samples > 1 && c.StdDev >= 0 {
		e.spread = uint8(min(100*c.StdDev/c.Mean, unknownSpread-1))
		e.spiky = a.steady(c) < 0.9*a.time(c)
	}
	return e
}

// reader reads rows. Each goroutine has its own.
type reader struct {
	*Analysis
	collection
	row         []results.Cell
	classOf     []uint8
	values      [classes][]float32
	times       []float64
	rows, share int     // that it has read, and is to read
	floor       float64 // no faster cell is among the slowest
}

// eachRow has several readers work through the rows, and returns them in the rows' order.
func (a *Analysis) eachRow(rows int, visit func(r *reader, i int) error) ([]*reader, error) {
	readers := make([]*reader, min(runtime.GOMAXPROCS(0), maxReaders, 1+rows/128))
	errs := make([]error, len(readers))
	var all sync.WaitGroup
	for k := range readers {
		readers[k] = &reader{Analysis: a, share: rows / len(readers)}
		all.Go(func() {
			for i := rows * k / len(readers); i < rows*(k+1)/len(readers) && errs[k] == nil; i++ {
				errs[k] = visit(readers[k], i)
			}
		})
	}
	all.Wait()
	return readers, cmp.Or(errs...)
}

func (a *Analysis) collect() error {
	readers, err := a.eachRow(len(a.Run.Ranks), func(r *reader, from int) error {
		err := r.read(from, true)
		if err == nil {
			r.sift(int32(from))
		}
		// Growing by doubling would leave as much garbage as a million ranks have cells.
		if r.rows++; r.rows == sizingRows {
			r.network = slices.Grow(r.network, len(r.network)*(r.share/sizingRows+1)*21/20)
		}
		return err
	})
	c := &a.cells
	c.network = gather(readers, func(r *reader) []edge { return r.network })
	c.inside = gather(readers, func(r *reader) []edge { return r.inside })
	c.outliers = gather(readers, func(r *reader) []edge { return r.outliers })
	c.crowded = gather(readers, func(r *reader) []int { return r.crowded })
	c.failedSample = gather(readers, func(r *reader) []edge { return r.failedSample })
	c.failures = gather(readers, func(r *reader) []failure { return r.failures })
	c.dips = gather(readers, func(r *reader) []dip { return r.dips })
	c.slowest = keepSlowest(gather(readers, func(r *reader) []ranked { return r.slowest }), a.Slowest)
	for _, r := range readers {
		a.Measured += r.measured
		a.NoControl += r.noControl
		c.passes = max(c.passes, r.passes)
	}
	return err
}

func gather[T any](readers []*reader, part func(*reader) []T) []T {
	parts := make([][]T, len(readers))
	for i, r := range readers {
		parts[i] = part(r)
	}
	return slices.Concat(parts...)
}

func keepSlowest(cells []ranked, n int) []ranked {
	slices.SortStableFunc(cells, func(p, q ranked) int { return cmp.Compare(q.mean, p.mean) })
	return cells[:min(len(cells), n)]
}

// read loads a row, with each cell at its median pass. With first, it also notes the slowest cells and the dips.
func (r *reader) read(from int, first bool) (err error) {
	cells, err := r.Run.Cells(r.row[:0], r.Sweep, from)
	kept := 0
	for i := 0; i < len(cells); {
		to, end := cells[i].To, i+1
		for end < len(cells) && cells[end].To == to {
			end++
		}
		if to >= 0 && int(to) < len(r.HostOf) && int(to) != from {
			mean := cells[i].Mean
			if end > i+1 {
				cells[i], mean = r.reduce(int32(from), cells[i:end], first)
			}
			if first && r.Slowest > 0 && mean > r.floor && timed(&cells[i]) {
				r.noteSlow(ranked{int32(from), to, mean})
			}
			if kept != i {
				cells[kept] = cells[i]
			}
			kept++
		}
		i = end
	}
	r.row = cells[:kept]
	return err
}

func (r *reader) noteSlow(c ranked) {
	if !r.active(c.from) || !r.active(c.to) {
		return
	}
	if r.slowest = append(r.slowest, c); len(r.slowest)/2 > r.Slowest {
		r.slowest = keepSlowest(r.slowest, r.Slowest)
		r.floor = r.slowest[len(r.slowest)-1].mean
	}
}

func (a *Analysis) active(rank int32) bool { return a.Run.Ranks[rank].State == results.Active }

// sift samples the row that was read. Both cells of a pair tend to be chosen together.
func (r *reader) sift(from int32) {
	var size [classes]int
	r.classOf = r.classOf[:0]
	for i := range r.row {
		class := r.class(from, r.row[i].To)
		r.classOf = append(r.classOf, class)
		size[class]++
	}
	var chance [classes]uint64
	quota, thinned := max(minRowSample, sampleCells/len(r.HostOf)), false
	for class, n := range size {
		share := quota
		if n*2 < len(r.row) {
			share = quota / 3
		}
		chance[class], r.values[class] = uint64(share)<<32/uint64(max(n, 1)), r.values[class][:0]
		thinned = thinned || n > share && class >= sameLeaf
	}
	failed := 0
	for i := range r.row {
		c, class := &r.row[i], r.classOf[i]
		chosen := pairHash(from, c.To) < chance[class]
		switch {
		case timed(c):
			if r.measured++; !chosen {
				continue
			}
			if e := r.edge(from, c, class); class < sameLeaf || !r.Network() {
				r.inside = append(r.inside, e)
			} else {
				r.network, r.values[class] = append(r.network, e), append(r.values[class], e.x)
			}
		case c.Status != results.Failed:
		case c.Cause == results.NoControl:
			r.noControl++
		default:
			if failed++; failed <= maxFailures {
				r.failures = append(r.failures, failure{from, c.To, c.Step, c.Cause})
			}
			if chosen && class >= sameLeaf && blamesPath(c.Cause) {
				r.failedSample = append(r.failedSample, edge{from: from, to: c.To, class: class, x: 1})
			}
		}
	}
	if thinned {
		var normal, margin [classes]float64
		for class, values := range r.values {
			if normal[class], margin[class] = Median(values), r.least; len(values) >= minRowSample {
				// The lower quartile lies 0.67 σ below the median, and no fault moves it.
				margin[class] = max(r.least, 3*(normal[class]-float64(values[len(values)/4])))
			}
		}
		if r.keepOutliers(from, &normal, &margin, nil) {
			r.crowded = append(r.crowded, int(from))
		}
	}
}

// keepOutliers keeps the row's cells that are furthest, and steadily by a margin, above their
// class's normal logarithm, leaving out those to skip. It reports whether there were more.
func (r *reader) keepOutliers(from int32, normal, margin *[classes]float64, skip func(edge) bool) bool {
	var limit [classes]float64
	for class := range limit {
		limit[class] = math.Exp(normal[class] + margin[class])
	}
	start := len(r.outliers)
	for i := range r.row {
		c, class := &r.row[i], r.classOf[i]
		if c.Mean > limit[class] && timed(c) && r.steady(c) > limit[class] {
			if e := r.edge(from, c, class); skip == nil || !skip(e) {
				r.outliers = append(r.outliers, e)
			}
		}
	}
	found := r.outliers[start:]
	if len(found) <= maxOutliers {
		return false
	}
	// Of a great many, an even choice will do: they have a common cause, or no cause.
	if stride := len(found) / (2 * maxOutliers); stride > 1 {
		found = slices.DeleteFunc(found, func(e edge) bool { return pairHash(e.from, e.to)%uint64(stride) != 0 })
	}
	slices.SortFunc(found, func(p, q edge) int { return cmp.Compare(float64(q.x)-normal[q.class], float64(p.x)-normal[p.class]) })
	r.outliers = r.outliers[:start+min(len(found), maxOutliers)]
	return true
}

// pairHash is uniform below 2³², and the same for both cells of a pair.
func pairHash(p, q int32) uint64 {
	h := (uint64(min(p, q))<<32 | uint64(max(p, q))) * 0x9e3779b97f4a7c15
	return (h ^ h>>32) * 0xd6e8feb86659fd93 >> 32
}

// find returns the edge between two ranks from a sample, or nil.
func find(edges []edge, from, to int32) *edge {
	if i, found := slices.BinarySearchFunc(edges, edge{from: from, to: to}, byRanks); found {
		return &edges[i]
	}
	return nil
}

func byRanks(p, q edge) int {
	if p.from != q.from {
		return int(p.from - q.from)
	}
	return int(p.to - q.to)
}
