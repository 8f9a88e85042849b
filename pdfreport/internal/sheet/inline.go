package sheet

import (
	"bufio"
	"fmt"
	"html"
	"io"
)

// inlineDevice writes SVG for a web page. Its text is the browser's, so that it can be found and copied.
type inlineDevice struct{ *svgDevice }

// Inline writes a part of the page as an svg element.
func (p *Page) Inline(w io.Writer, part Box) error {
	svg := inlineDevice{&svgDevice{Writer: bufio.NewWriter(w)}}
	fmt.Fprintf(svg, `<svg viewBox="%.2f %.2f %.2f %.2f" stroke-linejoin="round">`+"\n", part.X, part.Y, part.W, part.H)
	p.replay(svg)
	fmt.Fprint(svg, "</svg>")
	return svg.Flush()
}

// Blank reports whether nothing was drawn on the page.
func (p *Page) Blank() bool { return len(p.marks) == 0 }

// label holds the text to the length that it was laid out with, whatever font the browser has.
func (d inlineDevice) label(l label) {
	fmt.Fprintf(d, `<text x="%.2f" y="%.2f" font-size="%g" fill="%s"`, l.at.X, l.at.Y, l.Size, Hex(l.Color))
	if l.Bold {
		fmt.Fprint(d, ` font-weight="bold"`)
	}
	if l.Upward {
		fmt.Fprintf(d, ` transform="rotate(-90 %.2f %.2f)"`, l.at.X, l.at.Y)
	}
	fmt.Fprintf(d, ` textLength="%.2f" lengthAdjust="spacingAndGlyphs">%s</text>`+"\n",
		l.Width(l.text), html.EscapeString(l.text))
}
