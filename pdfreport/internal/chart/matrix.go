package chart

import (
	"math"
	"math/bits"

	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
)

// Matrix is a grid in colours, with labelled rows and columns and a colour bar.
type Matrix struct {
	Grid        *survey.Grid
	Behind      *survey.Grid // if set, its cells show in grey where Grid has none
	Colors      Colors
	Row, Column func(item int) string // labels; nil for none
	Every       int                   // label at most every so many items
	LabelRoom   float64               // the most that a label may take

	// Square is where the cells are. Place sets it.
	Square sheet.Box
}

// stride returns how many items apart labels stand on a side of this length.
func (m *Matrix) stride(side float64) int {
	const pitch = 8.2 // points from one label to the next
	stride := int(math.Ceil(pitch * float64(m.Grid.Items) / side))
	if stride > 3 {
		// Hosts and switches tend to hold a power of two of ranks.
		stride = 1 << bits.Len(uint(stride-1))
	}
	return max(stride, min(m.Every, m.Grid.Items))
}

func (m *Matrix) labels(name func(int) string, stride int) []string {
	var labels []string
	for item := 0; name != nil && item < m.Grid.Items; item += stride {
		labels = append(labels, Small.Fit(name(item), m.LabelRoom))
	}
	return labels
}

// Place makes the matrix as large as a box allows with its labels and bar, at the top and in the middle of it.
func (m *Matrix) Place(within sheet.Box) {
	var left, top float64
	side := min(within.W-BarRoom, within.H)
	// The labels that are shown depend on the side, and the side on the labels.
	for range 3 {
		stride := m.stride(side)
		if m.Row != nil {
			left = max(left, Widest(Small, m.labels(m.Row, stride)...)+5)
		}
		if columns := m.labels(m.Column, stride); m.upright(columns, stride, side) {
			top = max(top, Widest(Small, columns...)+5)
		} else if m.Column != nil {
			top = max(top, 11)
		}
		side = min(within.W-BarRoom-left, within.H-top)
	}
	m.Square = sheet.Box{X: within.X + left + (within.W-BarRoom-left-side)/2, Y: within.Y + top, W: side, H: side}
}

// upright reports whether column labels must be turned to fit.
func (m *Matrix) upright(labels []string, stride int, side float64) bool {
	return len(labels) > 0 && Widest(Small, labels...)+3 > side*float64(stride)/float64(m.Grid.Items)
}

// Cell returns the block that shows a cell.
func (m *Matrix) Cell(row, column int) sheet.Box {
	size := m.Square.W / float64(m.Grid.Side)
	return sheet.Box{X: m.Square.X + float64(column/m.Grid.Block)*size, Y: m.Square.Y + float64(row/m.Grid.Block)*size,
		W: size, H: size}
}

// Draw draws the matrix where it was placed.
func (m *Matrix) Draw(p *sheet.Page) {
	g, b := m.Grid, m.Square
	cells := m.Colors.Image(g.Values, g.Side)
	for i, value := range g.Values {
		if value == survey.Empty && m.Behind != nil && m.Behind.Values[i] != survey.Empty {
			cells.Pix[i] = hiddenIndex
		}
	}
	p.Cells(b, cells)
	if b.W/float64(g.Side) >= 4 {
		for i, value := range g.Values {
			if value == survey.Failed {
				cross(p, m.Cell(i/g.Side*g.Block, i%g.Side*g.Block))
			}
		}
	}
	p.Frame(Edge, b)
	if g.Measured() {
		m.Colors.Bar(p, b)
	}
	stride := m.stride(b.W)
	offset := func(i int) float64 { return (float64(i*stride) + 0.5) / float64(g.Side*g.Block) * b.W }
	for i, label := range m.labels(m.Row, stride) {
		p.Across(Edge, b.X-2, b.X, b.Y+offset(i))
		p.Text(Small.Ending(), b.X-4, b.Y+offset(i)+Small.Middle(), label)
	}
	columns := m.labels(m.Column, stride)
	upright := m.upright(columns, stride, b.W)
	for i, label := range columns {
		p.Down(Edge, b.X+offset(i), b.Y-2, b.Y)
		if upright {
			p.Text(Small.Turned(), b.X+offset(i)+Small.Middle(), b.Y-4, label)
		} else {
			p.Text(Small.Centered(), b.X+offset(i), b.Y-4.5, label)
		}
	}
}

// cross tells a failed cell from a slow one on a grey print too.
func cross(p *sheet.Page, cell sheet.Box) {
	b, pen := cell.Grow(-0.3*cell.W), sheet.Pen{Color: White, Width: min(max(cell.W/14, 0.5), 2)}
	p.Line(pen, sheet.Point{X: b.X, Y: b.Y}, sheet.Point{X: b.Right(), Y: b.Bottom()})
	p.Line(pen, sheet.Point{X: b.Right(), Y: b.Y}, sheet.Point{X: b.X, Y: b.Bottom()})
}

// FailedKey returns the legend's entry for failed cells.
func (m *Matrix) FailedKey(text string) Key {
	return Key{text, func(p *sheet.Page, b sheet.Box) { p.Fill(m.Colors.Map.Alarm(), b); cross(p, b) }}
}

// Ring marks a cell with a circle that shows on any colour.
func Ring(p *sheet.Page, cell sheet.Box) {
	radius := min(max(0.3*cell.W, 3), 7)
	p.Circle(sheet.Pen{Color: White, Width: 1.7}, cell.Center(), radius)
	p.Circle(sheet.Pen{Color: Ink, Width: 0.6}, cell.Center(), radius)
}

// Outline frames a box so that it shows on any colour.
func Outline(p *sheet.Page, pen sheet.Pen, b sheet.Box) {
	p.Frame(sheet.Pen{Color: White, Width: pen.Width + 1}, b)
	p.Frame(pen, b)
}

// Bracket marks a cell with a square that has room for a Ring.
func Bracket(p *sheet.Page, pen sheet.Pen, cell sheet.Box) {
	Outline(p, pen, cell.Grow(min(max(0.42*cell.W, 4.6), 10)-cell.W/2))
}

// OutlineCells draws the border of the area that some cells make, each a row and a column. Blocks must be cells.
func (m *Matrix) OutlineCells(p *sheet.Page, pen sheet.Pen, cells [][2]int) {
	has := map[[2]int]bool{}
	for _, cell := range cells {
		has[cell] = true
	}
	pen.Width = min(m.Cell(0, 0).W/6, 1.5)
	for _, cell := range cells {
		corners := m.Cell(cell[0], cell[1]).Corners()
		for side, step := range [][2]int{{-1, 0}, {0, 1}, {1, 0}, {0, -1}} {
			if !has[[2]int{cell[0] + step[0], cell[1] + step[1]}] {
				p.Line(pen, corners[side], corners[(side+1)%len(corners)])
			}
		}
	}
}

// BracketKey returns the legend's entry for a Bracket.
func BracketKey(text string) Key {
	return Key{text, func(p *sheet.Page, b sheet.Box) { p.Frame(sheet.Pen{Color: Ink, Width: 1}, b) }}
}
