package pages

import (
	"image/color"
	"math"

	"linktest/pdfreport/internal/chart"
	"linktest/pdfreport/internal/sheet"
)

// maxBars of a list are drawn, the worst first.
const maxBars = 24

// bar is a row of a bar chart.
type bar struct {
	name, figures string
	pieces        []piece // end to end
	mark          float64 // what it is held against; NaN for nothing
}

type piece struct {
	length float64
	color  color.RGBA
}

const barHeight = 13

func barsHeight(bars int) float64 { return float64(bars)*barHeight + chart.LineHeight }

// bars draws rows from zero on one scale, each with its figures in words.
func (b *book) bars(rows []bar, keys ...chart.Key) {
	const nameRoom, figureRoom, thickness = 150, 132, 9
	longest := 0.0
	for _, row := range rows {
		sum := 0.0
		for _, p := range row.pieces {
			sum += p.length
		}
		longest = max(longest, sum)
		if row.mark > longest {
			longest = row.mark
		}
	}
	x := func(value float64) float64 {
		return left + nameRoom + chart.FromZero(longest).At(value)*(width-nameRoom-figureRoom)
	}
	for _, row := range rows {
		middle := b.take(barHeight).Center().Y
		y, start := middle+chart.Body.Middle(), 0.0
		b.page.Text(chart.Body.Ending(), x(0)-5, y, chart.Body.Fit(row.name, nameRoom-5))
		for _, p := range row.pieces {
			box := sheet.Box{X: x(start), Y: middle - thickness/2.0, W: x(start+p.length) - x(start), H: thickness}
			b.page.Fill(p.color, box)
			if start > 0 && box.W > 1 {
				b.page.Down(sheet.Pen{Color: chart.White, Width: 0.6}, box.X, box.Y, box.Bottom())
			}
			start += p.length
		}
		b.page.Down(chart.Edge, x(0), middle-barHeight/2.0, middle+barHeight/2.0)
		if !math.IsNaN(row.mark) {
			b.page.Down(markPen, x(row.mark), middle-barHeight/2.0+1, middle+barHeight/2.0-1)
		}
		b.page.Text(chart.Body.Ending(), right, y, chart.Body.Fit(row.figures, figureRoom))
	}
	b.y += 2
	b.legend(keys...)
}

var markPen = sheet.Pen{Color: chart.Ink, Width: 1.2}

func markKey(text string) chart.Key {
	return chart.Key{Text: text, Draw: func(p *sheet.Page, b sheet.Box) {
		p.Down(markPen, b.Center().X, b.Y, b.Bottom())
	}}
}

// portMark returns a port's rate as the mark of a bar, unless that would squeeze the bars out of sight.
func portMark(port, best float64) float64 {
	const farthest = 4
	if port > farthest*best {
		return math.NaN()
	}
	return port
}

// worstOf says that a list which starts with the worst was cut short, if it was.
func worstOf(listed, all int, noun string) string {
	if listed >= all {
		return ""
	}
	return " These are the worst " + count(listed) + " of " + several(all, noun) + "."
}
