package chart

import (
	"slices"

	"linktest/pdfreport/internal/sheet"
)

// RowHeight is the height of a row of a table.
const RowHeight = 11.5

const cellPadding = 4

// Column is the head of a table's column.
type Column struct {
	Title  string
	Number bool // aligned on the right, and never cut
}

// Words returns a column of text.
func Words(title string) Column { return Column{Title: title} }

// Figures returns a column of numbers.
func Figures(title string) Column { return Column{title, true} }

// Table is rows of text under a head.
type Table struct {
	Columns []Column
	Rows    [][]string
	widths  []float64
}

// NewTable returns a table without rows.
func NewTable(columns ...Column) *Table { return &Table{Columns: columns} }

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Filled returns the table without the columns that no row fills.
func (t *Table) Filled() *Table {
	filled := &Table{Rows: make([][]string, len(t.Rows))}
	for i, column := range t.Columns {
		if !slices.ContainsFunc(t.Rows, func(row []string) bool { return row[i] != "" }) {
			continue
		}
		filled.Columns = append(filled.Columns, column)
		for r, row := range t.Rows {
			filled.Rows[r] = append(filled.Rows[r], row[i])
		}
	}
	return filled
}

// Measure shares out a width: the widest texts are cut first.
func (t *Table) Measure(width float64) {
	t.widths = make([]float64, len(t.Columns))
	for i, column := range t.Columns {
		for _, row := range t.Rows {
			t.widths[i] = max(t.widths[i], min(Body.Width(row[i]), width))
		}
		t.widths[i] = max(t.widths[i], Body.Strong().Width(column.Title)) + 2*cellPadding + 0.01
	}
	spare := func() float64 {
		left := width
		for _, w := range t.widths {
			left -= w
		}
		return left
	}
	for limit := slices.Max(t.widths); spare() < 0 && limit > 30; limit-- {
		for i, column := range t.Columns {
			if !column.Number {
				t.widths[i] = min(t.widths[i], limit)
			}
		}
	}
	share := spare() / float64(len(t.widths))
	for i := range t.widths {
		t.widths[i] += share
	}
}

// Draw sets the head and some of the rows from the top of a box, after Measure.
func (t *Table) Draw(p *sheet.Page, b sheet.Box, rows [][]string) {
	line := func(style sheet.Style, y float64, cell func(int) string) {
		x := b.X
		for i, column := range t.Columns {
			if text := style.Fit(cell(i), t.widths[i]-2*cellPadding); column.Number {
				p.Text(style.Ending(), x+t.widths[i]-cellPadding, y+8.4, text)
			} else {
				p.Text(style, x+cellPadding, y+8.4, text)
			}
			x += t.widths[i]
		}
	}
	line(Body.Strong(), b.Y, func(i int) string { return t.Columns[i].Title })
	for r, row := range rows {
		y := b.Y + float64(r+1)*RowHeight
		if r%2 == 1 {
			p.Fill(Panel, sheet.Box{X: b.X, Y: y, W: b.W, H: RowHeight})
		}
		line(Body, y, func(i int) string { return row[i] })
	}
	p.Across(Edge, b.X, b.Right(), b.Y+RowHeight)
	p.Across(Rule, b.X, b.Right(), b.Y+float64(len(rows)+1)*RowHeight)
}
