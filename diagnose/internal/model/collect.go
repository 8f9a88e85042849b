package model

import (
	"cmp"
	"math"
	"slices"

	"linktest/internal/base/stats"
	"linktest/internal/facts/dip"
	"linktest/internal/facts/rows"
	"linktest/results"
)

// collector turns the cells of a sweep into flows.
type collector struct {
	*Analysis
	shared      []bool  // by rank
	leafOf      []int32 // likewise
	explained   map[int32]bool
	soak        bool
	differences [2][]float64 // between the two cells of a pair: between hosts, and within one
}

// collect reads the sweep. The slowest cells of a row are not sought among the ends that are explained.
func (a *Analysis) collect(explained map[int32]bool) error {
	c := collector{Analysis: a, explained: explained, soak: dip.IsSoak(a.Run, a.sweep)}
	for rank := range a.Run.Ranks {
		c.shared, c.leafOf = append(c.shared, a.sharesCore(rank)), append(c.leafOf, a.Layout.Leaf(a.endOf[rank]))
	}
	// Flows are large, and growing their list is costly.
	expected := min(len(c.HostOf)*len(c.HostOf)/2, maxCells/2) + 2*len(a.Ends)
	a.Between.flows, c.index = make([]flow, 0, expected), make(map[flowKey]int32, expected)
	ranks := make([]int32, len(a.Run.Ranks))
	for i := range ranks {
		ranks[i] = int32(i)
	}
	if err := rows.Each(a.sweep, ranks, c.readRow, c.takeRow); err != nil {
		return err
	}
	for i := range a.sweep.Retests {
		a.turnsDone += int32(count(!a.sweep.Retests[i].Together))
		c.addRetest(i, a.turnsDone-1)
	}
	a.Between.fitNoise(c.differences[0])
	a.Within.fitNoise(c.differences[1])
	return nil
}

func (a *Analysis) sharesCore(rank int) bool { return a.Run.Ranks[rank].Shared || a.Busy(rank) }

// fitNoise finds how well a flow's time repeats, from how far the two cells of a pair are apart.
// It goes by the lower quartile, which holds even if most pairs were disturbed in one direction.
func (s *Study) fitNoise(differences []float64) {
	const quartileOfDifferences = 0.4506 // of the absolute difference of two standard normal numbers
	if len(differences) > 0 {
		s.Noise = stats.Quantile(differences, 0.25) / quartileOfDifferences
	}
	// The two streams of a pair take different paths, so what they differ by is more than noise.
	if s.sweep.Kernel.Streams() {
		s.Noise = min(s.Noise, widestSpread)
	}
	s.Noise = max(s.Noise, resolution*math.Log1p(s.Threshold))
}

func (c *collector) takeRow(r *row) {
	c.Measured += r.measured
	c.thinned = c.thinned || r.thinned
	if c.Budget > 0 {
		for cell := range r.readings {
			if cell.usual != nil {
				c.noteIfSlowest(r.from, cell.passes)
			}
		}
	}
	for _, cell := range r.kept {
		c.add(r.from, cell)
	}
}

// noteIfSlowest keeps the slowest cells, by their mean over all passes, for the first retests.
func (c *collector) noteIfSlowest(from int32, passes []results.Cell) {
	sum, n := 0.0, 0.0
	for i := range passes {
		if dip.Timed(&passes[i]) {
			sum += passes[i].Mean
			n++
		}
	}
	mean := sum / n
	if len(c.slowest) == c.Budget && mean <= c.slowest[c.Budget-1].First || !c.active(from) || !c.active(passes[0].To) {
		return
	}
	at, _ := slices.BinarySearchFunc(c.slowest, mean, func(r results.Retest, t float64) int {
		return cmp.Compare(t, r.First)
	})
	retest := results.Retest{From: int(from), First: mean, Cell: results.Cell{To: passes[0].To, Label: passes[0].Label}}
	c.slowest = slices.Insert(c.slowest, at, retest)
	c.slowest = c.slowest[:min(len(c.slowest), c.Budget)]
}

func (a *Analysis) active(rank int32) bool { return a.Run.Ranks[rank].State == results.Active }

// failedOnFabric leaves out the failures that are due to a lost rank or to the management network.
func failedOnFabric(c *results.Cell) bool {
	return c.Status == results.Failed && c.Cause != results.RankLost && c.Cause != results.NoControl
}

