package chart

import (
	"math"
	"strings"

	"linktest/pdfreport/internal/sheet"
)

// Labeler names a value. A line break separates a second reading of it, such as the bandwidth of a time.
type Labeler func(value float64) string

// Axis is a side of a plot.
type Axis struct {
	Scale
	Title string
	Label Labeler
	Marks []float64 // the values to label, ascending; round ones if nil
}

func (a Axis) marks(limit int) []float64 {
	if a.Marks != nil {
		return a.Marks
	}
	return a.Ticks(limit)
}

// Plot is an area with two axes, whose labels lie outside it.
type Plot struct {
	Box  sheet.Box
	X, Y Axis
}

// The room that a plot's labels need on its left, and below it if they have one line.
const (
	AxisLeft  = 58
	AxisBelow = 26
)

// At returns the place of a pair of values.
func (pl Plot) At(x, y float64) sheet.Point {
	return sheet.Point{X: pl.Box.X + pl.X.At(x)*pl.Box.W, Y: pl.Box.Bottom() - pl.Y.At(y)*pl.Box.H}
}

// Axes draws the grid and the labels.
func (pl Plot) Axes(p *sheet.Page) {
	b, widest := pl.Box, 0.0
	for _, v := range pl.Y.marks(min(int(b.H/12), 9)) {
		y := pl.At(0, v).Y
		p.Across(Rule, b.X, b.Right(), y)
		widest = max(widest, p.Text(Small.Ending(), b.X-4, y+Small.Middle(), pl.Y.Label(v)))
	}
	p.Text(Note.Centered().Turned(), b.X-widest-9, b.Center().Y, pl.Y.Title)
	p.Down(Edge, b.X, b.Y, b.Bottom())
	pl.X.Below(p, b)
}

// Below draws the axis along the lower edge of a box, leaving out labels that would collide.
func (a Axis) Below(p *sheet.Page, b sheet.Box) {
	p.Across(Edge, b.X, b.Right(), b.Bottom())
	free, lines := math.Inf(-1), 1
	for _, v := range a.marks(int(b.W / 45)) {
		x, texts := b.X+a.At(v)*b.W, strings.Split(a.Label(v), "\n")
		p.Down(Edge, x, b.Bottom(), b.Bottom()+2.5)
		half := Widest(Small, texts...) / 2
		if x-half < free {
			continue
		}
		free, lines = x+half+5, max(lines, len(texts))
		for i, text := range texts {
			p.Text(reading(i).Centered(), x, b.Bottom()+10.5+8*float64(i), text)
		}
	}
	p.Text(Note.Centered(), b.Center().X, b.Bottom()+13+8*float64(lines), a.Title)
}

// reading returns the style of the i-th line of a label.
func reading(i int) sheet.Style {
	if i > 0 {
		return Small.In(Muted)
	}
	return Small
}

// Widest returns the width of the widest text.
func Widest(s sheet.Style, texts ...string) float64 {
	widest := 0.0
	for _, text := range texts {
		widest = max(widest, s.Width(text))
	}
	return widest
}

// Sample is a point of a curve, with the range that it stands for.
type Sample struct{ X, Y, Low, High float64 }

// Curve joins samples. If they are few, it also marks each. A sample with a range gets a whisker.
func (pl Plot) Curve(p *sheet.Page, pen sheet.Pen, samples []Sample) {
	var points []sheet.Point
	for _, s := range samples {
		at := pl.At(s.X, s.Y)
		points = append(points, at)
		if s.High > s.Low {
			thin, top, bottom := sheet.Pen{Color: pen.Color, Width: 0.5}, pl.At(s.X, s.High).Y, pl.At(s.X, s.Low).Y
			p.Down(thin, at.X, top, bottom)
			p.Across(thin, at.X-2, at.X+2, top)
			p.Across(thin, at.X-2, at.X+2, bottom)
		}
		if len(samples) <= 40 && !pen.Dashed {
			p.Circle(sheet.Pen{Color: pen.Color}, at, 1.8)
		}
	}
	p.Line(pen, points...)
}

// Extent returns the least and the greatest of the samples' values and ranges.
func Extent(curves ...[]Sample) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, curve := range curves {
		for _, s := range curve {
			low, high = min(low, s.Y), max(high, s.Y)
			if s.High > s.Low {
				low, high = min(low, s.Low), max(high, s.High)
			}
		}
	}
	return low, high
}
