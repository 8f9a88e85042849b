package sheet

import (
	"image/color"
	"strings"
	"sync"
	"unicode"

	"codeberg.org/go-fonts/dejavu/dejavusanscondensed"
	"codeberg.org/go-fonts/dejavu/dejavusanscondensedbold"
	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"golang.org/x/text/unicode/norm"
)

// em is the size of the fonts' design grid, in which glyphs are measured and outlined.
const em = 2048

// The fonts are parsed on first use, because every worker starts this binary too.
var (
	regularFont = sync.OnceValue(func() *sfnt.Font { return parseFont(dejavusanscondensed.TTF) })
	boldFont    = sync.OnceValue(func() *sfnt.Font { return parseFont(dejavusanscondensedbold.TTF) })
)

func parseFont(ttf []byte) *sfnt.Font {
	f, err := sfnt.Parse(ttf)
	if err != nil {
		panic("sheet: a built-in font does not parse: " + err.Error())
	}
	return f
}

// Style says how text is set.
type Style struct {
	Size   float64
	Color  color.RGBA
	Bold   bool
	Upward bool    // turned to read from bottom to top
	anchor float64 // the share of the text that lies before its position
}

// Centered returns the style with the position in the middle of the text.
func (s Style) Centered() Style { s.anchor = 0.5; return s }

// Ending returns the style with the position at the end of the text.
func (s Style) Ending() Style { s.anchor = 1; return s }

// Strong returns the style in bold.
func (s Style) Strong() Style { s.Bold = true; return s }

// In returns the style in another colour.
func (s Style) In(c color.RGBA) Style { s.Color = c; return s }

// Turned returns the style reading from bottom to top.
func (s Style) Turned() Style { s.Upward = true; return s }

// Middle returns how far below the middle of a line of digits its baseline lies.
func (s Style) Middle() float64 { return 0.36 * s.Size }

func (s Style) font() *sfnt.Font {
	if s.Bold {
		return boldFont()
	}
	return regularFont()
}

// printable returns text on one line, with U+FFFD for the characters that the font lacks, and those.
func (s Style) printable(text string) (printable string, lacking []rune) {
	var buf sfnt.Buffer
	printable = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r) || unicode.IsControl(r):
			return ' '
		case unicode.Is(unicode.Cf, r):
			return -1
		}
		// fpdf handles the Basic Multilingual Plane only.
		if index, err := s.font().GlyphIndex(&buf, r); err != nil || index == 0 || r > 0xffff {
			lacking = append(lacking, r)
			return unicode.ReplacementChar
		}
		return r
	}, norm.NFC.String(text))
	return printable, lacking
}

// glyph is a character of a line, and where it starts, in font units.
type glyph struct {
	index  sfnt.GlyphIndex
	offset int
}

// glyphs lays out printable text, without kerning as in a PDF, and returns its width in font units.
func (s Style) glyphs(text string) (line []glyph, width int) {
	var buf sfnt.Buffer
	for _, r := range text {
		// A built-in font has every printable character, so neither call fails.
		index, _ := s.font().GlyphIndex(&buf, r)
		advance, _ := s.font().GlyphAdvance(&buf, index, em, font.HintingNone)
		line = append(line, glyph{index, width})
		width += int(advance)
	}
	return line, width
}

// outline walks a glyph's contours, in font units with y downwards. The operator is SVG's: M, L or C.
func (s Style) outline(index sfnt.GlyphIndex, visit func(operator byte, points ...Point)) {
	segments, _ := s.font().LoadGlyph(nil, index, em, nil)
	point := func(p fixed.Point26_6) Point { return Point{float64(p.X), float64(p.Y)} }
	var at Point
	for _, segment := range segments {
		to := point(segment.Args[0])
		switch segment.Op {
		case sfnt.SegmentOpMoveTo:
			visit('M', to)
		case sfnt.SegmentOpQuadTo:
			control := to
			to = point(segment.Args[1])
			towards := func(p Point) Point { return Point{(p.X + 2*control.X) / 3, (p.Y + 2*control.Y) / 3} }
			visit('C', towards(at), towards(to), to)
		default: // TrueType has no cubic segments
			visit('L', to)
		}
		at = to
	}
}

// Width returns the length of a line of text.
func (s Style) Width(text string) float64 {
	printable, _ := s.printable(text)
	_, width := s.glyphs(printable)
	return float64(width) * s.Size / em
}

// Fit cuts the middle out of a text that is wider than width: both ends tell names apart.
func (s Style) Fit(text string, width float64) string {
	if s.Width(text) <= width {
		return text
	}
	runes := []rune(text)
	cut := func(keep int) string { return string(runes[:(keep+1)/2]) + "…" + string(runes[len(runes)-keep/2:]) }
	fits, tooLong := 0, len(runes)
	for tooLong-fits > 1 {
		if keep := (fits + tooLong) / 2; s.Width(cut(keep)) <= width {
			fits = keep
		} else {
			tooLong = keep
		}
	}
	return cut(fits)
}

// Wrap breaks text between words into at most limit lines; the last ends in an ellipsis if more was left.
func (s Style) Wrap(text string, width float64, limit int) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		last := len(lines) - 1
		switch {
		case last >= 0 && s.Width(lines[last]+" "+word) <= width:
			lines[last] += " " + word
		case len(lines) < limit:
			lines = append(lines, s.Fit(word, width))
		default:
			runes := []rune(lines[last])
			for len(runes) > 0 && s.Width(string(runes)+" …") > width {
				runes = runes[:len(runes)-1]
			}
			lines[last] = string(runes) + " …"
			return lines
		}
	}
	return lines
}

// label is a line of printable text whose baseline starts at a point.
type label struct {
	Style
	at   Point
	text string
}

// Text sets one line, with its baseline through (x, y), and returns its width.
func (p *Page) Text(s Style, x, y float64, text string) float64 {
	printable, lacking := s.printable(text)
	p.lacking = append(p.lacking, lacking...)
	l := label{s, Point{x, y}, printable}
	width := s.Width(text)
	if s.Upward {
		l.at.Y += s.anchor * width
	} else {
		l.at.X -= s.anchor * width
	}
	if l.text != "" {
		p.marks = append(p.marks, func(d device) { d.label(l) })
	}
	return width
}

// matrix returns the affine map (a b c d e f) from the label's font units to the page.
func (l label) matrix() [6]float64 {
	k := l.Size / em
	if l.Upward {
		return [6]float64{0, -k, k, 0, l.at.X, l.at.Y}
	}
	return [6]float64{k, 0, 0, k, l.at.X, l.at.Y}
}
