package sheet

import (
	"image"
	"image/color"
	"math"
)

// The size of an A4 page in portrait.
const (
	A4Width  = 595.28
	A4Height = 841.89
)

// Point is a place on a page.
type Point struct{ X, Y float64 }

// Box is a rectangle whose top left corner is (X, Y).
type Box struct{ X, Y, W, H float64 }

// Right returns the X of the right edge.
func (b Box) Right() float64 { return b.X + b.W }

// Bottom returns the Y of the lower edge.
func (b Box) Bottom() float64 { return b.Y + b.H }

// Center returns the middle.
func (b Box) Center() Point { return Point{b.X + b.W/2, b.Y + b.H/2} }

// Grow returns the box with a margin added on every side.
func (b Box) Grow(by float64) Box { return Box{b.X - by, b.Y - by, b.W + 2*by, b.H + 2*by} }

// Corners returns them clockwise from the top left.
func (b Box) Corners() []Point {
	return []Point{{b.X, b.Y}, {b.Right(), b.Y}, {b.Right(), b.Bottom()}, {b.X, b.Bottom()}}
}

// Pen says how a line is drawn.
type Pen struct {
	Color  color.RGBA
	Width  float64
	Dashed bool
}

// dash is the length of a dash, and of the gap after it.
const dash = 3

// shape is a line through points. With a pen of no width it is filled instead.
type shape struct {
	points []Point
	closed bool
	pen    Pen
}

// picture is a grid of coloured cells stretched over a box, never smoothed.
type picture struct {
	box   Box
	cells *image.Paletted
}

// device is an output format.
type device interface {
	shape(shape)
	label(label)
	picture(picture)
}

// Page is an A4 page. Later marks cover earlier ones.
type Page struct {
	marks     []func(device)
	bookmarks []bookmark
	lacking   []rune // of its text, in the font
}

type bookmark struct {
	title string
	y     float64
}

// Bookmark adds an entry to the outline of a PDF.
func (p *Page) Bookmark(title string, y float64) {
	p.bookmarks = append(p.bookmarks, bookmark{title, y})
}

func (p *Page) replay(d device) {
	for _, mark := range p.marks {
		mark(d)
	}
}

func (p *Page) add(s shape) { p.marks = append(p.marks, func(d device) { d.shape(s) }) }

// Line joins points.
func (p *Page) Line(pen Pen, points ...Point) {
	if len(points) > 1 {
		p.add(shape{points: points, pen: pen})
	}
}

// Across draws a horizontal line.
func (p *Page) Across(pen Pen, x0, x1, y float64) { p.Line(pen, Point{x0, y}, Point{x1, y}) }

// Down draws a vertical line.
func (p *Page) Down(pen Pen, x, y0, y1 float64) { p.Line(pen, Point{x, y0}, Point{x, y1}) }

// Polygon fills the area within points.
func (p *Page) Polygon(c color.RGBA, points ...Point) {
	p.add(shape{points: points, closed: true, pen: Pen{Color: c}})
}

// Fill paints a box.
func (p *Page) Fill(c color.RGBA, b Box) { p.Polygon(c, b.Corners()...) }

// Frame outlines a box.
func (p *Page) Frame(pen Pen, b Box) { p.add(shape{points: b.Corners(), closed: true, pen: pen}) }

// Circle outlines a circle, or fills it if the pen has no width.
func (p *Page) Circle(pen Pen, center Point, radius float64) {
	points := make([]Point, 32)
	for i := range points {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(points)))
		points[i] = Point{center.X + radius*cos, center.Y + radius*sin}
	}
	p.add(shape{points: points, closed: true, pen: pen})
}

// maxVectorCells is where rectangles start to make a file large and a viewer slow.
const maxVectorCells = 64 * 64

// Cells stretches a grid over a box, with sharp edges in any viewer: as
// rectangles while the cells are few, else as an image enlarged by a whole factor.
func (p *Page) Cells(b Box, cells *image.Paletted) {
	p.marks = append(p.marks, func(d device) { d.picture(picture{b, cells}) })
}

// drawAsShapes draws a picture of few cells as rectangles, and reports whether it did.
func (p picture) drawAsShapes(d device) bool {
	size := p.cells.Rect.Size()
	if size.X*size.Y > maxVectorCells {
		return false
	}
	w, h := p.box.W/float64(size.X), p.box.H/float64(size.Y)
	for y := range size.Y {
		row := p.cells.Pix[y*p.cells.Stride:][:size.X]
		for x, end := 0, 0; x < size.X; x = end {
			for end < size.X && row[end] == row[x] {
				end++
			}
			// Each run reaches under those drawn after it; else viewers show hairlines between them.
			const overlap = 0.6
			b := Box{X: p.box.X + float64(x)*w, Y: p.box.Y + float64(y)*h}
			b.W = min(float64(end-x)*w+overlap, p.box.Right()-b.X)
			b.H = min(h+overlap, p.box.Bottom()-b.Y)
			fill := color.RGBAModel.Convert(p.cells.Palette[row[x]]).(color.RGBA)
			d.shape(shape{points: b.Corners(), closed: true, pen: Pen{Color: fill}})
		}
	}
	return true
}

// resized returns the cells as an image of the given size, each pixel taken from the cell at its centre.
func (p picture) resized(width, height int) *image.Paletted {
	size := p.cells.Rect.Size()
	out := image.NewPaletted(image.Rect(0, 0, width, height), p.cells.Palette)
	for y, previous := 0, -1; y < height; y++ {
		row, from := out.Pix[y*width:][:width], (2*y+1)*size.Y/(2*height)
		if from == previous {
			copy(row, out.Pix[(y-1)*width:])
			continue
		}
		previous = from
		for x := range row {
			row[x] = p.cells.Pix[from*p.cells.Stride+(2*x+1)*size.X/(2*width)]
		}
	}
	return out
}

// enlarged returns the cells at at least 300 pixels an inch, so that a viewer's smoothing cannot be seen.
func (p picture) enlarged() *image.Paletted {
	const pixelsPerPoint = 4.2
	whole := func(points float64, cells int) int {
		return cells * int(math.Ceil(points*pixelsPerPoint/float64(cells)))
	}
	return p.resized(whole(p.box.W, p.cells.Rect.Dx()), whole(p.box.H, p.cells.Rect.Dy()))
}

// tiling places pages side by side, for the formats that have no pages of their own.
type tiling struct{ columns, rows int }

func tile(pages int) tiling {
	columns := min(pages, 4)
	return tiling{columns, (pages + columns - 1) / columns}
}

func (t tiling) size() (width, height float64) {
	return float64(t.columns) * A4Width, float64(t.rows) * A4Height
}

func (t tiling) origin(page int) Point {
	return Point{float64(page%t.columns) * A4Width, float64(page/t.columns) * A4Height}
}
