package sheet

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"html"
	"image/color"
	"io"
)

// svgDevice writes glyphs as outlines, so that no viewer needs the font, and
// lays invisible text over them for searching and copying.
type svgDevice struct {
	*bufio.Writer
	defined map[string]bool
}

// SVG writes the pages side by side.
func (d Document) SVG(w io.Writer) error {
	svg := &svgDevice{bufio.NewWriter(w), map[string]bool{}}
	tiles := tile(len(d.Pages))
	width, height := tiles.size()
	fmt.Fprintf(svg, `<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" `+
		`width="%.2[1]fpt" height="%.2[2]fpt" viewBox="0 0 %.2[1]f %.2[2]f" stroke-linejoin="round">`+"\n", width,
		height)
	fmt.Fprintf(svg, "<title>%s</title>\n"+`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n",
		html.EscapeString(d.title()))
	for i, page := range d.Pages {
		fmt.Fprintf(svg, `<g transform="translate(%.2f %.2f)">`+"\n", tiles.origin(i).X, tiles.origin(i).Y)
		page.replay(svg)
		fmt.Fprintln(svg, "</g>")
	}
	fmt.Fprintln(svg, "</svg>")
	return svg.Flush()
}

// Hex returns a colour as CSS writes it.
func Hex(c color.RGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

func (d *svgDevice) shape(s shape) {
	fmt.Fprint(d, `<path d="M`)
	for _, p := range s.points {
		fmt.Fprintf(d, " %.2f,%.2f", p.X, p.Y)
	}
	if s.closed {
		fmt.Fprint(d, "Z")
	}
	if s.pen.Dashed {
		fmt.Fprint(d, `" stroke-dasharray="`, dash)
	}
	if s.pen.Width == 0 {
		fmt.Fprintf(d, `" fill="%s"/>`+"\n", Hex(s.pen.Color))
	} else {
		fmt.Fprintf(d, `" fill="none" stroke="%s" stroke-width="%g"/>`+"\n", Hex(s.pen.Color), s.pen.Width)
	}
}

// glyphName tells a glyph from all others of both fonts.
func (l label) glyphName(g glyph) string {
	if l.Bold {
		return fmt.Sprint("b", g.index)
	}
	return fmt.Sprint("r", g.index)
}

func (d *svgDevice) label(l label) {
	m := l.matrix()
	fmt.Fprintf(d, `<g transform="matrix(%.5g %.5g %.5g %.5g %.2f %.2f)" fill="%s">`, m[0], m[1], m[2], m[3], m[4],
		m[5], Hex(l.Color))
	line, width := l.glyphs(l.text)
	for _, g := range line {
		name := l.glyphName(g)
		if !d.defined[name] {
			d.defined[name] = true
			fmt.Fprintf(d, `<defs><path id="%s" d="`, name)
			l.outline(g.index, func(operator byte, points ...Point) {
				fmt.Fprintf(d, "%c", operator)
				for _, p := range points {
					fmt.Fprintf(d, "%.0f,%.0f ", p.X, p.Y)
				}
			})
			fmt.Fprint(d, `"/></defs>`)
		}
		fmt.Fprintf(d, `<use xlink:href="#%s" x="%d"/>`, name, g.offset)
	}
	fmt.Fprintf(d, `<text font-size="%d" textLength="%d" `+
		`lengthAdjust="spacingAndGlyphs" fill-opacity="0">%s</text></g>`+"\n",
		em, width, html.EscapeString(l.text))
}

func (d *svgDevice) picture(p picture) {
	if !p.drawAsShapes(d) {
		fmt.Fprintf(d, `<image x="%.2f" y="%.2f" width="%.2f" height="%.2f" `+
			`preserveAspectRatio="none" xlink:href="data:image/png;base64,%s"/>`+"\n",
			p.box.X, p.box.Y, p.box.W, p.box.H, base64.StdEncoding.EncodeToString(p.png()))
	}
}
