package pages

import (
	"cmp"
	"fmt"
	"strings"

	"linktest/internal/base/version"
	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
)

// The part of a page that topics write on.
const (
	left   = 36
	right  = sheet.A4Width - 36
	width  = right - left
	bottom = sheet.A4Height - 44
)

// book is the pages so far, and the place on the last one where writing goes on.
type book struct {
	*Report
	pages []*sheet.Page
	page  *sheet.Page
	title string // of the current topic
	y     float64
	web   *web // if set, text goes there, and the page is the figure being drawn
}

func (b *book) newPage() {
	b.page = new(sheet.Page)
	b.pages = append(b.pages, b.page)
}

// begin starts a topic on a new page.
func (b *book) begin(title string) { b.follow(title, sheet.A4Height) }

// shortTopic is the room that most topics want for their start.
const shortTopic = 200

// follow starts a topic below the previous one, if that left so much room. It does nothing if the topic has begun.
func (b *book) follow(title string, room float64) {
	switch {
	case title == b.title:
	case b.web != nil:
		b.beginChapter(title)
	case b.page == nil || bottom-b.y < room:
		b.turn(title)
		b.page.Bookmark(title, 0)
	default:
		b.page.Bookmark(title, b.y)
		b.heading(title, b.y+28)
	}
	b.title = title
}

// heading sets the title of a topic on a baseline, and returns its width.
func (b *book) heading(title string, y float64) float64 {
	b.page.Across(chart.Edge, left, right, y+7)
	b.y = y + 13
	return b.page.Text(sheet.Style{Size: 12.5, Color: chart.Ink, Bold: true}, left, y, title)
}

func (b *book) turn(title string) {
	b.newPage()
	used := b.heading(title, 46)
	b.page.Text(chart.Note.Ending(), right, 46, chart.Note.Fit(b.Title, width-used-30))
}

// reserve turns the page unless this much of it is left.
func (b *book) reserve(height float64) {
	if b.web == nil && b.y+height > bottom {
		b.turn(b.title + " (continued)")
	}
}

// take returns the next strip of the page.
func (b *book) take(height float64) sheet.Box {
	b.reserve(height)
	b.y += height
	return sheet.Box{X: left, Y: b.y - height, W: b.figureWidth(), H: height}
}

// section starts a part of a topic, on a new page unless this much of its content fits under the heading.
func (b *book) section(heading, note string, content float64) {
	const maxLines = 4
	if b.web != nil {
		b.add(Block{Heading: heading})
		b.write(chart.Note, note, maxLines)
		return
	}
	b.reserve(26 + float64(len(chart.Note.Wrap(note, width, maxLines)))*chart.LineHeight + content)
	b.page.Text(chart.Heading, left, b.take(21).Y+17, chart.Heading.Fit(heading, width))
	b.write(chart.Note, note, maxLines)
	b.y += 4
}

// write sets a paragraph of at most so many lines.
func (b *book) write(style sheet.Style, text string, lines int) {
	if b.web != nil {
		if style.Color == chart.Red {
			b.add(Block{Warning: text})
		} else if text != "" {
			b.add(Block{Text: text})
		}
		return
	}
	for _, line := range style.Wrap(text, width, lines) {
		y := b.take(chart.LineHeight).Y
		b.page.Text(style, left, y+7.5, line)
	}
}

func (b *book) legend(keys ...chart.Key) {
	area := b.take(chart.Legend(new(sheet.Page), sheet.Box{W: b.figureWidth()}, keys...))
	chart.Legend(b.page, area, keys...)
}

// fields sets named values in three columns. A long one takes several.
func (b *book) fields(fields []Field) {
	const columns, pitch, indent, gap = 3, width / 3, 78, 6
	if b.web != nil {
		b.add(Block{Fields: fields})
		return
	}
	column, y := columns, 0.0
	for _, f := range fields {
		start := max(chart.Body.Width(f.Name)+gap, indent)
		span := min(int((start+chart.Body.Width(f.Value)+gap)/pitch)+1, columns)
		if column+span > columns {
			column, y = 0, b.take(chart.LineHeight).Y+7.5
		}
		x := left + float64(column)*pitch
		b.page.Text(chart.Body.In(chart.Muted), x, y, f.Name)
		b.page.Text(chart.Body, x+start, y, chart.Body.Fit(f.Value, width-start))
		column += span
	}
	b.y += gap
}

// table sets a table under a heading, over as many pages as it needs.
func (b *book) table(heading, note string, t *chart.Table) {
	const unbroken = 8 // rows that stay with the heading
	if len(t.Rows) == 0 {
		return
	}
	b.section(heading, note, float64(min(len(t.Rows), unbroken)+1)*chart.RowHeight+1)
	b.rows(t)
}

// rows sets a table without a heading.
func (b *book) rows(t *chart.Table) {
	t = t.Filled()
	if len(t.Columns) == 0 {
		return
	}
	if b.web != nil {
		b.add(Block{Table: t})
		return
	}
	t.Measure(width)
	for rows := t.Rows; len(rows) > 0; {
		b.reserve(2*chart.RowHeight + 1)
		n := min(len(rows), int((bottom-b.y-0.5)/chart.RowHeight)-1)
		area := b.take(float64(n+1) * chart.RowHeight)
		t.Draw(b.page, area, rows[:n])
		rows = rows[n:]
	}
	b.y += 8
}

// plot draws the axes of a plot that takes the next strip of the page.
func (b *book) plot(height float64, x, y chart.Axis) chart.Plot {
	area := b.take(height)
	plot := chart.Plot{X: x, Y: y, Box: sheet.Box{
		X: left + chart.AxisLeft, Y: area.Y + 5, W: area.W - chart.AxisLeft - 16, H: height - 5 - chart.AxisBelow,
	}}
	plot.Axes(b.page)
	return plot
}

// MeasuredWith names the tool that made the run.
func (r *Report) MeasuredWith() string {
	return strings.TrimSpace("Measured with " + cmp.Or(r.Run.Tool, "an unknown tool") + " " + r.Run.Version)
}

func (b *book) footers() {
	measured := b.MeasuredWith()
	for i, page := range b.pages {
		page.Across(chart.Rule, left, right, bottom+8)
		page.Text(chart.Note, left, bottom+19, chart.Note.Fit(measured, 200))
		page.Text(chart.Note.Ending(), right, bottom+19, "Drawn with linktest "+version.Number)
		if len(b.pages) > 1 {
			page.Text(chart.Note.Centered(), sheet.A4Width/2, bottom+19,
				fmt.Sprintf("Page %d of %d", i+1, len(b.pages)))
		}
	}
}
