package resume

import "linktest/results"

// Shape is what the new sitting plans for a sweep that is not one of pairs.
type Shape struct {
	Cells   int  // in a pass over the ranks that are there now
	Passes  int  // that it makes however little time is left
	Follows bool // it is measured in the steps of the sweep before it
}

type pass struct{ sweep, number int }

// HasPass reports whether a pass of another pattern than pairs is kept. A nil Whole has none.
func (w *Whole) HasPass(sweep, number int) bool { return w != nil && w.passes[pass{sweep, number}] }

// choosePasses keeps all but those that fall short of a new one: that were stopped half-way, or ran without a rank
// that is here now. Of a soak's further passes, which nothing would make up for, only the last can be dropped.
func (w *Whole) choosePasses(shapes []Shape) error {
	cells := map[pass]int{}
	err := w.each(func(sweep int, _ int32, c results.Cell) { cells[pass{sweep, int(c.Pass)}]++ })
	leaders, short := make([]int, len(shapes)), map[pass]bool{}
	w.passes = map[pass]bool{}
	for sweep, was := range w.earlier.Sweeps {
		shape := shapes[sweep]
		leaders[sweep] = sweep
		if shape.Follows {
			leaders[sweep] = leaders[sweep-1]
		}
		if was.Pattern == results.Pairs {
			continue
		}
		last := 0
		for _, step := range w.earlier.Sweeps[leaders[sweep]].Steps {
			w.passes[pass{sweep, step.Pass}] = true
			last = max(last, step.Pass)
		}
		for number := range last + 1 {
			if cells[pass{sweep, number}] < shape.Cells && (number < shape.Passes || number == last) {
				short[pass{leaders[sweep], number}] = true
			}
		}
	}
	for p := range w.passes {
		w.passes[p] = !short[pass{leaders[p.sweep], p.number}]
	}
	return err
}

// joinSteps keeps all steps of pairs, and those of the passes that are kept.
func (w *Whole) joinSteps(sweep int) {
	was := &w.earlier.Sweeps[sweep]
	var kept []results.Step
	numbers := make([]int32, len(was.Steps))
	for i, step := range was.Steps {
		numbers[i] = results.Unknown
		if was.Pattern == results.Pairs || w.HasPass(sweep, step.Pass) {
			numbers[i] = int32(len(kept))
			kept = append(kept, step)
		}
	}
	w.Run.Sweeps[sweep].Steps, w.steps = kept, append(w.steps, numbers)
}

// step returns the new number of an earlier step: results.Unknown if it is dropped, or the run was killed in it.
func (w *Whole) step(sweep int, earlier int32) int32 {
	if earlier < 0 || int(earlier) >= len(w.steps[sweep]) {
		return results.Unknown
	}
	return w.steps[sweep][earlier]
}
