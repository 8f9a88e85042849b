package sheet

import (
	"bytes"
	"image/png"
	"io"
	"slices"
	"strconv"
	"time"

	"codeberg.org/go-fonts/dejavu/dejavusanscondensed"
	"codeberg.org/go-fonts/dejavu/dejavusanscondensedbold"
	"codeberg.org/go-pdf/fpdf"
)

// Document is the pages of a report and what a file says about itself.
type Document struct {
	Title   string
	Creator string
	Date    time.Time // zero for now
	Pages   []*Page   // at least one
	DPI     int       // of the formats made of pixels
}

func (d Document) title() string {
	title, _ := Style{}.printable(d.Title)
	return title
}

// Lacking returns the characters of the pages that the font does not have, each once.
func (d Document) Lacking() string {
	var all []rune
	for _, page := range d.Pages {
		all = append(all, page.lacking...)
	}
	slices.Sort(all)
	return string(slices.Compact(all))
}

const fontFamily = "DejaVuSansCondensed"

// pdfDevice draws with fpdf itself, because gonum/plot's PDF canvas knows Western European letters only.
type pdfDevice struct {
	*fpdf.Fpdf
	pen      Pen
	pictures int
}

// PDF writes the pages with the glyphs that they use embedded.
func (d Document) PDF(w io.Writer) error {
	pdf := &pdfDevice{Fpdf: fpdf.New("P", "pt", "A4", "")}
	// fpdf pads the font's tables in place.
	pdf.AddUTF8FontFromBytes(fontFamily, "", bytes.Clone(dejavusanscondensed.TTF))
	pdf.AddUTF8FontFromBytes(fontFamily, "B", bytes.Clone(dejavusanscondensedbold.TTF))
	pdf.SetFont(fontFamily, "", 8)
	pdf.SetTitle(d.title(), true)
	pdf.SetCreator(d.Creator, true)
	pdf.SetCreationDate(d.Date)
	pdf.SetModificationDate(d.Date)
	pdf.SetCatalogSort(true)
	pdf.SetAutoPageBreak(false, 0)
	pdf.SetLineJoinStyle("round")
	for _, page := range d.Pages {
		pdf.AddPage()
		pdf.pen = Pen{}
		for _, b := range page.bookmarks {
			pdf.Bookmark(b.title, 0, b.y)
		}
		page.replay(pdf)
	}
	return pdf.Output(w)
}

func (d *pdfDevice) shape(s shape) {
	c, operator := s.pen.Color, "D"
	switch {
	case s.pen.Width == 0:
		operator = "F"
		d.SetFillColor(int(c.R), int(c.G), int(c.B))
	case s.pen != d.pen:
		d.pen = s.pen
		d.SetDrawColor(int(c.R), int(c.G), int(c.B))
		d.SetLineWidth(s.pen.Width)
		var pattern []float64
		if s.pen.Dashed {
			pattern = []float64{dash, dash}
		}
		d.SetDashPattern(pattern, 0)
	}
	d.MoveTo(s.points[0].X, s.points[0].Y)
	for _, p := range s.points[1:] {
		d.LineTo(p.X, p.Y)
	}
	if s.closed {
		d.ClosePath()
	}
	d.DrawPath(operator)
}

func (d *pdfDevice) label(l label) {
	weight := ""
	if l.Bold {
		weight = "B"
	}
	d.SetFont(fontFamily, weight, l.Size)
	d.SetTextColor(int(l.Color.R), int(l.Color.G), int(l.Color.B))
	if l.Upward {
		d.TransformBegin()
		d.TransformRotate(90, l.at.X, l.at.Y)
		defer d.TransformEnd()
	}
	d.Text(l.at.X, l.at.Y, l.text)
}

func (d *pdfDevice) picture(p picture) {
	if p.drawAsShapes(d) {
		return
	}
	d.pictures++
	name, options := strconv.Itoa(d.pictures), fpdf.ImageOptions{ImageType: "png"}
	d.RegisterImageOptionsReader(name, options, bytes.NewReader(p.png()))
	d.ImageOptions(name, p.box.X, p.box.Y, p.box.W, p.box.H, false, options, 0, "")
}

// png returns the enlarged cells as a PNG file.
func (p picture) png() []byte {
	var file bytes.Buffer
	// Encoding fails only for an empty image or a failing writer.
	_ = png.Encode(&file, p.enlarged())
	return file.Bytes()
}
