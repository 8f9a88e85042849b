package model

import (
	"cmp"
	"slices"

	"linktest/internal/facts/dip"
	"linktest/results"
)

const (
	// maxCells of a sweep are all kept, which bounds time and memory. That is every cell of 400 ranks.
	maxCells = 160_000
	// thinning is by how much the fair sample of a larger sweep is smaller than that.
	thinning = 4
	// extremeCells are kept besides, from either end of a row's times, if they stand out.
	extremeCells = 2
	// maxTroubled cells of a row that failed or dipped are kept besides, unless its sample is larger.
	maxTroubled = 8
)

// reading is a cell with its passes, on its way to becoming a flow.
type reading struct {
	passes  []results.Cell
	usual   *results.Cell // or nil
	extreme bool          // it is no part of the fair sample
}

// row is the cells that a rank started, and those of them that become flows.
type row struct {
	from     int32
	cells    []results.Cell
	kept     []reading
	measured int64
	thinned  bool // some cells were not kept
}

// The nearness of two ranks, at each of which a row is sampled by itself.
const (
	onOneHost = iota
	onOneLeaf
	apart
)

func (c *collector) nearness(from, to int32) int {
	switch {
	case c.HostOf[from] == c.HostOf[to]:
		return onOneHost
	case c.leafOf[from] == c.leafOf[to] && c.leafOf[to] >= 0:
		return onOneLeaf
	}
	return apart
}

// quota is how many cells of a row at each nearness are all kept.
func (c *collector) quota() float64 {
	return float64(cmp.Or(c.Sample, maxCells)) / float64(max(len(c.HostOf), 1))
}

// readings yields a row's cells with their passes.
func (r *row) readings(yield func(reading) bool) {
	for cells := r.cells; len(cells) > 0; {
		n := 1
		for n < len(cells) && cells[n].To == cells[0].To {
			n++
		}
		if !yield(reading{passes: cells[:n], usual: dip.Usual(cells[:n])}) {
			return
		}
		cells = cells[n:]
	}
}

// readRow keeps a fair sample of a row at each nearness, the cells that stand out, and some failures and dips.
// It runs on several goroutines at once, so it changes nothing but the row.
func (c *collector) readRow(r *row, from int32) error {
	cells, err := c.Run.Cells(r.cells[:0], c.Sweep, int(from))
	*r = row{from: from, cells: cells, kept: r.kept[:0]}
	if err != nil {
		return err
	}
	shares := c.shares(r)
	var fastest, slowest ranking
	troubles := 0
	for cell := range r.readings {
		to := cell.passes[0].To
		near := c.nearness(from, to)
		r.measured += int64(count(cell.usual != nil))
		switch {
		case draw(from, to) < shares[near]:
			r.kept = append(r.kept, cell)
		case c.isTroubled(from, cell) && troubles < max(int(c.quota()), maxTroubled):
			troubles++
			cell.extreme = true
			r.kept = append(r.kept, cell)
		case cell.usual != nil:
			r.thinned = true
			if near != onOneHost && fastest.admits(cell.usual.Mean) {
				fastest.offer(cell, cell.usual.Mean)
			}
			if slowest.admits(-cell.usual.Mean) && !c.explained[c.endOf[to]] {
				slowest.offer(cell, -cell.usual.Mean)
			}
		}
	}
	if r.thinned {
		extremes := make([]reading, 0, 2*extremeCells)
		extremes = append(extremes, fastest.readings[:fastest.n]...)
		extremes = append(extremes, slowest.readings[:slowest.n]...)
		c.keepExtremes(r, extremes)
	}
	return nil
}

// shares returns which share of a row's cells goes into the sample, by nearness.
func (c *collector) shares(r *row) (shares [apart + 1]float64) {
	all := 0
	for first := range r.readings {
		all = len(r.cells) / len(first.passes)
		break
	}
	onHost, onLeaf := len(c.Hosts[c.HostOf[r.from]].Ranks), 0
	if leaf := c.leafOf[r.from]; leaf >= 0 {
		onLeaf = len(c.Layout.Groups[leaf].Ends) * len(c.Ends[c.endOf[r.from]].Ranks)
	}
	for near, n := range []int{min(onHost, all), min(onLeaf, all), all} {
		shares[near] = 1
		if float64(n) > c.quota() {
			shares[near] = c.quota() / float64(thinning*n)
		}
	}
	return shares
}

// keepExtremes keeps those that stand out from a typical cell of the row.
// The first rank of an end keeps that cell too, so that every end has a time however thin the sample is.
func (c *collector) keepExtremes(r *row, extremes []reading) {
	const looks, standsOut = 9, 1.5 // cells that give the typical one, and thresholds from it
	some := make([]*results.Cell, 0, looks)
	for i := 0; i < len(r.cells); i += len(r.cells)/looks + 1 {
		if cell := &r.cells[i]; dip.Timed(cell) && (c.HostOf[cell.To] != c.HostOf[r.from] || !OnNetwork(c.sweep)) {
			some = append(some, cell)
		}
	}
	if len(some) == 0 {
		r.kept = append(r.kept, extremes...)
		return
	}
	slices.SortFunc(some, func(p, q *results.Cell) int { return cmp.Compare(p.Mean, q.Mean) })
	typical, factor := some[(len(some)-1)/2], 1+standsOut*c.Threshold
	for _, cell := range extremes {
		cell.extreme = true
		if cell.usual.Mean > typical.Mean*factor || cell.usual.Mean*factor < typical.Mean {
			r.kept = append(r.kept, cell)
		}
	}
	isKept := slices.ContainsFunc(r.kept, func(k reading) bool { return k.passes[0].To == typical.To })
	if !isKept && c.Ends[c.endOf[r.from]].Ranks[0] == int(r.from) {
		r.kept = append(r.kept, reading{passes: []results.Cell{*typical}, usual: typical, extreme: true})
	}
}

// draw is a random number from 0 to 1 that is the same for both cells of a pair.
func draw(a, b int32) float64 {
	x := (uint64(min(a, b))<<32 | uint64(max(a, b))) * 0x9e3779b97f4a7c15
	return float64((x^x>>32)*0xd6e8feb86659fd93>>32) / (1 << 32)
}

// ranking keeps the readings with the lowest keys.
type ranking struct {
	readings [extremeCells]reading
	keys     [extremeCells]float64
	n        int
}

// admits reports whether a reading with this key would be kept.
func (k *ranking) admits(key float64) bool { return k.n < extremeCells || key < k.keys[extremeCells-1] }

func (k *ranking) offer(r reading, key float64) {
	k.n = min(k.n+1, extremeCells)
	at := k.n - 1
	for ; at > 0 && key < k.keys[at-1]; at-- {
		k.readings[at], k.keys[at] = k.readings[at-1], k.keys[at-1]
	}
	k.readings[at], k.keys[at] = r, key
}

func (c *collector) isTroubled(from int32, r reading) bool {
	for i := range r.passes {
		if failedOnFabric(&r.passes[i]) || c.soak && c.dipped(from, &r.passes[i], r.usual) {
			return true
		}
	}
	return false
}