func (c *collector) dipped(from int32, pass, usual *results.Cell) bool {
	if !c.soak || !dip.Timed(pass) {
		return false
	}
	return dip.Rule{Ranks: c.Run.Ranks, Bytes: c.sweep.MessageBytes, Threshold: c.Threshold}.Dipped(int(from), pass,
		usual)
}

func (c *collector) add(from int32, r reading) {
	extreme := r.extreme
	for i := range r.passes {
		pass := &r.passes[i]
		switch {
		case failedOnFabric(pass):
			c.flowOf(from, pass, extreme).fail(pass)
		case c.dipped(from, pass, r.usual):
			t := c.flowOf(from, r.usual, extreme).troubled()
			t.dipped = max(t.dipped, pass.Mean)
			if !slices.Contains(t.dips, pass.Step) {
				t.dips = append(t.dips, pass.Step)
			}
		}
	}
	if r.usual == nil {
		return
	}
	to := r.usual.To
	m := measure(r.usual, c.sweep.Streams, c.shared[from] || c.shared[to])
	isWithin := c.HostOf[from] == c.HostOf[to]
	if back := c.find(flowKey{to, from, r.usual.Label}, isWithin); back != nil && back.sweep.time > 0 && !extreme {
		within := count(isWithin)
		c.differences[within] = append(c.differences[within], math.Abs(math.Log(m.time/back.sweep.time)))
	}
	f := c.flowOf(from, r.usual, extreme)
	if f.sweep.time > 0 {
		f.starter = from
		if m.time < f.sweep.time {
			f.starter = to
		}
		f.slower = float32(max(m.time, f.sweep.time))
		m = join(f.sweep, m, c.Threshold)
	}
	f.sweep, c.lastStep = m, max(c.lastStep, m.turn)
	if len(r.passes) > 1 {
		f.sweep.turn = results.Unknown // it stands for all its passes
	}
	if c.soak {
		f.passes = int32(len(r.passes))
	}
}

func (f *flow) fail(c *results.Cell) {
	t := f.troubled()
	t.causes[c.Cause]++
	t.failures = append(t.failures, c.Step)
}

func (c *collector) addRetest(i int, turn int32) {
	r := c.asConnection(i)
	from, to := int32(r.From), r.Cell.To
	if !IsCell(r, len(c.HostOf)) {
		return
	}
	if failedOnFabric(&r.Cell) {
		c.flowOf(from, &r.Cell, true).fail(&r.Cell)
	}
	if !dip.Timed(&r.Cell) {
		return
	}
	s, f := c.study(c.HostOf[from] == c.HostOf[to]), c.flowOf(from, &r.Cell, true)
	m := measure(&r.Cell, c.sweep.Streams, c.shared[from] || c.shared[to])
	m.retest, m.turn = int32(i), turn
	if r.Purpose == results.OneWay {
		if len(f.streams[0])+len(f.streams[1]) == 0 {
			s.streamed = append(s.streamed, c.index[f.flowKey])
		}
		way := count(from != f.from)
		f.streams[way] = append(f.streams[way], m)
		return
	}
	if len(f.retests) == 0 {
		s.retested = append(s.retested, c.index[f.flowKey])
	}
	f.retests = append(f.retests, m)
}

// IsCell reports whether a retest is between two ranks of the run.
func IsCell(r *results.Retest, ranks int) bool {
	return uint(r.From) < uint(ranks) && uint(r.Cell.To) < uint(ranks) && r.From != int(r.Cell.To)
}

func (c *collector) study(within bool) *Study {
	if within {
		return c.Within
	}
	return c.Between
}

// key returns the flow that a cell belongs to.
func (a *Analysis) key(k flowKey) flowKey {
	if k.from > k.to && !a.sweep.Kernel.Streams() {
		k.from, k.to = k.to, k.from
	}
	return k
}

func (c *collector) find(k flowKey, within bool) *flow {
	if i, known := c.index[c.key(k)]; known {
		return &c.study(within).flows[i]
	}
	return nil
}

// flowOf returns the flow of a cell, and makes it if need be. The pointer is good until the next call.
func (c *collector) flowOf(from int32, cell *results.Cell, extreme bool) *flow {
	key := c.key(flowKey{from, cell.To, cell.Label})
	within := c.HostOf[from] == c.HostOf[cell.To]
	if f := c.find(key, within); f != nil {
		return f
	}
	s := c.study(within)
	c.index[key] = int32(len(s.flows))
	s.flows = append(s.flows, flow{flowKey: key, extreme: extreme})
	return &s.flows[len(s.flows)-1]
}
