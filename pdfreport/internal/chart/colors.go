package chart

import (
	"image"
	"image/color"
	"math"
	"strings"

	"linktest/pdfreport/internal/colormap"
	"linktest/pdfreport/internal/sheet"
	"linktest/pdfreport/internal/survey"
)

// The entries of a palette. The shades of the map follow them.
const (
	blankIndex = iota
	failedIndex
	hiddenIndex
	firstShade
	shades = 256 - firstShade
)

// Colors turn values into colours.
type Colors struct {
	Scale
	Map   colormap.Map
	Label Labeler
	Marks []float64 // the values to label on the bar; round ones if nil
}

// Of returns the colour of a value.
func (c Colors) Of(value float64) color.RGBA { return c.Map(c.At(value)) }

func (c Colors) palette() color.Palette {
	palette := color.Palette{blankIndex: White, failedIndex: c.Map.Alarm(), hiddenIndex: Faint}
	for i := range shades {
		palette = append(palette, c.Map(float64(i)/(shades-1)))
	}
	return palette
}

// Image colours values that are given row by row, as in a [survey.Grid].
func (c Colors) Image(values []float32, columns int) *image.Paletted {
	cells := image.NewPaletted(image.Rect(0, 0, columns, len(values)/columns), c.palette())
	for i, value := range values {
		switch value {
		case survey.Empty:
		case survey.Failed:
			cells.Pix[i] = failedIndex
		default:
			cells.Pix[i] = firstShade + uint8(math.Round(c.At(float64(value))*(shades-1)))
		}
	}
	return cells
}

// BarRoom is the width of a colour bar with its labels and the gap before it.
const BarRoom = 68

// Bar draws the colour bar to the right of a box, as high as it.
func (c Colors) Bar(p *sheet.Page, beside sheet.Box) {
	b := sheet.Box{X: beside.Right() + 9, Y: beside.Y, W: 9, H: beside.H}
	ramp := make([]float32, 128)
	for i := range ramp {
		ramp[i] = float32(c.Value(1 - float64(i)/float64(len(ramp)-1)))
	}
	p.Cells(b, c.Image(ramp, 1))
	p.Frame(Edge, b)
	free := math.Inf(1)
	for _, v := range (Axis{Scale: c.Scale, Marks: c.Marks}).marks(min(max(int(b.H/24), 3), 11)) {
		y, texts := b.Bottom()-c.At(v)*b.H, strings.Split(c.Label(v), "\n")
		half := 4 * float64(len(texts))
		middle := min(max(y, b.Y+half-4), b.Bottom()-half+4)
		if middle+half > free {
			continue
		}
		free = middle - half
		p.Across(Edge, b.Right(), b.Right()+2.5, y)
		for i, text := range texts {
			p.Text(reading(i), b.Right()+4.5, middle-half+4+8*float64(i)+Small.Middle(), text)
		}
	}
}
