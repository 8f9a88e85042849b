package chart

import (
	"image/color"

	"linktest/pdfreport/internal/sheet"
)

// The colours of everything but data.
var (
	White = color.RGBA{255, 255, 255, 255}
	Panel = color.RGBA{244, 245, 247, 255}
	Faint = color.RGBA{218, 221, 226, 255}
	Pale  = color.RGBA{176, 183, 193, 255}
	Muted = color.RGBA{92, 99, 110, 255}
	Ink   = color.RGBA{24, 28, 35, 255}
	Red   = color.RGBA{196, 22, 28, 255}
	Amber = color.RGBA{176, 106, 0, 255}
	Green = color.RGBA{22, 120, 62, 255}
	Blue  = color.RGBA{0, 94, 162, 255}

	PaleGreen = color.RGBA{168, 212, 184, 255}
)

// The styles of text. Nothing is set smaller than Small.
var (
	Small   = sheet.Style{Size: 6.5, Color: Ink}
	Note    = sheet.Style{Size: 7, Color: Muted}
	Body    = sheet.Style{Size: 7.5, Color: Ink}
	Heading = sheet.Style{Size: 9.5, Color: Ink, Bold: true}
)

// The pens for frames and for grid lines.
var (
	Edge = sheet.Pen{Color: Muted, Width: 0.5}
	Rule = sheet.Pen{Color: Faint, Width: 0.5}
)

// LineHeight is the distance between lines of Body or Note.
const LineHeight = 10

// SeriesColor returns the colour of the i-th line of a plot; the first seven stay apart under colour blindness.
func SeriesColor(i int) color.RGBA {
	colors := [...]color.RGBA{
		Blue, {213, 94, 0, 255}, {0, 150, 110, 255}, {200, 110, 165, 255}, {226, 160, 0, 255},
		{80, 175, 230, 255}, Ink, {120, 70, 180, 255}, {130, 90, 50, 255}, {140, 150, 40, 255},
	}
	return colors[i%len(colors)]
}

// Key is an entry of a legend.
type Key struct {
	Text string
	Draw func(p *sheet.Page, sample sheet.Box)
}

// Swatch returns the key of an area.
func Swatch(c color.RGBA, text string) Key {
	return Key{text, func(p *sheet.Page, b sheet.Box) { p.Fill(c, b); p.Frame(Edge, b) }}
}

// Stroke returns the key of a line.
func Stroke(pen sheet.Pen, text string) Key {
	return Key{text, func(p *sheet.Page, b sheet.Box) { p.Across(pen, b.X-2, b.Right()+1, b.Center().Y) }}
}

// Legend sets keys in lines from the top of a box, and returns the height that they take.
func Legend(p *sheet.Page, b sheet.Box, keys ...Key) float64 {
	const sample = 6.5
	x, y := b.X, b.Y
	for _, key := range keys {
		text := Note.Fit(key.Text, b.W-sample-4)
		if x > b.X && x+sample+4+Note.Width(text) > b.Right() {
			x, y = b.X, y+LineHeight
		}
		key.Draw(p, sheet.Box{X: x, Y: y + 1.2, W: sample, H: sample})
		x += sample + 4 + p.Text(Note, x+sample+4, y+7, text) + 12
	}
	return y + LineHeight - b.Y
}
