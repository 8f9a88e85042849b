package pages

import (
	"fmt"
	"slices"

	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
)

// gallery draws a small matrix of each sweep that page 1 does not show. A ticket has only those with a culprit.
func (b *book) gallery() {
	const height, gap, topicHead = 232 + culpritRoom, 14, 62
	full := b.fullSweeps()
	others := slices.DeleteFunc(slices.Clone(b.Sweeps), func(s *survey.Sweep) bool {
		isEmpty := s.Summary.Failed == 0 && (s.Summary.Measured == 0 || !slices.Contains(full, s))
		return s == b.main || len(b.culpritsIn(s)) == 0 && (b.isTicket || isEmpty)
	})
	if len(others) == 0 {
		return
	}
	b.follow("Other sweeps", height+topicHead)
	b.write(chart.Note, "Rows and columns are as on page 1, but each matrix has a colour scale of its own."+
		reduction(b.main.Times, "worst")+" The option --sweep puts any of them on page 1.", 2)
	for pair := range slices.Chunk(others, 2) {
		row := b.take(height)
		for i, s := range pair {
			area := sheet.Box{X: left + float64(i)*(width+gap)/2, Y: row.Y, W: (width - gap) / 2, H: height}
			title := chart.Body.Strong()
			b.page.Text(title, area.X, area.Y+14,
				title.Fit(fmt.Sprintf("Sweep %d: %s", s.Index, Describe(s.Sweep)), area.W))
			_, average, highest := s.Summary.Times()
			figures, style := "average "+shortTime(average)+", maximum "+shortTime(highest), chart.Note
			if s.Summary.Measured == 0 {
				figures = "no connection has a time"
			}
			if s.Summary.Failed > 0 {
				figures, style = count(s.Summary.Failed)+" failed; "+figures, style.In(chart.Red)
			}
			if s.Replaced {
				figures += "; retests plotted"
			}
			b.page.Text(style, area.X, area.Y+24, style.Fit(figures, area.W))
			m := &chart.Matrix{Grid: s.Times, Colors: b.timeColors(s)}
			m.Place(sheet.Box{X: area.X, Y: area.Y + 33, W: area.W, H: height - 40 - culpritRoom})
			m.Draw(b.page)
			b.markCulprits(m, s)
			b.pointOut(m, b.highlights(s))
		}
	}
}
