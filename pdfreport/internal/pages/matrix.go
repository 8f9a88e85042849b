package pages

import (
	"cmp"
	"fmt"

	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
	"linktest/results"
)

// leastSpan is the narrowest range of a colour scale, as a ratio: noise of a few per cent stays in its first shades.
const leastSpan = 1.25

// MaxBins is the most bins of a histogram; a page has no room to tell more apart.
const MaxBins = 4096

// TimeScale returns the colour scale for the times of a grid. An end that the user gave stays where it is.
func TimeScale(g *survey.Grid, given survey.Interval) chart.Scale {
	if !g.Measured() {
		return chart.Span(1, leastSpan)
	}
	low := cmp.Or(given.Low, g.Lowest)
	high := cmp.Or(given.High, max(g.Highest, low*leastSpan))
	if given.Low == 0 {
		low = min(low, high/leastSpan)
	}
	return chart.Span(low, high)
}

// Clip returns the limits on the plotted times of a sweep.
func (r *Report) Clip(s *survey.Sweep) survey.Interval {
	if s == r.main {
		return r.Survey.Clip
	}
	return survey.Interval{}
}

func (r *Report) timeColors(s *survey.Sweep) chart.Colors {
	return chart.Colors{Scale: TimeScale(s.Times, r.Clip(s)), Map: r.MatrixMap, Label: r.timingLabel(s.Sweep)}
}

// rankMatrix returns a matrix with a row and a column for each rank.
func (r *Report) rankMatrix(g *survey.Grid, colors chart.Colors) *chart.Matrix {
	column := r.Names.columnLabel()
	return &chart.Matrix{
		Grid: g, Colors: colors, Every: r.LabelEvery, LabelRoom: rowLabelRoom,
		Row:    func(position int) string { return r.Names.rank(r.Layout.Ranks[position]) },
		Column: func(position int) string { return column(r.Layout.Ranks[position]) },
	}
}

// cell returns where a matrix of ranks shows a pair.
func (r *Report) cell(m *chart.Matrix, from, to int32) sheet.Box {
	return m.Cell(int(r.Layout.Position[from]), int(r.Layout.Position[to]))
}

// matrix draws a matrix in the next strip of the page, and gives back what it does not need of it.
func (b *book) matrix(m *chart.Matrix, height float64) {
	m.Place(b.take(height))
	m.Draw(b.page)
	b.y = m.Square.Bottom() + 7
}

// reduction says what a grid's blocks stand for, if they are more than cells.
func reduction(g *survey.Grid, worst string) string {
	if g.Block == 1 {
		return ""
	}
	return fmt.Sprintf(" Each block of %d × %d cells shows its %s.", g.Block, g.Block, worst)
}

// cellKeys returns the legend's entries for the cells of a sweep that have no time.
func (r *Report) cellKeys(m *chart.Matrix, s *survey.Sweep) []chart.Key {
	keys := []chart.Key{chart.Swatch(chart.White, "not tested")}
	if s.Summary.Failed > 0 {
		keys = append(keys, m.FailedKey("failed ("+count(s.Summary.Failed)+")"))
	}
	return keys
}

// highlightsOf returns the cells that matter in a matrix too fine for the eye to find
// them: the failed ones if they are few, and last the slowest. Where findings are marked, those matter instead.
func (r *Report) highlights(s *survey.Sweep) []survey.Link {
	const coarse, few = 64, 16
	if s.Times.Side <= coarse || len(r.culpritsIn(s)) > 0 {
		return nil
	}
	var highlights []survey.Link
	if s.Summary.Failed <= few {
		highlights = append(highlights, s.Failures...)
	}
	if s.Slowest.Status == results.OK {
		highlights = append(highlights, s.Slowest)
	}
	return highlights
}

func (r *Report) nameHighlights(highlights []survey.Link) string {
	last := highlights[len(highlights)-1]
	if last.Status == results.Failed {
		return "around failed cells"
	}
	name := "slowest: " + r.Names.link(chart.Note, last.From, last.To, 300)
	if len(highlights) > 1 {
		return "failed, and " + name
	}
	return name
}

func (b *book) pointOut(m *chart.Matrix, highlights []survey.Link) {
	for _, highlight := range highlights {
		chart.Bracket(b.page, sheet.Pen{Color: chart.Ink, Width: 0.6}, b.cell(m, highlight.From, highlight.To))
	}
}

// histogram draws the times of a grid, and a caption, in the next strip of the page.
func (b *book) histogram(height float64, tally *survey.Tally, g *survey.Grid, colors chart.Colors) {
	area := b.take(height)
	if tally.Count == 0 {
		b.page.Text(chart.Body.Centered().In(chart.Muted), area.Center().X, area.Center().Y,
			"No connection has a time, so there is no histogram.")
		return
	}
	bins := min(cmp.Or(b.Bins, len(b.Run.Ranks)), MaxBins)
	axis := "time of one message"
	if b.main.MessageBytes > 0 {
		axis += ", and bandwidth"
	}
	colors.Map = b.HistogramMap
	plot := sheet.Box{X: left + 46, Y: area.Y + 5, W: width - 46 - 20, H: height - 38}
	bins = chart.Histogram(b.page, plot, tally, g.Lowest, g.Highest, bins, colors)
	b.page.Text(chart.Note.Centered(), plot.Center().X, area.Bottom()-4,
		fmt.Sprintf("%s (%s in %s)", axis, several(tally.Count, "cell"), several(bins, "bin")))
}
