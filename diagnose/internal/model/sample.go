package model

import (
	"cmp"
	"slices"

	"linktest/internal/facts/dip"
	"linktest/results"
)

const (
	// maxCells of a sweep are kept as a fair sample, which bounds time and memory. That is every cell of 400 ranks.
	maxCells = 160_000
	// minRowCells are kept of each row, however many rows there are.
	minRowCells = 8
	// extremeCells are kept besides, from either end of a row's times.
	extremeCells = 2
)

// reading is a cell with its passes, on its way to becoming a flow.
type reading struct {
	passes []results.Cell
	usual  *results.Cell // or nil
	near   int           // 0 within a host, 1 within a leaf, else 2
}

// row is the cells that a rank started, and those of them that become flows.
type row struct {
	from     int32
	cells    []results.Cell
	readings []reading
	measured int64
	kept     []kept
	thinned  bool // some cells were not kept
}

type kept struct {
	*reading
	extreme bool // it is no part of the fair sample
}

// readRow runs on several goroutines at once, so it changes nothing but the row.
func (c *collector) readRow(r *row, from int32) error {
	cells, err := c.Run.Cells(r.cells[:0], c.Sweep, int(from))
	if err != nil {
		return err
	}
	*r = row{from: from, cells: cells, readings: r.readings[:0], kept: r.kept[:0]}
	for len(cells) > 0 {
		to, n := cells[0].To, 1
		for n < len(cells) && cells[n].To == to {
			n++
		}
		usual := dip.Usual(cells[:n])
		r.readings = append(r.readings, reading{passes: cells[:n], usual: usual, near: c.nearness(from, to)})
		r.measured += int64(count(usual != nil))
		cells = cells[n:]
	}
	c.sampleRow(r)
	return nil
}

func (c *collector) nearness(from, to int32) int {
	switch {
	case c.HostOf[from] == c.HostOf[to]:
		return 0
	case c.Layout.SameLeaf(c.endOf[from], c.endOf[to]):
		return 1
	}
	return 2
}

// quota is the size of a row's sample at each nearness.
func (c *collector) quota() int {
	return max(cmp.Or(c.Sample, maxCells)/max(len(c.HostOf), 1), minRowCells)
}

// expectedFlows is about the most that a healthy sweep leaves. Flows are large, and growing their list is costly.
func (c *collector) expectedFlows() int {
	ranks := len(c.HostOf)
	cellsInFlow := 2 - count(c.sweep.Kernel.Streams())
	sampled := c.quota()
	if len(c.Layout.Groups) > 0 {
		sampled *= 2 // within the leaf, and beyond it
	}
	// A rank has about one cell for each step.
	inRow := min(ranks, cmp.Or(len(c.sweep.Steps), maxCells/max(ranks, 1)))
	return ranks * min(sampled+2*extremeCells*cellsInFlow, inRow) / cellsInFlow
}

// sampleRow keeps a sample of a row at each nearness, its extremes, and up to as many again of its failures and dips.
func (c *collector) sampleRow(row *row) {
	quota := c.quota()
	var cells [3]int
	for i := range row.readings {
		cells[row.readings[i].near]++
	}
	var fastest, slowest ranking
	troubles := 0
	for i := range row.readings {
		r := &row.readings[i]
		to := r.passes[0].To
		switch {
		case cells[r.near] <= quota || draw(row.from, to)%uint32(cells[r.near]) < uint32(quota):
			row.kept = append(row.kept, kept{r, false})
		case troubles < quota && c.isTroubled(row.from, r):
			troubles++
			row.kept = append(row.kept, kept{r, true})
		case r.usual != nil && r.near > 0:
			row.thinned = true
			if fastest.admits(r.usual.Mean) {
				fastest.offer(r, r.usual.Mean)
			}
			if slowest.admits(-r.usual.Mean) && !c.explained[c.endOf[to]] {
				slowest.offer(r, -r.usual.Mean)
			}
		}
	}
	for _, r := range slices.Concat(fastest.readings[:], slowest.readings[:]) {
		if r != nil {
			row.kept = append(row.kept, kept{r, true})
		}
	}
}

// draw is a random number that is the same for both cells of a pair.
func draw(a, b int32) uint32 {
	x := (uint64(min(a, b))<<32 | uint64(max(a, b))) * 0x9e3779b97f4a7c15
	return uint32((x ^ x>>32) * 0xd6e8feb86659fd93 >> 32)
}

// ranking keeps the readings with the lowest keys.
type ranking struct {
	readings [extremeCells]*reading
	keys     [extremeCells]float64
}

// admits reports whether a reading with this key would be kept.
func (k *ranking) admits(key float64) bool {
	return k.readings[extremeCells-1] == nil || key < k.keys[extremeCells-1]
}

func (k *ranking) offer(r *reading, key float64) {
	for i := 0; i < extremeCells && r != nil; i++ {
		if k.readings[i] == nil || key < k.keys[i] {
			k.readings[i], r = r, k.readings[i]
			k.keys[i], key = key, k.keys[i]
		}
	}
}

func (c *collector) isTroubled(from int32, r *reading) bool {
	for i := range r.passes {
		if failedOnFabric(&r.passes[i]) || c.dipped(from, &r.passes[i], r.usual) {
			return true
		}
	}
	return false
}
