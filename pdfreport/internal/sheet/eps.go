package sheet

import (
	"bufio"
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"
	"strconv"
)

// epsDevice writes PostScript level 2 with glyphs as outlines. gonum/plot's EPS
// canvas has neither images nor embedded fonts.
type epsDevice struct {
	*bufio.Writer
	defined map[string]bool
}

// EPS writes the pages side by side.
func (d Document) EPS(w io.Writer) error {
	eps := &epsDevice{bufio.NewWriter(w), map[string]bool{}}
	tiles := tile(len(d.Pages))
	width, height := tiles.size()
	fmt.Fprintf(eps, "%%!PS-Adobe-3.0 EPSF-3.0\n%%%%BoundingBox: 0 0 %.0f %.0f\n%%%%HiResBoundingBox: 0 0 %.2f %.2f\n",
		math.Ceil(width), math.Ceil(height), width, height)
	fmt.Fprintf(eps, "%%%%Title: %.200s\n%%%%Creator: %s\n%%%%LanguageLevel: 2\n%%%%EndComments\n",
		strconv.QuoteToASCII(d.title()), d.Creator)
	fmt.Fprintln(eps, "256 dict begin /M /moveto load def /L /lineto load def /C /curveto load def")
	fmt.Fprintln(eps, "/G {gsave 0 translate newpath load exec fill grestore} bind def")
	for i, page := range d.Pages {
		fmt.Fprintf(eps, "gsave 1 setlinejoin %.2f %.2f translate 1 -1 scale\n", tiles.origin(i).X,
			height-tiles.origin(i).Y)
		page.replay(eps)
		fmt.Fprintln(eps, "grestore")
	}
	fmt.Fprintf(eps, "end showpage\n%%%%EOF\n")
	return eps.Flush()
}

func (d *epsDevice) color(c color.RGBA) {
	fmt.Fprintf(d, "%.3f %.3f %.3f setrgbcolor\n", float64(c.R)/255, float64(c.G)/255, float64(c.B)/255)
}

func (d *epsDevice) shape(s shape) {
	d.color(s.pen.Color)
	operator := 'M'
	for _, p := range s.points {
		fmt.Fprintf(d, "%.2f %.2f %c\n", p.X, p.Y, operator)
		operator = 'L'
	}
	if s.closed {
		fmt.Fprint(d, "closepath ")
	}
	switch {
	case s.pen.Width == 0:
		fmt.Fprintln(d, "fill")
	case s.pen.Dashed:
		fmt.Fprintf(d, "%g setlinewidth [%d] 0 setdash stroke [] 0 setdash\n", s.pen.Width, dash)
	default:
		fmt.Fprintf(d, "%g setlinewidth stroke\n", s.pen.Width)
	}
}

func (d *epsDevice) label(l label) {
	d.color(l.Color)
	fmt.Fprintf(d, "gsave %.6f concat\n", l.matrix())
	line, _ := l.glyphs(l.text)
	for _, g := range line {
		name := l.glyphName(g)
		if !d.defined[name] {
			d.defined[name] = true
			fmt.Fprintf(d, "/%s {\n", name)
			l.outline(g.index, func(operator byte, points ...Point) {
				for _, p := range points {
					fmt.Fprintf(d, "%.0f %.0f ", p.X, p.Y)
				}
				fmt.Fprintf(d, "%c\n", operator)
			})
			fmt.Fprintln(d, "} def")
		}
		fmt.Fprintf(d, "/%s %d G\n", name, g.offset)
	}
	fmt.Fprintln(d, "grestore")
}

// picture needs no enlarging: PostScript never smooths an image unless asked to.
func (d *epsDevice) picture(p picture) {
	if p.drawAsShapes(d) {
		return
	}
	fmt.Fprintf(d, "gsave %.2f %.2f translate %.2f %.2f scale [/Indexed /DeviceRGB %d <\n",
		p.box.X, p.box.Y, p.box.W, p.box.H, len(p.cells.Palette)-1)
	for _, c := range p.cells.Palette {
		r, g, b, _ := c.RGBA()
		fmt.Fprintf(d, "%02x%02x%02x\n", r>>8, g>>8, b>>8)
	}
	fmt.Fprintf(d, ">] setcolorspace /cells currentfile /ASCIIHexDecode filter def\n"+
		"{<< /ImageType 1 /Width %[1]d /Height %[2]d /BitsPerComponent 8 /Decode [0 255]\n"+
		"/ImageMatrix [%[1]d 0 0 %[2]d 0 0] /DataSource cells >> image cells flushfile} exec\n", p.cells.Rect.Dx(),
		p.cells.Rect.Dy())
	for line := range slices.Chunk(p.cells.Pix, 64) {
		fmt.Fprintf(d, "%x\n", line)
	}
	fmt.Fprintln(d, "> grestore")
}
