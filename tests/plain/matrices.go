package plain

import (
	"cmp"
	"slices"

	"linktest/results"
)

// Matrices are the cells of a run, by sweep and by the rank that started them.
type Matrices [][][]results.Cell

// Fill makes them the cells of a run, and brings the summaries of its steps into line.
func (m Matrices) Fill(run *results.Run) {
	for sweep, rows := range m {
		steps := run.Sweeps[sweep].Steps
		summaries := make([]results.Summary, len(steps))
		for _, row := range rows {
			slices.SortStableFunc(row, func(a, b results.Cell) int { return cmp.Compare(a.To, b.To) })
			for _, c := range row {
				if c.Step >= 0 && int(c.Step) < len(steps) {
					summaries[c.Step].Add(c)
				}
			}
		}
		for i, summary := range summaries {
			steps[i].Measured, steps[i].Failed = int(summary.Measured), int(summary.Failed)
			steps[i].Min, steps[i].Avg, steps[i].Max = summary.Times()
		}
	}
	run.Cells = func(dst []results.Cell, sweep, from int) ([]results.Cell, error) {
		return append(dst, m[sweep][from]...), nil
	}
}
