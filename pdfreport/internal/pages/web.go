package pages

import (
	"slices"
	"strconv"

	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
)

// Chapter is a topic as a web page shows it: text stays text, and only figures are drawn.
type Chapter struct {
	Title  string
	Blocks []Block
}

// Block is a part of a chapter. One of its fields is set.
type Block struct {
	Heading string
	Text    string
	Warning string
	Fields  []Field
	Table   *chart.Table
	Figure  *Figure

	OfSweeps bool // the table's rows start with the number of a sweep and its name
}

// Figure is the part of a page on which something was drawn.
type Figure struct {
	Page *sheet.Page
	Box  sheet.Box

	Narrow *Figure // the same for a phone, or nil
}

// web gathers what a book would have set on pages.
type web struct {
	chapters []Chapter
	narrow   bool // its plots are for a phone
}

// figureWidth returns that of plots and legends.
func (b *book) figureWidth() float64 {
	const narrowWidth = 240 // on a phone a point is then 1.4 pixels
	if b.web != nil && b.web.narrow {
		return narrowWidth
	}
	return width
}

func (r *Report) newWebBook() *book {
	return &book{Report: r, web: new(web), page: new(sheet.Page)}
}

// Chapters returns the wanted topics for a web page, after Read. The page shows
// the findings and the matrices of ranks by itself.
func (r *Report) Chapters(wanted []string) []Chapter {
	b := r.newWebBook()
	for _, t := range topics() {
		switch {
		case !slices.Contains(wanted, t.name), t.name == "findings", t.name == "deviation":
		case t.name == "summary":
			b.webSummary()
		case t.name == "sweeps":
			b.sweepTable()
		default:
			t.draw(b)
		}
	}
	b.endFigure()
	return b.web.chapters
}

func (b *book) beginChapter(title string) {
	b.endFigure()
	b.web.chapters = append(b.web.chapters, Chapter{Title: title})
}

// add appends a block to the chapter, after the figure that was being drawn.
func (b *book) add(block Block) {
	b.endFigure()
	b.web.add(block)
}

func (w *web) add(block Block) {
	last := &w.chapters[len(w.chapters)-1]
	last.Blocks = append(last.Blocks, block)
}

func (b *book) endFigure() {
	const overhang = 6 // labels reach this far beyond their strip
	if !b.page.Blank() {
		box := sheet.Box{X: left, W: b.figureWidth(), H: b.y}.Grow(overhang)
		b.web.add(Block{Figure: &Figure{Page: b.page, Box: box}})
	}
	b.page, b.y = new(sheet.Page), 0
}

// webSummary has the histogram and the summary box of page 1, in the report's units.
func (b *book) webSummary() {
	const histogramHeight = 120
	box := b.summaryBox(b.rate)
	b.begin("Summary")
	b.write(chart.Note, b.subtitle(), 1)
	b.add(Block{Fields: box.settings})
	head := box.timings[0]
	t := chart.NewTable(chart.Words(head[0]), chart.Figures(head[1]), chart.Figures(head[2]), chart.Figures(head[3]))
	for _, row := range box.timings[1:] {
		cells := make([]string, len(head))
		copy(cells, row)
		t.Add(cells...)
	}
	b.rows(t)
	for _, f := range box.derived {
		b.write(chart.Body, f.Name+": "+f.Value, 1)
	}
	for _, line := range box.retests {
		b.write(chart.Body, line, 1)
	}
	if s := b.main; s.Tally.Count > 0 {
		b.histogram(histogramHeight, s.Tally, s.Times, b.timeColors(s))
	}
}

// sweepTable stands for the gallery, since the page's matrix can show every sweep.
func (b *book) sweepTable() {
	if len(b.Sweeps) < 2 {
		return
	}
	t := chart.NewTable(chart.Words("Sweep"), chart.Words("Test"), chart.Figures("Minimum"), chart.Figures("Average"),
		chart.Figures("Maximum"), chart.Figures("Measured"), chart.Figures("Failed"))
	for _, s := range b.Sweeps {
		lowest, average, highest := s.Summary.Times()
		t.Add(strconv.Itoa(s.Index), Describe(s.Sweep), shortTime(lowest), shortTime(average), shortTime(highest),
			count(s.Summary.Measured), count(s.Summary.Failed))
	}
	b.begin("All sweeps")
	b.add(Block{Table: t, OfSweeps: true})
}

// Topology returns the switches with the culprits of all findings marked, or with those of one, by its index.
// It returns no blocks if the verdict has no switches.
func (r *Report) Topology(only int) []Block {
	b := r.newWebBook()
	b.beginChapter("")
	b.topology(only)
	b.endFigure()
	return slices.DeleteFunc(b.web.chapters[0].Blocks, func(block Block) bool { return block.Heading != "" })
}
