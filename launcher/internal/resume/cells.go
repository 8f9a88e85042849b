package resume

import (
	"math/big"

	"linktest/results"
)

// counts reports whether a cell says something of the fabric. One that failed with its rank is measured again.
func counts(c results.Cell) bool {
	ofFabric := c.Cause != results.RankLost && c.Cause != results.NoControl
	return c.Status == results.OK || c.Status == results.Failed && ofFabric
}

// each passes on the earlier cells that count, under their new ranks.
func (w *Whole) each(take func(sweep int, from int32, c results.Cell)) (err error) {
	var cells []results.Cell
	for sweep := range w.earlier.Sweeps {
		for i, from := range w.ranks {
			if cells, err = w.earlier.Cells(cells[:0], sweep, i); err != nil {
				return err
			}
			for _, c := range cells {
				c.To = w.ranks[c.To]
				if counts(c) {
					take(sweep, from, c)
				}
			}
		}
	}
	return nil
}

// markCells takes a bit for each cell of pairs.
func (w *Whole) markCells() error {
	return w.each(func(sweep int, from int32, c results.Cell) {
		if w.Run.Sweeps[sweep].Pattern != results.Pairs {
			return
		}
		key := row{sweep, int(c.Pass), from}
		if w.done[key] == nil {
			w.done[key] = new(big.Int)
		}
		w.done[key].SetBit(w.done[key], int(c.To), 1)
	})
}

// HasPair reports whether both cells of a pair are kept.
func (w *Whole) HasPair(sweep, pass int, a, b int32) bool {
	has := func(from, to int32) bool {
		bits := w.done[row{sweep, pass, from}]
		return bits != nil && bits.Bit(int(to)) == 1
	}
	return has(a, b) && has(b, a)
}

// EachCell passes on the cells that are kept.
func (w *Whole) EachCell(take func(sweep, from int, c results.Cell)) error {
	return w.each(func(sweep int, from int32, c results.Cell) {
		c.Step = w.step(sweep, c.Step)
		if w.HasPair(sweep, int(c.Pass), from, c.To) || w.HasPass(sweep, int(c.Pass)) {
			take(sweep, int(from), c)
		}
	})
}

// recountSteps makes the steps count only the cells that are kept.
func (w *Whole) recountSteps() error {
	for _, s := range w.Run.Sweeps {
		for i := range s.Steps {
			s.Steps[i].Measured, s.Steps[i].Failed = 0, 0
		}
	}
	return w.EachCell(func(sweep, _ int, c results.Cell) {
		switch steps := w.Run.Sweeps[sweep].Steps; {
		case c.Step < 0:
		case c.Status == results.OK:
			steps[c.Step].Measured++
		default:
			steps[c.Step].Failed++
		}
	})
}
