package pages

import (
	"slices"

	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
)

// modes sets the transports, kernels and rails side by side, for each size that several were run with.
func (b *book) modes() {
	const rowHeight, nameRoom, figureRoom = 16, 150, 125
	all := varying(group(b.fullSweeps(), sizeOf), variantOf)
	if len(all) == 0 {
		return
	}
	b.follow("Modes side by side")
	b.write(chart.Note, "A bar is the average time of one message, so shorter is better. "+
		"Its whisker runs from the fastest connection to the slowest.", 2)
	var variants []string
	for _, bars := range all {
		b.section("Messages of "+bars.name, "", float64(min(len(bars.sweeps), 12))*rowHeight)
		longest := 0.0
		for _, s := range bars.sweeps {
			_, _, highest := s.Summary.Times()
			longest = max(longest, highest)
		}
		x := func(t float64) float64 { return left + nameRoom + t/longest*(width-nameRoom-figureRoom) }
		for _, s := range bars.sweeps {
			name := variant(s.Sweep)
			if !slices.Contains(variants, name) {
				variants = append(variants, name)
			}
			lowest, average, highest := s.Summary.Times()
			y, whisker := b.take(rowHeight).Center().Y, sheet.Pen{Color: chart.Ink, Width: 0.6}
			b.page.Text(chart.Body, left, y+chart.Body.Middle(), chart.Body.Fit(name, nameRoom-8))
			b.page.Fill(chart.SeriesColor(slices.Index(variants, name)),
				sheet.Box{X: x(0), Y: y - 5, W: max(x(average)-x(0), 0.5), H: 10})
			b.page.Down(chart.Edge, x(0), y-rowHeight/2, y+rowHeight/2)
			b.page.Across(whisker, x(lowest), x(highest), y)
			b.page.Down(whisker, x(lowest), y-2.5, y+2.5)
			b.page.Down(whisker, x(highest), y-2.5, y+2.5)
			b.page.Text(chart.Body.Ending(), right, y+chart.Body.Middle(), b.timing(average, s.Bandwidth))
		}
	}
}
