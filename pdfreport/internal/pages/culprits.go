package pages

import (
	"slices"

	"linktest/diagnose"
	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

// culpritRoom is the height of the bars and numbers below a matrix.
const culpritRoom = 14

// Extent returns what shows a finding in a matrix: the rows and columns of some ranks, or else some connections.
func Extent(f *diagnose.Finding) (ranks []int, connections [][2]int) {
	switch {
	case len(f.Connections) > 0:
		return nil, f.Connections
	case len(f.Ranks) > 0:
		return f.Ranks, nil
	}
	return nil, f.Pairs
}

// culpritsIn returns the indices of the findings that the matrix of a sweep marks: faults, or else warnings.
// Those that belong to no sweep are marked on page 1.
func (r *Report) culpritsIn(s *survey.Sweep) (indices []int) {
	for i := 0; r.Verdict != nil && i < min(len(r.Verdict.Findings), maxFindings); i++ {
		f := &r.Verdict.Findings[i]
		ranks, connections := Extent(f)
		here := f.Sweep == s.Index || f.Sweep == results.Unknown && s == r.main
		if here && accuses(f) && f.Severity == r.Verdict.Findings[0].Severity && len(ranks)+len(connections) > 0 {
			indices = append(indices, i)
		}
	}
	return indices
}

// markCulprits marks findings in a placed matrix, and sets their numbers below it.
func (b *book) markCulprits(m *chart.Matrix, s *survey.Sweep) {
	indices := b.culpritsIn(s)
	columns := map[int]float64{}
	// The worst finding is drawn last, over the others.
	for _, i := range slices.Backward(indices) {
		f := &b.Verdict.Findings[i]
		pen := sheet.Pen{Color: severityColors[f.Severity], Width: 0.8}
		if ranks, connections := Extent(f); len(ranks) > 0 {
			columns[i] = b.markRanks(m, pen, ranks)
		} else {
			columns[i] = b.markConnections(m, pen, connections, s.Kernel.Streams())
		}
	}
	numbers := badges{page: b.page, within: m.Square}
	for _, i := range indices {
		numbers.place(sheet.Point{X: columns[i], Y: m.Square.Bottom() + 7 + badgeRadius}, i+1, &b.Verdict.Findings[i])
	}
}

// markRanks puts bars below the columns of some ranks, and returns the middle of the first.
func (b *book) markRanks(m *chart.Matrix, pen sheet.Pen, ranks []int) (middle float64) {
	const maxFramed, leastFramed = 6, 4 // a frame around a narrow band would look like slow cells itself
	runs := b.Layout.Runs(ranks)
	for _, run := range slices.Backward(runs) {
		first, last := m.Cell(int(run[0]), int(run[0])), m.Cell(int(run[1]-1), int(run[1]-1))
		column := sheet.Box{X: first.X, Y: m.Square.Y, W: last.Right() - first.X, H: m.Square.H}
		row := sheet.Box{X: m.Square.X, Y: first.Y, W: m.Square.W, H: column.W}
		b.page.Fill(pen.Color, sheet.Box{X: column.X, Y: column.Bottom() + 2, W: max(column.W, 1.5), H: 3})
		if len(runs) <= maxFramed && column.W >= leastFramed {
			chart.Outline(b.page, pen, column.Grow(pen.Width))
			chart.Outline(b.page, pen, row.Grow(pen.Width))
		}
		middle = column.Center().X
	}
	return middle
}

// markConnections outlines the cells of some connections, and returns where a line from the lowest ends.
// A few get a frame each. Where blocks are too small for an outline, one connection stands for all.
func (b *book) markConnections(m *chart.Matrix, pen sheet.Pen, connections [][2]int, oneWay bool) float64 {
	const few, leastOutlined = 4, 2.5
	if len(connections) > few && m.Cell(0, 0).W < leastOutlined {
		connections = connections[:1]
	}
	var cells [][2]int
	for _, ranks := range connections {
		row, column := int(b.Layout.Position[ranks[0]]), int(b.Layout.Position[ranks[1]])
		cells = append(cells, [2]int{row, column})
		if !oneWay {
			cells = append(cells, [2]int{column, row})
		}
	}
	if len(connections) > few {
		m.OutlineCells(b.page, pen, cells)
	} else {
		for _, cell := range cells {
			chart.Bracket(b.page, pen, m.Cell(cell[0], cell[1]))
		}
	}
	lowest := slices.MaxFunc(cells, func(p, q [2]int) int { return p[0] - q[0] })
	box := m.Cell(lowest[0], lowest[1])
	pen.Dashed = true
	b.page.Down(pen, box.Center().X, box.Bottom(), m.Square.Bottom()+7)
	return box.Center().X
}
